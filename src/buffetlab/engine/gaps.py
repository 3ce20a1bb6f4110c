"""A gap that is seen must be seen to fall.

A false limit can lie inside every tolerance. So each kind of limit also names bounded functions of a path
whose means must tend to 0. Where one is not 0 at the largest judged n, it must be smaller than at the other.
"""

from collections.abc import Iterable, Sequence
from math import copysign, inf, log1p, sqrt
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from buffetlab.numerics import Floats

# Two rungs speak for a limit only if they are at least this far apart.
RUNG_RATIO = 10
# The chance that a gap is seen where there is none, over all those that are looked for together.
FALSE_SIGHTING = 0.002
# A gap must fall faster than log n to minus this, which is half the exponent of the slowest usual rate.
# Any fall at all would not do: a transient beside a wrong constant falls too.
LEAST_RATE = 0.25
# In standard errors: a gap that lags further behind another does not follow it.
KEEPING_PACE = 2.0
LEGENDRE_ORDERS = range(1, 7)


class Gap(NamedTuple):
    """A mean that must tend to 0, at the two ends of the judged rungs."""

    name: str
    n_before: float
    before: float
    error_before: float
    n: float
    estimate: float
    error: float
    correlation: float
    """Of the two sizes, which come from the same paths."""
    share: float
    """The most of it that may be left at the larger n."""
    standing: Literal["unseen", "falls", "follows", "unsure", "stands"]
    kind: Literal["limit", "shape"] = "limit"

    @property
    def plainness(self) -> float:
        """Its size in standard errors."""
        return _in_errors(abs(self.estimate), self.error)

    def margin(self, share: float) -> float:
        """By how many standard errors it is below this share of its earlier size."""
        earlier = share * self.error_before
        variance = earlier**2 - 2 * self.correlation * earlier * self.error + self.error**2
        return _in_errors(share * abs(self.before) - abs(self.estimate), sqrt(max(variance, 0.0)))


def critical(risk: float) -> float:
    """The normal quantile for a two-sided risk."""
    return float(-special.ndtri(risk / 2))


def judged_rungs(rungs: Sequence[float]) -> list[float]:
    """The largest rung and all down to the first that is a tenth of it or less. Empty if none is."""
    # The allowance is for rungs such as 1e23 and 1e24, whose floats are not exactly tenfold apart.
    low = [n for n in rungs if RUNG_RATIO * n <= max(rungs) * (1 + 1e-12)]
    return [n for n in rungs if n >= max(low)] if low else []


class Comparison:
    """The two ends of the judged rungs, among those that keep some paths. It is false if there are none."""

    def __init__(self, n: Floats, kept: NDArray[np.bool_], risk: float) -> None:
        judged = judged_rungs(n[kept.any(axis=0)].tolist())
        self.ends = np.searchsorted(n, judged[:1] + judged[-1:])
        self.n, self.kept, self.risk = n[self.ends].tolist(), self.at_ends(kept), risk

    def __bool__(self) -> bool:
        return bool(self.n)

    def at_ends[Kind: np.generic](self, table: NDArray[Kind]) -> NDArray[Kind]:
        """From (replicates, rungs) to (2, replicates)."""
        return table.T[self.ends]

    def gap(
        self,
        name: str,
        values: Floats,
        among: int,
        *,
        paths: NDArray[np.bool_] | slice = slice(None),
        sd: float = 0.0,
        share: float = 1.0,
    ) -> list[Gap]:
        """None if too few paths are kept. It is one `among` several that are looked for together.

        `sd` is that of the values under the limit, if known. At most `share` of the gap may be left.
        """
        kept = self.kept[:, paths]
        counts = kept.sum(axis=1, keepdims=True)
        if counts.min() < 2:
            return []
        values = np.where(kept, values[:, paths], 0.0)
        means = values.sum(axis=1, keepdims=True) / counts
        # Each path's part in each gap's size. The same paths serve both rungs, so they are differenced.
        parts = (values - means) * kept * (np.sign(means) / counts)
        share = min(share, (log1p(self.n[0]) / log1p(self.n[1])) ** LEAST_RATE)
        (before, last), errors = means.ravel().tolist(), np.sqrt(np.square(parts).sum(axis=1))
        correlation = float((parts[0] * parts[1]).sum() / errors[0] / errors[1]) if errors.all() else 0.0
        first, second = np.maximum(errors, sd / np.sqrt(counts.ravel())).tolist()
        gap = Gap(name, self.n[0], before, first, self.n[1], last, second, correlation, share, "unsure")
        seen, sure = critical(FALSE_SIGHTING / among), critical(self.risk)
        if gap.plainness <= seen:
            return [gap._replace(standing="unseen")]
        if gap.margin(share) > sure:
            return [gap._replace(standing="falls")]
        # A gap that is barely seen may be a false sighting, and is then larger than before by chance.
        return [
            gap._replace(standing="stands") if gap.margin(share) < -sure and gap.plainness > 2 * seen else gap
        ]


def with_followers(gaps: Sequence[Gap]) -> list[Gap]:
    """A gap needs no fall of its own if a plainer one falls, and it may well be falling at that one's pace.

    One slow transient shows in several functions. Each new replicate would bring a fainter one into sight,
    long before its own fall could be seen.
    """

    def follows(gap: Gap, leader: Gap) -> bool:
        is_led = leader.standing == "falls" and leader.kind == gap.kind and leader.plainness > gap.plainness
        return is_led and gap.margin(abs(leader.estimate / leader.before)) > -KEEPING_PACE

    return [
        gap._replace(standing="follows")
        if gap.standing == "unsure" and any(follows(gap, each) for each in gaps)
        else gap
        for gap in gaps
    ]


def legendre_components(uniform: Floats) -> Iterable[tuple[int, Floats]]:
    """√(2k+1) P_k(2U − 1), with mean 0 and variance 1 if U is uniform. KS could not be differenced."""
    return ((k, sqrt(2 * k + 1) * special.eval_legendre(k, 2 * uniform - 1)) for k in LEGENDRE_ORDERS)


def _in_errors(size: float, error: float) -> float:
    return size / error if error else copysign(inf, size) if size else 0.0
