"""Exact distances from the limits of L_n, for constant weights, where L_n is Poisson."""

from collections.abc import Callable
from math import inf

import numpy as np
from scipy import optimize, special, stats

from buffetlab.numerics import Floats
from buffetlab.papers.weighted_ibp.setting import Setting
from buffetlab.theory.limit_theorems import Parameters

MOST_POINTS = 20_000
EXPONENTS = np.geomspace(0.5, 300, 23).tolist()


def required(b: Setting, measures: Callable[[Parameters, float], dict[str, float]]) -> float | None:
    """The n from which these distances are within tolerance."""

    def excess(exponent: float) -> float:
        found = measures(b.theory, round(10**exponent))
        return max(value / b.s.tolerances[key] for key, value in found.items()) - 1

    if not b.constant:
        return None
    # A distance can dip where an error changes sign, so two steps in a row must pass.
    failed = None
    passed: list[float] = []
    for exponent in EXPONENTS:
        if excess(exponent) > 0:
            failed, passed = exponent, []
        elif len(passed := [*passed, exponent]) == 2:
            break
    if not passed:
        return inf
    return 10 ** (
        passed[0] if failed is None else float(optimize.brentq(excess, failed, passed[0], xtol=0.01))
    )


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
