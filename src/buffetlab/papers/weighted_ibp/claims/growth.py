"""How the number of dishes grows: Theorems 4, 5 and 7, Lemmas 2, 3 and 6, and the estimator of β."""

from dataclasses import replace
from functools import partial
from math import isfinite, log, sqrt

import numpy as np
from scipy import special, stats

import buffetlab as bl
from buffetlab.models.ibp.rates import new_dish_rates, parameters
from buffetlab.papers.weighted_ibp.buffets import COUNTS, SUBSET_MASS, burst_size
from buffetlab.papers.weighted_ibp.claims import counts, curves
from buffetlab.papers.weighted_ibp.claims.counts import clt, strong_law
from buffetlab.papers.weighted_ibp.claims.setting import (
    Setting,
    claim,
    needs_two_rungs,
    outside_condition_5,
    unmet,
)

# Theorems 4, 5 and 7, Lemma 6 and β̂: how the number of dishes grows.

COUNTING = ("dishes", "paths")
TEST_SIZE = 0.05


def needs_growth(s: Setting) -> str | None:
    return unmet(
        (s.beta >= 0, "beta ≥ 0"),
        (s.n[0] > 1, "every n above 1"),
        (len(s.n) > 1, "two rungs of n or more"),
        (isfinite(s.theory.r), "weights with a finite mean"),
    )


def _wrong_limit(s: Setting) -> bl.Claim:
    """A slip in λ that makes a difference for these parameters."""
    theory = s.theory
    slips = {
        "λ without r": replace(theory, r=1.0).limit,
        "λ without the factor 1/β": theory.limit * (theory.beta or 1),
        "λ doubled": 2 * theory.limit,
    }
    slip = next(slip for slip, limit in slips.items() if abs(log(limit / theory.limit)) > 0.15)
    return bl.all_of(slip, [clt(s, slips[slip])])


DISHES_LLN = claim(
    "dishes-lln",
    lambda s: strong_law(s, s.theory.limit),
    title="The strong law for the number of dishes",
    statement=r"$L_n / a_n(\beta) \to \lambda$ almost surely, with $a_n = \log n$ and "
    r"$\lambda = \alpha c / r$ for $\beta = 0$, and $a_n = n^\beta$ and $\lambda = C / (\beta r^{1-\beta})$ "
    r"for $0 < \beta < 1$.",
    source="Theorem 4",
    processes=COUNTING,
    needs=[COUNTS],
    refuses=needs_growth,
    curves=curves.counts_and_corner,
    required_n=partial(counts.required, measures=counts.lln_distances),
)

DISHES_CLT = claim(
    "dishes-clt",
    lambda s: clt(s, s.theory.limit),
    title="The CLT for the number of dishes",
    statement=r"$\sqrt{a_n}\,(L_n / a_n - \lambda) \to N(0, \lambda)$.",
    source="Theorem 5",
    processes=COUNTING,
    control=_wrong_limit,
    outside=outside_condition_5,
    refuses=needs_growth,
    required_n=partial(counts.required, measures=counts.clt_distances),
)


def _drift(s: Setting) -> list[bl.Claim]:
    return [strong_law(s, s.theory.limit), *([] if outside_condition_5(s) else [clt(s, s.theory.limit)])]


def _drift_control(s: Setting) -> bl.Claim:
    if outside_condition_5(s):
        return bl.all_of("Theorem 5 survives a slow drift", [clt(s, s.theory.limit)])
    first = replace(s.theory, r=s.theory.r + vars(s.model.weights)["amplitude"])
    return bl.all_of("λ with E R_1 in place of r", [clt(s, first.limit)])


DRIFTING_WEIGHTS = claim(
    "drifting-weights",
    _drift,
    title="Weights that drift",
    statement=r"Theorems 4 and 5 hold if $\sup E R_n^2 < \infty$ and "
    r"$\sqrt{n^\beta \log n}\,(E \bar R_n - r) \to 0$. Under a slower drift Theorem 4 still holds, and "
    r"Theorem 5 (then the control) does not.",
    source="Lemma 6",
    processes=COUNTING,
    needs=[COUNTS],
    control=_drift_control,
    refuses=lambda s: (
        unmet((isinstance(s.model.weights, bl.Drifting), "`drifting` weights")) or needs_growth(s)
    ),
)


def _subset(s: Setting) -> list[bl.Claim]:
    arguments = s, SUBSET_MASS * s.theory.limit, "L_subset", SUBSET_MASS
    return [strong_law(*arguments), clt(*arguments)]


def _subset_control(s: Setting) -> bl.Claim:
    limit = SUBSET_MASS * s.theory.limit
    return bl.all_of(
        "variance m(B)² λ, as for m(B) L_n", [clt(s, limit, "L_subset", SUBSET_MASS, SUBSET_MASS * limit)]
    )


SUBSET = claim(
    "subset",
    _subset,
    title="The dishes in a subset",
    statement=r"Theorems 4 and 5 hold for the dishes in a set $B$, with $m(B)\,\lambda$ in place of "
    r"$\lambda$. "
    rf"Here $m(B) = {SUBSET_MASS}$.",
    source="Theorem 7",
    processes=["dishes"],
    needs=[COUNTS, "subset"],
    control=_subset_control,
    outside=outside_condition_5,
    refuses=needs_growth,
)


def _estimator(s: Setting, variance: float | None = None) -> list[bl.Claim]:
    variance = variance or 1 / s.theory.limit
    statistic, moments, constants = counts.estimator_law(s, s.theory.limit, variance)
    width, seen = special.ndtri(1 - TEST_SIZE / 2) * sqrt(variance), s["L"] > 0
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


def _estimator_control(s: Setting) -> bl.Claim:
    if abs(log(s.theory.limit)) < 0.1:
        return bl.all_of("twice the variance", _estimator(s, 2 / s.theory.limit)[:1])
    return bl.all_of("variance λ, as for L_n, in place of 1/λ", _estimator(s, s.theory.limit)[:1])


BETA_HAT = claim(
    "beta-hat",
    _estimator,
    title="The limit law of the estimator of β",
    statement=r"With $\hat\beta_n = \log L_n / \log n$, "
    r"$\sqrt{a_n} \log n\,(\hat\beta_n - \log(\lambda a_n) / \log n) \to N(0, 1/\lambda)$, "
    r"so the test of $\beta = \beta_0$ built on it has its nominal size. "
    r"The centre is $\beta + \log\lambda / \log n$ for $\beta > 0$, "
    r"and $(\log\log n + \log\lambda) / \log n$ for $\beta = 0$.",
    source="Introduction",
    processes=COUNTING,
    control=_estimator_control,
    outside=outside_condition_5,
    refuses=needs_growth,
    curves=curves.estimates,
    required_n=partial(counts.required, measures=counts.estimator_distances),
)


def _consistency(s: Setting) -> list[bl.Claim]:
    estimates, bounds = np.log(np.maximum(s["L"], 1)) / np.log(s.n), (s["log_L_low"], s["log_L_high"])
    followed = counts.followed(s, "log_L")
    return [bl.converges_to("β̂", estimates, s.beta, almost_surely=bounds, scale=1, given=followed)]


BETA_HAT_CONSISTENT = claim(
    "beta-hat-consistent",
    _consistency,
    title="Strong consistency of the estimator of β",
    statement=r"$\hat\beta_n = \log L_n / \log n \to \beta$ almost surely.",
    source="Introduction",
    processes=COUNTING,
    needs=[COUNTS],
    refuses=needs_growth,
)


# Lemmas 2 and 3, on how fast new dishes dry up.


def _rate_orders(s: Setting, exponent: float) -> list[bl.Claim]:
    """Each ratio that Lemma 2 bounds has a finite limit, which the samplers' own Λ must approach."""
    theory = s.theory
    total, step = theory.c + s.n * s["R_mean"], s["R_first"][:, None]
    model = parameters(theory.alpha, s.beta, theory.c)
    rate, next_rate = (new_dish_rates(model, at.ravel()).reshape(at.shape) for at in (total, total + step))
    leading = theory.rate_constant * (theory.r * s.n) ** exponent
    # This magnifies the power's last bit, which for `**` depends on the processor's vector instructions.
    remainder = total * (rate / (theory.rate_constant * np.float_power(total, exponent)) - 1)
    return [
        bl.converges_to("x h(x)", remainder, s.beta * (s.beta - 1) / 2, scale=1),
        bl.converges_to("Λ_n", rate / leading, 1),
        bl.converges_to("the step", (rate - next_rate) * theory.r * s.n / (-exponent * step * leading), 1),
    ]


RATE_BOUNDS = claim(
    "rate-bounds",
    lambda s: _rate_orders(s, s.beta - 1),
    title="The rate of new dishes",
    statement=r"$\Lambda_n = C D_n^{\beta-1}(1 + h(D_n))$ with $x\,h(x)$ bounded, "
    r"$\Lambda_n = O(n^{\beta-1})$ and $|\Lambda_{n+1} - \Lambda_n| = O(R_{n+1} n^{\beta-2})$. Each ratio is "
    r"checked against its finite limit; that of $x\,h(x)$ is $\beta(\beta - 1)/2$. The factor "
    r"$R_{n+1}$ is ours: Lemma 2 prints its second bound without it, and unbounded weights need it.",
    source="Lemma 2",
    needs=["early"],
    control=lambda s: bl.all_of("one more power of n: Λ_n = O(n^(β−2))", _rate_orders(s, s.beta - 2)),
    refuses=lambda s: unmet((s.n[-1] <= 1e9, "n ≤ 1e9, past which h is lost to rounding")),
)


def _bursts_stop(s: bl.Samples, name: str, size: int) -> bl.Claim:
    """The indicator of N_m ≥ size tends to 0 almost surely. The tally shows if it is ever 1 in a span."""
    some = np.diff(s[f"N_at_least_{size}"], prepend=0.0) > 0
    none = np.zeros(some.shape)
    return bl.converges_to(
        name,
        none,
        0,
        almost_surely=(none, some),
        scale=1,
        tolerances={"relative": s.tolerances["exceptions"]},
    )


def _finite_menu(s: Setting) -> list[bl.Claim]:
    theory = s.theory
    claims = [_bursts_stop(s, "large bursts", burst_size(s.beta))]
    if s.beta < 0:
        # E e^L = E exp((e − 1) Σ Λ_j), which is largest when every weight is at its least.
        bound = (np.e - 1) * counts.expected_dishes(replace(theory, r=s.model.weights.low), 1e300)
        claims.append(bl.has_moments("E e^L over its bound", np.exp(s["L"] - bound), 1.0, at_most=True))
    if s.beta < 0 and s.unit:
        mean = -theory.alpha * theory.c / s.beta
        constants = [bl.Constant("E L", mean, lambda n: s.exact.dishes(n)[::2], s["L"][:, -1])]
        claims.append(bl.converges_in_law("L", s["L"], stats.poisson(mean), constants=constants))
    return claims


def _menu_control(s: Setting) -> bl.Claim:
    if s.beta < 0:
        return bl.converges_in_law("L is Poisson(α), as L_1 is", s["L"], stats.poisson(s.model.alpha))
    return _bursts_stop(s, "bursts smaller by one stop too", burst_size(s.beta) - 1)


FINITE_MENU = claim(
    "finite-menu",
    _finite_menu,
    title="New dishes dry up",
    statement=r"$N_i > 1/(1 - \beta)$ only finitely often. For $\beta < 0$, $L = \sup L_n$ has "
    r"$E e^L < \infty$, and for $R \equiv 1$ it is $\mathrm{Poisson}(-\alpha c / \beta)$.",
    source="Lemma 3",
    processes=["dishes"],
    needs=["bursts"],
    control=_menu_control,
    refuses=needs_two_rungs,
)
