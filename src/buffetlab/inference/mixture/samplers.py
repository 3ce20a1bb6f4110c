"""The two samplers of partitions, collapsed and on the sticks, after the two moves that they share."""

import math
from typing import NamedTuple

from buffetlab.inference.mixture.conjugate import (
    HEIGHT,
    HEIGHT_WITHOUT,
    LOG_PRIOR,
    Clusters,
    Labels,
    Model,
    Record,
    Tilt,
    as_index,
    break_stick,
    draw_components,
    free_slot,
    log_evidence,
    log_opening,
    pick,
    pool,
    recompute,
    summarise,
    update_masses,
    weigh_alone,
    write_sweep,
)
from buffetlab.inference.mixture.normals import (
    NormalInverseWishart,
    Normals,
    absorb,
    copy_table,
    dimension,
    distance,
    draw_atom,
    residual,
    root_precision,
)
from buffetlab.numerics import Floats
from buffetlab.numerics.compiled import inlined, lean_kernel
from buffetlab.numerics.draws import Stream, exponential, uniform

# A split-merge move by sequential allocation. Moving one point at a time is too slow for large clusters.


@inlined
def attempts(n: int) -> int:
    """In one sweep. The more points there are, the more of the mixing falls to this move."""
    return 1 + min(n // 1000, 7)


@lean_kernel
def split_or_merge(model: Model, clusters: Clusters, k: int, up: float, down: float, rng: Stream) -> int:
    """Two random points: split their cluster between them, or merge their two. Returns the new k.

    `up` and `down` are the logs of V(n, k + 1)/V(n, k) and of V(n, k)/V(n, k − 1).
    """
    labels, size, posteriors = clusters.labels, clusters.size, clusters.posteriors
    n = labels.size
    if n == 1:
        return k
    first = int(uniform(rng) * n)
    second = (first + 1 + int(uniform(rng) * (n - 1))) % n
    one, two = as_index(labels[first]), as_index(labels[second])
    splitting = one == two
    threshold = -exponential(rng)
    whole = _log_mass(model, posteriors, one, size[one])
    if not splitting:
        parts = whole + _log_mass(model, posteriors, two, size[two]) + down
        pool(model, clusters, one, two, k)
        threshold -= _log_mass(model, posteriors, k, size[one] + size[two]) - parts
        # The reverse proposal's probability is at most 1, so most merges fail here, at no cost.
        if threshold > 0:
            return k

    members = clusters.members
    members[0], members[1], count = first, second, 2
    for i in range(n):
        if (labels[i] == one or labels[i] == two) and i != first and i != second:
            place = 2 + int(uniform(rng) * (count - 1))
            members[count] = members[place]
            members[place] = i
            count += 1

    log_proposal = _allocate(model, clusters, members[:count], k, -math.inf if splitting else threshold, rng)
    if splitting:
        parts = _log_mass(model, posteriors, k, size[k]) + _log_mass(model, posteriors, k + 1, size[k + 1])
        if parts + up - whole - log_proposal > threshold:
            return summarise(model, clusters)
    elif not log_proposal >= threshold:
        return k
    for place in range(count):
        labels[members[place]] = one
    return k if splitting else summarise(model, clusters)


@lean_kernel
def _allocate(model: Model, clusters: Clusters, members: Labels, k: int, least: float, rng: Stream) -> float:
    """Deal the members to slots k and k + 1 in turn, and return the log probability of the deal.

    Members of one cluster are dealt at random, and the second half gets the label k. Members of two are dealt
    as they stand, until the log probability falls below `least`.
    """
    k0, nu0, _, empty, by_size = model
    x, labels, _, size, _, _, posteriors, _, _, _ = clusters
    tables, work, d = posteriors.tables, posteriors.work, dimension(posteriors)
    one = labels[members[0]]
    splitting = one == labels[members[1]]
    for j in (k, k + 1):
        copy_table(empty, 0, tables, j, d)
        size[j] = 0
    # The probability is exp(log_proposal) / against, which spares most points a logarithm.
    log_proposal, against, peak, other_peak = 0.0, 1.0, 0.0, 0.0
    for place in range(members.size):
        i, second = members[place], place == 1
        if place > 1:
            exponent = 0.0
            for j in (k, k + 1):
                z = distance(tables, j, d, x, i) * ((k0 + size[j]) / (k0 + size[j] + 1))
                exponent = (nu0 + size[j] + 1) / 2 * math.log(1 + z) - exponent
            odds = other_peak / peak * math.exp(-exponent)
            second = uniform(rng) * (1 + odds) >= 1 if splitting else labels[i] != one
            against *= 1 + (1 / odds if second else odds)
            if against > 1e3:
                log_proposal, against = log_proposal - math.log(against), 1.0
                if log_proposal < least:
                    break
        j = k + second
        absorb(tables, j, d, k0 + size[j], 1.0, x, i, work)
        size[j] += 1
        grown = (size[j] - 0.5) * by_size[size[j], HEIGHT] * root_precision(tables, j, d, nu0 + size[j])
        peak, other_peak = (peak, grown) if second else (grown, other_peak)
        if splitting and second:
            labels[i] = k
    return log_proposal - math.log(against)


@lean_kernel
def _log_mass(model: Model, posteriors: Normals, j: int, size: int) -> float:
    """A cluster's factor in the posterior: (1/2)_{size − 1} times its marginal likelihood."""
    return model.by_size[size, LOG_PRIOR] + log_evidence(model, posteriors, j, size)


# The Gibbs step for rounded values: each is redrawn within its cell, given its cluster's normal law.


class Cells(NamedTuple):
    low: Floats
    high: Floats
    """Both of shape (n, d), and equal where a value is exact."""
    rate: float
    """The share of sweeps that take this step."""


def cells_of(base: NormalInverseWishart, low: Floats, high: Floats) -> Cells:
    """On the samplers' scale. Values that can move little, beside a cluster's width, are moved less often."""
    low, high = base.standardised(low), base.standardised(high)
    widest = float((high - low).max()) * math.sqrt(base.nu0)
    return Cells(low, high, min(max(widest / 3, 0.05), 1.0) if widest else 0.0)


@lean_kernel
def unround(model: Model, clusters: Clusters, cells: Cells, rng: Stream) -> None:
    """A slice step for each coordinate, which needs no search: the slice of a normal is known.

    The clusters' slots must hold normal laws, as `draw_atom` leaves them.
    """
    x, labels, low, high = clusters.x, clusters.labels, cells.low, cells.high
    tables, errors, d = clusters.posteriors.tables, clusters.posteriors.work, dimension(clusters.posteriors)
    for i in range(labels.size):
        j = labels[i]
        for a in range(d):
            errors[a] = residual(tables, j, a, d, x, i)
        for b in range(d):
            if low[i, b] == high[i, b]:
                continue
            precision = tables[j, b, b]
            pull = precision * errors[b]
            for a in range(b + 1, d):
                precision += tables[j, a, a] * tables[j, a, b] ** 2
                pull += tables[j, a, a] * tables[j, a, b] * errors[a]
            offset = pull / precision
            reach = math.sqrt(offset**2 + 2 * exponential(rng) / precision)
            least, most = max(low[i, b] - x[i, b], -offset - reach), min(high[i, b] - x[i, b], reach - offset)
            step = least + (most - least) * uniform(rng)
            x[i, b] += step
            for a in range(b + 1, d):
                errors[a] += tables[j, a, b] * step
    weigh_alone(model, clusters)


# The collapsed sampler: Gibbs on the partition alone, with weights, atoms and total mass integrated out.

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


# The retrospective sampler, which works on the sticks and never holds more of them than there are clusters.
#
# A point moves to a stick that is in use or, with the share left, breaks a new one by Theorem 1. A stick that
# loses its last point goes back into the share left. Nothing is truncated, and V(n, k) is not needed.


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
        if not _reallocate_on_sticks(model, clusters, k, state, room, rng):
            return False
        if cells.rate > 0 and uniform(rng) < cells.rate:
            unround(model, clusters, cells, rng)
        k = summarise(model, clusters)
        written = write_sweep(record, sweep, written, model, clusters, k)
    return True


@lean_kernel
def _reallocate_on_sticks(
    model: Model, clusters: Clusters, k: int, state: Floats, room: int, rng: Stream
) -> bool:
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
