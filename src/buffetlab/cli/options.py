"""What the commands share: their options, and one message for each foreseen failure."""

import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from buffetlab.base.errors import InputError

# What every command shares: one message for each foreseen failure, and no flag dropped in silence.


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


# Options and argument types that several commands share.

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def count(text: str | int) -> int:
    """A whole number, which may be written 1e6."""
    value = int(text) if str(text).isdecimal() else float(text)
    if not (value >= 1 and value % 1 == 0):
        raise ValueError(f"{text!r} is not a whole number of 1 or more")
    return int(value)


def _together[Command: Callable[..., Any]](*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _column(flag: str, help: str, multiple: bool = False) -> Callable[[Any], Any]:
    return click.option(flag, metavar="COL", multiple=multiple, help=help)


force = click.option(
    "--force", is_flag=True, help="Replace files of your own that stand in the way of --out."
)

file_options = _together(
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, where 1,234 is ambiguous."
    ),
    click.option("--header/--no-header", default=None, help="Whether FILE's first row holds names."),
    click.option(
        "--encoding", metavar="NAME", help="Of the text, such as cp1252 or utf-16. By default UTF-8."
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook, by name or position from 1."),
)
"""How any table is parsed: keywords of both `read_columns` and `read_incidence`."""
FILE_KEYWORDS = ("decimal", "header", "encoding", "sheet")

reading_options = _together(
    click.option(
        "--layout",
        type=click.Choice(["long", "wide", "baskets"]),
        help="Baskets list a unit's features on each line. By default long or wide, as the cells say.",
    ),
    click.option(
        "--transpose/--no-transpose",
        default=None,
        help="Whether the rows are features and the columns units.",
    ),
    click.option("--units", type=FILE, help="A table with a row for each unit, empty ones too."),
    _column("--weight", "The units' weights. By default every weight is 1."),
    _column("--order", "Numbers or dates by which the units arrive."),
    _column("--group", "Also fit each group of units on its own."),
    _column("--pool", "Merge the units that share a value, such as replicates of one sample."),
    _column(
        "--unit-column", "The column that names the units. Repeat it for a key of several.", multiple=True
    ),
    _column("--feature-column", "The same for the features.", multiple=True),
    _column("--count-column", "The counts of a long table; 0 means absent."),
    _column(
        "--counts", "The only columns of a wide table that hold counts, as '*_num' or S1..S9.", multiple=True
    ),
    click.option("--text-present", is_flag=True, help="Any text in a cell of a wide table means present."),
    click.option(
        "--rank", metavar="RANK", help="Count lineages such as g__Bacillus|s__x at this rank, as genus."
    ),
    _column("--ignore", "Leave this column, pattern or range out. May be repeated.", multiple=True),
    _column("--keep", "This column holds counts. May be repeated.", multiple=True),
    click.option("--missing-absent", is_flag=True, help="Blank and NA counts mean absent."),
    file_options,
)
"""Each is the keyword of `read_incidence` with the same name."""
