"""What the kept partitions say: the posterior of the density, and one clustering to stand for them all."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import xlogy

from buffetlab.inference.mixture.conjugate import (
    Labels,
    Model,
    Sizes,
    Tilt,
    break_stick,
    draw_components,
    first_state,
    log_predictive_constant,
    prior_log_masses,
    tilt_of,
    update_masses,
)
from buffetlab.inference.mixture.normals import Normals, draw_atom, normals_in
from buffetlab.models.kingman.prior import PoissonKingman
from buffetlab.numerics import Floats
from buffetlab.numerics.compiled import kernel, lean_kernel
from buffetlab.numerics.draws import Stream, compiled_stream
from buffetlab.numerics.seeds import branch, stream

# The posterior of the random density, from the partitions kept.
#
# Its mean integrates the weights and atoms out. A band so made would be far too narrow, so it draws them.

EMPTY_STICKS = 30
"""Drawn beyond the occupied ones. What is left after them is spread at its mean, the prior predictive."""
MASS_ROUNDS = 50
"""Of Metropolis steps on the total mass and the share left, for each partition."""
MEMBERSHIP_DRAWS = 200
BLOCK = 1000
"""Points evaluated at a time."""
BLOCK_CELLS = 10**5
"""Of the residuals of a block of points under a block of components, so that they stay in the cache."""


@dataclass(frozen=True)
class Students:
    """A weighted sum of the predictive laws of clusters, which are multivariate Student laws."""

    maps: Floats
    """Of shape (components, d, d + 1). Each takes (x, 1) to residuals whose squares sum to the distance."""
    kappa: Floats
    freedom: Floats
    weight: Floats

    def marginal(self, columns: list[int]) -> Self:
        roots = np.linalg.inv(self.maps[:, :, :-1])[:, columns]
        whitening = np.linalg.inv(np.linalg.qr(roots.transpose(0, 2, 1)).R.transpose(0, 2, 1))
        return replace(
            self, maps=np.concatenate([whitening, whitening @ roots @ self.maps[:, :, -1:]], axis=2)
        )

    def log_sums(self, x: Floats, shares: sparse.csr_array | None = None) -> Floats:
        """The log of the sum at each x, or of one sum for each column of `shares`, as (len(x), sums)."""
        count, d = self.maps.shape[:2]
        with np.errstate(divide="ignore"):
            log_peak = np.log(self.weight) + np.log(np.abs(self.maps.diagonal(0, 1, 2))).sum(axis=1)
        log_peak += log_predictive_constant(self.kappa, self.freedom, d)
        maps = self.maps * np.sqrt(self.kappa / (self.kappa + 1))[:, None, None]
        found = np.full((1 if shares is None else shares.shape[1], len(x)), -np.inf)
        step = max(BLOCK_CELLS // (d * min(max(len(x), 1), BLOCK)), 1)
        for start in range(0, count, step):
            rows = slice(start, start + step)
            portion = np.ones((1, len(maps[rows]))) if shares is None else shares[rows].T
            for first in range(0, len(x), BLOCK):
                terms = np.log1p(_distances(maps[rows], x[first : first + BLOCK]))
                terms *= -(self.freedom[rows, None] + d) / 2
                terms += log_peak[rows, None]
                top = terms.max(axis=0).clip(min=-1e300)
                total = found[:, first : first + BLOCK]
                with np.errstate(divide="ignore"):
                    np.logaddexp(
                        total, top + np.log(portion @ np.exp((terms - top).clip(min=-700))), out=total
                    )
        return found.T


@dataclass(frozen=True)
class Posterior:
    """On the samplers' scale."""

    model: Model
    partitions: Labels
    tables: list[Floats]
    sizes: list[Sizes]
    """For each partition, its clusters' posteriors and sizes."""
    states: Floats
    """For each partition, a draw of the masses."""
    root: np.random.SeedSequence

    def mean(self, at_most: int | None = None) -> Students:
        """The mean density, over evenly spaced draws. The last component is the prior predictive."""
        chosen = self._spaced(at_most)
        left = 1 / (1 + np.exp(self.states[chosen, 1].clip(max=700)))
        held = [(self.sizes[i] - 0.5) / (self.sizes[i] - 0.5).sum() for i in chosen]
        weight = np.concatenate(
            [*(part * (1 - rest) for part, rest in zip(held, left, strict=True)), [left.sum()]]
        )
        tables = np.concatenate([*(self.tables[i] for i in chosen), self.model.empty])
        return self._students(
            tables, np.concatenate([*(self.sizes[i] for i in chosen), [0]]), weight / len(chosen)
        )

    def log_membership(self, x: Floats, labels: Sizes) -> Floats:
        """The log chance, up to a constant, that x shares its component with a point of each label.

        The component is given to be occupied, and the point is drawn from it at random.
        """
        shares = []
        for i in self._spaced(MEMBERSHIP_DRAWS):
            part = self.partitions[i]
            shares.append(sparse.csr_array((1 / self.sizes[i][part], (part, labels))))
        shares.append(sparse.csr_array((1, labels.max() + 1)))
        return self.mean(MEMBERSHIP_DRAWS).log_sums(x, sparse.vstack(shares, format="csr"))

    def draws(self, x: Floats) -> Floats:
        """One random density for each partition, as (partitions, len(x)). They are the same on every call."""
        rng = compiled_stream(branch(self.root, "atoms"))
        unoccupied = np.repeat(self.model.empty, EMPTY_STICKS, axis=0)
        beyond = np.exp(self._students(self.model.empty, np.zeros(1), np.ones(1)).log_sums(x)[:, 0])
        values = np.empty((len(self.sizes), len(x)))
        for row, tables, size, state in zip(values, self.tables, self.sizes, self.states, strict=True):
            atoms, sticks = np.concatenate([tables, unoccupied]), np.empty(size.size + EMPTY_STICKS)
            left = _draw_measure(self.model, normals_in(atoms), size, state, rng, sticks)
            peaks = sticks * np.sqrt(atoms.diagonal(0, 1, 2) / (2 * math.pi)).prod(axis=1)
            row[:] = left * beyond + peaks @ np.exp(-0.5 * _distances(_maps(atoms), x).clip(max=1400))
        return values

    def _spaced(self, at_most: int | None) -> Sizes:
        count = len(self.sizes)
        return np.linspace(0, count - 1, min(at_most or count, count)).round().astype(np.int64)

    def _students(self, tables: Floats, size: Floats, weight: Floats) -> Students:
        return Students(
            _maps(tables), self.model.k0 + size, self.model.nu0 + 1 - tables.shape[1] + size, weight
        )


def posterior_of(
    model: Model, prior: PoissonKingman, partitions: Labels, tables: Floats, root: np.random.SeedSequence
) -> Posterior:
    sizes = [np.bincount(labels) for labels in partitions]
    counts, rng = np.array([size.size for size in sizes]), stream(root, "offers")
    # The first ten rounds are warm-up for the masses.
    rounds = np.append(np.full(10, counts[0]), counts)
    offers = prior_log_masses(prior, rounds.size * MASS_ROUNDS, rng).reshape(-1, MASS_ROUNDS)
    states = np.tile(first_state(prior, counts[0], rng), (rounds.size, 1))
    _draw_masses(
        tilt_of(prior), partitions.shape[1], rounds, offers, compiled_stream(branch(root, "masses")), states
    )
    return Posterior(model, partitions, np.split(tables, np.cumsum(counts)[:-1]), sizes, states[10:], root)


def _maps(tables: Floats) -> Floats:
    d = tables.shape[1]
    shape = np.tri(d, d + 1, -1, dtype=bool) | (np.arange(d + 1) == d)
    return np.where(shape, tables, np.eye(d, d + 1)) * np.sqrt(tables.diagonal(0, 1, 2))[:, :, None]


def _distances(maps: Floats, x: Floats) -> Floats:
    count, d = maps.shape[:2]
    residuals = (maps.reshape(-1, d + 1) @ np.vstack([x.T, np.ones(len(x))])).reshape(count, d, -1)
    return np.einsum("jai,jai->ji", residuals, residuals)


@lean_kernel
def _draw_masses(tilt: Tilt, n: int, counts: Sizes, offers: Floats, rng: Stream, states: Floats) -> None:
    for row in range(counts.size):
        states[row, 0], states[row, 1] = states[row - 1, 0], states[row - 1, 1]
        for offer in offers[row]:
            update_masses(tilt, n, counts[row], states[row], offer, rng)


@lean_kernel
def _draw_measure(
    model: Model, atoms: Normals, size: Sizes, state: Floats, rng: Stream, sticks: Floats
) -> float:
    left = draw_components(model, atoms, size, state, rng, sticks)
    level = math.exp(-state[0]) + math.exp(state[1] - state[0])
    for j in range(size.size, sticks.size):
        sticks[j], left, level = break_stick(left, level, rng)
        draw_atom(atoms, j, model.k0, model.nu0, rng)
    return left


# One partition to stand for the posterior: a local minimum of the expected variation of information.
#
# With f(x) = x log x, n times that loss is Σ_c f(n_c) − 2 mean over draws of Σ_{c,l} f(n_cl), plus a
# constant. It needs the tables n_cl of the estimate against each draw, and no n × n matrix.

DRAWS = 200
STARTS = 4
MAX_CELLS = 2 * 10**7
"""In the stacked tables, and in the points' rows."""
SETTLED = 1e-4
"""The search ends when a pass gains less than this many nats."""
CLUSTERING_BLOCK = 2000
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
        for first in range(0, n, CLUSTERING_BLOCK):
            block = slice(first, first + CLUSTERING_BLOCK)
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
