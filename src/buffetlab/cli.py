"""The `buffetlab` command."""

import pkgutil
from importlib import import_module
from typing import Any

import click

from buffetlab import commands
from buffetlab.errors import InputError


class Commands(click.Group):
    """Turns each foreseen failure into one message and a non-zero exit."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error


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
