"""Checks of the fitted model against the data, and of its forecast on units that were held back."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from buffetlab.base.errors import InputError
from buffetlab.inference.features.core import estimate_with_core
from buffetlab.inference.features.estimate import MIN_UNITS, Estimate
from buffetlab.inference.features.forecast import Forecaster
from buffetlab.inference.features.likelihood import SpectrumLikelihood, log_decay, log_spectrum
from buffetlab.inference.features.sample import Sample, chao2_forecast
from buffetlab.numerics import Floats
from buffetlab.numerics.parallel import progress_bar
from buffetlab.numerics.seeds import Seed, root_sequence, stream

# A report without weights never loads numba.
lazy from buffetlab.models.ibp.model import WeightedIBP

# Forecasting units that were held back, to see how the forecast does on these very data.


@dataclass(frozen=True)
class Backtest:
    """One entry per split: the total number of features, as forecast from `training` units."""

    training: int
    truth: int
    level: float
    mean: Floats
    low: Floats
    high: Floats
    chao2: Floats

    @property
    def covered(self) -> NDArray[np.bool_]:
        return (self.low <= self.truth) & (self.truth <= self.high)

    def error(self, totals: Floats) -> float:
        """The median relative error."""
        return float(np.median(abs(totals / self.truth - 1)))


def random_splits(
    sample: Sample, training: int, splits: int, rng: np.random.Generator
) -> list[NDArray[np.intp]]:
    return [np.sort(rng.choice(sample.units, training, replace=False)) for _ in range(splits)]


def backtest(sample: Sample, splits: list[NDArray[np.intp]], level: float, core: bool) -> Backtest:
    """Each split lists the units to fit on. One in which no unit has a feature is left out."""
    rows = []
    with progress_bar(len(splits), "backtest") as bar:
        for units in splits:
            part, rest = sample.subset(units), np.delete(sample.weights, units)
            if part.features:
                new = _forecaster(part, core).forecast(len(rest), level, float(rest.mean()))
                rows.append(
                    part.features + np.array([new.mean, new.low, new.high, chao2_forecast(part, len(rest))])
                )
            bar.update()
    return Backtest(len(splits[0]), sample.features, level, *np.reshape(rows, (-1, 4)).T)


def _forecaster(part: Sample, core: bool) -> Forecaster:
    try:
        return Forecaster(part, None if part.exchangeable else estimate_with_core(part, core)[0])
    except InputError:
        # A part can be too plain for the likelihood, all singletons for one, and still give a forecast.
        return Forecaster(part, None)


# Checks of the fitted model against the data.
#
# With enough data every model is rejected, so a check fails only if the gap is both beyond chance and large
# enough to matter. The p-values are approximate, and lean to the cautious side.

BEYOND_CHANCE = 0.01
CURVE_GAP = 0.02
"""Of all the features, between two accumulation curves."""
SPECTRUM_GAP = 0.05
"""The share of the features that would have to change frequency class."""
SPREAD_RATIO = 1.5
SPLITS = 20
PERMUTATIONS = 399
TITLES = {
    "accumulation": "accumulation curve",
    "spectrum": "frequency spectrum",
    "unit_sizes": "spread of unit sizes",
    "backtest": "backtest",
    "order": "order of units",
}


@dataclass(frozen=True)
class Check:
    passed: bool | None
    """None if the check does not apply, or the data are too few for it."""
    message: str
    figures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Accumulation:
    """Features among the first `units` units."""

    units: NDArray[np.intp]
    observed: Floats
    shuffled: Floats | None
    """The mean over all orders of the units; None with weights, where order is part of the model."""
    expected: Floats


@dataclass(frozen=True)
class Spectrum:
    """Features that are in `starts[i]` or more units, and in fewer than `starts[i + 1]`."""

    starts: NDArray[np.intp]
    observed: Floats
    expected: Floats
    noise: float
    """The variance of observed − expected, over expected: above 1 where that is simulated."""


def expected_features(estimate: Estimate, units: NDArray[np.intp]) -> Floats:
    """The fitted model's accumulation curve. A core adds what the IBP leaves of the features set aside."""
    sample, likelihood = estimate.sample, estimate.likelihood
    rates = estimate.alpha * np.exp(log_decay(sample.before[:-1], estimate.beta, estimate.theta)[0])
    curve = np.append(0.0, rates.cumsum())
    if not likelihood.aside:
        return curve[units]
    counts = np.unique(np.sort(sample.counts)[-max(round(sample.features - curve[-1]), 1) :])
    found = np.average(1 - sample.unseen_share(counts, units), axis=0, weights=sample.spectrum[counts])
    return curve[units] + (sample.features - curve[-1]) * found


class Checks:
    """Each check is made when it is first asked for."""

    def __init__(self, estimate: Estimate, level: float, rng: Seed, has_forecast: bool = True) -> None:
        self._estimate, self.sample = estimate, estimate.sample
        self._level, self._root = level, root_sequence(rng)
        self._has_forecast = has_forecast

    def all(self) -> dict[str, Check]:
        return {name: getattr(self, name) for name in TITLES}

    @cached_property
    def curves(self) -> Accumulation:
        sample, fit = self.sample, self._estimate
        units = sample.grid(200)
        observed, expected = np.append(0.0, sample.births.cumsum())[units], expected_features(fit, units)
        counts = np.flatnonzero(sample.spectrum)
        shuffled = sample.spectrum[counts] @ (1 - sample.unseen_share(counts, units))
        return Accumulation(units, observed, shuffled if sample.exchangeable else None, expected)

    @cached_property
    def accumulation(self) -> Check:
        curves, features = self.curves, self.sample.features
        found = curves.observed if curves.shuffled is None else curves.shuffled
        widest = abs(found - curves.expected).argmax()
        gap = float(abs(found - curves.expected)[widest] / features)
        if curves.shuffled is None:
            # Given their number, the features' first units are a sample from the model's curve.
            pvalue = float(special.kolmogorov(gap * math.sqrt(features)))
        else:
            # Tripled for the choice of the point: so smooth a curve has few independent ones.
            deviation = self._shuffled_deviation(curves.units[widest])
            pvalue = min(1.0, 3 * float(special.erfc(gap * features / deviation / math.sqrt(2))))
        found_gap = f"model and data differ by at most {gap:.1%} of all features"
        return _tested(gap < CURVE_GAP, found_gap, gap=gap, pvalue=pvalue)

    def _shuffled_deviation(self, units: int) -> float:
        """The standard error of the shuffled curve less the fitted one: what the fit's scores leave over."""
        sample, fit = self.sample, self._estimate
        counts = np.union1d(np.flatnonzero(sample.spectrum), [1, 2])
        scale = np.sqrt(np.maximum(sample.spectrum[counts], 1))
        unseen = scale * sample.unseen_share(counts, np.array([units]))[:, 0]
        arguments = np.array([counts - fit.beta, sample.units - counts + fit.theta])
        scores = np.vstack([scale, scale * special.digamma(arguments)]).T
        # A curve of counts is not known to better than half a feature.
        return max(0.5, float(np.linalg.norm(unseen - scores @ np.linalg.lstsq(scores, unseen)[0])))

    @cached_property
    def frequencies(self) -> Spectrum | None:
        """None if the fitted model is too extreme to simulate."""
        sample = self.sample
        starts = np.unique(np.append(2 ** np.arange(sample.units.bit_length()), 3))
        try:
            expected, noise = (
                (self._exact_spectrum(), 1.0) if sample.exchangeable else self._simulated_spectrum()
            )
        except InputError:
            return None
        likelihood = self._estimate.likelihood
        if likelihood.aside:
            # The core's frequencies are not modelled, so the commonest features form one class.
            cut = likelihood.cut if isinstance(likelihood, SpectrumLikelihood) else sample.units // 2
            starts = np.append(starts[starts <= cut], cut + 1)
            expected[-1] += max(sample.features - expected.sum(), 0)
        return Spectrum(
            starts, np.add.reduceat(sample.spectrum, starts), np.add.reduceat(expected, starts), noise
        )

    def _exact_spectrum(self) -> Floats:
        fit = self._estimate
        return np.append(0.0, fit.alpha * np.exp(log_spectrum(self.sample.units, fit.beta, fit.theta)[0]))

    def _simulated_spectrum(self) -> tuple[Floats, float]:
        sample, fit = self.sample, self._estimate
        # Multiplying α pools that many independent data sets.
        copies = int(np.clip(2e6 / sample.matrix.nnz, 1, 100))
        model = WeightedIBP(copies * fit.alpha, fit.beta, fit.c, sample.weights)
        pooled = Sample(model.sample(sample.units, stream(self._root, "spectrum")).matrix)
        return pooled.spectrum / copies, 1 + 1 / copies

    @cached_property
    def spectrum(self) -> Check:
        classes = self.frequencies
        if classes is None:
            return Check(None, "the fitted model is too extreme to simulate")
        observed, expected = _pooled(classes.observed, classes.expected)
        if len(observed) < 4:
            return Check(None, "too few features or units to test three parameters against")
        gap = float(abs(observed - expected).sum() / 2 / self._estimate.likelihood.features)
        statistic = ((observed - expected) ** 2 / expected).sum() / classes.noise
        pvalue = float(special.chdtrc(len(observed) - 1, statistic))
        figures = {"gap": gap, "pvalue": pvalue, "expected_singletons": float(classes.expected[0])}
        message = (
            f"{gap:.1%} of the features are in another frequency class than expected ({p_text(pvalue)}); "
            f"{int(classes.observed[0]):,} singletons against {classes.expected[0]:,.1f}"
        )
        return Check(gap < SPECTRUM_GAP or pvalue > BEYOND_CHANCE, message, figures)

    @cached_property
    def unit_sizes(self) -> Check:
        sample = self.sample
        ratio, expected = sample.size_dispersion, sample.size_variance
        pvalue = 2 * min(sample.size_dispersion_tail, 1 - sample.size_dispersion_tail)
        found = f"the variance of features per unit is {ratio:,.2f} times the model's"
        is_small = 1 / SPREAD_RATIO < ratio < SPREAD_RATIO
        return _tested(is_small, found, expected_variance=expected, ratio=ratio, pvalue=pvalue)

    @cached_property
    def trials(self) -> Backtest | None:
        """Random fifths (halves, below 50 units); with weights, the first half. None if too few."""
        sample = self.sample
        training = sample.units // (5 if sample.exchangeable and sample.units >= 50 else 2)
        if training < MIN_UNITS or not self._has_forecast:
            return None
        if sample.exchangeable:
            splits = random_splits(sample, training, SPLITS, stream(self._root, "backtest"))
            result = backtest(sample, splits, self._level, core=False)
        else:
            result = backtest(
                sample, [np.arange(training)], 1 - BEYOND_CHANCE, self._estimate.likelihood.aside > 0
            )
        return result if len(result.mean) else None

    @cached_property
    def backtest(self) -> Check:
        trials = self.trials
        if trials is None:
            return Check(
                None, "too few units to hold some back" if self._has_forecast else "there is no forecast"
            )
        held, splits = int(trials.covered.sum()), len(trials.covered)
        figures = {
            "training_units": trials.training,
            "splits": splits,
            "covered": held,
            "error": trials.error(trials.mean),
            "chao2_error": trials.error(trials.chao2),
        }
        if self.sample.exchangeable:
            passed = bool(special.bdtr(held, splits, trials.level) > BEYOND_CHANCE / 10)
            source, outcome = f"{trials.training:,} random units", f"held in {held} of {splits} splits"
        else:
            passed = bool(held)
            source, outcome = f"the first {trials.training:,} units", "held" if held else "missed"
        message = (
            f"from {source}, the forecast of the total was off by {figures['error']:.1%} (Chao2's by "
            f"{figures['chao2_error']:.1%}) and its {100 * trials.level:g}% interval {outcome}"
        )
        return Check(passed, message, figures)

    @cached_property
    def order(self) -> Check:
        curves, sample = self.curves, self.sample
        if curves.shuffled is None:
            return Check(None, "with weights the order is part of the model")
        lead = (curves.observed - curves.shuffled) / sample.features
        gap = float(lead[abs(lead).argmax()])
        pvalue = _order_pvalue(sample, stream(self._root, "order"))
        when = "earlier" if gap > 0 else "later"
        found = f"features turn up {when} than in shuffled units, by at most {abs(gap):.1%} of them"
        return _tested(abs(gap) < CURVE_GAP, found, gap=gap, pvalue=pvalue)


def _tested(is_small: bool, found: str, **figures: float) -> Check:
    pvalue = figures["pvalue"]
    return Check(is_small or pvalue > BEYOND_CHANCE, f"{found} ({p_text(pvalue)})", figures)


def p_text(pvalue: float) -> str:
    return "p < 0.001" if pvalue < 0.001 else f"p = {pvalue:.2g}"


def _order_pvalue(sample: Sample, rng: np.random.Generator) -> float:
    """A two-sided permutation test of the area under the accumulation curve."""
    # Common features come first in any order, so a large table is judged on its rarest.
    ones_up_to = np.cumsum(sample.spectrum * np.arange(len(sample.spectrum)))
    commonest = max(np.searchsorted(ones_up_to, 200_000), sample.counts.min())
    matrix = sample.matrix[:, np.flatnonzero(sample.counts <= commonest)]

    def area(position: NDArray[np.integer]) -> int:
        return int(np.minimum.reduceat(position[matrix.indices], matrix.indptr[:-1]).sum())

    observed = area(np.arange(sample.units))
    shuffled = np.empty(PERMUTATIONS)
    with progress_bar(PERMUTATIONS, "shuffling units") as bar:
        for index in range(PERMUTATIONS):
            shuffled[index] = area(rng.permutation(sample.units))
            bar.update()
    rarer = min((shuffled <= observed).sum(), (shuffled >= observed).sum())
    return min(1.0, 2 * float(rarer + 1) / (PERMUTATIONS + 1))


def _pooled(observed: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """Neighbouring classes merged until each expects five features, as Pearson's test needs."""
    starts = [0]
    for start in range(1, len(expected)):
        if min(expected[starts[-1] : start].sum(), expected[start:].sum()) >= 5:
            starts.append(start)
    return np.add.reduceat(observed, starts), np.add.reduceat(expected, starts)
