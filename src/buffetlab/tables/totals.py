"""Totals among the data. Taken for a unit, they would leave no feature rare."""

from collections.abc import Container

import numpy as np
from scipy import sparse

from buffetlab.tables.cells import BLANK, TEXT
from buffetlab.tables.headings import TOTAL, is_named
from buffetlab.tables.table import Table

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
    """Any table less a last row that is called a total and mostly is one, blanks and all."""
    if len(table.codes) < 2 or not is_named(table.texts(0, slice(-1, None))[0], TOTAL):
        return table
    values, last = table.lexicon.values, table.codes[-1, 1:]
    sums = np.nansum(values[table.codes[:-1, 1:]], axis=0)
    agree = np.isclose(values[last], sums)[(last != BLANK) & (sums != 0)]
    if (table.lexicon.kinds[last] == TEXT).any() or 2 * agree.sum() < len(agree):
        return table
    note = f"Skipped the totals in row {table.row_numbers[-1]} of {table.source}."
    return table.without([-1], note)
