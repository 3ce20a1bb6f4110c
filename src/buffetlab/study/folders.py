"""Where a study writes, and which of the files there are its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from buffetlab.base.errors import InputError
from buffetlab.base.writing import Outputs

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
