"""How the number of dishes grows: Theorems 4, 5 and 7, Lemmas 2, 3 and 6, and the estimator of β."""

from dataclasses import replace
from math import isfinite, log, sqrt

import numpy as np
from scipy import special, stats

import buffetlab as bl
from buffetlab.models.ibp.rates import new_dish_rates, parameters
from buffetlab.papers.weighted_ibp.claims import counts, curves
from buffetlab.papers.weighted_ibp.claims.counts import clt, estimator_law, followed, strong_law
from buffetlab.papers.weighted_ibp.claims.setting import (
    PAPER,
    Setting,
    on_setting,
    outside_condition_5,
    unmet,
)
from buffetlab.papers.weighted_ibp.processes import COUNTS, SUBSET_MASS, burst_size

# Theorems 4, 5 and 7, Lemma 6 and β̂: how the number of dishes grows.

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
    required_n=on_setting(counts.required, measures=counts.lln_distances),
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
    required_n=on_setting(counts.required, measures=counts.clt_distances),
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
    required_n=on_setting(counts.required, measures=counts.estimator_distances),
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


# Lemmas 2 and 3, on how fast new dishes dry up.


def _rate_orders(b: Setting, exponent: float) -> list[bl.Claim]:
    """Each ratio that Lemma 2 bounds has a finite limit, which the samplers' own Λ must approach."""
    s, theory = b.s, b.theory
    total, step = theory.c + s.n * s["R_mean"], s["R_first"][:, None]
    model = parameters(theory.alpha, b.beta, theory.c)
    rate, next_rate = (new_dish_rates(model, at.ravel()).reshape(at.shape) for at in (total, total + step))
    leading = theory.rate_constant * (theory.r * s.n) ** exponent
    remainder = total * (rate / (theory.rate_constant * total**exponent) - 1)
    return [
        bl.converges_to("x h(x)", remainder, b.beta * (b.beta - 1) / 2, scale=1),
        bl.converges_to("Λ_n", rate / leading, 1),
        bl.converges_to("the step", (rate - next_rate) * theory.r * s.n / (-exponent * step * leading), 1),
    ]


RATE_BOUNDS = bl.all_of(
    "rate-bounds",
    on_setting(lambda b: _rate_orders(b, b.beta - 1)),
    title="The rate of new dishes",
    statement=r"$\Lambda_n = C D_n^{\beta-1}(1 + h(D_n))$ with $x\,h(x)$ bounded, "
    r"$\Lambda_n = O(n^{\beta-1})$ and $|\Lambda_{n+1} - \Lambda_n| = O(R_{n+1} n^{\beta-2})$. Each ratio is "
    r"checked against its finite limit; that of $x\,h(x)$ is $\beta(\beta - 1)/2$.",
    source="Lemma 2",
    paper=PAPER,
    processes=["paths"],
    needs=["early"],
    control=on_setting(
        lambda b: bl.all_of("one more power of n: Λ_n = O(n^(β−2))", _rate_orders(b, b.beta - 2))
    ),
    refuses=lambda s: unmet((s.n[-1] <= 1e9, "n ≤ 1e9, past which h is lost to rounding")),
)


def _bursts_stop(s: bl.Samples, name: str, size: int) -> bl.Claim:
    """The indicator of N_m ≥ size tends to 0 almost surely. The tally shows if it is ever 1 in a span."""
    some = np.diff(s[f"N_at_least_{size}"], prepend=0.0) > 0
    none = np.zeros(some.shape)
    return bl.converges_to(
        name, none, 0, almost_surely=(none, some), tolerances={"relative": s.tolerances["exceptions"]}
    )


def _finite_menu(b: Setting) -> list[bl.Claim]:
    s, theory = b.s, b.theory
    claims = [_bursts_stop(s, "large bursts", burst_size(b.beta))]
    if b.beta < 0:
        # E e^L = E exp((e − 1) Σ Λ_j), which is largest when every weight is at its least.
        bound = (np.e - 1) * replace(theory, r=b.model.weights.low).expected_dishes(1e300)
        claims.append(bl.has_moments("E e^L over its bound", np.exp(s["L"] - bound), 1.0, at_most=True))
    if b.beta < 0 and b.unit:
        mean = -theory.alpha * theory.c / b.beta
        constants = [bl.Constant("E L", mean, lambda n: b.exact.dishes(n)[::2], s["L"][:, -1])]
        claims.append(bl.converges_in_law("L", s["L"], stats.poisson(mean), constants=constants))
    return claims


def _menu_control(b: Setting) -> bl.Claim:
    if b.beta < 0:
        return bl.converges_in_law("L is Poisson(α), as L_1 is", b.s["L"], stats.poisson(b.model.alpha))
    return _bursts_stop(b.s, "bursts smaller by one stop too", burst_size(b.beta) - 1)


FINITE_MENU = bl.all_of(
    "finite-menu",
    on_setting(_finite_menu),
    title="New dishes dry up",
    statement=r"$N_i > 1/(1 - \beta)$ only finitely often. For $\beta < 0$, $L = \sup L_n$ has "
    r"$E e^L < \infty$, and for $R \equiv 1$ it is $\mathrm{Poisson}(-\alpha c / \beta)$.",
    source="Lemma 3",
    paper=PAPER,
    processes=["dishes"],
    needs=["bursts"],
    control=on_setting(_menu_control),
    refuses=lambda s: unmet((len(s.n) > 1, "two rungs of n or more")),
)
