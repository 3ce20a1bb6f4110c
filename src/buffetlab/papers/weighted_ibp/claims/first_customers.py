"""Laws that hold exactly from the first customer on: Lemma 1, exchangeability, and martingales."""

from functools import partial
from math import isfinite
from typing import Any

import numpy as np
from scipy import stats

import buffetlab as bl
from buffetlab.numerics import Floats
from buffetlab.papers.weighted_ibp.claims.setting import Setting, claim, unmet

EXPONENT = 0.25
SUMMED = 10**5


def _each(s: bl.Samples, column: str) -> Floats:
    """Each customer's own value, from the running means."""
    return np.diff(s[column] * s.n, prepend=0.0)


def _tastings(s: bl.Samples) -> Floats:
    return np.rint(_each(s, "K_mean"))


def _before(values: Floats, steps: int = 1) -> Floats:
    """At each rung, the value that many rungs earlier."""
    return np.c_[np.full((len(values), steps), np.nan), values[:, :-steps]]


def _needs_every_customer(s: bl.Samples) -> str | None:
    return unmet((len(s.n) >= 3 and np.array_equal(s.n, np.arange(1, len(s.n) + 1)), "n: [1, 2, 3, …]"))


def _mean_zero(name: str, values: Floats, **keywords: Any) -> bl.Claim:
    """One customer's choice can move these by about 1, however rare it is."""
    return bl.has_moments(name, values, bl.Moments(0.0, jump=1.0), given=~np.isnan(values), **keywords)


def _unpredictable(name: str, difference: Floats, known: dict[str, Floats]) -> list[bl.Claim]:
    """A martingale difference has mean zero, and is uncorrelated with whatever is already known."""
    claims = [_mean_zero(name, difference)]
    for label, values in known.items():
        masked = np.ma.masked_invalid(values)
        varies = (masked.std(axis=0) > 1e-9).filled(False)
        centred = ((masked - masked.mean(axis=0)) / masked.std(axis=0)).filled(np.nan)
        if varies.any():
            claims.append(
                _mean_zero(f"{name}, against {label}", np.where(varies, difference * centred, np.nan))
            )
    return claims


def _is_cid(s: Setting) -> bool:
    return s.beta == 0 or s.unit


def _next_two(s: Setting, gap_allowed: bool) -> list[bl.Claim]:
    """K_{n+2} against K_{n+1} given G_n, which knows R_{n+1}. Lemma 1's defect is their gap in mean."""
    later, weights = _tastings(s), _each(s, "R_mean")
    sooner = _before(later)
    rates = s.theory.rates_given(weights)
    totals = s.theory.c + np.cumsum(weights, axis=1)
    known = {
        "the next weight": _before(weights),
        "the tastings so far": _before(later.cumsum(axis=1) - later),
    }
    defect = rates - _before(rates * (1 - (weights - s.beta) / totals))
    claims = _unpredictable("the gap in K", later - sooner - gap_allowed * defect, known)
    if _is_cid(s) or not gap_allowed:
        claims += _unpredictable("the gap in K²", later**2 - sooner**2, known)
        claims += _unpredictable("the gap in P(K = 0)", (later == 0) - _before(1.0 * (later == 0)), known)
    return claims


def _independent(s: Setting) -> bl.Claim:
    tastings = _tastings(s)
    first = np.where(s.n > 1, tastings[:, :1], np.nan)
    return bl.all_of(
        "the K_i are independent", _unpredictable("K − α", tastings - s.model.alpha, {"K_1": first})
    )


CID = claim(
    "cid",
    partial(_next_two, gap_allowed=True),
    title="Conditional identity in distribution",
    statement=r"The customers are conditionally identically distributed if and only if "
    r"$\Lambda_{n+1} = \Lambda_n (1 - (R_{n+1} - \beta) / D_{n+1})$, which holds for $\beta = 0$ or "
    r"$R \equiv 1$. Otherwise $E(K_{n+2} - K_{n+1} \mid G_n)$ is the difference of the two sides.",
    source="Lemma 1",
    control=lambda s: (
        _independent(s) if _is_cid(s) else bl.all_of("c.i.d. all the same", _next_two(s, False))
    ),
    refuses=_needs_every_customer,
)


def _symmetric(s: bl.Samples) -> list[bl.Claim]:
    tastings = _tastings(s)
    later = np.where(s.n > 2, tastings, np.nan)
    return [
        _mean_zero(
            "the last pair against the first",
            later * _before(tastings) - tastings[:, :2].prod(axis=1)[:, None],
        ),
        _mean_zero("K_n above K_1 as often as below", np.sign(later - tastings[:, :1])),
    ]


def _given_weights(s: Setting) -> list[bl.Claim]:
    """The Poisson margins and the first two covariances, which for R ≡ 1 do not depend on the order."""
    theory, tastings, weights = s.theory, _tastings(s), _each(s, "R_mean")
    means, (first, second) = theory.tastings_given(weights), weights.T[:2]
    expected = np.full(tastings.shape, np.nan)
    expected[:, 1] = theory.alpha * (first - s.beta) / (theory.c + first)
    expected[:, 2] = ((second - s.beta) * means[:, 1] + first * expected[:, 1]) / (theory.c + first + second)
    return [
        bl.has_law("K_n", tastings, lambda n: stats.poisson(means[:, n - 1])),
        _mean_zero(
            "the covariance with the one before", (tastings - means) * _before(tastings - means) - expected
        ),
    ]


def _is_exchangeable(s: Setting) -> bool:
    """At β = 0 a constant weight r only turns c into c/r."""
    return s.constant and _is_cid(s)


EXCHANGEABLE = claim(
    "exchangeable",
    lambda s: _given_weights(s) + (_symmetric(s) if _is_exchangeable(s) else []),
    title="Exchangeability",
    statement=r"With $R \equiv 1$ the customers are exchangeable and each "
    r"$K_i \sim \mathrm{Poisson}(\alpha)$. Weights break that: given them $K_i$ is still Poisson, but its "
    r"mean and covariances depend on $i$ as computed, and exchangeability is then the control.",
    source="Section 3",
    control=lambda s: (
        _independent(s) if _is_exchangeable(s) else bl.all_of("exchangeable all the same", _symmetric(s))
    ),
    refuses=_needs_every_customer,
)


def _moments(s: bl.Samples, overlap: Any) -> list[bl.Claim]:
    taken, weights, z, chance = _tastings(s), _each(s, "R_mean"), _before(s["K_next"]), _before(s["J_first"])
    known = {"Z_n": z, "R_n": _before(weights)}
    return [
        *_unpredictable("K", taken - z, known),
        *_unpredictable("K²", taken**2 - (z + z**2 - overlap), known),
        *_unpredictable("the step of J", s["J_first"] - chance, {"J_n": chance, "the next weight": weights}),
    ]


MOMENTS = claim(
    "moments",
    lambda s: _moments(s, _before(s["J_sq_sum"])),
    title="The predictive moments",
    statement=r"$E(K_{n+1} \mid F_n) = Z_n$, $E(K_{n+1}^2 \mid F_n) = Z_n + Z_n^2 - \sum_x J_n(x)^2$, and "
    r"each dish's probability $J_n(x)$ is a martingale.",
    source="Sections 2.2 and 5.2",
    needs=["details"],
    control=lambda s: bl.all_of("K is Poisson given the past", _moments(s, 0.0)),
    refuses=_needs_every_customer,
)


def _submartingale(s: Setting) -> list[bl.Claim]:
    weights = _each(s, "R_mean")
    squares = s["J_sq_sum"]
    rates = s.theory.rates_given(weights)
    totals = s.theory.c + np.cumsum(weights, axis=1)
    undecided = _before(s["K_next"] - squares) - rates
    drift = (weights / totals) ** 2 * undecided + rates * ((weights - s.beta) / totals) ** 2
    step = squares - _before(squares)
    known = {"G_n": _before(squares), "the next weight": weights}
    return [
        _mean_zero("the fall of G", -step, at_most=True),
        *_unpredictable("its step less the drift", step - drift, known),
    ]


SUBMARTINGALE = claim(
    "submartingale",
    _submartingale,
    title="The submartingale of squared probabilities",
    statement=r"$G_n = \sum_x J_n(x)^2$ is a submartingale. Given the past and $R_{n+1}$, its step has the "
    r"mean $(R_{n+1}^2 \sum_x J_n(x)(1 - J_n(x)) + (R_{n+1} - \beta)^2 \Lambda_n) / D_{n+1}^2$.",
    source="Section 5.2",
    needs=["details"],
    control=lambda s: _mean_zero("G_n is a martingale", s["J_sq_sum"] - _before(s["J_sq_sum"])),
    refuses=_needs_every_customer,
)


def _exponential_moment(s: Setting) -> list[bl.Claim]:
    """Given the weights K_n is Poisson, with mean Λ_{n−1} + Σ_{k<n} Λ_{k−1} p_k. Each term has a ceiling."""
    low, high, j = s.model.weights.low, s.model.weights.high, np.arange(SUMMED + 1.0)
    rates, totals = s.theory.rate(low * j), s.theory.c + low * j
    added = rates * (high - s.beta) / (totals + high)
    # Past these the terms fall like j^(β−2), and twice their integral bounds the rest.
    rest = 2 * added[-1] * (totals[-1] + high) / (low * (1 - s.beta))
    mean = float((rates + np.cumsum(added) - added).max() + rest)
    scaled = np.exp(EXPONENT * s["K"] - mean * np.expm1(EXPONENT))
    return [bl.has_moments("E exp(tK) over its bound", scaled, 1.0, at_most=True)]


EXPONENTIAL_MOMENT = claim(
    "exponential-moment",
    _exponential_moment,
    title="A bounded exponential moment",
    statement=r"$\sup_n E e^{t K_n} < \infty$. It is tested at $t = 1/4$ against $\exp(\mu (e^t - 1))$, "
    r"where $\mu$ bounds the mean of every $K_n$ given the weights.",
    source="Section 5.2",
    needs=["last customer"],
    control=lambda s: bl.has_moments(
        "the bound exp(t E K), as if K were not random",
        np.exp(EXPONENT * (s["K"] - s["K"].mean(axis=0))),
        1.0,
        at_most=True,
    ),
    refuses=lambda s: unmet(
        (isfinite(s.model.weights.high), "bounded weights"),
        (s.n[-1] <= 1e12, "n ≤ 1e12, past which one K is lost to rounding"),
    ),
)
