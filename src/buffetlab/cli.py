"""The `buffetlab` command."""

import pkgutil
from importlib import import_module

import click

from buffetlab import commands
from buffetlab.command_group import Commands


@click.group(
    cls=Commands,
    commands=[
        import_module(f"{commands.__name__}.{module.name}").command
        for module in pkgutil.iter_modules(commands.__path__)
    ],
)
@click.version_option(package_name="buffetlab")
def main() -> None:
    """Simulate, verify and fit the weighted Indian buffet process and Poisson-Kingman mixtures."""
