"""Hashes of the code that a module depends on, for the compile cache and for Snakemake's reruns."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent


def fingerprint(*modules: str) -> str:
    """A hash of the named modules and of every buffetlab module that they import, however deeply."""
    pending = [path for module in modules for path in _files_named(module)]
    reached = set(pending)
    while pending:
        fresh = imported_files(pending.pop()) - reached
        reached |= fresh
        pending.extend(fresh)
    return digest(reached)


def digest(paths: Iterable[Path], root: Path = PACKAGE) -> str:
    """A hash of the files' contents and of their names below `root`."""
    total = hashlib.sha256()
    for path in sorted(paths):
        total.update(path.relative_to(root).as_posix().encode() + b"\0" + path.read_bytes() + b"\0")
    return total.hexdigest()[:16]


def _files_named(module: str) -> Iterator[Path]:
    package, *parts = module.split(".")
    if package == PACKAGE.name and parts:
        stem = PACKAGE.joinpath(*parts)
        yield from (path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file())


@cache
def imported_files(path: Path) -> frozenset[Path]:
    """The buffetlab files that this one imports, at its top or inside a function."""
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)]
    return frozenset(file for name in names for file in _files_named(name))
