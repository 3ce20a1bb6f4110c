"""The collapsed sampler: Gibbs on the partition alone, with weights, atoms and total mass integrated out."""

import math

from buffetlab.inference.mixture.conjugate import (
    HEIGHT,
    HEIGHT_WITHOUT,
    Clusters,
    Model,
    as_index,
    free_slot,
    pick,
    recompute,
    summarise,
)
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
from buffetlab.numerics.compiled import inlined, lean_kernel
from buffetlab.numerics.draws import Stream, uniform

PEAK, SCALE, POWER, SECOND, THIRD, PEAK_WITHOUT, SCALE_WITHOUT = range(7)
"""The columns of `Clusters.shapes`."""
CANCELLING = 1e-6
"""If taking a point out shrinks |Ψ| by more than this, too few digits are left, and Ψ is computed afresh."""


@lean_kernel
def run_collapsed(
    model: Model, clusters: Clusters, cells: Cells, opening: Floats, rng: Stream, record: Record
) -> bool:
    """Fill the record with sweeps. False if k outgrew `opening`, which holds V(n, k + 1)/V(n, k) at k."""
    k, written = summarise(model, clusters), as_index(0)
    for sweep in range(record.slots.size):
        for _ in range(attempts(clusters.labels.size)):
            if k >= opening.size:
                return False
            k = split_or_merge(model, clusters, k, math.log(opening[k]), math.log(opening[k - 1]), rng)
        slots = _reallocate(model, clusters, k, opening, rng)
        if slots == 0:
            return False
        if cells.rate > 0 and uniform(rng) < cells.rate:
            for j in range(slots):
                if clusters.size[j] > 0:
                    size = clusters.size[j]
                    draw_atom(clusters.posteriors, j, model.k0 + size, model.nu0 + size, rng)
            unround(model, clusters, cells, rng)
        k = summarise(model, clusters)
        written = write_sweep(record, sweep, written, model, clusters, k)
    return True


@inlined
def _describe(
    shapes: Floats, tables: Floats, j: int, d: int, k0: float, nu0: float, by_size: Floats, size: int
) -> None:
    """At distance q, cluster j's weight is peak (1 + scale q)^(−power) for a point outside it.

    For a point inside it, which must first be taken out, it is peak′ (1 − scale′ q)^(power − 1).
    """
    kappa, power = k0 + size, (nu0 + size + 1) / 2
    root = root_precision(tables, j, d, nu0 + size)
    shapes[j, PEAK] = max(size - 0.5, 0.0) * by_size[size, HEIGHT] * root
    shapes[j, SCALE] = kappa / (kappa + 1)
    shapes[j, POWER] = power
    shapes[j, SECOND] = power * (power - 1) / 2 if power >= 2 else 0.0
    shapes[j, THIRD] = power * (power - 1) * (power - 2) * (1 / 6) if power >= 3 else 0.0
    shapes[j, PEAK_WITHOUT] = max(size - 1.5, 0.0) * by_size[size, HEIGHT_WITHOUT] * root
    shapes[j, SCALE_WITHOUT] = kappa / (k0 + (size - 1))


@lean_kernel
def _reallocate(model: Model, clusters: Clusters, k: int, opening: Floats, rng: Stream) -> int:
    """Each point's cluster from its full conditional. Returns the slots in use, or 0 if they ran out.

    The binomial series of (1 + z)^power, cut at a degree ≤ power, is a lower bound, and so is any cut of
    that of (1 − taken)^(−power) for the point's own cluster. So a proposal costs no transcendental function.
    If it is rejected, its bound gives way to its true weight and the draw is repeated. No cluster is changed
    unless the point moves.
    """
    k0, nu0, _, empty, by_size = model
    x, labels, alone, size, _, _, posteriors, _, shapes, weights = clusters
    tables, work, d = posteriors.tables, posteriors.work, dimension(posteriors)
    slots = k
    for j in range(slots):
        _describe(shapes, tables, j, d, k0, nu0, by_size, size[j])
    for i in range(labels.size):
        if k >= opening.size:
            return 0
        own = as_index(labels[i])
        taken, power = shapes[own, SCALE_WITHOUT] * distance(tables, own, d, x, i), shapes[own, POWER] - 1
        left = max(1 - taken, 0.0)
        series = 1 + power * taken * (1 + (power + 1) * taken * (1 / 2 + (power + 2) * taken * (1 / 6)))
        stay, others = shapes[own, PEAK_WITHOUT] / series, 0.0
        # Set aside while the others are weighed, so that their loop has no test.
        own_peak, shapes[own, PEAK] = shapes[own, PEAK], 0.0
        for j in range(slots):
            z = shapes[j, SCALE] * distance(tables, j, d, x, i)
            series = 1 + z * (shapes[j, POWER] + z * (shapes[j, SECOND] + z * shapes[j, THIRD]))
            weights[j] = shapes[j, PEAK] / series
            others += weights[j]
        shapes[own, PEAK] = own_peak
        new = opening[k - (size[own] == 1)] * alone[i]

        while True:
            point = uniform(rng) * (stay + others + new) - stay
            if point < 0:
                j, level = own, uniform(rng) * stay
                if _below(level, shapes[own, PEAK_WITHOUT], taken / left, power):
                    break
                stay = _weight(shapes[own, PEAK_WITHOUT], taken / left, power)
                continue
            j = pick(weights, slots, point)
            if j == slots:
                break
            z = shapes[j, SCALE] * distance(tables, j, d, x, i)
            if _below(uniform(rng) * weights[j], shapes[j, PEAK], z, shapes[j, POWER]):
                break
            weights[j] = _weight(shapes[j, PEAK], z, shapes[j, POWER])
            others = weights[:slots].sum()

        if j == own or (j == slots and size[own] == 1):
            continue
        if j == slots:
            j = free_slot(size, slots)
            slots = max(slots, j + 1)
            size[j] = 0
            copy_table(empty, 0, tables, j, d)
            k += 1
        labels[i] = j
        absorb(tables, j, d, k0 + size[j], 1.0, x, i, work)
        size[j] += 1
        size[own] -= 1
        if size[own] == 0:
            k -= 1
        elif left > CANCELLING:
            absorb(tables, own, d, k0 + size[own] + 1, -1.0, x, i, work)
        else:
            recompute(model, clusters, slots)
        _describe(shapes, tables, j, d, k0, nu0, by_size, size[j])
        _describe(shapes, tables, own, d, k0, nu0, by_size, size[own])
    return slots


@inlined
def _weight(peak: float, z: float, power: float) -> float:
    return peak * math.exp(-power * math.log(1 + z))


@inlined
def _below(level: float, peak: float, z: float, power: float) -> bool:
    """Whether `level` is below that weight. Most often a cubic lower bound of exp(−power z) settles it."""
    w = power * z
    return level < peak * (1 - w * (1 - w * (1 / 2 - w * (1 / 6)))) or level < _weight(peak, z, power)
