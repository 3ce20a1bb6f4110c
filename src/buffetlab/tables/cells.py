"""What cells mean: a number, a missing value, yes or no, or just text. Each distinct cell is read once."""

import re
import unicodedata
from itertools import repeat
from math import nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

type Codes = NDArray[np.int32]
BLANK = 0
"""The code of an empty cell."""
MISSING, NUMBER, ANSWER, TEXT = range(4)

_MISSING = ["", "na", "n/a", "#n/a", "<na>", "n.a.", "nan", "null", "none", "\\n", "-", "–", "—", ".", "?"]
_YES = ["true", "t", "yes", "y", "x", "+", "✓", "✔", "present", "detected"]
_NO = ["false", "f", "no", "n", "absent", "not detected", "notdetected"]
_KINDS = dict.fromkeys(_MISSING, MISSING) | dict.fromkeys(_YES + _NO, ANSWER)
# Full-width ASCII, and spaces of no width. NFKC would go further and merge x² with x2.
_LOOKALIKES = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | dict.fromkeys([0x200B, 0xFEFF])
_GROUP_GAP = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_NUMBER = re.compile(r"(?i)[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|[1-9]\d{0,2}(,\d{3})+(\.\d*)?|inf(inity)?)")
_SWAP_MARKS = str.maketrans(",.", ".,")


class Lexicon(NamedTuple):
    """The distinct cells of a table, indexed by code."""

    cells: NDArray[np.object_]
    """Text, or the numbers of a DataFrame."""
    kinds: NDArray[np.uint8]
    values: NDArray[np.float64]
    """NaN for no value. Right in sign, which is all that presence needs; `Table.numbers` settles the rest."""

    def texts(self, codes: Codes) -> list[str]:
        return [cell if type(cell) is str else spelled(cell) for cell in self.cells[codes].tolist()]

    def joined(self, *others: Lexicon) -> Lexicon:
        return Lexicon(*map(np.concatenate, zip(self, *others, strict=True)))


def interpret(raw: list[str]) -> tuple[Lexicon, Codes]:
    """The lexicon, and the code of each raw text. Texts that `tidy` makes equal share one."""
    codes, cells = pd.factorize(np.array(tidy("\0".join(["", *raw])).split("\0"), dtype=object))
    values, initials = np.full(len(cells), nan), cells.astype("U1")
    # No number but infinity starts with a letter.
    possible = ~np.char.isalpha(initials) | (initials == "i") | (initials == "I")
    values[possible] = list(map(_value, cells[possible].tolist()))
    kinds, worded = np.full(len(cells), NUMBER, np.uint8), np.isnan(values)
    kinds[worded] = list(map(_KINDS.get, map(str.lower, cells[worded]), repeat(TEXT)))
    values[kinds == ANSWER] = [text.lower() in _YES for text in cells[kinds == ANSWER]]
    return Lexicon(cells, kinds, values), codes[1:].astype(np.int32)


def tidy(text: str) -> str:
    """The text without differences that cannot be seen. Texts joined by NUL are each tidied, in one pass."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_LOOKALIKES)
    return " ".join(text.split()).replace(" \0", "\0").replace("\0 ", "\0")


def spelled(value: Any) -> str:
    """A cell or label as text. 7.0 is "7", since pandas turns a column of ids with a gap into floats."""
    if isinstance(value, float | np.floating):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, tuple):
        return " / ".join(map(spelled, value))
    return str(value).removesuffix(" 00:00:00").replace("\0", "")


def number(text: str, mark: str) -> float:
    """The value under that decimal mark, or NaN."""
    text = _GROUP_GAP.sub("", text.replace("−", "-")).translate(_SWAP_MARKS if mark == "," else {})
    return float(text.replace(",", "")) if _NUMBER.fullmatch(text) else nan


def _value(text: str) -> float:
    if text.replace(".", "", 1).isdecimal():
        return float(text)
    if not text or ((text[0].isalpha() or text[-1].isalpha()) and "inf" not in text.lower()):
        return nan
    value = number(text, ".")
    return number(text, ",") if value is nan else value
