"""The table among the rows of a file: its rectangle of cells, and whether it has a header."""

from dataclasses import replace

import numpy as np

from buffetlab.base.errors import InputError
from buffetlab.tables.cells import ANSWER, BLANK, MISSING, NUMBER, TEXT, Codes
from buffetlab.tables.headings import FEATURE, is_identifier, is_named, shape
from buffetlab.tables.presence import counted, listed
from buffetlab.tables.records import Records
from buffetlab.tables.table import Rows, Table
from buffetlab.tables.titles import is_known_header, numeric_columns, refuse_possible_title, table_rows
from buffetlab.tables.totals import without_closing_total

_MOST_PADDING = 50
"""Short rows are padded, but never to more than this many times the cells in the file."""


def table_of(records: Records, header: bool | None = None) -> Table:
    """`header` says whether the first row holds names; None decides."""
    rows, width = table_rows(records)
    if header is None and rows[0] == 0 and len(rows) > 3:
        refuse_possible_title(records, rows)
    table = _rectangle(records, rows, max(width, len(records.texts(rows[0]))))
    if len(rows) < len(records.widths):
        skipped = np.delete(np.arange(len(records.widths)), rows)
        beginnings = listed([" ".join(records.texts(i)).strip() for i in skipped[:3]])
        table.notes.append(
            f"Skipped {counted(len(skipped), 'line')} of text in {table.source}: {beginnings}."
        )
    top, body, width = table.codes[0], table.codes[1:], len(table.names)
    # R's write.table gives the row names no heading, not even a blank one.
    if table.widths[0] == width - 1 and len(np.unique(body[:, 0])) == len(body):
        top[:], table.widths[0], header = np.roll(top, 1), width, header is not False
    elif table.widths[0] < width:
        raise table.error(table.uneven(table.widths[0]), 0)
    if not (_is_header(records, top, body) if header is None else header):
        table.notes.append(
            f"No header in {table.source}: its first row was read as data (--header says otherwise)."
        )
        return without_closing_total(table)

    used = np.flatnonzero(table.codes.any(axis=0))
    widths = table.widths[1:] if len(used) == width else np.searchsorted(used, table.widths[1:])
    names = tuple(records.lexicon.texts(top[used]))
    table = replace(table, names=names, codes=body[:, used], row_numbers=table.row_numbers[1:], widths=widths)
    again = np.flatnonzero((body == top).all(axis=1) & (records.lexicon.kinds[top] == TEXT).any())
    table = table.without(again, f"Skipped {counted(len(again), 'repeat')} of the header in {table.source}.")
    if not len(table.codes):
        raise InputError(f"{table.source} has a header and no data")
    return without_closing_total(table)


def _rectangle(records: Records, rows: Rows, width: int) -> Table:
    widths, starts, names = records.widths[rows], records.starts[rows], [str(j + 1) for j in range(width)]
    wrong = (widths < width) & (len(rows) * width > _MOST_PADDING * len(records.cells))
    if (longer := widths > width).any():
        filled = np.cumsum(records.cells != BLANK)
        wrong[longer] = filled[(starts + widths)[longer] - 1] > filled[starts[longer] + width - 1]
    table = records.table(rows[wrong][:1] if wrong.any() else rows, names)
    if wrong.any():
        raise table.error(table.uneven(table.widths[0]), 0)
    return table


def _is_header(records: Records, top: Codes, body: Codes) -> bool:
    kinds, values, names = records.lexicon.kinds, records.lexicon.values, records.lexicon.texts(top)
    numeric = numeric_columns(records, body[:1000])
    if (kinds[top[numeric]] > NUMBER).any() or is_known_header(names):
        return True
    if (kinds[top] != TEXT).all():
        # pandas numbers unnamed columns 0, 1, 2, …, perhaps after a blank corner.
        if names == ["0"] and len(body) > 4 and (values[body] > np.floor(values[body])).mean() > 0.8:
            raise InputError(
                f"{records.source}: the first row, 0, may be a value or the heading that pandas gives an "
                "unnamed column. Pass --header or --no-header"
            )
        numbered = names[not names[0] :]
        if numbered == [str(j) for j in range(len(numbered))] and (len(numbered) > 2 or not names[0]):
            return True
        if not names[0] and len(set(names)) == len(names) and body[:, 0].all():
            return True
        below = values[body[:1000]]
        if len(set(names)) == len(names) > 3 and (below == 0).any() and values[top].min() > 10 * below.max():
            return True
        return bool((kinds[top] == ANSWER).any() and (kinds[body[:1000]] == TEXT).any())
    if is_identifier(names[0]):
        return True
    if not len(body):
        return len(top) == 1 or bool((kinds[top] != NUMBER).all())
    # A name that comes back in its column, or is numbered like the labels below it, is data.
    recurs = (body[:, :2] == top[:2]) & (body != top).any(axis=1)[:, None] & (kinds[top[:2]] != MISSING)
    if recurs[:, 0].any() or shape(names[0]) == shape(records.lexicon.cells[body[0, 0]]) != names[0]:
        return False
    if not numeric.any():
        return not recurs.any() or is_named(names[1], FEATURE)
    # Numbers above numbers may be years or sample numbers that name their columns.
    numbers = values[top[numeric]]
    if len(numbers) < 2 or len(set(numbers)) < len(numbers) or not (numbers == np.round(numbers)).all():
        return False
    far_above = (numbers > 10 * np.nanmax(values[body[:1000, numeric]])).all()
    if far_above or (len(numbers) > 7 and (np.diff(numbers) == 1).all()):
        return True
    if len(numbers) < (8 if (numbers == 0).any() else 4):
        return False
    raise InputError(f"{records.source}: the first row may be names or data. Pass --header or --no-header")
