"""The error of K̄_n: Theorem 8's variances, and the bias that it omits (see docs/proof.md).

`spread` is q/r², or its estimate ΣR_i² / (n R̄_n²). Arguments may be numbers or arrays.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import boxcox

type Value = float | NDArray[np.float64]


def mean_variance(spread: Value, tasting_variance: Value) -> Value:
    """σ² = (2q − r²)(Q − Z²)/r²."""
    return (2 * spread - 1) * tasting_variance


def prediction_variance(spread: Value, tasting_variance: Value) -> Value:
    """τ² = (q − r²)(Q − Z²)/r²."""
    return (spread - 1) * tasting_variance


def bias(rate: Value, beta: float, r: Value) -> Value:
    """b_n ≈ E(K̄_n − Z), from Λ_n. V_n carries (1 − β) b_n of it and Z_n − Z the rest."""
    return rate * (1 - r) / (r * (1 - beta))


def corrected_variance(beta: float, rate: Value, tasting_variance: Value, r: Value, spread: Value) -> Value:
    """n Var(K̄_n − estimated bias − Z), given the first n weights: σ² and its terms in Λ_n and Λ_n².

    Both terms are zero for R ≡ 1. The second is the noise of R̄_n as a guess at r, and of later weights.
    """
    variance = mean_variance(spread, tasting_variance)
    if beta <= 0:
        return variance
    share = (r - beta) / r
    counted = beta * (share / (1 - beta)) ** 2
    unborn = (spread - 1 + share**2 + spread * share) / (2 - beta)
    weights = (spread - 1) * (beta * rate / r) ** 2 * ((1 - beta) ** -2 + 1 / (3 - 2 * beta))
    # With weights barely above β the terms all but cancel; what no sample has seen is a floor.
    return np.maximum(variance - rate * spread / r, 0) + rate * (counted + unborn) + weights


def corrected_mean(
    n: Value, beta: float, dishes: Value, mean: Value, tasting_variance: Value, r: Value, spread: Value
) -> tuple[Value, Value]:
    """K̄_n less its bias, and the variance of that about Z, from β and the sample's totals alone."""
    rate = max(beta, 0.0) * dishes / n
    # β L_n / n follows the running means of the weights, and Λ_n only the last of them.
    wander: Any = (spread - 1) * (rate * (r - beta) / r) ** 2 * boxcox(n, 1 - 2 * beta)
    variance = corrected_variance(beta, rate, tasting_variance, r, spread) + wander
    return mean - bias(rate, beta, r), variance / n
