"""The coverage of an interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import sqrt
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from buffetlab.base.errors import InputError, finite_number
from buffetlab.engine.claims.by_moments import ByMoments, Constants, ExactMoments, limits_of
from buffetlab.engine.claims.claim import (
    Claim,
    Curve,
    Keywords,
    Part,
    Samples,
    Values,
    of_part,
    ranked_intervals,
)
from buffetlab.engine.gaps import Comparison, Gap
from buffetlab.engine.measures import Finding, Measure, coverage, marked
from buffetlab.numerics import Floats

SHOWN_LEVEL = 0.95


def covers(
    name: str,
    interval: Callable[..., tuple[ArrayLike, ArrayLike]],
    target: Values,
    level: float | Sequence[float] = 0.95,
    *,
    at_each_n: bool = False,
    moments: ExactMoments | None = None,
    constants: Constants = (),
    given: Values | None = None,
    **keywords: Unpack[Keywords],
) -> Claim:
    """The claim that an interval covers its target with probability tending to `level`.

    Parameters
    ----------
    name : str
    interval : function of s
        Gives (low, high), each of shape (replicates, rungs). Either end may be infinite. With several
        levels it is a function of s and the level.
    target : number, or a function of s
    level : float or list of floats
    at_each_n : bool
        The claim is about each rung as it stands, and not about a limit.
    moments : function of n, optional
        For an interval of the form estimate ± z · standard error: `Moments` of estimate − target, whose
        `limit_variance` is the mean of the squared standard error.
    constants : list of Constant, optional
        What the moments must tend to. By default, no bias and the right variance.
    given : function of s, optional
        The event that the statement is conditional on.
    **keywords
        `statement`, `source`, `control`, `tolerances` and the other fields of `Claim`.

    Examples
    --------
    >>> def interval(s):
    ...     return s["S"] / s.n - 1.96 / np.sqrt(s.n), s["S"] / s.n + 1.96 / np.sqrt(s.n)
    >>> covers("walk-interval", interval, 0, level=0.95).name
    'walk-interval'
    """
    levels = tuple(finite_number("level", each) for each in np.ravel(level).tolist())
    if not levels or not all(0 < each < 1 for each in levels):
        raise InputError(f"the level of {name!r} must lie between 0 and 1, as 0.95 does, not {level}")
    at_level = interval if np.ndim(level) else lambda s, level: interval(s)
    return of_part(
        name, Covers(at_level, target, levels, at_each_n, moments, constants, given=given), keywords
    )


@dataclass(frozen=True)
class Covers(Part):
    interval: Callable[[Samples, float], Any]
    target: Any
    levels: tuple[float, ...]
    at_each_n: bool
    moments: Any
    constants: Constants
    wrong: bool = False

    def control(self) -> tuple[str, Part]:
        says = "the interval at half its width, or less at a high level"
        return says, replace(self, wrong=True, constants=(), moments=None)

    def measure(self, s: Samples, curves: list[Curve] | None) -> Finding:
        kept = self.kept(s)
        target = s.defined(s.table(self.target, "its target"), kept, "its target")
        mode = "coverage at each n" if self.at_each_n else "coverage in the limit"
        finding = Finding(mode, [], limits_of(self.constants, s), at_each_n=self.at_each_n)
        shown = min(self.levels, key=lambda level: abs(level - SHOWN_LEVEL))
        ends = {level: self._ends(s, level, target, kept) for level in self.levels}
        hits = {level: (low <= 0) & (high >= 0) for level, (low, high) in ends.items()}
        for rung, n, _ in s.by_rung(target, kept):
            here = kept[:, rung], rung
            finding.measures += marked(_shares(s, {level: hit[here] for level, hit in hits.items()}), n=n)
            if curves is not None and n == s.n[-1]:
                intervals = ranked_intervals(*(end[here] for end in ends[shown]))
                curves.append({"curve": "intervals", "n": n, "level": shown} | intervals)
        if not self.at_each_n:
            finding.gaps += _gaps(s, hits, kept)
        if self.moments is not None:
            low, high = ends[shown]
            variances = ((high - low) / (2 * _quantile(shown))) ** 2
            route = ByMoments(s, finding, (low + high) / 2, kept, self.moments)
            route.tend_to(0.0, None)
            z = route.standardise(0.0, variances, partial(self._compare, s), project=curves is not None)
            inside = {level: np.abs(z) <= _quantile(level) for level in self.levels}
            finding.gaps += [gap._replace(kind="shape") for gap in _gaps(s, inside, ~np.isnan(z))]
        return finding

    def _compare(self, s: Samples, gaps: Floats, scale: Floats, *_: object) -> list[Measure]:
        return _shares(s, {level: np.abs(gaps) <= _quantile(level) * scale for level in self.levels})

    def _ends(
        self, s: Samples, level: float, target: Floats, kept: NDArray[np.bool_]
    ) -> tuple[Floats, Floats]:
        """The interval's ends, measured from the target."""
        pair = self.interval(s, level)
        if not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError("its interval must be a pair (low, high)")
        what = "an end of its interval"
        low, high = (s.defined(s.table(end, what), kept, what) - target for end in pair)
        if (low > high)[kept].any():
            raise InputError("its interval has its low end above its high end")
        if not self.wrong:
            return low, high
        # Narrow enough to miss by three tolerances even if the error has a Cauchy tail.
        share = min(0.5, (1 - level) / (1 - level + 3 * _tolerance(s, level)))
        middle = (low + high) / 2
        if np.isfinite(middle[kept]).all():
            return middle + share * (low - middle), middle + share * (high - middle)
        # A one-sided interval has no width, so its end moves in by that share of its median.
        medians = (np.nan_to_num(np.nanmedian(end, axis=0), posinf=0, neginf=0) for end in (low, high))
        low, high = (end - (1 - share) * median for end, median in zip((low, high), medians, strict=True))
        return low, high


def _quantile(level: float) -> float:
    return float(special.ndtri((1 + level) / 2))


def _tolerance(s: Samples, level: float) -> float:
    """Above 99% the usual tolerance would pass an interval that misses many times too often."""
    return min(s.tolerances["coverage"], 1.5 * (1 - level))


def _gaps(s: Samples, hits: dict[float, NDArray[np.bool_]], kept: NDArray[np.bool_]) -> list[Gap]:
    found: list[Gap] = []
    if rungs := Comparison(s.n, kept, s.risk):
        for level, each in hits.items():
            name, sd = f"coverage less {level:g}", sqrt(level * (1 - level))
            found += rungs.gap(name, rungs.at_ends(each).astype(float) - level, len(hits), sd=sd)
    return found


def _shares(s: Samples, hits: dict[float, NDArray[np.bool_]]) -> list[Measure]:
    return [coverage(each, _tolerance(s, level), level) for level, each in hits.items()]
