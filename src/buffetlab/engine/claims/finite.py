"""Claims that hold exactly at each n: a law, or moments."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Unpack

import numpy as np
from scipy import special

from buffetlab.base.errors import InputError
from buffetlab.engine.claims.by_moments import (
    Constants,
    ExactMoments,
    add_tests,
    limits_of,
    moment_tests,
    moments_at,
    sizes_of,
)
from buffetlab.engine.claims.claim import Claim, Curve, Keywords, Part, Samples, Values, cdf_gap, of_part
from buffetlab.engine.measures import Finding, Measure, marked, normality, same_law, uniform_tests
from buffetlab.numerics import Floats
from buffetlab.numerics.laws import Law, SciPyLaw

CONTROL_SDS = 0.25


def has_law(
    name: str,
    statistic: Values,
    law: SciPyLaw | Floats | Callable[..., SciPyLaw | Floats],
    *,
    given: Values | None = None,
    **keywords: Unpack[Keywords],
) -> Claim:
    """The claim that a statistic has a known law at each n.

    Parameters
    ----------
    name : str
    statistic : function of s
        Gives an array of shape (replicates, rungs).
    law : frozen SciPy law, or a function of n that gives one
        The function may also name `s` and parameters of the process. In place of a law it may give an
        independent sample from it, with a value for each replicate.
    given : function of s, optional
        The event that the statement is conditional on.
    **keywords
        `statement`, `source`, `control`, `tolerances` and the other fields of `Claim`.

    Examples
    --------
    >>> from scipy import stats
    >>> has_law("walk-exact", lambda s: (s["S"] + s.n) / 2, lambda n: stats.binom(n, 0.5)).name
    'walk-exact'
    """
    return of_part(name, HasLaw(statistic, law, given=given), keywords)


def has_moments(
    name: str,
    statistic: Values,
    moments: ExactMoments,
    *,
    at_most: bool = False,
    constants: Constants = (),
    given: Values | None = None,
    **keywords: Unpack[Keywords],
) -> Claim:
    """The claim that a statistic has a known mean, or mean and variance, at each n.

    Parameters
    ----------
    name : str
    statistic : function of s
        Gives an array of shape (replicates, rungs).
    moments : number, (mean, variance) or Moments, or a function of n that gives one
    at_most : bool
        The mean is only a ceiling.
    constants : list of Constant, optional
        Limits of exact quantities that the claim also states.
    given : function of s, optional
        The event that the statement is conditional on.
    **keywords
        `statement`, `source`, `control`, `tolerances` and the other fields of `Claim`.

    Examples
    --------
    >>> has_moments("walk-moments", lambda s: s["S"], lambda n: (0, n)).name
    'walk-moments'
    """
    return of_part(name, HasMoments(statistic, moments, at_most, constants, given=given), keywords)


@dataclass(frozen=True)
class HasLaw(Part):
    statistic: Any
    law: Any
    wrong: bool = False

    def control(self) -> tuple[str, Part]:
        return "the law shifted by a quarter of its interquartile range", replace(self, wrong=True)

    def measure(self, s: Samples, curves: list[Curve] | None) -> Finding:
        kept, finding = self.kept(s), Finding("an exact law at each n", [])
        values = s.statistic(self.statistic, kept)
        for rung, n, column in s.by_rung(values, kept):
            stated = s.at(self.law, int(n) if n < 2**63 else n)
            if isinstance(stated, np.ndarray):
                other = s.statistic(stated, kept, "its reference sample")[:, rung][kept[:, rung]]
                if self.wrong and other.size:
                    other = other + (np.ptp(np.quantile(other, [0.25, 0.75])) / 4 or 1.0)
                finding.measures.append(same_law(column, other, s.tolerances["ks"])._replace(n=n))
                uniform = np.searchsorted(np.sort(other), column, side="right") / max(other.size, 1)
            else:
                scores = self._scores(s, Law(stated), values[:, rung], rung)[kept[:, rung]]
                if np.isnan(scores).any():
                    raise InputError(f"its law at n = {n:g} has parameters that SciPy does not allow")
                uniform, tolerances = special.ndtr(scores), (s.tolerances[key] for key in _TOLERANCES)
                finding.measures += marked(uniform_tests(uniform, *tolerances), n=n)
                finding.measures += marked(normality(scores) if curves is not None else [], n=n)
            if curves is not None:
                curves.append({"curve": "cdf gap", "n": n} | cdf_gap(uniform))
        return finding

    def _scores(self, s: Samples, law: Law, values: Floats, rung: int) -> Floats:
        if law.shape not in ((), values.shape):
            raise InputError(
                f"a parameter of its law has shape {law.shape}; give one value, or one a replicate"
            )
        return law.scores(values - law.plain_shift if self.wrong else values, s.noise(self.label, rung))


_TOLERANCES = ("ks", "mean", "exact_variance")


@dataclass(frozen=True)
class HasMoments(Part):
    statistic: Any
    moments: Any
    at_most: bool
    constants: Constants
    wrong: bool = False

    def control(self) -> tuple[str, Part]:
        return "the mean a quarter of a standard deviation lower", replace(self, wrong=True, constants=())

    def measure(self, s: Samples, curves: list[Curve] | None) -> Finding:
        kept = self.kept(s)
        mode = "a bound on the mean at each n" if self.at_most else "exact moments at each n"
        finding = Finding(mode, [], limits_of(self.constants, s))
        at = cache(partial(moments_at, self.moments, s))
        values = s.statistic(self.statistic, kept)
        sizes = sizes_of(at, s.n[kept.any(axis=0)])
        for _, n, column in s.by_rung(values, kept):
            moments = at(n)
            if self.at_most and column.size and not np.ptp(column):
                # An event that was not seen here is taken to be as large as at the other rungs.
                moments = moments._replace(jump=moments.jump or float(np.ptp(values[kept])))
            if self.wrong and column.size:
                mean = min(moments.mean, column.mean()) if self.at_most else moments.mean
                # Under a variance of 0 the sample's spread is rounding, and the slip must exceed that.
                sd = column.std() if moments.variance else np.fmax(abs(mean), 100 * moments.mean_error)
                moments = moments._replace(mean=mean - CONTROL_SDS * (sd or abs(mean) or 1.0))
                sizes = [abs(moments.mean)]
            tests = moment_tests(column, moments, s.tolerances, sizes, self.at_most)
            add_tests(finding, tests, at, n)
        unknown = Measure("exact mean", 0, s.tolerances["effect"], kind="exact", n=float(s.n[-1]))
        return replace(finding, measures=finding.measures or [unknown])
