"""Forecasts from the novelty curve: new features, units needed for a target, and total richness.

The constants here and in `novelty` were chosen on the tuning sets of docs/forecasts.md.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from buffetlab.inference.features.arguments import normal_quantile
from buffetlab.inference.features.estimate import Estimate
from buffetlab.inference.features.interval import Interval
from buffetlab.inference.features.novelty import novelty_curve
from buffetlab.inference.features.quadrature import Floats
from buffetlab.inference.features.sample import Sample

MAX_UNITS = 10**15
_BIN_GROWTH = 0.03
"""Future units are summed by the midpoint rule, in bins 3% wide: a relative error of about 1e-4."""
_SHRINK = 0.25
"""Extrapolating a noisy slope overshoots on average; a rate is divided by 1 + this × var(log rate)."""


@dataclass(frozen=True)
class Forecast:
    """The number of new features in `units` more units, with a prediction interval."""

    units: int
    mean: float
    low: int
    high: int
    level: float
    future_weight: float
    """The mean weight assumed for those units."""


class Forecaster:
    """`weight` is that of every future unit; None means that they are drawn like the units seen."""

    def __init__(self, sample: Sample, estimate: Estimate | None) -> None:
        self._sample = sample
        curve = novelty_curve(sample, estimate)
        self._rate, self._errors, self.weighted = curve.rate, curve.errors, curve.weighted
        self._mean_weight = float(sample.weights.mean())
        self._scale = 1.0 if curve.weighted else self._mean_weight
        """The weight that the curve counts as 1."""
        self._weight_spread = float((sample.weights / self._mean_weight).var())

    def forecast(self, units: int, level: float, weight: float | None = None) -> Forecast:
        quantile = normal_quantile(level)
        assumed = self._mean_weight if weight is None else weight
        if units == 0:
            return Forecast(0, 0.0, 0, 0, level, assumed)
        widths, middles = self._bins(units)
        spread = self._weight_spread if weight is None else 0.0
        return Forecast(units, *self._predict(widths, middles * assumed, quantile, spread), level, assumed)

    def units_needed(self, new: int, level: float, weight: float | None = None) -> Interval:
        """The fewest units at which the forecast's mean, its high end and its low end reach `new`."""
        return Interval(
            estimate=_first(lambda units: self.forecast(units, level, weight).mean >= new),
            low=_first(lambda units: self.forecast(units, level, weight).high >= new),
            high=_first(lambda units: self.forecast(units, level, weight).low >= new),
            level=level,
        )

    def unseen(self, level: float, weight: float | None = None) -> Interval:
        """The new features in all future units."""
        quantile = normal_quantile(level)
        beta = self._rate.beta
        widths, middles = self._bins(MAX_UNITS)
        if beta < 0:
            # Out there the rate falls like j^(β−1), which sums to rate × j/|β|.
            widths, middles = np.append(widths, MAX_UNITS / -beta), np.append(middles, MAX_UNITS)
        assumed = self._mean_weight if weight is None else weight
        mean, low, high = self._predict(widths, middles * assumed, quantile, 0.0)
        highest_beta = beta + quantile * self._errors.step(np.array([0.0, 1.0, 0.0]))[0][1]
        if highest_beta >= 0:
            # A sum that may diverge has no useful error of its own: any horizon gives a lower bound.
            horizons = (min(self._sample.units * 4**power, MAX_UNITS) for power in range(6))
            low = max(self.forecast(units, level, weight).low for units in horizons)
        return Interval(mean if beta < 0 else math.inf, low, high if highest_beta < 0 else math.inf, level)

    def _bins(self, units: int) -> tuple[Floats, Floats]:
        """How many future units are in each bin, and how many come before its middle one."""
        seen = self._sample.units
        edges = np.floor(seen * np.expm1(np.arange(0, math.log1p(units / seen), _BIN_GROWTH)))
        edges = np.unique(np.append(np.minimum(edges, units), units))
        return np.diff(edges), (edges[:-1] + edges[1:] - 1) / 2

    def _predict(
        self, widths: Floats, added: Floats, quantile: float, spread: float
    ) -> tuple[float, int, int]:
        """`added` is the future weight before each bin, and `spread` its squared variation per unit."""
        seen, units = self._sample.units, widths.sum()
        added, total = added / self._scale, (self._sample.before[-1] + added) / self._scale
        log_rate, slopes = self._rate.log(total)
        rate = np.exp(log_rate)
        expected = widths * rate / (1 + _SHRINK * self._errors.counting_variance(slopes))
        mean = float(expected.sum())
        shares = expected / mean if mean > 0 else expected
        step, uneven = self._errors.step(slopes @ shares)
        # The cube root of a count is nearly normal; and the rate never rises, whatever the parameters.
        change = quantile * (step @ slopes) / 3
        lowest, highest = (
            float(widths @ np.minimum.accumulate(rate * np.maximum(1 + sign * change, 0) ** 3))
            for sign in (-1, 1)
        )
        # Seeing no rare feature is not proof that there is none: allow for the count that a 0 can hide.
        highest = max(highest, quantile**2 / 2 * units / (seen + units))
        elasticity = (1 - self._rate.beta) * shares @ (added / (total + self._rate.theta))
        dispersion = 1 + mean * (uneven * seen + spread * elasticity**2) / units
        return mean, *_count_interval(mean, lowest, highest, dispersion, quantile)


def _count_interval(
    mean: float, lowest: float, highest: float, dispersion: float, quantile: float
) -> tuple[int, int]:
    """Adds a count's own noise to the interval for its mean, on the root scale where it is constant."""
    root, noise = math.sqrt(mean), quantile * math.sqrt(dispersion) / 2
    low = max(0.0, root - math.hypot(max(0.0, root - math.sqrt(lowest)), noise))
    high = root + math.hypot(math.sqrt(highest) - root, noise)
    # The square overshoots a Poisson quantile by this much (Cornish-Fisher).
    skew = (quantile**2 + 2) / 12
    return (
        min(max(0, math.ceil(low**2 - skew)), math.floor(mean)),
        max(math.floor(high**2 - skew), math.ceil(mean)),
    )


def _first(reached: Callable[[int], bool]) -> float:
    """The least number of units for which `reached` holds; ∞ if that is beyond MAX_UNITS."""
    low, high = 0, 1
    while not reached(high):
        if high == MAX_UNITS:
            return math.inf
        low, high = high, min(4 * high, MAX_UNITS)
    return bisect_left(range(high), True, low, key=reached)
