"""Rows for the command line and the Snakemake study, start-up included."""

import json
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import Bench, Result, Row, Skipped

BUFFETLAB = (sys.executable, "-c", "from buffetlab.cli import main; main()")
EXAMPLES = Path(__file__).parents[1] / "examples"


def show_help(bench: Bench) -> Result:
    result = bench.command(*BUFFETLAB, "--help", runs=5)
    result = result.beside("a bare Python", bench.command(sys.executable, "-c", "", runs=5).seconds)
    return result.judged("0.3 s", result.seconds < 0.3)


def command(bench: Bench, arguments: list[object], runs: int = 2) -> Result:
    imports = bench.command(sys.executable, "-c", "import scipy.sparse", runs=1)
    return bench.command(*BUFFETLAB, *arguments, runs=runs).beside("importing scipy.sparse", imports.seconds)


def fit_groceries(bench: Bench) -> Result:
    path, note = inputs.groceries(bench)
    result = command(bench, ["fit", path, "--forecast", 10_000]).noting(note)
    return result.judged("5 s", result.seconds < 5)


def fit_large(bench: Bench) -> Result:
    path = inputs.long_file(bench, inputs.million_ones())
    return command(bench, ["fit", path, "--weight", "weight", "--forecast", 10**5], runs=1)


def _recorded(out: Path) -> tuple[Result, float]:
    """The CPU time and peak memory of a study's jobs, and the share spent in sampling and statistics."""
    from buffetlab.study.folders import Folders

    records = [json.loads(path.read_bytes()) for path in Folders(out).work.rglob("*.timing")]
    if not records:
        raise Skipped("no timing records; run the study first, or name its folder with --study")
    total = sum(sum(record["seconds"].values()) for record in records)
    share = sum(record["seconds"]["sampling"] + record["seconds"]["statistics"] for record in records) / total
    return Result(total, max(record["peak_mb"] for record in records)), share


def quick_study(bench: Bench) -> Result:
    if find_spec("snakemake") is None:
        raise Skipped("Snakemake is not installed")
    out = bench.path("quick")
    result = bench.command(*BUFFETLAB, "verify", "--config", "quick", "--out", out, runs=1, wall=True)
    return result.noting(f"{_recorded(out)[1]:.0%} of the jobs' CPU time in sampling and statistics")


def default_study(bench: Bench) -> Result:
    result, share = _recorded(Path(bench.study))
    return result.noting(f"{share:.0%} in sampling and statistics").judged("80%", share >= 0.8)


ROWS = [
    Row("buffetlab --help", show_help),
    Row("buffetlab fit --forecast, Groceries", fit_groceries),
    Row("buffetlab fit --forecast, 1e6 rows with weights", fit_large),
    Row("buffetlab simulate, n = 100", partial(command, arguments=["simulate", "-n", 100, "--seed", 0])),
    Row("buffetlab simulate, n = 1e5", partial(command, arguments=["simulate", "-n", 10**5, "--seed", 0])),
    Row("buffetlab mixture, penguins", partial(command, arguments=["mixture", EXAMPLES / "penguins.csv"])),
    Row("quick study, two cores", quick_study, cores=2),
    Row("default study, CPU time of its last run", default_study),
]
