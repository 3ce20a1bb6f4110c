"""What every command shares: one message for each foreseen failure, and no flag dropped in silence."""

import io
import sys
from typing import Any

import click

from buffetlab.base.errors import InputError


class Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Reports hold Greek letters and users' names, which a code page such as Windows' cannot.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(
                encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace"
            )
        return super().main(*args, **kwargs)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            _refuse_repeats(click.Context(command, ctx, name, **command.context_settings), rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error


def _refuse_repeats(ctx: click.Context, args: list[str]) -> None:
    """click would keep the last value of a repeated option, so a twin of the command collects them all."""
    options = [each for each in ctx.command.params if isinstance(each, click.Option)]
    twin = click.Command(ctx.info_name, params=list(map(_collecting, options)))
    given = twin.make_context(None, list(args), ignore_unknown_options=True, resilient_parsing=True).params
    for option in (each for each in options if not each.multiple):
        values = given[option.name] or ()
        # A switch given twice loses nothing.
        if len(set(values) if option.is_flag else values) > 1:
            spellings = "/".join([*option.opts, *option.secondary_opts])
            raise click.UsageError(f"{spellings} was given {len(values)} times; give it once.", ctx)


def _collecting(option: click.Option) -> click.Option:
    spellings = [option.name, *option.opts, *(f" /{off}" for off in option.secondary_opts)]
    return click.Option(spellings, multiple=True, is_flag=option.is_flag or None, nargs=option.nargs)
