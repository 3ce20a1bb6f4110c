"""Estimates and their intervals: of α, β and c by profile likelihood, and of the limit Z."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import optimize, special
from threadpoolctl import ThreadpoolController

from buffetlab.base.errors import InputError, counted, finite_number
from buffetlab.inference.features.likelihood import (
    HistoryLikelihood,
    Jackknife,
    Likelihood,
    Widening,
    from_halves,
    halves,
    is_uneven,
    log_decay,
)
from buffetlab.inference.features.sample import Sample
from buffetlab.numerics import Floats
from buffetlab.theory.limit_theorems import bias, corrected_variance, expected_tastings

# An estimate with its interval, and the level of one.


@dataclass(frozen=True)
class Interval:
    """An end that the data do not bound is infinite."""

    estimate: float
    low: float
    high: float
    level: float


def normal_quantile(level: float) -> float:
    """The u for which P(|N(0, 1)| ≤ u) is `level`."""
    if not 0 < finite_number("the level", level) < 1:
        raise InputError(f"the level must be between 0 and 1, such as 0.95, not {level}")
    return float(-special.ndtri((1 - level) / 2))


# Searching over β and θ = c + β: for a maximum, and for the point where a profile falls far enough.

_THREAD_POOLS = ThreadpoolController()


class Space:
    """The parameters as a point (x, y) = (log(ceiling − β), log θ), in a box whose sides stand for ±∞."""

    def __init__(self, units: int, typical: float, ceiling: float) -> None:
        """For so many units of this typical weight, and β below `ceiling`."""
        self.ceiling = ceiling
        floor = math.log(1e-7 * self.ceiling)
        self.box = ((floor, math.log(1e4)), (floor, math.log(1e6 * units * max(typical, 1))))
        self.start = np.log([self.ceiling, 3 * typical])

    def natural(self, x: float, y: float) -> tuple[float, float]:
        """β and θ."""
        return self.ceiling - math.exp(x), math.exp(y)

    def maximise(
        self, objective: Callable[[float, float], tuple[float, float, float]], start: Floats, scale: float
    ) -> tuple[Floats, float]:
        """`objective(β, θ)` gives a value, of about the size `scale`, and its two derivatives."""

        def loss(point: Floats) -> tuple[float, Floats]:
            beta, theta = self.natural(*point)
            value, in_beta, in_theta = objective(beta, theta)
            return -value / scale, np.array([in_beta * math.exp(point[0]), -in_theta * theta]) / scale

        # L-BFGS-B hands its 2 × 2 algebra to BLAS, whose threads cost milliseconds a step on a busy machine.
        with _THREAD_POOLS.limit(limits=1, user_api="blas"):
            best = optimize.minimize(
                loss,
                start,
                jac=True,
                method="L-BFGS-B",
                bounds=self.box,
                options={"ftol": 1e-13, "gtol": 1e-7},
            )
        return best.x, float(-best.fun * scale)


def crossing(positive: Callable[[float], float], start: float, edge: float, step: float) -> float | None:
    """Where `positive` first falls to 0 on the way from `start` to `edge`, if it does."""
    remembered = cache(positive)
    while start != edge:
        ahead = edge if abs(edge - start) <= step else start + math.copysign(step, edge - start)
        if remembered(ahead) <= 0:
            return float(optimize.brentq(remembered, start, ahead, xtol=1e-5))
        start, step = ahead, 2 * step
    return None


def summit(
    along: Callable[[float], tuple[float, float]], start: float, span: tuple[float, float]
) -> tuple[float, float]:
    """The place and height of the top of the hill that `start` is on; `along` gives a value and its slope."""
    remembered = cache(along)
    sign = math.copysign(1, remembered(start)[1])
    edge = span[sign > 0]
    top = crossing(lambda at: sign * remembered(at)[1], start, edge, 0.5)
    place = edge if top is None else top
    return place, remembered(place)[0]


# Maximum likelihood, profile intervals and the likelihood-ratio test of β.

_GRADIENTS = {"alpha": (1, 0, 0), "beta": (0, 1, 0), "c": (0, -1, 1)}
"""In (log α, β, θ)."""
PARAMETERS = tuple(_GRADIENTS)
MIN_UNITS = 3
MIN_WEIGHT, MAX_WEIGHT = 1e-15, 1e15
CLEAR_GAIN = 2
"""A difference in log-likelihood that favours one model: 4 in AIC."""
_AS_GOOD = 1e-3
"""A log-likelihood this close to the maximum counts as reaching it."""


@dataclass(frozen=True)
class BetaTest:
    """Twice the log of the likelihood ratio, over the factor by which uneven units raise its variance."""

    beta0: float
    statistic: float
    pvalue: float


@dataclass(frozen=True)
class WeightComparison:
    """Two log-likelihoods. Both models have three parameters, so AIC and BIC differ by twice `gain`."""

    weighted: float
    unweighted: float
    gain: float


class Estimate:
    def __init__(self, sample: Sample, likelihood: Likelihood | None = None, robust: bool = True) -> None:
        """By default of all the features. If `robust`, errors allow for the spread between units."""
        if likelihood is None:
            _require_information(sample)
            _require_moderate_weights(sample)
        self.sample, self.likelihood, self.robust = sample, likelihood or HistoryLikelihood(sample), robust
        self.space = Space(sample.units, float(sample.weights.mean()), min(1.0, float(sample.weights.min())))
        # For β > 0 the share of singletons tends to β.
        share = min(sample.spectrum[1] / self.likelihood.features, 1)
        self.point, self.log_likelihood = self._maximise(self.space.start + np.log([1 - 0.95 * share, 1]))
        if not sample.exchangeable:
            self._try_far_side()
        self.beta, self.theta = self.space.natural(*self.point)
        self.c = self.theta - self.beta
        self.alpha = self.likelihood.best_alpha(self.beta, self.theta)
        self.rival: Estimate | None = None
        """The estimate on the other view, if it is in doubt whether there is a core. Intervals span both."""
        self._intervals: dict[tuple[str, float], tuple[float, float]] = {}

    def interval(self, parameter: str, level: float) -> tuple[float, float]:
        """The profile-likelihood interval. An end that the data do not bound is the end of the range."""
        if parameter not in PARAMETERS:
            raise InputError(f"the parameters are alpha, beta and c; there is no {parameter!r}")
        normal_quantile(level)
        low, high = self._profile_interval(parameter, self.widening(parameter).root_deviance(level))
        if self.rival:
            other = self.rival.interval(parameter, level)
            return min(low, other[0]), max(high, other[1])
        return low, high

    def test_beta(self, beta0: float) -> BetaTest:
        beta0 = finite_number("the β to test", beta0)
        if beta0 >= self.space.ceiling:
            limit = "1" if self.space.ceiling == 1 else f"the smallest weight, {self.space.ceiling:g}"
            raise InputError(f"the β to test must be below {limit}, not {beta0:g}")
        x = min(math.log(self.space.ceiling - beta0), self.space.box[0][1])
        deviance, widening = self._deviance(self._profile(0, x)), self.widening("beta")
        test = BetaTest(beta0, deviance / widening.factor, widening.pvalue(deviance))
        if not self.rival:
            return test
        if (beta0 - self.beta) * (beta0 - self.rival.beta) <= 0:
            return BetaTest(beta0, 0.0, 1.0)
        return max(test, self.rival.test_beta(beta0), key=lambda each: each.pvalue)

    def widening(self, parameter: str) -> Widening:
        """For the spread between units. The model's own errors stand unless the data speak against them."""
        if self.robust and self.sample.exchangeable:
            return self._jackknife.widening(np.array(_GRADIENTS[parameter]))
        if not (self.robust and is_uneven(self.sample) and len(self._halves) > 3):
            return Widening()
        values = np.array([getattr(self, parameter), *self._profile_interval(parameter, 1.0)])
        values = np.append(values, [getattr(half, parameter) for half in self._halves])
        # On a bounded scale, so that a half which lands on a boundary does not decide the matter.
        distances = abs(
            values - {"alpha": 0, "beta": self.space.ceiling, "c": -self.space.ceiling}[parameter]
        )
        values = 1 / (1 + distances / (distances[0] + (parameter == "beta")))
        return from_halves(values[3:], float(abs(values[1:3] - values[0]).max()))

    def best_given(self, beta: float) -> tuple[float, float, float]:
        """The α, β and θ of highest likelihood at this β, or at the nearest β that the search allows."""
        x = float(np.clip(math.log(max(self.space.ceiling - beta, 1e-300)), *self.space.box[0]))
        beta, theta = self.space.natural(x, self._ridge(0, x)[0])
        return self.likelihood.best_alpha(beta, theta), beta, theta

    @cached_property
    def against_unweighted(self) -> WeightComparison:
        alike = Sample(self.sample.matrix)
        unweighted = Estimate(alike, HistoryLikelihood(alike, self.likelihood.skipped)).log_likelihood
        return WeightComparison(self.log_likelihood, unweighted, self.log_likelihood - unweighted)

    @cached_property
    def _jackknife(self) -> Jackknife:
        return Jackknife(self.sample, self.likelihood, self.alpha, self.beta, self.theta)

    @cached_property
    def _halves(self) -> list[Estimate]:
        skipped = self.likelihood.skipped
        parts = (part for part in halves(self.sample) if (part.first >= skipped).any())
        return [Estimate(part, HistoryLikelihood(part, skipped)) for part in parts]

    @cached_property
    def covariance_factor(self) -> Floats | None:
        """F, with FFᵀ the inverse information for (log α, β, θ); None unless the optimum is a clear peak."""
        if any(
            min(at - low, high - at) < 1e-2
            for at, (low, high) in zip(self.point, self.space.box, strict=True)
        ):
            return None
        here = np.array([self.beta, self.theta])

        def slopes(at: Floats) -> Floats:
            return np.array([math.log(self.likelihood.best_alpha(*at)), *self.likelihood(*at)[1:]])

        steps = np.diag(1e-4 * np.exp(self.point))
        changes = np.array([(slopes(here + step) - slopes(here - step)) / (2 * step.sum()) for step in steps])
        try:
            shape = np.linalg.inv(np.linalg.cholesky(-changes[:, 1:])).T
        except np.linalg.LinAlgError:
            return None
        # α is the number of features over a function of β and θ, and that number is independent of them.
        count = np.array([[self.likelihood.features**-0.5], [0], [0]])
        return np.hstack([count, np.vstack([changes[:, 0] @ shape, shape])])

    @cached_property
    def boundaries(self) -> tuple[str, ...]:
        """Each edge of the parameter range where the likelihood is at its highest."""
        edges = {"beta high": (0, 0), "beta low": (0, 1), "theta low": (1, 0), "theta high": (1, 1)}
        return tuple(
            name
            for name, (axis, side) in edges.items()
            if self._profile(axis, self.space.box[axis][side]) > self.log_likelihood - _AS_GOOD
        )

    def _profile_interval(self, parameter: str, root_deviance: float) -> tuple[float, float]:
        key = parameter, root_deviance
        if key not in self._intervals:
            profiles = {"alpha": self._alpha_interval, "beta": self._beta_interval, "c": self._c_interval}
            self._intervals[key] = profiles[parameter](root_deviance)
        return self._intervals[key]

    def _try_far_side(self) -> None:
        """Uneven weights can raise a second hill towards β = −∞."""
        x = self.space.box[0][1]
        y, height = self._ridge(0, x)
        if height > self.log_likelihood:
            self.point, self.log_likelihood = self._maximise(np.array([x, y]))

    def _maximise(self, start: Floats) -> tuple[Floats, float]:
        return self.space.maximise(self.likelihood, start, self.likelihood.features)

    def _deviance(self, log_likelihood: float) -> float:
        return max(0.0, 2 * float(self.log_likelihood - log_likelihood))

    def _profile(self, axis: int, fixed: float) -> float:
        return self._ridge(axis, fixed)[1]

    def _ridge(self, axis: int, fixed: float) -> tuple[float, float]:
        """With x (axis 0) or y (axis 1) held at `fixed`: the other's best value, and the log-likelihood."""

        def along(free: float) -> tuple[float, float]:
            beta, theta = self.space.natural(*((fixed, free) if axis == 0 else (free, fixed)))
            value, in_beta, in_theta = self.likelihood(beta, theta)
            return value, in_theta * theta if axis == 0 else -in_beta * math.exp(free)

        return summit(along, self.point[1 - axis], self.space.box[1 - axis])

    def _ends(
        self, profile: Callable[[float], float], best: float, span: tuple[float, float], quantile: float
    ) -> tuple[float, float]:
        """Where the profile has dropped by quantile²/2 on each side of `best`; ±∞ if not within `span`."""
        step = 3 * quantile / math.sqrt(self.likelihood.features)

        def slack(at: float) -> float:
            # The root of the deviance is nearly linear, so few steps are needed.
            return quantile if at == best else quantile - math.sqrt(self._deviance(profile(at)))

        low, high = (crossing(slack, best, edge, step) for edge in span)
        return -math.inf if low is None else low, math.inf if high is None else high

    def _beta_interval(self, quantile: float) -> tuple[float, float]:
        near, far = self._ends(lambda x: self._profile(0, x), self.point[0], self.space.box[0], quantile)
        return self.space.ceiling - math.exp(far), self.space.ceiling - math.exp(near)

    def _alpha_interval(self, quantile: float) -> tuple[float, float]:
        def profile(log_alpha: float) -> float:
            def at(beta: float, theta: float) -> tuple[float, float, float]:
                return self.likelihood(beta, theta, math.exp(log_alpha))

            return self.space.maximise(at, self.point, self.likelihood.features)[1]

        best = math.log(self.alpha)
        low, high = self._ends(profile, best, (best - 30, best + 30), quantile)
        return math.exp(low), math.exp(high)

    def _c_interval(self, quantile: float) -> tuple[float, float]:
        # c + ceiling = eˣ + eʸ, so at a fixed c only the split between those two is free.
        def profile(log_total: float) -> float:
            def along(split: float) -> tuple[float, float]:
                gap, theta = math.exp(log_total) * special.expit([-split, split])
                value, in_beta, in_theta = self.likelihood(self.space.ceiling - gap, theta)
                return value, (in_beta + in_theta) * gap * theta / (gap + theta)

            # Neither part may leave the box.
            most = log_total - floor
            least = math.log(max(math.expm1(log_total - self.space.box[0][1]), math.exp(-most)))
            return summit(along, float(np.clip(y - x, least, most)), (least, most))[1]

        x, y = self.point
        floor, top = self.space.box[1]
        ends = self._ends(profile, float(np.logaddexp(x, y)), (floor + math.log(2), top + 1), quantile)
        return math.exp(ends[0]) - self.space.ceiling, math.exp(ends[1]) - self.space.ceiling


def _require_information(sample: Sample) -> None:
    """Refuse the tables whose likelihood is flat in β."""
    if sample.units < MIN_UNITS:
        raise InputError(
            f"three parameters cannot be told from {counted(sample.units, 'unit')}: at least "
            f"{MIN_UNITS} are needed. Units are the rows; if yours are the columns, transpose the table"
        )
    if sample.features == 0:
        raise InputError("no unit has any feature, so there is nothing to fit")
    if sample.counts.max() == 1:
        raise InputError(
            f"no feature occurs in more than one unit ({sample.features:,} in {sample.units:,} units), so "
            "the data cannot tell how fast novelty falls off. Check that the features are not row ids"
        )
    if sample.counts.min() == sample.units:
        raise InputError(
            f"every feature is in every unit ({sample.features:,} in {sample.units:,} units), so the data "
            "cannot tell β or c: nothing new came after the first unit. Check that absence is written as 0"
        )


def _require_moderate_weights(sample: Sample) -> None:
    """Past these limits, running sums of weights lose the light units to rounding."""
    lightest, heaviest = sample.weights.min(), sample.weights.max()
    if lightest < MIN_WEIGHT or heaviest > MAX_WEIGHT or heaviest > 1e12 * lightest:
        raise InputError(
            f"the weights run from {lightest:g} to {heaviest:g}; they must lie between {MIN_WEIGHT:g} and "
            f"{MAX_WEIGHT:g}, within a factor of 1e12 of each other. Choose a milder scale, such as logs"
        )


# The interval for Z, the long-run mean number of features per unit.

_AT_THE_POLE = 0.999


def limit_interval(estimate: Estimate, level: float) -> Interval:
    """The bias-corrected interval, widened on each side by the bias at that end of β's interval.

    β is estimated from the features' histories given their number, so its error is nearly independent of
    the rest and the two add in squares. The bias has a pole at β = 1, hence ends in place of a derivative.
    """
    sample, quantile = estimate.sample, normal_quantile(level)
    mean = float(sample.sizes.mean())
    plain_margin = quantile * math.sqrt(sample.sizes.var() / sample.units)
    if sample.exchangeable:
        return Interval(mean, max(0.0, mean - plain_margin), mean + plain_margin, level)
    centre, noise = _corrected(sample, estimate.alpha, estimate.beta, estimate.theta)
    margin = quantile * math.sqrt(noise)
    betas = estimate.interval("beta", level)
    ends = [centre, *(_corrected(sample, *estimate.best_given(beta))[0] for beta in betas)]
    low = centre - math.hypot(margin, centre - min(ends))
    high = centre + math.hypot(margin, max(ends) - centre)
    if betas[1] == 1:
        # Z_n rises towards Z, without bound as β nears 1, so the mean so far is all that is known.
        floor = mean - plain_margin
        if estimate.beta > _AT_THE_POLE:
            return Interval(math.inf, max(0.0, floor), math.inf, level)
        low, high = max(low, min(floor, centre)), math.inf
    return Interval(max(0.0, centre), max(0.0, low), max(0.0, high), level)


def _corrected(sample: Sample, alpha: float, beta: float, theta: float) -> tuple[float, float]:
    """K̄_n less E(K̄_n − Z | the weights seen) under these parameters, and its variance about Z.

    The limiting formula for that bias is off by a term of order αc/n, which is large on real tables.
    """
    r = float(sample.weights.mean())
    spread = float(((sample.weights / r) ** 2).mean())
    rates = alpha * np.exp(log_decay(sample.before, beta, theta)[0])
    expected = expected_tastings(rates, np.append(sample.weights, r), beta, theta - beta)
    residuals = sample.sizes - expected[:-1]
    limit = expected[-1] - beta * bias(rates[-1], beta, r)
    variance = corrected_variance(beta, rates[-1], residuals.var(), r, spread)
    return float(limit + residuals.mean()), float(variance) / sample.units
