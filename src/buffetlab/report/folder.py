"""An out folder: where its files go, its tables on disk, and the manifest of what they were made from."""

import json
import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from buffetlab import __version__
from buffetlab.base.errors import InputError
from buffetlab.base.fingerprints import PACKAGE, digest
from buffetlab.base.writing import Outputs

# Where a study writes, and which of the files there are its own.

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

    def outputs(self, force: bool = False, inputs: Sequence[Path] = ()) -> Outputs:
        """The record that the pipeline and `Result.save` share."""
        return Outputs(self.out, "verify", force, inputs)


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
