"""Tests of what holds at finite n, with p-values that hold far into the tail, and Holm's correction."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import exp, inf, log, sqrt

import numpy as np
from scipy import optimize, special, stats
lazy from statsmodels.stats.multitest import multipletests

from buffetlab.evidence.measures import (
    FEWEST_VALUES,
    RISK,
    Measure,
    average,
    from_distance,
    marked,
    uniformity,
    variance,
)
from buffetlab.numerics import Floats

# Values this many standard deviations out are allowed for, whether or not the sample has any.
UNSEEN_SDS = 6.0
LEAST_POWER = 0.9


def mean_test(
    gaps: Floats, tolerance: float, name: str, below: float, above: float, slack: tuple[float, float]
) -> Measure:
    """Whether `gaps` have a mean within `slack` of 0, if values can lie `below` and `above` it unseen.

    The p-value is Chernoff's bound under the likeliest law with that mean and range. A normal p-value would
    be far too small for a skewed variable at the depth that Holm's correction reaches.
    """
    if gaps.size and not np.isfinite(gaps).all():
        return Measure(name, gaps.size, tolerance, inf, lower=inf, p_value=0.0, kind="exact")
    measure = average(gaps, tolerance, name)._replace(kind="exact")
    if gaps.size < FEWEST_VALUES:
        return measure
    above, below = max(above, float(gaps.max())), max(below, -float(gaps.min()))
    nearest = min(max(measure.estimate, slack[0]), slack[1])
    excess = (gaps - nearest) * np.sign(measure.estimate - nearest)
    # A mean that is too high is explained by unseen values below, and one too low by values above.
    room = max(below if measure.estimate > nearest else above, -float(excess.min()))
    return measure._replace(
        p_value=min(1.0, 2 * exp(-_log_likelihood_ratio(excess, room))), reach=max(above, below)
    )


def _log_likelihood_ratio(excess: Floats, room: float) -> float:
    """max Σ log(1 + λ x) over 0 ≤ λ < 1/room: the empirical likelihood, with mass allowed out to −room."""
    total, squares = float(excess.sum()), float(np.square(excess).sum())
    if total <= 0 or room <= 0:
        return inf if total > 0 else 0.0
    top = (1 - 1e-9) / room
    # The sum is concave in λ, and any λ gives a valid test. Only a small p-value is worth the search.
    guess = float(np.log1p(min(total / squares, top) * excess).sum())
    if not 3 < guess < 100:
        return max(guess, 0.0)
    best = optimize.minimize_scalar(lambda x: -np.log1p(x * top * excess).sum(), bounds=(0, 1))
    return max(guess, -float(best.fun))


def uniform_tests(uniform: Floats, ks: float, mean: float, spread: float) -> list[Measure]:
    """Exact tests of a probability transform. Its normal scores are sharper than KS on centre and scale."""
    scores, size = special.ndtri(np.clip(uniform, 1e-16, 1 - 1e-16)), uniform.size
    centre, scale = average(scores, mean, "mean"), variance(scores, spread)
    if size >= FEWEST_VALUES:
        centre = centre._replace(p_value=2 * float(special.ndtr(-centre.distance * sqrt(size))))
        chi_square = size - 1, scale.estimate * (size - 1)
        scale = scale._replace(
            p_value=2 * float(min(special.chdtr(*chi_square), special.chdtrc(*chi_square)))
        )
    return marked([uniformity(uniform, ks), centre, scale], kind="exact")


def same_law(first: Floats, second: Floats, tolerance: float) -> Measure:
    """The KS test of two independent samples of equal size."""
    if first.size < FEWEST_VALUES:
        return Measure("KS", first.size, tolerance, kind="exact")
    distance = stats.ks_2samp(first, second, method="asymp").statistic
    return from_distance("KS", distance, first.size // 2, tolerance)._replace(kind="exact")


@dataclass(frozen=True)
class Family:
    """Holm's correction at 1% over a run's exact tests."""

    size: int
    rejects_up_to: float

    @classmethod
    def of(cls, measures: Iterable[Measure]) -> Family:
        p_values = np.array(
            [m.p_value for m in measures if m.kind in ("exact", "samples") and m.p_value >= 0]
        )
        rejected = multipletests(p_values, RISK, "holm")[0] if p_values.size else []
        return cls(max(p_values.size, 1), float(p_values[rejected].max(initial=-1.0)))

    def rejects(self, measure: Measure) -> bool:
        return measure.p_value <= self.rejects_up_to

    def power(self, measure: Measure, replicates: float | None = None) -> float:
        """The chance of rejecting at a true distance of one tolerance, with this many replicates."""
        if not measure.error >= 0:
            return 0.0
        size, sd = replicates or measure.replicates, measure.error * sqrt(measure.replicates)
        if sd == 0:
            return float(measure.reach * log(2 * self.size / RISK) <= size * measure.tolerance)
        stake = measure.tolerance / max(sd**2, measure.reach * measure.tolerance)
        gain = size * stake * (measure.tolerance - stake * sd**2 / 2)
        return float(special.ndtr((gain - log(2 * self.size / RISK)) / (sqrt(size) * stake * sd)))

    def replicates_needed(self, measure: Measure) -> float:
        sizes = np.geomspace(max(measure.replicates, FEWEST_VALUES), 1e12, 400)
        return next((size for size in sizes if self.power(measure, size) >= LEAST_POWER), inf)
