"""Sorting units by a column of numbers or dates."""

import re
from datetime import UTC, datetime
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from buffetlab.tables.spelling import Kind
from buffetlab.tables.table import Table

_DAYS = [
    *["%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%Y %m", "%m %Y"],
    *["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%b %Y", "%B %Y"],
]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


def sort_keys(table: Table, column: int, decimal: str | None) -> NDArray[np.float64]:
    """A number for each row that sorts as the column does."""
    table.refuse(
        table.kinds(column) == Kind.MISSING, column, "is missing, and --order needs every unit's place"
    )
    if table.is_mostly_numbers(column):
        return table.numbers(column, decimal)
    codes, rank = np.unique(table.codes[:, column], return_inverse=True)
    texts = table.lexicon.texts[codes]
    readings = []
    for spelling in [None, *map("".join, product(_DAYS, _TIMES))]:
        try:
            readings.append(np.unique(list(map(partial(_seconds, spelling), texts)), return_inverse=True)[1])
        except ValueError:
            continue
        if spelling is None:
            break
    if not readings:
        iso = np.array([bool(re.match(r"\d{4}-\d\d-\d\d", text)) for text in texts])
        cure = "--order needs numbers, or dates all written one way, such as 2024-01-31"
        table.refuse(~iso[rank] | iso.all(), column, f"cannot be sorted: {cure}")
    for other in readings[1:]:
        table.refuse(
            (other != readings[0])[rank], column, "may be day/month or month/day; write dates as 2024-01-31"
        )
    return readings[0][rank].astype(np.float64)


def _seconds(spelling: str | None, text: str) -> float:
    when = (
        datetime.strptime(re.sub(r"[-/.,\s]+", " ", text), spelling)
        if spelling
        else datetime.fromisoformat(text)
    )
    return when.replace(tzinfo=when.tzinfo or UTC).timestamp()
