"""Around Theorem 8: the exact moments of K̄_n, its mixture of normals, and its change at β = 1/2."""

import numpy as np
from scipy import special

from buffetlab.claims.base import Case, Claim, Control, Rungs, merged, unmet
from buffetlab.claims.dishes import normal_law
from buffetlab.claims.errors_of_mean import (
    is_biased,
    mean_error,
    mean_pace,
    outside_theorem_8,
    sigma,
    with_limit,
)
from buffetlab.claims.mean import MEAN_CLT, PATHS
from buffetlab.evidence.measures import Floats, Measure, average, normal_shape, uniformity, zero_mean

MIXING_DRAWS = 400


def _exchangeable_moments(case: Case, covariance: float) -> Rungs:
    alpha, means = case.model.alpha, case["K_mean"]
    for rung, n in enumerate(case.n):
        yield n, _two_moments(means[:, rung] - alpha, alpha / n + (1 - 1 / n) * covariance, "K̄")
    if case.settings.get("limit"):
        yield case.n[-1], _two_moments(case["Z"][:, -1] - alpha, covariance, "Z")


def _two_moments(centred: Floats, variance: float, name: str) -> list[Measure]:
    return [zero_mean(centred, f"mean of {name}"), zero_mean(centred**2 - variance, f"variance of {name}")]


MEAN_EXACT = Claim(
    "mean-exact",
    "the model",
    r"For $R \equiv 1$, $\bar K_n$ has mean $\alpha$ and variance $\alpha/n + (1 - 1/n)\,\gamma$ at "
    r"every $n$, and $Z$ has variance $\gamma = \alpha(1 - \beta)/(c + 1)$.",
    PATHS,
    test=lambda case: merged(
        _exchangeable_moments(case, case.model.alpha * (1 - case.model.beta) / (case.model.c + 1))
    ),
    control=lambda case: Control("the K_i are uncorrelated", merged(_exchangeable_moments(case, 0.0))),
    refuses=lambda case: unmet((case.unit_weights, "weights of 1")),
)


def _normal_mixture(case: Case, scales: Floats) -> Rungs:
    """The unstudentised error against the mixture of N(0, σ²) over evenly spaced quantiles of `scales`."""
    components = np.quantile(scales, (np.arange(MIXING_DRAWS) + 0.5) / MIXING_DRAWS).clip(min=1e-300)
    for n, values in case.by_rung(mean_error(case)):
        cdf = sum(special.ndtr(values / component) for component in components) / MIXING_DRAWS
        size = average(np.abs(values) / (np.sqrt(2 / np.pi) * scales.mean()), "E|X|", "relative", target=1.0)
        yield n, [uniformity(np.asarray(cdf)), size, *normal_shape(values)]


def _limiting_sigma(case: Case) -> Floats:
    return np.nan_to_num(sigma(case)[:, -1])


MEAN_MIXTURE = Claim(
    "mean-mixture",
    "Theorem 8",
    r"Since $\sigma^2$ is random, the unstudentised $\sqrt n\,(\bar K_n - Z)$ tends to a mixture of "
    r"normal laws and not to a normal law.",
    PATHS,
    test=lambda case: _normal_mixture(case, _limiting_sigma(case)),
    control=lambda case: Control(
        "one normal law with the same variance",
        _normal_mixture(case, np.sqrt([np.mean(_limiting_sigma(case) ** 2)])),
    ),
    pace=mean_pace,
    outside=outside_theorem_8,
    refuses=lambda case: unmet(
        (case.model.beta >= 0, "beta ≥ 0"),
        (case.model.alpha <= 0.5 and case.model.c <= 1, "alpha ≤ 0.5 and c ≤ 1, or σ hardly varies"),
    ),
    options=with_limit,
)


def _phase(case: Case) -> Rungs:
    theory = case.theory
    offset = theory.rate_constant * theory.r ** (theory.beta - 2) * (1 - theory.r) / (1 - theory.beta)
    if theory.beta == 0.5:
        return normal_law(case, (mean_error(case) - offset) / sigma(case))
    ratios = mean_error(case) / (offset * case.n ** (theory.beta - 0.5))
    return ((n, [average(np.abs(v - 1), "error of the offset", "relative")]) for n, v in case.by_rung(ratios))


MEAN_PHASE = Claim(
    "mean-phase",
    "after Theorem 8",
    r"For constant weights $r \ne 1$, $\sqrt n\,(\bar K_n - Z)$ is off centre at $\beta = 1/2$, tending to "
    r"$N(2C(1-r)\,r^{-3/2}, \sigma^2)$. Above that it is not tight: "
    r"$n^{1-\beta}(\bar K_n - Z) \to C\,r^{\beta-2}(1-r)/(1-\beta)$. The two constants are ours.",
    PATHS,
    test=_phase,
    control=lambda case: Control("Theorem 8 holds as it stands", MEAN_CLT.test(case)),
    pace=lambda case, n: n ** (0.5 - case.model.beta) if case.model.beta > 0.5 else n**-0.5,
    refuses=lambda case: unmet(
        (case.model.weights.constant and is_biased(case), "constant weights other than 1"),
        (case.model.beta >= 0.5, "beta ≥ 0.5"),
    ),
    options=with_limit,
)
