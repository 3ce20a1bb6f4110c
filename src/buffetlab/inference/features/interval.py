"""An estimate with its interval."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Interval:
    """An end that the data do not bound is infinite."""

    estimate: float
    low: float
    high: float
    level: float
