"""Laws of the total mass T: in closed form where there is one, and else from a table of its density."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.stats import geninvgauss

from buffetlab.base.errors import InputError
from buffetlab.numerics import Floats

# The law of log T for any tilt h, as a piecewise linear density on a grid refined where h needs it.
#
# SciPy's numerical inversion wants one smooth hump. A user's h may jump, vanish or have several peaks.


LOWEST, HIGHEST = -30.0, 700.0
"""The range of log t that is searched."""
CELL_ERROR = 1e-14
"""A cell is halved until that moves less than this share of the whole integral."""
UNSETTLED = 1e-8
"""The largest share of the integral that may lie at the edge of the range, or in cells too thin to halve."""
MAX_NODES = 5_000_000


def log_stable_density(u: Floats) -> Floats:
    """The log density of log T under the 1/2-stable law."""
    return -u / 2 - np.exp(-u) / 4 - np.log(2 * np.sqrt(np.pi))


@dataclass(frozen=True)
class MassTable:
    u: Floats
    """Increasing values of log t."""
    log_density: Floats
    """Of log T, normalised."""
    log_integral: float
    """log ∫ h f, for h as it was given."""

    @property
    def log_h(self) -> Floats:
        """At each of `u`, normalised."""
        return self.log_density - log_stable_density(self.u)

    @cached_property
    def _cumulative(self) -> Floats:
        density = np.exp(self.log_density)
        return np.cumsum(np.diff(self.u) * (density[:-1] + density[1:]) / 2)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Draws of T: a cell by its area, then a point under the cell's trapezium."""
        which, where = rng.random((size, 2)).T
        cell = np.searchsorted(self._cumulative, which * self._cumulative[-1], side="right")
        a, b = np.exp(self.log_density[cell]), np.exp(self.log_density[cell + 1])
        where = 1 - where
        across = where * (a + b) / (a + np.sqrt(a * a * (1 - where) + b * b * where))
        return np.exp(self.u[cell] + across * (self.u[cell + 1] - self.u[cell]))


def tabulate(log_h: Callable[[Floats], Floats], points: ArrayLike = ()) -> MassTable:
    """Tabulate h f. `log_h` takes values of t, and `points` are values of t that must be looked at."""

    def log_density(u: Floats) -> Floats:
        return log_h(np.exp(u)) + log_stable_density(u)

    u = _search_grid(points)
    u, values = _trim(u, log_density(u))
    u, values = _refine(u, values, log_density)
    log_integral = _log_integral(u, values)
    values = values - log_integral
    for end, limit in ((0, "0"), (-1, "∞")):
        if values[end] > np.log(UNSETTLED):
            raise InputError(
                f"h is not integrable against the stable density as t → {limit}, or only barely: "
                f"h(t) f(t) still has weight at t = {np.exp(u[end]):.3g}, the last point at which it can be "
                "evaluated. h must grow more slowly than √t at ∞ and than exp(1/(4t)) at 0, without overflow"
            )
    return MassTable(u, values, log_integral)


def _search_grid(points: ArrayLike) -> Floats:
    coarse = np.arange(LOWEST, HIGHEST, 2.0**-6)
    fine = np.arange(-14, 16, 2.0**-13)
    # A narrow peak that someone typed sits at a round number.
    typed = np.outer(10.0 ** np.arange(-8, 5), np.arange(100, 1000)).ravel()
    return np.unique(np.concatenate([coarse, fine, np.log(typed), np.log(np.ravel(points))]))


def _trim(u: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Drop the ends where a formula such as t³ exp(−t) overflows; the caller checks that they are empty."""
    positive = np.flatnonzero(np.isfinite(values))
    broken = np.flatnonzero(~(values < np.inf))
    if positive.size == 0:
        if broken.size == u.size:
            raise InputError("h is infinite or NaN at every t tried")
        raise InputError(
            "h is zero at every t tried. If it is a very narrow peak, say where with points=[t], "
            "or use PoissonKingman.fixed_mass(t)"
        )
    start = broken[broken < positive[0]].max(initial=-1) + 1
    stop = broken[broken > positive[-1]].min(initial=u.size)
    return u[start:stop], _checked(u[start:stop], values[start:stop])


def _checked(u: Floats, values: Floats) -> Floats:
    broken = ~(values < np.inf)
    if broken.any():
        raise InputError(f"h must be finite, but is infinite or NaN at t = {np.exp(u[broken][0]):.6g}")
    return values


def _refine(u: Floats, values: Floats, log_density: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
    cells = np.arange(u.size - 1)
    unsettled = 0.0
    while cells.size:
        if u.size > MAX_NODES:
            raise InputError(f"h is too rough to integrate with {MAX_NODES:,} points; smooth it")
        middle = (u[cells] + u[cells + 1]) / 2
        width = u[cells + 1] - u[cells]
        found = _checked(middle, log_density(middle))
        left = cells + np.arange(cells.size)
        u, values = np.insert(u, cells + 1, middle), np.insert(values, cells + 1, found)
        total = _log_integral(u, values)
        a, m, b = (np.exp(values[left + step] - total) for step in range(3))
        error = np.abs(m - (a + b) / 2) * width
        thin = width < 16 * np.spacing(np.maximum(np.abs(middle), 1))
        unsettled += error[thin].sum()
        if unsettled > UNSETTLED:
            raise InputError(
                f"h is not integrable near t = {np.exp(middle[thin][error[thin].argmax()]):.6g}, or is too "
                "sharp there to compute. For a single value of T use PoissonKingman.fixed_mass(t)"
            )
        rough = left[(error > CELL_ERROR) & ~thin]
        # The skirt of a narrow peak looks negligible until its summit is found.
        summits = _sharp_summits(values)
        beside = np.concatenate([summits - 1, summits])
        cells = np.unique(np.concatenate([rough, rough + 1, beside[np.diff(u)[beside] > 1e-12]]))
    return u, values


def _sharp_summits(values: Floats) -> NDArray[np.intp]:
    before, here, after = values[:-2], values[1:-1], values[2:]
    return 1 + np.flatnonzero((here >= before) & (here >= after) & ((here > before + 1) | (here > after + 1)))


def _log_integral(u: Floats, values: Floats) -> float:
    top = values.max()
    return float(top + np.log(np.trapezoid(np.exp(values - top), u)))


# Laws of the total mass T. Its density is h(t) f(t), with f the 1/2-stable density.


@dataclass(frozen=True)
class GammaTilt:
    """h(t) ∝ t^(−θ) exp(−b² t), which holds every named prior."""

    theta: float
    b: float

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        if self.b == 0:
            # Near θ = −1/2 the mass can pass the largest float. The samplers use 1/T, so ∞ does no harm.
            with np.errstate(divide="ignore", over="ignore"):
                return 0.25 / rng.standard_gamma(self.theta + 0.5, size)
        if self.theta == 0:
            return rng.wald(0.5 / self.b, 0.5, size)
        return geninvgauss.rvs(-self.theta - 0.5, self.b, size=size, random_state=rng) / (2 * self.b)

    def log_tilt(self, t: Floats) -> Floats:
        if self.b == 0:
            log_integral = self.theta * math.log(4) + math.lgamma(self.theta + 0.5) - math.lgamma(0.5)
        else:
            log_integral = -self.b if self.theta == 0 else self.table.log_integral
        return self._log_h(t) - log_integral

    @cached_property
    def table(self) -> MassTable:
        return tabulate(self._log_h)

    def _log_h(self, t: Floats) -> Floats:
        with np.errstate(over="ignore"):
            power = self.theta * np.log(t) if self.theta else np.zeros_like(t)
            return -power - (self.b**2 * t if self.b else 0)


@dataclass(frozen=True)
class FixedMass:
    t: float

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return np.full(size, self.t)

    def log_tilt(self, t: Floats) -> Floats:
        raise InputError(f"a prior with the total mass fixed at {self.t:g} has no tilt h")

    @property
    def table(self) -> MassTable:
        return MassTable(np.log([self.t]), np.zeros(1), 0.0)


class UserTilt:
    """Any h, sampled from its table."""

    def __init__(self, h: Callable[[Any], Any], points: ArrayLike, log: bool) -> None:
        self._h, self._log = h, log
        self.table = table = tabulate(self._log_h, points)
        carrying = table.log_density > np.log(UNSETTLED)
        if not log and (table.log_h[carrying] + table.log_integral).min() < np.log(1e-307):
            raise InputError("h underflows where the prior has its mass; give log h, with log=True")

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self.table.sample(size, rng)

    def log_tilt(self, t: Floats) -> Floats:
        values = self._log_h(t.ravel()).reshape(t.shape) - self.table.log_integral
        # Past the table's ends h may overflow, and the prior has no mass.
        return np.where(values < np.inf, values, -np.inf)

    def _log_h(self, t: Floats) -> Floats:
        with np.errstate(all="ignore"):
            values = self._values(t)
            if self._log:
                return values
            if (values < 0).any():
                worst = np.flatnonzero(values < 0)[np.abs(np.log(t[values < 0])).argmin()]
                raise InputError(f"h must not be negative, but h({t[worst]:.6g}) = {values[worst]:.6g}")
            return np.log(values)

    def _values(self, t: Floats) -> Floats:
        try:
            values = np.asarray(self._h(t.copy()))
            if values.shape == t.shape and values.dtype.kind in "biuf":
                return values.astype(float)
        except TypeError, ValueError, AttributeError:
            pass  # h takes one number at a time
        return np.array([self._value(point) for point in t.tolist()])

    def _value(self, t: float) -> float:
        try:
            return float(self._h(t))
        except ArithmeticError:
            return math.nan
        except (TypeError, ValueError) as error:
            raise InputError(
                f"h must give a real number for every t > 0, but at t = {t:.6g}: {error}"
            ) from error


type MassLaw = GammaTilt | FixedMass | UserTilt


def log_masses(law: MassLaw, masses: Floats, rng: np.random.Generator) -> Floats:
    """log T for draws of T, finite even where T has passed the largest float.

    Only Pitman-Yor gets there. Its tail is Pareto by then, so the excess of log T is exponential.
    """
    logs = np.log(masses)
    if isinstance(law, GammaTilt):
        lost = np.isinf(logs)
        logs[lost] = math.log(sys.float_info.max) + rng.standard_exponential(lost.sum()) / (law.theta + 0.5)
    return logs
