"""An estimate with its interval, and the level of one."""

from dataclasses import dataclass

from scipy import special

from buffetlab.base.errors import InputError, finite_number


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
