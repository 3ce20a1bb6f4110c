"""Laws of the total mass T. Its density is h(t) f(t), with f the 1/2-stable density."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.stats import geninvgauss

from buffetlab.base.errors import InputError
from buffetlab.kingman.table import UNSETTLED, Floats, MassTable, tabulate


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
