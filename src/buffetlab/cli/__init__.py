"""The `buffetlab` command. Its modules parse, call and print, and load their work lazily."""

import click

from buffetlab import __version__
from buffetlab.cli import fitting, simulate, study
from buffetlab.cli.options import Commands


@click.group(cls=Commands, commands=[fitting.fit, fitting.mixture, simulate.command, study.verify])
@click.version_option(__version__, prog_name="buffetlab")
def main() -> None:
    """Simulate, verify and fit the weighted Indian buffet process and Poisson-Kingman mixtures."""
