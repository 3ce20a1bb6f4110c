"""One partition to stand for the posterior: a local minimum of the expected variation of information.

With f(x) = x log x, n times that loss is Σ_c f(n_c) − 2 mean over draws of Σ_{c,l} f(n_cl), plus a constant.
It needs the tables n_cl of the estimate against each draw, and no n × n matrix.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from buffetlab.inference.mixture.conjugate import Labels
from buffetlab.inference.mixture.normals import Floats
from buffetlab.numerics.compiled import kernel

DRAWS = 200
STARTS = 4
MAX_CELLS = 2 * 10**7
"""In the stacked tables, and in the points' rows."""
SETTLED = 1e-4
"""The search ends when a pass gains less than this many nats."""
BLOCK = 2000
"""Points in one uninterruptible call."""


def point_clustering(partitions: Labels) -> Labels:
    """Labels from 0 up, with none unused, for the draws in the rows of `partitions`."""
    n = partitions.shape[1]
    count = min(DRAWS, len(partitions), max(4, MAX_CELLS // max(n, (int(partitions.max()) + 1) ** 2)))
    draws = partitions[np.linspace(0, len(partitions) - 1, count).astype(int)]
    clusters = draws.max(axis=1) + 1
    # For each point, the row of the stacked tables that it falls in under each draw.
    rows = np.ascontiguousarray((draws + (np.cumsum(clusters) - clusters)[:, None]).T, dtype=np.int32)
    sizes = np.arange(n + 2, dtype=np.float64)
    f = xlogy(sizes, sizes)
    starts = [np.zeros(n, dtype=np.int32), *draws[:: -(-count // STARTS)]]
    return min((_descend(start, rows, clusters.max(), f) for start in starts), key=lambda found: found[0])[1]


def _descend(labels: Labels, rows: Labels, most: int, f: Floats) -> tuple[float, Labels]:
    """Move single points and merge clusters until neither helps, with at most `most` clusters."""
    n, draws = rows.shape
    best, rise = np.inf, np.diff(f)
    while True:
        labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)
        sizes = np.bincount(labels, minlength=most)
        table = np.zeros((rows[:, -1].max() + 1, sizes.size), dtype=np.int32)
        _tabulate(labels, rows, table)
        loss = f[sizes].sum() - 2 * f[table[table > 1]].sum() / draws
        if loss > best - SETTLED * n:
            return loss, labels
        best = loss
        leaders = table.argmax(axis=1)
        for first in range(0, n, BLOCK):
            block = slice(first, first + BLOCK)
            _move_points(labels[block], rows[block], leaders, table, sizes, rise)
        change = f[np.minimum(sizes[:, None] + sizes, n)] - f[sizes][:, None] - f[sizes]
        change -= 2 * _merge_gains(table, f) / draws
        labels = _merged(np.triu(change, 1))[labels]


def _merged(change: Floats) -> Labels:
    """Where each cluster goes: the best pairs first, each cluster once, so that the gains add up."""
    target = np.arange(len(change), dtype=np.int32)
    taken: set[int] = set()
    for a, b in sorted(np.argwhere(change < -1e-9).tolist(), key=lambda pair: change[pair[0], pair[1]]):
        if not taken & {a, b}:
            target[b] = a
            taken |= {a, b}
    return target


@kernel
def _tabulate(labels: Labels, rows: Labels, table: Labels) -> None:
    for i in range(labels.size):
        for row in rows[i]:
            table[row, labels[i]] += 1


@kernel
def _move_points(
    labels: Labels,
    rows: Labels,
    leaders: NDArray[np.intp],
    table: Labels,
    sizes: NDArray[np.int64],
    rise: Floats,
) -> None:
    """A point tries its own cluster, an empty one, and each that leads in a twentieth of its rows."""
    draws = rows.shape[1]
    votes = np.empty(sizes.size, dtype=np.int64)
    for i in range(labels.size):
        best = own = labels[i]
        sizes[own] -= 1
        votes[:] = 0
        for row in rows[i]:
            table[row, own] -= 1
            votes[leaders[row]] += 1
        votes[own] = votes[sizes.argmin()] = draws
        lowest = np.inf
        for c in range(sizes.size):
            if 20 * votes[c] >= draws:
                shared = 0.0
                for row in rows[i]:
                    shared += rise[table[row, c]]
                cost = rise[sizes[c]] - 2 * shared / draws - 1e-9 * (c == own)
                if cost < lowest:
                    best, lowest = c, cost
        labels[i] = best
        sizes[best] += 1
        for row in rows[i]:
            table[row, best] += 1


@kernel
def _merge_gains(table: Labels, f: Floats) -> Floats:
    k = table.shape[1]
    gains = np.zeros((k, k))
    for row in table:
        for a in range(k):
            if row[a] > 0:
                for b in range(a + 1, k):
                    gains[a, b] += f[row[a] + row[b]] - f[row[a]] - f[row[b]]
    return gains
