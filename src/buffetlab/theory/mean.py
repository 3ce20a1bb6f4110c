"""The error of K̄_n: Theorem 8's variances, and the bias that it omits (derived in docs/findings.md).

`spread` is q/r², or its estimate ΣR_i² / (n R̄_n²). Arguments may be numbers or arrays.
"""

import numpy as np
from numpy.typing import NDArray

Value = float | NDArray[np.float64]


def mean_variance(spread: Value, tasting_variance: Value) -> Value:
    """σ² = (2q − r²)(Q − Z²)/r²."""
    return (2 * spread - 1) * tasting_variance


def prediction_variance(spread: Value, tasting_variance: Value) -> Value:
    """τ² = (q − r²)(Q − Z²)/r²."""
    return (spread - 1) * tasting_variance


def bias(rate: Value, beta: float, r: Value) -> Value:
    """b_n ≈ E(K̄_n − Z), from Λ_n. V_n carries (1 − β) b_n of it and Z_n − Z the rest."""
    return rate * (1 - r) / (r * (1 - beta))


def corrected_mean(
    n: Value, beta: float, dishes: Value, mean: Value, tasting_variance: Value, r: Value, spread: Value
) -> tuple[Value, Value]:
    """K̄_n less its estimated bias, and the variance of that about Z, for known β.

    The variance is σ̂_n²/n plus its term of order Λ_n/n, which is zero for R ≡ 1.
    """
    rate = max(beta, 0.0) * dishes / n
    share = (r - beta) / r
    counted = beta * (share / (1 - beta)) ** 2
    unborn = (spread - 1 + share**2 + spread * share) / (2 - beta)
    variance = mean_variance(spread, tasting_variance) + rate * (counted + unborn - spread / r)
    # With weights barely above β the terms all but cancel; what no sample has seen is a floor.
    return mean - bias(rate, beta, r), np.maximum(variance, rate * (counted + unborn)) / n
