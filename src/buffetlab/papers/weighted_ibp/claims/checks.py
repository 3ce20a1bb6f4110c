"""Checks of the samplers, of the study's own streams, and of the library's fits."""

from collections.abc import Callable
from functools import partial
from math import inf

import numpy as np
from scipy import stats

import buffetlab as bl
from buffetlab.numerics import Floats
from buffetlab.papers.weighted_ibp.buffets import SUBSET_MASS
from buffetlab.papers.weighted_ibp.claims.counts import count_moments
from buffetlab.papers.weighted_ibp.claims.errors_of_mean import root_n_moments
from buffetlab.papers.weighted_ibp.claims.setting import CHECKS, Setting, claim, unmet

MANY_TASTINGS = 100
LAGS = (1, 2, 10, 100, 1000)
LEVEL = 0.95
INTERVALS = {"beta": "β", "Z": "Z", "forecast": "the forecast"}


def _exact_moments(s: Setting) -> list[bl.Claim]:
    exact, root_n = s.exact, np.sqrt(s.n)
    columns: dict[str, tuple[Floats, Callable[[float], bl.Moments]]] = {
        "L_n": (s["L"], lambda n: count_moments(s, n))
    }
    if "L_subset" in s:
        columns["L_n(B)"] = s["L_subset"], lambda n: count_moments(s, n, SUBSET_MASS)
    if "K_mean" in s:
        columns["K̄_n"] = s["K_mean"], lambda n: bl.Moments(*exact.mean(n), jump=1.0)
    if "V" in s:
        columns["V_n"] = (
            root_n * s["V"],
            lambda n: root_n_moments(s, lambda n, m: exact.gap(n), n, uses_z=False),
        )
    if "Z" in s:
        columns["K̄_n − Z"] = root_n * (s["K_mean"] - s["Z"]), lambda n: root_n_moments(s, exact.error, n)
        columns["Z_n − Z"] = (
            root_n * (s["K_next"] - s["Z"]),
            lambda n: root_n_moments(s, exact.forecast_error, n),
        )
    # The departure to catch is the one that a CLT's own tolerance would let through.
    tolerances = {"effect": s.tolerances["mean"]}
    return [bl.has_moments(name, *pair, tolerances=tolerances) for name, pair in columns.items()]


SAMPLER_MOMENTS: bl.Claim = claim(
    "sampler-moments",
    _exact_moments,
    title="The samplers meet the exact moments",
    statement=r"At every rung $L_n$, $\bar K_n$, $V_n$, $\bar K_n - Z$ and $Z_n - Z$, where they are drawn, "
    r"have the mean and variance that follow from $\Lambda$ and $J$ alone.",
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
