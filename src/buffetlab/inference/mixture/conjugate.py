"""Normal-inverse-gamma algebra for the samplers, on data shifted and scaled so that m0 = 0 and b0 = 1.

A cluster is its size, its posterior centre m and its posterior rate b; κ = k0 + size and a = a0 + size/2.
Its predictive density is  height(size) b^(−1/2) (1 + c (y − m)²)^(−a − 1/2),  with c = κ / (2 b (κ + 1)).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import poch

from buffetlab.compiled import inlined, kernel

Floats = NDArray[np.float64]
Labels = NDArray[np.int32]


class Model(NamedTuple):
    y: Floats
    k0: float
    a0: float
    height: Floats
    """By cluster size."""
    alone: Floats
    """The predictive density of each y in a new cluster."""


class Clusters(NamedTuple):
    """A partition, with room for n clusters. `summarise` makes the last three agree with the labels."""

    labels: Labels
    size: NDArray[np.int64]
    centre: Floats
    rate: Floats


def standard_model(y: Floats, k0: float, a0: float) -> Model:
    size = np.arange(y.size + 1)
    height = poch(a0 + size / 2, 0.5) * np.sqrt((k0 + size) / (2 * np.pi * (k0 + size + 1)))
    return Model(y, k0, a0, height, prior_predictive(y, k0, a0))


def prior_predictive(y: Floats, k0: float, a0: float) -> Floats:
    c = k0 / (2 * (k0 + 1))
    return poch(a0, 0.5) * np.sqrt(c / np.pi) * np.exp(-(a0 + 0.5) * np.log1p(c * y * y))


def clusters_of(labels: Labels) -> Clusters:
    room = labels.size + 1
    return Clusters(labels, np.zeros(room, dtype=np.int64), np.zeros(room), np.ones(room))


@inlined
def joined(kappa: float, centre: float, rate: float, y: float) -> tuple[float, float]:
    """The centre and rate once y is added."""
    step = (y - centre) / (kappa + 1)
    return centre + step, rate + 0.5 * kappa * step * (y - centre)


@kernel
def log_evidence(k0: float, a0: float, size: int, rate: float) -> float:
    """The log marginal likelihood of a cluster, without its factor (2π)^(−size/2)."""
    a = a0 + size / 2
    return math.lgamma(a) - math.lgamma(a0) - a * math.log(rate) + 0.5 * math.log(k0 / (k0 + size))


@kernel
def draw_atom(
    rng: np.random.Generator, kappa: float, a: float, centre: float, rate: float
) -> tuple[float, float]:
    """A mean and a precision. With a tiny a0 the gamma draw can underflow, hence the floor."""
    precision = max(rng.standard_gamma(a) / rate, 1e-280)
    return centre + rng.standard_normal() / math.sqrt(kappa * precision), precision


@kernel
def summarise(model: Model, clusters: Clusters) -> int:
    """Relabel in order of appearance, compute each cluster afresh, and return their number."""
    labels, size, centre, rate = clusters
    y = model.y
    renamed = np.full(size.size, -1)
    k = 0
    for i in range(y.size):
        if renamed[labels[i]] < 0:
            renamed[labels[i]] = k
            size[k], centre[k] = 0, 0.0
            k += 1
        labels[i] = j = renamed[labels[i]]
        size[j] += 1
        centre[j] += y[i]
    for j in range(k):
        centre[j] /= model.k0 + size[j]
        rate[j] = 1 + 0.5 * model.k0 * centre[j] ** 2
    for i in range(y.size):
        rate[labels[i]] += 0.5 * (y[i] - centre[labels[i]]) ** 2
    return k


@kernel
def log_likelihood(model: Model, clusters: Clusters, k: int) -> float:
    """log p(y | partition), without its factor (2π)^(−n/2)."""
    total = 0.0
    for j in range(k):
        total += log_evidence(model.k0, model.a0, clusters.size[j], clusters.rate[j])
    return total


@inlined
def pick(weights: Floats, count: int, point: float) -> int:
    """The index at which the running sum of weights[:count] passes `point`, or `count` if it never does."""
    for j in range(count):
        point -= weights[j]
        if point < 0:
            return j
    return count


@inlined
def free_slot(size: NDArray[np.int64], slots: int) -> int:
    for j in range(slots):
        if size[j] == 0:
            return j
    return slots
