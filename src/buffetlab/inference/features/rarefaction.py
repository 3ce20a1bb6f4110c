"""The features expected in fewer units than were seen, and the sample coverage there. No model is used.

The estimates are those of the R package iNEXT for incidence data. Their errors are computed, not
bootstrapped, and allow for uneven units. They are about the community sampled, whose features are fixed.
"""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from buffetlab.inference.features.chao import chao2_forecast
from buffetlab.inference.features.interval import Interval, normal_quantile
from buffetlab.inference.features.quadrature import Floats
from buffetlab.inference.features.sample import Sample

type Integers = NDArray[np.intp]


class Measured(NamedTuple):
    value: float
    variance: float
    doubt: float
    """The squared part of the variance that is estimated from the units, over its degrees of freedom."""

    def minus(self, other: Measured) -> Measured:
        """For independent samples."""
        return Measured(self.value - other.value, self.variance + other.variance, self.doubt + other.doubt)

    def interval(self, level: float, least: float = -math.inf) -> Interval:
        """Student's, with the degrees of freedom of Welch and Satterthwaite."""
        normal_quantile(level)
        freedom = self.variance**2 / self.doubt if self.doubt else math.inf
        margin = -float(special.stdtrit(freedom, (1 - level) / 2)) * math.sqrt(self.variance)
        return Interval(self.value, max(self.value - margin, least), self.value + margin, level)


class Rarefaction:
    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._counts = np.flatnonzero(sample.spectrum)
        self._found = sample.spectrum[self._counts]
        self._per_unit = sample.by_class(self._counts)

    def at_effort(self, units: int) -> Measured:
        """The mean number of features in so many of the units."""
        sizes = np.array([units])
        return self._measured(float(self._richness(sizes)[0]), sizes, np.ones(1))

    def coverage(self, units: int) -> float:
        """The share of the next unit's features that so many units have already shown."""
        sample = self._sample
        if units >= sample.units:
            return 1 - chao2_forecast(sample, 1) * sample.units / sample.matrix.nnz
        unseen = sample.unseen_share(self._counts, np.array([units]))[:, 0]
        new = (self._found * self._counts) @ unseen / (sample.units - units)
        return max(0.0, float(1 - new * sample.units / sample.matrix.nnz))

    def at_coverage(self, coverage: float) -> tuple[float, Measured]:
        """The units that reach this coverage, at most the sample's own, and the features in them."""
        n = self._sample.units
        above = bisect_left(range(n), coverage, 1, key=self.coverage)
        if above == 1:
            return 1.0, self.at_effort(1)
        lower, upper = self.coverage(above - 1), self.coverage(above)
        share = (coverage - lower) / (upper - lower)
        sizes, weights = np.array([above - 1, above]), np.array([1 - share, share])
        value = float(self._richness(sizes) @ weights)

        # The effort is estimated too. It is where the curve's slope is (1 − coverage) S(1), so to first order
        # an error in that equation moves the features by the slope over the curvature.
        step = max(1, above // 4)
        middle = max(min(above, n - step), step)
        before, here, after = self._richness(middle + step * np.arange(-1, 2))
        gain, bend = after - here, 2 * here - before - after
        lever = gain / bend * step * above / middle if bend > 1e-9 * here else 0.0
        # The slope is taken over a step that is wide enough to keep its digits when there are many units.
        step = max(1, above // 50)
        start = min(above, n - step)
        sizes = np.append(sizes, [start + step, start, 1])
        weights = np.append(weights, lever * np.array([1 / step, -1 / step, coverage - 1]))
        return above - 1 + share, self._measured(value, sizes, weights)

    def _richness(self, sizes: Integers) -> Floats:
        """S(t), carried past the sample by Chao's extrapolation."""
        n = self._sample.units
        within = self._found @ (1 - self._sample.unseen_share(self._counts, np.minimum(sizes, n)))
        return within + [chao2_forecast(self._sample, max(size - n, 0)) for size in sizes]

    def _measured(self, value: float, sizes: Integers, weights: Floats) -> Measured:
        """With the variance of Σ weights · S(sizes), to which a feature in k units adds g(k).

        If features are independent that is Σ g² less Σ (E g)². The second sum needs no frequencies: the
        chances of being seen in a and in b units have a product that sums to S(a) + S(b) − S(a + b).
        """
        n = self._sample.units
        own, without = ((1 - self._sample.unseen_share(self._counts - k, sizes)) @ weights for k in (0, 1))
        alone, joint = self._richness(sizes), self._richness(np.add.outer(sizes, sizes).ravel())
        squared_means = 2 * weights.sum() * (weights @ alone) - np.outer(weights, weights).ravel() @ joint
        # The jackknife overstates that variance, but what it finds beyond independence is real.
        pulls = self._per_unit @ (own - without)
        by_chance = (self._found * self._counts * (1 - self._counts / n)) @ (own - without) ** 2
        independent = float(np.clip(self._found @ own**2 - squared_means, by_chance / 4, 2 * by_chance))
        excess = max(0.0, float(n * pulls.var() - by_chance)) * n / (n - 1)
        return Measured(value, independent + excess, excess**2 / (n - 1))
