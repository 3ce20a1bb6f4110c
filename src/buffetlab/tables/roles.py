"""Which columns of a long table hold the units, the features and the counts."""

import re

import numpy as np

from buffetlab.base.errors import InputError
from buffetlab.tables import headings
from buffetlab.tables.cells import ANSWER, BLANK, MISSING, NUMBER, TEXT
from buffetlab.tables.formats import matching
from buffetlab.tables.headings import AMOUNT, COUNT, FEATURE, UNIT, is_identifier, is_metadata, mentions
from buffetlab.tables.layout import Plan, without_row_numbers
from buffetlab.tables.table import Table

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
    if feature is None and len(called_so := table.called(free, FEATURE)) == 1:
        feature = called_so[0]
    if unit is None:
        unit = _unit_column(table, [j for j in free if j != feature], feature is not None, options.transpose)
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
    return table.error(
        f"any of the columns {table.headings(columns)} could hold the {role}s; choose with --{role}-column, "
        f"repeated if several together name a {role}"
    )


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
