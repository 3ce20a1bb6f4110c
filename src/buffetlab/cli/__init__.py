"""The `buffetlab` command."""

import click

from buffetlab import __version__
from buffetlab.cli import fit, mixture, simulate, study
from buffetlab.cli.options import Commands


@click.group(cls=Commands, commands=[module.command for module in (fit, mixture, simulate, study)])
@click.version_option(__version__, prog_name="buffetlab")
def main() -> None:
    """Simulate, verify and fit the weighted Indian buffet process and Poisson-Kingman mixtures."""
