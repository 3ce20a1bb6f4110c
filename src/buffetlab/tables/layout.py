"""What each column is for.

The user's flags decide first, then a known format, then the cells. The result is a `Plan`, which `long` or
`wide` carries out.
"""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from buffetlab.base.errors import InputError, counted, listed
from buffetlab.tables.headings import (
    AMOUNT,
    COUNT,
    FEATURE,
    OCCASION,
    TOTAL,
    UNIT,
    Format,
    headed_like,
    is_identifier,
    is_named,
    is_unnamed,
    matching,
    mentions,
)
from buffetlab.tables.table import BLANK, MISSING, NUMBER, TEXT, Table

# What a user may say about a table of incidence data.


@dataclass(kw_only=True)
class ReadOptions:
    """The keywords of `read_incidence`, with each column's heading or position as text."""

    layout: str | None = None
    transpose: bool | None = None
    units: Any = None
    weight: str | None = None
    order: str | None = None
    group: str | None = None
    pool: str | None = None
    unit_column: tuple[str, ...] = ()
    feature_column: tuple[str, ...] = ()
    count_column: str | None = None
    counts: tuple[str, ...] = ()
    text_present: bool = False
    rank: str | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    missing_absent: bool = False
    decimal: str | None = None
    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.layout not in (None, "long", "wide", "baskets"):
            raise InputError(f"the layout is 'long', 'wide' or 'baskets', not {self.layout!r}")
        for field in ("unit_column", "feature_column", "counts", "ignore", "keep"):
            given = getattr(self, field)
            several = isinstance(given, Iterable) and not isinstance(given, str)
            setattr(self, field, tuple(map(str, given if several else [] if given is None else [given])))
        for field in ("weight", "order", "group", "pool", "count_column", "sheet"):
            setattr(self, field, None if (given := getattr(self, field)) is None else str(given))

        if self.layout is None and (self.counts or self.text_present):
            self.layout = "wide"

    @property
    def says_long(self) -> bool:
        return self.count_column is not None or bool(self.unit_column and self.feature_column)

    def descriptions(self) -> dict[str, str]:
        """The columns that describe the units, by flag."""
        flags = {"--weight": self.weight, "--order": self.order, "--group": self.group, "--pool": self.pool}
        return {flag: name for flag, name in flags.items() if name is not None}

    def refuse(self, fields: str, what: str) -> None:
        """No flag is dropped in silence."""
        for field in fields.split():
            if getattr(self, field):
                raise InputError(f"--{field.replace('_', '-')} has no meaning for {what}")


# Totals among the data. Taken for a unit, they would leave no feature rare.

_CONVINCING = 5
"""So many true sums, each of two cells or more, are no coincidence. Under a name such as Total, three do."""


def find_total(
    counts: sparse.csr_array | sparse.csc_array, names: list[str], vouched: Container[str] = ()
) -> int | None:
    """A row that sums or counts all the other rows, or all those above it. `names` may be empty."""
    if counts.shape[0] < 2:
        return None
    last, present = counts.shape[0] - 1, counts.sign()
    rows, ones = np.arange(last + 1), np.ones(counts.shape[1])
    sums, sizes = counts @ ones, present @ ones
    largest = np.argsort(-sums)[:50].tolist()
    named = [k for k in dict.fromkeys([last, *largest]) if names and is_named(names[k], TOTAL)]
    # Only a row whose own sum is right, or the largest, is worth comparing cell by cell.
    closing = np.isclose(sums, [np.cumsum(sums) - sums, np.cumsum(sizes) - sizes]).any(axis=0) & (sums > 0)
    suspects = [(k, k) for k in np.flatnonzero(closing).tolist() if k > 2][-4:]
    for k, end in [*suspects, *((k, last + 1) for k in [*named, largest[0]])]:
        if names and names[k] in vouched:
            continue
        others = (rows < end) & (rows != k)
        line, terms = (rows == k) @ counts, others @ present
        for total in (others @ counts, terms):
            agree = np.isclose(line, total, atol=0)
            if k == last > 1 and k in named and agree.all() and line.any():
                return k
            evidence = np.count_nonzero((line > 1) if k in named else (line > 0) & (terms > 1))
            if agree[line > 0].all() and evidence >= (3 if k in named else _CONVINCING):
                return k
    return None


def without_closing_total(table: Table) -> Table:
    """Any table less a last row that is called a total, or nothing, and mostly is one, blanks and all."""
    is_nameless = len(table.codes) > 3 and np.flatnonzero(table.codes[:, 0] == BLANK).tolist() == [
        len(table.codes) - 1
    ]
    if len(table.codes) < 2 or not (is_nameless or is_named(table.texts(0, slice(-1, None))[0], TOTAL)):
        return table
    values, last = table.lexicon.values, table.codes[-1, 1:]
    sums = np.nansum(values[table.codes[:-1, 1:]], axis=0)
    agree = np.isclose(values[last], sums)[(last != BLANK) & (sums != 0)]
    if (table.lexicon.kinds[last] == TEXT).any() or 2 * agree.sum() < max(len(agree), 4 * is_nameless):
        return table
    note = f"Skipped the totals in row {table.row_numbers[-1]} of {table.source}."
    return table.without([-1], note)


# What each column is for, as flags, a known format and the cells say, in that order.

_MOST_NUMERIC_COLUMNS_IF_LONG = 6


@dataclass
class Plan:
    table: Table
    options: ReadOptions
    form: Format | None
    columns: list[int]
    """Those left for units, features and counts once the options and the format have taken theirs."""
    unit: int | None = None
    feature: int | None = None
    long: bool = False
    lies_as_told: bool = False
    """Whether a flag or the format says which are the units."""


def make_plan(table: Table, units: Table | None, options: ReadOptions) -> Plan:
    form = next((form for form in headed_like(table.names) if _is_format(table, form, options)), None)
    flipped = form and form.layout == "wide" and form.feature and not options.unit_column
    flags = options.unit_column or options.feature_column or options.transpose is not None
    options.transpose = bool(flipped) if options.transpose is None else options.transpose
    if rows := table.rows_named(options.ignore) if options.transpose else {}:
        table = table.without([*rows.values()], f"Rows not used: {listed([*rows])}.")
    claimed = set(table.find_all((name for name in options.ignore if name not in rows), "--ignore"))
    for option, name in options.descriptions().items():
        # A heading in both tables belongs to the units table: in a wide table it may be a real feature.
        if units is None or (table.has(name) and not units.has(name)):
            column = table.find(name, option)
            # A first column of years or dates can both name the units and order them.
            if option != "--order" or column or is_named("".join(table.names[1:2]), UNIT):
                claimed.add(column)
    plan = Plan(table, options, form, [j for j in range(len(table.names)) if j not in claimed])
    plan.lies_as_told = bool(flags or form)
    plan.feature = _key(plan, "feature", options.feature_column, form.feature if form else "")
    plan.unit = _key(plan, "unit", options.unit_column, form.unit if form else "")
    plan.long = (options.layout or (form.layout if form else _layout(plan))) == "long"
    if rows and plan.long:
        table.find(next(iter(rows)), "--ignore")
    return plan


def _key(plan: Plan, role: str, names: tuple[str, ...], pattern: str) -> int | None:
    """The column of that role: the one named, a new one that joins several, or that of the format."""
    table = plan.table
    declared = (
        j
        for j in matching(pattern, table.names)
        if j in plan.columns and (role == "feature" or table.codes[:, j].any())
    )
    if not (parts := [table.find(name, f"--{role}-column") for name in names] or list(declared)[:1]):
        return None
    plan.table, key = table.keyed(parts, role)
    if len(parts) > 1:
        plan.columns = [key, *(j for j in plan.columns if j not in parts)]
    return key


def _is_format(table: Table, form: Format, options: ReadOptions) -> bool:
    """Whether flags and cells agree with the headings."""
    if (options.layout or ("long" if options.says_long else form.layout)) != form.layout:
        return False
    if len(form.marks) > 1:
        return not form.counts or any(fnmatchcase(name, form.counts) for name in table.names)
    if form.cells == "names":
        first = matching(form.feature, table.names)[0]
        return first == 0 and table.is_distinct(0) and len(table.names) > 2 and not table.numeric.any()
    # "Gene" or "OTU ID" alone may also head a column of a long table, or describe the units of a wide one.
    label, unused = matching(form.feature, table.names)[0], matching(form.unused, table.names)
    rest = [j for j, name in enumerate(table.names) if j not in (label, *unused) and not is_unnamed(name)]
    numeric, narrow = [j for j in rest if not table.worded[j]], len(rest) <= _MOST_NUMERIC_COLUMNS_IF_LONG
    if not numeric or any(table.worded[j] for j in rest if j < label):
        return False
    signs_of_long = [
        narrow or label > 0,
        bool(table.called(rest[:10], UNIT | COUNT)),
        not table.is_distinct(label),
    ]
    return sum(signs_of_long) < 2 and (
        form.cells != "binary" or (table.worded[label] and _is_binary(table, numeric))
    )


def without_row_numbers(table: Table, columns: list[int]) -> list[int]:
    """The columns less the row numbers that R and pandas put before a long table."""
    numbered = len(columns) > 2 and is_unnamed(table.names[columns[0]]) and table.numeric[columns[0]]
    return columns[1:] if numbered and table.is_distinct(columns[0]) else columns


def _layout(plan: Plan) -> str:
    table, columns = plan.table, without_row_numbers(plan.table, plan.columns)
    # The features that name the rows of a wide table never repeat.
    if plan.options.says_long or (plan.feature is not None and not table.is_distinct(plan.feature)):
        return "long"
    if plan.options.keep or not columns:
        return "wide"
    if _are_frequencies(table, columns):
        raise table.error(
            f"{table.heading(columns[-1])} holds totals or frequencies, like iNEXT's incidence_freq. The "
            "model needs to know which unit has which feature: give the table that they were counted from"
        )
    numeric = [j for j in columns[1:] if not table.worded[j]]
    if len(columns) < 2 or len(numeric) > _MOST_NUMERIC_COLUMNS_IF_LONG:
        return "wide"
    # Words such as "item" and "value" also head the features of a wide table, above zeros and ones.
    if not numeric or (not _is_binary(table, columns[1:2]) and _is_long(table, columns, numeric)):
        return "long"
    if _may_be_long(table, columns):
        raise table.error(
            "this may be a long table (a row for each unit and feature) or a wide one (a row for each "
            "unit, a column for each feature). Pass --layout long or --layout wide"
        )
    return "wide"


def _are_frequencies(table: Table, columns: list[int]) -> bool:
    """A lone column of numbers, called a count or led by the number of units, says how often, not where."""
    *labels, last = columns
    if len(labels) > 1 or not table.numeric[last]:
        return False
    values = table.values(last)
    led = len(values) > 3 and bool(values[0] == values.max() > 1)
    called_so = bool(labels) and is_named(table.names[last], COUNT)
    return called_so or (led and all(table.worded[j] and table.is_distinct(j) for j in labels))


def _is_binary(table: Table, columns: list[int]) -> bool:
    fits = (table.lexicon.kinds == MISSING) | np.isin(table.lexicon.values, (0, 1))
    return bool(table.tally[NUMBER:, columns].any() and fits[table.codes[:, columns]].all())


def _is_long(table: Table, columns: list[int], numeric: list[int]) -> bool:
    first, second = columns[:2]
    unit, feature, count = (table.called(columns, role) for role in (UNIT, FEATURE, COUNT))
    if len(columns) == 3 and count and (table.worded[columns].sum() == 2 or columns[2] in count):
        return True
    if table.is_distinct(first):
        amount = set(unit) - {first} and any(mentions(table.names[j], AMOUNT) for j in numeric)
        return bool(unit and feature and (count or amount or len(columns) == 2))
    if (feature and (unit or count)) or (table.worded[second] and len(numeric) == 1):
        return True
    return len(columns) <= 3 and (table.worded[first] or is_identifier(table.names[first]))


def _may_be_long(table: Table, columns: list[int]) -> bool:
    first, second = columns[:2]
    ids = [j for j in columns if table.worded[j] or is_identifier(table.names[j])]
    narrow = len(columns) <= 3 and not _is_binary(table, [second])
    if narrow and second in ids:
        return True
    # Records may be numbered ahead of their unit and feature.
    if len(columns) <= 5 and {*columns[1:3]} <= {*ids} and table.is_numbering(first):
        return _are_pairs(table, columns[1:3])
    if _is_binary(table, [first]) or any(map(table.is_distinct, [first, *ids])):
        return False
    # In a file, three columns of bare numbers are ids far more often than all the features of a survey.
    bare = narrow and (table.is_file or bool(ids))
    return bare or bool(table.worded[columns[1:]].any()) or _are_pairs(table, columns[:2])


def _are_pairs(table: Table, columns: list[int]) -> bool:
    """Units and features each repeat, and are seldom 0, but no pair of them repeats."""
    pairs = table.codes[:, columns[0]].astype(np.int64) << 32 | table.codes[:, columns[-1]]
    if len(pairs) < 10 or any(map(table.is_distinct, columns)):
        return False
    return len(np.unique(pairs)) == len(pairs) and bool((table.values(columns) != 0).mean() > 0.8)


# Which way a table lies. Read the other way round, most data would look closed.

# Features differ in frequency by more than units do in size. Real tables with units in rows mostly had a
# ratio above this, and none below its reciprocal.
_TELLING_RATIO = 5
_LABELS_READ = 20
# These head the names of any rows.
_ANY_LABELS = frozenset(["id", "row", "rowname", "index"])


def refuse_if_swapped(plan: Plan, matrix: Any, rows: Side, columns: Side) -> None:
    """`matrix` has the supposed units in its rows. Headings or margins must say so, and neither deny it."""
    if plan.lies_as_told or matrix.shape[1] < 2:
        return
    said, shown = np.sign(rows.speaks_of_units() - columns.speaks_of_units()), lie(matrix)
    # By convention a DataFrame has its units in rows, and so has a table whose rows are described.
    is_meant = not plan.table.is_file or plan.options.descriptions() or plan.options.units is not None
    if min(said, shown) < 0 or not (said or shown or is_meant):
        raise plan.table.error(both_readings(matrix.shape, rows, columns))


class Side(NamedTuple):
    """What may be the units or the features: where they stand, and what they are called."""

    place: str
    flags: str
    """Those that make them the units."""
    heading: str = ""
    names: Sequence[str] = ()

    def speaks_of_units(self) -> int:
        """1, or −1 if it speaks of features, as "Species" and "ASV_1" do; or 0."""
        for sign, words in ((1, (UNIT | OCCASION) - _ANY_LABELS), (-1, FEATURE)):
            first = self.names[:_LABELS_READ]
            if is_named(self.heading, words) or 2 * sum(mentions(name, words) for name in first) > len(first):
                return sign
        return 0


def lie(matrix: Any) -> int:
    """1 if the margins say that the rows are units, −1 if they say that the columns are, or else 0."""
    present = matrix > 0
    across, down = (np.asarray(present.sum(axis=axis)).ravel() for axis in (0, 1))
    across, down = across[across > 0], down[down > 0]
    if min(across.size, down.size) < 2:
        return 0
    spreads = _spread(across, down.size), _spread(down, across.size)
    for sign, ((larger, error), smaller) in ((1, spreads), (-1, spreads[::-1])):
        if larger - error > _TELLING_RATIO * max(smaller):
            return sign
    return 0


def _spread(totals: NDArray[Any], size: int) -> tuple[float, float]:
    """The variance of the shares present, less their binomial noise; and how far that noise could move it."""
    shares = totals / size
    noise = float(np.mean(shares * (1 - shares))) / (size - 1)
    return float(shares.var(ddof=1)) - noise, noise * sqrt(2 / (shares.size - 1))


def both_readings(shape: tuple[int, int], rows: Side, columns: Side) -> str:
    first, second = (f"{counted(a, 'unit')} and {counted(b, 'feature')}" for a, b in (shape, shape[::-1]))
    return (
        "it is not plain which are the units (such as samples) and which the features (such as species). "
        f"For units in {rows.place}, which makes {first}, pass {rows.flags}. "
        f"For units in {columns.place}, which makes {second}, pass {columns.flags}"
    )
