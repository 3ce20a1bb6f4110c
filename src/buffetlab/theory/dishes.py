"""The law of L_n, the number of dishes: its exact Poisson mean, and the limits of Theorems 4 and 5."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special
lazy from scipy.integrate import quad

type Floats = NDArray[np.float64]

SUMMED_TERMS = 100_000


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

    def expected_dishes(self, n: float) -> float:
        """Σ_{j<n} Λ_j when every weight is r.

        Past 10⁵ terms the sum is taken as a midpoint integral, which is off by less than Λ's last step.
        """
        summed = float(self.rate(self.r * np.arange(min(n, SUMMED_TERMS))).sum())
        if n <= SUMMED_TERMS:
            return summed
        low, high = np.log([SUMMED_TERMS - 0.5, float(n) - 0.5])
        rest = quad(lambda s: np.exp(s) * self.rate(self.r * np.exp(s)), low, high, epsrel=1e-12, limit=200)
        return summed + float(rest[0])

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
