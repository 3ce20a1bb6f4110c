"""Theorem 8 and its confidence interval, as the paper states them."""

import numpy as np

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
from buffetlab.evidence.measures import Floats, average, normal_shape
from buffetlab.theory.mean import mean_variance, prediction_size

PATHS = ("paths",)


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
    expected = np.full(len(means), case.model.alpha)
    return Control("K̄_n tends to α, as for independent K_i", _settles(case, means, expected, "K̄"))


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


def is_precise(case: Case) -> bool:
    """Whether there are replicates enough to tell a modest slip from the truth."""
    return len(case["K_mean"]) >= 10_000


def _wrong_statistic(case: Case, subtle: bool) -> tuple[str, Floats]:
    """A slip in σ where the samples can show one, and otherwise a slip in the centre."""
    variance = tasting_variance(case)
    if not subtle or not is_precise(case):
        error = np.sqrt(case.n) * (case["K_mean"] - case.model.alpha)
        return "α in place of Z, as if the K_i were independent", error / sigma(case)
    if case.theory.q > 1.08 * case.theory.r**2:
        return "σ² without its weight factor", mean_error(case) / np.sqrt(variance)
    return "σ² = Q, without subtracting Z²", mean_error(case) / np.sqrt(variance + case["K_mean"] ** 2)


def _clt_control(case: Case) -> Control:
    slip, statistic = _wrong_statistic(case, subtle=not is_biased(case) or case.model.beta <= 0.25)
    return Control(slip, normal_law(case, statistic))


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
    if case.model.weights.constant and is_biased(case) and case.model.beta < 0.5:
        return prediction_size(case.theory, n)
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
    slip, statistic = _wrong_statistic(case, subtle=not is_biased(case))
    return Control(slip, coverage(case, statistic))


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
