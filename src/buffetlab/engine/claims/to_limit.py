"""Convergence to a number or a random variable: in probability, or almost surely."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import exp, inf, log, sqrt
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import optimize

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
from buffetlab.engine.gaps import Comparison, Gap
from buffetlab.engine.measures import Finding, Measure, average, marked, normality
from buffetlab.numerics import Floats

# The default control is off by this many tolerances.
CONTROL_GAP = 4
# An error below this share of its scale is the rounding of floats, which need not fall with n.
ROUNDING = 1e-9
# A claim with no scale gets the one in which its largest error is this, twice the default tolerance.
OWN_ERROR = 0.1
# Only the fall speaks for such a claim, so at most this share of a gap may be left after the judged rungs.
MOST_LEFT = 0.75
LARGEST_LOG = 700.0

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
        By default the median size of the limit. If that is 0 the claim has no unit, and is judged by how
        its error falls: to half its largest size, and by a quarter between the judged rungs.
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
        return f"the limit off by {CONTROL_GAP} tolerances", replace(self, wrong=True, constants=())

    def measure(self, s: Samples, curves: list[Curve] | None) -> Finding:
        kept = self.kept(s)
        limit = s.defined(s.table(self.limit, "its limit"), kept, "its limit")
        if not np.isfinite(limit[kept]).all():
            raise InputError(
                "its limit must be finite; for a limit of infinity, state one for the reciprocal"
            )
        values = s.along_n(self.statistic, kept)
        gaps, (scale, has_unit) = values - limit, self._scale(s, values, limit, kept)
        if not has_unit and (largest := _largest_error(np.abs(gaps / scale).T, kept.T)):
            # Errors that are rare never reach `OWN_ERROR`, and must be halved all the same.
            s = replace(
                s, tolerances={**s.tolerances, "relative": s.tolerances["relative"] * largest / OWN_ERROR}
            )
        shift = CONTROL_GAP * s.tolerances["relative"] * self.wrong
        errors = np.where(np.abs(gaps) <= ROUNDING * scale * has_unit, 0.0, gaps / scale) - shift
        finding = Finding("in probability", [], limits_of(self.constants, s), has_unit=has_unit)
        finding.scale = _typical(scale, kept) or 1.0
        name, sizes, judged, between = "error", np.abs(errors), kept, None
        if self.almost_surely is not False:
            name, finding.looks_ahead = "worst later error", True
            finding.mode += ", by the worst error over the later rungs only"
            if self.almost_surely is not True:
                finding.mode = f"almost surely, at every m up to {s.n[-1]:g}"
                between = self._between(s, values, limit + shift * scale, scale)
            # The last rung has nothing after it.
            judged = kept & (s.n < s.n[-1]) if len(s.n) > 1 else kept
            later = np.roll(sizes, -1, axis=1) if between is None else between
            later[:, -1] = 0.0
            sizes = np.fmax.accumulate(np.maximum(sizes, later)[:, ::-1], axis=1)[:, ::-1]
        for rung, n, column in s.by_rung(sizes, judged):
            finding.measures.append(_size(s, column, name)._replace(n=n))
            if curves is not None:
                signed = errors[:, rung][judged[:, rung]]
                finding.measures += marked(normality(signed), n=n)
                curves.append({"curve": "errors", "n": n} | error_quantiles(signed))
        if rungs := Comparison(s.n, judged, s.risk):
            finding.gaps = _gaps(rungs, errors * finding.scale, 1.0 if has_unit else MOST_LEFT)
            if between is not None:
                strays = rungs.at_ends(between) > s.tolerances["relative"]
                finding.gaps += rungs.gap(
                    "chance of leaving the tolerance before the next rung", strays.astype(float), 1
                )
        if self.moments is not None and (not shift or np.ptp(scale) == 0):
            offset = shift * finding.scale
            route = ByMoments(s, finding, gaps - offset, kept, self.moments, offset)
            self._add_moments(route, scale[:, -1], curves is not None and has_unit)
        return finding

    def _scale(
        self, s: Samples, values: Floats, limit: Floats, kept: NDArray[np.bool_]
    ) -> tuple[Floats, bool]:
        """And whether the claim gave it, itself or through its limit."""
        given = _typical(limit, kept) or None if self.scale is None else self.scale
        if given is None:
            return s.table(_own_unit(np.abs(values - limit).T, kept.T), "its scale"), False
        scale = s.defined(s.table(given, "its scale"), kept, "its scale")
        if not (scale[kept] > 0).all():
            raise InputError("its scale must be positive")
        return scale, True

    def _add_moments(self, route: ByMoments, scale: Floats, project: bool) -> None:
        """By Chebyshev's inequality no shape is needed. But moments say nothing of almost sure limits."""
        route.tend_to(0.0, 0.0, route.finding.scale)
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
        return np.roll(worst, -1, axis=1)


def _size(s: Samples, sizes: Floats, name: str) -> Measure:
    return average(np.minimum(sizes, 1.0), s.tolerances["relative"], name, span=1.0)


def _typical(values: Floats, kept: NDArray[np.bool_]) -> float:
    return float(np.median(np.abs(values[kept]))) if kept.any() else 0.0


def _largest_error(sizes: Floats, kept: NDArray[np.bool_]) -> float:
    """E min(size, 1) at the rung where it is largest. Rows are rungs."""
    return float((np.minimum(sizes, 1.0).sum(axis=1, where=kept) / np.maximum(kept.sum(axis=1), 1)).max())


def _own_unit(sizes: Floats, kept: NDArray[np.bool_]) -> float:
    """That in which the largest error is `OWN_ERROR`, or half the share of paths with any if that is less."""
    if not (finite := sizes[kept & (sizes > 0) & (sizes < inf)]).size:
        return 1.0
    target = min(OWN_ERROR, _largest_error(np.sign(sizes), kept) / 2)

    def excess(log_unit: float) -> float:
        return log(_largest_error(sizes / exp(log_unit), kept) / target)

    low, high = log(finite.min()), min(log(finite.max()) + log(2 / OWN_ERROR), LARGEST_LOG)
    # Infinite errors are as large in any unit.
    return exp(high if excess(high) >= 0 else optimize.brentq(excess, low, high, xtol=1e-13))


def _gaps(rungs: Comparison, errors: Floats, share: float) -> list[Gap]:
    """The errors are cut at about ten times their size at these rungs, so that heavy tails do no harm."""
    ends = rungs.at_ends(errors)
    reach = _own_unit(np.abs(ends), rungs.kept)
    cut = ends.clip(-reach, reach)
    return rungs.gap("error's centre", cut, 2, share=share) + rungs.gap(
        "error's size", np.abs(cut), 2, share=share
    )
