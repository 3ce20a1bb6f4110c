"""The mean number of dishes: Theorems 8 and 10, Lemma 9 and the interval, as the paper states them."""

from collections.abc import Callable
from dataclasses import replace
from math import isfinite
from typing import Any

import numpy as np
from scipy import stats

import buffetlab as bl
from buffetlab.numerics import Floats
from buffetlab.papers.weighted_ibp.buffets import MEANS
from buffetlab.papers.weighted_ibp.claims import curves, growth
from buffetlab.papers.weighted_ibp.claims.counts import clt, followed
from buffetlab.papers.weighted_ibp.claims.errors_of_mean import (
    factor_constant,
    mean_error,
    prediction_error,
    predictor_error,
    sample_kappa,
    sigma_factor,
    spread,
)
from buffetlab.papers.weighted_ibp.claims.setting import (
    PAST_THE_PAPER,
    Setting,
    claim,
    needs_two_rungs,
    outside_theorem_8,
    unmet,
)

# Theorems 8 and 10 and the confidence interval, as the paper states them.

WRONG_FACTOR = "σ² with the factor 2q/r² in place of 2q/r² − 1"
# Paths with an empty buffet that are rarer than this show in no digit of a coverage.
VISIBLY_EMPTY = 1e-5


def wrong_factor(kappa: Floats) -> Floats:
    return 2 * kappa


def clt_control(s: Setting) -> bl.Claim:
    return mean_error(s, wrong_factor).in_law(WRONG_FACTOR)


def prediction_control(s: Setting) -> bl.Claim:
    return prediction_error(s, sigma_factor).in_law("σ² in place of τ²")


def interval_control(s: Setting) -> bl.Claim:
    return mean_error(s, wrong_factor).covering(WRONG_FACTOR)


MEAN_CLT = claim(
    "mean-clt",
    lambda s: mean_error(s).in_law(),
    title="The CLT for the mean number of dishes",
    statement=r"$\sqrt{n}\,(\bar K_n - Z) \to N(0, \sigma^2)$ with $\sigma^2 = (2q - r^2)(Q - Z^2) / r^2$, "
    r"for bounded weights and $\beta < 1/2$, or for $R \equiv 1$ and any $\beta < 1$. Each path is compared "
    r"with $N(0, \hat\sigma_n^2)$, and for $\beta < 0$ only paths with $L_n > 0$ count.",
    source="Theorem 8",
    needs=["Z"],
    control=clt_control,
    outside=outside_theorem_8,
    curves=curves.mean_paths,
)

PREDICTION_CLT = claim(
    "prediction-clt",
    lambda s: prediction_error(s).in_law(),
    title="The CLT for the error of prediction",
    statement=r"$\sqrt{n}\,(\bar K_n - E(K_{n+1} \mid F_n)) \to N(0, \tau^2)$ with "
    r"$\tau^2 = (q - r^2)(Q - Z^2) / r^2$. For constant weights $\tau = 0$, so it tends to zero.",
    source="Theorem 8",
    control=prediction_control,
    outside=outside_theorem_8,
)

PREDICTOR_CLT = claim(
    "predictor-clt",
    lambda s: predictor_error(s).in_law(),
    title="The CLT for the predictor",
    statement=r"With $Z_n = E(K_{n+1} \mid F_n)$, $\sqrt{n}\,(Z_n - Z) \to N(0, V)$ with "
    r"$V = q\,(Q - Z^2) / r^2$, the part of $\sigma^2 = \tau^2 + V$ that comes after $n$.",
    source="Theorem 10",
    needs=["Z"],
    control=lambda s: predictor_error(s, lambda kappa: kappa + 1).in_law("V with the factor q/r² + 1"),
    outside=outside_theorem_8,
)


def emptiness(s: Setting) -> bl.Constant:
    """Q = Z² exactly where no dish is ever tried."""
    return bl.Constant("P(Q = Z²)", 0.0, s.exact.empty, s["L"][:, -1] == 0, VISIBLY_EMPTY)


def _as_printed(s: Setting) -> list[bl.Claim]:
    error = mean_error(s)
    if s.beta >= 0:
        return [error.covering()]
    # E(Z | F_m) is never quite 0, but Z is, on all but a vanishing share of the paths that are empty at m.
    empty = (s["L"] == 0) & (s["Z"] < 1 / s.n)
    printed = replace(error, values=np.where(empty, 0.0, error.values))
    return [printed.covering(given=None, moments=None, constants=[emptiness(s)])]


def _erratum(s: Setting) -> str | None:
    return "for β < 0 the buffet can stay empty, and then the interval always covers" if s.beta < 0 else None


INTERVAL = (
    r"$\bar K_n \pm u\,\hat\sigma_n / \sqrt{n}$ covers $Z$ at its level (0.8, 0.9, 0.95 and 0.99), with "
    r"$\hat\sigma_n^2 = (2 \sum R_i^2 / (n \bar R_n^2) - 1)(\sum K_i^2 / n - \bar K_n^2)$."
)

INTERVAL_COVERAGE = claim(
    "interval-coverage",
    _as_printed,
    title="The confidence interval for the limit",
    statement=INTERVAL,
    source="Section 5.1",
    needs=["Z"],
    control=interval_control,
    outside=outside_theorem_8,
    erratum=_erratum,
)

INTERVAL_REPAIRED = claim(
    "interval-repaired",
    lambda s: mean_error(s).covering(),
    title="The interval, given that some dish is tried",
    statement=rf"For $\beta < 0$, given $L_n > 0$: {INTERVAL}",
    source="erratum",
    paper=PAST_THE_PAPER,
    needs=["Z"],
    control=interval_control,
    outside=outside_theorem_8,
    refuses=lambda s: unmet((s.beta < 0, "beta < 0")),
)


def _empty_buffet(s: Setting) -> list[bl.Claim]:
    def chance(n: float) -> bl.Moments:
        value, error = s.exact.empty(n)
        return bl.Moments(value, mean_error=error, jump=1.0)

    closed_form = float(np.exp(s.model.alpha * s.model.c / s.beta))
    constants = [bl.Constant("P(L = 0)", closed_form, s.exact.empty, s["L"][:, -1] == 0)]
    empty = bl.has_moments("P(L_n = 0)", s["L"] == 0, chance, constants=constants if s.unit else [])
    return [empty, mean_error(s).in_law()]


def _never_empty(s: Setting) -> bl.Claim:
    error = mean_error(s)
    studentised = np.where(error.variance > 0, error.values / np.sqrt(error.variance), 0.0)
    return bl.converges_in_law(
        "Q > Z² a.s., so 1{σ̂ > 0} √n (K̄ − Z)/σ̂ tends to N(0, 1)",
        studentised,
        stats.norm(),
        constants=[emptiness(s)],
    )


EMPTY_BUFFET = claim(
    "empty-buffet",
    _empty_buffet,
    title="The buffet that stays empty",
    statement=r"For $\beta < 0$ no dish is ever tried with probability $E \exp(-\sum \Lambda_j)$, which is "
    r"$e^{\alpha c / \beta}$ for $R \equiv 1$. Then $Q = Z^2 = 0$, against Theorem 8's $Q > Z^2$ a.s. "
    r"The studentised CLT holds given $L > 0$.",
    source="erratum",
    paper=PAST_THE_PAPER,
    needs=["Z"],
    control=_never_empty,
    refuses=lambda s: unmet((s.beta < 0, "beta < 0")),
    curves=curves.empty_buffet,
)


def _mixture(s: Setting) -> list[bl.Claim]:
    """The error without its own σ̂, through the cdf of the mixture over all paths' σ̂ at the last rung."""
    error = mean_error(s)
    return [
        bl.converges_in_law(
            "the mixture", curves.mixture_cdf(error.values, error.variance[:, -1]), stats.uniform()
        )
    ]


def _one_normal(s: Setting) -> bl.Claim:
    error = mean_error(s)
    law = stats.norm(0, np.sqrt(error.variance[:, -1].mean()) or 1.0)
    return bl.converges_in_law("one normal law with the same variance", error.values, law)


MEAN_MIXTURE = claim(
    "mean-mixture",
    _mixture,
    title="The limit is a mixture of normal laws",
    statement=r"Since $\sigma^2$ is random, the unstudentised $\sqrt{n}\,(\bar K_n - Z)$ tends to a mixture "
    r"of normal laws and not to a normal law.",
    source="Theorem 8",
    needs=["Z"],
    control=_one_normal,
    outside=outside_theorem_8,
    refuses=lambda s: unmet((s.beta >= 0, "beta ≥ 0")),
    curves=curves.mixture,
)


# The almost sure limits of Theorem 8 and Lemma 9, and the steps of their proof that are limits too.


def _z(s: bl.Samples) -> Floats:
    """Z_n at the last rung stands for Z if that is not drawn."""
    return np.asarray(s["Z" if "Z" in s else "K_next"][:, -1])


def _settles(name: str, values: Floats, limit: Floats, **keywords: Any) -> bl.Claim:
    """Errors are relative to the mean of the limit, which itself can be zero."""
    return bl.converges_to(name, values, limit, scale=float(limit.mean()) or 1.0, **keywords)


def _at_every_m(s: bl.Samples, name: str, column: str, limit: Floats) -> bl.Claim:
    bounds = s[f"{column}_low"], s[f"{column}_high"]
    return _settles(name, s[column], limit, almost_surely=bounds, given=followed(s, column))


def _strong_laws(s: Setting) -> list[bl.Claim]:
    """Q is read at the last rung, which is not judged. σ²'s factor must also be that of K̄_n's variance."""
    claims = [
        _at_every_m(s, "K̄", "K_mean", _z(s)),
        _at_every_m(s, "ΣK²/n", "K_sq_mean", s["K_sq_mean"][:, -1]),
    ]
    if isfinite(s.kappa):
        estimate, factor = (2 * sample_kappa(s) - 1) * spread(s), sigma_factor(s.kappa)
        constants = [factor_constant(s, "σ²", factor, s.exact.error, None)]
        claims.append(
            _settles("σ̂²", estimate, factor * spread(s)[:, -1], constants=constants, given=s.n < s.n[-1])
        )
    return claims


MEAN_LLN = claim(
    "mean-lln",
    _strong_laws,
    title="The strong laws for the mean number of dishes",
    statement=r"$\bar K_n \to Z$ and $\sum K_i^2 / n \to Q$ almost surely, and so "
    r"$\hat\sigma_n^2 \to \sigma^2$, whose mean is the limit of $n\,\mathrm{Var}(\bar K_n - Z)$.",
    source="Theorem 8",
    needs=[MEANS],
    outside=outside_theorem_8,
    refuses=needs_two_rungs,
)

TAIL_AVERAGES = claim(
    "tail-averages",
    lambda s: _at_every_m(s, "the tail", "tail", _z(s)),
    title="Averages over the later customers",
    statement=r"$n \sum_{k > n} K_k / k^2 \to Z$ almost surely. Past the last rung $N$ the sum is taken as "
    r"$\bar K_N / N$.",
    source="Lemma 9",
    needs=[MEANS],
    outside=outside_theorem_8,
    refuses=needs_two_rungs,
)


def _second_moment(s: bl.Samples, name: str, overlap: Any) -> bl.Claim:
    return _settles(name, s["K_next"] + s["K_next"] ** 2 - overlap, s["K_sq_mean"][:, -1])


SECOND_MOMENT = claim(
    "second-moment",
    lambda s: _second_moment(s, "Q", s["J_sq_sum"]),
    title="The limit of the predictive second moment",
    statement=r"$E(K_{n+1}^2 \mid F_n) = Z_n + Z_n^2 - \sum_x J_n(x)^2$ tends to $Q$, the limit of "
    r"$\sum K_i^2 / n$.",
    source="Section 5.2",
    needs=["details"],
    control=lambda s: _second_moment(s, "K is Poisson given the past", 0.0),
    outside=outside_theorem_8,
)


def _rarely_below(s: Setting, name: str, floor: Any, **keywords: Any) -> bl.Claim:
    """The mean of an indicator is a probability, so it gets the tolerance of a coverage."""
    return bl.converges_to(
        name, spread(s) <= floor, 0, scale=1, tolerances={"relative": s.tolerances["coverage"]}, **keywords
    )


POSITIVE_VARIANCE = claim(
    "positive-variance",
    lambda s: _rarely_below(s, "Q > Z²", s.n**-0.5, constants=[emptiness(s)]),
    title="The limiting variance is positive",
    statement=r"For $\beta \ge 0$, $Q > Z^2$ almost surely: the chance that $\sum K_i^2 / n - \bar K_n^2$ is "
    r"below $1 / \sqrt{n}$ tends to 0.",
    source="Theorem 8",
    control=lambda s: _rarely_below(s, "Q − Z² is above half its mean", spread(s)[:, -1].mean() / 2),
    outside=outside_theorem_8,
    refuses=lambda s: unmet((s.beta >= 0, "beta ≥ 0")),
)


# Stable convergence: each CLT holds within every cell of partitions by early events and by the limits.


def _early_and_late(s: Setting) -> dict[str, Any]:
    variables = {"K_1": s["K_first"], "L_10": s["L_ten"]}
    if "K_mean" not in s:
        return variables
    variables |= {} if s.fixed else {"R_1": s["R_first"]}
    # An event must stay put as n grows. One read at the last rung would pull hardest on that very rung.
    before = max(len(s.n) - 2, 0)
    return variables | {"Z": s["Z" if "Z" in s else "K_next"][:, before], "σ": spread(s)[:, before]}


def _stable(
    plain: bl.Claim,
    subject: str,
    statement_of: Callable[..., bl.Claim],
    refuses: Callable[[Setting], str | None] | None = None,
) -> bl.Claim:
    return claim(
        f"{plain.name}-stable",
        lambda s: statement_of(s, stable_given=_early_and_late(s)),
        title=f"{plain.title} is stable",
        statement=f"The convergence is stable: {subject} tends to $N(0, 1)$ within each tercile of "
        r"$K_1$ and $L_{10}$, and where whole paths are drawn, of $R_1$, $Z$ and $Q - Z^2$. "
        "A limit that is not drawn is estimated at the rung before the last.",
        source=plain.source,
        paper=plain.paper,
        processes=plain.processes,
        needs=[*plain.needs, "early"],
        outside=plain.outside,
        refuses=refuses or plain.refuses,
    )


DISHES_CLT_STABLE = _stable(
    growth.DISHES_CLT,
    r"$(L_n - \lambda a_n) / \sqrt{\lambda a_n}$",
    lambda s, **cells: clt(s, s.theory.limit, **cells),
)
MEAN_CLT_STABLE = _stable(
    MEAN_CLT,
    r"$\sqrt{n}\,(\bar K_n - Z) / \hat\sigma_n$",
    lambda s, **cells: mean_error(s).in_law(**cells),
)
PREDICTION_CLT_STABLE = _stable(
    PREDICTION_CLT,
    r"$\sqrt{n}\,V_n / \hat\tau_n$",
    lambda s, **cells: prediction_error(s).in_law(**cells),
    refuses=lambda s: unmet((s.random, "random weights")),
)
