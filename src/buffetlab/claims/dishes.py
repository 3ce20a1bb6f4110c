"""Theorems 4, 5 and 7 and Lemma 6: how the number of dishes grows."""

from dataclasses import replace

import numpy as np
from scipy import special

from buffetlab.claims.base import Case, Claim, Control, Rungs, merged, unmet, worst_from_here
from buffetlab.evidence.measures import (
    Floats,
    average,
    exactly_uniform,
    normal_shape,
    poisson_transform,
    standard_normal,
)
from buffetlab.ibp.weights import Drifting

COUNTING = ("dishes", "paths")
SUBSET_MASS = 0.3


def strong_law(case: Case, counts: Floats, limit: float) -> Rungs:
    errors = counts / (limit * case.theory.norming(case.n)) - 1
    for rung, (n, worst) in enumerate(case.by_rung(worst_from_here(errors))):
        yield n, [average(worst, "worst later error", "relative"), *normal_shape(errors[:, rung])]


def standardised(case: Case, counts: Floats, limit: float) -> Floats:
    """Theorem 5's statistic over its limiting standard deviation."""
    centre = limit * case.theory.norming(case.n)
    return (counts - centre) / np.sqrt(centre)


def normal_law(case: Case, values: Floats) -> Rungs:
    return ((n, standard_normal(column)) for n, column in case.by_rung(values))


def wrong_limit(case: Case) -> tuple[str, float]:
    """A slip in λ that makes a difference for these parameters."""
    theory = case.theory
    slips = {
        "λ without r": replace(theory, r=1.0).limit,
        "λ without the factor 1/β": theory.limit * (theory.beta or 1),
        "λ doubled": 2 * theory.limit,
    }
    return next((slip, limit) for slip, limit in slips.items() if abs(np.log(limit / theory.limit)) > 0.15)


def counting_pace(case: Case, n: float) -> float:
    """Poisson noise, the noise of the weight sum, or the pull of a drift: whichever dies slowest."""
    theory, weights = case.theory, case.model.weights
    exponent = theory.beta / 2 if weights.constant else min(theory.beta / 2, 1 - theory.beta)
    if isinstance(weights, Drifting):
        gain = weights.decay - theory.beta / 2
        exponent = min(exponent, gain if gain > 0 else weights.decay)
    return float(np.log(n) ** -0.5) if theory.beta == 0 else n**-exponent


def needs_growth(case: Case) -> str | None:
    return unmet(
        (case.model.beta >= 0, "beta ≥ 0"),
        (case.n[0] > 1, "every n above 1"),
        (len(case.n) > 1, "two rungs of n or more"),
        (np.isfinite(case.theory.r), "weights with a finite mean"),
    )


def outside_lemma_6(case: Case) -> str | None:
    weights = case.model.weights
    fast_enough = not isinstance(weights, Drifting) or weights.decay > case.model.beta / 2
    return unmet(
        (np.isfinite(case.theory.q), "E R² is infinite"), (fast_enough, "the weights drift too slowly")
    )


def _lln_control(case: Case) -> Control:
    slip, limit = wrong_limit(case)
    return Control(slip, strong_law(case, case["L"], limit))


def _clt_control(case: Case) -> Control:
    slip, limit = wrong_limit(case)
    return Control(slip, normal_law(case, standardised(case, case["L"], limit)))


DISHES_LLN = Claim(
    "dishes-lln",
    "Theorem 4",
    r"$L_n / a_n(\beta) \to \lambda$ almost surely, with $a_n = \log n$ and $\lambda = \alpha c / r$ for "
    r"$\beta = 0$, and $a_n = n^\beta$ and $\lambda = C / (\beta r^{1-\beta})$ for $0 < \beta < 1$.",
    COUNTING,
    test=lambda case: strong_law(case, case["L"], case.theory.limit),
    control=_lln_control,
    pace=counting_pace,
    refuses=needs_growth,
)

DISHES_CLT = Claim(
    "dishes-clt",
    "Theorem 5",
    r"$\sqrt{a_n}\,(L_n / a_n - \lambda) \to N(0, \lambda)$.",
    COUNTING,
    test=lambda case: normal_law(case, standardised(case, case["L"], case.theory.limit)),
    control=_clt_control,
    pace=counting_pace,
    outside=outside_lemma_6,
    refuses=needs_growth,
)


def exact_means(case: Case) -> Floats:
    """Σ_{j<n} Λ_j at each rung, for weights that are the same in every replicate."""
    if case.model.weights.constant:
        return np.array([case.theory.expected_dishes(n) for n in case.n])
    return np.cumsum(case.theory.rates_given(case.model.weights.values))[case.n.astype(int) - 1]


def has_fixed_weights(case: Case) -> bool:
    spec = case.settings["weights"]
    return not isinstance(spec, dict) or "given" in spec


def _poisson_law(case: Case, means: Floats) -> Rungs:
    for rung, (n, counts) in enumerate(case.by_rung(case["L"])):
        uniform = poisson_transform(counts, means[rung], case.noise("poisson", rung))
        yield n, [*exactly_uniform(uniform), *normal_shape(special.ndtri(uniform.clip(1e-16, 1 - 1e-16)))]


def _exact_control(case: Case) -> Control:
    means = exact_means(case)
    if case.model.beta >= 0:
        limit_means = case.theory.limit * case.theory.norming(case.n)
        if (np.abs(limit_means - means) > 0.2 * np.sqrt(means)).any():
            return Control("the mean is λ a_n at every n", _poisson_law(case, limit_means))
    return Control("Λ a quarter too high", _poisson_law(case, 1.25 * means))


DISHES_EXACT = Claim(
    "dishes-exact",
    "the model",
    r"Given the weights, $L_n \sim \mathrm{Poisson}(\sum_{j<n} \Lambda_j)$ at every $n$.",
    COUNTING,
    test=lambda case: _poisson_law(case, exact_means(case)),
    control=_exact_control,
    refuses=lambda case: unmet((has_fixed_weights(case), "constant or `given` weights")),
)


def _both_theorems(case: Case, counts: Floats, limit: float) -> Rungs:
    return merged(strong_law(case, counts, limit), normal_law(case, standardised(case, counts, limit)))


def _drift_statement(case: Case) -> Rungs:
    theorems = strong_law if outside_lemma_6(case) else _both_theorems
    return theorems(case, case["L"], case.theory.limit)


def _drift_control(case: Case) -> Control:
    theory = case.theory
    if outside_lemma_6(case):
        return Control("Theorem 5 survives a slow drift", DISHES_CLT.test(case))
    first = replace(theory, r=theory.r + case.model.weights.amplitude)
    return Control("λ with E R_1 in place of r", _both_theorems(case, case["L"], first.limit))


DRIFTING_WEIGHTS = Claim(
    "drifting-weights",
    "Lemma 6",
    r"Theorems 4 and 5 hold if $\sup E R_n^2 < \infty$ and $\sqrt{n^\beta \log n}\,(E \bar R_n - r) \to 0$. "
    r"Under a slower drift Theorem 4 still holds, and Theorem 5 (then the control) does not.",
    COUNTING,
    test=_drift_statement,
    control=_drift_control,
    pace=counting_pace,
    refuses=lambda case: (
        unmet((isinstance(case.model.weights, Drifting), "`drifting` weights")) or needs_growth(case)
    ),
)


def _subset_control(case: Case) -> Control:
    values = standardised(case, case["L_subset"], SUBSET_MASS * case.theory.limit) / np.sqrt(SUBSET_MASS)
    return Control("variance m(B)² λ, as for m(B) L_n", normal_law(case, values))


SUBSET = Claim(
    "subset",
    "Theorem 7",
    r"Theorems 4 and 5 hold for the dishes in a set $B$, with $m(B)\,\lambda$ in place of $\lambda$. "
    rf"Here $m(B) = {SUBSET_MASS}$.",
    ("dishes",),
    test=lambda case: _both_theorems(case, case["L_subset"], SUBSET_MASS * case.theory.limit),
    control=_subset_control,
    pace=counting_pace,
    outside=outside_lemma_6,
    refuses=needs_growth,
    options=lambda case: {"subset": SUBSET_MASS},
)
