"""The limits of L_n, each with its exact moments and its constants."""

from collections.abc import Callable
from math import expm1, inf, isfinite, log, sqrt
from typing import Any

import numpy as np
from scipy import stats

import buffetlab as bl
from buffetlab.evidence.measures import squared_deviations
from buffetlab.papers.weighted_ibp.setting import Setting

# Half the 1% by which a variance is meant to be caught.
VARIANCE_TOLERANCE = 0.005
# In standard deviations: a tenth of the tolerance for a simulated mean.
CENTRING_TOLERANCE = 0.01


def norming(b: Setting, n: float) -> float:
    return float(b.theory.norming(n))


def earlier(n: float) -> float:
    return float(round(sqrt(n)))


def growth(b: Setting, n: float, share: float = 1.0) -> tuple[float, float, float]:
    """E(L_n − L_m), its error and a_n − a_m, for m near √n. In such differences a constant term cancels."""
    m = earlier(n)
    between, gain = (
        b.exact.dishes_gained(m, n),
        log(n / m) if b.beta == 0 else -(n**b.beta) * expm1(b.beta * log(m / n)),
    )
    return share * between.value, share * between.error, gain


def limit_constant(b: Setting, limit: float, counts: Any, share: float = 1.0) -> bl.Constant:
    def computed(n: float) -> tuple[float, float]:
        mean, error, gain = growth(b, n, share)
        return mean / gain, error / gain

    simulated = np.diff(counts[:, -2:])[:, 0] / np.diff(b.theory.norming(b.s.n[-2:]))
    return bl.Constant("λ" if share == 1 else "m(B) λ", limit, computed, simulated)


def centring_constant(b: Setting, limit: float, share: float = 1.0) -> bl.Constant:
    """(E L_n − λ a_n)/√(λ a_n), by the Stolz-Cesàro theorem."""

    def computed(n: float) -> tuple[float, float]:
        mean, error, gain = growth(b, n, share)
        root_gain = sqrt(limit) * gain / (sqrt(norming(b, n)) + sqrt(norming(b, earlier(n))))
        return (mean - limit * gain) / root_gain, (error + 1e-14 * mean) / root_gain

    return bl.Constant(
        "the centring of L_n" if share == 1 else "the centring of L_n(B)",
        0.0,
        computed,
        tolerance=CENTRING_TOLERANCE,
    )


def count_moments(b: Setting, n: float, share: float = 1.0) -> bl.Moments:
    """Of the dishes in a set of base measure `share`, each of which falls there by a coin of its own."""
    mean, variance, mean_error, variance_error = b.exact.dishes(n)
    thinned = share**2 * variance + share * (1 - share) * mean
    # One weight from a power tail can stop all later births.
    jump = 1.0 if isfinite(b.heaviest) else max(share * mean, 1.0)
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


def has_converging_variance(b: Setting) -> bool:
    """Under a tail index a < 2, rare paths add n^(2β + 1 − a) to Var L_n. The CLT does not see them."""
    return isfinite(b.theory.q) or b.beta < b.tail_index - 1 < inf


def strong_law(b: Setting, limit: float, column: str = "L", share: float = 1.0) -> bl.Claim:
    s = b.s
    return bl.converges_to(
        "the strong law",
        s[column] / b.theory.norming(s.n),
        limit,
        almost_surely=(s[f"{column}_low"], s[f"{column}_high"]),
        constants=[limit_constant(b, limit, s[column], share)],
        given=followed(s, column),
    )


def followed(s: bl.Samples, column: str) -> Any:
    return ~np.isnan(s[f"{column}_low"][:, -1])


def clt(
    b: Setting,
    limit: float,
    column: str = "L",
    share: float = 1.0,
    variance: float | None = None,
    **keywords: Any,
) -> bl.Claim:
    """√a_n (L_n/a_n − limit) → N(0, variance), which by Theorem 5 is the limit again."""
    s, stated = b.s, limit if variance is None else variance
    statistic = (s[column] - limit * b.theory.norming(s.n)) / np.sqrt(b.theory.norming(s.n))

    def moments(n: float) -> bl.Moments:
        return scaled(count_moments(b, n, share), limit * norming(b, n), norming(b, n) ** -0.5)

    def variance_gain(n: float) -> tuple[float, float]:
        late, early, gain = count_moments(b, n, share), count_moments(b, earlier(n), share), growth(b, n)[2]
        return (late.variance - early.variance) / gain, (late.variance_error + early.variance_error) / gain

    constants = [limit_constant(b, limit, s[column], share), centring_constant(b, limit, share)]
    if has_converging_variance(b):
        name, last = f"the variance of {'L_n' if share == 1 else 'L_n(B)'} over a_n", statistic[:, -1]
        constants.append(
            bl.Constant(name, stated, variance_gain, squared_deviations(last), VARIANCE_TOLERANCE * stated)
        )
        keywords["moments"] = moments
    return bl.converges_in_law(
        "the CLT", statistic, stats.norm(0, sqrt(stated)), constants=constants, **keywords
    )


def estimator_law(
    b: Setting, limit: float, variance: float
) -> tuple[Any, Callable[[float], bl.Moments] | None, list[bl.Constant]]:
    """√a_n log n (β̂ − its centre) = √a_n log(L_n/(λ a_n)), its moments given L_n > 0, its constants."""
    s, a = b.s, b.theory.norming(b.s.n)
    statistic = np.sqrt(a) * np.log(np.where(s["L"] > 0, s["L"], np.nan) / (limit * a))
    constants = [limit_constant(b, limit, s["L"]), centring_constant(b, limit)]
    # The logarithm of a count that one huge weight has stopped is far out, whatever the tail index.
    if not b.beta < b.tail_index - 1 or not has_converging_variance(b):
        return statistic, None, constants

    def moments(n: float) -> bl.Moments:
        mean = b.exact.dishes(n).mean
        jump = log(2) / max(mean, 1.0) if isfinite(b.heaviest) else log(2 + mean)
        return scaled(
            bl.Moments(*b.exact.log_dishes(n), jump=jump), log(limit * norming(b, n)), sqrt(norming(b, n))
        )

    def computed(n: float) -> tuple[float, float]:
        both = [b.exact.log_dishes(k) for k in (n, earlier(n))]
        precision = 1 / both[0].variance - 1 / both[1].variance
        value = growth(b, n)[2] / precision
        return value, abs(value / precision) * sum(
            each.variance_error / each.variance / each.variance for each in both
        )

    last = statistic[:, -1][s["L"][:, -1] > 0]
    squares = squared_deviations(last)
    spread = bl.Constant("the variance of β̂", variance, computed, squares, VARIANCE_TOLERANCE * variance)
    return statistic, moments, [*constants, spread]
