"""Long tables: a row for each unit and feature, with or without a count."""

import re

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from buffetlab.errors import InputError
from buffetlab.incidence import Incidence
from buffetlab.tables.counts import positive_cells
from buffetlab.tables.headings import COUNT, FEATURE, METADATA, OCCASION, TOTAL, UNIT, is_identifier, is_named
from buffetlab.tables.layout import without_row_numbers
from buffetlab.tables.margins import CONVINCING
from buffetlab.tables.options import ReadOptions
from buffetlab.tables.presence import counted, listed
from buffetlab.tables.spelling import Kind
from buffetlab.tables.table import BLANK, Table, in_order_of_appearance

_UNDETECTED = re.compile(r"(?i)n\.?d\.?|bdl|< ?(lo[dq]|dl)")


def read_long(table: Table, columns: list[int], options: ReadOptions) -> tuple[Incidence, NDArray[np.intp]]:
    """The counts, with units in order of first appearance, and the unit of each row."""
    columns = without_row_numbers(table, columns)
    unit, feature = _label_columns(table, columns, options)
    first_rows, unit_of_row = in_order_of_appearance(table.codes[:, unit])
    unit_names = table.labels(unit, "unit")[first_rows]
    spare = [j for j in columns if j not in (unit, feature)]
    count = _count_column(table, spare, first_rows[unit_of_row], options)
    if options.feature_column is None and len(unit_names) == len(table.codes):
        _refuse_lists(table, feature)

    roles = f"units in {table.heading(unit)}, features in {table.heading(feature)}"
    notes = [f"Long layout: {roles}{'' if count is None else f', counts in {table.heading(count)}'}."]
    if unused := [table.names[j] for j in spare if j != count]:
        hint = " Weights are used only with --weight." if "weight" in unused else ""
        notes.append(f"Columns not used: {listed(unused)}.{hint}")

    named = table.codes[:, feature] != BLANK
    nameless = (table.kinds(unit) == Kind.MISSING) & (table.kinds(feature) == Kind.MISSING)
    table.refuse(nameless, unit, "stands in a row that names neither a unit nor a feature; delete the row")
    if options.unit_column is None:
        cure = "Name the row's unit or, if that is its name, confirm the column with --unit-column"
        table.refuse(table.kinds(unit) == Kind.MISSING, unit, f"may be a missing unit. {cure}")
        _refuse_rival_units(table, unit, feature, [j for j in spare if j != count])
    rows, values = np.flatnonzero(named), np.ones(np.count_nonzero(named))
    if count is not None:
        if not options.missing_absent:
            cure = (
                "If it means absent, pass --missing-absent; if every row is a presence, --ignore the column"
            )
            table.refuse(named & (table.kinds(count) == Kind.MISSING), count, f"is a missing count. {cure}")
        cells = table.codes[:, [count]]
        (rows, _), values, _ = positive_cells(table, cells, [count], missing_absent=True)
        table.refuse(~named & (table.values(count) > 0), count, "is a count for a blank feature")
        _refuse_subtotals(table, feature, count, within=unit)
        _refuse_subtotals(table, unit, count, within=feature)
        if absent := np.count_nonzero(named) - len(rows):
            notes.append(f"Read {counted(absent, 'row')} with a count of 0, or none, as absent.")
    if table.delimiter is None:
        lost = ~named & np.isin(unit_of_row, unit_of_row[named])
        cure = "pandas reads features called NA, null or None as missing unless keep_default_na=False"
        table.refuse(
            lost, feature, f"is a missing feature of a unit that has others. Drop the row, or name it: {cure}"
        )

    first_mentions, rank = in_order_of_appearance(table.codes[named, feature])
    feature_of_row = np.zeros(len(named), dtype=np.intp)
    feature_of_row[named] = rank
    feature_codes = table.codes[named, feature][first_mentions]
    feature_names = table.lexicon.texts[feature_codes]
    matrix = sparse.csr_array(
        (values, (unit_of_row[rows], feature_of_row[rows])), shape=(len(unit_names), len(feature_names))
    )
    if matrix.nnz < len(rows):
        notes.append(f"Merged {counted(len(rows) - matrix.nnz, 'repeated pair')} of unit and feature.")
        matrix.data = np.minimum(matrix.data, 1) if count is None else matrix.data
    if len(odd := feature_names[table.lexicon.kinds[feature_codes] == Kind.MISSING]):
        notes.append(f"Read {listed(odd)} as names of features; only a blank cell means no feature.")
    return Incidence(matrix, None, unit_names, feature_names, notes=tuple(notes)), unit_of_row


def _label_columns(table: Table, columns: list[int], options: ReadOptions) -> tuple[int, int]:
    unit = None if options.unit_column is None else table.find(options.unit_column, "--unit-column")
    feature = (
        None if options.feature_column is None else table.find(options.feature_column, "--feature-column")
    )
    count = None if options.count_column is None else table.find(options.count_column, "--count-column")
    free = [j for j in columns if j not in (unit, feature, count)]
    if len(free) < (unit is None) + (feature is None):
        raise table.error("a long table needs a column of units and a column of features")
    if feature is None:
        feature = _only([j for j in free if is_named(table.names[j], FEATURE)])
    if unit is None:
        unit = _unit_column(table, [j for j in free if j != feature], feature is not None, options.transpose)
    if feature is None:
        feature = _feature_column(table, [j for j in free if j != unit], unit)
    if options.unit_column is None and options.feature_column is None:
        if options.transpose:
            return max(unit, feature), min(unit, feature)
        if is_named(table.names[feature], OCCASION) and not is_identifier(table.names[unit]):
            raise _which_units(table, [unit, feature])
    return unit, feature


def _only(columns: list[int]) -> int | None:
    return columns[0] if len(columns) == 1 else None


def _unit_column(table: Table, columns: list[int], feature_known: bool, transpose: bool) -> int:
    """The first column, unless another is called a unit and divides the rows differently."""
    uncounted = [j for j in columns if not is_named(table.names[j], COUNT)]
    first, *rest = uncounted if len(uncounted) > (not feature_known) else columns
    if not feature_known and len(rest) == 1 and (transpose or is_identifier(table.names[first])):
        return first
    # Sites and the plots within them are rival units; a plot and the year of its survey are not.
    called_so = [j for j in rest if is_named(table.names[j], UNIT)]
    rivals = [
        j
        for j in called_so
        if table.is_distinct(first) > table.is_distinct(j) or not _is_fixed_by(table, j, first)
    ]
    if rivals:
        raise _which_units(table, [first, *rivals])
    return first


def _which_units(table: Table, columns: list[int]) -> InputError:
    names = listed([table.names[j] for j in columns])
    return table.error(f"any of the columns {names} could hold the units; choose with --unit-column")


def _refuse_rival_units(table: Table, unit: int, feature: int, spare: list[int]) -> None:
    """A first column may number the rows, or gather the real units into regions."""
    for j in spare:
        if table.is_distinct(j) or _is_fixed_by(table, j, feature):
            continue
        finer = _is_fixed_by(table, unit, j) and not _is_fixed_by(table, j, unit)
        worded = (table.kinds(j) == Kind.TEXT).any()
        if table.is_distinct(unit) or (finer and worded and not is_identifier(table.names[unit])):
            raise _which_units(table, [unit, j])


def _refuse_subtotals(table: Table, column: int, count: int, within: int) -> None:
    """Refuse a label in `column` whose count is the sum of the others, for each label in `within`."""
    values = np.nan_to_num(table.values(count))
    labels, groups = table.codes[:, column], table.codes[:, within]
    # A count of 1 that equals another count of 1 is no evidence either way.
    telling = values > 1
    halves = telling & (2 * values == np.bincount(groups, values)[groups])
    times = np.bincount(labels[halves], minlength=labels.max() + 1)
    of_several = np.bincount(labels, halves & (np.bincount(groups, values > 0)[groups] > 2))
    for code in np.flatnonzero((times > 2) & (times == np.bincount(labels, telling))):
        if of_several[code] >= CONVINCING or is_named(str(table.lexicon.texts[code]), TOTAL):
            table.refuse(
                halves & (labels == code), column, "holds a total of other rows; delete all such rows"
            )


def _refuse_lists(table: Table, feature: int) -> None:
    lists = np.array([bool(re.search(r"[,;|]", text)) for text in table.texts(feature)])
    if len(lists) > 2 and lists.mean() > 0.2:
        cure = "Give each one a row or, if it is one name, confirm the column with --feature-column"
        table.refuse(lists, feature, f"looks like a list of features. {cure}")


def _is_fixed_by(table: Table, column: int, key: int) -> bool:
    first, rank = in_order_of_appearance(table.codes[:, key])
    return bool((table.codes[first[rank], column] == table.codes[:, column]).all())


def _feature_column(table: Table, columns: list[int], unit: int) -> int:
    columns = [j for j in columns if not is_named(table.names[j], COUNT)] or columns
    columns = [j for j in columns if not _is_fixed_by(table, j, unit)] or columns
    worded = [j for j in columns if (table.kinds(j) == Kind.TEXT).any() and not table.is_mostly_numbers(j)]
    if len(worded or columns) == 1 or (not worded and len(columns) == 2):
        return (worded or columns)[0]
    names = listed([table.names[j] for j in worded or columns])
    raise table.error(f"any of the columns {names} could hold the features; choose with --feature-column")


def _count_column(
    table: Table, spare: list[int], first_of_unit: NDArray[np.intp], options: ReadOptions
) -> int | None:
    if options.count_column is not None:
        return table.find(options.count_column, "--count-column")
    called_so = _only([j for j in spare if is_named(table.names[j], COUNT)])
    if called_so is not None:
        return called_so
    # Whether any other column is a count matters only if it would make some row an absence.
    numeric = [j for j in spare if table.is_mostly_numbers(j) or table.kinds(j).max() == Kind.ANSWER]
    for j in spare:
        _refuse_undetected(table, j)
    doubtful = [j for j in numeric if (table.values(j) == 0).any()]
    if not doubtful:
        # Melting a wide table with blanks for absences leaves its only column of numbers mostly blank.
        gappy = len(spare) == len(numeric) == 1 and (table.kinds(spare[0]) == Kind.MISSING).mean() > 0.5
        return spare[0] if gappy and not is_named(table.names[spare[0]], METADATA) else None
    varies = (table.codes[first_of_unit, doubtful[0]] != table.codes[:, doubtful[0]]).any()
    if len(numeric) == 1 and varies and not is_named(table.names[doubtful[0]], METADATA):
        return doubtful[0]
    raise table.error(
        f"{table.heading(doubtful[0])} has zeros. If they mean absent, name it with --count-column; "
        "if not, leave it out with --ignore"
    )


def _refuse_undetected(table: Table, column: int) -> None:
    """A laboratory writes "ND" for an absence, which a column that is left out would turn into a presence."""
    kinds, codes = table.kinds(column), table.codes[:, column]
    if (kinds == Kind.NUMBER).any():
        words = np.unique(codes[kinds == Kind.TEXT])
        undetected = [code for code in words if _UNDETECTED.fullmatch(str(table.lexicon.texts[code]))]
        cure = "If it means absent, write 0 and pass --count-column; if not, --ignore the column"
        table.refuse(np.isin(codes, undetected), column, f"stands among numbers. {cure}")
