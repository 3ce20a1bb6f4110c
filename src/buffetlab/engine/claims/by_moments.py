"""Exact finite-n moments: tests of the samples against them, and the constants that they must tend to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise
from math import asinh, inf, isfinite, isnan, log, log10, nan, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from buffetlab.base.errors import InputError
from buffetlab.engine.claims.claim import Samples, Values, evaluated
from buffetlab.engine.gaps import Comparison, critical
from buffetlab.engine.measures import (
    RISK,
    UNEXPLAINED,
    UNSEEN_SDS,
    Finding,
    Measure,
    average,
    marked,
    mean_test,
    squared_deviations,
)
from buffetlab.engine.settling import EXPONENTS, SMOOTH_FROM, Along, Limit, first_size, is_rough, settle
from buffetlab.numerics import Floats

# Ten times finer than the 0.01% by which a constant is meant to be caught.
CONSTANT_TOLERANCE = 1e-5
# Sums of many floats, and formulas for their moments, differ by about this share of their size.
ROUNDING = 1e-12
# An identity that cancels large terms can be off by this share of its largest size, and still be true.
CANCELLATION = 1e-6
# Beside constants of a claim's own, the implied ones only guard against a gross miss.
GUARD = 1000
# A variance that rests on fewer values than this may lack rarer ones, and being too low then shows nothing.
INFORMATIVE = 100
# Values further out than this many standard deviations are the far tail.
FAR_TAIL = 4.0
# An exponential law has 0.18 of its variance in the far tail. With more, rare paths may carry the moments.
LIGHT_TAIL = 0.25
# Values within this many standard deviations are the bulk.
BULK = 2.0
# As good as no limit on where unseen values lie, in standard deviations.
FAR = 1e9
# A jump of this size, in standard deviations or as a share of the variance, is lost precision.
JUMP_IN_MOMENTS = 1e-3


class Moments(NamedTuple):
    """The exact mean and variance of a statistic at one n. A plain (mean, variance) pair serves too."""

    mean: float
    variance: float = nan
    """NaN or infinite if it is not to be tested."""
    mean_error: float = nan
    """With `variance_error`, a bound on the error of the computation, which the tests allow for."""
    variance_error: float = nan
    limit_variance: float = nan
    """Where the limit has a random variance: the exact mean, at this n, of what stands for it."""
    jump: float = 0.0
    """How far one rare event can move the statistic. Six standard deviations are always allowed for."""
    on_all_paths: bool = False
    """They are not conditional on the claim's `given`, off which the statistic must then vanish."""


LOST = Moments(nan, -inf)
"""What stands for moments whose variance has cancelled to below 0."""


@dataclass(frozen=True)
class Constant:
    """A constant of a theorem, and the exact finite-n quantity that must tend to it.

    Parameters
    ----------
    name : str
    stated : float
        The theorem's value.
    computed : function of n
        The quantity, or a pair of it and a bound on its error. It is called with floats from 1e2 up to 1e300
        until it settles, so it must not loop over n. None or NaN says that it can go no further.
    simulated : array or function of s, optional
        A value for each replicate, whose mean estimates the constant.
    tolerance : float, optional
        The absolute difference that counts. By default 1e-5 of `stated`, or if that is 0, of the quantity
        at n = 100.

    Examples
    --------
    >>> Constant("variance", 1.0, lambda n: (n - 1) / n).stated
    1.0
    """

    name: str
    stated: float
    computed: Along
    simulated: Values | None = None
    tolerance: float | None = None

    def on(self, s: Samples, unit: float = 0.0) -> Limit:
        def along(n: float) -> Any:
            return s.at(self.computed, n) if not s.is_trial or n <= 10.0 ** EXPONENTS[0] else None

        unit = unit or abs(self.stated) or first_size(along)
        tolerance = self.tolerance or CONSTANT_TOLERANCE * unit
        limit = settle(self.name, float(self.stated), along, tolerance, unit)
        if self.simulated is None:
            return limit
        mean = average(np.asarray(evaluated(self.simulated, s), dtype=float), nan, self.name)
        radius = critical(s.risk) * mean.error
        return limit._replace(estimate=mean.estimate, low=mean.estimate - radius, high=mean.estimate + radius)


type ExactMoments = float | Sequence[float] | Callable[..., float | Sequence[float] | None]
"""A mean, a mean and a variance, or `Moments`; or a function of n that gives one of them."""
type Constants = Sequence[Constant] | Callable[[Samples], Sequence[Constant]]


def limits_of(constants: Constants, s: Samples) -> list[Limit]:
    return [constant.on(s) for constant in evaluated(constants, s)]


def moments_at(source: Any, s: Samples, n: float, shift: float = 0.0) -> Moments:
    """What the user's `moments` gives at n, for the statistic less `shift`. The mean is NaN if nothing."""
    # A trial looks for mistakes, and exact moments at a large n can be costly.
    found = s.at(source, n) if not s.is_trial or n <= max(s.n[0], 10.0 ** EXPONENTS[0]) else None
    try:
        numbers: list[Any] = [float(each) for each in np.atleast_1d(nan if found is None else found)]
        moments = Moments(*numbers)
    except TypeError, ValueError:
        raise InputError(f"its moments at n = {n:g} must be (mean, variance), not {found!r:.80}") from None
    if moments.variance < 0 and n > SMOOTH_FROM:
        return LOST
    if moments.variance < 0:
        raise InputError(f"its exact variance at n = {n:g} is negative: {moments.variance:g}")
    return moments._replace(mean=moments.mean - shift)


def sizes_of(moments: Callable[[float], Moments], n: Floats, scale: float = 0.0) -> list[float]:
    """Those that the claim gives its statistic: by its moments at each rung, and by its scale."""
    sizes = (max(abs(at.mean), sqrt(max(0.0, at.variance)), at.jump) for at in map(moments, map(float, n)))
    return [size for size in (*sizes, scale) if 0 < size < inf]


def add_tests(finding: Finding, tests: list[Measure], moments: Callable[[float], Moments], n: float) -> None:
    """Unless they would reject moments that have lost their precision on the way to n."""
    if moments(n) is LOST or (any(test.p_value < RISK for test in tests) and _is_lost(moments, n)):
        finding.lost_at = float(np.fmin(finding.lost_at, n))
    else:
        finding.measures += marked(tests, n=n)


def _is_lost(moments: Callable[[float], Moments], n: float) -> bool:
    """A formula that states its own error is taken at its word."""

    def mean(k: float) -> float:
        found = moments(k)
        return (
            asinh(found.mean / sqrt(found.variance))
            if 0 < found.variance < inf
            else log(abs(found.mean) or nan)
        )

    def variance(k: float) -> float:
        return -FAR if moments(k) is LOST else log(moments(k).variance or nan)

    ladder = [*(10.0**exponent for exponent in EXPONENTS if 10.0**exponent < n), n]
    return isnan(moments(n).mean_error) and any(
        is_rough(function, *ends, JUMP_IN_MOMENTS)
        for ends in pairwise(ladder)
        for function in (mean, variance)
    )


def moment_tests(
    values: Floats,
    moments: Moments,
    tolerances: Mapping[str, float],
    sizes: Sequence[float],
    at_most: bool = False,
) -> list[Measure]:
    """The sample's mean in standard deviations, and its variance as a ratio, against the exact ones."""
    if not isfinite(moments.mean) or moments.mean_error == inf or not values.size:
        return []
    gaps = values - moments.mean
    slack = np.nan_to_num(moments.mean_error) + ROUNDING * abs(moments.mean)
    if moments.variance == 0:
        allowed = slack + ROUNDING * min(sizes, default=0.0)
        return [_identity_test(np.abs(gaps), allowed, sizes, moments, tolerances["effect"])]
    known, varies = moments.variance < inf, bool(np.ptp(values) > 0)
    jump = max(moments.jump, _least_jump(values, moments))
    sd = sqrt(moments.variance) if known else float(np.nan_to_num(gaps.std())) if varies else abs(gaps[0])
    reach = max(UNSEEN_SDS, jump / (sd := sd or 1.0))
    never_negative = values.min() >= 0 and moments.mean > 0 and not moments.jump
    below = min(reach, moments.mean / sd) if never_negative else reach
    # The mean of a rare event lies a small share of a standard deviation from the end of its range.
    to_end = min(values.mean() - values.min(), values.max() - values.mean()) if varies else inf
    tolerance = float(np.fmin(tolerances["effect"], tolerances["rare"] * to_end / sd))
    within = (-inf if at_most else -slack / sd, slack / sd)
    mean = mean_test(gaps / sd, tolerance, "exact mean", below, reach, within)
    if at_most:
        mean = mean._replace(target=min(mean.estimate, 0.0), reach=below if varies else reach)
    # A constant sample has no standard deviation to measure a departure in. A ceiling needs only its range.
    tests = [mean if known or varies or (at_most and moments.jump) else mean._replace(error=nan)]
    if known and moments.variance_error != inf:
        loose = np.nan_to_num(moments.variance_error) / sd**2 + (slack / sd) ** 2 + ROUNDING
        squares, spread = (gaps / sd) ** 2, ((values - values.mean()) / sd) ** 2
        informative = varies and spread.sum() ** 2 >= INFORMATIVE * np.square(spread).sum()
        above = reach**2 if informative else max(reach**2, values.size)
        tolerance = tolerances["exact_variance"]
        tests.append(mean_test(squares - 1, tolerance, "exact variance", 1.0, above, (-loose, loose)))
    return tests


def _identity_test(
    off: Floats, allowed: float, sizes: Sequence[float], moments: Moments, tolerance: float
) -> Measure:
    """A departure that may be rounding is only noted. With no size to go by, any but a count's may be."""
    largest = float(off.max())
    may_be_rounding = largest <= CANCELLATION * max(sizes) if sizes else bool((off % 1 > 0).any())
    if largest > allowed and may_be_rounding and isnan(moments.mean_error):
        return Measure(UNEXPLAINED, off.size, estimate=largest, kind="note")
    # Only a variance of 0 rules out values that were not seen.
    differs = (off > allowed).astype(float)
    return mean_test(differs, tolerance, "share off the exact value", 0.0, 0.0, (0.0, 0.0))


def _least_jump(values: Floats, moments: Moments) -> float:
    """How far the statistic is known to be able to move, in its own unit: for a count, by 1."""
    if (steps := np.diff(np.unique(values))).size:
        return float(np.nan_to_num(steps.min(), posinf=0.0))
    gap = abs(float(values[0]) - moments.mean)
    # Of all laws with these moments, that on two points gives one value the greatest chance.
    if moments.variance < inf:
        return min(gap + moments.variance / gap if gap else inf, FAR * sqrt(moments.variance))
    # Zeros alone have no unit, so any mean could lie in values that were not seen.
    return moments.jump or abs(float(values[0])) or FAR * gap


type Compare = Callable[[Floats, Floats, NDArray[np.bool_], float | None], list[Measure]]
"""Measures gaps from a centre, given each path's sd, which paths these are, and their n if it is a rung."""


class ByMoments:
    """The route from exact moments to a limit, for any kind of claim.

    The samples must meet the moments at every rung, and the moments must tend to the limit's (`tend_to`).
    Where the limit has a shape, the standardised samples must have it (`standardise`). The moments then say
    from which n the statement holds (`project`). Each step adds to the `finding`.
    """

    def __init__(
        self,
        s: Samples,
        finding: Finding,
        values: Floats,
        kept: NDArray[np.bool_],
        source: Any,
        shift: Any = 0.0,
    ) -> None:
        self.s, self.finding, self.values, self.kept = s, finding, values, kept
        self.at = cache(partial(moments_at, source, s, shift=shift))
        tolerances = {**s.tolerances, "effect": s.tolerances["mean"]}
        sizes = sizes_of(self.at, s.n[kept.any(axis=0)], finding.scale * finding.has_unit)
        for rung, n, column in s.by_rung(values, kept):
            tested = values[:, rung] if self.at(n).on_all_paths else column
            tests = [m for m in moment_tests(tested, self.at(n), tolerances, sizes) if m.kind == "exact"]
            add_tests(finding, marked(tests, kind="samples"), self.at, n)

    def tend_to(self, mean: float, variance: float | None, scale: float = 1.0) -> None:
        """A claim's own constants may settle sooner, and stand in for these unless one is plainly missed.

        `scale` is the unit where the variance is 0.
        """
        own, sd = bool(self.finding.constants), sqrt(variance or 0.0) or scale
        implied = _implied(self.at, mean, variance, self.values[:, -1][self.kept[:, -1]])
        share, (centre, spread) = CONSTANT_TOLERANCE * (GUARD if own else 1), implied
        first = replace(centre, tolerance=share * sd + ROUNDING * abs(centre.stated)).on(self.s, sd)
        second = replace(spread, tolerance=share * sd**2).on(self.s, sd**2)
        if variance == 0 and second.standing == "agrees":
            # It is the standard deviation that must not stay at that share of the scale.
            finer = replace(spread, tolerance=(share * sd) ** 2).on(self.s, sd**2)
            second = finer if finer.standing == "differs" else second
        # Under a bounded variance the mean must follow a limit. By Fatou's lemma a variance cannot end below.
        is_bounded = variance is not None and second.standing != "unsettled" and isfinite(second.computed)
        binding = is_bounded, is_bounded and second.computed < second.stated
        for limit, binds in zip((first, second), binding, strict=True):
            if not own or limit.standing == "differs":
                self.finding.constants.append(limit._replace(rare_paths_may_carry=not binds))
        if "differs" in (first.standing, second.standing):
            far = self.at(float(np.fmax(self.s.n[-1], second.n)))
            are_declared = far.jump > UNSEEN_SDS * sqrt(max(0.0, far.variance))
            self.finding.has_rare_paths = are_declared or self._has_heavy_tail() or self._bulk_shrinks()

    def _has_heavy_tail(self) -> bool:
        squares = squared_deviations(self.values[:, -1][self.kept[:, -1]])
        far = squares[squares * squares.size > FAR_TAIL**2 * squares.sum()]
        return bool(far.sum() > LIGHT_TAIL * squares.sum())

    def _bulk_shrinks(self) -> bool:
        """Paths that are still common, but on their way to being rare, take ever more of the variance."""
        if not (rungs := Comparison(self.s.n, self.kept, self.s.risk)):
            return False
        means, variances = np.transpose([self.at(n)[:2] for n in rungs.n])[..., None]
        squares = np.fmin((rungs.at_ends(self.values) - means) ** 2 / variances, BULK**2)
        return any(gap.margin(1.0) > critical(RISK) for gap in rungs.gap("the bulk's variance", squares, 1))

    def standardise(self, centre: float, variances: Floats, compare: Compare, project: bool) -> Floats:
        """`centre` and each path's `variances` are the limit's. Gives the standardised values, or NaN."""
        top, last, standardised = nan, self.kept[:, -1], np.full(self.values.shape, nan)
        for rung, n, column in self.s.by_rung(self.values, self.kept):
            if isfinite(self.at(n).mean) and 0 < self.at(n).variance < inf and not n >= self.finding.lost_at:
                top, kept, gaps = n, self.kept[:, rung], column - self.at(n).mean
                scale = _exact_scale(self.at(n), variances[:, rung])[kept]
                standardised[kept, rung] = ratio(gaps, scale)
                shape = [m for m in compare(gaps, scale, kept, n) if m.kind == "limit"]
                self.finding.measures += marked(shape, kind="shape", n=n)
        self.finding.by_moments = top == self.s.n[-1] and not self.finding.at_each_n

        def projection(n: float) -> list[Measure]:
            """The statistic at a larger n, if it keeps the shape that it has at the last rung."""
            later, own = self.at(n), variances[:, -1]
            if isfinite(later.limit_variance):
                own = own * later.limit_variance / self.at(top).limit_variance
            x = later.mean + ratio(gaps, scale) * _exact_scale(later, own)[last]
            return compare(x - centre, np.sqrt(own[last]), last, None)

        if project:
            self.project(projection, variances[:, -1][last])
        return standardised

    def project(self, measures_at: Callable[[float], list[Measure]], variances: Any = 1.0) -> None:
        """Moments cannot say when the paths whose limit has `variances` of 0 so far will become rare."""
        finding, s = self.finding, self.s
        agree = finding.by_moments and all(limit.standing == "agrees" for limit in finding.constants)
        if agree and not s.is_trial and not _within([m for m in finding.measures if m.n == s.n[-1]]):
            n = _first_within(measures_at, log10(s.n[-1]))
            reaches = n == inf and np.all(variances) and self._reaches_the_end()
            finding.projected_n = n if n < inf or reaches else nan

    def _reaches_the_end(self) -> bool:
        """Whether the moments can be trusted at the largest n, so that a statement is known to come later."""
        end = 10.0 ** EXPONENTS[-1]
        try:
            with np.errstate(all="ignore"):
                return isfinite(self.at(end).mean + self.at(end).variance) and not _is_lost(self.at, end)
        except ArithmeticError, MemoryError, ValueError:
            return False


def ratio(gaps: Floats, scale: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(gaps == 0, 0.0, gaps / scale)


def _implied(
    moments: Callable[[float], Moments], mean: float, variance: float | None, last: Floats
) -> list[Constant]:
    """What a limit with this mean and variance implies. A random variance, None, is `limit_variance`."""

    def mean_at(n: float) -> tuple[float, float]:
        found = moments(n)
        unit = 1.0 if variance is not None else sqrt(found.variance)
        return (found.mean if variance is not None else (found.mean - mean) / unit), found.mean_error / unit

    def variance_at(n: float) -> tuple[float, float]:
        found = moments(n)
        unit = 1.0 if variance is not None else found.limit_variance
        return found.variance / unit, found.variance_error / unit

    if variance is None:
        return [
            Constant("the mean in standard deviations", 0.0, mean_at),
            Constant("the variance over its estimate", 1.0, variance_at),
        ]
    return [
        Constant("the mean", mean, mean_at, last),
        Constant("the variance", variance, variance_at, squared_deviations(last)),
    ]


def _exact_scale(moments: Moments, variances: Any) -> Any:
    """Each path's sd: from its variance under the limit, plus what the exact one exceeds their mean by."""
    mean = moments.limit_variance if isfinite(moments.limit_variance) else float(np.mean(variances))
    # A deficit cannot come off every path. It is the size of the terms left out, so it is added as well,
    # and the sum is scaled to the exact mean. An excess needs no scaling.
    gap = abs(moments.variance - mean)
    return np.sqrt((variances + gap) * (moments.variance / (mean + gap)))


def _within(measures: list[Measure]) -> bool:
    return all(m.distance <= m.tolerance for m in measures if m.kind == "limit")


def _first_within(measures_at: Callable[[float], list[Measure]], low: float) -> float:
    """The n past 10^low from which the measures are within tolerance."""

    def passes(exponent: float) -> bool:
        try:
            with np.errstate(all="ignore"):
                return _within(measures_at(float(round(10.0**exponent))))
        except ArithmeticError, MemoryError, ValueError:
            return False

    ladder = [float(exponent) for exponent in EXPONENTS if exponent > low]
    for high, later in zip(ladder, [*ladder[1:], *ladder[-1:]], strict=True):
        # A distance can dip where an error changes sign, so two steps in a row must pass.
        if passes(high) and passes(later):
            while high - low > 0.05 + low / 50:
                middle = (low + high) / 2
                low, high = (low, middle) if passes(middle) else (middle, high)
            return float(f"{10.0**high:.0e}")
        low = high
    return inf
