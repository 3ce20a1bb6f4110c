"""Distances between a sample and a limit, each with its Monte Carlo error and 99% bounds."""

from collections.abc import Iterable
from math import inf, log, nan, sqrt
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special
lazy from statsmodels.stats.diagnostic import normal_ad
lazy from statsmodels.stats.proportion import proportion_confint
lazy from statsmodels.stats.stattools import jarque_bera

from buffetlab.numerics import Floats

type Kind = Literal["limit", "shape", "exact", "samples", "note"]

RISK = 0.01
Z_BOUND = float(special.ndtri(1 - RISK / 2))
# Below this, bounds that are normal in the number of replicates cannot be trusted.
FEWEST_VALUES = 30


class Measure(NamedTuple):
    """One comparison at one n.

    A `limit` (the statement's own statistic) and a `shape` (the same, standardised by exact moments) are
    judged by their bounds. An `exact` law and `samples` against exact moments are judged by their p-values.
    A `note` decides nothing.
    """

    name: str
    replicates: int
    tolerance: float = nan
    estimate: float = nan
    target: float = 0.0
    error: float = nan
    lower: float = 0.0
    """With `upper`, the bounds on the true distance."""
    upper: float = inf
    p_value: float = nan
    reach: float = 0.0
    """How far from the target an exact test allows unseen values to lie, which limits its power."""
    kind: Kind = "limit"
    n: float = nan

    @property
    def distance(self) -> float:
        return abs(self.estimate - self.target)


def marked(measures: Iterable[Measure], **fields: Any) -> list[Measure]:
    return [measure._replace(**fields) for measure in measures]


def uniformity(values: Floats, tolerance: float, name: str = "KS") -> Measure:
    """The KS distance of probability transforms from the uniform law."""
    if values.size < FEWEST_VALUES:
        return Measure(name, values.size, tolerance)
    # The bare sort is several times faster than scipy.stats.kstest, and this is the study's hot spot.
    gaps = np.sort(values) - np.arange(values.size) / values.size
    return from_distance(name, max(gaps.max(), 1 / values.size - gaps.min()), values.size, tolerance)


def from_distance(name: str, distance: float, size: int, tolerance: float) -> Measure:
    """Bounds by the Dvoretzky-Kiefer-Wolfowitz inequality; `error` is the greatest sd of the sample's cdf."""
    distance, radius = float(distance), sqrt(log(2 / RISK) / (2 * size))
    bounds = max(distance - radius, 0.0), min(distance + radius, 1.0)
    p_value = float(special.kolmogorov(distance * sqrt(size)))
    return Measure(name, size, tolerance, distance, 0.0, 0.5 / sqrt(size), *bounds, p_value)


def average(values: Floats, tolerance: float, name: str, target: float = 0.0, span: float = 0.0) -> Measure:
    """A mean against its target, with normal bounds.

    A normal bound misses values too rare to have been drawn. Where they can lie up to `span` away, the upper
    bound also allows for the share of them that a sample of this size could hide.
    """
    if values.size < FEWEST_VALUES:
        return Measure(name, values.size, tolerance, target=target)
    estimate, error = float(values.mean()), float(values.std(ddof=1)) / sqrt(values.size)
    distance, radius = abs(estimate - target), Z_BOUND * error
    upper = distance + max(radius, span * log(2 / RISK) / values.size)
    return Measure(name, values.size, tolerance, estimate, target, error, max(distance - radius, 0.0), upper)


def squared_deviations(values: Floats) -> Floats:
    """From their mean. A claim's `given` may leave no values, and then there is none."""
    return (values - values.mean()) ** 2 if values.size else values


def variance(values: Floats, tolerance: float, name: str = "variance", target: float = 1.0) -> Measure:
    squares = (values - values.mean()) ** 2 * values.size / (values.size - 1) if values.size > 1 else values
    return average(squares, tolerance, name, target)


def proportion(hits: NDArray[np.bool_], tolerance: float, name: str, target: float) -> Measure:
    """A share against its target, with Clopper-Pearson bounds."""
    if hits.size < FEWEST_VALUES:
        return Measure(name, hits.size, tolerance, target=target)
    count = int(np.count_nonzero(hits))
    share, (low, high) = count / hits.size, map(float, proportion_confint(count, hits.size, RISK, "beta"))
    bounds = max(low - target, target - high, 0.0), max(high - target, target - low)
    return Measure(name, hits.size, tolerance, share, target, sqrt(share * (1 - share) / hits.size), *bounds)


def normality(values: Floats) -> list[Measure]:
    """Tests that ignore centre and scale, and so are reported but decide nothing."""
    values = values[np.isfinite(values)]
    if values.size < FEWEST_VALUES or not 1e-9 * abs(values.mean()) < values.std() < inf:
        return []
    with np.errstate(divide="ignore"):
        tests = {"Anderson-Darling": normal_ad(values), "Jarque-Bera": jarque_bera(values)[:2]}
    return [
        Measure(name, values.size, nan, float(statistic), lower=nan, upper=nan, p_value=float(p), kind="note")
        for name, (statistic, p) in tests.items()
    ]
