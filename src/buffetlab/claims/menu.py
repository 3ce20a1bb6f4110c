"""Lemmas 2 and 3, on how fast new dishes dry up, and the buffet that stays empty when β < 0."""

from math import floor

import numpy as np

from buffetlab.claims.base import Case, Claim, Control, Rungs, merged, unmet
from buffetlab.claims.dishes import exact_means, normal_law
from buffetlab.claims.errors_of_mean import mean_error, sigma, with_limit
from buffetlab.claims.mean import PATHS
from buffetlab.evidence.measures import as_kind, average, poisson_transform, proportion, uniformity


def _rate_orders(case: Case, exponent: float) -> Rungs:
    """Each ratio that Lemma 2 bounds has a finite limit, so measure how far the paths are from it."""
    theory, n = case.theory, case.n
    beta, weight_sum, step = theory.beta, n * case["R_mean"], case["R_first"][:, None]
    rate, total = theory.rate(weight_sum), theory.c + weight_sum
    leading = theory.rate_constant * (theory.r * n) ** exponent
    remainder = total * (rate / (theory.rate_constant * total**exponent) - 1)
    errors = {
        "x h(x)": remainder - beta * (beta - 1) / 2,
        "Λ_n": rate / leading - 1,
        "the step": (rate - theory.rate(weight_sum + step)) * theory.r * n / (-exponent * step * leading) - 1,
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
    refuses=lambda case: unmet((case.n[-1] <= 1e10, "n ≤ 1e10, past which h is lost to rounding")),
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
        yield n, [uniformity(poisson_transform(counts, mean, case.noise("menu", rung)))]


def _exponential_moment(case: Case) -> Rungs:
    moments = np.exp(case["L"].clip(max=700))
    for n, added in case.by_rung((moments[:, -1:] - moments[:, :-1]) / moments[:, -1].mean()):
        yield n, [average(added, "share of E e^L still to come", "relative")]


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
    refuses=lambda case: unmet(
        (case.model.beta < 0, "beta < 0"), (case.model.weights.constant, "constant weights")
    ),
    options=with_limit,
)
