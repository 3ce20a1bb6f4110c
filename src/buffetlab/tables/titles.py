"""The lines of a text file that are not its table: titles, comments and footnotes."""

import re

import numpy as np

from buffetlab.base.errors import InputError
from buffetlab.tables.cells import BLANK, NUMBER, TEXT, Codes
from buffetlab.tables.formats import headed_like
from buffetlab.tables.headings import roles_named, shape
from buffetlab.tables.presence import listed
from buffetlab.tables.records import COMMENT, Records
from buffetlab.tables.table import Rows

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
    return np.delete(np.arange(first, end), comments - first), width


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
