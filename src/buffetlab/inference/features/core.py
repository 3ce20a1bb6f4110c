"""Finding a core: a block of features that nearly every unit has, such as core genes or stop words.

The IBP has no such block, and maximum likelihood would pay for one with a higher β. A core is taken to be
there if a mixture of the IBP and a core is far likelier than the IBP alone. α, β and c are then estimated
from the features that cannot belong to it, so that they do not rest on how hard or soft it is.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from buffetlab.inference.features.estimate import Estimate
from buffetlab.inference.features.likelihood import (
    HistoryLikelihood,
    Likelihood,
    SpectrumLikelihood,
    log_choose,
    log_intensities,
)
from buffetlab.inference.features.sample import Sample
from buffetlab.numerics import Floats

_NEARLY_ALL = 0.8
"""The mean share of the units that the features of the softest core are in."""
_SMALLEST, _SURE_SIZE = 5, 25
_POSSIBLE_GAIN, _CLEAR_GAIN, _SURE_GAIN = 5, 9, 35
"""In log-likelihood. Data from the IBP reach the second about once in a thousand times, or less."""
_LEAK = 0.5
"""How many core features may be expected among those that the estimates use."""

# A core is a mixture of kinds of feature, each missing from a unit at a rate that has a Beta law.
_RATES = np.tile([1e-9, 0.002, 0.006, 0.015, 0.03, 0.05, 0.075, 0.1, 0.13, 0.165, 1 - _NEARLY_ALL], 2)
_MISSING = np.repeat([4.0, 400.0], len(_RATES) // 2)[:, None]
_PRESENT = _MISSING * (1 / _RATES[:, None] - 1)


@dataclass(frozen=True)
class Core:
    """The features that nearly every unit has, beyond those that the IBP accounts for."""

    size: int
    presence: float
    """The mean share of the units that one of them is in."""


def estimate_with_core(
    sample: Sample, core: bool = True, robust: bool = True
) -> tuple[Estimate, Core | None]:
    """The estimate for the rest and the core if one is allowed and clearly there, or the plain estimate."""
    plain = Estimate(sample, robust=robust)
    # Three frequency classes at least are left for three parameters.
    upper = sample.counts > max(sample.units // 2, 3)
    common = upper & (sample.counts >= _NEARLY_ALL * sample.units)
    if not core or np.count_nonzero(common) < _SMALLEST or upper.all():
        return plain, None
    if not (sample.exchangeable or sample.first.any()):
        # Setting aside the first unit's features would leave none.
        return plain, None
    gain, sizes = _mixture(plain, upper, common)
    size = round(sizes.sum())
    if gain < _POSSIBLE_GAIN or size < _SMALLEST:
        return plain, None
    rest = Estimate(sample, _likelihood_without(sample, sizes), robust)
    # Near the threshold another sample from the same source could fall on its other side.
    if gain < _CLEAR_GAIN:
        plain.rival = rest
        return plain, None
    if size < _SURE_SIZE or gain < _SURE_GAIN * rest.widening("beta").factor:
        rest.rival = plain
    return rest, Core(size, 1 - float(sizes @ _RATES / sizes.sum()))


def _mixture(plain: Estimate, upper: NDArray[np.bool_], common: NDArray[np.bool_]) -> tuple[float, Floats]:
    """EM for the IBP beside a core: the gain in log-likelihood, and the core's features of each kind.

    Only the `upper` features may be in the core, and the `common` ones start in it.
    """
    sample, in_core = plain.sample, common.copy()
    # With unit weights, features that are in as many units are interchangeable.
    keys = sample.counts[upper] if sample.exchangeable else np.arange(np.count_nonzero(upper))
    _, first, classes, found = np.unique(keys, True, True, True)
    examples = np.flatnonzero(upper)[first]
    log_chances = _log_chances(sample.units, sample.counts[examples])
    best = -math.inf, np.zeros(len(_RATES))
    for _ in range(10):
        others = sample.with_features(~in_core)
        ibp = Estimate(others, HistoryLikelihood(others))
        own = math.log(ibp.alpha) + log_intensities(sample, examples, ibp.beta, ibp.theta)
        scale = np.maximum(own, log_chances.max(axis=0))
        background, chances = np.exp(own - scale), np.exp(log_chances - scale)
        sizes = np.full(len(_RATES), np.count_nonzero(in_core) / len(_RATES))
        for _ in range(100):
            sizes *= chances @ (found / (background + sizes @ chances))
        mixed = background + sizes @ chances
        alone = plain.likelihood(ibp.beta, ibp.theta, ibp.alpha)[0] - plain.log_likelihood
        gain = alone + float(found @ (np.log(mixed) + scale - own) - sizes.sum())
        progress, best = gain - best[0], max(best, (gain, sizes), key=lambda pair: pair[0])
        # Systematic rounding turns each feature's chance of being in the core into a yes or no.
        in_core[upper] = np.diff(np.rint((1 - background / mixed)[classes].cumsum()), prepend=0) > 0
        if progress < 0.2 or gain + 2 * progress < _POSSIBLE_GAIN or not in_core.any():
            break
    return best


def _log_chances(units: int, counts: NDArray[np.integer]) -> Floats:
    """For each kind of core feature, the chance of being in `counts` given units and in no other."""
    return special.betaln(_PRESENT + counts, _MISSING + units - counts) - special.betaln(_PRESENT, _MISSING)


def _likelihood_without(sample: Sample, sizes: Floats) -> Likelihood:
    """Of the features that a core with these `sizes` does not reach."""
    n = sample.units
    if sample.exchangeable:
        counts = np.arange(1, 3 * n // 4 + 1)
        leaks = (sizes @ np.exp(log_choose(n, counts) + _log_chances(n, counts))).cumsum()
        cut = max(int(np.count_nonzero(leaks < _LEAK)), n // 4, 3, int(sample.counts.min()))
        return SpectrumLikelihood(sample, cut)
    # With weights a feature's count has no law in closed form, but its first unit has.
    first = np.arange(1, min(n // 3, int(sample.first.max())) + 1)
    leaks = sizes @ np.exp(special.betaln(_PRESENT, _MISSING + first) - special.betaln(_PRESENT, _MISSING))
    return HistoryLikelihood(sample, min(int(np.count_nonzero(leaks >= _LEAK)) + 1, len(first)))
