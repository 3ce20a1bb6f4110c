"""The retrospective sampler, which works on the sticks and never holds more of them than there are clusters.

A point moves to a stick that is in use or, with the share left, breaks a new one by Theorem 1. A stick that
loses its last point goes back into the share left. Nothing is truncated, and V(n, k) is not needed.
"""

import math

from buffetlab.inference.mixture.conjugate import Clusters, Model, as_index, free_slot, pick, summarise
from buffetlab.inference.mixture.masses import Tilt, break_stick, draw_components, log_opening, update_masses
from buffetlab.inference.mixture.normals import (
    Floats,
    absorb,
    copy_table,
    dimension,
    distance,
    draw_atom,
    root_precision,
)
from buffetlab.inference.mixture.record import Record, write_sweep
from buffetlab.inference.mixture.split_merge import attempts, split_or_merge
from buffetlab.inference.mixture.unrounding import Cells, unround
from buffetlab.numerics.compiled import lean_kernel
from buffetlab.numerics.draws import Stream, uniform


@lean_kernel
def run_on_sticks(
    model: Model,
    clusters: Clusters,
    cells: Cells,
    room: int,
    tilt: Tilt,
    state: Floats,
    offers: Floats,
    rng: Stream,
    record: Record,
) -> bool:
    """Fill the record with sweeps. False if k reached `room`."""
    n = clusters.labels.size
    k, written = summarise(model, clusters), as_index(0)
    for sweep in range(record.slots.size):
        for _ in range(attempts(n)):
            k = split_or_merge(
                model, clusters, k, log_opening(n, k, state), log_opening(n, k - 1, state), rng
            )
            if k >= room:
                return False
        update_masses(tilt, n, k, state, offers[sweep], rng)
        if not _reallocate(model, clusters, k, state, room, rng):
            return False
        if cells.rate > 0 and uniform(rng) < cells.rate:
            unround(model, clusters, cells, rng)
        k = summarise(model, clusters)
        written = write_sweep(record, sweep, written, model, clusters, k)
    return True


@lean_kernel
def _reallocate(model: Model, clusters: Clusters, k: int, state: Floats, room: int, rng: Stream) -> bool:
    x, labels, alone, size, _, _, atoms, _, shapes, weights = clusters
    tables, d = atoms.tables, dimension(atoms)
    stick, peak = shapes[:, 0], shapes[:, 1]
    left = draw_components(model, atoms, size[:k], state, rng, stick)
    slots = k
    for j in range(slots):
        peak[j] = stick[j] * root_precision(tables, j, d, 1 / (2 * math.pi))
    for i in range(labels.size):
        j = labels[i]
        size[j] -= 1
        if size[j] == 0:
            left += stick[j]
            stick[j] = peak[j] = 0.0
        # As in the collapsed sampler, a cut series bounds each weight until a rejection calls for it.
        held = 0.0
        for j in range(slots):
            w = distance(tables, j, d, x, i) / 2
            weights[j] = peak[j] / (1 + w * (1 + w * (1 / 2 + w * (1 / 6))))
            held += weights[j]
        while True:
            j = pick(weights, slots, uniform(rng) * (held + left * alone[i]))
            if j == slots:
                break
            bound, weights[j] = weights[j], peak[j] * math.exp(-distance(tables, j, d, x, i) / 2)
            if uniform(rng) * bound < weights[j]:
                break
            held = weights[:slots].sum()
        if j == slots:
            j = free_slot(size, slots)
            slots = max(slots, j + 1)
            if slots >= room:
                return False
            stick[j], left, _ = break_stick(left, math.exp(-state[0]) / left, rng)
            copy_table(model.empty, 0, tables, j, d)
            absorb(tables, j, d, model.k0, 1.0, x, i, atoms.work)
            draw_atom(atoms, j, model.k0 + 1, model.nu0 + 1, rng)
            peak[j] = stick[j] * root_precision(tables, j, d, 1 / (2 * math.pi))
            size[j] = 0
        size[j] += 1
        labels[i] = j
    # The share left underflows only when T does not fit in a float; then no stick was broken.
    if left > 0:
        state[1] = math.log(stick[:slots].sum()) - math.log(left)
    return True
