"""The lines of a text file that are not its table: titles, comments and footnotes."""

import re

import numpy as np
from numpy.typing import NDArray

from buffetlab.errors import InputError
from buffetlab.tables.headings import roles_named, shape
from buffetlab.tables.presence import listed
from buffetlab.tables.records import Records
from buffetlab.tables.spelling import Kind
from buffetlab.tables.table import BLANK

_LOOK_AHEAD = 50


def table_rows(records: Records) -> tuple[NDArray[np.intp], int]:
    """The rows that are not titles, comments or footnotes, and how many columns they fill."""
    total = len(records.widths)
    tally = np.bincount(records.widths)
    usual = len(tally) - 1 - np.argmax(tally[::-1])
    regular = np.flatnonzero(records.widths == usual)
    width = int(usual)
    while width > 1 and not records.cells[records.starts[regular] + width - 1].any():
        width -= 1

    first = 0
    while first < min(total - 1, _LOOK_AHEAD) and _is_title(records, first, width):
        first += 1
    end = total
    for index in range(total - 1, max(first + 1, total - _LOOK_AHEAD), -1):
        if not _is_remark(records, index, width):
            break
        if records.follows_gap(index) or re.match(r"(?i)(source|note)s?:", records.texts(index)[0]):
            end = index
    comment = np.zeros(total, dtype=bool)
    for index in np.flatnonzero(records.widths != usual).tolist():
        comment[index] = index > first and records.texts(index)[0].startswith("#")
    return first + np.flatnonzero(~comment[first:end]), width


def _is_remark(records: Records, index: int, width: int) -> bool:
    cells = [text for text in records.texts(index) if text]
    wordy = records.lexicon.kinds[records.row(index)].max() == Kind.TEXT and " " in cells[0]
    return bool(wordy and (records.widths[index] < width or (len(cells) == 1 and cells[0].count(" ") > 1)))


def _is_title(records: Records, index: int, width: int) -> bool:
    cells, following = records.texts(index), records.texts(index + 1)
    if cells[0].startswith(("# ", "##", "sep=")) or records.widths[index] < width - 1:
        return True
    if width > 1 and len(cells) == 1 and records.lexicon.kinds[records.row(index)[0]] == Kind.TEXT:
        return True
    if roles_named(cells) >= min(2, width):
        return False
    if roles_named(following) >= 2 or _splits_like_header(records, index):
        return True
    wordy = cells[0].count(" ") >= min(2, width) or ":" in cells[0]
    if _heads_numbers(records, index + 1):
        wordy |= index == 0 and records.opens_with_prose
        thinner = sum(map(bool, cells)) < sum(map(bool, following)) - (not cells[0])
        return thinner or wordy or len(cells) != len(following) or records.follows_gap(index + 1)
    # Above a table of text alone, only standing apart marks a title.
    apart = records.follows_gap(index + 1) and not records.follows_gap(
        min(index + 2, len(records.widths) - 1)
    )
    return wordy and apart and cells[0] != following[0] and not _heads_numbers(records, index)


def _splits_like_header(records: Records, index: int) -> bool:
    """Whether the row is a phrase with a comma in it, above a row that is more like a header."""
    kinds, below = records.lexicon.kinds, records.row(index + 1)
    cells = records.texts(index)
    if roles_named(cells) or not roles_named(records.texts(index + 1)) or (kinds[below] != Kind.TEXT).any():
        return False
    phrase = " " in "".join(cells) or _is_split_phrase(records, index)
    return bool(phrase and np.count_nonzero(records.cells[records.starts] == below[0]) == 1)


def _is_split_phrase(records: Records, index: int) -> bool:
    dated = (records.lexicon.kinds[records.row(index)[1:]] == Kind.NUMBER).any()
    return bool(dated or (index == 0 and records.opens_with_prose))


def refuse_possible_title(records: Records, rows: NDArray[np.intp]) -> None:
    """A title such as "Trees, 2020" splits like a header, and the real header would become a unit."""
    kinds, first, second = records.lexicon.kinds, records.row(0), records.row(rows[1])
    if kinds[first[0]] != Kind.TEXT or (kinds[second] != Kind.TEXT).any():
        return
    if roles_named(records.texts(0)) >= 2 or not _is_split_phrase(records, 0) or len(second) < 2:
        return
    # Headings stand once each, and are not numbered like the labels under them.
    once = np.isin(records.cells, [first[0], *second]).sum() <= 1 + len(second)
    above, below = ({shape(text) for text in records.texts(row) if text != shape(text)} for row in rows[1:3])
    if once and above.isdisjoint(below):
        title = listed([", ".join(records.texts(0))])
        raise InputError(
            f"{records.source}, row {records.row_numbers[0]}: {title} may be a title above the header. "
            "If so, delete it; if not, pass --header or --no-header"
        )


def _heads_numbers(records: Records, index: int) -> bool:
    """Whether the row has text above every column of numbers, and there is such a column."""
    kinds = records.lexicon.kinds
    row = records.row(index)
    below = [records.row(i) for i in range(index + 1, min(index + 10, len(records.widths)))]
    alike = np.array([other for other in below if len(other) == len(row)], dtype=int).reshape(-1, len(row))
    numeric = (kinds[alike] == Kind.NUMBER).any(axis=0) & (kinds[alike] != Kind.TEXT).all(axis=0)
    above = kinds[row[numeric & (row != BLANK)]]
    return bool((above > Kind.NUMBER).any() and (above != Kind.NUMBER).all())
