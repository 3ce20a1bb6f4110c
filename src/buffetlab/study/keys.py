"""Keys: hashes of all that decides a step's output. They go into file names, so nothing stale is found."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from buffetlab.sources import PACKAGE, digest, fingerprint

SAMPLING_LIBRARIES = ("numba", "numpy", "scipy")
LIBRARIES = (*SAMPLING_LIBRARIES, "matplotlib", "pandas", "statsmodels")


def key_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def versions(libraries: tuple[str, ...] = LIBRARIES) -> dict[str, str]:
    return {name: version(name) for name in libraries}


@cache
def sampler_key(module: str) -> str:
    """Covers the code and the libraries behind the shards that `module` simulates."""
    return key_of(fingerprint(module, "buffetlab.study.shards"), versions(SAMPLING_LIBRARIES))


def code_key(*names: str) -> str:
    """Covers the named modules, all that they import, and the step that calls them.

    A package counts with all its modules, since it may find them at run time with no import to follow.
    """
    inner = [
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        for name in names
        for path in PACKAGE.parent.joinpath(*name.split(".")).rglob("*.py")
    ]
    return key_of(fingerprint(*names, *inner), digest([PACKAGE / "study" / "steps.py"]), versions())


def package_files() -> list[Path]:
    """The package's code and data, the same list in a checkout and in an installed wheel."""
    return [
        path
        for path in PACKAGE.rglob("*")
        if path.is_file()
        and not any(
            part in ("__pycache__", "bundled") or part[0] == "." for part in path.relative_to(PACKAGE).parts
        )
    ]


def assets_key() -> str:
    """Covers the style sheet and the templates."""
    return digest(path for path in package_files() if path.suffix != ".py")
