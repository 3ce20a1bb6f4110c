"""Long tables: a row for each unit and feature, with or without a count."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from buffetlab.base.incidence import Incidence
from buffetlab.tables.cells import BLANK, MISSING, TEXT, Codes
from buffetlab.tables.formats import matching
from buffetlab.tables.layout import Plan
from buffetlab.tables.presence import counted, listed
from buffetlab.tables.roles import count_column, label_columns
from buffetlab.tables.table import Rows, Table, UnitRows
from buffetlab.tables.totals import find_total

_PRESENT = r"(?i)common|rare|irregular|pr[eé]sen(te?|ce)"


def read_long(plan: Plan) -> tuple[Incidence, UnitRows]:
    """The counts, with units in order of first appearance, and the unit of each row."""
    table, options = plan.table, plan.options
    options.refuse("keep", "a long table, whose counts are named with --count-column")
    counts = [] if options.count_column is None else [table.find(options.count_column, "--count-column")]
    unit, feature = label_columns(plan, counts[0] if counts else None)
    unit_of_row, unit_names = table.labels(unit, "unit")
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
    return replace(data, unit_names=unit_names), (table, unit_of_row)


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
