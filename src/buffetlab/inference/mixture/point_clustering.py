"""One partition to stand for the posterior: a local minimum of the expected variation of information.

With f(x) = x log x, n times that loss is Σ_c f(n_c) − 2 mean over draws of Σ_{c,l} f(n_cl), plus a constant.
It needs the tables n_cl of the estimate against each draw, and no n × n matrix.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from buffetlab.compiled import kernel
from buffetlab.inference.mixture.conjugate import Floats, Labels

DRAWS = 200
STARTS = 4
MAX_CELLS = 10**8
BLOCK = 2000
"""Points in one uninterruptible call."""


def point_clustering(partitions: Labels) -> Labels:
    """Labels from 0 up, with none unused, for the draws in the rows of `partitions`."""
    n = partitions.shape[1]
    count = min(DRAWS, len(partitions), max(4, MAX_CELLS // (int(partitions.max()) + 2) ** 2))
    draws = partitions[np.linspace(0, len(partitions) - 1, count).astype(int)]
    clusters = draws.max(axis=1) + 1
    # For each point, the row of the stacked tables that it falls in under each draw.
    rows = np.ascontiguousarray((draws + (np.cumsum(clusters) - clusters)[:, None]).T, dtype=np.int32)
    f = xlogy(np.arange(n + 2), np.arange(n + 2))
    starts = [np.zeros(n, dtype=np.int32), *draws[:: -(-count // STARTS)]]
    return min((_descend(start, rows, f) for start in starts), key=lambda found: found[0])[1]


def _descend(labels: Labels, rows: Labels, f: Floats) -> tuple[float, Labels]:
    """Move single points and merge clusters until neither helps."""
    n, draws = rows.shape
    best = np.inf
    while True:
        labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)
        # One spare column, so that a point can leave for a cluster of its own.
        sizes = np.append(np.bincount(labels), 0)
        table = np.zeros((rows[:, -1].max() + 1, sizes.size), dtype=np.int32)
        _tabulate(labels, rows, table)
        loss = f[sizes].sum() - 2 * f[table[table > 1]].sum() / draws
        if loss > best - 1e-9 * n:
            return loss, labels
        best = loss
        for first in range(0, n, BLOCK):
            _move_points(labels[first : first + BLOCK], rows[first : first + BLOCK], table, sizes, np.diff(f))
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
def _move_points(labels: Labels, rows: Labels, table: Labels, sizes: NDArray[np.int64], rise: Floats) -> None:
    cost = np.empty(sizes.size)
    weight = 2 / rows.shape[1]
    for i in range(labels.size):
        best = labels[i]
        sizes[best] -= 1
        for c in range(sizes.size):
            cost[c] = rise[sizes[c]]
        for row in rows[i]:
            table[row, best] -= 1
            for c in range(sizes.size):
                cost[c] -= weight * rise[table[row, c]]
        for c in range(sizes.size):
            if cost[c] < cost[best] - 1e-9:
                best = c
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
