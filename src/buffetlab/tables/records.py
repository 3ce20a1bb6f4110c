"""Splitting a text file into rows of cells."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from buffetlab.errors import InputError
from buffetlab.parallel import progress_bar
from buffetlab.tables.table import BLANK, Codes, Lexicon, interpret

MAX_BYTES = 10**9
DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_BLOCK = 1 << 18
_ROWS_HELD = 200
"""Many more live rows than this keep waking the garbage collector."""
_END = "\0end"
"""A last row of our own. An open quotation mark swallows it, where csv would say nothing."""
_NOT_TEXT = "is not UTF-8 text. Save it as 'CSV UTF-8'; unpack it first if it is compressed"


@dataclass(frozen=True)
class Records:
    """The rows that are not blank, of any lengths, end to end."""

    source: str
    delimiter: str
    lexicon: Lexicon
    cells: Codes
    starts: NDArray[np.intp]
    widths: NDArray[np.intp]
    row_numbers: NDArray[np.intp]
    opens_with_prose: bool
    """Whether the first line has a space after a comma, as a sentence would, and the next has none."""

    def row(self, index: int) -> Codes:
        return self.cells[self.starts[index] : self.starts[index] + self.widths[index]]

    def texts(self, index: int) -> list[str]:
        """The row's cells, up to the last that is not blank."""
        return list(self.lexicon.texts[np.trim_zeros(self.row(index), "b")])

    def follows_gap(self, index: int) -> bool:
        return bool(self.row_numbers[index] - self.row_numbers[index - 1] > 1)


def read_records(path: Path) -> Records:
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise InputError(
            f"{path} has {size / 1e9:.1f} GB, and the limit is {MAX_BYTES / 1e9:g} GB. Use the long layout "
            "without zero counts, or pass a sparse matrix to buffetlab.fit"
        )
    known: defaultdict[str, int] = defaultdict(count().__next__)
    blocks, lengths = [], list[int]()
    try:
        with path.open(encoding="utf-8-sig") as file:
            head = file.readlines(_BLOCK) + list(islice(file, 20))
            if any("\0" in line for line in head):
                raise InputError(f"{path} {_NOT_TEXT}")
            opening = [line for line in head if line.strip()][:200]
            delimiter = _delimiter(opening)
            rows = _split(chain(head, _lines(file, size), [_END]), delimiter)
            while block := list(islice(rows, min(1 + len(head) // 10, _ROWS_HELD))):
                lengths += map(len, block)
                blocks.append(np.fromiter(map(known.__getitem__, chain.from_iterable(block)), np.int32))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} {_NOT_TEXT}") from error
    except csv.Error as error:
        raise InputError(f"{path}: {error}. Look for a quotation mark that is never closed") from error

    lexicon, recode = interpret(known)
    cells, widths = recode[np.concatenate(blocks)], np.array(lengths)
    if lexicon.texts[cells[-1]] != _END:
        raise InputError(f"{path}, row {len(widths)}: a quotation mark is never closed")
    rows_used = np.flatnonzero(widths)
    starts = (np.cumsum(widths) - widths)[rows_used]
    kept = np.flatnonzero(np.logical_or.reduceat(cells != BLANK, starts))[:-1]
    if not len(kept):
        raise InputError(f"{path} is empty")
    prose = delimiter == "," and [", " in line for line in opening[:2]] == [True, False]
    rows_kept = rows_used[kept]
    return Records(
        str(path), delimiter, lexicon, cells, starts[kept], widths[rows_kept], rows_kept + 1, prose
    )


def _lines(file: TextIO, size: int) -> Iterator[str]:
    with progress_bar(size, "reading") as bar:
        while lines := file.readlines(_BLOCK):
            bar.update(_BLOCK)
            yield from lines


def _split(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(
        map(str.strip, lines) if delimiter == " " else lines, delimiter=delimiter, skipinitialspace=True
    )


def _delimiter(lines: list[str]) -> str:
    """The one that splits most lines into equally many cells. Titles and decimals mislead csv.Sniffer."""
    # A column of numbers such as 9,17 under a heading with no comma is one column.
    numeric = [bool(re.fullmatch(r"\s*[+-]?[\d.]+(,\d+)?\s*", line)) for line in lines]
    if any(numeric) and not any(mark in "".join(lines) for mark in '\t;|"'):
        first = numeric.index(True)
        if first and "," not in lines[first - 1] and sum(numeric) > len(lines) / 2:
            return "\t"
    agreeing: dict[str, int] = {}
    for delimiter in DELIMITERS:
        if delimiter == " " and 2 * max(agreeing.values()) >= len(lines):
            break
        try:
            widths = Counter(map(len, _split(iter(lines), delimiter)))
        except csv.Error:
            widths = Counter()
        most = max((rows for width, rows in widths.items() if width > 1), default=0)
        agreeing[delimiter] = 0 if delimiter == " " and most <= widths[1] else most
    # A title or a stray line must not hand the choice to decimal commas, which then split as evenly.
    best = max(agreeing.values())
    return next(mark for mark, rows in agreeing.items() if rows >= 0.7 * best) if best else ","
