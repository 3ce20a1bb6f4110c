"""The retrospective sampler, which works on the sticks and never holds more of them than there are clusters.

A point moves to a stick that is in use or, with the share left, breaks a new one by Theorem 1. A stick that
loses its last point goes back into the share left. Nothing is truncated, and V(n, k) is not needed.
"""

import math

import numpy as np

from buffetlab.compiled import kernel
from buffetlab.inference.mixture.conjugate import (
    Clusters,
    Floats,
    Model,
    draw_atom,
    free_slot,
    joined,
    pick,
    summarise,
)
from buffetlab.inference.mixture.masses import Tilt, draw_components, log_opening, update_masses
from buffetlab.inference.mixture.record import Record, write_sweep
from buffetlab.inference.mixture.split_merge import attempts, split_or_merge
from buffetlab.kingman.sticks import next_step


@kernel
def run_on_sticks(
    model: Model,
    clusters: Clusters,
    tilt: Tilt,
    state: Floats,
    offers: Floats,
    rng: np.random.Generator,
    record: Record,
) -> None:
    """Fill the record with sweeps."""
    n = model.y.size
    components = np.empty((5, n + 1))
    k = summarise(model, clusters)
    for sweep in range(record.slots.size):
        for _ in range(attempts(n)):
            k = split_or_merge(
                model, clusters, k, log_opening(n, k, state), log_opening(n, k - 1, state), rng
            )
        update_masses(tilt, n, k, state, offers[sweep], rng)
        _reallocate(model, clusters, k, state, components, rng)
        k = summarise(model, clusters)
        write_sweep(record, sweep, model, clusters, k)


@kernel
def _reallocate(
    model: Model, clusters: Clusters, k: int, state: Floats, components: Floats, rng: np.random.Generator
) -> None:
    y, labels, size = model.y, clusters.labels, clusters.size
    left = draw_components(model, clusters, k, state, rng, components)
    stick, mean, precision = components[0], components[1], components[2]
    peak, weights = components[3], components[4]
    slots = k
    for j in range(slots):
        peak[j] = stick[j] * math.sqrt(precision[j] / (2 * math.pi))
    for i in range(y.size):
        j = labels[i]
        size[j] -= 1
        if size[j] == 0:
            left += stick[j]
            stick[j] = peak[j] = 0.0
        total = left * model.alone[i]
        for j in range(slots):
            weights[j] = peak[j] * math.exp(-0.5 * precision[j] * (y[i] - mean[j]) ** 2)
            total += weights[j]
        j = pick(weights, slots, rng.random() * total)
        if j == slots:
            j = free_slot(size, slots)
            slots = max(slots, j + 1)
            level, step = math.exp(-state[0]) / left, next_step(rng)
            stick[j] = left * step / (level + step)
            left *= level / (level + step)
            centre, rate = joined(model.k0, 0.0, 1.0, y[i])
            mean[j], precision[j] = draw_atom(rng, model.k0 + 1, model.a0 + 0.5, centre, rate)
            peak[j] = stick[j] * math.sqrt(precision[j] / (2 * math.pi))
            size[j] = 0
        size[j] += 1
        labels[i] = j
    # The share left underflows only when T does not fit in a float; then no stick was broken.
    if left > 0:
        state[1] = math.log(stick[:slots].sum()) - math.log(left)
