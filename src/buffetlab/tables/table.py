"""A rectangle of coded cells under a header, which every file and DataFrame becomes.

Each distinct cell is interpreted once, in a `Lexicon`, and the `Table` holds only codes into it.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import repeat
from math import nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from buffetlab.base.errors import InputError, counted, listed
from buffetlab.tables.headings import is_named

# What cells mean: a number, a missing value, yes or no, or just text. Each distinct cell is read once.

type Codes = NDArray[np.int32]
BLANK = 0
"""The code of an empty cell."""
MISSING, NUMBER, ANSWER, TEXT = range(4)

_MISSING = ["", "na", "n/a", "#n/a", "<na>", "n.a.", "nan", "null", "none", "\\n", "-", "–", "—", ".", "?"]
_YES = ["true", "t", "yes", "y", "x", "+", "✓", "✔", "present", "detected"]
_NO = ["false", "f", "no", "n", "absent", "not detected", "notdetected"]
# What a spreadsheet shows, and saves, where a formula has failed.
FAILED = re.compile(r"#((REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC)!|NAME\?|N/A)")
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


# A rectangle of coded cells under a header, from a file or a DataFrame.

type Rows = NDArray[np.signedinteger]
DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}


@dataclass(frozen=True)
class Table:
    source: str
    names: tuple[str, ...]
    codes: Codes
    lexicon: Lexicon
    row_numbers: Rows
    """As a spreadsheet shows them; positions for a DataFrame."""
    widths: Rows
    """How many cells each row came with. Short rows are padded with blanks."""
    delimiter: str | None = None
    """None for a DataFrame."""
    notes: list[str] = field(default_factory=list)
    """How it was read so far. Tables made from this one share the list."""
    indexed: bool = False
    """Whether the first column is a DataFrame's index."""

    @property
    def is_file(self) -> bool:
        return self.delimiter is not None

    def error(self, problem: str, row: int | np.integer | None = None) -> InputError:
        if not self.is_file and "--" in problem:
            problem += ". In Python each flag is a keyword of buffetlab.read_incidence(frame, ...)"
        place = "" if row is None else f", row {self.row_numbers[row]}"
        return InputError(f"{self.source}{place}: {problem}")

    def doubt(self, problem: str, cure: str) -> None:
        """In a file, numbers that may not be counts are an error. A DataFrame's were put there to count."""
        if self.is_file:
            raise self.error(f"{problem}. {cure}")
        self.notes.append(f"Counted, though {problem}. If it is no feature, drop it or make it the index.")

    def refuse_any(self, wrong_codes: NDArray[np.bool_], columns: list[int], problem: str) -> None:
        if (wrong := wrong_codes[self.codes[:, columns]]).any():
            j = wrong.any(axis=0).argmax()
            self.refuse(wrong[:, j], columns[j], problem)

    def refuse(self, wrong: NDArray[np.bool_], column: int, problem: str) -> None:
        """Stop at the first row where `wrong` holds, and quote its cell."""
        if wrong.any():
            row = int(np.argmax(wrong))
            cell = listed(self.lexicon.texts(self.codes[[row], column]))
            raise self.error(f"{cell} in {self.heading(column)} {problem}", row)

    def refuse_failed(self, columns: list[int]) -> None:
        """Such a cell in a column of names would make one unit or feature of all the rows that have it."""
        marked = np.flatnonzero(self.lexicon.cells.astype("U1") == "#")
        failed = np.zeros(len(self.lexicon.cells), dtype=bool)
        failed[marked] = [bool(FAILED.fullmatch(cell)) for cell in self.lexicon.cells[marked]]
        if failed.any():
            self.refuse_any(failed, columns, "is a spreadsheet's error; mend its formula")

    def require(self, column: int, cure: str = "") -> None:
        """Stop at the first row that ends before `column`."""
        if (short := self.widths <= column).any():
            raise self.error(self.uneven(self.widths[short][0]) + cure, short.argmax())

    def uneven(self, cells: int) -> str:
        return (
            f"{counted(cells, 'cell')} where the table has {len(self.names)}, split at "
            f"{DELIMITERS[self.delimiter or ',']}. Put quotation marks round a cell that holds the "
            "delimiter. Every row needs the same cells"
        )

    def heading(self, column: int) -> str:
        return f"column {listed([self.names[column]]) if self.names[column] else column + 1}"

    def headings(self, columns: list[int]) -> str:
        return listed([self.names[j] for j in columns], 12)

    def called(self, columns: list[int], role: frozenset[str]) -> list[int]:
        return [j for j in columns if is_named(self.names[j], role)]

    def has(self, name: str) -> bool:
        return tidy(name).casefold() in map(str.casefold, self.names)

    def find(self, name: str, option: str) -> int:
        """The column with that heading, else with that heading in another case, else at that position."""
        name = tidy(name)
        found = [j for j, heading in enumerate(self.names) if heading == name]
        found = found or [j for j, heading in enumerate(self.names) if heading.casefold() == name.casefold()]
        if len(found) > 1:
            raise self.error(f"{len(found)} columns are called {name!r}; give {option} a column's position")
        if found or (name.isdecimal() and 1 <= int(name) <= len(self.names)):
            return found[0] if found else int(name) - 1
        raise self.error(f"no column {name!r} for {option}; the columns are {listed(self.names, 12)}")

    def find_all(self, names: Iterable[str], option: str) -> list[int]:
        """Each name is one for `find`, a pattern such as `*_frac`, or a range such as `S01..S12`."""
        found: set[int] = set()
        for name in names:
            ends = name.split("..")
            if self.has(name):
                found.add(self.find(name, option))
            elif len(ends) == 2 and all(ends):
                first, last = sorted(self.find(end, option) for end in ends)
                found.update(range(first, last + 1))
            else:
                alike = [j for j, heading in enumerate(self.names) if fnmatchcase(heading, name)]
                found.update(alike or [self.find(name, option)])
        return sorted(found)

    def rows_named(self, names: Iterable[str]) -> dict[str, int]:
        """The names that mean no column, but label one row in the first or second column."""
        names = [name for name in names if not self.has(name) and not name.isdecimal()]
        labels = [self.texts(j) for j in range(len(self.names))[:2] if names]
        found = {name: np.flatnonzero((np.array(labels) == tidy(name)).any(axis=0)) for name in names}
        return {name: int(rows[0]) for name, rows in found.items() if len(rows) == 1}

    def without(self, rows: Rows | list[int], note: str) -> Table:
        if not len(rows):
            return self
        self.notes.append(note)
        kept = np.delete(np.arange(len(self.codes)), rows)
        numbers, widths = self.row_numbers[kept], self.widths[kept]
        return replace(self, codes=self.codes[kept], row_numbers=numbers, widths=widths)

    def keyed(self, columns: list[int], role: str) -> tuple[Table, int]:
        """The table and a column that tells rows apart as `columns` do together: a new one, if need be."""
        self.require(max(columns))
        if len(columns) == 1:
            return self, columns[0]
        named, key = self.codes[:, columns].any(axis=1), np.zeros(len(self.codes), dtype=np.intp)
        for j in columns:
            self.refuse(named & (self.codes[:, j] == BLANK), j, f"is a blank part of the {role}'s name")
            key = pd.factorize(key * len(self.lexicon.cells) + self.codes[:, j])[0]
        parts = [self.texts(j, np.unique(key, return_index=True)[1]) for j in columns]
        names = np.array(list(map(" / ".join, zip(*parts, strict=True))), dtype=object)
        added = Lexicon(names, np.full(len(names), TEXT, np.uint8), np.full(len(names), np.nan))
        codes = np.vstack([self.codes.T, (len(self.lexicon.cells) + key) * named], dtype=np.int32).T
        headings = (*self.names, " / ".join(self.names[j] for j in columns))
        widths = self.widths + (self.widths >= len(self.names))
        table = replace(self, names=headings, codes=codes, lexicon=self.lexicon.joined(added), widths=widths)
        return table, len(self.names)

    def matches(self, column: int, pattern: str) -> NDArray[np.bool_]:
        rank, codes = pd.factorize(self.codes[:, column])
        return np.array([bool(re.fullmatch(pattern, text)) for text in self.lexicon.texts(codes)])[rank]

    def texts(self, column: int, rows: Rows | slice = slice(None)) -> NDArray[np.object_]:
        return self.spell(self.codes[rows, column])

    def spell(self, codes: Codes) -> NDArray[np.object_]:
        return (
            self.lexicon.cells[codes] if self.is_file else np.array(self.lexicon.texts(codes), dtype=object)
        )

    def kinds(self, column: int) -> NDArray[np.uint8]:
        return self.lexicon.kinds.take(self.codes[:, column])

    def values(self, column: int | list[int]) -> NDArray[np.float64]:
        return self.lexicon.values[self.codes[:, column]]

    @cached_property
    def tally(self) -> Rows:
        """For each kind of cell, how many of them each column has."""
        kinds = self.lexicon.kinds[self.codes]
        return np.array([np.count_nonzero(kinds == kind, axis=0) for kind in range(TEXT + 1)])

    @cached_property
    def numeric(self) -> NDArray[np.bool_]:
        """For each column, whether numbers are at least half of the cells that are not missing."""
        return self.tally[NUMBER] >= np.maximum(1, self.tally[NUMBER + 1 :].sum(axis=0))

    @cached_property
    def worded(self) -> NDArray[np.bool_]:
        """For each column, whether it is text. A few words among numbers are counts with a typo."""
        return self.tally[TEXT] > self.tally[NUMBER]

    def is_distinct(self, column: int) -> bool:
        codes = self.codes[:, column]
        return len(pd.unique(codes[:1000])) == len(codes[:1000]) and len(pd.unique(codes)) == len(codes)

    def is_numbering(self, column: int) -> bool:
        return self.is_distinct(column) and bool((np.round(self.values(column)) == self.values(column)).all())

    def is_fixed_by(self, column: int, key: int) -> bool:
        """Whether rows that agree in `key` agree in `column`."""
        cell = np.empty(len(self.lexicon.cells), dtype=np.int32)
        cell[self.codes[:, key]] = self.codes[:, column]
        return bool((cell[self.codes[:, key]] == self.codes[:, column]).all())

    def labels(
        self, column: int, role: str, if_repeated: str | None = None
    ) -> tuple[Rows, NDArray[np.object_]]:
        """Each row's label as a rank in order of first appearance, and the labels. None may be blank."""
        if not (codes := self.codes[:, column]).all():
            raise self.error(
                f"the {role} in {self.heading(column)} is blank; every row needs one", codes.argmin()
            )
        rank, distinct = pd.factorize(codes)
        labels = self.spell(distinct)
        if if_repeated is not None and len(labels) < len(rank):
            row = np.argmax(rank != np.arange(len(rank)))
            raise self.error(f"{role} {listed(labels[rank[[row]]])} stands twice. {if_repeated}", row)
        return rank, labels

    def numbers(self, column: int, decimal: str | None) -> NDArray[np.float64]:
        """The column's values, NaN where missing, under the one decimal mark that suits all its cells."""
        self.require(column)
        self.refuse(self.kinds(column) > NUMBER, column, "is not a number")
        if decimal not in (None, ".", ","):
            raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
        rank, codes = pd.factorize(self.codes[:, column])
        values, texts = self.lexicon.values[codes], self.lexicon.cells[codes].tolist()
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        usual, other = (",", ".") if self.delimiter == ";" else (".", ",")
        if not self.is_file and set(map(type, texts)) - {str}:
            return values[rank]
        if (decimal or usual) == "." and not re.search(r",|\.\d{3}\.", "\0".join(texts)):
            return values[rank]
        readings = {mark: np.array([number(text, mark) for text in texts]) for mark in (usual, other)}
        misfits = {mark: (np.isnan(reading) > np.isnan(values))[rank] for mark, reading in readings.items()}
        if decimal is None and not (misfits["."] | misfits[","]).any():
            doubtful = np.array([other in text for text in texts]) & (readings["."] != readings[","])
            cure = "may have decimals or thousands: pass --decimal . or --decimal ,"
            self.refuse((doubtful > np.isnan(values))[rank], column, cure)
        mark = decimal or min(misfits, key=lambda mark: misfits[mark].sum())
        self.refuse(misfits[mark], column, f"is not a number with the decimal mark {mark!r}")
        return readings[mark][rank]


type UnitRows = tuple[Table, Rows]
"""A table whose rows describe units, and the unit that each row describes."""
