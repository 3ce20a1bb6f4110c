"""A model as the exact moments see it: known weights first, if any, and then independent random ones."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from buffetlab.ibp.transforms import Drift, Floats, Rule, rule
from buffetlab.ibp.weights import Constant, Given, WeightLaw
from buffetlab.numerics.compiled import kernel
from buffetlab.numerics.special import log_gamma_ratio


@kernel
def log_rates(beta: float, log_scale: float, totals: Floats) -> Floats:
    """log Λ at each D in `totals`, where log_scale = log C."""
    logs = np.empty(totals.size)
    for i in range(totals.size):
        logs[i] = log_scale - log_gamma_ratio(totals[i] + beta, 1.0 - beta)
    return logs


@dataclass(frozen=True)
class Schedule:
    """After an array of weights has run out, every weight is its mean."""

    alpha: float
    beta: float
    c: float
    law: WeightLaw

    @cached_property
    def log_scale(self) -> float:
        return math.log(self.alpha) + log_gamma_ratio(self.c + self.beta, 1.0 - self.beta)

    @cached_property
    def known(self) -> Floats:
        return self.law.values if isinstance(self.law, Given) else np.empty(0)

    @cached_property
    def drift(self) -> Drift:
        return Drift.of(Constant(self.law.mean) if isinstance(self.law, Given) else self.law)

    @property
    def random(self) -> bool:
        return not self.drift.base.constant

    @property
    def origin(self) -> float:
        """The nearest draw of the base law at which some D_n or Σ R_i could vanish."""
        return self.drift.base.low - self.law.low - min(self.c, 0.0)

    @cached_property
    def weight(self) -> Rule:
        return rule(self.drift.base, self.origin)

    def shifts(self, count: int) -> Floats:
        """What each of the first customers' weights adds to a draw of the base law."""
        shifts = self.drift.at(np.arange(1.0, count + 1))
        shifts[: self.known.size] = self.known[:count] - self.law.mean
        return shifts

    def shift_total(self, served: Floats) -> Floats:
        """The sum of the first `served` shifts."""
        if self.known.size:
            return np.asarray(self._known_totals[np.minimum(served, self.known.size).astype(int)])
        return self.drift.total(served) if self.drift.amplitude else np.zeros(served.shape)

    @cached_property
    def _known_totals(self) -> Floats:
        return np.append(0.0, np.cumsum(self.shifts(self.known.size)))

    def mean_weight(self, n: float) -> float:
        """E R̄_n."""
        return float(self.law.mean + self.shift_total(np.array([float(n)]))[0] / n)

    def log_rates(self, count: Floats, each: Floats) -> Floats:
        """log Λ at D = count · each, a product that may be past the range of floats."""
        within = np.minimum(count, 1e150)
        return log_rates(self.beta, self.log_scale, within * each) - (1 - self.beta) * np.log(count / within)

    def spread_factor(self, n: float) -> float:
        """n Σ E R_i² / (Σ E R_i)², for n past the known weights."""
        (base, amplitude, decay), served = self.drift, np.array([n])
        squares = Drift(base, amplitude**2, 2 * decay).total(served)[0] + np.sum(
            (self.known - base.mean) ** 2
        )
        shift = self.shift_total(served)[0] / n
        return float((base.second_moment + 2 * base.mean * shift + squares / n) / (base.mean + shift) ** 2)
