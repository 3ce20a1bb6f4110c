"""Distances between a sample and a stated law, each with its Monte Carlo error and 99% bounds."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import inf, log, nan, sqrt
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats
from statsmodels.stats.diagnostic import normal_ad
from statsmodels.stats.proportion import proportion_confint

Floats = NDArray[np.float64]
Kind = Literal["limit", "exact", "note"]

RISK = 0.01
Z_BOUND = float(special.ndtri(1 - RISK / 2))
FEWEST_VALUES = 8
GRID = np.arange(1, 4097) / 4096


@dataclass(frozen=True)
class Measure:
    """One comparison. A `limit` is judged by its bounds, an `exact` law by its p-value, a `note` never."""

    name: str
    replicates: int
    estimate: float = nan
    target: float = 0.0
    error: float = nan
    lower: float = 0.0
    """With `upper`, the bounds on the true distance."""
    upper: float = inf
    tolerance: str = ""
    """A key of the config's tolerances."""
    p_value: float = nan
    kind: Kind = "limit"
    saturated: bool = False
    """So near its greatest value that it hardly moves as the law closes in."""
    at_most: bool = False
    """The target is a ceiling, and any estimate below it is at distance zero."""
    family: Literal["mean", "share", "cdf", ""] = ""
    cdfs: Floats | None = field(default=None, compare=False)
    """With `family`, what pooling needs: the sample's cdf and the one it is compared with, on a grid."""

    @property
    def distance(self) -> float:
        return _distance(self.estimate, self.target, self.at_most)


def _distance(estimate: float, target: float, at_most: bool) -> float:
    return max(estimate - target, 0.0) if at_most else abs(estimate - target)


def as_kind(kind: Kind, measures: Iterable[Measure]) -> list[Measure]:
    return [replace(measure, kind=kind) for measure in measures]


def uniformity(values: Floats, name: str = "KS", tolerance: str = "ks") -> Measure:
    """The KS distance of probability transforms from the uniform law."""
    if values.size < FEWEST_VALUES:
        return Measure(name, values.size, tolerance=tolerance)
    # The unwrapped sort is several times faster than scipy.stats.kstest, and this is the study's hot spot.
    ordered = np.sort(values)
    gaps = ordered - np.arange(values.size) / values.size
    cdfs = np.array([np.searchsorted(ordered, GRID, "right") / values.size, GRID])
    return from_distance(name, max(gaps.max(), 1 / values.size - gaps.min()), values.size, tolerance, cdfs)


def same_law(first: Floats, second: Floats, name: str) -> Measure:
    """The KS distance between two independent samples of equal size, with values in [0, 1]."""
    # Sticks crowd at both ends, so the grid is even in the logit.
    grid = special.expit(60 * GRID - 30)
    cdfs = np.array([np.searchsorted(np.sort(each), grid, "right") / each.size for each in (first, second)])
    distance = stats.ks_2samp(first, second, method="asymp").statistic
    return from_distance(name, distance, first.size // 2, "ks", cdfs)


def average(values: Floats, name: str, tolerance: str, target: float = 0.0, at_most: bool = False) -> Measure:
    """A mean against its target, with bounds and a p-value that are normal in the number of replicates."""
    if values.size < FEWEST_VALUES:
        return Measure(name, values.size, target=target, tolerance=tolerance)
    estimate, error = float(values.mean()), float(values.std(ddof=1)) / sqrt(values.size)
    return from_estimate(name, estimate, error, values.size, target, tolerance, at_most)


def from_estimate(
    name: str, estimate: float, error: float, size: int, target: float, tolerance: str, at_most: bool
) -> Measure:
    distance = _distance(estimate, target, at_most)
    lower = max(distance - Z_BOUND * error, 0.0)
    upper = max(_distance(estimate + side * Z_BOUND * error, target, at_most) for side in (-1, 1))
    p_value = 2 * float(special.ndtr(-distance / error)) if error else float(distance == 0)
    return Measure(
        name, size, estimate, target, error, lower, upper, tolerance, p_value, at_most=at_most, family="mean"
    )


def zero_mean(values: Floats, name: str) -> Measure:
    """The exact claim that a mean is zero, in units of the standard deviation."""
    scale = values.std() if values.size else 1.0
    return replace(average(values / (scale or 1.0), name, "effect"), kind="exact")


def unit_variance(values: Floats, name: str = "variance", tolerance: str = "variance") -> Measure:
    squares = (values - values.mean()) ** 2 * values.size / (values.size - 1) if values.size > 1 else values
    return average(squares, name, tolerance, target=1.0)


def proportion(hits: NDArray[np.bool_], name: str, target: float, tolerance: str = "coverage") -> Measure:
    """A share against its target, with Clopper-Pearson bounds and an exact binomial p-value."""
    return from_count(name, int(hits.sum()), hits.size, target, tolerance)


def from_count(name: str, count: int, size: int, target: float, tolerance: str) -> Measure:
    if size < FEWEST_VALUES:
        return Measure(name, size, target=target, tolerance=tolerance)
    share = count / size
    low, high = proportion_confint(count, size, RISK, "beta")
    tails = special.bdtr(count, size, target), special.bdtr(size - count, size, 1 - target)
    return Measure(
        name,
        size,
        share,
        target,
        error=sqrt(share * (1 - share) / size),
        lower=max(low - target, target - high, 0.0),
        upper=max(high - target, target - low),
        tolerance=tolerance,
        p_value=min(1.0, 2 * float(min(tails))),
        saturated=share < target / 4,
        family="share",
    )


def standard_normal(values: Floats) -> list[Measure]:
    """All that a CLT must pass. KS alone is nearly blind to scale, and saturates."""
    return [
        uniformity(special.ndtr(values)),
        unit_variance(values),
        average(values, "mean", "mean"),
        *normal_shape(values),
    ]


def normal_shape(values: Floats) -> list[Measure]:
    """Normality tests that ignore centre and scale, and so are reported but decide nothing."""
    if values.size < FEWEST_VALUES or not 1e-9 * abs(values.mean()) < values.std() < inf:
        return []
    with np.errstate(divide="ignore"):
        tests = {"Anderson-Darling": normal_ad(values), "Jarque-Bera": stats.jarque_bera(values)}
    return [
        Measure(name, values.size, float(statistic), lower=nan, upper=nan, p_value=float(p), kind="note")
        for name, (statistic, p) in tests.items()
    ]


def randomised(below: Floats, up_to: Floats, rng: np.random.Generator) -> Floats:
    """The probability transform of a discrete X, from P(X < x) and P(X ≤ x): exactly uniform."""
    return below + rng.random(below.shape) * (up_to - below)


def poisson_transform(counts: NDArray[np.generic], mean: float | Floats, rng: np.random.Generator) -> Floats:
    values = counts.astype(float)
    if np.ndim(mean):
        return randomised(stats.poisson.cdf(values - 1, mean), stats.poisson.cdf(values, mean), rng)
    distinct, index = np.unique(values, return_inverse=True)
    below, up_to = stats.poisson.cdf([distinct - 1, distinct], mean)
    return randomised(below[index], up_to[index], rng)


def exactly_uniform(values: Floats, label: str = "") -> list[Measure]:
    """Exact tests of a probability transform. Its normal scores are sharper than KS on centre and scale."""
    scores = special.ndtri(np.clip(values, 1e-16, 1 - 1e-16))
    suffix = f", {label}" if label else ""
    spread = unit_variance(scores, f"variance{suffix}", "exact_variance")
    # Holm's correction reaches far into the tail, where the normal approximation to χ² is too liberal.
    below = float(special.chdtr(scores.size - 1, spread.estimate * (scores.size - 1)))
    spread = replace(spread, p_value=2 * min(below, 1 - below))
    return as_kind(
        "exact", [uniformity(values, f"KS{suffix}"), average(scores, f"mean{suffix}", "mean"), spread]
    )


def from_distance(name: str, distance: float, size: int, tolerance: str, cdfs: Floats) -> Measure:
    """Bounds by the Dvoretzky-Kiefer-Wolfowitz inequality; `error` is the greatest sd of the sample's cdf."""
    distance, radius = float(distance), sqrt(log(2 / RISK) / (2 * size))
    return Measure(
        name,
        size,
        distance,
        error=0.5 / sqrt(size),
        lower=max(distance - radius, 0.0),
        upper=min(distance + radius, 1.0),
        tolerance=tolerance,
        p_value=float(special.kolmogorov(distance * sqrt(size))),
        saturated=distance > 0.5,
        family="cdf",
        cdfs=cdfs,
    )
