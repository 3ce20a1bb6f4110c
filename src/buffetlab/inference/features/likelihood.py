"""The log-likelihood of the weighted IBP, at a cost per call that does not grow with the data.

It is written in β and θ = c + β, whose ranges are independent. With W the weight of the units so far, a
unit brings Poisson(Λ) new features, and has an old one with probability (S − β)/(c + W) and lacks it with
probability (θ + T)/(c + W), where S and T = W − S are the weights so far with and without that feature.
The factor for the ways of labelling features, which is free of parameters and weights, is left out.
"""

import numpy as np
from scipy import special

from buffetlab.inference.features.quadrature import Floats, Rule, condense
from buffetlab.inference.features.sample import Sample


def log_decay(weight: Floats, beta: float, theta: float) -> tuple[Floats, Floats]:
    """log(Λ/α) after this much weight, and its derivatives in β and θ, of shape (2, points).

    As a ratio of beta functions it does not underflow when β is in the minus thousands.
    """
    value = special.betaln(theta + weight, 1 - beta) - special.betaln(theta, 1 - beta)
    in_beta = special.digamma(theta + 1 - beta + weight) - special.digamma(theta + 1 - beta)
    in_theta = special.digamma(theta + weight) - special.digamma(theta) - in_beta
    return value, np.array([in_beta, in_theta])


class Likelihood:
    def __init__(self, sample: Sample) -> None:
        self.features = sample.features
        self.lightest = float(sample.weights.min())
        self._arrivals = condense(sample.before[:-1], np.array([np.ones(sample.units), sample.births]))
        seen = np.cumsum(sample.births, dtype=float)[:-1]
        self._cells = condense(sample.before[1:-1] - self.lightest, seen)
        if sample.weights.max() == self.lightest:
            self._ones, self._zeros = _equal_weight_histories(sample)
        else:
            # Imported here so that a fit with equal weights never loads numba.
            from buffetlab.inference.features.histories import condense_histories

            self._ones, self._zeros = condense_histories(sample.matrix, sample.weights, sample.before)

    def best_alpha(self, beta: float, theta: float) -> float:
        decay = np.exp(log_decay(self._arrivals.nodes, beta, theta)[0])
        return self.features / float(self._arrivals.masses[0] @ decay)

    def __call__(self, beta: float, theta: float, alpha: float | None = None) -> tuple[float, float, float]:
        """The value and its derivatives in β and θ; α takes its best value unless it is given."""
        units, births = self._arrivals.masses
        log_rate, slopes = log_decay(self._arrivals.nodes, beta, theta)
        expected = units * np.exp(log_rate)
        total = expected.sum()
        if alpha is None:
            alpha = self.features / total
        in_beta, in_theta = slopes @ (births - alpha * expected)
        ones, ones_slope = _log_sum(self._ones, self.lightest - beta)
        zeros, zeros_slope = _log_sum(self._zeros, theta)
        cells, cells_slope = _log_sum(self._cells, self.lightest - beta + theta)
        value = self.features * np.log(alpha) + births @ log_rate - alpha * total + ones + (zeros - cells)
        return value, in_beta - ones_slope + cells_slope, in_theta + zeros_slope - cells_slope


def _log_sum(rule: Rule, shift: float) -> tuple[float, float]:
    """Σ log(shift + t) and its derivative."""
    shifted = rule.nodes + shift
    return float(rule.masses @ np.log(shifted)), float(rule.masses @ (1 / shifted))


def _equal_weight_histories(sample: Sample) -> tuple[Rule, Rule]:
    """In steps of one weight, S runs from 1 to count − 1 and T from `first` to n − count − 1."""
    steps = np.arange(sample.units) * sample.weights[0]
    ones = (sample.features - np.cumsum(sample.spectrum[1:], dtype=float))[: sample.counts.max() - 1]
    zeros = np.cumsum(sample.births - sample.spectrum[sample.units : 0 : -1], dtype=float)
    return condense(steps[: len(ones)], ones), condense(steps, zeros)
