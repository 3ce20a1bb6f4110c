"""Finding the table in a text file: what stands above and below it, and whether it has a header."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from buffetlab.errors import InputError
from buffetlab.tables.headings import COUNT, FEATURE, UNIT, is_identifier, is_named
from buffetlab.tables.presence import counted, listed
from buffetlab.tables.records import DELIMITERS, Records, read_records
from buffetlab.tables.spelling import Kind
from buffetlab.tables.table import BLANK, Codes, Table

_LOOK_AHEAD = 50


def read_table(path: Path, header: bool | None = None) -> Table:
    """The table in a CSV or TSV file. `header` says whether its first row holds names; None decides."""
    records = read_records(path)
    rows, width = _table_rows(records)
    notes = []
    if len(rows) < len(records.widths):
        skipped = np.setdiff1d(np.arange(len(records.widths)), rows, assume_unique=True)
        beginnings = listed([" ".join(records.texts(i)).strip() for i in skipped[:3]])
        notes.append(f"Skipped {counted(len(skipped), 'line')} of text in {path}: {beginnings}.")
    top = np.trim_zeros(records.row(rows[0]), "b")
    width = max(width, len(top))
    body = _rectangle(records, rows[1:], width)
    # R's write.table gives the row names no heading, not even a blank one.
    shifted = records.widths[rows[0]] == width - 1 and len(np.unique(body[:, 0])) == len(body)
    top = np.pad(top, (1, width - len(top) - 1)) if shifted else _rectangle(records, rows[:1], width)[0]

    if header is None:
        header = bool(shifted) or _is_header(records, top, body)
    if header:
        names, rows = tuple(records.lexicon.texts[top]), rows[1:]
        repeats = (body == top).all(axis=1) & (records.lexicon.kinds[top] == Kind.TEXT).any()
        if repeats.any():
            notes.append(f"Skipped {counted(repeats.sum(), 'repeat')} of the header in {path}.")
            body, rows = body[~repeats], rows[~repeats]
    else:
        names, body = tuple(str(j + 1) for j in range(width)), np.vstack([top, body])
        notes.append(f"No header in {path}: its first row was read as data (--header says otherwise).")
    if not len(body):
        raise InputError(f"{path} has a header and no data")
    used = np.flatnonzero(body.any(axis=0) | ((top != BLANK) if header else True))
    if len(used) < width:
        names, body = tuple(names[j] for j in used), body[:, used]
    table = Table(
        str(path), names, body, records.lexicon, records.row_numbers[rows], records.delimiter, tuple(notes)
    )
    return table.without_totals()


def _table_rows(records: Records) -> tuple[NDArray[np.intp], int]:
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
    if _role_names(cells) >= min(2, width):
        return False
    if _role_names(following) >= 2 or _splits_like_header(records, index):
        return True
    wordy = cells[0].count(" ") >= min(2, width) or ":" in cells[0]
    if _heads_numbers(records, index + 1):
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
    if _role_names(cells) or not _role_names(records.texts(index + 1)) or (kinds[below] != Kind.TEXT).any():
        return False
    phrase = " " in "".join(cells) or (kinds[records.row(index)[1:]] == Kind.NUMBER).any()
    return bool(phrase and np.count_nonzero(records.cells[records.starts] == below[0]) == 1)


def _role_names(cells: list[str]) -> int:
    return sum(any(is_named(cell, role) for cell in cells[:10]) for role in (UNIT, FEATURE, COUNT))


def _heads_numbers(records: Records, index: int) -> bool:
    """Whether the row has text above every column of numbers, and there is such a column."""
    kinds = records.lexicon.kinds
    row = records.row(index)
    below = [records.row(i) for i in range(index + 1, min(index + 10, len(records.widths)))]
    alike = np.array([other for other in below if len(other) == len(row)], dtype=int).reshape(-1, len(row))
    numeric = (kinds[alike] == Kind.NUMBER).any(axis=0) & (kinds[alike] != Kind.TEXT).all(axis=0)
    above = kinds[row[numeric & (row != BLANK)]]
    return bool((above > Kind.NUMBER).any() and (above != Kind.NUMBER).all())


def _rectangle(records: Records, rows: NDArray[np.intp], width: int) -> Codes:
    widths, starts = records.widths[rows], records.starts[rows]
    wrong = widths < width
    for extra in np.unique(widths[widths > width]):
        longer = widths == extra
        wrong[longer] = records.cells[starts[longer, None] + np.arange(width, extra)].any(axis=1)
    if wrong.any():
        index = rows[np.argmax(wrong)]
        raise InputError(
            f"{records.source}, row {records.row_numbers[index]}: {counted(records.widths[index], 'cell')} "
            f"where the table has {width}, split at {DELIMITERS[records.delimiter]}. Every row needs the "
            "same cells, with quotation marks round any that holds the delimiter"
        )
    return np.lib.stride_tricks.sliding_window_view(records.cells, width)[starts]


def _is_header(records: Records, top: Codes, body: Codes) -> bool:
    texts, kinds = records.lexicon.texts, records.lexicon.kinds
    names, sample = list(texts[top]), kinds[body[:1000]]
    numeric = (sample == Kind.NUMBER).any(axis=0) & (sample != Kind.TEXT).all(axis=0)
    if (kinds[top[numeric]] > Kind.NUMBER).any() or _role_names(names) >= 2:
        return True
    if (kinds[top] != Kind.TEXT).all():
        # pandas numbers unnamed columns 0, 1, 2, …, perhaps after a blank corner.
        if names == ["0"] and len(body) > 4 and (records.lexicon.values[body] % 1 > 0).mean() > 0.8:
            raise InputError(
                f"{records.source}: the first row, 0, may be a value or the heading that pandas gives an "
                "unnamed column. Pass --header or --no-header"
            )
        numbered = names[not names[0] :]
        if numbered == [str(j) for j in range(len(numbered))] and (len(numbered) > 2 or not names[0]):
            return True
        if not names[0] and len(set(names)) == len(names) and body[:, 0].all():
            return True
        return bool((kinds[top] == Kind.ANSWER).any() and (sample == Kind.TEXT).any())
    if is_identifier(names[0]):
        return True
    if not len(body):
        return len(top) == 1 or (kinds[top] != Kind.NUMBER).all()
    # A name that comes back in its column, or is numbered like the labels below it, is data.
    recurs = (body[:, :2] == top[:2]) & (body != top).any(axis=1)[:, None] & (kinds[top[:2]] != Kind.MISSING)
    if recurs[:, 0].any() or _shape(names[0]) == _shape(texts[body[0, 0]]) != names[0]:
        return False
    if numeric.any():
        return _are_headings(records, top[numeric], body[:1000, numeric])
    return not recurs.any() or is_named(names[1], FEATURE)


def _are_headings(records: Records, top: Codes, body: Codes) -> bool:
    """Whether numbers above numbers, such as years or sample numbers, name their columns."""
    numbers, cells = records.lexicon.values[top], records.lexicon.values[body]
    if len(top) < 2 or len(set(top)) < len(top) or not (numbers == np.round(numbers)).all():
        return False
    if (numbers > 10 * np.nanmax(cells)).all() or (len(top) > 7 and (np.diff(numbers) == 1).all()):
        return True
    if len(top) < (8 if (numbers == 0).any() else 4):
        return False
    raise InputError(f"{records.source}: the first row may be names or data. Pass --header or --no-header")


def _shape(label: str) -> str:
    return re.sub(r"\d+", "#", label)
