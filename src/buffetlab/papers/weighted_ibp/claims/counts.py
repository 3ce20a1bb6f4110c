"""The limits of L_n, with their exact moments and constants, and exact distances where L_n is Poisson."""

from collections.abc import Callable
from math import expm1, inf, isfinite, log, sqrt
from typing import Any

import numpy as np
from scipy import optimize, special, stats

import buffetlab as bl
from buffetlab.engine.measures import squared_deviations
from buffetlab.models.weights import Constant
from buffetlab.numerics import Floats
from buffetlab.papers.weighted_ibp.claims.setting import Setting
from buffetlab.theory.limit_theorems import Parameters
from buffetlab.theory.moments import Exact

# Half the 1% by which a variance is meant to be caught.
VARIANCE_TOLERANCE = 0.005
# In standard deviations: a tenth of the tolerance for a simulated mean.
CENTRING_TOLERANCE = 0.01


def norming(s: Setting, n: float) -> float:
    return float(s.theory.norming(n))


def earlier(n: float) -> float:
    return float(round(sqrt(n)))


def growth(s: Setting, n: float, share: float = 1.0) -> tuple[float, float, float]:
    """E(L_n − L_m), its error and a_n − a_m, for m near √n. In such differences a constant term cancels."""
    m = earlier(n)
    between = s.exact.dishes_gained(m, n)
    gain = log(n / m) if s.beta == 0 else -(n**s.beta) * expm1(s.beta * log(m / n))
    return share * between.value, share * between.error, gain


def limit_constant(s: Setting, limit: float, counts: Any, share: float = 1.0) -> bl.Constant:
    def computed(n: float) -> tuple[float, float]:
        mean, error, gain = growth(s, n, share)
        return mean / gain, error / gain

    simulated = np.diff(counts[:, -2:])[:, 0] / np.diff(s.theory.norming(s.n[-2:]))
    return bl.Constant("λ" if share == 1 else "m(B) λ", limit, computed, simulated)


def centring_constant(s: Setting, limit: float, share: float = 1.0) -> bl.Constant:
    """(E L_n − λ a_n)/√(λ a_n), by the Stolz-Cesàro theorem."""

    def computed(n: float) -> tuple[float, float]:
        mean, error, gain = growth(s, n, share)
        root_gain = sqrt(limit) * gain / (sqrt(norming(s, n)) + sqrt(norming(s, earlier(n))))
        return (mean - limit * gain) / root_gain, (error + 1e-14 * mean) / root_gain

    return bl.Constant(
        "the centring of L_n" if share == 1 else "the centring of L_n(B)",
        0.0,
        computed,
        tolerance=CENTRING_TOLERANCE,
    )


def count_moments(s: Setting, n: float, share: float = 1.0) -> bl.Moments:
    """Of the dishes in a set of base measure `share`, each of which falls there by a coin of its own."""
    mean, variance, mean_error, variance_error = s.exact.dishes(n)
    thinned = share**2 * variance + share * (1 - share) * mean
    # One weight from a power tail can stop all later births.
    jump = 1.0 if isfinite(s.heaviest) else max(share * mean, 1.0)
    return bl.Moments(share * mean, thinned, share * mean_error, variance_error + mean_error, jump=jump)


def scaled(moments: bl.Moments, centre: float, factor: float) -> bl.Moments:
    """The moments of factor · (X − centre)."""
    mean, variance, mean_error, variance_error = moments[:4]
    slack = mean_error + 1e-15 * abs(centre)
    return bl.Moments(
        factor * (mean - centre),
        factor**2 * variance,
        factor * slack,
        factor**2 * variance_error,
        jump=factor * moments.jump,
    )


def has_converging_variance(s: Setting) -> bool:
    """Under a tail index a < 2, rare paths add n^(2β + 1 − a) to Var L_n. The CLT does not see them."""
    return isfinite(s.theory.q) or s.beta < s.tail_index - 1 < inf


def strong_law(s: Setting, limit: float, column: str = "L", share: float = 1.0) -> bl.Claim:
    return bl.converges_to(
        "the strong law",
        s[column] / s.theory.norming(s.n),
        limit,
        almost_surely=(s[f"{column}_low"], s[f"{column}_high"]),
        constants=[limit_constant(s, limit, s[column], share)],
        given=followed(s, column),
    )


def followed(s: bl.Samples, column: str) -> Any:
    return ~np.isnan(s[f"{column}_low"][:, -1])


def clt(
    s: Setting,
    limit: float,
    column: str = "L",
    share: float = 1.0,
    variance: float | None = None,
    **keywords: Any,
) -> bl.Claim:
    """√a_n (L_n/a_n − limit) → N(0, variance), which by Theorem 5 is the limit again."""
    stated = limit if variance is None else variance
    statistic = (s[column] - limit * s.theory.norming(s.n)) / np.sqrt(s.theory.norming(s.n))

    def moments(n: float) -> bl.Moments:
        return scaled(count_moments(s, n, share), limit * norming(s, n), norming(s, n) ** -0.5)

    def variance_gain(n: float) -> tuple[float, float]:
        late, early, gain = count_moments(s, n, share), count_moments(s, earlier(n), share), growth(s, n)[2]
        return (late.variance - early.variance) / gain, (late.variance_error + early.variance_error) / gain

    constants = [limit_constant(s, limit, s[column], share), centring_constant(s, limit, share)]
    if has_converging_variance(s):
        name, last = f"the variance of {'L_n' if share == 1 else 'L_n(B)'} over a_n", statistic[:, -1]
        constants.append(
            bl.Constant(name, stated, variance_gain, squared_deviations(last), VARIANCE_TOLERANCE * stated)
        )
        keywords["moments"] = moments
    return bl.converges_in_law(
        "the CLT", statistic, stats.norm(0, sqrt(stated)), constants=constants, **keywords
    )


def estimator_law(
    s: Setting, limit: float, variance: float
) -> tuple[Any, Callable[[float], bl.Moments] | None, list[bl.Constant]]:
    """√a_n log n (β̂ − its centre) = √a_n log(L_n/(λ a_n)), its moments given L_n > 0, its constants."""
    a = s.theory.norming(s.n)
    statistic = np.sqrt(a) * np.log(np.where(s["L"] > 0, s["L"], np.nan) / (limit * a))
    constants = [limit_constant(s, limit, s["L"]), centring_constant(s, limit)]
    # The logarithm of a count that one huge weight has stopped is far out, whatever the tail index.
    if not s.beta < s.tail_index - 1 or not has_converging_variance(s):
        return statistic, None, constants

    def moments(n: float) -> bl.Moments:
        mean = s.exact.dishes(n).mean
        jump = log(2) / max(mean, 1.0) if isfinite(s.heaviest) else log(2 + mean)
        return scaled(
            bl.Moments(*s.exact.log_dishes(n), jump=jump), log(limit * norming(s, n)), sqrt(norming(s, n))
        )

    def computed(n: float) -> tuple[float, float]:
        both = [s.exact.log_dishes(k) for k in (n, earlier(n))]
        precision = 1 / both[0].variance - 1 / both[1].variance
        value = growth(s, n)[2] / precision
        return value, abs(value / precision) * sum(
            each.variance_error / each.variance / each.variance for each in both
        )

    last = statistic[:, -1][s["L"][:, -1] > 0]
    squares = squared_deviations(last)
    spread = bl.Constant("the variance of β̂", variance, computed, squares, VARIANCE_TOLERANCE * variance)
    return statistic, moments, [*constants, spread]


# Exact distances from the limits of L_n, for constant weights, where L_n is Poisson.

MOST_POINTS = 20_000
EXPONENTS = np.geomspace(0.5, 300, 23).tolist()


def required(s: Setting, measures: Callable[[Parameters, float], dict[str, float]]) -> float | None:
    """The n from which these distances are within tolerance."""

    def excess(exponent: float) -> float:
        found = measures(s.theory, round(10**exponent))
        return max(value / s.tolerances[key] for key, value in found.items()) - 1

    if not s.constant:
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
    return expected_dishes(theory, n), theory.limit * float(theory.norming(n))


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


def expected_dishes(theory: Parameters, n: float) -> float:
    """E L_n when every weight is r."""
    return Exact(theory.alpha, theory.beta, theory.c, Constant(theory.r)).dishes_gained(0, n).value
