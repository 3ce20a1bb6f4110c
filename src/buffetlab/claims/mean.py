"""Theorem 8 and its confidence interval, as the paper states them."""

import numpy as np
from scipy import special

from buffetlab.claims.base import Case, Claim, Control, Rungs, merged, unmet, worst_from_here
from buffetlab.claims.dishes import normal_law
from buffetlab.claims.errors_of_mean import (
    coverage,
    is_biased,
    mean_error,
    mean_pace,
    outside_theorem_8,
    prediction_error,
    prediction_law,
    sigma,
    tasting_variance,
    weight_spread,
    with_limit,
)
from buffetlab.evidence.measures import Floats, Measure, average, normal_shape, uniformity, zero_mean
from buffetlab.theory.mean import mean_variance

PATHS = ("paths",)
MIXING_DRAWS = 400


def _settles(case: Case, values: Floats, limit: Floats, name: str) -> Rungs:
    """Errors are relative to the mean of the limit, which itself can be zero."""
    errors = (values - limit[:, None]) / limit.mean()
    for rung, (n, worst) in enumerate(case.by_rung(worst_from_here(errors))):
        shape = normal_shape(errors[:, rung]) if name == "K̄" else []
        yield n, [average(worst, f"worst later error of {name}", "relative"), *shape]


def _strong_laws(case: Case) -> Rungs:
    """The limits are read at the last rung, which is not judged; Z as E(K_{n+1} | F_n) if not drawn."""
    theory, squares = case.theory, case["K_sq_mean"]
    z = case["Z" if case.settings.get("limit") else "K_next"][:, -1]
    variance = np.nan_to_num(tasting_variance(case))
    estimated = np.asarray(mean_variance(weight_spread(case), variance))
    true = np.asarray(mean_variance(theory.q / theory.r**2, variance[:, -1]))
    return merged(
        _settles(case, case["K_mean"], z, "K̄"),
        _settles(case, squares, squares[:, -1], "ΣK²/n"),
        _settles(case, estimated, true, "σ̂²"),
    )


def _constant_limit(case: Case) -> Control:
    means = case["K_mean"]
    expected = np.full(len(means), means[:, -1].mean())
    return Control("K̄_n tends to a constant, as for independent K_i", _settles(case, means, expected, "K̄"))


MEAN_LLN = Claim(
    "mean-lln",
    "Theorem 8",
    r"$\bar K_n \to Z$, $\sum K_i^2 / n \to Q$ and $\hat\sigma_n^2 \to \sigma^2$ almost surely.",
    PATHS,
    test=_strong_laws,
    control=_constant_limit,
    pace=lambda case, n: n ** -min(0.5, 1 - case.model.beta if is_biased(case) else 1),
    outside=outside_theorem_8,
    refuses=lambda case: unmet((len(case.n) > 1, "two rungs of n or more")),
)


def wrong_sigma(case: Case) -> tuple[str, Floats]:
    """A slip in σ that makes a difference for these parameters."""
    variance = tasting_variance(case)
    if case.theory.q > 1.08 * case.theory.r**2:
        return "σ² without its weight factor", np.sqrt(variance)
    return "σ² = Q, without subtracting Z²", np.sqrt(variance + case["K_mean"] ** 2)


def _clt_control(case: Case) -> Control:
    slip, scale = wrong_sigma(case)
    return Control(slip, normal_law(case, mean_error(case) / scale))


MEAN_CLT = Claim(
    "mean-clt",
    "Theorem 8",
    r"$\sqrt n\,(\bar K_n - Z) \to N(0, \sigma^2)$ with $\sigma^2 = (2q - r^2)(Q - Z^2) / r^2$, for "
    r"bounded weights and $\beta < 1/2$, or for $R \equiv 1$ and any $\beta < 1$. It is studentised by "
    r"$\hat\sigma_n$ wherever that is positive.",
    PATHS,
    test=lambda case: normal_law(case, mean_error(case) / sigma(case)),
    control=_clt_control,
    pace=mean_pace,
    outside=outside_theorem_8,
    options=with_limit,
)


def _prediction_pace(case: Case, n: float) -> float:
    """For constant weights the noise of L_n leaves √n V_n of order √Λ_n."""
    noise = n ** (min(case.model.beta - 1, 0) / 2) if case.model.beta > 0 else np.log(n) / np.sqrt(n)
    return float(max(mean_pace(case, n), noise)) if not case.random_weights else mean_pace(case, n)


PREDICTION_CLT = Claim(
    "prediction-clt",
    "Theorem 8",
    r"$\sqrt n\,(\bar K_n - E(K_{n+1} \mid F_n)) \to N(0, \tau^2)$ with $\tau^2 = (q - r^2)(Q - Z^2) / r^2$. "
    r"For constant weights $\tau = 0$, so it tends to zero and is not studentised.",
    PATHS,
    test=lambda case: prediction_law(case, prediction_error(case)),
    control=lambda case: Control("σ² in place of τ²", normal_law(case, prediction_error(case) / sigma(case))),
    pace=_prediction_pace,
    outside=outside_theorem_8,
)


def _coverage_control(case: Case) -> Control:
    # Beside a bias, an interval of the wrong width can cover at the right rate by accident.
    if is_biased(case):
        error = np.sqrt(case.n) * (case["K_mean"] - case.model.alpha)
        return Control("it covers α, as if the K_i were independent", coverage(case, error / sigma(case)))
    slip, scale = wrong_sigma(case)
    return Control(slip, coverage(case, mean_error(case) / scale))


INTERVAL_COVERAGE = Claim(
    "interval-coverage",
    "Section 5.1",
    r"$\bar K_n \pm u\,\hat\sigma_n / \sqrt n$ covers $Z$ at its level (0.8, 0.9, 0.95 and 0.99), with "
    r"$\hat\sigma_n^2 = (2 \sum R_i^2 / (n \bar R_n^2) - 1)(\sum K_i^2 / n - \bar K_n^2)$.",
    PATHS,
    test=lambda case: coverage(case, mean_error(case) / sigma(case)),
    control=_coverage_control,
    pace=mean_pace,
    outside=outside_theorem_8,
    options=with_limit,
)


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
