"""A rectangle of cells under a header. Each distinct text is stored and interpreted once."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from buffetlab.errors import InputError
from buffetlab.tables.headings import TOTAL, is_named
from buffetlab.tables.presence import listed
from buffetlab.tables.spelling import Kind, meaning

BLANK = 0
Codes = NDArray[np.int32]
# Full-width ASCII, and spaces of no width. NFKC would go further and merge x² with x2.
_LOOKALIKES = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | dict.fromkeys([0x200B, 0xFEFF])


@dataclass(frozen=True)
class Lexicon:
    """The distinct texts of a table, indexed by code, and what each one means."""

    texts: NDArray[np.object_]
    kinds: NDArray[np.uint8]
    with_point: NDArray[np.float64]
    with_comma: NDArray[np.float64]

    @property
    def values(self) -> NDArray[np.float64]:
        """Right in sign, which is all that presence needs; `Table.numbers` settles the decimal mark."""
        return np.where(np.isnan(self.with_point), self.with_comma, self.with_point)


def tidy(text: str) -> str:
    """The text without the differences that cannot be seen, or that come from a keyboard's mode."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_LOOKALIKES)
    return text.strip() if "\n" in text else " ".join(text.split())


def interpret(raw_texts: Iterable[str]) -> tuple[Lexicon, Codes]:
    """The lexicon, and the code of each raw text. Texts that `tidy` makes equal share one."""
    known = {"": BLANK}
    codes = np.array([known.setdefault(tidy(text), len(known)) for text in raw_texts], dtype=np.int32)
    kinds, with_point, with_comma = np.fromiter(map(meaning, known), np.dtype((float, 3)), len(known)).T
    return Lexicon(np.array(list(known), dtype=object), kinds.astype(np.uint8), with_point, with_comma), codes


def in_order_of_appearance(codes: Codes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row where each distinct code first stands, and for each row the rank of its code among those."""
    first = np.full(codes.max(initial=0) + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    rows = np.sort(first[first < len(codes)])
    first[codes[rows]] = np.arange(len(rows))
    return rows, first[codes]


@dataclass(frozen=True)
class Table:
    source: str
    names: tuple[str, ...]
    codes: Codes
    lexicon: Lexicon
    row_numbers: NDArray[np.intp]
    """As a spreadsheet shows them; positions for a DataFrame."""
    delimiter: str | None
    """None for a DataFrame."""
    notes: tuple[str, ...] = ()

    def error(self, problem: str, row: int | np.integer | None = None) -> InputError:
        if self.delimiter is None and "--" in problem:
            problem += ". In Python each flag is a keyword of buffetlab.read_incidence(frame, ...)"
        return InputError(
            f"{self.source}{'' if row is None else f', row {self.row_numbers[row]}'}: {problem}"
        )

    def heading(self, column: int) -> str:
        return f"column {listed([self.names[column]]) if self.names[column] else column + 1}"

    def has(self, name: str) -> bool:
        return tidy(name).casefold() in (heading.casefold() for heading in self.names)

    def find(self, name: str, option: str) -> int:
        """The column with that heading, else with that heading in another case, else at that position."""
        name = tidy(name)
        found = [j for j, heading in enumerate(self.names) if heading == name]
        found = found or [j for j, heading in enumerate(self.names) if heading.casefold() == name.casefold()]
        if len(found) > 1:
            raise self.error(f"{len(found)} columns are called {name!r}; give {option} a column's position")
        if found:
            return found[0]
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise self.error(f"no column {name!r} for {option}; the columns are {listed(self.names, 12)}")

    def rows_named(self, names: Iterable[str]) -> dict[str, int]:
        """The names that mean no column, but label one row in the first or second column."""
        labels = self.lexicon.texts[self.codes[:, :2]]
        found = {
            name: np.flatnonzero((labels == tidy(name)).any(axis=1))
            for name in names
            if not self.has(name) and not name.isdecimal()
        }
        return {name: int(rows[0]) for name, rows in found.items() if len(rows) == 1}

    def take(self, rows: slice | NDArray[np.intp]) -> "Table":
        return replace(self, codes=self.codes[rows], row_numbers=self.row_numbers[rows])

    def texts(self, column: int) -> NDArray[np.object_]:
        return self.lexicon.texts[self.codes[:, column]]

    def kinds(self, column: int) -> NDArray[np.uint8]:
        return self.lexicon.kinds[self.codes[:, column]]

    def values(self, column: int) -> NDArray[np.float64]:
        return self.lexicon.values[self.codes[:, column]]

    def is_distinct(self, column: int) -> bool:
        return len(np.unique(self.codes[:, column])) == len(self.codes)

    def is_mostly_numbers(self, column: int) -> bool:
        tally = np.bincount(self.kinds(column), minlength=len(Kind))
        return bool(tally[Kind.NUMBER] >= max(1, tally[Kind.TEXT] + tally[Kind.ANSWER]))

    def labels(self, column: int, role: str) -> NDArray[np.object_]:
        """The column as names, none of them blank."""
        blank = np.flatnonzero(self.codes[:, column] == BLANK)
        if len(blank):
            raise self.error(f"the {role} in {self.heading(column)} is blank; every row needs one", blank[0])
        return self.texts(column)

    def distinct_labels(self, column: int, role: str, cure: str) -> NDArray[np.object_]:
        labels = self.labels(column, role)
        first, rank = in_order_of_appearance(self.codes[:, column])
        repeats = np.flatnonzero(first[rank] != np.arange(len(rank)))
        if len(repeats):
            again = listed([labels[repeats[0]]])
            raise self.error(f"{role} {again} stands twice in {self.heading(column)}. {cure}", repeats[0])
        return labels

    def refuse(self, wrong: NDArray[np.bool_], column: int, problem: str) -> None:
        """Stop at the first row where `wrong` holds, and quote its cell."""
        if wrong.any():
            row = np.argmax(wrong)
            cell = listed([self.lexicon.texts[self.codes[row, column]]])
            raise self.error(f"{cell} in {self.heading(column)} {problem}", row)

    def numbers(self, column: int, decimal: str | None) -> NDArray[np.float64]:
        """The column's values, NaN where missing, under the one decimal mark that suits all its cells."""
        kinds, codes = self.kinds(column), self.codes[:, column]
        self.refuse(kinds > Kind.NUMBER, column, "is not a number")
        readings = {".": self.lexicon.with_point[codes], ",": self.lexicon.with_comma[codes]}
        if decimal not in (None, *readings):
            raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
        misfits = {mark: (kinds == Kind.NUMBER) & np.isnan(values) for mark, values in readings.items()}
        if decimal is None and not (misfits["."] | misfits[","]).any():
            decimal = self._customary_mark(column, (kinds == Kind.NUMBER) & (readings["."] != readings[","]))
        mark = decimal or min(misfits, key=lambda mark: misfits[mark].sum())
        self.refuse(misfits[mark], column, f"is not a number with the decimal mark {mark!r}")
        return readings[mark]

    def _customary_mark(self, column: int, two_way: NDArray[np.bool_]) -> str:
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        mark, other = (",", ".") if self.delimiter == ";" else (".", ",")
        doubtful = two_way.copy()
        doubtful[two_way] = [other in text for text in self.texts(column)[two_way]]
        self.refuse(doubtful, column, "may have decimals or thousands: pass --decimal . or --decimal ,")
        return mark

    def without_totals(self) -> "Table":
        """The table less a last row that is called a total and is one."""
        if len(self.codes) < 2 or not is_named(self.lexicon.texts[self.codes[-1, 0]], TOTAL):
            return self
        values = self.lexicon.values
        last = self.codes[-1, 1:]
        sums = np.nansum(values[self.codes[:-1, 1:]], axis=0)
        checked = (last != BLANK) & (sums != 0)
        agree = np.isclose(values[last], sums)[checked]
        if (self.lexicon.kinds[last] == Kind.TEXT).any() or 2 * agree.sum() < len(agree):
            return self
        note = f"Skipped the totals in row {self.row_numbers[-1]} of {self.source}."
        return replace(self.take(slice(-1)), notes=(*self.notes, note))
