"""The numbers that verdicts rest on.

A `Measure` compares a sample with its target at one n, by bounds or by an exact test. A `Limit` compares a
stated constant with exact values along n. A `Finding` holds both for one part of a claim.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import copysign, exp, inf, isfinite, isnan, log, nan, sqrt
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special, stats
lazy from statsmodels.stats.diagnostic import normal_ad
lazy from statsmodels.stats.proportion import proportion_confint
lazy from statsmodels.stats.stattools import jarque_bera

from buffetlab.base.errors import InputError, finite_number
from buffetlab.numerics import Floats

# How far from its target each measure may be. docs/method.md says what each one means.

DEFAULTS = {
    "ks": 0.04,
    "variance": 0.08,
    "mean": 0.1,  # standard deviations: the shift that makes a KS distance of 0.04
    "coverage": 0.015,
    "relative": 0.05,
    "exceptions": 0.05,
    "cell_ks": 0.07,  # a cell has a third of the replicates, so √3 times the above
    "cell_variance": 0.14,
    "effect": 0.05,
    "exact_variance": 0.15,
    "calibration": 0.02,
}


def checked(tolerances: Mapping[str, float] | None) -> dict[str, float]:
    """The given tolerances, if each has a known key and a positive value."""
    if not isinstance(tolerances, Mapping | None):
        raise InputError(f"tolerances must be a mapping such as {{'ks': 0.02}}, not {tolerances!r}")
    for key, value in (tolerances or {}).items():
        if key not in DEFAULTS:
            raise InputError(f"tolerances has no key {key!r}. Known keys: {', '.join(DEFAULTS)}")
        if finite_number(f"tolerances.{key}", value) <= 0:
            raise InputError(f"tolerances.{key} must be positive, not {value}")
    return dict(tolerances or {})


# Distances between a sample and a limit, each with its Monte Carlo error and 99% bounds.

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

    quantity: str
    """Such as "KS", "variance" or "coverage"."""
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

    variable: str = ""
    cell: str = ""
    """For stable convergence: the early event or variable, and the cell of it that was kept."""

    @property
    def name(self) -> str:
        level = f" {self.target:g}" if self.quantity == "coverage" else ""
        within = f" | {self.cell}" if self.cell else ""
        return "standardised " * (self.kind == "shape") + self.quantity + level + within

    @property
    def distance(self) -> float:
        return abs(self.estimate - self.target)


def marked(measures: Iterable[Measure], **fields: Any) -> list[Measure]:
    return [measure._replace(**fields) for measure in measures]


def uniformity(values: Floats, tolerance: float) -> Measure:
    """The KS distance of probability transforms from the uniform law."""
    if values.size < FEWEST_VALUES:
        return Measure("KS", values.size, tolerance)
    # The bare sort is several times faster than scipy.stats.kstest, and this is the study's hot spot.
    gaps = np.sort(values) - np.arange(values.size) / values.size
    return from_distance("KS", max(gaps.max(), 1 / values.size - gaps.min()), values.size, tolerance)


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


def coverage(hits: NDArray[np.bool_], tolerance: float, target: float) -> Measure:
    """A coverage against its target, with Clopper-Pearson bounds."""
    if hits.size < FEWEST_VALUES:
        return Measure("coverage", hits.size, tolerance, target=target)
    count = int(np.count_nonzero(hits))
    share, (low, high) = count / hits.size, map(float, proportion_confint(count, hits.size, RISK, "beta"))
    bounds = max(low - target, target - high, 0.0), max(high - target, target - low)
    error = sqrt(share * (1 - share) / hits.size)
    return Measure("coverage", hits.size, tolerance, share, target, error, *bounds)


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


# Tests of what holds at finite n, with p-values that hold far into the tail, and Holm's correction.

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
        p_values = np.sort([m.p_value for m in measures if m.kind in ("exact", "samples") and m.p_value >= 0])
        # statsmodels' version forces a full garbage collection, which was half the time of a small run.
        rejected = np.logical_and.accumulate(p_values <= RISK / np.arange(p_values.size, 0, -1))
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


# A theorem's constant against the limit of exact finite-n values, computed along n until they settle.

# Even steps in log log n, so that a transient n^(−a) shrinks faster at each step, however small a is.
EXPONENTS = (2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 48, 64, 85, 113, 150, 200, 250, 300)
# Steps that shrink by this ratio add up to at most four times the last one.
CONTRACTION, TAIL = 0.8, 4.0
ROUNDING = 1e-13
# A plateau can be a pause, so one that differs from the stated value must last for this many more steps.
CONFIRMATIONS = 3
# An extrapolated limit is known only to this precision, and so can agree but never differ.
COARSE = 1e-3

type Along = Callable[[float], float | tuple[float, float] | None]


class Limit(NamedTuple):
    """One constant: as stated, as computed, and as simulated at the largest rung with its 99% interval."""

    constant: str
    stated: float
    computed: float
    uncertainty: float
    n: float
    """Where the computation stopped."""
    standing: Literal["agrees", "differs", "unsettled"]
    estimate: float = nan
    low: float = nan
    high: float = nan
    implied: bool = False
    """The claim does not state it: it follows from the limit only if no rare paths carry the moments."""


def settle(name: str, stated: float, along: Along, tolerance: float) -> Limit:
    """`along(n)` gives a value, or a value and a bound on its error; None or NaN ends its range."""
    points: list[tuple[float, float, float]] = []
    plateau: list[Limit] = []
    for n, value, error in _points(along, stated, tolerance):
        points.append((n, value, error))
        uncertainty = _uncertainty(points, tolerance)
        if uncertainty > max(tolerance, abs(value - stated) / 100) / 2:
            plateau = []
        elif abs(value - stated) <= tolerance + uncertainty:
            return Limit(name, stated, value, uncertainty, n, "agrees")
        else:
            plateau.append(Limit(name, stated, value, uncertainty, n, "differs"))
            if len(plateau) > CONFIRMATIONS:
                break
    if len(plateau) > 1:
        return plateau[-1]
    n, value, _ = points[-1] if points else (nan, nan, nan)
    if _diverges(points, stated, tolerance):
        return Limit(name, stated, copysign(inf, value - stated), 0.0, n, "differs")
    # An extrapolation counts only if it explains nearly all of the gap that is left.
    if (miss := _extrapolated_miss(points, stated)) < min(
        COARSE * max(abs(stated), 1), abs(value - stated) / 10
    ):
        return Limit(name, stated, _extrapolated(points), miss, n, "agrees")
    return Limit(name, stated, value, inf, n, "unsettled")


def _points(along: Along, stated: float, tolerance: float) -> Iterator[tuple[float, float, float]]:
    """n, the value and its error, which is NaN if none was given. They end where the formula gives out."""
    for exponent in EXPONENTS:
        n = 10.0**exponent
        try:
            value, error = _evaluated(along, n)
            if not isfinite(value) or error == inf:
                return
            # With no bound given, rounding shows as jitter between neighbours, long before it takes over.
            if isnan(error):
                near = [_evaluated(along, float(round(n * (1 + step / 50))))[0] for step in (1, 2, 3)]
                if not abs(np.diff([value, *near], 3)[0]) <= max(tolerance, abs(value - stated) / 100):
                    return
        except (ArithmeticError, MemoryError, ValueError) as failure:
            if exponent == EXPONENTS[0] and isinstance(failure, ValueError):
                raise
            return
        yield n, value, error


def _evaluated(along: Along, n: float) -> tuple[float, float]:
    with np.errstate(all="ignore"):
        found = along(n)
    value, error = found if isinstance(found, tuple) else (found, nan)
    return nan if value is None else float(value), float(error)


def _extrapolated(points: list[tuple[float, float, float]]) -> float:
    """The limit of a series in 1/√(log n), whose transient outlasts every float."""
    n, values, _ = np.transpose(points[-4:])
    return float(np.polynomial.Polynomial.fit(np.log(n) ** -0.5, values, 3)(0.0))


def _extrapolated_miss(points: list[tuple[float, float, float]], stated: float) -> float:
    """The worse of two extrapolations, from different stretches of n."""
    if len(points) < len(EXPONENTS):
        return inf
    return max(abs(_extrapolated(each) - stated) for each in (points, points[:-3]))


def _uncertainty(points: list[tuple[float, float, float]], tolerance: float) -> float:
    """How far the limit can be from the last value: infinite unless the last two steps both shrank."""
    if len(points) < 4:
        return inf
    _, values, errors = np.nan_to_num(points[-4:]).T
    steps = np.abs(np.diff(values))
    noise = errors[1:] + errors[:-1] + ROUNDING * np.maximum(np.abs(values[1:]), tolerance)
    if not (steps[1:] <= np.maximum(CONTRACTION * steps[:-1], noise[1:])).all():
        return inf
    # One small step can be a turning point, so the one before it counts too.
    return float(max(TAIL * steps[-1], steps[-2] / TAIL) + errors[-1])


def _diverges(points: list[tuple[float, float, float]], stated: float, tolerance: float) -> bool:
    """Whether the values run off all the way past n = 1e100, from before rounding could be the cause."""
    if not points or points[-1][0] < 1e100:
        return False
    distances = [abs(value - stated) for _, value, _ in points]
    start = len(points) - 1
    while start and distances[start - 1] < distances[start]:
        start -= 1
    if len(points) - start < 5 or distances[-1] < max(2 * distances[-5], 1000 * tolerance):
        return False
    # With no bound given, a mean may have lost up to a factor n to cancellation.
    return any(
        distance > 2 * (ROUNDING * n if isnan(error) else error)
        for (n, _, error), distance in zip(points[start:], distances[start:], strict=True)
    )


# All that was measured on one part of a claim in one scenario: what the rule decides from.

# Two rungs speak for a limit only if they are at least this far apart.
RUNG_RATIO = 10


@dataclass
class Finding:
    mode: str
    """The mode of convergence, or the kind of finite-n statement, that was really tested."""
    measures: list[Measure]
    constants: list[Limit] = field(default_factory=list)
    by_moments: bool = False
    """Whether exact moments, their constants and the `shape` measures together imply the statement."""
    at_each_n: bool = False
    """Whether the statement is about each rung as it stands, and not about a limit."""
    looks_ahead: bool = False
    """Whether each rung is judged by those after it, so that the last one is not."""
    projected_n: float = nan
    """From the exact moments: where past the last rung the statement comes within tolerance."""
    part: str = ""

    def of_kind(self, *kinds: str) -> list[Measure]:
        return [measure for measure in self.measures if measure.kind in kinds]

    def name_of(self, measure: Measure) -> str:
        """As evidence.csv has it."""
        return f"{self.part}: {measure.name}" if self.part else measure.name

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Finding:
        """The inverse of `vars`, after a trip through JSON."""
        measures = [Measure(*m) for m in fields["measures"]]
        constants = [Limit(*c) for c in fields["constants"]]
        return replace(cls(**fields), measures=measures, constants=constants)


def judged_rungs(rungs: list[float]) -> list[float]:
    """The largest rung and all down to the first that is a tenth of it or less. Empty if none is."""
    # The allowance is for rungs such as 1e23 and 1e24, whose floats are not exactly tenfold apart.
    low = [n for n in rungs if RUNG_RATIO * n <= max(rungs) * (1 + 1e-12)]
    return [n for n in rungs if n >= max(low)] if low else []
