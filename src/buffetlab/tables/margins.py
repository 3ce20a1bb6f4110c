"""Totals at the edge of a wide table, known by their sums whatever they are called."""

import numpy as np
from scipy import sparse

_LAST_FEW = 4
CONVINCING = 5
"""So many true sums, each of two cells or more, are no coincidence."""


def find_totals(counts: sparse.csr_array) -> int | None:
    """The first row if it sums or counts all below it, or a row near the end that does so for all above."""
    size = counts.shape[0]
    blocks = [(row, slice(0, row)) for row in range(max(size - _LAST_FEW, 3), size)]
    for row, others in [*blocks, (0, slice(1, size))]:
        line, block = counts[[row]].toarray()[0], counts[others]
        terms = np.bincount(block.indices, minlength=len(line))
        if np.count_nonzero(terms > 1) >= CONVINCING and any(
            np.allclose(line, total, atol=0) for total in (block.sum(axis=0), terms)
        ):
            return row
    return None
