"""The closed forms that the paper states: the limits of L_n, and the variances and bias of K̄_n."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special
from scipy.special import boxcox

from buffetlab.numerics import Floats

# The law of L_n, the number of dishes: its rate, and the limits of Theorems 4 and 5.


@dataclass(frozen=True)
class Parameters:
    """All that the limit theorems depend on: r and q are the limits of E R_n and E R_n²."""

    alpha: float
    beta: float
    c: float
    r: float = 1.0
    q: float = 1.0

    @property
    def rate_constant(self) -> float:
        """C = α Γ(c+1) / Γ(c+β)."""
        return float(self.alpha * special.poch(self.c + self.beta, 1 - self.beta))

    @property
    def limit(self) -> float:
        """λ of Theorem 4, for 0 ≤ β < 1."""
        if self.beta == 0:
            return self.alpha * self.c / self.r
        return float(self.rate_constant / (self.beta * self.r ** (1 - self.beta)))

    def norming(self, n: ArrayLike) -> Floats:
        """a_n(β), for 0 ≤ β < 1."""
        n = np.asarray(n, dtype=float)
        return np.log(n) if self.beta == 0 else n**self.beta

    def rate(self, weight_sum: ArrayLike) -> Floats:
        """Λ after customers whose weights add up to `weight_sum`."""
        total = self.c + np.asarray(weight_sum, dtype=float)
        return np.asarray(self.rate_constant * special.poch(total + 1, self.beta - 1))

    def rates_given(self, weights: Floats) -> Floats:
        """Λ_0, …, Λ_{n−1} for weights R_1, …, R_n along the last axis."""
        return self.rate(np.cumsum(weights, axis=-1) - weights)

    def tastings_given(self, weights: Floats) -> Floats:
        """E(K_i | R) for weights along the last axis. Given them, K_i is Poisson."""
        return expected_tastings(self.rates_given(weights), weights, self.beta, self.c)


def expected_tastings(rates: Floats, weights: Floats, beta: float, c: float) -> Floats:
    """E(K_i | R) from Λ_{i−1} and R_i. Each J is a martingale, so a dish keeps on average its first one."""
    added = rates * (weights - beta) / (c + np.cumsum(weights, axis=-1))
    return rates + np.cumsum(added, axis=-1) - added


# The error of K̄_n: Theorem 8's variances, and the bias that it omits (see docs/proof.md).
#
# `spread` is q/r², or its estimate ΣR_i² / (n R̄_n²). Arguments may be numbers or arrays.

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
