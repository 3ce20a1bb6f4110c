"""Checks of the numbers that users pass to a prior or a mixture."""

import math
import sys
from numbers import Real
from typing import Any, cast

from buffetlab.errors import InputError


def real(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a finite float in [low, high]."""
    if not isinstance(value, Real) or not -sys.float_info.max <= cast(float, value) <= sys.float_info.max:
        raise InputError(f"{name} must be a finite number, not {value!r:.80}")
    if not low <= float(value) <= high:
        raise InputError(f"{name} must be between {low:g} and {high:g}, not {float(value):g}")
    return float(value)


def positive(name: str, value: Any, low: float = 0, high: float = math.inf) -> float:
    if real(name, value) <= 0:
        raise InputError(f"{name} must be positive, not {value}")
    return real(name, value, low, high)


def whole(name: str, value: Any, least: int = 1) -> int:
    """`value` as an int; 1e6 is as good as 10**6."""
    if real(name, value) % 1 or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value}")
    return int(value)
