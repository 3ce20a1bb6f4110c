"""`python -m buffetlab.study`: the tools for a finished study."""

import sys
from pathlib import Path

import click

from buffetlab.command_group import Commands
from buffetlab.study.folders import Folders
from buffetlab.study.launch import config_file
lazy from buffetlab.study.reproduce import matches, reproduce
lazy from buffetlab.study.timing import summary

PATH = click.Path(path_type=Path)


@click.group(cls=Commands)
def main() -> None:
    """Tools for a finished study. To run one, use `snakemake` or `buffetlab verify`."""


@main.command("timing")
@click.argument("out", type=PATH, default=".")
def show_timing(out: Path) -> None:
    """Print where the time of the study in OUT went, and each job's peak memory."""
    click.echo(summary(Folders(out).work))


@main.command("reproduce")
@click.argument("out", type=PATH, default=".")
@click.option("--config", default="default", show_default=True, help="A config file, or a study's name.")
@click.option("--cores", type=click.IntRange(1), default=8, show_default=True)
def run_afresh(out: Path, config: str, cores: int) -> None:
    """Run a study from nothing and compare it with the results and figures in OUT."""
    sys.exit(0 if reproduce(out, config_file(config), cores) else 1)


@main.command()
@click.argument("committed", type=PATH)
@click.argument("fresh", type=PATH)
def compare(committed: Path, fresh: Path) -> None:
    """Compare the results and figures in two out folders, as `reproduce` does."""
    sys.exit(0 if matches(committed, fresh) else 1)


if __name__ == "__main__":
    main()
