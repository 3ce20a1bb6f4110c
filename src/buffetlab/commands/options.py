"""Options and argument types that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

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
    _column(
        "--unit-column", "The column that names the units. Repeat it for a key of several.", multiple=True
    ),
    _column("--feature-column", "The same for the features.", multiple=True),
    _column("--count-column", "The counts of a long table; 0 means absent."),
    _column("--ignore", "Leave this column out. May be repeated.", multiple=True),
    _column("--keep", "This column holds counts. May be repeated.", multiple=True),
    click.option("--missing-absent", is_flag=True, help="Blank and NA counts mean absent."),
    file_options,
)
"""Each is the keyword of `read_incidence` with the same name."""
