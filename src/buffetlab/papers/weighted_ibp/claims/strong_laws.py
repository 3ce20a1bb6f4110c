"""The almost sure limits of Theorem 8 and Lemma 9, and the steps of their proof that are limits too."""

from math import isfinite
from typing import Any

import numpy as np

import buffetlab as bl
from buffetlab.numerics import Floats
from buffetlab.papers.weighted_ibp.claims.mean import PATHS, emptiness
from buffetlab.papers.weighted_ibp.counts import followed
from buffetlab.papers.weighted_ibp.errors_of_mean import factor_constant, sample_kappa, sigma_factor, spread
from buffetlab.papers.weighted_ibp.following import MEANS
from buffetlab.papers.weighted_ibp.setting import PAPER, Setting, on_setting, outside_theorem_8, unmet


def _z(s: bl.Samples) -> Floats:
    """Z_n at the last rung stands for Z if that is not drawn."""
    return np.asarray(s["Z" if "Z" in s else "K_next"][:, -1])


def _settles(name: str, values: Floats, limit: Floats, **keywords: Any) -> bl.Claim:
    """Errors are relative to the mean of the limit, which itself can be zero."""
    return bl.converges_to(name, values, limit, scale=float(limit.mean()) or 1.0, **keywords)


def _at_every_m(s: bl.Samples, name: str, column: str, limit: Floats) -> bl.Claim:
    bounds = s[f"{column}_low"], s[f"{column}_high"]
    return _settles(name, s[column], limit, almost_surely=bounds, given=followed(s, column))


def _strong_laws(b: Setting) -> list[bl.Claim]:
    """Q is read at the last rung, which is not judged. σ²'s factor must also be that of K̄_n's variance."""
    s = b.s
    claims = [
        _at_every_m(s, "K̄", "K_mean", _z(s)),
        _at_every_m(s, "ΣK²/n", "K_sq_mean", s["K_sq_mean"][:, -1]),
    ]
    if isfinite(b.kappa):
        estimate, factor = (2 * sample_kappa(s) - 1) * spread(s), sigma_factor(b.kappa)
        constants = [factor_constant(b, "σ²", factor, b.exact.error, None)]
        claims.append(
            _settles("σ̂²", estimate, factor * spread(s)[:, -1], constants=constants, given=s.n < s.n[-1])
        )
    return claims


def _needs_two_rungs(b: Setting) -> str | None:
    return unmet((len(b.s.n) > 1, "two rungs of n or more"))


MEAN_LLN = bl.all_of(
    "mean-lln",
    on_setting(_strong_laws),
    title="The strong laws for the mean number of dishes",
    statement=r"$\bar K_n \to Z$ and $\sum K_i^2 / n \to Q$ almost surely, and so "
    r"$\hat\sigma_n^2 \to \sigma^2$, whose mean is the limit of $n\,\mathrm{Var}(\bar K_n - Z)$.",
    source="Theorem 8",
    paper=PAPER,
    processes=PATHS,
    needs=[MEANS],
    outside=on_setting(outside_theorem_8),
    refuses=on_setting(_needs_two_rungs),
)

TAIL_AVERAGES = bl.all_of(
    "tail-averages",
    lambda s: [_at_every_m(s, "the tail", "tail", _z(s))],
    title="Averages over the later customers",
    statement=r"$n \sum_{k > n} K_k / k^2 \to Z$ almost surely. Past the last rung $N$ the sum is taken as "
    r"$\bar K_N / N$.",
    source="Lemma 9",
    paper=PAPER,
    processes=PATHS,
    needs=[MEANS],
    outside=on_setting(outside_theorem_8),
    refuses=on_setting(_needs_two_rungs),
)


def _second_moment(s: bl.Samples, name: str, overlap: Any) -> bl.Claim:
    return _settles(name, s["K_next"] + s["K_next"] ** 2 - overlap, s["K_sq_mean"][:, -1])


SECOND_MOMENT = bl.all_of(
    "second-moment",
    lambda s: [_second_moment(s, "Q", s["J_sq_sum"])],
    title="The limit of the predictive second moment",
    statement=r"$E(K_{n+1}^2 \mid F_n) = Z_n + Z_n^2 - \sum_x J_n(x)^2$ tends to $Q$, the limit of "
    r"$\sum K_i^2 / n$.",
    source="Section 5.2",
    paper=PAPER,
    processes=PATHS,
    needs=["details"],
    control=lambda s: _second_moment(s, "K is Poisson given the past", 0.0),
    outside=on_setting(outside_theorem_8),
)


def _rarely_below(b: Setting, name: str, floor: Any, **keywords: Any) -> bl.Claim:
    """The mean of an indicator is a probability, so it gets the tolerance of a coverage."""
    return bl.converges_to(
        name, spread(b.s) <= floor, 0, tolerances={"relative": b.s.tolerances["coverage"]}, **keywords
    )


POSITIVE_VARIANCE = bl.all_of(
    "positive-variance",
    on_setting(lambda b: [_rarely_below(b, "Q > Z²", b.s.n**-0.5, constants=[emptiness(b)])]),
    title="The limiting variance is positive",
    statement=r"For $\beta \ge 0$, $Q > Z^2$ almost surely: the chance that $\sum K_i^2 / n - \bar K_n^2$ is "
    r"below $1 / \sqrt{n}$ tends to 0.",
    source="Theorem 8",
    paper=PAPER,
    processes=PATHS,
    control=on_setting(
        lambda b: _rarely_below(b, "Q − Z² is above half its mean", spread(b.s)[:, -1].mean() / 2)
    ),
    outside=on_setting(outside_theorem_8),
    refuses=on_setting(lambda b: unmet((b.beta >= 0, "beta ≥ 0"))),
)
