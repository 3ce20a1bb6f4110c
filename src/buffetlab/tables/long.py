"""Tables that list pairs of a unit and a feature: one pair to a row, or a basket of features to a line."""

import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from buffetlab.base.errors import InputError, counted, listed
from buffetlab.base.incidence import Incidence
from buffetlab.tables import headings
from buffetlab.tables.headings import (
    AMOUNT,
    COUNT,
    FEATURE,
    UNIT,
    is_identifier,
    is_metadata,
    matching,
    mentions,
    shape,
)
from buffetlab.tables.layout import (
    Plan,
    ReadOptions,
    Side,
    find_total,
    refuse_if_swapped,
    without_row_numbers,
)
from buffetlab.tables.records import COMMENT, Records
from buffetlab.tables.table import (
    ANSWER,
    BLANK,
    MISSING,
    NUMBER,
    TEXT,
    Codes,
    Rows,
    Table,
    UnitRows,
    interpret,
)

# Which columns of a long table hold the units, the features and the counts.

_UNDETECTED = r"(?i)n\.?d\.?|bdl|< ?(lo[dq]|dl)"
_RECORD_ID = "id|index|(record|row|obs|observation|occurrence)(id|no|number)?"


def label_columns(plan: Plan, count: int | None) -> tuple[int, int]:
    """The column of units and that of features."""
    table, options, unit, feature = plan.table, plan.options, plan.unit, plan.feature
    free = [j for j in without_row_numbers(table, plan.columns) if j not in (unit, feature, count)]
    if len(free) < (unit is None) + (feature is None):
        raise table.error("a long table needs a column of units and a column of features")
    if plan.form and unit is None and (not table.called(free[:1], UNIT) or table.is_distinct(free[0])):
        raise table.error(
            "no eventID says which of these occurrences belong together. Name the units with --unit-column, "
            "repeated for a key such as a place and a date"
        )
    if unit is None or feature is None:
        table.require(max(free), ", unless --unit-column and --feature-column say which of them matter")
    # A column that each site has one value of, such as its cluster, describes the sites.
    sites = [j for j in table.called(free, UNIT) if not table.is_distinct(j)]
    called_so = table.called(free, FEATURE)
    if len(called_so) > 1:
        called_so = [j for j in called_so if not any(table.is_fixed_by(j, site) for site in sites)]
    if feature is None and len(called_so) > 1 and len(free) > 2:
        raise _which(table, called_so, "feature")
    if feature is None and len(called_so) == 1:
        feature = called_so[0]
    if unit is None:
        others = [j for j in free if j != feature]
        # Another kind of feature is no unit, wherever it stands.
        others = [j for j in others if j not in called_so or feature is None] or others
        unit = _unit_column(table, others, feature is not None, options.transpose)
    if feature is None:
        feature = _feature_column(table, [j for j in free if j != unit], unit)
    if unit == feature:
        raise table.error(f"{table.heading(unit)} cannot hold both the units and the features")
    if not (options.unit_column or options.feature_column):
        if options.transpose:
            unit, feature = max(unit, feature), min(unit, feature)
        elif table.called([feature], headings.OCCASION) and not is_identifier(table.names[unit]):
            raise _which(table, [unit, feature], "unit")
    if plan.unit is None:
        _refuse_rival_units(table, unit, feature, set(free) - {unit, feature, *table.called(free, COUNT)})
    if plan.feature is None and table.is_distinct(unit):
        lists = np.array([bool(re.search(r"[,;|]", text)) for text in table.texts(feature)])
        cure = "If so, pass --layout baskets with --unit-column; if it is one name, pass --feature-column"
        if len(lists) > 2 and lists.mean() > 0.2:
            table.refuse(lists, feature, f"looks like a list of features. {cure}")
    return unit, feature


def _which(table: Table, columns: list[int], role: str) -> InputError:
    problem = (
        f"any of the columns {table.headings(columns)} could hold the {role}s; choose with --{role}-column, "
        f"repeated if several together name a {role}"
    )
    if len(columns) > 3 and table.is_distinct(0):
        problem += ". If each column is a unit and any text means present, pass --transpose --text-present"
    return table.error(problem)


def _unit_column(table: Table, columns: list[int], feature_known: bool, transpose: bool | None) -> int:
    """The first column, unless it numbers the records, or another is called a unit and differs from it."""
    uncounted = [j for j in columns if not table.called([j], COUNT)]
    first, *rest = uncounted if len(uncounted) > (not feature_known) else columns
    if not feature_known and len(rest) == 1 and (transpose or is_identifier(table.names[first])):
        return first
    others = table.called(rest, UNIT)
    if feature_known and others and matching(_RECORD_ID, [table.names[first]]) and table.is_distinct(first):
        first, *others = others
    # Sites and the plots within them are rival units; a plot and the year of its survey are not.
    for j in others:
        if table.is_distinct(first) > table.is_distinct(j) or not table.is_fixed_by(j, first):
            raise _which(table, [first, *others], "unit")
    return first


def _refuse_rival_units(table: Table, unit: int, feature: int, spare: set[int]) -> None:
    """A first column may number the rows, or gather the real units into regions."""
    for j in sorted(spare):
        label = table.tally[TEXT, j] and not is_identifier(table.names[unit])
        finer = label and table.is_fixed_by(unit, j) and not table.is_fixed_by(j, unit)
        if (finer or table.is_distinct(unit)) and not (table.is_distinct(j) or table.is_fixed_by(j, feature)):
            raise _which(table, [unit, j], "unit")


def _feature_column(table: Table, columns: list[int], unit: int) -> int:
    columns = [j for j in columns if not table.called([j], COUNT | headings.REMARK)] or columns
    columns = [j for j in columns if not table.is_fixed_by(j, unit)] or columns
    worded = [j for j in columns if table.worded[j]]
    if len(worded or columns) == 1 or (not worded and len(columns) == 2):
        return (worded or columns)[0]
    raise _which(table, worded or columns, "feature")


def count_column(plan: Plan, unit: int, feature: int, spare: list[int]) -> list[int]:
    """The one of `spare` that holds counts, if any."""
    table = plan.table
    if len(called_so := table.called(spare, COUNT)) == 1 or not spare:
        return called_so
    tally, named = table.tally, table.codes[:, feature] != BLANK
    numeric = [j for j in spare if table.numeric[j] or (tally[ANSWER, j] and not tally[TEXT, j])]
    numeric = [j for j in numeric if not is_identifier(table.names[j])]
    described = plan.unit is not None and plan.feature is not None
    amounts = [j for j in spare if mentions(table.names[j], AMOUNT)]
    for j in spare:
        if tally[NUMBER, j] and tally[TEXT, j] and (j in amounts or len(spare) == 1 or not described):
            # A laboratory writes "ND" for an absence, which a column left out would turn into a presence.
            cure = "If it means absent, write 0 and pass --count-column; if not, --ignore the column"
            table.refuse(table.matches(j, _UNDETECTED), j, f"stands among numbers. {cure}")
    possible = [j for j in numeric if j in amounts or _may_count(table, j, unit, feature)]
    # Whether such a column is a count matters only if it would make some row an absence.
    if not (doubtful := [j for j in possible if (table.values(j)[named] == 0).any()]):
        # Melting a wide table with blanks for absences leaves its only column of numbers mostly blank.
        return possible if len(spare) == 1 and 2 * tally[MISSING, spare[0]] > len(named) else []
    column = max(doubtful, key=amounts.__contains__)
    # Where every unit has a row for every feature, only a count can tell them apart.
    grid = len(named) == len(np.unique(table.codes[:, unit])) * len(np.unique(table.codes[:, feature]))
    by_position = len(spare) == 1 and not table.called([unit, feature], UNIT | FEATURE)
    if (
        (column in amounts or grid or by_position)
        and len(numeric) == 1
        and not table.is_fixed_by(column, unit)
    ):
        return [column]
    doubt = f"{table.heading(column)} has zeros. If they mean absent, name it with --count-column"
    whole = not (table.values(column) > np.floor(table.values(column))).any()
    if column in amounts or grid or not described or (whole and len(numeric) == 1):
        raise table.error(f"{doubt}; if not, leave it out with --ignore")
    table.notes.append(f"Every row was read as a presence, though {doubt}.")
    return []


def _may_count(table: Table, column: int, *keys: int) -> bool:
    """Row numbers, measurements and traits of a unit or a feature are no counts, whatever zeros they have."""
    name, values = table.names[column], table.values(column)
    numbering = len(values) > 9 and table.is_numbering(column)
    if is_metadata(name) or numbering or (values < 0).any():
        return False
    for key in keys:
        repeated = values[np.bincount(table.codes[:, key])[table.codes[:, key]] > 1]
        if (repeated == 0).any() and (repeated > 0).any() and table.is_fixed_by(column, key):
            return False
    return True


# Long tables: a row for each unit and feature, with or without a count.

_PRESENT = r"(?i)common|rare|irregular|pr[eé]sen(te?|ce)"


def read_long(plan: Plan) -> tuple[Incidence, UnitRows]:
    """The counts, with units in order of first appearance, and the unit of each row."""
    table, options = plan.table, plan.options
    options.refuse("keep counts text_present", "a long table, whose counts are named with --count-column")
    counts = [] if options.count_column is None else [table.find(options.count_column, "--count-column")]
    unit, feature = label_columns(plan, counts[0] if counts else None)
    unit_of_row, unit_names = table.labels(unit, "unit")
    table.refuse_failed([unit, feature])
    for j in matching(plan.form.scope, table.names) if plan.form and not options.unit_column else ():
        if not table.is_fixed_by(j, unit):
            flags = " ".join(f"--unit-column {table.names[k]}" for k in (j, unit))
            raise table.error(
                f"one name in {table.heading(unit)} stands under several of {table.heading(j)}. If these are "
                f"different units, pass {flags}; if they are the same, --unit-column {table.names[unit]}"
            )
    if (unnamed := table.kinds(unit) == MISSING).any():
        cure = "stands in a row that names neither a unit nor a feature; delete the row"
        table.refuse(unnamed & (table.kinds(feature) == MISSING), unit, cure)
        cure = "Name the row's unit or, if that is its name, confirm the column with --unit-column"
        table.refuse(unnamed & (not options.unit_column), unit, f"may be a missing unit. {cure}")
    named, spare = table.codes[:, feature] != BLANK, [j for j in plan.columns if j not in (unit, feature)]
    if not (table.is_file or plan.form or named.all()):
        cure = "pandas reads features called NA, null or None as missing unless keep_default_na=False"
        problem = f"is a missing feature of a unit that has others. Drop the row, or name it: {cure}"
        table.refuse(~named & np.isin(unit_of_row, unit_of_row[named]), feature, problem)
    if plan.form and not counts:
        counts = [j for pattern in plan.form.status for j in matching(pattern, table.names) if j in spare]
        values = _status(table, counts)
    else:
        counts = counts or count_column(plan, unit, feature, spare)
        values = _counts(table, counts[0], named, options.missing_absent) if counts else named

    roles = f"units in {table.heading(unit)}, features in {table.heading(feature)}"
    table.notes.insert(0, f"Long layout: {roles}{f', counts in {table.headings(counts)}' if counts else ''}.")
    if unused := [table.names[j] for j in spare if j not in counts and table.names[j]]:
        hint = " Weights are used only with --weight." if "weight" in unused else ""
        table.notes.append(f"Columns not used: {listed(unused)}.{hint}")
    if absent := np.count_nonzero(named & (values == 0)):
        table.notes.append(f"Read {counted(absent, 'row')} with a count of 0, or none, as absent.")
    data = from_pairs(table, unit_of_row, table.codes[:, feature], values, len(unit_names))
    sides = [(feature, data.matrix.T, data.feature_names), (unit, data.matrix, unit_names)]
    for column, matrix, names in sides if counts and not plan.form else []:
        if names is not None and (k := find_total(matrix, names.tolist())) is not None:
            table.refuse(table.texts(column) == names[k], column, "holds a total of other rows; delete them")
    refuse_if_swapped(plan, data.matrix, _side(table, unit, feature), _side(table, feature, unit))
    return replace(data, unit_names=unit_names), (table, unit_of_row)


def _side(table: Table, column: int, other: int) -> Side:
    unit, feature = (shlex.quote(table.names[j] or str(j + 1)) for j in (column, other))
    flags = f"--unit-column {unit} --feature-column {feature}"
    return Side(table.heading(column), flags, table.names[column], [*table.texts(column, slice(50))])


def from_pairs(table: Table, units: Rows, features: Codes, values: NDArray, size: int) -> Incidence:
    """`size` units, from the unit's index, the feature's code and the count of each pair."""
    if not (named := features != BLANK).all():
        units, features, values = units[named], features[named], values[named]
    rank, codes = pd.factorize(features)
    rows = slice(None) if values.all() else values > 0
    pairs = units[rows].astype(np.int32), rank[rows].astype(np.int32)
    matrix = sparse.csr_array((values[rows], pairs), shape=(size, len(codes)))
    names = table.spell(codes)
    if repeats := len(pairs[0]) - matrix.nnz:
        table.notes.append(f"Merged {counted(repeats, 'repeated pair')} of unit and feature.")
    if len(odd := names[table.lexicon.kinds[codes] == MISSING]):
        table.notes.append(f"Read {listed(odd)} as names of features; only a blank cell means no feature.")
    return Incidence(matrix, feature_names=names)


def _counts(table: Table, column: int, named: NDArray[np.bool_], missing_absent: bool) -> NDArray[np.float64]:
    table.require(column)
    kinds, values = table.kinds(column), table.values(column)
    otherwise = "if every row is a presence, --ignore the column"
    if not missing_absent:
        cure = f"If it means absent, pass --missing-absent; {otherwise}"
        table.refuse(named & (kinds == MISSING), column, f"is a missing count. {cure}")
    wrong = (kinds == TEXT) | (values < 0) | np.isinf(values)
    table.refuse(wrong, column, f"is not a count of 0 or more. Mend it or, {otherwise}")
    table.refuse(~named & (values > 0), column, "is a count for a blank feature")
    return np.where(kinds == MISSING, 0, values)


def _status(table: Table, columns: list[int]) -> NDArray:
    """Whether each row is a presence. The first of `columns` that has a value in it may deny that."""
    present = np.ones(len(table.codes), dtype=bool)
    for j in reversed(columns):
        values = table.values(j)
        if table.names[j].lower().endswith("status"):
            unknown = (table.kinds(j) == TEXT) & ~table.matches(j, _PRESENT)
            table.refuse(unknown, j, "is not a known status; write present or absent")
        present = np.where(np.isnan(values), present, values != 0)
    return present


# Baskets: a line for each unit, which lists its features.


def read_baskets(records: Records, units: Table | None, options: ReadOptions) -> tuple[Incidence, UnitRows]:
    """The presences, and the columns that options name."""
    options.refuse("transpose feature_column count_column counts text_present", "baskets")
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
