"""The table in a text file: its rectangle of cells, and whether it has a header."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from buffetlab.errors import InputError
from buffetlab.tables.headings import FEATURE, is_identifier, is_named, roles_named, shape
from buffetlab.tables.presence import counted, listed
from buffetlab.tables.records import DELIMITERS, Records, read_records
from buffetlab.tables.spelling import Kind
from buffetlab.tables.table import BLANK, Codes, Table
from buffetlab.tables.titles import refuse_possible_title, table_rows


def read_table(path: Path, header: bool | None = None) -> Table:
    """The table in a CSV or TSV file. `header` says whether its first row holds names; None decides."""
    records = read_records(path)
    rows, width = table_rows(records)
    notes = []
    if len(rows) < len(records.widths):
        skipped = np.setdiff1d(np.arange(len(records.widths)), rows, assume_unique=True)
        beginnings = listed([" ".join(records.texts(i)).strip() for i in skipped[:3]])
        notes.append(f"Skipped {counted(len(skipped), 'line')} of text in {path}: {beginnings}.")
    if header is None and rows[0] == 0 and len(rows) > 3:
        refuse_possible_title(records, rows)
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
    if (kinds[top[numeric]] > Kind.NUMBER).any() or roles_named(names) >= 2:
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
    if recurs[:, 0].any() or shape(names[0]) == shape(texts[body[0, 0]]) != names[0]:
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
