"""Wide tables: a row for each unit and a column for each feature, or the other way round."""

from collections import Counter

import numpy as np
from scipy import sparse

from buffetlab.base.errors import counted, listed
from buffetlab.base.incidence import Incidence
from buffetlab.tables.headings import FEATURE, UNIT, is_identifier, is_metadata, is_unnamed, matching
from buffetlab.tables.layout import Plan, Side, find_total, refuse_if_swapped
from buffetlab.tables.lineages import RANKS
from buffetlab.tables.presence import compressed
from buffetlab.tables.table import (
    ANSWER,
    FAILED,
    MISSING,
    NUMBER,
    TEXT,
    Codes,
    Lexicon,
    Table,
    UnitRows,
    tidy,
)

# Measurements among the counts of a wide table. Taken for features, nearly every unit would have them.

_NEAR_EDGE = 10
_ENOUGH_ROWS = 5


def screen(
    table: Table, codes: Codes, names: list[str], vouched: set[str], line: str, are_features: bool
) -> None:
    """Doubt the columns of `codes` that look like metadata. `line` is what they are in the table."""
    if likely := [names[k] for k in _likely_metadata(table.lexicon, codes, names) if names[k] not in vouched]:
        cure = f"If so, leave such a {line} out with --ignore NAME; if not, count it with --keep NAME"
        use = "--weight, --order and --group take a column" + " of a file for --units" * (line == "row")
        table.doubt(f"{listed(likely)} may be metadata, not counts", f"{cure}. {use}")
    elif are_features and len(codes) >= _ENOUGH_ROWS:
        # A depth of 1 to 9 looks like a common species, so it is only pointed out.
        ends = {names[k]: table.lexicon.values[codes[:, k]] for k in (0, -1) if names[k] not in vouched}
        if always := [name for name, cells in ends.items() if (cells > 0).all() and (cells != 1).any()]:
            table.notes.append(f"Every unit has {listed(always)}. Use --ignore for one that is no feature.")


def _likely_metadata(lexicon: Lexicon, codes: Codes, names: list[str]) -> list[int]:
    """The columns that are named like measurements, or are unlike the other columns."""
    if len(codes) < 3:
        return []
    _, kinds, values = lexicon
    traits = values > 1, values > np.floor(values), kinds == NUMBER, kinds == ANSWER
    large, fractional, numeric, answered = (trait[codes].any(axis=0) for trait in traits)
    everywhere = np.count_nonzero((values > 0)[codes], axis=0) >= 0.9 * len(codes)
    doubtful = np.asarray(answered & ~numeric & numeric.any())
    for trait in (large, fractional):
        if 2 * trait.sum() < len(names) and everywhere[trait].all():
            doubtful |= trait
    from_edge = np.minimum(np.arange(len(names)), np.arange(len(names))[::-1])
    suspects = np.flatnonzero(everywhere & (large | fractional) & (from_edge < _NEAR_EDGE))
    doubtful[[k for k in suspects.tolist() if is_metadata(names[k])]] = True
    if len(suspects) and len(codes) >= _ENOUGH_ROWS:
        # Years and altitudes stand clear above twice every other column.
        cells, others = values[codes[:, suspects]], np.nan_to_num(values)[np.delete(codes, suspects, axis=1)]
        lowest, highest = np.nanmin(cells, axis=0), np.nanmax(cells, axis=0)
        order = np.argsort(lowest)
        below = np.maximum.accumulate([others.max(initial=0) or np.inf, *highest[order[:-1]]])
        doubtful[suspects[order[np.logical_or.accumulate(lowest[order] > 2 * below)]]] = True
    return np.flatnonzero(doubtful).tolist()


# Wide tables: a row for each unit and a column for each feature, or the other way round.

_AMOUNT = r"(?i)r|p|tr(ace)?\.?|\*|[<>~$€£]? ?\d+([.,]\d+)? ?[a-z%€]{0,4}"
_NOTHING = r"[$€£]? ?0([.,]0+)? ?[a-z%€]{0,4}"
_NO_COUNT = "is not a count of 0 or more. Mend it or, if the column holds no counts, --ignore the column"


def read_wide(plan: Plan) -> tuple[Incidence, UnitRows | None]:
    """The counts and, if the rows are units, those rows."""
    table, options, form = plan.table, plan.options, plan.form
    options.refuse("count_column feature_column" if options.unit_column else "count_column", "a wide table")
    transpose = options.transpose or bool(options.feature_column)
    row_role, column_role = ("feature", "unit") if transpose else ("unit", "feature")
    kept_rows = table.rows_named(options.keep) if transpose else {}
    kept = set(table.find_all((name for name in options.keep if name not in kept_rows), "--keep"))
    stated = table.find_all(options.counts or ([form.counts] if form and form.counts else []), "--counts")
    names_count = options.text_present or (form is not None and form.cells == "names")
    vouched = {*map(tidy, kept_rows), *(table.names[j] for j in kept)}
    # A pattern may take in a total too, so it vouches for none.
    kept |= set(stated if options.counts else ())
    if form and form.block and not table.is_distinct(matching(form.unit, table.names)[0]):
        block, blocks = table.labels(matching(form.block, table.names)[0], "label")
        note = f"Read the rows labelled {listed(blocks[:1])}, not {listed(blocks[1:])}."
        table = table.without(np.flatnonzero(block), f"{note} To fit another label, keep only its rows.")
    label = plan.feature if plan.unit is None or options.feature_column else plan.unit
    if label is None:
        label = _label_column(table, [j for j in plan.columns if j not in kept])
    columns = _count_columns(plan, table, label, kept, set(stated))
    matrix = _counts(table, columns, names_count)

    while (k := find_total(matrix.T, headings := [table.names[j] for j in columns], vouched)) is not None:
        if 0 < k < len(columns) - 1:
            cure = "Leave it out with --ignore, and any other summaries beside it"
            raise table.error(f"{table.heading(columns[k])} holds totals. {cure}")
        table.notes.append(f"Skipped the totals in {table.heading(columns.pop(k))}.")
        matrix = matrix[:, 1:] if k == 0 else matrix[:, :-1]
    if twice := [name for name, times in Counter(headings).items() if times > 1]:
        raise table.error(f"the {column_role} {listed(twice)} heads several columns; merge or rename them")
    cure = f"Give each {row_role} one row, or repeat --{row_role}-column for a key of several columns"
    cure += "" if form else ". If each row pairs a unit with a feature, pass --layout long"
    if label is not None and transpose and options.rank in RANKS:
        # Rows of one lineage will be merged.
        labels = table.texts(label).tolist()
    else:
        labels = [] if label is None else table.labels(label, row_role, cure)[1].tolist()
    if (k := find_total(matrix, labels, vouched)) is not None:
        if 0 < k < len(table.codes) - 1:
            raise table.error("this row holds totals. Delete it, and any other summaries below it", k)
        table = table.without([k], f"Skipped the totals in row {table.row_numbers[k]} of {table.source}.")
        matrix, labels = (matrix[1:], labels[1:]) if k == 0 else (matrix[:-1], labels[:-1])
    if failed := list(filter(FAILED.fullmatch, headings)):
        raise table.error(f"the heading {listed(failed)} is a spreadsheet's error; mend its formula")
    table.refuse_failed([] if label is None else [label])
    heading = "" if label is None else table.names[label]
    rows = Side(f"the rows ({listed(labels, 2) or 'unnamed'})", "--no-transpose", heading, labels)
    others = Side(f"the columns ({listed(headings, 2)})", "--transpose", "", headings)
    refuse_if_swapped(plan, matrix, rows, others)
    if not names_count:
        _settle_gaps(table, columns, options.missing_absent, rows_may_vanish=label is None and not transpose)
    if not (form or options.counts or options.text_present):
        screen(table, table.codes[:, columns], headings, vouched, "column", are_features=not transpose)
        if transpose and labels:
            screen(table, table.codes[:, columns].T, labels, vouched, "row", are_features=True)

    named = "" if label is None else f", named in {table.heading(label)}"
    table.notes.insert(
        0, f"Wide layout: a row for each {row_role}{named}, and a column for each {column_role}."
    )
    down, across = np.array(labels, object) if labels else None, np.array(headings, object)
    if transpose:
        return Incidence(matrix.T, None, across, down), None
    return Incidence(matrix.tocsr(), None, down, across), (table, np.arange(len(table.codes)))


def _count_columns(
    plan: Plan, table: Table, label: int | None, kept: set[int], stated: set[int]
) -> list[int]:
    form, others = plan.form, [j for j in plan.columns if j != label]
    declared = set(
        matching(form.unused, table.names) + matching(form.unit or form.feature, table.names) if form else []
    )
    declared |= set(others) - stated if stated else set()
    worded = [] if plan.options.text_present else np.flatnonzero(table.worded).tolist()
    if form and form.cells == "names":
        # A locus belongs to one gene, so a column whose words repeat is an annotation.
        worded = [j for j in worded if 2 * len(np.unique(table.codes[:, j])) <= table.tally[TEXT, j]]
        # Annotations stand before the genomes, and are never all there is.
        worded = [] if others[-1:] == worded[-1:] and len(worded) > 2 * len(others) / 3 else worded
    row_numbers = [0] if is_unnamed(table.names[0]) and table.is_distinct(0) else []
    unused = {*declared, *worded, *row_numbers} - kept
    if not (columns := [j for j in others if j not in unused]):
        raise table.error(
            "no column holds counts. If each row is a unit and a feature, pass --layout long; if any text in "
            "a cell means present, --text-present"
        )
    table.require(max(columns if form else others))
    for j in sorted((unused - declared).intersection(others)):
        # Counts may be written "r", "<1" or "5%". Metadata stands beside the counts, and has no absences.
        words = table.kinds(j) == TEXT
        absences = table.tally[MISSING, j] or table.matches(j, _NOTHING).any()
        among, amounts = columns[0] < j < columns[-1], table.matches(j, _AMOUNT)[words].all()
        if sum(map(bool, [among, amounts, absences])) > 1 or table.matches(j, FAILED.pattern)[words].all():
            table.refuse(words, j, _NO_COUNT)
    if len(columns) < len(others):
        table.notes.append(f"Columns not used: {listed([table.names[j] for j in others if j in unused])}.")
    return columns


def _counts(table: Table, columns: list[int], names_count: bool) -> sparse.csc_array:
    values = np.where(table.lexicon.kinds == TEXT, 1 if names_count else -1, table.lexicon.values)
    if names_count:
        # On a scale of cover, F is "frequent" and not "false".
        answers = np.flatnonzero(table.lexicon.kinds == ANSWER)
        values[answers[[len(cell) == 1 for cell in table.lexicon.cells[answers]]]] = 1
    table.refuse_any((values < 0) | np.isinf(values), columns, _NO_COUNT)
    cells = table.codes[:, columns]
    matrix = compressed(cells * (values > 0)[cells]).tocsc()
    matrix.data = values[matrix.data]
    return matrix


def _settle_gaps(table: Table, columns: list[int], missing_absent: bool, rows_may_vanish: bool) -> None:
    """Without a single 0, a gap is how the table writes absence. Beside zeros it may mean "unknown"."""
    if not (gaps := table.tally[MISSING, columns].sum()):
        return
    if not missing_absent and (table.lexicon.values == 0)[table.codes[:, columns]].any():
        problem = "is missing, while other cells say 0. If it means absent, pass --missing-absent"
        table.refuse_any(table.lexicon.kinds == MISSING, columns, problem)
    if rows_may_vanish and (skips := np.diff(table.row_numbers) > 1).any():
        problem = "a blank row follows, which may be an empty unit. Delete it, or add a column of ids"
        raise table.error(problem, skips.argmax())
    table.notes.append(f"Read {counted(gaps, 'blank or NA cell')} as absent.")


def _label_column(table: Table, columns: list[int]) -> int | None:
    if not columns:
        return None
    first, texts = columns[0], [j for j in columns if table.worded[j]]
    distinct = [j for j in texts if table.is_distinct(j)]
    ids = [j for j in columns[: len(texts) + 5] + columns[-1:] if is_identifier(table.names[j])]
    # Numbers beside a DataFrame's named rows are counts, even if they are headed "year" or "index".
    ids = [] if table.indexed and first in distinct else [j for j in ids if len(table.codes) > 3 or not j]
    numbered = [j for j in ids if table.is_numbering(j) and table.values(j).max() > 1]
    if len(columns) > 2 and is_unnamed(table.names[first]) and columns[1] in numbered:
        return columns[1]
    called_so = table.called(distinct, UNIT | FEATURE)
    if called_so and not table.called([first], UNIT | FEATURE):
        return called_so[0]
    if first in distinct or (first == 0 and first not in texts and columns[1:] and _are_ids(table, columns)):
        return first
    if numbered or (distinct and not is_identifier(table.names[first])):
        return (numbered or distinct)[0]
    return (called_so or [first])[0] if first in texts and is_identifier(table.names[first]) else None


def _are_ids(table: Table, columns: list[int]) -> bool:
    """Whether a first column of numbers names the rows, or counts the first feature."""
    name, values = table.names[0], table.values(0)
    if is_unnamed(name) or table.indexed:
        return True
    if is_identifier(name) and (table.is_file or table.is_distinct(0)):
        # "year" or "order" may be a word that documents use, and is then often 0.
        return bool((values == 0).sum() <= 1 and (len(values) < 3 or (values > 1).any()))
    if len(values) < 3 or not table.is_numbering(0) or not (table.is_file or name != "0"):
        return False
    steps, largest = np.diff(values), np.nan_to_num(table.lexicon.values)[table.codes[:, columns[1:]]].max()
    if largest <= 1 or (len(values) > 3 and (steps == 1).all()) or (len(values) > 7 and (steps > 0).all()):
        return True
    # Where other columns too have all their counts different, that marks nothing out.
    if values.max() > largest or not any(table.numeric[j] and table.is_distinct(j) for j in columns[1:20]):
        cure = f"If these are ids, pass --unit-column {name!r}; if they are counts, pass --keep {name!r}"
        table.doubt(f"{table.heading(0)} has a different number in every row", cure)
    return False
