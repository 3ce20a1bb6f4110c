"""A split-merge move by sequential allocation. Moving one point at a time is too slow for large clusters."""

import math

from buffetlab.inference.mixture.conjugate import (
    HEIGHT,
    LOG_PRIOR,
    Clusters,
    Labels,
    Model,
    as_index,
    log_evidence,
    pool,
    summarise,
)
from buffetlab.inference.mixture.normals import (
    Normals,
    absorb,
    copy_table,
    dimension,
    distance,
    root_precision,
)
from buffetlab.numerics.compiled import inlined, lean_kernel
from buffetlab.numerics.draws import Stream, exponential, uniform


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
