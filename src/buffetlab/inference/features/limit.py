"""The interval for Z, the long-run mean number of features per unit."""

import math

from buffetlab.inference.features.arguments import normal_quantile
from buffetlab.inference.features.estimate import Estimate
from buffetlab.inference.features.interval import Interval
from buffetlab.theory.mean import corrected_mean

_AT_THE_POLE = 0.999


def limit_interval(estimate: Estimate, level: float) -> Interval:
    """The bias-corrected interval, widened on each side by the bias at that end of β's interval.

    β is estimated from the features' histories given their number, so its error is nearly independent of
    the rest and the two add in squares. The bias has a pole at β = 1, hence ends in place of a derivative.
    """
    sample, quantile = estimate.sample, normal_quantile(level)
    r = float(sample.weights.mean())
    spread = float(((sample.weights / r) ** 2).mean())
    mean, variance = float(sample.sizes.mean()), float(sample.sizes.var())

    def corrected(beta: float) -> tuple[float, float]:
        beta = min(beta, math.nextafter(1, 0))
        centre, noise = corrected_mean(sample.units, beta, sample.features, mean, variance, r, spread)
        return float(centre), float(noise)

    centre, noise = corrected(estimate.beta)
    margin = quantile * math.sqrt(noise)
    if sample.exchangeable:
        return Interval(centre, max(0.0, centre - margin), centre + margin, level)
    betas = estimate.interval("beta", level)
    lowest, highest = sorted(corrected(max(beta, 0.0))[0] for beta in betas)
    low, high = centre - math.hypot(margin, centre - lowest), centre + math.hypot(margin, highest - centre)
    if betas[1] == 1:
        # Z_n rises towards Z, without bound as β nears 1, so the mean so far is all that is known.
        floor = mean - quantile * math.sqrt(corrected(0.0)[1])
        if estimate.beta > _AT_THE_POLE:
            return Interval(math.inf, max(0.0, floor), math.inf, level)
        low, high = max(low, floor), math.inf
    return Interval(max(0.0, centre), max(0.0, low), max(0.0, high), level)
