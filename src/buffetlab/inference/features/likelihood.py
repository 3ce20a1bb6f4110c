"""The likelihood of the weighted IBP, and how much more units vary than it allows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from buffetlab.inference.features.sample import Rule, Sample, condense
from buffetlab.numerics import Floats

# A fit with equal weights never loads numba.
lazy from buffetlab.inference.features.histories import condense_histories

# The log-likelihood of the weighted IBP, at a cost per call that does not grow with the data.
#
# It is written in β and θ = c + β, whose ranges are independent. With W the weight of the units so far, a
# unit brings Poisson(Λ) new features, and has an old one with probability (S − β)/(c + W) and lacks it with
# probability (θ + T)/(c + W), where S and T = W − S are the weights so far with and without that feature. The
# factor for the ways of labelling features, which is free of parameters and weights, is left out.
#
# The features are a Poisson process of histories, so any set of histories has a likelihood of its own. Beside
# a core, the histories that a core feature could have are set aside, and only their number is used: it is
# Poisson, with the IBP's mean plus a core of any size that is not negative.


def log_decay(weight: Floats, beta: float, theta: float) -> tuple[Floats, Floats]:
    """log(Λ/α) after this much weight, and its derivatives in β and θ, of shape (2, points).

    As a ratio of beta functions it does not underflow when β is in the minus thousands.
    """
    lacking, total = theta + weight, theta + 1 - beta
    value = special.betaln(lacking, 1 - beta) - special.betaln(theta, 1 - beta)
    in_beta = special.digamma(total + weight) - special.digamma(total)
    in_theta = special.digamma(lacking) - special.digamma(theta) - in_beta
    return value, np.array([in_beta, in_theta])


def log_spectrum(units: int, beta: float, theta: float) -> tuple[Floats, Floats]:
    """log(E f_k / α) for k = 1, …, n with unit weights, and its derivatives in β and θ.

    E f_k = α C(n, k) B(k − β, n − k + θ) / B(1 − β, θ), which for k = 1 is n times the last unit's Λ.
    """
    k = np.arange(1, units)
    having, lacking = k - beta, units - 1 - k + theta
    value, slopes = log_decay(np.array([units - 1.0]), beta, theta)
    ratios = np.log((units - k) * having / ((k + 1) * lacking))
    return (
        np.append(value + math.log(units), ratios).cumsum(),
        np.hstack([slopes, [-1 / having, -1 / lacking]]).cumsum(axis=1),
    )


def log_intensities(sample: Sample, features: NDArray[np.intp], beta: float, theta: float) -> Floats:
    """These features' terms in the log-likelihood at α = 1. With weights it visits every cell."""
    if sample.exchangeable:
        counts = sample.counts[features]
        return special.betaln(counts - beta, sample.units - counts + theta) - special.betaln(1 - beta, theta)
    has, weights = sample.matrix[:, features].toarray() > 0, sample.weights[:, None]
    present, absent = ((cells * weights).cumsum(axis=0)[:-1] for cells in (has, ~has))
    chances = np.where(has[1:], present - beta, theta + absent) / (theta - beta + sample.before[1:-1, None])
    born = log_decay(sample.before[sample.first[features]], beta, theta)[0]
    return born + np.log(np.where(present > 0, chances, 1)).sum(axis=0)


class Terms(NamedTuple):
    """At α = 1. Each is a value with its derivatives in β and θ."""

    histories: Floats
    """Σ log(intensity) over the features kept."""
    kept: Floats
    """The expected number of such features."""
    aside: Floats
    """The expected number of the others."""


class Likelihood(ABC):
    features: int
    """How many are kept."""
    aside: int = 0
    skipped: int = 0
    """The features of this many first units are the ones set aside."""

    @abstractmethod
    def terms(self, beta: float, theta: float) -> Terms: ...

    def best_alpha(self, beta: float, theta: float) -> float:
        return self._best_alpha(self.terms(beta, theta))

    def __call__(self, beta: float, theta: float, alpha: float | None = None) -> tuple[float, float, float]:
        """The value and its derivatives in β and θ; α takes its best value unless it is given."""
        terms = self.terms(beta, theta)
        if alpha is None:
            alpha = self._best_alpha(terms)
        value, in_beta, in_theta = (terms.histories - alpha * terms.kept).tolist()
        if self.aside and (expected := alpha * terms.aside[0]) > self.aside:
            # No room is left for a core, and the number set aside falls short of its mean.
            value += self.aside * math.log(expected / self.aside) + self.aside - expected
            in_beta, in_theta = (in_beta, in_theta) + (self.aside / expected - 1) * alpha * terms.aside[1:]
        return value + self.features * math.log(alpha), in_beta, in_theta

    def _best_alpha(self, terms: Terms) -> float:
        kept = max(terms.kept[0], 1e-250)
        return float(min(self.features / kept, (self.features + self.aside) / (kept + terms.aside[0])))


class HistoryLikelihood(Likelihood):
    """Of the features that are in none of the first `skipped` units; by default, of all."""

    def __init__(self, sample: Sample, skipped: int = 0) -> None:
        self.skipped, self.aside = skipped, int(sample.births[:skipped].sum())
        if skipped:
            sample = sample.with_features(sample.first >= skipped)
        self.features = sample.features
        self._lightest = lightest = float(sample.weights.min())
        early = np.arange(sample.units) < skipped
        masses = [sample.births, ~early, early] if skipped else [sample.births, ~early]
        self._arrivals = condense(sample.before[:-1], np.array(masses, dtype=float))
        seen = np.cumsum(sample.births, dtype=float)[:-1]
        cells = condense(sample.before[1:-1] - lightest, seen)
        if sample.weights.max() == lightest:
            ones, zeros = _equal_weight_histories(sample)
        else:
            ones, zeros = condense_histories(sample.matrix, sample.weights, sample.before)
        # The three sums of logarithms as one, whose arguments are the nodes plus lightest − β, θ or both.
        self._nodes = np.concatenate([ones.nodes, zeros.nodes, cells.nodes])
        self._masses = np.concatenate([ones.masses, zeros.masses, -cells.masses])
        lengths = [len(rule.nodes) for rule in (ones, zeros, cells)]
        self._slopes = np.repeat([[-1.0, 0.0, -1.0], [0.0, 1.0, 1.0]], lengths, axis=1)

    def terms(self, beta: float, theta: float) -> Terms:
        log_rate, slopes = log_decay(self._arrivals.nodes, beta, theta)
        rows = np.concatenate([log_rate[None], slopes])
        histories = rows @ self._arrivals.masses[0]
        shifted = self._nodes + np.array([beta - self._lightest, theta]) @ self._slopes
        histories[0] += self._masses @ np.log(shifted)
        histories[1:] += self._slopes @ (self._masses / shifted)
        rows[0] = 1
        expected = (self._arrivals.masses[1:] * np.exp(log_rate)) @ rows.T
        return Terms(histories, expected[0], expected[1] if self.skipped else _NOTHING)


_NOTHING = np.zeros(3)


class SpectrumLikelihood(Likelihood):
    """Of the features in at most `cut` units, with unit weights."""

    def __init__(self, sample: Sample, cut: int) -> None:
        self._units, self.cut = sample.units, cut
        self._found = sample.spectrum[1 : cut + 1].astype(float)
        self.features = int(self._found.sum())
        self.aside = sample.features - self.features
        self._placings = float(self._found @ log_choose(sample.units, np.arange(1, cut + 1)))

    def terms(self, beta: float, theta: float) -> Terms:
        value, slopes = log_spectrum(self._units, beta, theta)
        rows = np.concatenate([value[None], slopes])
        histories = rows[:, : self.cut] @ self._found - (self._placings, 0, 0)
        rows[0] = 1
        rows *= np.exp(value)
        return Terms(histories, rows[:, : self.cut].sum(axis=1), rows[:, self.cut :].sum(axis=1))


def log_choose(n: int, k: NDArray[np.integer]) -> Floats:
    return -math.log(n + 1) - special.betaln(k + 1, n - k + 1)


def _equal_weight_histories(sample: Sample) -> tuple[Rule, Rule]:
    """In steps of one weight, S runs from 1 to count − 1 and T from `first` to n − count − 1."""
    steps = np.arange(sample.units) * sample.weights[0]
    ones = (sample.features - np.cumsum(sample.spectrum[1:], dtype=float))[: sample.counts.max() - 1]
    zeros = np.cumsum(sample.births - sample.spectrum[sample.units : 0 : -1], dtype=float)
    return condense(steps[: len(ones)], ones), condense(steps, zeros)


# How much more the estimates vary from one set of units to another than the model allows.
#
# In the model a unit's features come independently. Real units are rich or poor, and come in families, so
# their features move together. With unit weights the jackknife over units has a closed form. With weights,
# leaving out a unit changes the terms of all the later ones, so random halves of the units are fitted
# instead.

_SPLITS = 8
_BEYOND_CHANCE = 2
"""An excess counts by as much as it is over this many standard errors, in squares."""


class Widening(NamedTuple):
    """The deviance over `factor` is referred to F(1, `freedom`), which by default is χ² with 1."""

    factor: float = 1.0
    freedom: float = math.inf

    def root_deviance(self, level: float) -> float:
        """Where an interval of this level ends."""
        return -math.sqrt(self.factor) * float(special.stdtrit(self.freedom, (1 - level) / 2))

    def pvalue(self, deviance: float) -> float:
        return 2 * float(special.stdtr(self.freedom, -math.sqrt(deviance / self.factor)))


class Jackknife:
    """Leaving a unit out moves each of its features down one frequency class, which changes the score."""

    def __init__(
        self, sample: Sample, likelihood: Likelihood, alpha: float, beta: float, theta: float
    ) -> None:
        self._units, self._uneven = sample.units, is_uneven(sample)
        value, slopes = log_spectrum(sample.units, beta, theta)
        by_count = np.vstack([np.ones(sample.units), slopes])
        if isinstance(likelihood, SpectrumLikelihood):
            by_count[:, likelihood.cut :] = 0
        self._factor = _inverse_factor((by_count * alpha * np.exp(value)) @ by_count.T)
        per_one = np.diff(by_count, prepend=0)
        # A feature that every unit has tells no unit from another.
        per_one[:, -1] = 0
        scores = sample.matrix @ per_one.T[sample.counts - 1]
        self._scores = scores - scores.mean(axis=0)
        counts = np.arange(1, sample.units + 1)
        self._by_chance = (per_one * sample.spectrum[1:] * counts * (1 - counts / sample.units)) @ per_one.T
        """The scores' sum of squares if features are independent."""

    def widening(self, gradient: Floats) -> Widening:
        """For the quantity with this gradient in (log α, β, θ)."""
        whitened = gradient @ self._factor
        model, direction = whitened @ whitened, self._factor @ whitened
        squares, by_chance = (self._scores @ direction) ** 2, direction @ self._by_chance @ direction
        if self._uneven:
            # The model is known to be off, so it gets no benefit of the doubt.
            excess, noise = squares.sum() - min(by_chance, model), 0.0
        else:
            excess = squares.sum() - by_chance
            noise = _BEYOND_CHANCE * by_chance * math.sqrt(2 / (self._units - 1))
        if not (model > 0 and excess > noise):
            return Widening()
        share = math.sqrt(excess**2 - noise**2) / float(model)
        # Satterthwaite's degrees of freedom: only the excess is estimated, and a few units may make up most.
        units = min(self._units - 1, 3 * float(squares.sum() ** 2 / (squares @ squares)))
        return Widening(1 + share, units * (1 + 1 / share) ** 2)


def halves(sample: Sample) -> Iterator[Sample]:
    """Random halves of the units, the same on every call.

    They are shuffled too: with weights the first few units count the most, and could have been any others.
    """
    rng = np.random.default_rng(0)
    for _ in range(_SPLITS):
        for units in np.array_split(rng.permutation(sample.units), 2):
            if len(units) > 1:
                yield sample.subset(units)


def from_halves(estimates: Floats, error: float) -> Widening:
    """Estimates from halves vary about their mean as the whole's does over fresh units: the delete-half
    jackknife. `error` is the model's standard error."""
    variance = float(estimates.var(ddof=1))
    return Widening(1 + variance / error**2, len(estimates) - 1) if error else Widening()


def is_uneven(sample: Sample) -> bool:
    """Whether the units' sizes alone show that features do not come independently."""
    return sample.size_dispersion_tail < 0.01


def _inverse_factor(information: Floats) -> Floats:
    """F with FFᵀ the inverse. On a boundary two scores are parallel, and one direction is dropped."""
    norms = np.sqrt(np.maximum(information.diagonal(), 1e-150))
    values, vectors = np.linalg.eigh(information / np.outer(norms, norms))
    kept = values > 1e-12
    return vectors[:, kept] / np.sqrt(values[kept]) / norms[:, None]
