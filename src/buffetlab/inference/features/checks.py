"""Checks of the fitted model against the data.

With enough data every model is rejected, so a check fails only if the gap is both beyond chance and large
enough to matter. The p-values are approximate, and lean to the cautious side.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from buffetlab.errors import InputError
from buffetlab.inference.features.backtest import Backtest, backtest, random_splits
from buffetlab.inference.features.estimate import MIN_UNITS, Estimate
from buffetlab.inference.features.likelihood import log_decay
from buffetlab.inference.features.quadrature import Floats
from buffetlab.inference.features.sample import Sample
from buffetlab.parallel import progress_bar
from buffetlab.streams import Seed, root_sequence, stream

BEYOND_CHANCE = 0.01
CURVE_GAP = 0.02
"""Of all the features, between two accumulation curves."""
SPECTRUM_GAP = 0.05
"""The share of the features that would have to change frequency class."""
SPREAD_RATIO = 1.5
SPLITS = 20
PERMUTATIONS = 399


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


class Checks:
    """Each check is made when it is first asked for."""

    def __init__(self, estimate: Estimate, level: float, rng: Seed) -> None:
        self._estimate, self._sample = estimate, estimate.sample
        self._level, self._root = level, root_sequence(rng)

    def all(self) -> dict[str, Check]:
        return {
            name: getattr(self, name)
            for name in ("accumulation", "spectrum", "unit_sizes", "backtest", "order")
        }

    @cached_property
    def curves(self) -> Accumulation:
        sample, fit = self._sample, self._estimate
        units = sample.grid(200)
        rates = fit.alpha * np.exp(log_decay(sample.before[:-1], fit.beta, fit.theta)[0])
        observed, expected = (np.append(0.0, np.cumsum(new))[units] for new in (sample.births, rates))
        counts = np.flatnonzero(sample.spectrum)
        shuffled = sample.spectrum[counts] @ (1 - sample.unseen_share(counts, units))
        return Accumulation(units, observed, shuffled if sample.exchangeable else None, expected)

    @cached_property
    def accumulation(self) -> Check:
        curves, features = self.curves, self._sample.features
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
        return Check(
            gap < CURVE_GAP or pvalue > BEYOND_CHANCE,
            f"model and data differ by at most {gap:.1%} of all features ({p_text(pvalue)})",
            {"gap": gap, "pvalue": pvalue},
        )

    def _shuffled_deviation(self, units: int) -> float:
        """The standard error of the shuffled curve less the fitted one: what the fit's scores leave over."""
        sample, fit = self._sample, self._estimate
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
        sample = self._sample
        starts = np.unique(np.append(2 ** np.arange(sample.units.bit_length()), 3))
        try:
            expected, noise = (
                (self._exact_spectrum(), 1.0) if sample.exchangeable else self._simulated_spectrum()
            )
        except InputError:
            return None
        return Spectrum(
            starts, np.add.reduceat(sample.spectrum, starts), np.add.reduceat(expected, starts), noise
        )

    def _exact_spectrum(self) -> Floats:
        """E f_k = α C(n, k) B(k − β, n − k + θ) / B(1 − β, θ)."""
        n, fit = self._sample.units, self._estimate
        k = np.arange(1, n + 1)
        log_choose = -math.log(n + 1) - special.betaln(k + 1, n - k + 1)
        log_ratio = special.betaln(k - fit.beta, n - k + fit.theta) - special.betaln(1 - fit.beta, fit.theta)
        return np.append(0.0, fit.alpha * np.exp(log_choose + log_ratio))

    def _simulated_spectrum(self) -> tuple[Floats, float]:
        # Imported here so that a report without weights never loads numba.
        from buffetlab.ibp.model import WeightedIBP

        sample, fit = self._sample, self._estimate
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
        gap = float(abs(observed - expected).sum() / 2 / self._sample.features)
        statistic = ((observed - expected) ** 2 / expected).sum() / classes.noise
        pvalue = float(special.chdtrc(len(observed) - 1, statistic))
        return Check(
            gap < SPECTRUM_GAP or pvalue > BEYOND_CHANCE,
            f"{gap:.1%} of the features are in another frequency class than expected ({p_text(pvalue)}); "
            f"{classes.observed[0]:,} singletons against {classes.expected[0]:,.1f}",
            {"gap": gap, "pvalue": pvalue, "expected_singletons": float(classes.expected[0])},
        )

    @cached_property
    def unit_sizes(self) -> Check:
        sample = self._sample
        ratio, expected = sample.size_dispersion, sample.size_variance
        # The χ² with the ratio's variance, which is larger for small counts and for differences.
        freedom = 2 * (sample.units - 1) / ((2 if sample.exchangeable else 3) + 1 / expected)
        above = float(special.chdtrc(freedom, freedom * ratio))
        pvalue = 2 * min(above, 1 - above)
        return Check(
            1 / SPREAD_RATIO < ratio < SPREAD_RATIO or pvalue > BEYOND_CHANCE,
            f"the variance of features per unit is {ratio:,.2f} times the model's ({p_text(pvalue)})",
            {"expected_variance": expected, "ratio": ratio, "pvalue": pvalue},
        )

    @cached_property
    def trials(self) -> Backtest | None:
        """Random fifths (halves, below 50 units); with weights, the first half. None if too few."""
        sample = self._sample
        training = sample.units // (5 if sample.exchangeable and sample.units >= 50 else 2)
        if training < MIN_UNITS:
            return None
        if sample.exchangeable:
            splits = random_splits(sample, training, SPLITS, stream(self._root, "backtest"))
            result = backtest(sample, splits, self._level)
        else:
            result = backtest(sample, [np.arange(training)], 1 - BEYOND_CHANCE)
        return result if len(result.mean) else None

    @cached_property
    def backtest(self) -> Check:
        trials = self.trials
        if trials is None:
            return Check(None, "too few units to hold some back")
        held, splits = int(trials.covered.sum()), len(trials.covered)
        error, chao2 = trials.error(trials.mean), trials.error(trials.chao2)
        if self._sample.exchangeable:
            passed = bool(special.bdtr(held, splits, trials.level) > BEYOND_CHANCE / 10)
            source, outcome = f"{trials.training:,} random units", f"held in {held} of {splits} splits"
        else:
            passed = bool(held)
            source, outcome = f"the first {trials.training:,} units", "held" if held else "missed"
        return Check(
            passed,
            f"from {source}, the forecast of the total was off by {error:.1%} (Chao2's by {chao2:.1%}) and "
            f"its {100 * trials.level:g}% interval {outcome}",
            {
                "training_units": trials.training,
                "splits": splits,
                "covered": held,
                "error": error,
                "chao2_error": chao2,
            },
        )

    @cached_property
    def order(self) -> Check:
        curves, sample = self.curves, self._sample
        if curves.shuffled is None:
            return Check(None, "with weights the order is part of the model")
        lead = (curves.observed - curves.shuffled) / sample.features
        gap = float(lead[abs(lead).argmax()])
        pvalue = _order_pvalue(sample, stream(self._root, "order"))
        return Check(
            abs(gap) < CURVE_GAP or pvalue > BEYOND_CHANCE,
            f"features turn up {'earlier' if gap > 0 else 'later'} than in shuffled units, by at most "
            f"{abs(gap):.1%} of them ({p_text(pvalue)})",
            {"gap": gap, "pvalue": pvalue},
        )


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


def p_text(pvalue: float) -> str:
    return "p < 0.001" if pvalue < 0.001 else f"p = {pvalue:.2g}"
