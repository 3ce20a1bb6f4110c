"""An out folder: where its files go, its tables on disk, and the manifest of what they were made from."""

import json
import platform
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any
lazy from importlib.metadata import version

lazy import pandas as pd

from buffetlab import __version__
from buffetlab.base.errors import InputError
from buffetlab.base.fingerprints import PACKAGE, digest
from buffetlab.base.writing import csv_text, write_text
lazy from buffetlab.engine.judging import Tables

# Below the out folder.
RESULTS = Path("results")
FIGURES = Path("figures")
WORK = Path("work")
FITS = RESULTS / "fits"
MANIFEST = RESULTS / "manifest.json"
REPORT = RESULTS / "report.html"


@dataclass(frozen=True)
class Folders:
    out: Path

    @classmethod
    def choose(cls, name: str, outdir: str | None, is_default: bool) -> Folders:
        if outdir is None:
            return cls(Path() if is_default else Path("runs", name))
        folders = cls(Path(outdir).expanduser())
        if {"{", "}"} & set(outdir):
            raise InputError(
                f"outdir: Snakemake takes the braces in {outdir!r} for a wildcard; leave them out"
            )
        if folders.out.is_file():
            raise InputError(f"outdir: {outdir!r} is a file, not a folder")
        if folders.is_checkout and not is_default:
            raise InputError(
                f"outdir: {folders.out.resolve()} holds the committed results, which only the default study "
                f"may write. Name another folder, or none to use runs/{name}"
            )
        return folders

    @property
    def is_checkout(self) -> bool:
        return (self.out.resolve() / "src" / "buffetlab").is_dir()

    @property
    def results(self) -> Path:
        return self.out / RESULTS

    @property
    def work(self) -> Path:
        """All that git ignores: shards, measurements, logs and benchmarks."""
        return self.out / WORK


# What a set of results was made from: seed, command, config, package versions and a hash of the source.

LIBRARIES = ("numba", "numpy", "scipy", "matplotlib", "pandas", "statsmodels")


def manifest(seed: int, command: str, config: Mapping[str, Any], libraries: Iterable[str] = LIBRARIES) -> str:
    """The text of results/manifest.json. It holds no date and no path."""
    fields = {
        "seed": seed,
        "command": command,
        "config": config,
        "versions": {"buffetlab": __version__, "python": platform.python_version(), **versions(libraries)},
        "source": digest(package_files()),
    }
    return json.dumps(fields, indent=1, ensure_ascii=False, default=str) + "\n"


def versions(libraries: Iterable[str]) -> dict[str, str]:
    return {name: version(name) for name in libraries}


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


# Tables on disk.

TEXT = "claim scenario group model about label outside control erratum title source statement paper"
TEXT += " known_open of"
# A constant is compared to five digits or more, and a parameter is kept as it was given.
DIGITS = {"constants": 9, "scenarios": 12}


def table_files() -> list[Path]:
    """Below the out folder."""
    return [RESULTS / f"{each.name}.csv" for each in fields(Tables)]


def write_tables(tables: Tables, out: Path) -> None:
    for path in table_files():
        write_table(getattr(tables, path.stem), out / path, DIGITS.get(path.stem, 6))


def read_tables(out: Path) -> Tables:
    found = {path.stem: read_table(out / path) for path in table_files()}
    return Tables(
        **found | {"measures": read_table(out / RESULTS / "measures.csv", all_text=True).fillna("")}
    )


def write_table(table: pd.DataFrame, path: Path, digits: int = 6) -> None:
    """Six digits are far finer than any Monte Carlo error here, and hide a machine's last bits."""
    write_text(path, csv_text(table, float_format=f"%.{digits}g"))


def read_table(path: Path, all_text: bool = False) -> pd.DataFrame:
    """Only a blank is missing: a scenario may be called `NA`, or `1`."""
    text: Any = "str" if all_text else dict.fromkeys(TEXT.split(), "str")
    table = pd.read_csv(path, keep_default_na=False, na_values=[""], dtype=text)
    # The apostrophe was put there to keep a spreadsheet from running the text.
    return table.replace(r"^'(?=\s*[=+\-@])", "", regex=True)


def saved_manifest(out: Path) -> dict[str, Any]:
    """That of a folder which this release can draw from. A figure's numbers have no lasting format."""
    if not (out / MANIFEST).is_file():
        raise InputError(f"there is no {out / MANIFEST}, so no finished study to draw from; run it first")
    saved: dict[str, Any] = json.loads((out / MANIFEST).read_bytes())
    if (release := saved.get("versions", {}).get("buffetlab", "an older release")) != __version__:
        raise InputError(f"{out} was written by buffetlab {release}, and this is {__version__}; run it again")
    return saved
