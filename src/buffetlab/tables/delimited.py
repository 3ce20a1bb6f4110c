"""Finding the table among the rows of a file, past titles and footnotes, and reading columns of numbers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from buffetlab.base.errors import InputError, counted, listed
from buffetlab.tables.headings import (
    FEATURE,
    SUMMARY,
    UNIT,
    headed_like,
    is_identifier,
    is_named,
    is_unnamed,
    roles_named,
    shape,
)
from buffetlab.tables.layout import without_closing_total
from buffetlab.tables.records import COMMENT, Records, read_text, split
from buffetlab.tables.table import ANSWER, BLANK, MISSING, NUMBER, TEXT, Codes, Rows, Table

# The lines of a text file that are not its table: titles, comments and footnotes.

_LOOK_AHEAD = 50


def table_rows(records: Records) -> tuple[Rows, int]:
    """The rows that are not titles, comments or footnotes, and how many columns they fill."""
    total, tally = len(records.widths), np.bincount(records.widths)
    width = usual = int(len(tally) - 1 - np.argmax(tally[::-1]))
    regular = records.widths == usual
    while width > 1 and not records.cells[records.starts[regular] + width - 1].any():
        width -= 1
    first, end = 0, total
    while first < min(total - 1, _LOOK_AHEAD) and _is_title(records, first, width):
        first += 1
    for index in range(total - 1, max(first + 1, total - _LOOK_AHEAD), -1):
        cells = [text for text in records.texts(index) if text]
        wordy = records.lexicon.kinds[records.row(index)].max() == TEXT and " " in cells[0]
        if not (wordy and (records.widths[index] < width or (len(cells) == 1 and cells[0].count(" ") > 1))):
            break
        if records.follows_gap(index) or re.match(r"(?i)(source|note)s?:", cells[0]):
            end = index
    odd = first + 1 + np.flatnonzero(~regular[first + 1 : end])
    comments = odd[
        [text.startswith("#") for text in records.lexicon.texts(records.cells[records.starts[odd]])]
    ]
    # QIIME 2 puts the types of its metadata below the header.
    types = [row for row in range(first + 1, end)[:2] if records.texts(row)[0].startswith("#q2:")]
    return np.delete(np.arange(first, end), [*(comments - first), *(row - first for row in types)]), width


def is_known_header(cells: list[str]) -> bool:
    return roles_named(cells) >= 2 or (len(cells) > 1 and bool(headed_like(cells)))


def numeric_columns(records: Records, body: Codes) -> np.ndarray:
    kinds = records.lexicon.kinds[body]
    return (kinds == NUMBER).any(axis=0) & (kinds != TEXT).all(axis=0)


def _is_title(records: Records, index: int, width: int) -> bool:
    cells, following, kinds = records.texts(index), records.texts(index + 1), records.lexicon.kinds
    if len(cells) >= max(2, width - 1) and headed_like(cells):
        return False
    if cells[0].startswith(COMMENT) or records.widths[index] < width - 1:
        return True
    if width > 1 and len(cells) == 1 and kinds[records.row(index)[0]] == TEXT:
        return True
    if roles_named(cells) >= min(2, width):
        return False
    if is_known_header(following):
        return True
    if len(cells) >= width > 2 and is_named(cells[0], UNIT | FEATURE):
        return False
    below = records.row(index + 1)
    if roles_named(following) > roles_named(cells) == 0 and (kinds[below] == TEXT).all():
        # A phrase with a comma in it, above a row that is more like a header.
        phrase = " " in "".join(cells) or _is_split_phrase(records, index)
        if phrase and np.count_nonzero(records.cells[records.starts] == below[0]) == 1:
            return True
    wordy = cells[0].count(" ") >= min(2, width) or ":" in cells[0]
    if _heads_numbers(records, index + 1):
        wordy |= index == 0 and records.opens_with_prose
        thinner = sum(map(bool, cells)) < sum(map(bool, following)) - (not cells[0])
        return thinner or wordy or len(cells) != len(following) or records.follows_gap(index + 1)
    # Above a table of text alone, only standing apart marks a title.
    apart = records.follows_gap(index + 1) > records.follows_gap(min(index + 2, len(records.widths) - 1))
    return wordy and apart and cells[0] != following[0] and not _heads_numbers(records, index)


def _is_split_phrase(records: Records, index: int) -> bool:
    dated = (records.lexicon.kinds[records.row(index)[1:]] == NUMBER).any()
    return bool(dated or (index == 0 and records.opens_with_prose))


def _heads_numbers(records: Records, index: int) -> bool:
    """Whether the row has text above every column of numbers, and there is such a column."""
    row, below = records.row(index), map(records.row, range(len(records.widths))[index + 1 : index + 10])
    alike = np.array([other for other in below if len(other) == len(row)], np.int32).reshape(-1, len(row))
    above = records.lexicon.kinds[row[numeric_columns(records, alike) & (row != BLANK)]]
    return bool((above > NUMBER).any() and (above != NUMBER).all())


def refuse_possible_title(records: Records, rows: Rows) -> None:
    """A title such as "Trees, 2020" splits like a header, and the real header would become a unit."""
    kinds, words = records.lexicon.kinds, [records.row(0)[0], *records.row(rows[1])]
    if len(words) < 3 or (kinds[words] != TEXT).any():
        return
    if is_known_header(records.texts(0)) or not _is_split_phrase(records, 0):
        return
    # Headings stand once each, and are not numbered like the labels under them.
    above, below = ({shape(text) for text in records.texts(row) if text != shape(text)} for row in rows[1:3])
    if np.isin(records.cells, words).sum() <= len(words) and above.isdisjoint(below):
        raise InputError(
            f"{records.source}, row {records.row_numbers[0]}: {listed([', '.join(records.texts(0))])} may "
            "be a title above the header. If so, delete it; if not, pass --header or --no-header"
        )


# The table among the rows of a file: its rectangle of cells, and whether it has a header.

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


# Columns of numbers from a file, for mixtures.

_WITH_UNIT = re.compile(r"[$€£] ?[\d.,]+|-?[\d.,]+( ?[%€°]| [^\W\d]).{0,4}")
_CENSORED = re.compile(r"[<>≤≥]=? ?[\d.,]+")


class Columns(NamedTuple):
    values: NDArray[np.float64]
    """A row for each row of the table and a column for each name, with NaN for each blank or NA cell."""
    names: tuple[str, ...]
    notes: tuple[str, ...]
    rows: Rows
    """Where each row stands in the file, as a spreadsheet counts rows."""


def read_columns(
    path: str | Path,
    columns: Sequence[str | int] = (),
    *,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Columns:
    """Columns of numbers, each given by its heading or position from 1; by default the only one there is."""
    table = table_of(split(read_text(Path(path), encoding, sheet), str(path)), header)
    chosen = [table.find(str(column), "--column") for column in columns] or [_only_measurements(table)]
    for j in chosen:
        if chosen.count(j) > 1:
            raise table.error(f"--column names {table.heading(j)} twice")
        if header is None and _CENSORED.fullmatch(name := table.names[j]):
            raise table.error(f"the first row, {name!r}, is not a number; if it is a heading, pass --header")
    # A spreadsheet often ends in rows such as "Mean", whose numbers are no measurements.
    for j in set(range(len(table.names))) - set(chosen):
        codes = table.codes[:, j]
        once = [code for code in codes[1:][-6:] if np.count_nonzero(codes == code) == 1]
        summaries = np.isin(codes, [code for code in once if is_named(table.lexicon.cells[code], SUMMARY)])
        table.refuse(summaries, j, "looks like a summary of the rows above; delete that row or rename it")
    names = [table.names[j] or str(j + 1) for j in chosen]
    names = ["value"] if len(names) == 1 and names[0].isdecimal() else names
    values = np.column_stack([table.numbers(j, decimal) for j in chosen])
    return Columns(values, tuple(names), tuple(table.notes), table.row_numbers)


def read_numbers(
    path: str | Path, column: str | None = None, **options: Any
) -> tuple[NDArray[np.float64], str, tuple[str, ...], Rows]:
    """The same for one column."""
    values, (name,), notes, rows = read_columns(path, [] if column is None else [column], **options)
    return values[:, 0], name, notes, rows


def _only_measurements(table: Table) -> int:
    everything = list(range(len(table.names)))
    candidates = [j for j in everything if table.numeric[j] and not _numbers_the_rows(table, j)]
    # Measurements written as "12 mm" must not leave the choice to a column of codes.
    candidates += [j for j in everything if all(map(_WITH_UNIT.fullmatch, table.texts(j, slice(3))))]
    if len(everything) == 1 or len(candidates) == 1:
        return (candidates or everything)[0]
    if not candidates:
        raise table.error(
            f"no column of measurements among {table.headings(everything)}; name one with --column"
        )
    headless = table.names == ("1", "2") and table.delimiter == ","
    raise table.error(
        f"several columns hold numbers ({table.headings(candidates)}); choose one or more with "
        f"--column{'. If the commas are decimal marks, put a heading on the first line' if headless else ''}"
    )


def _numbers_the_rows(table: Table, column: int) -> bool:
    values, name = table.values(column), table.names[column]
    counts_up = len(values) > 3 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    called_so = is_identifier(name) and (column == 0 or not is_unnamed(name))
    return counts_up or (called_so and table.is_numbering(column))
