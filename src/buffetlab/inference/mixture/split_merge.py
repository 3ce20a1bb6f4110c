"""A split-merge move by sequential allocation. Moving one point at a time is too slow for large clusters."""

import math

import numpy as np

from buffetlab.compiled import inlined, kernel
from buffetlab.inference.mixture.conjugate import Clusters, Model, joined, log_evidence, summarise


@inlined
def attempts(n: int) -> int:
    """In one sweep. The more points there are, the more of the mixing falls to this move."""
    return 1 + min(n // 1000, 7)


@kernel
def split_or_merge(
    model: Model, clusters: Clusters, k: int, up: float, down: float, rng: np.random.Generator
) -> int:
    """Two random points: split their cluster between them, or merge their two. Returns the new k.

    `up` and `down` are the logs of V(n, k + 1)/V(n, k) and of V(n, k)/V(n, k − 1).
    """
    y, k0, a0 = model.y, model.k0, model.a0
    labels, size, centre, rate = clusters
    n = y.size
    if n == 1:
        return k
    first = int(rng.random() * n)
    second = (first + 1 + int(rng.random() * (n - 1))) % n
    one, two = labels[first], labels[second]
    splitting = one == two
    threshold = -rng.standard_exponential()
    whole = _log_mass(k0, a0, size[one], rate[one])
    if not splitting:
        parts = whole + _log_mass(k0, a0, size[two], rate[two]) + down
        kappa_one, kappa_two = k0 + size[one], k0 + size[two]
        middle = (kappa_one * centre[one] + kappa_two * centre[two]) / (kappa_one + size[two])
        between = kappa_one * (centre[one] - middle) ** 2 + kappa_two * (centre[two] - middle) ** 2
        merged_rate = max(rate[one] + rate[two] - 1 + 0.5 * (between - k0 * middle**2), 1.0)
        threshold -= _log_mass(k0, a0, size[one] + size[two], merged_rate) - parts
        # The reverse proposal's probability is at most 1, so most merges fail here, at no cost.
        if threshold > 0:
            return k

    members = np.empty(n, dtype=np.int64)
    count = 0
    for i in range(n):
        if (labels[i] == one or labels[i] == two) and i != first and i != second:
            place = int(rng.random() * (count + 1))
            members[count] = members[place]
            members[place] = i
            count += 1

    size_a = size_b = 1
    centre_a, rate_a = joined(k0, 0.0, 1.0, y[first])
    centre_b, rate_b = joined(k0, 0.0, 1.0, y[second])
    log_proposal = 0.0
    for i in members[:count]:
        next_a, next_b = (
            joined(k0 + size_a, centre_a, rate_a, y[i]),
            joined(k0 + size_b, centre_b, rate_b, y[i]),
        )
        odds = (size_b - 0.5) * model.height[size_b] / ((size_a - 0.5) * model.height[size_a])
        odds *= math.sqrt(rate_a / rate_b) * math.exp(
            (a0 + (size_a + 1) / 2) * math.log(next_a[1] / rate_a)
            - (a0 + (size_b + 1) / 2) * math.log(next_b[1] / rate_b)
        )
        if rng.random() * (1 + odds) < 1 if splitting else labels[i] == one:
            log_proposal -= math.log(1 + odds)
            size_a += 1
            centre_a, rate_a = next_a
        else:
            log_proposal -= math.log(1 + 1 / odds)
            size_b += 1
            centre_b, rate_b = next_b
            if splitting:
                labels[i] = k
        if not splitting and log_proposal < threshold:
            return k

    if splitting:
        parts = _log_mass(k0, a0, size_a, rate_a) + _log_mass(k0, a0, size_b, rate_b) + up
        if parts - whole - log_proposal > threshold:
            labels[second] = k
            return summarise(model, clusters)
    for i in members[:count]:
        labels[i] = one
    labels[second] = one
    return k if splitting else summarise(model, clusters)


@kernel
def _log_mass(k0: float, a0: float, size: int, rate: float) -> float:
    """A cluster's factor in the posterior: (1/2)_{size − 1} times its marginal likelihood."""
    return math.lgamma(size - 0.5) - math.lgamma(0.5) + log_evidence(k0, a0, size, rate)
