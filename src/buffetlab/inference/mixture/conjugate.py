"""The model as the samplers see it, with m0 = 0 and ones on the diagonal of psi0, and a partition's clusters.

A cluster of m points has κ = k0 + m and ν = nu0 + m. With q its `distance` to x, its predictive density is

    height(m) |Ψ / ν|^(−1/2) (1 + q κ / (κ + 1))^(−(ν + 1)/2).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, poch

from buffetlab.inference.mixture.base import NormalInverseWishart
from buffetlab.inference.mixture.normals import (
    Floats,
    Normals,
    absorb,
    dimension,
    distance,
    factorise,
    normals_in,
    root_precision,
)
from buffetlab.numerics.compiled import inlined, lean_kernel

type Labels = NDArray[np.int32]
type Sizes = NDArray[np.int64]

HEIGHT, HEIGHT_WITHOUT, LOG_EVIDENCE, LOG_PRIOR = range(4)
"""The columns of `Model.by_size`."""


class Model(NamedTuple):
    k0: float
    nu0: float
    psi0: Floats
    empty: Floats
    """The table of a cluster with no points, of shape (1, d, d + 1)."""
    by_size: Floats
    """For m points: height(m); the same factor of |Ψ / ν|^(−1/2) once a point is taken out; the log marginal
    likelihood, less its term in Ψ; and log (1/2)_{m − 1}."""


class Clusters(NamedTuple):
    """A chain's points and their partition. `summarise` makes the rest agree with these two."""

    x: Floats
    """Of shape (n, d). A rounded value moves within its cell."""
    labels: Labels
    alone: Floats
    """The predictive density of each point in a new cluster."""
    size: Sizes
    mean: Floats
    """Of each cluster's points. The last row stays 0, which is m0."""
    scatter: Floats
    """About that mean; the lower triangle alone."""
    posteriors: Normals
    members: Labels
    shapes: Floats
    weights: Floats
    """The last three are scratch space: the first by point, the others by slot."""


def model_of(base: NormalInverseWishart, n: int) -> Model:
    psi0, d, size = base.psi0 / base.unit / base.unit[:, None], base.m0.size, np.arange(n + 1.0)
    empty = np.column_stack([psi0, np.zeros(d)])[None].copy()
    factorise(normals_in(empty), 0, np.zeros((1, d)), 0, np.full_like(empty, np.inf))
    log_step = log_predictive_constant(np.add(base.k0, size), np.add(base.nu0 + 1 - d, size), d)
    heights = np.exp([log_step, np.roll(log_step, 1)] - d / 2 * np.log(base.nu0 + size))
    log_evidence = np.cumsum(log_step) - log_step - base.nu0 / 2 * np.log(empty[0].diagonal()).sum()
    by_size = np.column_stack([*heights, log_evidence, gammaln(size - 0.5) - gammaln(0.5)])
    return Model(base.k0, base.nu0, np.ascontiguousarray(psi0), empty, np.ascontiguousarray(by_size))


def log_predictive_constant(kappa: Floats, freedom: Floats, d: int) -> Floats:
    """The log of a predictive density at its centre if |Ψ| = 1. It has ν + 1 − d degrees of freedom."""
    return np.log(poch(freedom / 2, d / 2)) + d / 2 * np.log(kappa / (np.pi * (kappa + 1)))


def clusters_of(model: Model, x: Floats, labels: Labels, room: int) -> Clusters:
    """With slots for `room` clusters, and two more for the halves of a split."""
    slots, (n, d) = room + 2, x.shape
    clusters = Clusters(
        x,
        labels,
        np.empty(n),
        np.zeros(slots, dtype=np.int64),
        np.zeros((slots + 1, d)),
        np.empty((slots, d, d)),
        normals_in(np.zeros((slots, d, d + 1))),
        np.empty(n, dtype=np.int32),
        np.empty((slots, 8)),
        np.empty(slots),
    )
    weigh_alone(model, clusters)
    return clusters


@lean_kernel
def weigh_alone(model: Model, clusters: Clusters) -> None:
    x, alone, empty, d = clusters.x, clusters.alone, model.empty, dimension(clusters.posteriors)
    peak = model.by_size[0, HEIGHT] * root_precision(empty, 0, d, model.nu0)
    c, power = model.k0 / (model.k0 + 1), (model.nu0 + 1) / 2
    for i in range(alone.size):
        alone[i] = peak * math.exp(-power * math.log(1 + c * distance(empty, 0, d, x, i)))


@lean_kernel
def summarise(model: Model, clusters: Clusters) -> int:
    """Relabel in order of appearance, compute each cluster afresh, and return their number."""
    labels, size = clusters.labels, clusters.size
    size.fill(-1)
    k = as_index(0)
    for i in range(labels.size):
        if size[labels[i]] < 0:
            size[labels[i]] = k
            k += 1
        labels[i] = size[labels[i]]
    recompute(model, clusters, k)
    return k


@lean_kernel
def recompute(model: Model, clusters: Clusters, slots: int) -> None:
    """The first `slots` clusters, from their points."""
    x, labels, _, size, mean, scatter, posteriors = clusters[:7]
    d = dimension(posteriors)
    size[:slots].fill(0)
    mean[:slots].fill(0.0)
    scatter[:slots].fill(0.0)
    for i in range(labels.size):
        size[labels[i]] += 1
        for a in range(d):
            mean[labels[i], a] += x[i, a]
    for j in range(slots):
        for a in range(d):
            mean[j, a] /= max(size[j], 1)
    for i in range(labels.size):
        j = labels[i]
        for a in range(d):
            offset = x[i, a] - mean[j, a]
            for b in range(a + 1):
                scatter[j, a, b] += offset * (x[i, b] - mean[j, b])
    for j in range(slots):
        pool(model, clusters, j, j, j)


@lean_kernel
def pool(model: Model, clusters: Clusters, one: int, two: int, slot: int) -> None:
    """Put in `slot` the posterior of clusters one and two together, which may be the same cluster.

    The gaps between the means, and to m0, can dwarf the scatter. They go in by updates, which lose no digits.
    """
    size, mean, scatter, posteriors = clusters.size, clusters.mean, clusters.scatter, clusters.posteriors
    tables, d = posteriors.tables, dimension(posteriors)
    for a in range(d):
        for b in range(a + 1):
            tables[slot, a, b] = model.psi0[a, b] + scatter[one, a, b] + (one != two) * scatter[two, a, b]
    factorise(posteriors, slot, mean, one, model.empty)
    kappa = float(size[one])
    if one != two:
        absorb(tables, slot, d, kappa, size[two], mean, two, posteriors.work)
        kappa += size[two]
    absorb(tables, slot, d, kappa, model.k0, mean, len(mean) - 1, posteriors.work)


@inlined
def log_evidence(model: Model, posteriors: Normals, j: int, size: int) -> float:
    """The log marginal likelihood of the `size` points in slot j."""
    log_precision = 0.0
    for a in range(dimension(posteriors)):
        log_precision += math.log(posteriors.tables[j, a, a])
    return model.by_size[size, LOG_EVIDENCE] + (model.nu0 + size) / 2 * log_precision


@inlined
def as_index(number: int) -> int:
    """numba compiles a kernel anew for each literal and each width of integer that it is called with."""
    return int(np.int64(number))


@inlined
def pick(weights: Floats, count: int, point: float) -> int:
    """The index at which the running sum of weights[:count] passes `point`, or `count` if it never does."""
    for j in range(count):
        point -= weights[j]
        if point < 0:
            return j
    return count


@inlined
def free_slot(size: Sizes, slots: int) -> int:
    for j in range(slots):
        if size[j] == 0:
            return j
    return slots
