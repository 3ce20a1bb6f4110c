"""The rate at which new features arrive, fitted for extrapolation, with its errors.

The full likelihood lets common features shape the curve Λ, though only rare ones are still to be found. So
Λ is fitted again, to the new features per unit alone, averaged over all orders of the units, by a Poisson
quasi-likelihood that weighs late units most. Weights that matter forbid that averaging, and one order is
too noisy to lean on: then the curve is the maximum-likelihood one. Either way the errors grow by what the
data show of uneven units and of the curve having the wrong shape.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from buffetlab.inference.features.estimate import CLEAR_GAIN, Estimate
from buffetlab.inference.features.likelihood import log_decay
from buffetlab.inference.features.quadrature import Floats
from buffetlab.inference.features.sample import Sample
from buffetlab.inference.features.search import Space

_LEAN = 2
"""Unit j of n counts (j/n) to this power."""
_BINS = 96
_BEYOND_CHANCE = 4
"""A shift counts as misfit by as much as its square exceeds this many times its variance."""
_BIAS_PER_SHIFT = 2
"""Squared bias per squared shift: leaning harder removes only part of the bias."""
_GAIN_PER_DISPERSION = 8
"""Uneven units let weights gain log-likelihood by luck, so they must gain that much more."""


@dataclass(frozen=True)
class Rate:
    """Λ as a function of the weight so far."""

    log_alpha: float
    beta: float
    theta: float

    def log(self, weight: Floats) -> tuple[Floats, Floats]:
        """log Λ and its derivatives in (log α, β, θ), of shape (3, points)."""
        value, slopes = log_decay(weight, self.beta, self.theta)
        return self.log_alpha + value, np.vstack([np.ones(len(weight)), slopes])


@dataclass(frozen=True)
class Errors:
    """Of (log α, β, θ). Each covariance is kept as a factor F of FFᵀ, so that no variance is negative."""

    counting: Floats
    """Under the model."""
    between_units: Floats
    independent_units: Floats
    """What `between_units` would be if features came independently of each other."""
    shift: Floats
    """The change on leaning harder on late units, which is noise if the curve has the right shape."""
    shift_noise: Floats

    def counting_variance(self, gradient: Floats) -> Floats:
        """For each quantity whose gradient is a column of `gradient`."""
        return _variance(gradient, self.counting)

    def step(self, gradient: Floats) -> tuple[Floats, float]:
        """For the quantity with this gradient: the likeliest change in the parameters that raises it by one
        standard error, and the part of its variance that is due to uneven units."""
        counting = float(self.counting_variance(gradient))
        if counting == 0:
            return np.zeros(3), 0.0
        excess = _variance(gradient, self.between_units) - _variance(gradient, self.independent_units)
        misfit = (gradient @ self.shift) ** 2 - _BEYOND_CHANCE * _variance(gradient, self.shift_noise)
        uneven = max(0.0, float(excess))
        total = counting + uneven + _BIAS_PER_SHIFT * max(0.0, float(misfit))
        return self.counting @ (gradient @ self.counting) / counting * math.sqrt(total), uneven


@dataclass(frozen=True)
class NoveltyCurve:
    rate: Rate
    errors: Errors
    weighted: bool
    """False if the curve counts every unit seen as 1."""


def novelty_curve(sample: Sample, estimate: Estimate | None) -> NoveltyCurve:
    """`estimate` is this sample's, and is needed only for its weights to be used."""
    if estimate and not sample.exchangeable:
        needed = _GAIN_PER_DISPERSION * max(0.0, sample.size_dispersion - 1) - CLEAR_GAIN
        if estimate.against_unweighted.gain > needed:
            return _likelihood_curve(estimate)
    return _order_averaged_curve(sample)


def _order_averaged_curve(sample: Sample) -> NoveltyCurve:
    edges = sample.grid(_BINS)
    widths, middles, lean = (
        np.diff(edges),
        (edges[:-1] + edges[1:] - 1) / 2,
        (edges[1:] / sample.units) ** _LEAN,
    )
    # With count − 1 beside each count, so that a unit can be left out.
    counts = np.flatnonzero(sample.spectrum)
    counts = np.union1d(counts, counts - 1)
    first_in_bin = -np.diff(sample.unseen_share(counts, edges))
    births = sample.spectrum[counts] @ first_in_bin
    rate = _fit_rate(Space(sample.units, 1.0, 1.0), middles, lean * births, lean * widths)

    log_rate, slopes = rate.log(middles)
    expected = widths * np.exp(log_rate)
    influence = _influence(slopes, expected, lean)
    contrast = _influence(slopes, expected, lean**2) - influence
    # The features are the points of a Poisson process, so their influences add in squares.
    features = first_in_bin.T * np.sqrt(sample.spectrum[counts])
    between, independent = _unit_jackknife(sample, counts, first_in_bin @ influence.T)
    errors = Errors(
        _thin(influence @ features),
        between,
        independent,
        contrast @ (births - expected),
        _thin(contrast @ features),
    )
    return NoveltyCurve(rate, errors, weighted=False)


def _fit_rate(space: Space, weight: Floats, observed: Floats, exposure: Floats) -> Rate:
    total = observed.sum()

    def quasi_likelihood(beta: float, theta: float) -> tuple[float, float, float]:
        value, slopes = log_decay(weight, beta, theta)
        expected = exposure * np.exp(value)
        in_beta, in_theta = slopes @ (observed - total * expected / expected.sum())
        return observed @ value - total * np.log(expected.sum()), in_beta, in_theta

    beta, theta = space.natural(*space.maximise(quasi_likelihood, space.start, total)[0])
    return Rate(math.log(total / (exposure @ np.exp(log_decay(weight, beta, theta)[0]))), beta, theta)


def _unit_jackknife(sample: Sample, counts: NDArray[np.intp], influence: Floats) -> tuple[Floats, Floats]:
    """The spread of the units' influences, from those of a feature in `counts` units, and the model's."""
    by_count = np.zeros((sample.units + 1, 3))
    by_count[counts] = influence
    per_one = by_count[sample.counts] - by_count[sample.counts - 1]
    per_unit = sample.matrix @ per_one
    independent = per_one.T * np.sqrt(sample.counts * (1 - sample.counts / sample.units))
    return _thin((per_unit - per_unit.mean(axis=0)).T), _thin(independent)


def _likelihood_curve(estimate: Estimate) -> NoveltyCurve:
    sample, rate = estimate.sample, Rate(math.log(estimate.alpha), estimate.beta, estimate.theta)
    log_rate, slopes = rate.log(sample.before[:-1])
    expected, lean = np.exp(log_rate), np.arange(1, sample.units + 1) / sample.units
    residuals = sample.births - expected
    influence = _influence(slopes, expected, lean)
    births_noise = _thin(influence * np.sqrt(expected))
    counting = estimate.covariance_factor()
    if counting is None:
        # The new features alone hold less information than the whole table, so this errs on the wide side.
        counting = births_noise
    dispersion = lean @ residuals**2 / (lean @ expected)
    errors = Errors(counting, counting * np.sqrt(dispersion), counting, influence @ residuals, births_noise)
    return NoveltyCurve(rate, errors, weighted=True)


def _influence(slopes: Floats, expected: Floats, lean: Floats) -> Floats:
    """How far one more new feature at each point moves the quasi-likelihood's (log α, β, θ)."""
    design = slopes * np.sqrt(lean * expected)
    norms = np.maximum(np.linalg.norm(design, axis=1, keepdims=True), np.finfo(float).tiny ** 0.25)
    # On a boundary two of the slopes are parallel, and the pseudo-inverse drops one.
    root = np.linalg.pinv(_thin(design / norms).T, rcond=1e-6) / norms
    return root @ (root.T @ (slopes * lean))


def _thin(factor: Floats) -> Floats:
    """A matrix of at most three columns with the same FFᵀ."""
    return np.transpose(np.linalg.qr(factor.T, mode="r"))


def _variance(gradient: Floats, factor: Floats) -> Floats:
    return ((gradient.T @ factor) ** 2).sum(axis=-1)
