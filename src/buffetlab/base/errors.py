"""The one error that users are meant to see, and the checks of arguments that raise it."""

import inspect
import math
import os
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from typing import Any, SupportsIndex
lazy import traceback


class InputError(ValueError):
    """A parameter, file or request that cannot be used. The message names the cause and the cure."""


# Checks of the numbers that users pass in. Each returns a plain Python number or names what is wrong.

LARGEST_WHOLE = 1e300


def finite_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a float in [low, high]. Text and booleans are not numbers."""
    number = _as_float(value)
    if not math.isfinite(number):
        raise InputError(f"{name} must be a finite number, not {value!r:.80}")
    if not low <= number <= high:
        raise InputError(f"{name} must be between {low:g} and {high:g}, not {number:g}")
    return number


def positive_number(name: str, value: Any, low: float = 0.0, high: float = math.inf) -> float:
    """`value` as a float above 0 and in [low, high]."""
    if finite_number(name, value) <= 0:
        raise InputError(f"{name} must be positive, not {value}")
    return finite_number(name, value, low, high)


def whole_number(name: str, value: Any, least: int = 1, most: float = LARGEST_WHOLE) -> int:
    """`value` as an int in [least, most]; 1e6 is as good as 10**6."""
    if not least <= _as_float(value) <= most or value % 1:
        unbounded = most == LARGEST_WHOLE and not _as_float(value) > most
        span = f"of at least {least}" if unbounded else f"from {least} to {most:g}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r:.80}")
    return int(value)


def _as_float(value: Any) -> float:
    """NaN for anything that is not a number."""
    if not isinstance(value, Real) or isinstance(value, bool):
        return math.nan
    try:
        return float(value)
    except OverflowError:
        return math.inf


def parameters_of(function: Callable[..., object]) -> Mapping[str, inspect.Parameter]:
    """Of a user's function. Its annotations stay text: they may name what only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.STRING).parameters


# Words that messages share.


def counted(number: SupportsIndex, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Any, limit: int = 5) -> str:
    """The first few names, quoted, so that a control character in one stays text."""
    shown = ", ".join(repr(str(name)[:60]) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


@contextmanager
def blamed_on(culprit: str) -> Iterator[None]:
    """Turn whatever a user's code raises into a message that names it and the line."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{culprit}: {error}") from error.__cause__
    except OSError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = os.path.dirname(os.path.dirname(__file__)) + os.sep
        theirs = [f for f in frames if not f.filename.startswith(ours) and "-packages/" not in f.filename]
        frame = ([f for f in theirs if "contextlib" not in f.filename] or frames)[-1]
        where = f"{frame.filename}, line {frame.lineno}"
        raise InputError(f"{culprit}: {type(error).__name__}: {error} ({where})") from error
