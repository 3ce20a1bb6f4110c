"""Lemmas 2 and 3, on how fast new dishes dry up, and the buffet that stays empty when β < 0."""

from dataclasses import replace
from math import floor

import numpy as np

from buffetlab.claims.base import Case, Claim, Control, Rungs, merged, unmet
from buffetlab.claims.dishes import exact_means, normal_law
from buffetlab.claims.errors_of_mean import mean_error, sigma, with_limit
from buffetlab.claims.mean import PATHS
from buffetlab.evidence.measures import as_kind, average, poisson_transform, proportion, uniformity
from buffetlab.ibp.rates import new_dish_rates, parameters

MEASURABLE_MOMENT = 2.0


def _rate_orders(case: Case, exponent: float) -> Rungs:
    """Each ratio that Lemma 2 bounds has a finite limit, which the samplers' own Λ must approach."""
    theory, n = case.theory, case.n
    beta, weight_sum, step = theory.beta, n * case["R_mean"], case["R_first"][:, None]
    total, model = theory.c + weight_sum, parameters(theory.alpha, beta, theory.c)
    rate, next_rate = (new_dish_rates(model, at.ravel()).reshape(at.shape) for at in (total, total + step))
    leading = theory.rate_constant * (theory.r * n) ** exponent
    remainder = total * (rate / (theory.rate_constant * total**exponent) - 1)
    errors = {
        "x h(x)": remainder - beta * (beta - 1) / 2,
        "Λ_n": rate / leading - 1,
        "the step": (rate - next_rate) * theory.r * n / (-exponent * step * leading) - 1,
    }
    for rung, m in enumerate(n):
        yield m, [average(np.abs(e[:, rung]), f"error of {name}", "relative") for name, e in errors.items()]


RATE_BOUNDS = Claim(
    "rate-bounds",
    "Lemma 2",
    r"$\Lambda_n = C D_n^{\beta-1}(1 + h(D_n))$ with $x\,h(x)$ bounded, $\Lambda_n = O(n^{\beta-1})$ and "
    r"$|\Lambda_{n+1} - \Lambda_n| = O(R_{n+1} n^{\beta-2})$. Each ratio is checked against its finite "
    r"limit; that of $x\,h(x)$ is $\beta(\beta - 1)/2$.",
    PATHS,
    test=lambda case: _rate_orders(case, case.model.beta - 1),
    control=lambda case: Control(
        "one more power of n: Λ_n = O(n^(β−2))", _rate_orders(case, case.model.beta - 2)
    ),
    refuses=lambda case: unmet((case.n[-1] <= 1e9, "n ≤ 1e9, past which h is lost to rounding")),
)


def burst_size(case: Case) -> int:
    """The least whole number above 1/(1 − β)."""
    return floor(1 / (1 - case.model.beta) + 1e-9) + 1


def _late_bursts(case: Case, size: int) -> Rungs:
    """A rate per decade of n that dies geometrically has a finite sum."""
    per_decade = np.diff(case[f"N_at_least_{size}"]) / np.diff(np.log10(case.n))
    for n, rates in case.by_rung(per_decade):
        yield n, [average(rates, f"customers with N_i ≥ {size} per later decade", "exceptions")]


def _poisson_menu(case: Case, mean: float) -> Rungs:
    for rung, (n, counts) in enumerate(case.by_rung(case["L"])):
        law = uniformity(poisson_transform(counts, mean, case.noise("menu", rung)))
        yield n, [law, average((counts - mean) / np.sqrt(mean), "mean", "mean")]


def _exponential_moment(case: Case) -> Rungs:
    """E e^L = E exp((e − 1) Σ Λ_j), which is largest when every weight is at its least."""
    lightest = replace(case.theory, r=case.model.weights.low)
    bound = (np.e - 1) * lightest.expected_dishes(1e300)
    # Past this the sample mean of e^L rests on paths too rare to be drawn.
    if bound > MEASURABLE_MOMENT:
        return
    varying = not case.model.weights.constant
    for n, counts in case.by_rung(case["L"]):
        yield n, [average(np.exp(counts - bound), "E e^L over its bound", "relative", 1.0, varying)]


def _finite_menu(case: Case) -> Rungs:
    theory, parts = case.theory, [_late_bursts(case, burst_size(case))]
    if theory.beta < 0:
        parts.append(_exponential_moment(case))
        if case.unit_weights:
            parts.append(_poisson_menu(case, -theory.alpha * theory.c / theory.beta))
    return merged(*parts)


def _menu_control(case: Case) -> Control:
    if case.model.beta < 0:
        return Control("L is Poisson(α), as L_1 is", _poisson_menu(case, case.model.alpha))
    return Control("bursts smaller by one stop too", _late_bursts(case, burst_size(case) - 1))


FINITE_MENU = Claim(
    "finite-menu",
    "Lemma 3",
    r"$N_i > 1/(1 - \beta)$ only finitely often. For $\beta < 0$, $L = \sup L_n$ has $E e^L < \infty$, and "
    r"for $R \equiv 1$ it is $\mathrm{Poisson}(-\alpha c / \beta)$.",
    ("dishes",),
    test=_finite_menu,
    control=_menu_control,
    pace=lambda case, n: n ** (1 - burst_size(case) * (1 - case.model.beta)),
    refuses=lambda case: unmet((len(case.n) > 1, "two rungs of n or more")),
    options=lambda case: {"tally": list(range(max(burst_size(case) - 1, 1), burst_size(case) + 1))},
)


def _empty_then_normal(case: Case) -> Rungs:
    chances = np.exp(-exact_means(case))
    empty = (
        (n, as_kind("exact", [proportion(counts == 0, "P(L_n = 0)", chances[rung])]))
        for rung, (n, counts) in enumerate(case.by_rung(case["L"]))
    )
    return merged(empty, normal_law(case, mean_error(case) / sigma(case)))


EMPTY_BUFFET = Claim(
    "empty-buffet",
    "erratum",
    r"For $\beta < 0$ no dish is ever tried with probability $\exp(-\sum \Lambda_j)$, which is "
    r"$e^{\alpha c / \beta}$ for $R \equiv 1$. Then $Q = Z^2 = 0$, against Theorem 8's $Q > Z^2$ a.s. "
    r"The studentised CLT holds given $L > 0$.",
    PATHS,
    test=_empty_then_normal,
    control=lambda case: Control(
        "Q > Z² a.s., so 1{σ̂ > 0} √n (K̄ − Z)/σ̂ tends to N(0, 1)",
        normal_law(case, np.nan_to_num(mean_error(case) / sigma(case))),
    ),
    refuses=lambda case: (
        unmet((case.model.beta < 0, "beta < 0"), (case.model.weights.constant, "constant weights"))
        or unmet((exact_means(case)[-1] < np.log(10), "an empty buffet in one path of ten or more"))
    ),
    options=with_limit,
)
