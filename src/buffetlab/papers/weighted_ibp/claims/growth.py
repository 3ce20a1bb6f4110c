"""Theorems 4, 5 and 7, Lemma 6 and β̂: how the number of dishes grows."""

from dataclasses import replace
from math import isfinite, log, sqrt

import numpy as np
from scipy import special, stats

import buffetlab as bl
from buffetlab.papers.weighted_ibp import curves, distances
from buffetlab.papers.weighted_ibp.counts import clt, estimator_law, followed, strong_law
from buffetlab.papers.weighted_ibp.following import COUNTS
from buffetlab.papers.weighted_ibp.processes.dishes import SUBSET_MASS
from buffetlab.papers.weighted_ibp.setting import PAPER, Setting, on_setting, outside_condition_5, unmet

COUNTING = ("dishes", "paths")
TEST_SIZE = 0.05


def needs_growth(b: Setting) -> str | None:
    return unmet(
        (b.beta >= 0, "beta ≥ 0"),
        (b.s.n[0] > 1, "every n above 1"),
        (len(b.s.n) > 1, "two rungs of n or more"),
        (isfinite(b.theory.r), "weights with a finite mean"),
    )


def _wrong_limit(b: Setting) -> bl.Claim:
    """A slip in λ that makes a difference for these parameters."""
    theory = b.theory
    slips = {
        "λ without r": replace(theory, r=1.0).limit,
        "λ without the factor 1/β": theory.limit * (theory.beta or 1),
        "λ doubled": 2 * theory.limit,
    }
    slip = next(slip for slip, limit in slips.items() if abs(log(limit / theory.limit)) > 0.15)
    return bl.all_of(slip, [clt(b, slips[slip])])


DISHES_LLN = bl.all_of(
    "dishes-lln",
    on_setting(lambda b: [strong_law(b, b.theory.limit)]),
    title="The strong law for the number of dishes",
    statement=r"$L_n / a_n(\beta) \to \lambda$ almost surely, with $a_n = \log n$ and "
    r"$\lambda = \alpha c / r$ for $\beta = 0$, and $a_n = n^\beta$ and $\lambda = C / (\beta r^{1-\beta})$ "
    r"for $0 < \beta < 1$.",
    source="Theorem 4",
    paper=PAPER,
    processes=COUNTING,
    needs=[COUNTS],
    refuses=on_setting(needs_growth),
    curves=on_setting(curves.counts_and_corner),
    required_n=on_setting(distances.required, measures=distances.lln_distances),
)

DISHES_CLT = bl.all_of(
    "dishes-clt",
    on_setting(lambda b: [clt(b, b.theory.limit)]),
    title="The CLT for the number of dishes",
    statement=r"$\sqrt{a_n}\,(L_n / a_n - \lambda) \to N(0, \lambda)$.",
    source="Theorem 5",
    paper=PAPER,
    processes=COUNTING,
    control=on_setting(_wrong_limit),
    outside=on_setting(outside_condition_5),
    refuses=on_setting(needs_growth),
    required_n=on_setting(distances.required, measures=distances.clt_distances),
)


def _drift(b: Setting) -> list[bl.Claim]:
    return [strong_law(b, b.theory.limit), *([] if outside_condition_5(b) else [clt(b, b.theory.limit)])]


def _drift_control(b: Setting) -> bl.Claim:
    if outside_condition_5(b):
        return bl.all_of("Theorem 5 survives a slow drift", [clt(b, b.theory.limit)])
    first = replace(b.theory, r=b.theory.r + vars(b.model.weights)["amplitude"])
    return bl.all_of("λ with E R_1 in place of r", [clt(b, first.limit)])


DRIFTING_WEIGHTS = bl.all_of(
    "drifting-weights",
    on_setting(_drift),
    title="Weights that drift",
    statement=r"Theorems 4 and 5 hold if $\sup E R_n^2 < \infty$ and "
    r"$\sqrt{n^\beta \log n}\,(E \bar R_n - r) \to 0$. Under a slower drift Theorem 4 still holds, and "
    r"Theorem 5 (then the control) does not.",
    source="Lemma 6",
    paper=PAPER,
    processes=COUNTING,
    needs=[COUNTS],
    control=on_setting(_drift_control),
    refuses=on_setting(
        lambda b: unmet((isinstance(b.model.weights, bl.Drifting), "`drifting` weights")) or needs_growth(b)
    ),
)


def _subset(b: Setting) -> list[bl.Claim]:
    arguments = b, SUBSET_MASS * b.theory.limit, "L_subset", SUBSET_MASS
    return [strong_law(*arguments), clt(*arguments)]


def _subset_control(b: Setting) -> bl.Claim:
    limit = SUBSET_MASS * b.theory.limit
    return bl.all_of(
        "variance m(B)² λ, as for m(B) L_n", [clt(b, limit, "L_subset", SUBSET_MASS, SUBSET_MASS * limit)]
    )


SUBSET = bl.all_of(
    "subset",
    on_setting(_subset),
    title="The dishes in a subset",
    statement=r"Theorems 4 and 5 hold for the dishes in a set $B$, with $m(B)\,\lambda$ in place of "
    r"$\lambda$. "
    rf"Here $m(B) = {SUBSET_MASS}$.",
    source="Theorem 7",
    paper=PAPER,
    processes=["dishes"],
    needs=[COUNTS, "subset"],
    control=on_setting(_subset_control),
    outside=on_setting(outside_condition_5),
    refuses=on_setting(needs_growth),
)


def _estimator(b: Setting, variance: float | None = None) -> list[bl.Claim]:
    variance = variance or 1 / b.theory.limit
    statistic, moments, constants = estimator_law(b, b.theory.limit, variance)
    width, seen = special.ndtri(1 - TEST_SIZE / 2) * sqrt(variance), b.s["L"] > 0
    law = stats.norm(0, sqrt(variance))
    return [
        bl.converges_in_law("the law", statistic, law, moments=moments, constants=constants, given=seen),
        bl.covers(
            "the test",
            lambda s: (statistic - width, statistic + width),
            0,
            1 - TEST_SIZE,
            moments=moments,
            constants=constants,
            given=seen,
        ),
    ]


def _estimator_control(b: Setting) -> bl.Claim:
    if abs(log(b.theory.limit)) < 0.1:
        return bl.all_of("twice the variance", _estimator(b, 2 / b.theory.limit)[:1])
    return bl.all_of("variance λ, as for L_n, in place of 1/λ", _estimator(b, b.theory.limit)[:1])


BETA_HAT = bl.all_of(
    "beta-hat",
    on_setting(_estimator),
    title="The limit law of the estimator of β",
    statement=r"With $\hat\beta_n = \log L_n / \log n$, "
    r"$\sqrt{a_n} \log n\,(\hat\beta_n - \log(\lambda a_n) / \log n) \to N(0, 1/\lambda)$, "
    r"so the test of $\beta = \beta_0$ built on it has its nominal size. "
    r"The centre is $\beta + \log\lambda / \log n$ for $\beta > 0$, "
    r"and $(\log\log n + \log\lambda) / \log n$ for $\beta = 0$.",
    source="Introduction",
    paper=PAPER,
    processes=COUNTING,
    control=on_setting(_estimator_control),
    outside=on_setting(outside_condition_5),
    refuses=on_setting(needs_growth),
    curves=on_setting(curves.estimates),
    required_n=on_setting(distances.required, measures=distances.estimator_distances),
)


def _consistency(b: Setting) -> list[bl.Claim]:
    s = b.s
    estimates, bounds = np.log(np.maximum(s["L"], 1)) / np.log(s.n), (s["log_L_low"], s["log_L_high"])
    return [
        bl.converges_to("β̂", estimates, b.beta, almost_surely=bounds, scale=1, given=followed(s, "log_L"))
    ]


BETA_HAT_CONSISTENT = bl.all_of(
    "beta-hat-consistent",
    on_setting(_consistency),
    title="Strong consistency of the estimator of β",
    statement=r"$\hat\beta_n = \log L_n / \log n \to \beta$ almost surely.",
    source="Introduction",
    paper=PAPER,
    processes=COUNTING,
    needs=[COUNTS],
    refuses=on_setting(needs_growth),
)
