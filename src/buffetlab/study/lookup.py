"""What a name stands for: a user's `module:name`, or a process, claim or figure of a bundled paper.

This is the only module that looks the papers up. Each is a folder with `processes`, `claims` and `figures`.
"""

import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Unpack

lazy from matplotlib.figure import Figure

from buffetlab.base.errors import InputError, blamed_on
from buffetlab.engine.scenario import Scenario
lazy from buffetlab.engine.claims.claim import Claim, as_claims
lazy from buffetlab.report.contents import Declarations, LookKeywords, declared_in
lazy from buffetlab.report.declarations import Plot
lazy from buffetlab.report.result import Result, redrawn

type Entry = Mapping[str, Any]
"""A scenario as it is stored: the arguments of `Scenario`, with the process and the claims by name."""

PAPERS = "buffetlab.papers"


def scenario_of(entry: Entry, known_needs: frozenset[str] | None = None) -> Scenario:
    """Given what its claims need, it is made without loading them."""
    loaded = {"process": resolve(entry["process"]), "claims": (), "known_needs": known_needs}
    if known_needs is None:
        # A name may stand for a list of claims.
        loaded["claims"] = as_claims(sum((as_claims(resolve(name)) for name in entry["claims"]), ()))
    return Scenario(**{**entry, **loaded})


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


def reference(name: str, part: str) -> str:
    if ":" in name:
        return name
    if name not in bundled(part):
        raise InputError(
            f"'{name}' is none of the {part} {', '.join(bundled(part))}. Name one of your own as module:name"
        )
    return bundled(part)[name]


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


def bundled_figures() -> Declarations:
    # Their lazy imports are of matplotlib, which can wait.
    return declared_in(paper_modules("figures"), lazy_too=False)


def redraw(figure: str | Plot, source: Result | str | Path = ".", **look: Unpack[LookKeywords]) -> Figure:
    """Draw one figure again, and return it for editing. Nothing is simulated or written.

    Parameters
    ----------
    figure : str or Plot
        Its name, as in figures/NAME.pdf. For a figure of your own in a saved folder, give its Plot.
    source : Result or path
        What `verify` returned, or the folder that holds results/.
    **look
        `width` in inches, `font_size` in points and `dpi`, in place of the study's.

    Examples
    --------
    >>> import buffetlab as bl
    >>> def uniform(n, replicates, rng):
    ...     return {"largest": rng.power(n, (replicates, len(n)))}
    >>> to_one = bl.converges_to("to-one", lambda s: s["largest"], 1)
    >>> result = bl.verify(uniform, [to_one], n=[100, 10_000], replicates=1000, rng=1)
    >>> figure = bl.redraw("to-one", result, width=3.4, font_size=8)
    >>> figure.axes[0].set_ylabel("my words").get_text()
    'my words'
    >>> figure.savefig("to-one.pdf")
    """
    return redrawn(figure, source, look, bundled_figures)
