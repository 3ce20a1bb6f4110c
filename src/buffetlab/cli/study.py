"""The commands for a study: `buffetlab verify`, and the tools of `python -m buffetlab.study`."""

import sys
from pathlib import Path
lazy from importlib.util import find_spec

import click
lazy import pandas as pd

from buffetlab.base.errors import InputError
from buffetlab.cli.options import Commands, force
lazy from buffetlab.report.folder import Folders
lazy from buffetlab.study.compare import matches, reproduce
lazy from buffetlab.study.run import config_file, run_study

# `buffetlab verify`: the Snakemake study, without a checkout.


@click.command("verify", context_settings={"ignore_unknown_options": True})
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder that gets results/, figures/ and work/.",
)
@click.option(
    "--config",
    "--configfile",
    default="default",
    show_default=True,
    metavar="STUDY",
    help="A config file, or one of the studies default, quick and full.",
)
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a top-level config key.")
@click.option("--cores", type=click.IntRange(1), default=8, show_default=True, help="Jobs at once.")
@force
@click.argument("snakemake_options", nargs=-1, type=click.UNPROCESSED)
def verify(
    out: Path,
    config: str,
    settings: tuple[str, ...],
    cores: int,
    force: bool,
    snakemake_options: tuple[str, ...],
) -> None:
    """Run the study that checks the theorems.

    An interrupted run resumes. The exit status is non-zero if a statement is contradicted inside its
    hypotheses or, with `strict`, if anything is open. Other arguments go to Snakemake, such as --dry-run
    or redraw.
    """
    if find_spec("snakemake") is None:
        raise InputError(
            "verify needs Snakemake: install buffetlab with its workflow extra, "
            "as with pip install '.[workflow]' in a checkout"
        )
    forced = ["force=True"] if force else []
    sys.exit(run_study(out, config_file(config), cores, snakemake_options, [*settings, *forced]))


# Where a study's time and memory go, from Snakemake's benchmark files.

COLUMNS = {"s": "seconds", "cpu_time": "CPU s", "max_rss": "peak MB"}


def summary(work: Path) -> str:
    """Each job's time and peak memory, then each rule's share of the whole."""
    found = {_job(path.relative_to(work)): pd.read_csv(path, sep="\t") for path in work.glob("*/**/*.tsv")}
    if not found:
        raise InputError(f"no study has run in {work.parent.resolve()}")
    jobs = pd.concat(found).droplevel(2)[list(COLUMNS)].rename(columns=COLUMNS)
    jobs = jobs.apply(pd.to_numeric, errors="coerce").sort_values("seconds", ascending=False)
    rules = jobs.groupby(level=0).seconds.agg(jobs="size", seconds="sum")
    rules.loc["all"] = rules.sum()
    rules = rules.astype({"jobs": int}).assign(percent=100 * rules.seconds / rules.seconds["all"])
    jobs.index = jobs.index.map(" ".join).str.strip()
    return "\n\n".join(table.to_string(float_format="{:.1f}".format, na_rep="") for table in (jobs, rules))


def _job(benchmark: Path) -> tuple[str, str]:
    """Its rule, and which of that rule's jobs it is."""
    kind, name, *_ = benchmark.parts
    return {"shards": ("simulate", f"{name} {benchmark.stem}"), "measures": ("measure", name)}.get(
        kind, (name, "")
    )


# `python -m buffetlab.study`: the tools for a finished study.

PATH = click.Path(path_type=Path)


@click.group(cls=Commands)
def tools() -> None:
    """Tools for a finished study. To run one, use `snakemake` or `buffetlab verify`."""


@tools.command("timing")
@click.argument("out", type=PATH, default=".")
def show_timing(out: Path) -> None:
    """Print where the time of the study in OUT went, and each job's peak memory."""
    click.echo(summary(Folders(out).work))


@tools.command("reproduce")
@click.argument("out", type=PATH, default=".")
@click.option("--config", default="default", show_default=True, help="A config file, or a study's name.")
@click.option("--cores", type=click.IntRange(1), default=8, show_default=True)
def run_afresh(out: Path, config: str, cores: int) -> None:
    """Run a study from nothing and compare it with the results and figures in OUT."""
    sys.exit(0 if reproduce(out, config_file(config), cores) else 1)


@tools.command()
@click.argument("committed", type=PATH)
@click.argument("fresh", type=PATH)
def compare(committed: Path, fresh: Path) -> None:
    """Compare the results and figures in two out folders, as `reproduce` does."""
    sys.exit(0 if matches(committed, fresh) else 1)
