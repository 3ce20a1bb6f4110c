"""Checks of the samplers, of the study's own streams, and of the library's fits."""

from collections.abc import Callable, Iterator
from functools import partial
from math import inf, isfinite, nan

import numpy as np
from scipy import stats

import buffetlab as bl
from buffetlab.numerics import Floats
from buffetlab.papers.weighted_ibp.buffets import SUBSET_MASS, tallied
from buffetlab.papers.weighted_ibp.claims.counts import count_moments
from buffetlab.papers.weighted_ibp.claims.errors_of_mean import root_n_moments
from buffetlab.papers.weighted_ibp.claims.setting import CHECKS, Setting, claim, unmet

MANY_TASTINGS = 100
LAGS = (1, 2, 10, 100, 1000)
LEVEL = 0.95
INTERVALS = {"beta": "β", "Z": "Z", "forecast": "the forecast"}


type Check = tuple[Floats, Callable[[float], bl.Moments]]
"""A statistic and its exact moments."""


def _mean_only(
    exactly: Callable[[float], tuple[float, float]], jump: float = 1.0
) -> Callable[[float], bl.Moments]:
    def moments(n: float) -> bl.Moments:
        value, error = exactly(n)
        return bl.Moments(value, mean_error=error, jump=jump)

    return moments


def _counts(s: Setting) -> Iterator[tuple[str, Check]]:
    yield "L_n", (s["L"], partial(count_moments, s))
    if "L_subset" in s:
        yield "L_n(B)", (s["L_subset"], partial(count_moments, s, share=SUBSET_MASS))
    for size in tallied(s.beta):
        if f"N_at_least_{size}" in s:
            exactly = _mean_only(partial(s.exact.bursts, size=size))
            yield f"the customers with {size} new dishes or more", (s[f"N_at_least_{size}"], exactly)


def _tastings(s: Setting) -> Iterator[tuple[str, Check]]:
    exact, root_n = s.exact, np.sqrt(s.n)

    def prediction(n: float) -> tuple[float, float]:
        mean, gap = exact.mean(n), exact.gap(n)
        return mean.mean - gap.mean, mean.mean_error + gap.mean_error

    def square(n: float) -> tuple[float, float]:
        mean, (value, error) = exact.mean(n), exact.spread(n)
        return (
            value + mean.variance + mean.mean**2,
            error + mean.variance_error + 3 * mean.mean * mean.mean_error,
        )

    def undecided(n: float) -> tuple[float, float]:
        mass, rate = exact.undecided_mass(n), exact.rate(n)
        return mass.value + rate.value, mass.error + rate.error

    yield "K̄_n", (s["K_mean"], lambda n: bl.Moments(*exact.mean(n), jump=1.0))
    if "V" not in s:
        return
    yield "V_n", (root_n * s["V"], lambda n: root_n_moments(s, lambda n, m: exact.gap(n), n, uses_z=False))
    yield "Z_n", (s["K_next"], _mean_only(prediction))
    # Less K̄_n², ΣK²/n has a sharper test. That leaves nothing of it at n = 1.
    squares = s["K_sq_mean"] - s["K_mean"] ** 2 * (s.n > 1)
    yield "the spread of the K_i", (squares, _mean_only(lambda n: exact.spread(n) if n > 1 else square(n)))
    if "Z" in s:
        yield "K̄_n − Z", (root_n * (s["K_mean"] - s["Z"]), partial(root_n_moments, s, exact.error))
        yield "Z_n − Z", (root_n * (s["K_next"] - s["Z"]), partial(root_n_moments, s, exact.forecast_error))
    if "Z_horizon" in s:
        yield "Z_m", (s["Z_horizon"], _mean_only(lambda n: prediction(s.horizon(n))))
    if "J_sq_sum" in s:
        yield "Z_n − ΣJ²", (s["K_next"] - s["J_sq_sum"], _mean_only(undecided))


def _weights(s: Setting) -> Iterator[tuple[str, Check]]:
    high = s.model.weights.high

    def moments(n: float, power: int) -> bl.Moments:
        if power == 1:
            found = bl.Moments(*s.exact.mean_weight(n))
        else:
            value, error = s.exact.mean_square_weight(n)
            found = bl.Moments(value, nan if s.random else 0.0, error)
        return found._replace(jump=high**power / n if high < inf else 0.0)

    for name, column, power in (("R̄_n", "R_mean", 1), ("ΣR²/n", "R_sq_mean", 2)) if "R_mean" in s else ():
        if isfinite(s.heaviest):
            yield name, (s[column], partial(moments, power=power))
        else:
            # A mean may be infinite, or lie in weights too large to be drawn. That of exp(−x) cannot.
            damped = np.exp(-s[column] / [s.exact.usual_weight(n, power) for n in s.n])
            exactly = _mean_only(partial(s.exact.damped_weight, power=power))
            yield f"exp(−{name} over its usual size)", (damped, exactly)


def _exact_moments(s: Setting) -> list[bl.Claim]:
    # The departure to catch is the one that a CLT's own tolerance would let through.
    tolerances = {"effect": s.tolerances["mean"]}
    checks = [*_counts(s), *(_tastings(s) if "K_mean" in s else ()), *_weights(s)]
    claims = [bl.has_moments(name, *check, tolerances=tolerances) for name, check in checks]
    if "J_first" in s:
        chance, given = _mean_only(lambda n: s.exact.first_chance()), ~np.isnan(s["J_first"])
        # With known weights it is one number at n = 1.
        given &= (s.n > 1) | s.random
        claims.append(
            bl.has_moments("J_n of a first dish", s["J_first"], chance, given=given, tolerances=tolerances)
        )
    return claims


SAMPLER_MOMENTS: bl.Claim = claim(
    "sampler-moments",
    _exact_moments,
    title="The samplers meet the exact moments",
    statement=r"At every rung, every column that a sampler returns has the mean that follows from $\Lambda$, "
    r"$J$ and the law of the weights alone. $L_n$, $\bar K_n$, $V_n$, $\bar K_n - Z$, $Z_n - Z$ and "
    r"$\bar R_n$ have that variance too.",
    source="the model",
    paper=CHECKS,
    processes=["dishes", "paths", "fits"],
    checks_sampler=True,
)


def _poisson(s: Setting, name: str, factor: float) -> bl.Claim:
    return bl.has_law(name, s["L"], lambda n: stats.poisson(factor * s.exact.dishes(float(n)).mean))


DISHES_EXACT = claim(
    "dishes-exact",
    lambda s: _poisson(s, "L_n", 1.0),
    title="The exact law of the number of dishes",
    statement=r"Given the weights, $L_n \sim \mathrm{Poisson}(\sum_{j<n} \Lambda_j)$ at every $n$.",
    source="the model",
    paper=CHECKS,
    processes=["dishes", "paths"],
    checks_sampler=True,
    control=partial(_poisson, name="Λ a quarter too high", factor=1.25),
    refuses=lambda s: unmet((s.fixed, "constant or `given` weights")),
)


def _exchangeable_moments(s: Setting, covariance: float) -> list[bl.Claim]:
    alpha = s.model.alpha
    claims = [
        bl.has_moments(
            "K̄", s["K_mean"], lambda n: bl.Moments(alpha, (alpha + (n - 1) * covariance) / n, jump=1.0)
        )
    ]
    if "Z" in s and covariance:
        claims.append(
            bl.has_moments("Z", s["Z"], bl.Moments(alpha, covariance, jump=1.0), given=s.n == s.n[-1])
        )
    return claims


MEAN_EXACT = claim(
    "mean-exact",
    lambda s: _exchangeable_moments(s, s.model.alpha * (1 - s.beta) / (s.model.c + 1)),
    title="The exact moments of the mean",
    statement=r"For $R \equiv 1$, $\bar K_n$ has mean $\alpha$ and variance $\alpha/n + (1 - 1/n)\,\gamma$ "
    r"at every $n$, and $Z$ has variance $\gamma = \alpha(1 - \beta)/(c + 1)$.",
    source="the model",
    paper=CHECKS,
    control=lambda s: bl.all_of("the K_i are uncorrelated", _exchangeable_moments(s, 0.0)),
    refuses=lambda s: unmet((s.unit, "weights of 1")),
)


def _uncorrelated(s: bl.Samples, name: str, first: Floats, second: Floats) -> bl.Claim:
    """Of their ranks, whose product has no long tail."""
    ranks = [stats.rankdata(each) / each.size for each in (first, second)]
    product = (ranks[0] - ranks[0].mean()) * (ranks[1] - ranks[1].mean())
    return bl.has_moments(name, product, 0.0, given=s.n == s.n[-1])


def _independent(s: bl.Samples) -> list[bl.Claim]:
    """Two paths with many tastings agree in every statistic only if they share a stream."""
    z = s["Z"][:, -1]
    records = np.column_stack([z, s["K_mean"], s["K_sq_mean"], s["R_mean"]])
    repeated = s["K_mean"][:, -1] * s.n[-1] >= MANY_TASTINGS
    repeated[np.unique(records, axis=0, return_index=True)[1]] = False
    lagged = [
        _uncorrelated(s, f"the correlation at lag {lag}", z, np.roll(z, lag))
        for lag in LAGS
        if 2 * lag < z.size
    ]
    return [bl.has_moments("paths that repeat another", repeated, (0.0, 0.0), given=s.n == s.n[-1]), *lagged]


INDEPENDENT_REPLICATES = claim(
    "independent-replicates",
    _independent,
    title="Replicates are independent",
    statement=r"No path repeats another, and $Z$ is uncorrelated between replicates.",
    source="the study",
    paper=CHECKS,
    needs=["Z"],
    control=lambda s: _uncorrelated(
        s, "the rungs of a path are independent too", s["K_mean"][:, 0], s["K_mean"][:, -1]
    ),
    refuses=lambda s: unmet((len(s.n) > 1 and s.n[-1] >= 1000, "two rungs or more, up to n ≥ 1000")),
)


def _calibrated(s: bl.Samples, name: str, low: Floats, high: Floats | float) -> bl.Claim:
    tolerances = {"coverage": s.tolerances["calibration"]}
    return bl.covers(name, lambda s: (low, high), 0, LEVEL, at_each_n=True, tolerances=tolerances)


def _calibration(s: bl.Samples) -> list[bl.Claim]:
    """A test keeps its size if its p-value is above that size as often as an interval covers."""
    intervals = [_calibrated(s, name, s[f"{key}_low"], s[f"{key}_high"]) for key, name in INTERVALS.items()]
    return [*intervals, _calibrated(s, "the test of β", 1 - LEVEL - s["p_true"], inf)]


FIT_CALIBRATION = claim(
    "fit-calibration",
    _calibration,
    title="The library's intervals are calibrated",
    statement=r"On data from the model, with $\alpha$, $\beta$ and $c$ all estimated, the 95% intervals for "
    r"$\beta$, for $Z$ and for the new features in $4n$ more units cover at that rate, and the "
    r"test of $\beta$ has size 0.05.",
    source="the library",
    paper=CHECKS,
    processes=["fits"],
    control=lambda s: _calibrated(s, "the test has its size at β − 0.5 too", 1 - LEVEL - s["p_false"], inf),
    refuses=lambda s: unmet((s.n[0] >= 10, "every n at least 10")),
)
