"""Hashes of the code that a module depends on, for the compile cache and for Snakemake's reruns.

Import statements are read, not run. What they cannot tell of a user's code, `study.reads` sees as it runs.
"""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
lazy from importlib.metadata import distributions

PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; a checkout has it at its root.
HOME = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
INSTALLED = {"site-packages", "dist-packages"}


def fingerprint(*modules: str, without: Sequence[Path] = ()) -> str:
    """A hash of the named modules and of all that they import, however deeply, but for folders `without`."""
    files, libraries = dependencies(*modules, without=without)
    return digest(files, *map(_release, sorted(libraries)))


def dependencies(*modules: str, without: Sequence[Path] = ()) -> tuple[set[Path], set[str]]:
    """The files behind the modules, and the installed packages that count by their version alone."""
    named = {module.partition(".")[0] for module in modules} | {PACKAGE.name}
    pending = [path for module in modules for path in _files_named(module)]
    files, libraries = set(), set()
    while pending:
        path = pending.pop()
        if (library := _library(path)) and library not in named:
            libraries.add(library)
        elif path not in files and not any(map(path.is_relative_to, without)):
            files.add(path)
            pending += imported_files(path)
            # Importing a module first runs the packages above it. buffetlab's own loads nothing.
            above = path.parents[path.stem == "__init__"] / "__init__.py"
            pending += [above] if above.is_file() and above.parent != PACKAGE else []
    return files, libraries


def digest(paths: Iterable[Path], *words: str) -> str:
    """A hash of the files' names and contents, wherever they are kept."""
    total = hashlib.sha256("\0".join(words).encode())
    for name, content in sorted((path.name, path.read_bytes()) for path in paths):
        total.update(b"\0" + name.encode() + b"\0" + content)
    return total.hexdigest()[:16]


@cache
def imported_files(path: Path) -> frozenset[Path]:
    """The files that this one imports, lazily or inside a function too. buffetlab's leave out libraries."""
    try:
        nodes = list(_run_time_nodes(ast.parse(path.read_bytes()))) if path.suffix == ".py" else []
    except SyntaxError:
        # Python will name the line if the file is ever imported.
        return frozenset()
    # A user's module may take `bl` from another of theirs.
    names, aliases, files = set(), {PACKAGE.name, "bl"}, set()
    for node in nodes:
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
            aliases |= {alias.asname for alias in node.names if alias.name == PACKAGE.name and alias.asname}
        elif isinstance(node, ast.ImportFrom):
            parts = node.module.split(".") if node.module else []
            for each in (parts, *([*parts, alias.name] for alias in node.names)):
                if node.level:
                    files.update(_files_at(path.parents[node.level - 1].joinpath(*each)))
                else:
                    names.add(".".join(each))
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in aliases:
            names.add(f"{PACKAGE.name}.{node.attr}")
    if path.is_relative_to(PACKAGE):
        names = {name for name in names if name.startswith(f"{PACKAGE.name}.")}
    return frozenset(files.union(*map(_files_named, names)))


def _run_time_nodes(tree: ast.AST) -> Iterator[ast.AST]:
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        for_types = isinstance(node, ast.If) and "TYPE_CHECKING" in (
            getattr(node.test, "id", None),
            getattr(node.test, "attr", None),
        )
        pending += node.orelse if for_types else ast.iter_child_nodes(node)  # type: ignore[attr-defined]


def _files_named(module: str) -> list[Path]:
    top, *parts = module.split(".")
    if top == PACKAGE.name:
        public = [file for name, file in _public_names().items() if parts in ([name], ["*"])]
        return public or (_files_at(PACKAGE.joinpath(*parts)) if parts else [])
    # Looking for a top-level name imports nothing.
    spec = None if top in sys.stdlib_module_names or top == "__main__" else find_spec(top)
    if spec is None:
        return []
    if spec.submodule_search_locations is None:
        return [Path(spec.origin)] if spec.origin and spec.has_location else []
    return [file for root in spec.submodule_search_locations for file in _files_at(Path(root, *parts))]


def _files_at(stem: Path) -> list[Path]:
    if stem.name == "*":
        return list(stem.parent.glob("*.py"))
    paths = (stem.with_name(f"{stem.name}.py"), stem / "__init__.py")
    return [path for path in paths if path.is_file()]


@cache
def _public_names() -> dict[str, Path]:
    """The file behind each `bl.NAME`."""
    return {
        alias.name: file
        for node in ast.parse((PACKAGE / "__init__.py").read_bytes()).body
        if isinstance(node, ast.ImportFrom) and node.module
        for alias in node.names
        for file in _files_at(PACKAGE.parent.joinpath(*node.module.split(".")))
    }


def _library(path: Path) -> str | None:
    """The installed package that holds the file. An installed module that stands alone is followed."""
    folders = path.parent.parts
    places = [place for place, folder in enumerate(folders[:-1]) if folder in INSTALLED]
    return folders[places[-1] + 1] if places else None


@cache
def _release(library: str) -> str:
    """Its `__init__` stands in for the version where the distribution has another name."""
    versions = [found.version for found in distributions(name=library)]
    return digest(_files_named(library), library, *versions[:1])
