"""Baskets: a line for each unit, which lists its features."""

import re
from dataclasses import replace

import numpy as np

from buffetlab.base.errors import InputError
from buffetlab.base.incidence import Incidence
from buffetlab.tables.cells import BLANK, MISSING, NUMBER, TEXT, interpret
from buffetlab.tables.headings import is_identifier, shape
from buffetlab.tables.long import from_pairs
from buffetlab.tables.options import ReadOptions
from buffetlab.tables.presence import counted
from buffetlab.tables.records import COMMENT, Records
from buffetlab.tables.table import Table, UnitRows


def read_baskets(records: Records, units: Table | None, options: ReadOptions) -> tuple[Incidence, UnitRows]:
    """The presences, and the columns that options name."""
    options.refuse("transpose feature_column count_column", "baskets")
    firsts = records.lexicon.texts(records.cells[records.starts])
    lines = np.flatnonzero([not text.startswith(COMMENT) for text in firsts])
    # Only standing apart marks a title: a single name could be a basket.
    if len(lines) > 2 and np.flatnonzero(np.diff(records.row_numbers[lines]) > 1).tolist() == [0]:
        lines = lines[int(not _recurs(records, lines[0]) and " " in firsts[lines[0]]) :]
    if len(lines) < 2:
        raise InputError(f"{records.source} has fewer than two lines of baskets")
    claims = [("--unit-column", name) for name in options.unit_column]
    claims += [("--ignore", name) for name in options.ignore]
    claims += [claim for claim in options.descriptions().items() if not (units and units.has(claim[1]))]
    header = options.header
    if header is None:
        header = not all(name.isdecimal() for _, name in claims) or _are_headings(records, *lines[:2])
    names = records.texts(lines[0]) if header else [str(j + 1) for j in range(records.widths.max())]
    lines = lines[int(header) :]
    # Only the columns that options name are laid out: one long basket must not pad all the others.
    claimed = [records.table(lines[:0], names).find(name, option) for option, name in claims]
    table = records.table(lines, names[: max(claimed, default=0) + 1])

    line = np.repeat(np.arange(len(lines)), table.widths)
    position = np.arange(len(line)) - (np.cumsum(table.widths) - table.widths)[line]
    cells = records.cells[records.starts[lines][line] + position]
    # R and pandas pad short baskets with NA.
    padding = (table.lexicon.kinds[cells] == MISSING) & (position > 0) & (np.ptp(table.widths) == 0)
    items = (cells != BLANK) & ~np.isin(position, claimed) & ~padding
    if 0 not in claimed and not options.keep:
        _refuse_ids(table, cells[items & (position > 0)])
    line, cells, unit_of_row, unit_names = line[items], cells[items], np.arange(len(lines)), None
    opening = f"Baskets: a line for each unit{', below a header' * header}"
    if options.unit_column:
        table, key = table.keyed(claimed[: len(options.unit_column)], "unit")
        unit_of_row, unit_names = table.labels(key, "unit")
        opening += f", named in {table.heading(key)}"
    table.notes.insert(0, f"{opening}.")
    if skipped := table.row_numbers[-1] - len(lines) - header:
        table.notes.append(f"Skipped {counted(skipped, 'line')} with no basket. An empty one needs an id.")
    lexicon = table.lexicon
    if np.diff(line).all():
        # With one cell to a basket, the list is inside the cell.
        lists = [re.split("[,;|]", text.strip("[]{}")) for text in lexicon.texts(cells)]
        lexicon, cells = interpret([item.strip(" '\"") for items in lists for item in items])
        line = np.repeat(line, list(map(len, lists)))
    data = from_pairs(
        replace(table, lexicon=lexicon), unit_of_row[line], cells, cells > 0, int(unit_of_row.max()) + 1
    )
    return replace(data, unit_names=unit_names, notes=tuple(table.notes)), (table, unit_of_row)


def _are_headings(records: Records, first: int, second: int) -> bool:
    """Whether the line is like "id, item1, item2", or "0, 1, 2" above names, and none of it comes back."""
    shapes = list(map(shape, records.texts(first)))
    numbered = shapes[-2:] == [shapes[-1]] * 2 and "#" in shapes[-1]
    apart = numbered and shapes[-1] != shape(records.texts(second)[-1])
    return (apart or is_identifier(records.texts(first)[0])) and not _recurs(records, first)


def _recurs(records: Records, line: int) -> bool:
    cells = records.row(line)
    return bool(np.isin(records.cells[records.starts[line + 1] :], cells[cells != BLANK]).any())


def _refuse_ids(table: Table, others: np.ndarray) -> None:
    """A first column of ids or of the baskets' sizes would be counted as features."""
    if len(table.codes) < 4 or not len(others) or np.isin(table.codes[:, 0], others).any():
        return
    if table.is_distinct(0) or (table.numeric[0] and (table.lexicon.kinds[others] == TEXT).mean() > 0.5):
        raise table.error(
            "the first column is unlike the features after it. If it names the units, pass --unit-column 1; "
            "if it is something else, such as their sizes, --ignore 1; if it holds features, --keep 1"
        )


def refuse_unflagged_baskets(records: Records) -> None:
    """Read as a table, baskets give one feature a unit, or features that are only positions."""
    _, kinds, values = records.lexicon
    rows = [np.trim_zeros(records.row(i)[:200], "b") for i in range(len(records.widths))[1:200]]
    if (
        len(rows) < 3
        or max(map(len, rows)) < 3
        or not all(0 not in r and len({*r}) == len(r) for r in rows[:20])
    ):
        return
    if (kinds[np.concatenate([records.row(0)[:1], *rows])] == NUMBER).all():
        alike = len(rows) > 3 and all((np.diff(values[row]) > 0).all() for row in rows)
    else:
        # In a table a name keeps to its column.
        places = {(code, j) for row in rows for j, code in enumerate(row.tolist()) if kinds[code] == TEXT}
        alike = len(set(map(len, rows))) > 1 and len(places) > 1.2 * len({code for code, _ in places})
    if alike:
        raise InputError(
            f"{records.source}: each line seems to list the features of one unit. If so, pass --layout "
            "baskets; if it is a table, pass --layout long or --layout wide"
        )
