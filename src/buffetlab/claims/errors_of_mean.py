"""The statistics of Theorem 8, shared by the claims about K̄_n."""

import numpy as np
from scipy import special

from buffetlab.claims.base import Case, Rungs, unmet
from buffetlab.evidence.measures import (
    Floats,
    as_kind,
    average,
    normal_shape,
    proportion,
    standard_normal,
)
from buffetlab.ibp.weights import Drifting
from buffetlab.theory.mean import bias, mean_variance, prediction_variance

LEVELS = (0.8, 0.9, 0.95, 0.99)


def tasting_variance(case: Case) -> Floats:
    """ΣK²/n − K̄², which tends to Q − Z². NaN while every K_i is the same: nothing can be studentised."""
    variance = case["K_sq_mean"] - case["K_mean"] ** 2
    return np.where(variance > 0, variance, np.nan)


def weight_spread(case: Case) -> Floats:
    """ΣR²/(n R̄²), which tends to q/r²."""
    return case["R_sq_mean"] / case["R_mean"] ** 2


def sigma(case: Case) -> Floats:
    return np.sqrt(mean_variance(weight_spread(case), tasting_variance(case)))


def tau(case: Case) -> Floats:
    """τ with the true q/r², since that of a few weights can be 1."""
    return np.sqrt(prediction_variance(case.theory.q / case.theory.r**2, tasting_variance(case)))


def mean_error(case: Case) -> Floats:
    """√n (K̄_n − Z)."""
    return np.sqrt(case.n) * (case["K_mean"] - case["Z"])


def prediction_error(case: Case) -> Floats:
    """√n V_n."""
    return np.sqrt(case.n) * case["V"]


def scaled_bias(case: Case) -> Floats:
    """√n b_n."""
    theory = case.theory
    return np.sqrt(case.n) * bias(theory.rate(case.n * case["R_mean"]), theory.beta, theory.r)


def prediction_law(case: Case, error: Floats) -> Rungs:
    """N(0, τ²), which for constant weights is the point mass at zero."""
    if case.random_weights:
        return ((n, standard_normal(values)) for n, values in case.by_rung(error / tau(case)))
    return (
        (n, [average(np.abs(values), "size over σ", "relative"), *normal_shape(values)])
        for n, values in case.by_rung(error / sigma(case))
    )


def coverage(case: Case, studentised: Floats) -> Rungs:
    for n, values in case.by_rung(studentised):
        shares = [
            proportion(np.abs(values) <= special.ndtri((1 + level) / 2), f"coverage {level}", level)
            for level in LEVELS
        ]
        # The mean gives the trend once coverage is near zero.
        yield n, [*shares, *as_kind("note", standard_normal(values))]


def is_biased(case: Case) -> bool:
    return bool(not np.isclose(case.theory.r, 1) and case.model.beta > 0)


def corrected_pace(case: Case, n: float) -> float:
    """Skewness dies as n^(−1/2), and the share of the variance that rare dishes add as Λ_n."""
    exponent = min(0.5, 1 - case.model.beta)
    if isinstance(drift := case.model.weights, Drifting) and (gain := _drift_gain(case)) > 0:
        exponent = min(exponent, drift.decay, gain)
    return float(n**-exponent)


def _drift_gain(case: Case) -> float:
    """A drift n^(−d) gives √n (K̄_n − Z) a bias of order n^(β − 1/2 − d), which b_n does not remove."""
    weights = case.model.weights
    return float(weights.decay + 0.5 - case.model.beta) if isinstance(weights, Drifting) else np.inf


def mean_pace(case: Case, n: float) -> float:
    beta = case.model.beta
    return max(float(n ** (beta - 0.5)) if is_biased(case) and beta < 0.5 else 0, corrected_pace(case, n))


def outside_theorem_8(case: Case) -> str | None:
    small_beta = case.model.beta < 0.5 or case.unit_weights
    return unmet((small_beta, "β ≥ 1/2 and the weights are not all 1")) or unbounded_weights(case)


def outside_conjecture(case: Case) -> str | None:
    return unmet((_drift_gain(case) > 0, "the weights drift too slowly")) or unbounded_weights(case)


def unbounded_weights(case: Case) -> str | None:
    return unmet((np.isfinite(case.model.weights.high), "the weights are unbounded"))


def with_limit(case: Case) -> dict[str, bool]:
    return {"limit": True}
