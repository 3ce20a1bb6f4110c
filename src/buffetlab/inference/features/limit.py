"""The interval for Z, the long-run mean number of features per unit."""

import math

import numpy as np

from buffetlab.inference.features.estimate import Estimate
from buffetlab.inference.features.interval import Interval, normal_quantile
from buffetlab.inference.features.likelihood import log_decay
from buffetlab.inference.features.sample import Sample
from buffetlab.theory.limit_theorems import bias, corrected_variance, expected_tastings

_AT_THE_POLE = 0.999


def limit_interval(estimate: Estimate, level: float) -> Interval:
    """The bias-corrected interval, widened on each side by the bias at that end of β's interval.

    β is estimated from the features' histories given their number, so its error is nearly independent of
    the rest and the two add in squares. The bias has a pole at β = 1, hence ends in place of a derivative.
    """
    sample, quantile = estimate.sample, normal_quantile(level)
    mean = float(sample.sizes.mean())
    plain_margin = quantile * math.sqrt(sample.sizes.var() / sample.units)
    if sample.exchangeable:
        return Interval(mean, max(0.0, mean - plain_margin), mean + plain_margin, level)
    centre, noise = _corrected(sample, estimate.alpha, estimate.beta, estimate.theta)
    margin = quantile * math.sqrt(noise)
    betas = estimate.interval("beta", level)
    ends = [centre, *(_corrected(sample, *estimate.best_given(beta))[0] for beta in betas)]
    low, high = (
        centre - math.hypot(margin, centre - min(ends)),
        centre + math.hypot(margin, max(ends) - centre),
    )
    if betas[1] == 1:
        # Z_n rises towards Z, without bound as β nears 1, so the mean so far is all that is known.
        floor = mean - plain_margin
        if estimate.beta > _AT_THE_POLE:
            return Interval(math.inf, max(0.0, floor), math.inf, level)
        low, high = max(low, min(floor, centre)), math.inf
    return Interval(max(0.0, centre), max(0.0, low), max(0.0, high), level)


def _corrected(sample: Sample, alpha: float, beta: float, theta: float) -> tuple[float, float]:
    """K̄_n less E(K̄_n − Z | the weights seen) under these parameters, and its variance about Z.

    The limiting formula for that bias is off by a term of order αc/n, which is large on real tables.
    """
    r = float(sample.weights.mean())
    spread = float(((sample.weights / r) ** 2).mean())
    rates = alpha * np.exp(log_decay(sample.before, beta, theta)[0])
    expected = expected_tastings(rates, np.append(sample.weights, r), beta, theta - beta)
    residuals = sample.sizes - expected[:-1]
    limit = expected[-1] - beta * bias(rates[-1], beta, r)
    variance = corrected_variance(beta, rates[-1], residuals.var(), r, spread)
    return float(limit + residuals.mean()), float(variance) / sample.units
