"""The process or claim that a config names: `module:name`, or the bare name of one in a bundled paper."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from buffetlab.base.errors import InputError, blamed_on
lazy from buffetlab.engine.claims.claim import Claim

PAPERS = "buffetlab.papers"


def resolve(reference: str) -> Any:
    module, _, name = reference.partition(":")
    with blamed_on(f"{reference} cannot be loaded"):
        try:
            found = import_module(module)
        except ModuleNotFoundError as error:
            if error.name != module.split(".")[0]:
                raise
            raise InputError(
                f"there is no module {module} beside the config, and none is installed"
            ) from None
        if not hasattr(found, name):
            raise InputError(f"the module {module} has no {name!r}")
        return getattr(found, name)


def paper_modules(part: str) -> list[str]:
    """Each paper's module `part`, or the modules of its package of that name."""
    names = []
    found = pkgutil.iter_modules(import_module(PAPERS).__path__, f"{PAPERS}.")
    for paper in (each for each in found if each.ispkg):
        for module in pkgutil.iter_modules(import_module(paper.name).__path__, f"{paper.name}."):
            if module.name == f"{paper.name}.{part}":
                inner = import_module(module.name).__path__ if module.ispkg else []
                names += [each.name for each in pkgutil.iter_modules(inner, f"{module.name}.")] or [
                    module.name
                ]
    return names


@cache
def bundled(part: str) -> dict[str, str]:
    """The references of the papers' `processes` or `claims`, by their bare names."""
    references: dict[str, str] = {}
    for module in paper_modules(part):
        for attribute, value in vars(import_module(module)).items():
            named = value if isinstance(value, Claim) else getattr(value, "declared", None)
            if named is not None and (part == "claims") == isinstance(value, Claim):
                references.setdefault(named.name, f"{module}:{attribute}")
    return references


def reference(name: str, part: str) -> str:
    if ":" in name:
        return name
    if name not in bundled(part):
        raise InputError(
            f"'{name}' is none of the {part} {', '.join(bundled(part))}. Name one of your own as module:name"
        )
    return bundled(part)[name]
