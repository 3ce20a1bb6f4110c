"""The numbers that verdicts rest on.

A `Measure` compares a sample with its target at one n, by bounds or by an exact test. A `Finding` holds
those of one part of a claim, with its gaps and its constants.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from math import exp, inf, isnan, log, nan, sqrt
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special, stats
lazy from statsmodels.stats.diagnostic import normal_ad
lazy from statsmodels.stats.proportion import proportion_confint
lazy from statsmodels.stats.stattools import jarque_bera

from buffetlab.base.errors import InputError, finite_number
from buffetlab.engine.gaps import Gap, critical
from buffetlab.engine.settling import Limit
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
    "rare": 0.2,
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
# Below this, bounds that are normal in the number of replicates cannot be trusted.
FEWEST_VALUES = 30
# The note on an identity that is off by what may be rounding.
UNEXPLAINED = "largest departure"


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
    """How far from the target values may lie unseen, which widens a bound or limits a test's power."""
    risk: float = RISK
    """This look's share of the risk."""
    of: str = ""
    """What it is measured on, if that is not the statistic itself."""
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

    def bounded(self, risk: float) -> Measure:
        """With bounds that fail with chance `risk`. A measure has none until then."""
        if isnan(self.error) or self.kind == "note":
            return self._replace(risk=risk)
        size = self.replicates
        if self.quantity == "coverage":
            low, high = map(float, proportion_confint(round(self.estimate * size), size, risk, "beta"))
            lower, upper = (
                max(low - self.target, self.target - high),
                max(high - self.target, self.target - low),
            )
        elif self.quantity == "KS":
            # By the Dvoretzky-Kiefer-Wolfowitz inequality.
            radius = sqrt(log(2 / risk) / (2 * size))
            lower, upper = self.distance - radius, min(self.distance + radius, 1.0)
        else:
            # A normal bound misses values too rare to have been drawn. An exact test allows for them itself.
            radius = critical(risk) * self.error
            hidden = 0.0 if self.p_value >= 0 else self.reach * log(2 / risk) / size
            lower, upper = self.distance - radius, self.distance + max(radius, hidden)
        return self._replace(lower=max(lower, 0.0), upper=upper, risk=risk)


def marked(measures: Iterable[Measure], **fields: Any) -> list[Measure]:
    return [measure._replace(**fields) for measure in measures]


def uniformity(values: Floats, tolerance: float) -> Measure:
    """The KS distance of probability transforms from the uniform law."""
    if values.size < FEWEST_VALUES:
        return Measure("KS", values.size, tolerance)
    # The bare sort is several times faster than scipy.stats.kstest, and this is the study's hot spot.
    gaps = np.sort(values) - np.arange(values.size) / values.size
    return from_distance(max(gaps.max(), 1 / values.size - gaps.min()), values.size, tolerance)


def from_distance(distance: float, size: int, tolerance: float) -> Measure:
    """`error` is the greatest sd of the sample's cdf."""
    p_value = float(special.kolmogorov(distance * sqrt(size)))
    return Measure("KS", size, tolerance, float(distance), error=0.5 / sqrt(size), p_value=p_value)


def average(values: Floats, tolerance: float, name: str, target: float = 0.0, span: float = 0.0) -> Measure:
    """A mean against its target. Values that were not drawn may lie up to `span` away."""
    if values.size < FEWEST_VALUES:
        return Measure(name, values.size, tolerance, target=target)
    estimate, error = float(values.mean()), float(values.std(ddof=1)) / sqrt(values.size)
    return Measure(name, values.size, tolerance, estimate, target, error, reach=span)


def squared_deviations(values: Floats) -> Floats:
    """From their mean. A claim's `given` may leave no values, and then there is none."""
    return (values - values.mean()) ** 2 if values.size else values


def variance(values: Floats, tolerance: float, name: str = "variance", target: float = 1.0) -> Measure:
    """Of values that are normal if the statement holds."""
    squares = (values - values.mean()) ** 2 * values.size / (values.size - 1) if values.size > 1 else values
    found = average(squares, tolerance, name, target)
    # A variance that is low by chance would also seem better known than it is.
    return found._replace(error=max(found.error, target * sqrt(2 / max(values.size, 1))))


def coverage(hits: NDArray[np.bool_], tolerance: float, target: float) -> Measure:
    if hits.size < FEWEST_VALUES:
        return Measure("coverage", hits.size, tolerance, target=target)
    share = float(hits.mean())
    return Measure("coverage", hits.size, tolerance, share, target, sqrt(share * (1 - share) / hits.size))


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
    return marked([uniformity(uniform, ks), *marked([centre, scale], of="scores")], kind="exact")


def same_law(first: Floats, second: Floats, tolerance: float) -> Measure:
    """The KS test of two independent samples of equal size."""
    if first.size < FEWEST_VALUES:
        return Measure("KS", first.size, tolerance, kind="exact")
    distance = stats.ks_2samp(first, second, method="asymp").statistic
    return from_distance(distance, first.size // 2, tolerance)._replace(kind="exact")


@dataclass(frozen=True)
class Family:
    """Holm's correction at 1% over a run's exact tests."""

    size: int
    rejects_up_to: float

    @classmethod
    def of(cls, measures: Iterable[Measure]) -> Family:
        tests = (m for m in measures if m.kind in ("exact", "samples") and m.p_value >= 0)
        p_values = np.sort([_over_all_looks(m) for m in tests])
        # statsmodels' version forces a full garbage collection, which was half the time of a small run.
        rejected = np.logical_and.accumulate(p_values <= RISK / np.arange(p_values.size, 0, -1))
        return cls(max(p_values.size, 1), float(p_values[rejected].max(initial=-1.0)))

    def rejects(self, measure: Measure) -> bool:
        return _over_all_looks(measure) <= self.rejects_up_to

    def power(self, measure: Measure, replicates: float | None = None) -> float:
        """The chance of rejecting at a true distance of one tolerance, with this many replicates."""
        if not measure.error >= 0:
            return 0.0
        size, sd = replicates or measure.replicates, measure.error * sqrt(measure.replicates)
        # The target is negative where a mean lies below its ceiling, and has that much further to go.
        departure, needed = measure.tolerance - min(measure.target, 0.0), log(2 * self.size / measure.risk)
        if sd == 0:
            return float(measure.reach * needed <= size * departure)
        stake = departure / max(sd**2, measure.reach * departure)
        gain = size * stake * (departure - stake * sd**2 / 2)
        return float(special.ndtr((gain - needed) / (sqrt(size) * stake * sd)))

    def replicates_needed(self, measure: Measure) -> float:
        sizes = np.geomspace(max(measure.replicates, FEWEST_VALUES), 1e12, 400)
        return next((size for size in sizes if self.power(measure, size) >= LEAST_POWER), inf)


def _over_all_looks(test: Measure) -> float:
    """Its p-value, with Bonferroni's correction."""
    return test.p_value * (RISK / test.risk)


# All that was measured on one part of a claim in one scenario: what the rule decides from.


@dataclass
class Finding:
    mode: str
    """The mode of convergence, or the kind of finite-n statement, that was really tested."""
    measures: list[Measure]
    constants: list[Limit] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    by_moments: bool = False
    """Whether exact moments, their constants and the `shape` measures together imply the statement."""
    at_each_n: bool = False
    """Whether the statement is about each rung as it stands, and not about a limit."""
    looks_ahead: bool = False
    """Whether each rung is judged by those after it, so that the last one is not."""
    projected_n: float = nan
    """From the exact moments: where past the last rung the statement comes within tolerance."""
    scale: float = nan
    """The typical scale of an error."""
    has_unit: bool = True
    """False if that scale comes from the errors themselves, so that only their fall means anything."""
    has_rare_paths: bool = False
    """Whether the claim declares some, or far values carry much of the variance, or more as n grows."""
    lost_at: float = nan
    """The first rung at which the exact moments have lost their precision."""
    part: str = ""
    replicates: int = 0
    """Those of the scenario, of which a measure may have a share only."""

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
        gaps = [Gap(*gap) for gap in fields["gaps"]]
        return replace(cls(**fields), measures=measures, constants=constants, gaps=gaps)
