"""Telling a long table from a wide one."""

import numpy as np

from buffetlab.tables.headings import COUNT, FEATURE, UNIT, is_identifier, is_named, is_unnamed
from buffetlab.tables.options import ReadOptions
from buffetlab.tables.spelling import Kind
from buffetlab.tables.table import Table


def without_row_numbers(table: Table, columns: list[int]) -> list[int]:
    """The columns less the row names that R and pandas put before a long table."""
    return (
        columns[1:]
        if len(columns) > 2 and is_unnamed(table.names[columns[0]]) and table.is_distinct(columns[0])
        else columns
    )


def detect_layout(table: Table, columns: list[int], options: ReadOptions) -> str:
    """The layout, judged from `columns`: those that no option has claimed."""
    if options.layout:
        return options.layout
    if options.count_column or (options.unit_column and options.feature_column):
        return "long"
    if len(columns) < 2 or options.keep:
        return "wide"
    worded = (table.lexicon.kinds == Kind.TEXT)[table.codes].any(axis=0)
    inner = without_row_numbers(table, columns)
    names = [table.names[j] for j in inner]
    texts = [j for j in inner if worded[j] and not table.is_mostly_numbers(j)]
    counts = [j for j in inner[1:] if j not in texts]
    first, second = inner[:2]

    if len(counts) <= 6:
        named = [any(is_named(name, role) for name in names) for role in (UNIT, FEATURE, COUNT)]
        # Words such as "item" and "value" also head the features of a wide table, above zeros and ones.
        labelled = second in texts or not np.isin(table.values(second), (0, 1)).all()
        repeats = not table.is_distinct(first)
        if not counts or (labelled and named[1] and (repeats or all(named)) and (named[0] or named[2])):
            return "long"
        if repeats and second in texts and len(counts) == 1:
            return "long"
        if repeats and labelled and len(inner) <= 3 and (first in texts or is_identifier(names[0])):
            return "long"
        if len(inner) == 3 and labelled and is_named(names[2], COUNT):
            return "long"
        if labelled and len(inner) <= 3 and _may_be_long(table, inner, texts, repeats):
            raise table.error(
                "this may be a long table (a row for each unit and feature) or a wide one (a row for each "
                "unit, a column for each feature). Pass --layout long or --layout wide"
            )
    return "wide"


def _may_be_long(table: Table, columns: list[int], texts: list[int], repeats: bool) -> bool:
    if columns[1] in texts or is_identifier(table.names[columns[1]]):
        return True
    # Three columns of bare numbers are ids far more often than they are all the features of a survey.
    return repeats and not np.isin(table.values(columns[0]), (0, 1)).all()
