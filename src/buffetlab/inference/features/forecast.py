"""Forecasts of new features.

The fitted model and the rare features each give curves of the rate at which features arrive, with their
probabilities. `Forecaster` averages over them. The constants were chosen on the tuning sets of
docs/forecasts.md and on simulated data.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from buffetlab.inference.features.estimate import CLEAR_GAIN, Estimate, Interval, normal_quantile
from buffetlab.inference.features.likelihood import log_choose, log_decay
from buffetlab.inference.features.sample import Sample
from buffetlab.numerics import Floats

# The rate at which new features arrive, in the form that forecasts need: rival curves, with their errors.
#
# For units that are alike, the next section fits such curves to the rare features. Weights that matter make
# the order part of the model; then there is one curve, the maximum-likelihood one, which is built here. Its
# errors grow by what the data show of uneven units and of its having the wrong shape.

_BEYOND_CHANCE = 2
"""A shift counts as misfit by as much as it exceeds this many standard errors, in squares."""
_BIAS_PER_SHIFT = 2
"""Squared bias per squared shift: leaning on late units removes only part of the bias."""


@dataclass(frozen=True)
class Excess:
    """The variance that was seen beyond what chance gives. Each covariance is a factor F of FFᵀ."""

    seen: Floats
    by_chance: Floats

    def __call__(self, gradient: Floats) -> Floats:
        """For one quantity on each curve; `gradient` has the shape (curves, parameters, 1)."""
        return np.maximum(variance(gradient, self.seen) - variance(gradient, self.by_chance), 0)[:, 0]


@dataclass(frozen=True)
class Novelty:
    chances: Floats
    """How far the data trust each curve; they sum to 1."""
    log_rate: Callable[[Floats], tuple[Floats, Floats]]
    """log Λ after so much weight, of shape (curves, points), and its slopes (curves, parameters, points)."""
    far_beta: Floats
    """Far ahead Λ falls like n^(β − 1) with this β, which is parameter 1; or faster, where this is −∞."""
    counting: Floats
    """The covariance factor of each curve's parameters, if features came independently of each other."""
    uneven: Excess
    misfit: Excess | None
    weighted: bool
    """False if the curves count every unit seen as 1."""

    @property
    def likeliest_power(self) -> int:
        """The curve of highest chance among those that end as a power of n."""
        return int(np.where(np.isfinite(self.far_beta), self.chances, -1).argmax())

    @property
    def beta_error(self) -> Floats:
        gradient = np.eye(self.counting.shape[1])[None, :, 1:2]
        return np.sqrt(variance(gradient, self.counting)[:, 0] + self.uneven(gradient))


def variance(gradient: Floats, factor: Floats) -> Floats:
    """Of each quantity whose gradient is a column of `gradient`, curve by curve."""
    return ((factor.swapaxes(-1, -2) @ gradient) ** 2).sum(axis=-2)


def _thin(factor: Floats) -> Floats:
    """A matrix with no more columns than rows, and the same FFᵀ."""
    return np.transpose(np.linalg.qr(factor.T, mode="r"))


def likelihood_novelty(estimate: Estimate) -> Novelty:
    def log_rate(weight: Floats) -> tuple[Floats, Floats]:
        value, slopes = log_decay(weight, estimate.beta, estimate.theta)
        return math.log(estimate.alpha) + value[None], np.vstack([np.ones(len(weight)), slopes])[None]

    sample, skipped = estimate.sample, estimate.likelihood.skipped
    (value,), (slopes,) = log_rate(sample.before[skipped:-1])
    expected, lean = np.exp(value), np.arange(skipped + 1, sample.units + 1) / sample.units
    residuals = sample.births[skipped:] - expected
    influence = _influence(slopes, expected, lean)
    births_noise = _thin(influence * np.sqrt(expected))[None]
    # The new features alone hold less information than the whole table, so they err on the wide side.
    counting = births_noise if estimate.covariance_factor is None else estimate.covariance_factor[None]
    dispersion = lean @ residuals**2 / (lean @ expected)
    shift, scale = (influence @ residuals)[None, :, None], math.sqrt(_BIAS_PER_SHIFT)
    return Novelty(
        chances=np.ones(1),
        log_rate=log_rate,
        far_beta=np.array([estimate.beta]),
        counting=counting,
        uneven=Excess(counting * np.sqrt(dispersion), counting),
        misfit=Excess(scale * shift, scale * _BEYOND_CHANCE * births_noise),
        weighted=True,
    )


def _influence(slopes: Floats, expected: Floats, lean: Floats) -> Floats:
    """How far one more new feature at each unit moves (log α, β, θ), in a fit that leans on late units."""
    design = slopes * np.sqrt(lean * expected)
    norms = np.maximum(np.linalg.norm(design, axis=1, keepdims=True), np.finfo(float).tiny ** 0.25)
    # On a boundary two of the slopes are parallel, and the pseudo-inverse drops one.
    root = np.linalg.pinv(_thin(design / norms).T, rcond=1e-6) / norms
    return root @ (root.T @ (slopes * lean))


# What the rare features say of the unseen ones: Bayesian averaging over shapes of their frequencies.
#
# A feature that each of n units has with probability p is placed at x = log λ, with λ = −n log(1 − p). The
# features are a Poisson process on that line. The IBP gives it the intensity α' p^(−1−β) (1 − p)^(θ−1) dp,
# whose logarithm is linear in (log α', β, θ). Each rival shape adds a fixed curve and a few smooth bumps to
# that logarithm. All are fitted to the numbers of features in 1, 2, … units, and weighed by their evidence,
# by Laplace's approximation.

# Steps of 1/4 resolve the commonest class and an abrupt end. Far down, where all is smooth, they grow to 1.
_EVEN = np.arange(-17.5, 4.3, 0.25)
_X = _EVEN - 3 * np.logaddexp(0, -7 - _EVEN)
_LOG_STEP = np.log(0.25 * (1 + 3 * special.expit(-7 - _EVEN)))
_LAMBDA = np.exp(_X)
_BUMPS = np.exp(-((_X - np.arange(-3.0, 5)[:, None]) ** 2))
_COMMONEST = 20
"""Features in more units than this say next to nothing of the unseen ones."""
_SETTLED = 1e-3
"""Twice the gain in log-posterior that another step may promise once the search has ended."""
_HOPELESS = 25
"""A shape this far behind in log-posterior has no weight, and is not waited for."""


class _Shape(NamedTuple):
    chance: float
    """Before the data are seen, up to a factor."""
    bend: float = 0.0
    """The curvature of the log-intensity: above 0 the rare features thin out, as in a lognormal law."""
    end: float = 0.0
    """No feature has a λ much below this."""
    roughness: float = 1e-3
    """The prior standard deviation of each bump."""
    beta: tuple[float, float] = (0.2, 1.0)
    """The prior mean and standard deviation."""
    theta: float = 1.0
    """The prior standard deviation of θ/n."""


_SHAPES = (
    # The IBP's own shape. The second, vaguer prior takes over when ample data are far from the first.
    _Shape(2.0),
    _Shape(0.2, beta=(0.0, 15.0), theta=30.0),
    *(
        _Shape(chance, bend=bend, roughness=0.7, beta=(-1.0, 1.0), theta=1.5)
        for chance, bend in ((0.15, 0.0), (0.65, 0.1), (0.65, 0.3), (0.65, 0.9))
    ),
    # Power laws that end, and one that does not: uneven units speak against the IBP, but not for an end.
    *(
        _Shape(chance, end=end, roughness=0.15, beta=(0.3, 0.7), theta=0.3)
        for end, chance in {
            0: 0.3,
            0.05: 0.1,
            0.1: 0.1,
            0.2: 0.1,
            0.4: 0.15,
            0.7: 0.2,
            1.2: 0.2,
            2: 0.2,
        }.items()
    ),
)
_BENT_BELOW = 2.0
"""The x at which a bend starts."""


def rare_novelty(sample: Sample) -> Novelty:
    n = sample.units
    # Staying out of the upper half keeps a core from having any say.
    commonest = min(_COMMONEST, max(n // 2, min(n - 2, 3), 2))
    counts, found = np.arange(1, commonest + 1), sample.spectrum[1 : commonest + 1].astype(float)
    chance, log_absent = -np.expm1(-_LAMBDA / n), -_LAMBDA / n
    binomial = np.exp(
        log_choose(n, counts)[:, None] + np.outer(counts, np.log(chance)) + np.outer(n - counts, log_absent)
    )
    basis = np.vstack([np.ones(len(_X)), -np.log(n * chance), -_LAMBDA, _BUMPS])

    prior, bend, end, roughness, beta, theta = (np.array(column) for column in zip(*_SHAPES, strict=True))
    offset = _LOG_STEP + _X - np.log(n * chance) - bend[:, None] / 2 * np.minimum(_X - _BENT_BELOW, 0) ** 2
    offset -= np.minimum((end[:, None] / _LAMBDA) ** 6, 1000)
    intercept = 10 * np.maximum(beta[:, 1], 1)
    centre, spread = np.zeros((2, len(prior), len(basis)))
    centre[:, 0], centre[:, 1], centre[:, 2] = math.log1p(found.sum()), beta[:, 0], 1 / n
    spread[:, 0], spread[:, 1], spread[:, 2], spread[:, 3:] = intercept, beta[:, 1], theta, roughness[:, None]
    intensity, coefficients, factor, scores, evidence = _posterior(
        found, binomial, basis, offset, centre, spread
    )
    evidence[:2] += _evidence_of_even_units(sample)
    chances = special.softmax(np.log(prior) + evidence)

    def log_rate(units: Floats) -> tuple[Floats, Floats]:
        first_there = chance[:, None] * np.exp(np.outer(log_absent, units))
        sums = (intensity[:, None] * basis) @ first_there
        rate = np.maximum(sums[:, 0], 1e-200)
        return np.log(rate), sums / rate[:, None]

    # Leaving a unit out moves each of its features down one class.
    per_one = np.diff(factor @ (factor.swapaxes(1, 2) @ scores), prepend=0, append=0)
    between, independent = _class_noise(sample, commonest + 1)
    return Novelty(
        chances=chances,
        log_rate=log_rate,
        far_beta=np.where((bend > 0) | (end > 0), -np.inf, coefficients[:, 1]),
        counting=factor,
        uneven=Excess(per_one @ between, per_one * independent),
        misfit=None,
        weighted=False,
    )


def _posterior(
    found: Floats, binomial: Floats, basis: Floats, offset: Floats, centre: Floats, spread: Floats
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Fisher scoring for all the shapes at once, under independent normal priors.

    For each shape: the intensity on the grid, its coefficients, their covariance factor, the slopes of the
    log of each class's mean, and the log-evidence.
    """

    def evaluate(at: Floats) -> tuple[Floats, Floats, Floats]:
        intensity = np.exp(np.clip(offset + at @ basis, -400, 200))
        expected = intensity @ binomial.T
        penalty = (((at - centre) / spread) ** 2).sum(axis=1) / 2
        return intensity, expected, np.log(expected) @ found - expected.sum(axis=1) - penalty

    at = centre.copy()
    at[:, 1] = np.clip(1 - 2 * (found[1] + 1) / (found[0] + 2), -1, 0.8)
    at[:, 0] += np.log((found.sum() + 0.5) / evaluate(at)[1].sum(axis=1))
    intensity, expected, height = evaluate(at)
    stride = np.ones(len(at))
    for _ in range(200):
        scores = (intensity[:, None] * basis) @ binomial.T / expected[:, None]
        # In units of the prior's spread the information is at least the identity, so it always inverts.
        scaled = spread[:, :, None] * scores
        information = (scaled * expected[:, None]) @ scaled.swapaxes(1, 2) + np.eye(len(basis))
        slope = scaled @ (found - expected)[:, :, None] - ((at - centre) / spread)[:, :, None]
        step = stride[:, None] * np.linalg.solve(information, slope)[:, :, 0]
        promised = (step * slope[:, :, 0]).sum(axis=1)
        if ((promised < _SETTLED) | (height + 10 * promised < height.max() - _HOPELESS)).all():
            break
        ahead = at + spread * step
        trial = evaluate(ahead)
        better = trial[2] > height
        for current, new in zip((at, intensity, expected, height), (ahead, *trial), strict=True):
            current[better] = new[better]
        stride = np.where(better, np.minimum(2 * stride, 1), stride / 3)
    root = np.linalg.cholesky(information)
    factor = spread[:, :, None] * np.linalg.inv(root).swapaxes(1, 2)
    return intensity, at, factor, scores, height - np.log(root.diagonal(axis1=1, axis2=2)).sum(axis=1)


def _evidence_of_even_units(sample: Sample) -> float:
    """The log Bayes factor for units as even as the IBP's, against a log-dispersion that is N(0, 1)."""
    if not sample.size_variance:
        return 0.0
    noise = (2 + 1 / sample.size_variance) / (sample.units - 1)
    gap = math.log(max(sample.size_dispersion, 0.01))
    return (math.log1p(1 / noise) - gap**2 / (noise * (1 + noise))) / 2


def _class_noise(sample: Sample, classes: int) -> tuple[Floats, Floats]:
    """How the units vary in their numbers of features from each class: the factor of the sum of squares, and
    the diagonal one that independent features would give."""
    counts = np.arange(1, classes + 1)
    per_unit, ones = sample.by_class(counts), np.append(sample.spectrum, 0)[counts] * counts
    values, vectors = np.linalg.eigh((per_unit.T @ per_unit).toarray() - np.outer(ones, ones) / sample.units)
    return vectors * np.sqrt(np.maximum(values, 0)), np.sqrt(ones * (1 - counts / sample.units))


# Forecasts from the novelty curves: new features, units needed for a target, and total richness.

MAX_UNITS = 10**15
_BIN_GROWTH = 0.03
"""Future units are summed by the midpoint rule, in bins 3% wide: a relative error of about 1e-4."""
_SHRINK = 0.3
"""Extrapolating a noisy slope overshoots on average; a rate is divided by 1 + this × var(log rate)."""
_HEAVY_TAILS = 3
"""Real units have heavy tails, so their spread is known as if from this many times fewer of them."""
_GAIN_PER_DISPERSION = 8
"""Uneven units let weights gain log-likelihood by luck, so they must gain that much more."""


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
        """`estimate` is this sample's, and is needed only for its weights to be used."""
        self._sample = sample
        self.novelty = _novelty(sample, estimate)
        self._mean_weight = float(sample.weights.mean())
        self._scale = 1.0 if self.novelty.weighted else self._mean_weight
        """The weight that the curves count as 1."""
        self._weight_spread = float((sample.weights / self._mean_weight).var())

    def forecast(self, units: int, level: float, weight: float | None = None) -> Forecast:
        quantile = normal_quantile(level)
        assumed = self._mean_weight if weight is None else weight
        if units == 0:
            return Forecast(0, 0.0, 0, 0, level, assumed)
        widths, middles = self._bins(units)
        spread = self._weight_spread if weight is None else 0.0
        return Forecast(units, *self._predict(widths, middles * assumed, quantile, spread), level, assumed)

    def rate(self, units: int, weight: float | None = None) -> float:
        """The new features expected in the unit after so many more."""
        total = self._sample.before[-1] + units * (self._mean_weight if weight is None else weight)
        rates = self._shrunk(*self.novelty.log_rate(np.array([total / self._scale])))
        return float(_median(rates, self.novelty.chances)[0])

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
        quantile, novelty = normal_quantile(level), self.novelty
        widths, middles = self._bins(MAX_UNITS)
        beta = float(novelty.far_beta[novelty.likeliest_power])
        if beta < 0:
            # Out there the rate falls like j^(β−1), which sums to rate × j/|β|.
            widths, middles = np.append(widths, MAX_UNITS / -beta), np.append(middles, MAX_UNITS)
        assumed = self._mean_weight if weight is None else weight
        mean, low, high = self._predict(widths, middles * assumed, quantile, 0.0)
        # A sum that may diverge has no useful error of its own: any horizon gives a lower bound.
        horizons = (min(self._sample.units * 4**power, MAX_UNITS) for power in range(6))
        low = min(
            max(low, *(self.forecast(units, level, weight).low for units in horizons)), math.floor(mean)
        )
        errors = np.maximum(novelty.beta_error, np.finfo(float).tiny ** 0.5)
        endless = novelty.chances @ special.ndtr(novelty.far_beta / errors)
        return Interval(
            math.inf if endless > 0.5 else mean, low, math.inf if endless > (1 - level) / 2 else high, level
        )

    def _bins(self, units: int) -> tuple[Floats, Floats]:
        """How many future units are in each bin, and how many come before its middle one."""
        seen = self._sample.units
        edges = np.floor(seen * np.expm1(np.arange(0, math.log1p(units / seen), _BIN_GROWTH)))
        edges = np.unique(np.append(np.minimum(edges, units), units))
        return np.diff(edges), (edges[:-1] + edges[1:] - 1) / 2

    def _shrunk(self, log_rate: Floats, slopes: Floats) -> Floats:
        return np.exp(log_rate) / (1 + _SHRINK * variance(slopes, self.novelty.counting))

    def _predict(
        self, widths: Floats, added: Floats, quantile: float, spread: float
    ) -> tuple[float, int, int]:
        """`added` is the future weight before each bin, and `spread` its squared variation per unit."""
        novelty, seen, units = self.novelty, self._sample.units, widths.sum()
        added, total = added / self._scale, (self._sample.before[-1] + added) / self._scale
        log_rate, slopes = novelty.log_rate(total)
        rate = np.exp(log_rate)
        expected = widths * self._shrunk(log_rate, slopes)
        means = np.maximum(expected.sum(axis=1), 1e-200)
        shares = expected / means[:, None]

        gradient = slopes @ shares[:, :, None]
        counting = np.maximum(variance(gradient, novelty.counting)[:, 0], 1e-200)
        uneven = novelty.uneven(gradient)
        # The spread between units is itself estimated from them: Student's correction, to first order.
        uneven *= 1 + _HEAVY_TAILS * (quantile**2 + 1) / (2 * max(seen - 1, 1)) * uneven / (counting + uneven)
        error = np.sqrt(counting + uneven + (novelty.misfit(gradient) if novelty.misfit else 0))
        # The likeliest change in each log-rate that raises the forecast by one standard error.
        step = novelty.counting @ (novelty.counting.swapaxes(1, 2) @ gradient)
        change = (step * slopes).sum(axis=1) * (error / counting)[:, None]
        # The cube root of a count is nearly normal; and the rate never rises, whatever the parameters.
        lowest, highest = (
            np.minimum.accumulate(rate * np.maximum(1 + side * change / 3, 0) ** 3, axis=1) @ widths
            for side in (-quantile, quantile)
        )
        # Seeing no rare feature is not proof that there is none: allow for the count that a 0 can hide.
        highest = np.maximum(highest, quantile**2 / 2 * units / (seen + units))

        per_unit = uneven * seen
        if spread:
            elasticity = (shares * (log_rate - novelty.log_rate(total + 0.01 * added)[0])).sum(axis=1) / 0.01
            per_unit += spread * elasticity**2
        dispersion = 1 + means * per_unit / units
        mean = float(_median(expected, novelty.chances).sum())
        low, high = _count_interval(novelty.chances, means, lowest, highest, dispersion, quantile)
        return mean, min(low, math.floor(mean)), max(high, math.ceil(mean))


def _novelty(sample: Sample, estimate: Estimate | None) -> Novelty:
    if estimate and not sample.exchangeable:
        needed = _GAIN_PER_DISPERSION * max(0.0, sample.size_dispersion - 1) - CLEAR_GAIN
        if estimate.against_unweighted.gain > needed:
            return likelihood_novelty(estimate)
    return rare_novelty(sample if sample.exchangeable else Sample(sample.matrix))


def _median(values: Floats, chances: Floats) -> Floats:
    """Of each column, as the mean of its middle half, which moves smoothly with the chances."""
    order = values.argsort(axis=0)
    shares = np.diff(np.clip(chances[order].cumsum(axis=0), 0.25, 0.75), axis=0, prepend=0.25)
    return 2 * (shares * np.take_along_axis(values, order, axis=0)).sum(axis=0)


def _count_interval(
    chances: Floats, means: Floats, lowest: Floats, highest: Floats, dispersion: Floats, quantile: float
) -> tuple[int, int]:
    """Quantiles of a mixture with a split normal for each curve.

    A count's own noise is added to the interval for its mean on the root scale, where it is constant.
    """
    roots, noise = np.sqrt(means), np.sqrt(dispersion) / 2
    below = np.hypot(np.maximum(roots - np.sqrt(lowest), 0) / quantile, noise)
    above = np.hypot((np.sqrt(highest) - roots) / quantile, noise)

    def beyond(root: float, side: int) -> float:
        errors = (roots - root) / np.where(root < roots, below, above)
        return float(chances @ special.ndtr(side * errors) - special.ndtr(-quantile))

    span = (roots - (quantile + 1) * below).min(), (roots + (quantile + 1) * above).max()
    low, high = (max(optimize.brentq(beyond, *span, (side,), 1e-4, maxiter=500), 0) for side in (-1, 1))
    # The square overshoots a Poisson quantile by this much (Cornish-Fisher).
    skew = (quantile**2 + 2) / 12
    return max(0, math.ceil(low**2 - skew)), math.floor(high**2 - skew)


def _first(reached: Callable[[int], bool]) -> float:
    """The least number of units for which `reached` holds; ∞ if that is beyond MAX_UNITS."""
    low, high = 0, 1
    while not reached(high):
        if high == MAX_UNITS:
            return math.inf
        low, high = high, min(4 * high, MAX_UNITS)
    return bisect_left(range(high), True, low, key=reached)
