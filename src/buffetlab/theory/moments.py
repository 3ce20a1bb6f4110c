"""Exact means and variances at any n, over the weights too, from Λ and J alone.

`Exact` takes a snapshot of the first n customers from `early` or `late`, and turns it into the moments of
each statistic. docs/moments.md derives them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from buffetlab.base.errors import InputError
from buffetlab.models.weights import WeightLaw
from buffetlab.numerics import Floats
from buffetlab.theory import early
from buffetlab.theory.early import BIAS, BORN, EDGE, RATE, UNBORN, Snapshot
from buffetlab.theory.late import Late
from buffetlab.theory.schedule import Schedule, bursts, damped_mean, mean_rate, rate_sum

# The mean and variance of log L given L > 0, where L is Poisson with a random mean.

_SUMMED_BELOW = 1e5


def rule_from_moments(central: Floats, size: int) -> tuple[Floats, Floats]:
    """The Gauss rule, of at most `size` nodes, of a standardised law with these central moments."""
    if not central[2] > 0:
        return np.zeros(1), np.ones(1)
    moments = central / math.sqrt(central[2]) ** np.arange(central.size)
    orders = np.add.outer(np.arange(size), np.arange(size))
    while np.linalg.eigvalsh(moments[orders])[0] < 1e-7:
        orders = orders[:-1, :-1]
    inverse = np.linalg.inv(np.linalg.cholesky(moments[orders]))
    nodes, vectors = np.linalg.eigh(inverse @ moments[orders + 1] @ inverse.T)
    return nodes, vectors[0] ** 2


def with_normal(central: Floats, variance: float) -> Floats:
    """The standardised moments of a law with these central moments, plus the normal that gives `variance`."""
    if not variance > central[2] > 0:
        return central
    orders, factorials = np.arange(central.size), special.factorial(np.arange(central.size))
    normal = np.zeros(central.size)
    halves = slice(normal[::2].size)
    normal[::2] = ((1 - central[2] / variance) / 2) ** orders[halves] / factorials[halves]
    return np.convolve(central * variance ** (-orders / 2) / factorials, normal)[: central.size] * factorials


def log_moments(mean: float, variance: float, nodes: Floats, masses: Floats) -> Floats:
    """For a Poisson mean with this mean and variance, whose standardised law is the rule given."""
    ratios = (math.sqrt(variance) / mean * nodes).clip(-1 + 1e-9)
    centres, variances = np.array([_poisson(mean * (1 + ratio)) for ratio in ratios]).T
    centres, masses = centres + np.log1p(ratios), masses * -np.expm1(-mean * (1 + ratios))
    centre = np.average(centres, weights=masses)
    # Differences of nodes, so that a mean's rounding cannot swamp a variance of 1e-300.
    between = masses @ np.subtract.outer(centres, centres) ** 2 @ masses / (2 * masses.sum() ** 2)
    return np.array([math.log(mean) + centre, np.average(variances, weights=masses) + between])


def _poisson(mean: float) -> tuple[float, float]:
    """The mean and variance of log(L/mean) given L > 0."""
    if mean > _SUMMED_BELOW:
        return -(0.5 + 5 / 12 / mean) / mean, (1 + 1.5 / mean) / mean
    reach = 10 * math.sqrt(mean) + 20
    counts = np.arange(max(math.floor(mean - reach), 1), mean + reach)
    chances = special.softmax(counts * math.log(mean) - special.gammaln(counts + 1))
    logs = np.log(counts / mean)
    return float(logs @ chances), float((logs - logs @ chances) ** 2 @ chances)


# Exact means and variances at any n, over the weights too, from Λ and J alone.
#
# Nothing here uses the constants of the limit theorems, or a random number. docs/moments.md has the method.

_FAR = 1e300
_ROUNDING = 1e-11
# A long sum of weights is rounded by less than this share of itself.
_SUMS = 1e-7


class Estimate(NamedTuple):
    """A computed value and a bound on its numerical error."""

    value: float
    error: float


class Moments(NamedTuple):
    """A mean and a variance, and bounds on their numerical errors."""

    mean: float
    variance: float
    mean_error: float
    variance_error: float


def _estimate(value: float, error: float) -> Estimate:
    known = not math.isnan(value) and math.isfinite(error)
    return Estimate(float(value), abs(float(error))) if known else Estimate(math.nan, math.inf)


def _moments(mean: tuple[float, float], variance: tuple[float, float]) -> Moments:
    first, second = _estimate(*mean), _estimate(max(variance[0], 0.0), variance[1])
    return Moments(first.value, second.value, first.error, second.error)


class _Course:
    """All the customers, at one resolution."""

    def __init__(self, model: Schedule, steps: int, sizes: tuple[int, int, int], skipped: int) -> None:
        self.early, self.late = early.Early(model, steps, sizes, skipped), None
        if math.isfinite(model.law.mean):
            self.late = Late(self.early)
            self.early.close(*self.late.joint())
            self.joint = self.late.at(steps)
        self.at = cache(self._at)

    def _at(self, n: float) -> tuple[Snapshot, Snapshot]:
        steps = self.early.steps
        if n > steps and self.late:
            return self.late.at(n)
        exact = self.early.at(int(min(n, steps)))
        parts: tuple[Any, ...] = exact
        if n > steps:
            exact = Snapshot._make(np.multiply(part, math.nan) for part in parts)
        error = Snapshot._make(_ROUNDING * abs(part) for part in parts)
        if self.early.model.random:
            error.covariance[:] += 1e-14 * abs(np.outer(exact.means, exact.means))
        if self.late:
            joint = self.joint[1]
            error.means[UNBORN] += joint.means[UNBORN]
            error = error._replace(future=error.future + joint.future)
        return exact, error


def _steps(model: Schedule) -> int:
    """How many customers to take singly: the expansion that follows is in powers of κ/k."""
    base = model.drift.base
    spread = base.second_moment / base.mean**2 - 1 if math.isfinite(base.second_moment) else math.inf
    wanted = max(1500 * spread, 4 * model.c / base.mean, 1024) if model.random else math.inf
    most = min(max(200 * spread, 4096), 2**14) if math.isfinite(spread) else 4096
    return max(int(min(wanted, most)), model.known.size + 256)


@lru_cache(maxsize=6)
def _courses(model: Schedule, skipped: int, steps: int) -> tuple[_Course, ...]:
    """A fine course and, for random weights, a coarser one whose distance from it is taken as its error."""
    wide = model.law.high > 30 * model.law.low
    sizes = [(24, 14, 9), (16, 10, 7)] if wide else [(12, 12, 5), (8, 9, 4)]
    with np.errstate(all="ignore"):
        return tuple(_Course(model, steps, size, skipped) for size in sizes[: 1 + model.random])


def _whole(n: float, least: float = 1.0, most: float = 10 * _FAR) -> float:
    if not (least <= n <= most and (n == math.inf or n == math.floor(n))):
        raise InputError(f"a number of customers must be whole, from {least:g} to {most:g}, not {n!r}")
    return float(n)


@dataclass(frozen=True)
class Exact:
    """The moments of a weighted Indian buffet process after n customers, for n up to 1e300.

    A value that cannot be had is nan, with an infinite error. m = math.inf stands for Z itself.

    Parameters
    ----------
    alpha, beta, c
        As for `WeightedIBP`.
    law
        The law of the weights. After an array of weights has run out, every weight is its mean.

    Examples
    --------
    >>> from buffetlab.models.weights import Uniform
    >>> round(Exact(2, 0.5, 1, Uniform(1, 3)).dishes(1).variance, 9)
    2.0
    """

    alpha: float
    beta: float
    c: float
    law: WeightLaw

    def __post_init__(self) -> None:
        if not (
            self.alpha > 0 and self.beta < 1 and self.c > -self.beta and self.law.low > max(self.beta, 0)
        ):
            raise InputError(f"the model needs α > 0, β < 1, c > −β and weights above max(β, 0): {self}")

    @property
    def _model(self) -> Schedule:
        return _schedule(float(self.alpha), float(self.beta), float(self.c), self.law)

    def _refined(self, compute: Callable[[_Course], tuple[float, float]], skipped: int = 0) -> Estimate:
        courses = _courses(self._model, skipped, _steps(self._model))
        with np.errstate(all="ignore"):
            (value, error), coarse = compute(courses[0]), compute(courses[-1])[0]
            slack = 3 * abs(value - coarse) + abs(value) * (_ROUNDING + 10 * self._model.weight.error)
        return _estimate(value, abs(error) + slack)

    def _field(self, name: str, n: float, skipped: int = 0) -> Estimate:
        def compute(course: _Course) -> tuple[float, float]:
            value, error = course.at(n)
            return getattr(value, name), getattr(error, name)

        return self._refined(compute, skipped)

    def dishes(self, n: float) -> Moments:
        """L_n; n may be infinite if β < 0."""
        return self.dishes_between(0, n)

    def dishes_gained(self, n0: float, n: float) -> Estimate:
        """E(L_n − L_n0), which is much quicker than its variance."""
        n0, n = _whole(n0, 0), _whole(n, n0, math.inf if n == math.inf else 10 * _FAR)
        return _estimate(*rate_sum(self._model, n0, n)) if n > n0 else Estimate(0.0, 0.0)

    def dishes_between(self, n0: float, n: float) -> Moments:
        """L_n − L_n0."""
        mean, n = self.dishes_gained(n0, n), min(n, 10 * _FAR)
        if not self._model.random or n <= n0 or mean.value == math.inf:
            mixed = Estimate(0.0, 0.0)
        elif n0 < _steps(self._model):
            mixed = self._field("count_variance", n, int(n0))
        else:
            mixed = self._refined(lambda c: c.late.count_variance(n0, n) if c.late else (math.nan, math.inf))
        return _moments(mean, (mean.value + mixed.value, mean.error + mixed.error))

    def log_dishes(self, n: float) -> Moments:
        """log L_n given L_n > 0."""
        mean = self.dishes_gained(0, _whole(n))
        mixed, rules = Estimate(0.0, 0.0), [(np.zeros(1), np.ones(1))] * 2
        if self._model.random:
            mixed, steps = self._field("count_variance", n), _steps(self._model)
            start = _courses(self._model, 0, steps)[0].early
            central = start.nodes(int(min(n, steps)))[1][early.POWERS :].sum(axis=1)
            # What later weights add is nearly normal. The last rule takes it to be as skewed as the rest.
            widened = with_normal(central, mixed.value) if n > steps else central
            rules = [rule_from_moments(*pair) for pair in ((widened, 4), (widened, 3), (central, 4))]
        if math.isnan(mean.value + mixed.value):
            return _moments((math.nan, math.inf), (math.nan, math.inf))
        variance = max(mixed.value, 0.0)
        value, *others = (log_moments(mean.value, variance, *rule) for rule in rules)
        error = abs(log_moments(mean.value + mean.error, variance + mixed.error, *rules[0]) - value)
        error += 2 * abs(np.array(others) - value).max(axis=0) + abs(value) * [_ROUNDING, 1e-8]
        return _moments((value[0], error[0]), (value[1], error[1]))

    def bursts(self, n: float, size: int) -> Estimate:
        """The mean number of customers, of the first n, who bring `size` new dishes or more."""
        value, coarse = (bursts(self._model, _whole(n), size, *grade) for grade in ((24, 9), (16, 7)))
        return _estimate(value, 3 * abs(value - coarse) + 1e-8 * value)

    def mean_weight(self, n: float) -> Moments:
        """R̄_n."""
        model, mean = self._model, self._model.mean_weight(_whole(n))
        base = model.drift.base
        variance = (base.second_moment - base.mean**2) / n if model.random else 0.0
        return Moments(mean, variance, _SUMS * mean, _SUMS * variance)

    def mean_square_weight(self, n: float) -> Estimate:
        """E Σ R_i² / n."""
        value = self._model.mean_square(_whole(n))
        return _estimate(value, _SUMS * value)

    def usual_weight(self, n: float, power: int) -> float:
        """About the median of Σ R_i^power / n: its mean, with each weight cut where one in n lies above."""
        model, (values, masses, _) = self._model, self._model.weight
        cut = values[masses[::-1].cumsum()[::-1] * _whole(n) >= 0.5].max()
        shift = model.shift_total(np.array([float(n)]))[0] / n
        return float(masses @ (values.clip(max=cut) + shift) ** power)

    def damped_weight(self, n: float, power: int) -> Estimate:
        """E exp(−Σ R_i^power / (n t)), where t is `usual_weight`. It exists under any tail."""
        value = damped_mean(self._model, n, power, self.usual_weight(n, power))
        return _estimate(value, 1e-6 + 10 * self._model.weight.error)

    def first_chance(self) -> Estimate:
        """E J_n(x) for a dish x of the first customer. It is a martingale, so this is E (R_1 − β)/D_1."""
        one = self._model.weight
        first = one.values + self._model.shifts(1)
        return _estimate(float(one.masses @ ((first - self.beta) / (self.c + first))), 1e-6 + 10 * one.error)

    def rate(self, n: float) -> Estimate:
        """E Λ_n."""
        return _estimate(*mean_rate(self._model, _whole(n, 0)))

    def _statistic(self, n: float, m: float, signs: dict[int, float], **noises: float) -> Moments:
        """A statistic whose mean given the weights is a signed sum of a snapshot's five terms."""
        n = _whole(n)
        m = m if m == math.inf else _whole(m, n)
        terms, factors, sizes = list(signs), np.array([*signs.values()]), np.array([*noises.values()])

        def mean(course: _Course) -> tuple[float, float]:
            value, error = course.at(n)
            return factors @ value.means[terms], (error.means + _ROUNDING * abs(value.means))[terms].sum()

        def variance(course: _Course) -> tuple[float, float]:
            def total(snapshot: Snapshot, factors: Floats, sizes: Floats) -> float:
                between = factors @ snapshot.covariance[np.ix_(terms, terms)] @ factors
                return float(between + sizes @ [getattr(snapshot, name) for name in noises])

            now, errors = course.at(n)
            value, error = total(now, factors, sizes), total(errors, abs(factors), abs(sizes))
            if m > n:
                then, then_error = (0.0, 0.0) if m == math.inf else (part.future for part in course.at(m))
                value += now.future - then
                error += abs(errors.future - then_error) + _ROUNDING * now.future
            if UNBORN in signs and course.late and n <= course.early.steps:
                # T is only roughly known as a function of D at the joint.
                unsure = course.joint[0].covariance[UNBORN, UNBORN] * course.late.first_order_error**2
                unsure *= min(m / course.early.steps, 1.0)
                error += 2 * math.sqrt(abs(unsure * value)) + unsure
            return value, error

        return _moments(self._refined(mean), self._refined(variance))

    def mean(self, n: float) -> Moments:
        """K̄_n, or Z if n is infinite."""
        if n == math.inf:
            return self._statistic(1, n, {BORN: 1, UNBORN: 1}, limit_noise=1)
        return self._statistic(n, n, {EDGE: 1, BORN: 1}, mean_noise=1)

    def error(self, n: float, m: float) -> Moments:
        """K̄_n − E(Z | F_m)."""
        return self._statistic(n, m, {EDGE: 1, UNBORN: -1}, gap_noise=1)

    def gap(self, n: float) -> Moments:
        """V_n = K̄_n − Z_n."""
        return self._statistic(n, n, {EDGE: 1, RATE: -1}, gap_noise=1)

    def forecast_error(self, n: float, m: float) -> Moments:
        """Z_n − E(Z | F_m)."""
        return self._statistic(n, m, {RATE: 1, UNBORN: -1})

    def corrected_error(self, n: float, m: float) -> Moments:
        """K̄_n − b̂_n − E(Z | F_m), where b̂_n = 0 if β ≤ 0."""
        return self._statistic(n, m, {EDGE: 1, UNBORN: -1, BIAS: -1}, gap_noise=1, bias_noise=1, bias_link=-2)

    def corrected_gap(self, n: float) -> Moments:
        """V_n − (1 − β) b̂_n."""
        part = 1 - self.beta
        signs = {EDGE: 1, RATE: -1, BIAS: -part}
        return self._statistic(n, n, signs, gap_noise=1, bias_noise=part**2, bias_link=-2 * part)

    def undecided_mass(self, n: float) -> Estimate:
        """E U_n = E Σ_x J_n(x)(1 − J_n(x)), which tends to E(Q − Z²)."""
        if n < math.inf:
            return self._field("undecided", _whole(n))

        def compute(course: _Course) -> tuple[float, float]:
            value, error = course.at(_FAR)
            return value.undecided + value.means[UNBORN], error.undecided + error.means[UNBORN] + value.future

        return self._refined(compute)

    def spread(self, n: float) -> Estimate:
        """E(Σ K_i²/n − K̄_n²), or E(Q − Z²) if n is infinite."""
        return self.undecided_mass(n) if n == math.inf else self._field("spread", _whole(n))

    def weighted_spread(self, n: float) -> Estimate:
        """E[κ̂_n (Σ K_i²/n − K̄_n²)], where κ̂_n = Σ R_i²/(n R̄_n²)."""
        if n < math.inf:
            return self._field("weighted_spread", _whole(n))
        base, spread = self._model.drift.base, self.spread(n)
        factor = base.second_moment / base.mean**2
        return _estimate(factor * spread.value, factor * spread.error)

    def limit(self) -> Estimate:
        """E Z."""
        moments = self.mean(math.inf)
        return Estimate(moments.mean, moments.mean_error)

    def empty(self, n: float) -> Estimate:
        """P(L_n = 0); n may be infinite."""
        count = self.dishes_gained(0, n)
        if not self._model.random or not count.value < math.inf:
            chance = math.exp(-count.value)
            return _estimate(chance, chance * math.expm1(min(count.error, 1.0)))
        chance, error = self._field("empty", min(n, _FAR))
        if n > _FAR:
            later = math.exp(self.dishes_gained(0, _FAR).value - count.value)
            chance, error = chance * later, (error + 2 * chance * count.error) * later
        return _estimate(max(chance, 0.0), error)


_schedule = lru_cache(maxsize=256)(Schedule)
