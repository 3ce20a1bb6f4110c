"""Checks of the numbers that users pass to a fit's methods."""

import sys
from numbers import Real
from typing import Any

from scipy import special

from buffetlab.errors import InputError


def as_number(value: Any, name: str) -> float:
    real = isinstance(value, Real) and not isinstance(value, bool)
    if not real or not -sys.float_info.max <= value <= sys.float_info.max:
        raise InputError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def as_count(value: object, name: str, limit: float) -> int:
    number = as_number(value, name)
    if not (number.is_integer() and 0 <= number <= limit):
        raise InputError(f"{name} must be a whole number from 0 to {limit:g}, not {value}")
    return int(number)


def normal_quantile(level: float) -> float:
    """The u for which P(|N(0, 1)| ≤ u) is `level`."""
    if not 0 < as_number(level, "the level") < 1:
        raise InputError(f"the level must be between 0 and 1, such as 0.95, not {level}")
    return float(-special.ndtri((1 - level) / 2))
