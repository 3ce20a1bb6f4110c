"""The rate at which new features arrive, fitted for extrapolation.

The full likelihood lets common features shape the curve Λ, though only rare ones are still to be found. So
Λ is fitted again, to the new features per unit alone, by a Poisson quasi-likelihood that weighs late units
most. Under unit weights those counts are first averaged over all orders of the units, which makes them a
function of the frequency spectrum. Errors come from the sandwich formula, plus what the data show of units
varying more than the model allows and of the curve having the wrong shape.
"""

import numpy as np

from buffetlab.inference.features.likelihood import log_decay
from buffetlab.inference.features.quadrature import Floats
from buffetlab.inference.features.sample import Sample
from buffetlab.inference.features.search import Space

LEAN = 2
"""Unit j of n counts (j/n)^LEAN times as much as the last."""
_BINS = 96
_BEYOND_CHANCE = 4
"""A shift counts as misfit by as much as its square exceeds this many times its variance."""
_BIAS_PER_SHIFT = 2
"""Squared bias per squared shift: leaning harder removes only part of the bias."""


class NoveltyCurve:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        edges = np.unique(np.ceil(sample.units * np.linspace(0, 1, _BINS + 1) ** 2).astype(np.intp))
        self._widths = np.diff(edges)
        self._weight = np.add.reduceat(sample.before[:-1], edges[:-1]) / self._widths
        if sample.exchangeable:
            # With count − 1 beside each count, so that a unit can be left out.
            counts = np.flatnonzero(sample.spectrum)
            self._counts = np.union1d(counts, counts - 1)
            self._first_in_bin = -np.diff(sample.unseen_share(self._counts, edges))
            self._births = sample.spectrum[self._counts] @ self._first_in_bin
        else:
            self._births = np.add.reduceat(sample.births, edges[:-1]).astype(float)
        lean = (edges[1:] / sample.units) ** LEAN
        self._fit(lean)
        self._assess(lean)

    def log_rate(self, weight: Floats) -> tuple[Floats, Floats]:
        """log Λ after this much weight, and its derivatives in (log α, β, θ), of shape (3, points)."""
        value, slopes = log_decay(weight, self.beta, self.theta)
        return self._log_alpha + value, np.vstack([np.ones(len(weight)), slopes])

    def counting_variance(self, gradient: Floats) -> Floats:
        """The variance under the model of each quantity whose gradient is a column of `gradient`."""
        return _variance(gradient, self._noise)

    def error(self, gradient: Floats) -> tuple[Floats, float]:
        """For the quantity with this gradient: the likeliest change in (log α, β, θ) that raises it by one
        standard error, and the part of its variance that is due to uneven units."""
        counting = float(self.counting_variance(gradient))
        if counting == 0:
            return np.zeros(3), 0.0
        uneven = max(0.0, float(_variance(gradient, self._between) - _variance(gradient, self._independent)))
        shift = (gradient @ self._shift) ** 2 - _BEYOND_CHANCE * _variance(gradient, self._shift_noise)
        total = counting + uneven + _BIAS_PER_SHIFT * max(0.0, float(shift))
        return self._noise @ (gradient @ self._noise) / counting * np.sqrt(total), uneven

    def _fit(self, lean: Floats) -> None:
        observed, exposure = lean * self._births, lean * self._widths
        total = observed.sum()

        def quasi_likelihood(beta: float, theta: float) -> tuple[float, float, float]:
            value, slopes = log_decay(self._weight, beta, theta)
            expected = exposure * np.exp(value)
            in_beta, in_theta = slopes @ (observed - total * expected / expected.sum())
            return observed @ value - total * np.log(expected.sum()), in_beta, in_theta

        space = Space(self.sample, ceiling=1.0)
        self.beta, self.theta = space.natural(*space.maximise(quasi_likelihood, space.start, total)[0])
        decay = np.exp(log_decay(self._weight, self.beta, self.theta)[0])
        self._log_alpha = np.log(total / (exposure @ decay))

    def _assess(self, lean: Floats) -> None:
        """Each covariance of (log α, β, θ) is kept as a factor F of FFᵀ, so no variance is negative."""
        value, slopes = self.log_rate(self._weight)
        expected = self._widths * np.exp(value)
        influence = _influence(slopes, expected, lean)
        self._noise = self._counting_noise(influence)
        self._between, self._independent = self._unit_noise(influence, expected)
        # If the curve has the right shape, leaning twice as hard moves it by no more than noise.
        contrast = _influence(slopes, expected, lean**2) - influence
        self._shift = contrast @ (self._births - expected)
        self._shift_noise = self._counting_noise(contrast)

    def _counting_noise(self, influence: Floats) -> Floats:
        """The features are the points of a Poisson process, so their influences add in squares."""
        if self.sample.exchangeable:
            return _thin(influence @ self._first_in_bin.T * np.sqrt(self.sample.spectrum[self._counts]))
        return _thin(influence * np.sqrt(self._births))

    def _unit_noise(self, influence: Floats, expected: Floats) -> tuple[Floats, Floats]:
        """The spread of the units' own influences, and what it would be if features came independently."""
        sample = self.sample
        if not sample.exchangeable:
            residuals = sample.births - np.repeat(expected / self._widths, self._widths)
            return _thin(np.repeat(influence, self._widths, axis=1) * residuals), self._noise
        by_count = np.zeros((sample.units + 1, 3))
        by_count[self._counts] = self._first_in_bin @ influence.T
        per_one = by_count[sample.counts] - by_count[sample.counts - 1]
        per_unit = sample.matrix @ per_one
        independent = per_one.T * np.sqrt(sample.counts * (1 - sample.counts / sample.units))
        return _thin((per_unit - per_unit.mean(axis=0)).T), _thin(independent)


def _influence(slopes: Floats, expected: Floats, lean: Floats) -> Floats:
    """How far one more new feature in each bin moves (log α, β, θ)."""
    design = slopes * np.sqrt(lean * expected)
    norms = np.maximum(np.linalg.norm(design, axis=1, keepdims=True), np.finfo(float).tiny ** 0.25)
    # On a boundary two of the slopes are parallel, and the pseudo-inverse drops one.
    root = np.linalg.pinv((design / norms).T, rcond=1e-6) / norms
    return root @ (root.T @ (slopes * lean))


def _thin(factor: Floats) -> Floats:
    """A matrix of at most three columns with the same FFᵀ."""
    return np.transpose(np.linalg.qr(factor.T, mode="r"))


def _variance(gradient: Floats, factor: Floats) -> Floats:
    return ((gradient.T @ factor) ** 2).sum(axis=-1)
