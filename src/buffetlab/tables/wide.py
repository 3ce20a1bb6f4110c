"""Wide tables: a row for each unit and a column for each feature, or the other way round."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from buffetlab.incidence import Incidence
from buffetlab.tables.counts import positive_cells
from buffetlab.tables.headings import FEATURE, TOTAL, UNIT, is_identifier, is_named, is_unnamed
from buffetlab.tables.margins import find_totals
from buffetlab.tables.metadata import metadata_notes, refuse_metadata
from buffetlab.tables.options import ReadOptions
from buffetlab.tables.presence import listed
from buffetlab.tables.spelling import Kind
from buffetlab.tables.table import Table, tidy

_AMOUNT = re.compile(r"(?i)r|p|tr(ace)?\.?|\*|[<>~$€£]? ?\d+([.,]\d+)? ?[a-z%€]{0,4}")
_NOTHING = re.compile(r"[$€£]? ?0([.,]0+)? ?[a-z%€]{0,4}")
_COLUMN_CURE = (
    "Use such a column with --weight, --order or --group, leave it out with --ignore COL, or count it with "
    "--keep COL"
)
_ROW_CURE = (
    "Leave such a row out with --ignore NAME, or count it with --keep NAME. Weights, order and groups go in "
    "a file for --units"
)


def read_wide(table: Table, columns: list[int], options: ReadOptions) -> tuple[Incidence, Table]:
    """The counts, and the table less any row of totals."""
    row_role, column_role = ("feature", "unit") if options.transpose else ("unit", "feature")
    kept_rows = table.rows_named(options.keep) if options.transpose else {}
    kept = {table.find(name, "--keep") for name in options.keep if name not in kept_rows}
    kinds = table.lexicon.kinds[table.codes]
    words = np.count_nonzero(kinds == Kind.TEXT, axis=0)
    # A column with a few words among its numbers is counts with a typo, and is refused below.
    worded = words > np.count_nonzero(kinds == Kind.NUMBER, axis=0)
    label = _label_column(table, [j for j in columns if j not in kept], worded, options)
    others = [j for j in columns if j != label]
    unused = {j for j in others if j not in kept and (worded[j] or _is_bookkeeping(table, j, others, worded))}
    features = [j for j in others if j not in unused]
    if not features:
        raise table.error("no column holds counts. If each row is a unit and a feature, pass --layout long")
    for j in sorted(unused):
        _refuse_worded_counts(table, j, among_counts=features[0] < j < features[-1])

    where, values, notes = positive_cells(table, table.codes[:, features], features, options.missing_absent)
    gaps = np.flatnonzero(np.diff(table.row_numbers) > 1)
    if label is None and notes and len(gaps) and not options.transpose:
        problem = "a blank row follows, which may be an empty unit. Delete it, or add a column of ids"
        raise table.error(problem, gaps[0])
    matrix = sparse.csr_array((values, where), shape=(len(table.codes), len(features)))
    while (k := find_totals(sparse.csr_array(matrix.T))) is not None and features[k] not in kept:
        notes.append(f"Skipped the totals in {table.heading(features[k])}.")
        if 0 < k < len(features) - 1:
            raise table.error(
                f"{table.heading(features[k])} holds totals. Leave it out with --ignore, and any other "
                "summaries after it"
            )
        matrix = matrix[:, 1:] if k == 0 else matrix[:, :-1]
        del features[k]
    headings = [table.names[j] for j in features]
    if twice := [name for name, times in Counter(headings).items() if times > 1]:
        raise table.error(f"the {column_role} {listed(twice)} heads several columns; merge or rename them")
    cure = f"Give each {row_role} one row or, if the rows pair units with features, pass --layout long"
    labels = None if label is None else table.distinct_labels(label, row_role, cure)
    if (k := find_totals(matrix)) is not None:
        if 0 < k < len(table.codes) - 1:
            raise table.error("this row holds totals. Delete it, and any other summaries below it", k)
        notes.append(f"Skipped the totals in row {table.row_numbers[k]} of {table.source}.")
        rows = np.delete(np.arange(len(table.codes)), k)
        table, matrix, labels = table.take(rows), matrix[rows], None if labels is None else labels[rows]

    codes, vouched = table.codes[:, features], {*map(tidy, kept_rows), *(table.names[j] for j in kept)}
    refuse_metadata(table, codes, headings, vouched, _COLUMN_CURE)
    if not options.transpose:
        notes += metadata_notes(table, codes, headings, vouched)
    elif labels is not None:
        refuse_metadata(table, codes.T, labels.tolist(), vouched, _ROW_CURE)
        notes += metadata_notes(table, codes.T, labels.tolist(), vouched)

    named = "" if label is None else f", named in {table.heading(label)}"
    notes.insert(0, f"Wide layout: a row for each {row_role}{named}, and a column for each {column_role}.")
    if unused:
        notes.append(f"Columns not used: {listed([table.names[j] for j in sorted(unused)])}.")
    if label is not None and not options.transpose and is_named(table.names[label], FEATURE):
        notes.append(
            f"The rows were taken as units, yet {table.heading(label)} suggests features: see --transpose."
        )
    column_names = np.array(headings, dtype=object)
    if options.transpose:
        return Incidence(sparse.csr_array(matrix.T), None, column_names, labels, notes=tuple(notes)), table
    return Incidence(matrix, None, labels, column_names, notes=tuple(notes)), table


def _label_column(
    table: Table, columns: list[int], worded: NDArray[np.bool_], options: ReadOptions
) -> int | None:
    chosen = options.feature_column if options.transpose else options.unit_column
    if chosen is not None:
        return table.find(chosen, "--feature-column" if options.transpose else "--unit-column")
    if not columns:
        return None
    if len(columns) > 2 and is_unnamed(table.names[columns[0]]) and _is_named_id(table, columns[1]):
        return columns[1]
    first, texts = columns[0], [j for j in columns if worded[j]]
    distinct = [j for j in texts if table.is_distinct(j)]
    called_so = [j for j in distinct if is_named(table.names[j], UNIT | FEATURE)]
    if called_so and not is_named(table.names[first], UNIT | FEATURE):
        return called_so[0]
    if first in distinct or (
        first == 0 and not worded[first] and len(columns) > 1 and _are_ids(table, columns)
    ):
        return first
    numbered = [j for j in columns[: len(texts) + 5] + columns[-1:] if _is_named_id(table, j)]
    if numbered or (distinct and not is_identifier(table.names[first])):
        return (numbered or distinct)[0]
    if worded[first] and is_identifier(table.names[first]):
        return called_so[0] if called_so else first
    return None


def _is_named_id(table: Table, column: int) -> bool:
    if len(table.codes) < 4 and column:
        return False
    return (
        is_identifier(table.names[column]) and _is_numbering(table, column) and table.values(column).max() > 1
    )


def _is_numbering(table: Table, column: int) -> bool:
    values = table.values(column)
    return bool((values == np.round(values)).all()) and table.is_distinct(column)


def _are_ids(table: Table, columns: list[int]) -> bool:
    """Whether a first column of numbers names the rows, or counts the first feature."""
    name, values = table.names[0], table.values(0)
    if is_unnamed(name):
        return True
    if is_identifier(name):
        # "year" or "order" may be a word that documents use, and is then often 0.
        return bool((values == 0).sum() <= 1 and (len(values) < 3 or (values > 1).any()))
    if len(values) < 3 or not _is_numbering(table, 0) or (table.delimiter is None and name == "0"):
        return False
    steps = np.diff(values)
    rest_binary = not (table.lexicon.values > 1)[table.codes[:, columns[1:]]].any()
    if rest_binary or (len(values) > 3 and (steps == 1).all()) or (len(values) > 7 and (steps > 0).all()):
        return True
    # Where other columns too have all their counts different, that marks nothing out.
    if any(
        table.is_mostly_numbers(j) and table.is_distinct(j) for j in columns[1:20]
    ) and values.max() <= np.nanmax(table.lexicon.values[table.codes[:, columns[1:]]]):
        return False
    raise table.error(
        f"{table.heading(0)} has a different number in every row. If these are ids, pass --unit-column "
        f"{name!r} (--feature-column with --transpose); if they are counts, pass --keep {name!r}"
    )


def _is_bookkeeping(table: Table, column: int, columns: list[int], worded: NDArray[np.bool_]) -> bool:
    """Row numbers ahead of the real names, or totals after the last feature."""
    if column == 0 and is_unnamed(table.names[column]):
        return table.is_distinct(column)
    if column != columns[-1] or len(columns) < 3 or not is_named(table.names[column], TOTAL):
        return False
    counts = table.lexicon.values[table.codes[:, [j for j in columns[:-1] if not worded[j]]]]
    return any(np.allclose(np.nansum(cells, axis=1), table.values(column)) for cells in (counts, counts > 0))


def _refuse_worded_counts(table: Table, column: int, among_counts: bool) -> None:
    """Counts may be written "r", "<1" or "5%". Metadata stands beside the counts, and has no absences."""
    codes = np.unique(table.codes[:, column])
    kinds, texts = table.lexicon.kinds[codes], table.lexicon.texts[codes]
    amounts = all(map(_AMOUNT.fullmatch, texts[kinds == Kind.TEXT]))
    absences = (kinds == Kind.MISSING).any() or any(map(_NOTHING.fullmatch, texts))
    if sum([among_counts, amounts, absences]) >= 2:
        cure = "Mend it, or leave the column out with --ignore"
        table.refuse(table.kinds(column) == Kind.TEXT, column, f"is not a count. {cure}")
