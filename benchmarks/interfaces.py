"""Rows for the command line and the Snakemake study, start-up included."""

import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

lazy import pandas as pd

from benchmarks import inputs
from benchmarks.measure import Bench, Result, Row, Skipped
lazy from buffetlab.report.folder import Folders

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


def quick_study(bench: Bench) -> Result:
    if find_spec("snakemake") is None:
        raise Skipped("Snakemake is not installed")
    arguments = ["verify", "--config", "quick", "--out", bench.path("quick")]
    result = bench.command(*BUFFETLAB, *arguments, runs=1, wall=True)
    return result.judged("35 s", result.seconds <= 35)


def default_study(bench: Bench) -> Result:
    """Read from Snakemake's benchmark files, each of which is written as its job ends."""
    paths = list(Folders(Path(bench.study)).work.glob("*/**/*.tsv"))
    if not paths:
        raise Skipped("no timing records; run the study first, or name its folder with --study")
    jobs = pd.concat(pd.read_csv(path, sep="\t").assign(end=path.stat().st_mtime) for path in paths)
    # Jobs overlap, and a resumed run has pauses: count the time during which any job was running.
    jobs = jobs.assign(start=jobs.end - jobs.s).sort_values("start")
    pauses = (jobs.start - jobs.end.cummax().shift()).clip(lower=0).sum()
    seconds = jobs.end.max() - jobs.start.min() - pauses
    result = Result(seconds, pd.to_numeric(jobs.max_rss, errors="coerce").max())
    result = result.noting(f"{len(jobs)} jobs, without planning; the memory is the largest job's")
    return result.judged("360 s", seconds <= 360)


ROWS = [
    Row("buffetlab --help", show_help),
    Row("buffetlab fit --forecast, Groceries", fit_groceries),
    Row("buffetlab fit --forecast, 1e6 rows with weights", fit_large),
    Row("buffetlab simulate, n = 100", partial(command, arguments=["simulate", "-n", 100, "--seed", 0])),
    Row("buffetlab simulate, n = 1e5", partial(command, arguments=["simulate", "-n", 10**5, "--seed", 0])),
    Row("buffetlab mixture, penguins", partial(command, arguments=["mixture", EXAMPLES / "penguins.csv"])),
    Row("quick study, two cores", quick_study, cores=2),
    Row("default study, elapsed time of its last run", default_study),
]
