"""Exact distances from the limits of L_n, for constant weights, where L_n is Poisson."""

import numpy as np
from scipy import special, stats

from buffetlab.theory.dishes import Floats, Parameters

MOST_POINTS = 20_000


def lln_distances(theory: Parameters, n: float) -> dict[str, float]:
    """E|L_n / (λ a_n) − 1|."""
    mean, centre = _means(theory, n)
    law, floor = stats.poisson(mean), np.floor(centre)
    return {
        "relative": float((centre - mean) * (2 * law.cdf(floor) - 1) + 2 * mean * law.pmf(floor)) / centre
    }


def clt_distances(theory: Parameters, n: float) -> dict[str, float]:
    """Theorem 5's standardised statistic against N(0, 1)."""
    mean, centre = _means(theory, n)
    counts, cdf = _lattice(mean, least=0)
    return _from_normal((counts - centre) / np.sqrt(centre), cdf)


def estimator_distances(theory: Parameters, n: float) -> dict[str, float]:
    """The standardised β̂, given L_n > 0, against N(0, 1)."""
    mean, centre = _means(theory, n)
    counts, cdf = _lattice(mean, least=1)
    return _from_normal(np.sqrt(centre) * np.log(counts / centre), cdf)


def _means(theory: Parameters, n: float) -> tuple[float, float]:
    return theory.expected_dishes(n), theory.limit * float(theory.norming(n))


def _lattice(mean: float, least: int) -> tuple[Floats, Floats]:
    """Counts within ten sd, and their cdf given L ≥ least. Thinning moves a distance by under 1e-3."""
    reach = 10 * np.sqrt(mean) + 10
    step = max(1.0, np.floor(2 * reach / MOST_POINTS))
    counts = np.arange(max(least, np.floor(mean - reach)), mean + reach, step)
    return counts, 1 - stats.poisson.sf(counts, mean) / stats.poisson.sf(least - 1, mean)


def _from_normal(values: Floats, cdf: Floats) -> dict[str, float]:
    chances, normal = np.diff(cdf, prepend=0.0), special.ndtr(values)
    mean = float(chances @ values)
    return {
        "ks": float(max((cdf - normal).max(), (normal - cdf + chances).max())),
        "variance": abs(float(chances @ (values - mean) ** 2) - 1),
        "mean": abs(mean),
    }
