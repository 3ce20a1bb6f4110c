"""A theorem's constant against the limit of exact finite-n values, computed along n until they settle.

A formula that has lost its digits can settle too, so no difference counts until the way there proves smooth.
"""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from itertools import pairwise
from math import copysign, inf, isfinite, isnan, log10, nan
from typing import Literal, NamedTuple

import numpy as np

# Even steps in log log n, so that a transient n^(−a) shrinks faster at each step, however small a is.
EXPONENTS = (2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 48, 64, 85, 113, 150, 200, 250, 300)
# Steps that shrink by this ratio add up to at most four times the last one.
CONTRACTION, TAIL = 0.8, 4.0
ROUNDING = 1e-13
# A plateau can be a pause, so one that differs from the stated value must last for this many more steps.
CONFIRMATIONS = 3
# An extrapolated limit is known only to this precision, and so can agree but never differ.
COARSE = 1e-3
# Below this n no formula is suspected of rounding, and a term such as (−1)^n/n would look like it.
SMOOTH_FROM = 1e6
ZOOMS, CELLS = 6, 15

type Along = Callable[[float], float | tuple[float, float] | None]
type Point = tuple[float, float, float]
"""n, the value there, and its error, which is NaN if none was given."""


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
    rare_paths_may_carry: bool = False
    """The claim does not state it, and it follows from the limit only by uniform integrability."""
    lost: bool = False
    """The formula loses its precision past `n`."""


def settle(name: str, stated: float, along: Along, tolerance: float, unit: float = 1.0) -> Limit:
    """`along(n)` gives a value, or a value and a bound on its error; None or NaN ends its range.

    `unit` is the size of a difference that matters.
    """
    tried: list[Point] = []
    limit = _followed(name, stated, _points(along, stated, tolerance, tried), tolerance, unit)
    if limit.standing == "agrees" or not tried or not isnan(tried[-1][2]):
        return limit
    for (low, value, _), (high, _, _) in pairwise(tried):
        if is_rough(lambda n: _evaluated(along, n)[0], low, high, max(tolerance, abs(value - stated) / 100)):
            sound = [point for point in tried if point[0] < high]
            return _followed(name, stated, sound, tolerance, unit)._replace(lost=True)
    return limit._replace(lost=limit.n < tried[-1][0])


def first_size(along: Along) -> float:
    """The size of the quantity at the first n, or 1 if it has none."""
    _, value, _ = next(_points(along, 0.0, inf, []), (nan, 0.0, nan))
    return abs(value) or 1.0


def is_rough(function: Callable[[float], float], low: float, high: float, allowed: float) -> bool:
    """Whether it jumps or jitters by more than `allowed` between two n, as rounding and overflow make it.

    Third differences of a smooth function shrink a hundredfold at each zoom onto the largest of them.
    """
    if low < SMOOTH_FROM:
        return False
    start, stop = Fraction(log10(low)), Fraction(log10(high))
    for _ in range(ZOOMS):
        # In fractions, so that each grid has the very points of the last, and a lone spike is not lost.
        grid = [start + (stop - start) * cell / CELLS for cell in range(CELLS + 1)]
        try:
            with np.errstate(all="ignore"):
                steps = np.abs(np.diff([function(float(round(10.0**each))) for each in grid], 3))
        except Exception:  # A formula may be given at some n only, and refuse or be NaN at others.
            return False
        if not (steps > allowed).any():
            return False
        worst = int(np.nanargmax(steps))
        start, stop = grid[worst], grid[worst + 3]
    return True


def _followed(name: str, stated: float, coming: Iterable[Point], tolerance: float, unit: float) -> Limit:
    points: list[Point] = []
    plateau: list[Limit] = []
    for n, value, error in coming:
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
    if _diverges(points, stated, tolerance, unit):
        return Limit(name, stated, copysign(inf, value - stated), 0.0, n, "differs")
    # An extrapolation counts only if it explains nearly all of the gap that is left.
    if (miss := _extrapolated_miss(points, stated)) < min(COARSE * unit, abs(value - stated) / 10):
        return Limit(name, stated, _extrapolated(points), miss, n, "agrees")
    return Limit(name, stated, value, inf, n, "unsettled")


def _points(along: Along, stated: float, tolerance: float, tried: list[Point]) -> Iterator[Point]:
    """They end where the formula gives out. `tried` gets them too, and one that was refused for jitter."""
    for exponent in EXPONENTS:
        n = 10.0**exponent
        try:
            value, error = _evaluated(along, n)
            if not isfinite(value) or error == inf:
                return
            tried.append((n, value, error))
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


def _extrapolated(points: list[Point]) -> float:
    """The limit of a series in 1/√(log n), whose transient outlasts every float."""
    n, values, _ = np.transpose(points[-4:])
    return float(np.polynomial.Polynomial.fit(np.log(n) ** -0.5, values, 3)(0.0))


def _extrapolated_miss(points: list[Point], stated: float) -> float:
    """The worse of two extrapolations, from different stretches of n."""
    if len(points) < len(EXPONENTS):
        return inf
    return max(abs(_extrapolated(each) - stated) for each in (points, points[:-3]))


def _uncertainty(points: list[Point], tolerance: float) -> float:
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


def _diverges(points: list[Point], stated: float, tolerance: float, unit: float) -> bool:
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
        distance > 2 * (ROUNDING * n * unit if isnan(error) else error)
        for (n, _, error), distance in zip(points[start:], distances[start:], strict=True)
    )
