"""What the text of one cell means: a number, a missing value, yes or no, or just text."""

import re
from enum import IntEnum
from math import nan


class Kind(IntEnum):
    MISSING = 0
    NUMBER = 1
    ANSWER = 2
    TEXT = 3


_MISSING = {"", "na", "n/a", "#n/a", "<na>", "n.a.", "nan", "null", "none", "\\n", "-", "–", "—", ".", "?"}
_ANSWERS = {
    **dict.fromkeys(["true", "t", "yes", "y", "x", "+", "✓", "✔", "present", "detected"], 1.0),
    **dict.fromkeys(["false", "f", "no", "n", "absent", "not detected"], 0.0),
}
_LONG_DECIMAL = re.compile(r"\d+\.\d{4,}")
"""Weights are often all different, and this shape needs no second reading."""
_GROUP_GAP = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_PLAIN = re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?)")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?")
_SWAP_MARKS = str.maketrans(",.", ".,")


def meaning(text: str) -> tuple[Kind, float, float]:
    """The kind of cell, its value if "." is the decimal mark, and its value if "," is; NaN for no value."""
    if text.isdecimal():
        return Kind.NUMBER, float(text), float(text)
    if _LONG_DECIMAL.fullmatch(text):
        return Kind.NUMBER, float(text), nan
    text = text.lower()
    if text in _MISSING:
        return Kind.MISSING, nan, nan
    if text in _ANSWERS:
        return Kind.ANSWER, _ANSWERS[text], _ANSWERS[text]
    if (text[0].isalpha() or text[-1].isalpha()) and "inf" not in text:
        return Kind.TEXT, nan, nan
    text = _GROUP_GAP.sub("", text.replace("−", "-"))
    with_point, with_comma = _value(text), _value(text.translate(_SWAP_MARKS))
    return Kind.TEXT if with_point is nan and with_comma is nan else Kind.NUMBER, with_point, with_comma


def _value(text: str) -> float:
    if _PLAIN.fullmatch(text):
        return float(text)
    return float(text.replace(",", "")) if _GROUPED.fullmatch(text) else nan
