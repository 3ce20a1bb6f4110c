"""Telling a long table from a wide one."""

import numpy as np

from buffetlab.tables.headings import COUNT, FEATURE, UNIT, is_identifier, is_named, is_unnamed
from buffetlab.tables.options import ReadOptions
from buffetlab.tables.spelling import Kind
from buffetlab.tables.table import Table

_MOST_NUMERIC_COLUMNS_IF_LONG = 6


def without_row_numbers(table: Table, columns: list[int]) -> list[int]:
    """The columns less the row numbers that R and pandas put before a long table."""
    if len(columns) < 3 or not is_unnamed(table.names[columns[0]]):
        return columns
    return columns[1:] if table.is_mostly_numbers(columns[0]) and table.is_distinct(columns[0]) else columns


def detect_layout(table: Table, columns: list[int], options: ReadOptions) -> str:
    """The layout, judged from `columns`: those that no option has claimed."""
    if options.layout:
        return options.layout
    if options.count_column or (options.unit_column and options.feature_column):
        return "long"
    if len(columns) < 2 or options.keep:
        return "wide"
    columns = without_row_numbers(table, columns)
    worded = (table.lexicon.kinds == Kind.TEXT)[table.codes].any(axis=0)
    texts = {j for j in columns if worded[j] and not table.is_mostly_numbers(j)}
    if len(set(columns[1:]) - texts) > _MOST_NUMERIC_COLUMNS_IF_LONG:
        return "wide"
    if len(columns) == 2 and columns[1] not in texts and is_named(table.names[columns[1]], COUNT):
        raise table.error(
            f"{table.heading(columns[1])} holds totals, and the model needs to know which unit has what. "
            "If it is a single feature, pass --layout wide"
        )
    if _is_long(table, columns, texts):
        return "long"
    if _may_be_long(table, columns, texts):
        raise table.error(
            "this may be a long table (a row for each unit and feature) or a wide one (a row for each "
            "unit, a column for each feature). Pass --layout long or --layout wide"
        )
    return "wide"


def _is_binary(table: Table, column: int) -> bool:
    cells = table.values(column)[table.kinds(column) != Kind.MISSING]
    return bool(len(cells) and np.isin(cells, (0, 1)).all())


def _is_long(table: Table, columns: list[int], texts: set[int]) -> bool:
    first, second = columns[:2]
    numeric = set(columns[1:]) - texts
    if not numeric:
        return True
    # Words such as "item" and "value" also head the features of a wide table, above zeros and ones.
    if _is_binary(table, second):
        return False
    unit, feature, count = (
        any(is_named(table.names[j], role) for j in columns) for role in (UNIT, FEATURE, COUNT)
    )
    if len(columns) == 3 and count and (len(texts) == 2 or is_named(table.names[columns[2]], COUNT)):
        return True
    if table.is_distinct(first):
        return unit and feature and (count or len(columns) == 2)
    if (feature and (unit or count)) or (second in texts and len(numeric) == 1):
        return True
    return len(columns) <= 3 and (first in texts or is_identifier(table.names[first]))


def _may_be_long(table: Table, columns: list[int], texts: set[int]) -> bool:
    first, second = columns[:2]
    narrow = len(columns) <= 3 and not _is_binary(table, second)
    if narrow and (second in texts or is_identifier(table.names[second])):
        return True
    ids = (j for j in columns if j == first or j in texts or is_identifier(table.names[j]))
    if _is_binary(table, first) or any(map(table.is_distinct, ids)):
        return False
    # Three columns of bare numbers are ids far more often than they are all the features of a survey.
    return narrow or bool(texts - {first})
