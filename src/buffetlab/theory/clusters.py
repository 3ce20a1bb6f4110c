"""The law of a 1/2-stable Poisson-Kingman partition: its Gibbs weights, and the number of its clusters."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, logsumexp

from buffetlab.base.errors import InputError, whole_number
from buffetlab.numerics import Floats
from buffetlab.numerics.parallel import progress_bar

# The weights V(n, k): a partition into sizes n_1, …, n_k has probability V(n, k) Π (1/2)_{n_j − 1}.
#
# Given T, with λ = 1/√(2T) and q = 2n − k − 1,
#
#     V(n, k) = 2^(n−k) λ^(k−1) H_q(λ),        H_q(λ) = ∫ w^(q−1) exp(−w²/2 − λw) dw / Γ(q).
#
# H_{q−1} = λ H_q + q H_{q+1} has positive terms alone, so it runs upwards in k without cancellation. What
# remains is one integral over T.


def log_gibbs_weights(prior: Any, n: int, depth: float) -> Iterator[float]:
    """log V(n, k) for k = 1, …, n, computed as they are asked for.

    The integral is fine where the prior density of T is within exp(−depth) of its highest, coarse elsewhere.
    """
    if n == 1:
        yield 0.0
    elif getattr(prior.mass, "b", None) == 0:
        yield from _pitman_yor(prior.mass.theta, n).tolist()
    else:
        yield from _mixed(*_quadrature(prior.mass.table.u, prior.mass.table.log_density, n, depth), n)


def _pitman_yor(theta: float, n: int) -> Floats:
    rising = np.cumsum(np.log(theta + np.arange(1, n) / 2))
    return np.concatenate([[0.0], rising]) - (gammaln(theta + n) - gammaln(theta + 1))


def _mixed(u: Floats, log_weights: Floats, n: int) -> Iterator[float]:
    lam = np.exp(-u / 2) / np.sqrt(2)
    log_h, ratio = _hermite(2 * n - 2, lam)
    terms = log_weights + log_h
    offset = (n - 1) * np.log(2)
    for k in range(1, n + 1):
        top = terms.max()
        terms -= top
        offset += top
        yield float(offset + np.log(np.exp(terms[terms > -40]).sum()))
        growth = lam + (2 * n - k - 1) * ratio
        terms += np.log(lam * growth / 2)
        ratio = 1 / growth


def _hermite(q: int, lam: Floats) -> tuple[Floats, Floats]:
    """log H_q(λ) and H_{q+1}/H_q, by the trapezium rule in log w about the integrand's peak."""
    peak = 2 * q / (lam + np.sqrt(lam**2 + 4 * q))
    # For small q the integrand has a long left tail and a steep right one.
    reach, step = (12, 0.5) if q > 50 else (30, 0.25)
    spacing = step / np.sqrt(q + peak**2)
    shift = spacing[:, None] * np.arange(-reach / step, 12 / step)
    w = peak[:, None] * np.exp(shift)
    exponent = q * shift - w * (w / 2 + lam[:, None])
    total = logsumexp(exponent, axis=1)
    mean = (w * np.exp(exponent - total[:, None])).sum(axis=1)
    return total + q * np.log(peak) + np.log(spacing) - gammaln(q), mean / q


def _quadrature(u: Floats, log_density: Floats, n: int, depth: float) -> tuple[Floats, Floats]:
    """Nodes and log weights in log T: the table, reduced to a two-point Gauss rule on each cell."""
    if u.size == 1:
        return u, np.zeros(1)
    gaps = np.diff(u)
    log_weights = log_density + np.log(np.convolve(gaps, [0.5, 0.5]))
    cell = np.floor(_cell_coordinate(u, log_density, n, depth))
    kept = np.isfinite(log_weights)
    u, log_weights = u[kept], log_weights[kept]
    _, first, cell = np.unique(cell[kept], return_index=True, return_inverse=True)
    top = np.maximum.reduceat(log_weights, first)
    weights = np.exp(log_weights - top[cell])
    total = np.add.reduceat(weights, first)
    weights /= total[cell]
    mean = np.add.reduceat(weights * u, first)
    centred = u - mean[cell]
    variance = np.add.reduceat(weights * centred * centred, first) + 1e-30
    lean = np.add.reduceat(weights * centred * centred * centred, first) / (2 * variance)
    far = np.copysign(np.abs(lean) + np.sqrt(lean**2 + variance), lean)
    near = -variance / far
    log_total = top + np.log(total / np.abs(far - near))
    return (
        np.concatenate([mean + far, mean + near]),
        np.concatenate([log_total + np.log(np.abs(near)), log_total + np.log(np.abs(far))]),
    )


def _cell_coordinate(u: Floats, log_density: Floats, n: int, depth: float) -> Floats:
    """Grows by 1 across a stretch of log T on which both the density and P(k clusters | T) change little."""
    lam = np.exp(-u[1:] / 2) / np.sqrt(2)
    share = 2 * lam / (lam + np.sqrt(lam**2 + 2 * n))
    spread = np.sqrt(n * share * np.maximum(1 - share, 0))
    floor = log_density.max() - depth
    gaps = np.diff(u)
    fall = np.minimum(np.abs(np.diff(np.maximum(log_density, floor))), n * gaps)
    steps = np.where(log_density[1:] > floor, (20 + 5 * spread) * gaps + 2 * fall, (1 + spread) * gaps)
    # Beyond this, all but certainly, there is one cluster.
    steps = np.where(u[1:] > np.log(n) + 50, gaps / 4, steps)
    return np.concatenate([[0.0], np.cumsum(steps)])


# The exact law of the number of clusters among n items, under a 1/2-stable Poisson-Kingman prior.

MAX_ITEMS = 10**6
DEPTH = 100.0
NEGLIGIBLE = np.log(1e-40)


def cluster_pmf(prior: Any, n: int) -> NDArray[np.float64]:
    """P(k clusters among n items) for k = 1, …, n. The upper tail is cut to 0 once it is below 1e-40.

    Parameters
    ----------
    prior : PoissonKingman
    n : int
        The number of items, up to a million.

    Examples
    --------
    >>> import buffetlab as bl
    >>> bl.cluster_pmf(bl.PoissonKingman.stable(), 3).round(3).tolist()
    [0.375, 0.375, 0.25]
    """
    n = whole_number("n", n)
    if n > MAX_ITEMS:
        raise InputError(f"n is limited to {MAX_ITEMS:,}, not {n:g}: simulate with prior.cluster_counts")
    k = np.arange(1, n + 1)
    # Σ Π (1/2)_{n_j − 1} over the partitions into k clusters.
    log_ways = gammaln(2 * n - k) - gammaln(k) - gammaln(n - k + 1) - (n - k) * np.log(4)
    pmf = np.zeros(n)
    reached = 0.0
    with progress_bar(n, "cluster law") as bar:
        for index, log_weight in enumerate(log_gibbs_weights(prior, n, DEPTH)):
            log_p = log_weight + log_ways[index]
            if reached > 1 - 1e-7 and log_p < NEGLIGIBLE:
                break
            pmf[index] = np.exp(log_p)
            reached += pmf[index]
            bar.update()
    return pmf


def expected_clusters(prior: Any, n: int) -> float:
    """The prior mean of the number of clusters among n items.

    Parameters
    ----------
    prior : PoissonKingman
    n : int
        The number of items, up to a million.

    Examples
    --------
    >>> import buffetlab as bl
    >>> round(bl.expected_clusters(bl.PoissonKingman.stable(), 82), 4)
    10.2023
    """
    pmf = cluster_pmf(prior, n)
    return float(pmf @ np.arange(1, pmf.size + 1) / pmf.sum())
