"""Run the benchmark: python -m benchmarks --help."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from benchmarks import peers, table
from benchmarks.measure import COMPILED, Bench, Result
from benchmarks.rows import ROWS
from buffetlab.base.writing import write_text

CHECKOUT = Path(__file__).parents[1]
FILE = click.Path(exists=True, dir_okay=False, resolve_path=True)
FAILED = "FAILED"


@click.command()
@click.option("--only", metavar="PATTERN", multiple=True, help="Only rows whose names contain this text.")
@click.option("--skip", metavar="PATTERN", multiple=True, help="No rows whose names contain this text.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Also write the table here.")
@click.option("--rscript", type=click.Path(exists=True), help="Runs the peers; by default, the one on PATH.")
@click.option("--galaxies", type=FILE, help="The 82 galaxy velocities in km/s, in the first column.")
@click.option("--groceries", type=FILE, help="The Groceries baskets, as a long table.")
@click.option(
    "--study",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    default=str(CHECKOUT),
    help="Where the default study ran; by default, the checkout.",
)
@click.option("--cpu-time", is_flag=True, help="Time one-core rows by CPU time, as suits a busy machine.")
def main(only: tuple[str], skip: tuple[str], out: Path | None, rscript: str | None, **settings: Any) -> None:
    """Time buffetlab beside its peers and baselines, and print a Markdown table.

    The exit status is non-zero if a row fails to run, and not if it misses its target.
    """
    names = [name for name in ROWS if (not only or _matches(name, only)) and not _matches(name, skip)]
    if not names:
        raise click.UsageError("no row matches. The rows are:\n" + "\n".join(ROWS))
    rscript = os.path.abspath(rscript) if rscript else shutil.which("Rscript")
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(scratch, rscript, peers.installed(rscript), **settings)
        lines = table.heading(bench)
        click.echo("\n".join(lines))
        for name in names:
            lines.append(table.row(name, _measure(name, bench)))
            click.echo(lines[-1])
    if out is not None:
        write_text(out, "\n".join(lines) + "\n")
    click.echo(f"\nThe benchmark took {time.perf_counter() - start:.0f} s.", err=True)
    sys.exit(any(FAILED in line for line in lines))


def _matches(name: str, patterns: tuple[str]) -> bool:
    return any(pattern.casefold() in name.casefold() for pattern in patterns)


def _measure(name: str, bench: Bench) -> Result | str:
    """One row, in a fresh process; in a second one if the first had to compile."""
    command = [sys.executable, "-m", "benchmarks.rows", name, json.dumps(asdict(bench))]
    # BLAS starts its threads on import, before the row pins itself to a core.
    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=CHECKOUT, env=env, stdout=subprocess.PIPE, text=True)
    if done.returncode == COMPILED:
        return _measure(name, replace(bench, restart_if_compiled=False))
    if done.returncode:
        return FAILED
    outcome = json.loads(done.stdout)
    return outcome if isinstance(outcome, str) else Result(**outcome)


if __name__ == "__main__":
    main()
