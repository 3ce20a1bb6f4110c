"""The collapsed sampler: Gibbs on the partition alone, with weights, atoms and total mass integrated out."""

import math

import numpy as np

from buffetlab.compiled import inlined, kernel
from buffetlab.inference.mixture.conjugate import (
    Clusters,
    Floats,
    Model,
    free_slot,
    joined,
    pick,
    summarise,
)
from buffetlab.inference.mixture.record import Record, write_sweep
from buffetlab.inference.mixture.split_merge import attempts, split_or_merge

TRIES = 3


@kernel
def run_collapsed(
    model: Model, clusters: Clusters, opening: Floats, rng: np.random.Generator, record: Record
) -> bool:
    """Fill the record with sweeps. False if k outgrew `opening`, which holds V(n, k + 1)/V(n, k) at k."""
    shapes = np.empty((6, model.y.size + 1))
    k = summarise(model, clusters)
    for sweep in range(record.slots.size):
        for _ in range(attempts(model.y.size)):
            if k >= opening.size:
                return False
            k = split_or_merge(model, clusters, k, math.log(opening[k]), math.log(opening[k - 1]), rng)
        if not _reallocate(model, clusters, k, opening, shapes, rng):
            return False
        k = summarise(model, clusters)
        write_sweep(record, sweep, model, clusters, k)
    return True


@inlined
def _describe(shapes: Floats, j: int, k0: float, a0: float, height: float, size: int, rate: float) -> None:
    """Cluster j's weight is peak / (1 + c d²)^power. Store these and the series' second and third terms."""
    power = a0 + (size + 1) / 2
    inverse = 1 / rate
    shapes[0, j] = max(size - 0.5, 0.0) * height * math.sqrt(inverse)
    shapes[1, j] = inverse * (k0 + size) / (2 * (k0 + size + 1))
    shapes[2, j] = power
    shapes[3, j] = power * (power - 1) / 2 if power >= 2 else 0.0
    shapes[4, j] = power * (power - 1) * (power - 2) / 6 if power >= 3 else 0.0


@kernel
def _reallocate(
    model: Model, clusters: Clusters, k: int, opening: Floats, shapes: Floats, rng: np.random.Generator
) -> bool:
    """Each point's cluster from its full conditional, by rejection.

    The binomial series of (1 + x)^power, cut at a degree ≤ power, is a lower bound. So the proposal costs no
    transcendental function, and only the cluster proposed needs a power. After TRIES failures all get one.
    """
    y, k0, a0, height, alone = model
    labels, size, centre, rate = clusters
    slots = k
    for j in range(slots):
        _describe(shapes, j, k0, a0, height[size[j]], size[j], rate[j])
    weights = shapes[5]
    for i in range(y.size):
        j = labels[i]
        size[j] -= 1
        if size[j] == 0:
            k -= 1
        else:
            step = (y[i] - centre[j]) / (k0 + size[j])
            rate[j] = max(rate[j] - 0.5 * (k0 + size[j] + 1) * step * (y[i] - centre[j]), 1.0)
            centre[j] -= step
        _describe(shapes, j, k0, a0, height[size[j]], size[j], rate[j])
        if k >= opening.size:
            return False
        new = opening[k] * alone[i]

        total = new
        for j in range(slots):
            x = shapes[1, j] * (y[i] - centre[j]) ** 2
            weights[j] = shapes[0, j] / (1 + x * (shapes[2, j] + x * (shapes[3, j] + x * shapes[4, j])))
            total += weights[j]
        for _ in range(TRIES):
            j = pick(weights, slots, rng.random() * total)
            if j == slots:
                break
            x = shapes[1, j] * (y[i] - centre[j]) ** 2
            if rng.random() * weights[j] < shapes[0, j] * math.exp(-shapes[2, j] * math.log(1 + x)):
                break
        else:
            total = new
            for j in range(slots):
                x = shapes[1, j] * (y[i] - centre[j]) ** 2
                weights[j] = shapes[0, j] * math.exp(-shapes[2, j] * math.log(1 + x))
                total += weights[j]
            j = pick(weights, slots, rng.random() * total)

        if j == slots:
            j = free_slot(size, slots)
            slots = max(slots, j + 1)
            size[j], centre[j], rate[j] = 0, 0.0, 1.0
            k += 1
        centre[j], rate[j] = joined(k0 + size[j], centre[j], rate[j], y[i])
        size[j] += 1
        labels[i] = j
        _describe(shapes, j, k0, a0, height[size[j]], size[j], rate[j])
    return True
