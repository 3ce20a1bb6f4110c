"""Convergence to a number or a random variable: in probability, or almost surely."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from buffetlab.base.errors import InputError
from buffetlab.engine.claims.by_moments import ByMoments, Constants, ExactMoments, limits_of
from buffetlab.engine.claims.claim import (
    Claim,
    Curve,
    Keywords,
    Part,
    Samples,
    Values,
    error_quantiles,
    of_part,
)
from buffetlab.engine.measures import Finding, Measure, average, marked, normality
from buffetlab.numerics import Floats

# The default control is off by this many tolerances.
CONTROL_GAP = 4

type Bounds = tuple[ArrayLike, ArrayLike]


def converges_to(
    name: str,
    statistic: Values,
    limit: Values,
    *,
    almost_surely: bool | Bounds | Callable[[Samples], Bounds] = False,
    scale: Values | None = None,
    moments: ExactMoments | None = None,
    constants: Constants = (),
    given: Values | None = None,
    **keywords: Unpack[Keywords],
) -> Claim:
    """The claim that a statistic converges to a limit, which may be random.

    The measure is E min(|error| / scale, 1), which tends to 0 exactly when the error does in probability,
    however heavy its tails.

    Parameters
    ----------
    name : str
    statistic : function of s
        Gives an array of shape (replicates, rungs).
    limit : number, or a function of s
    almost_surely : function of s, optional
        Gives (low, high), each of shape (replicates, rungs): bounds on the statistic at every m from the
        rung before to this one. The error is then the worst at any later m. With True it is the worst at
        the later rungs, which tests only convergence in probability, and the verdict says so.
    scale : number, or a function of s, optional
        By default the median size of the limit, or 1 if that is 0.
    moments : function of n, optional
        The exact (mean, variance) of statistic − limit, for any n up to 1e300.
    constants : list of Constant, optional
        What the moments must tend to. By default both must tend to 0.
    given : function of s, optional
        The event that the statement is conditional on.
    **keywords
        `statement`, `source`, `control`, `tolerances` and the other fields of `Claim`.

    Examples
    --------
    >>> converges_to("walk-lln", lambda s: s["S"] / s.n, 0).name
    'walk-lln'
    """
    return of_part(
        name, ToLimit(statistic, limit, almost_surely, scale, moments, constants, given=given), keywords
    )


@dataclass(frozen=True)
class ToLimit(Part):
    statistic: Any
    limit: Any
    almost_surely: Any
    scale: Any
    moments: Any
    constants: Constants
    wrong: bool = False

    def control(self) -> tuple[str, Part]:
        says = f"the limit off by {CONTROL_GAP} tolerances"
        if not isinstance(self.almost_surely, bool):
            says = "a jump at each m with chance 1/m, so that it converges in probability only"
        return says, replace(self, wrong=True, constants=())

    def measure(self, s: Samples, curves: list[Curve] | None) -> Finding:
        kept = self.kept(s)
        limit = s.defined(s.table(self.limit, "its limit"), kept, "its limit")
        typical = float(np.median(np.abs(limit[kept]))) if kept.any() else 0.0
        scale = s.defined(
            s.table(typical or 1.0 if self.scale is None else self.scale, "its scale"), kept, "its scale"
        )
        if not (scale[kept] > 0).all():
            raise InputError("its scale must be positive")
        every_m = not isinstance(self.almost_surely, bool)
        shift = CONTROL_GAP * s.tolerances["relative"] * (self.wrong and not every_m)
        if not np.isfinite(limit[kept]).all():
            raise InputError(
                "its limit must be finite; for a limit of infinity, state one for the reciprocal"
            )
        gaps = (values := s.along_n(self.statistic, kept)) - limit
        errors, name, mode = gaps / scale - shift, "error", "in probability"
        sizes, judged = np.abs(errors), kept
        if self.almost_surely is not False:
            name, mode = "worst later error", "in probability, by the worst error over the later rungs only"
            later = np.roll(sizes, -1, axis=1)
            if every_m:
                mode = f"almost surely, at every m up to {s.n[-1]:g}"
                later = self._between(s, values, limit, scale)
            # The last rung has nothing after it.
            judged = kept & (s.n < s.n[-1]) if len(s.n) > 1 else kept
            later[:, -1] = 0.0
            sizes = np.fmax.accumulate(np.maximum(sizes, later)[:, ::-1], axis=1)[:, ::-1]
        finding = Finding(mode, [], limits_of(self.constants, s), looks_ahead=self.almost_surely is not False)
        for rung, n, column in s.by_rung(sizes, judged):
            finding.measures.append(_size(s, column, name)._replace(n=n))
            if curves is not None:
                signed = errors[:, rung][judged[:, rung]]
                finding.measures += marked(normality(signed), n=n)
                curves.append({"curve": "errors", "n": n} | error_quantiles(signed))
        if self.moments is not None and (not shift or np.ptp(scale) == 0):
            offset = shift * float(scale[0, 0]) if shift else 0.0
            route = ByMoments(s, finding, gaps - offset, kept, self.moments, offset)
            self._add_moments(route, scale[:, -1], curves is not None)
        return finding

    def _add_moments(self, route: ByMoments, scale: Floats, project: bool) -> None:
        """By Chebyshev's inequality no shape is needed. But moments say nothing of almost sure limits."""
        route.tend_to(0.0, 0.0)
        route.finding.by_moments = self.almost_surely is False and bool(route.finding.of_kind("samples"))

        def projection(n: float) -> list[Measure]:
            top, later = route.at(float(route.s.n[-1])), route.at(n)
            x = later.mean + (route.values[:, -1] - top.mean) * sqrt(later.variance / (top.variance or 1.0))
            return [_size(route.s, np.abs(x / scale)[route.kept[:, -1]], "error")]

        if project:
            route.project(projection)

    def _between(self, s: Samples, values: Floats, limit: Floats, scale: Floats) -> Floats:
        """The worst error from each rung to the next."""
        bounds = self.almost_surely(s) if callable(self.almost_surely) else self.almost_surely
        if len(bounds) != 2:
            raise InputError("almost_surely must give a pair (low, high)")
        needed = self.kept(s) & (s.n > s.n[0])
        low, high = (s.statistic(each, needed, "a bound of almost_surely") for each in bounds)
        slack = 1e-9 * np.abs(values)
        if ((low > values + slack) | (high < values - slack))[needed].any():
            raise InputError(
                "almost_surely must give (low, high) with the statistic at each rung between them"
            )
        worst = np.maximum(high - limit, limit - low) / scale
        if self.wrong:
            # Independent events of chance 1/m all fail from a to b with chance a/b.
            calm = s.noise("jumps").random(worst.shape) < np.roll(s.n, 1) / s.n
            worst = np.where(calm, worst, 1.0)
        return np.roll(worst, -1, axis=1)


def _size(s: Samples, sizes: Floats, name: str) -> Measure:
    return average(np.minimum(sizes, 1.0), s.tolerances["relative"], name, span=1.0)
