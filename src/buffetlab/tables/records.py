"""From a file to rows of cells: its text, gzipped or in a workbook, and the splitting of that text."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from openpyxl import load_workbook
lazy from openpyxl.worksheet.formula import ArrayFormula, DataTableFormula

from buffetlab.base.errors import InputError, listed
from buffetlab.numerics.parallel import progress_bar
from buffetlab.tables.table import DELIMITERS, Codes, Lexicon, Rows, Table, interpret, spelled

# The text of a file, gzipped or not, or of a sheet in a workbook.

MAX_BYTES = 10**9
# A sheet may span this many cells, and this many more for each that holds anything.
_FREE_CELLS, _CELLS_PER_FILLED = 5 * 10**6, 100
FIRST_SHEET = ""
"""In place of a sheet's name, which cannot be empty: the first that holds cells."""
_BIOM = "a BIOM file. Give the table that `biom convert -i FILE -o table.tsv --to-tsv` writes"
_VCF = (
    "a VCF file, whose cells are genotypes. Give a MAF file, or a table with a row for each sample and each "
    "variant that it carries"
)
_OTHER_SUFFIXES = {
    r"biom": _BIOM,
    r"qza": "a QIIME 2 archive. Run `qiime tools export`, then `biom convert --to-tsv`, and give that table",
    r"zip|tar|tgz|bz2|xz|zst|7z": "an archive that is not read. Unpack it, and give the table inside",
    r"xls|xlsb|ods|numbers|rds|rda|rdata|parquet|h5": "of a kind that is not read. Save it as CSV",
}
_OTHER_OPENINGS = {
    r"##fileformat=VCF|#CHROM\tPOS": _VCF,
    r'(?s)\{\s*".*(Biological Observation Matrix|"matrix_type"|"rows")': _BIOM,
    r'[\[\s]*\{\s*"[^"]*"\s*:': "JSON. Give a table, such as CSV",
}


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def read_text(path: Path, encoding: str | None = None, sheet: str | None = None) -> str:
    _check_size(path, path.stat().st_size)
    if is_workbook(path):
        return _sheet_text(path, sheet)
    if sheet is not None:
        raise InputError(f"{path} is not an xlsx workbook, so --sheet has no meaning")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        if opener is gzip.open:
            # Seeking unpacks it and keeps nothing.
            with gzip.open(path) as packed:
                _check_size(path, packed.seek(MAX_BYTES + 1))
        with opener(path, "rt", encoding=encoding or "utf-8") as file:
            text = file.read(MAX_BYTES + 1).removeprefix("\ufeff")
        if "\0" in text:
            raise UnicodeError
    except LookupError as error:
        raise InputError(f"--encoding {encoding!r} is not known; examples are cp1252 and utf-16") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file ({error})") from error
    except UnicodeError as error:
        _refuse_other_formats(path, _OTHER_SUFFIXES, path.suffix[1:].lower())
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text. Name its encoding: --encoding cp1252 for a Western "
            "Windows CSV, --encoding utf-16 for Excel's 'Unicode text'. A gzipped file's name must end in .gz"
        ) from error
    _check_size(path, len(text))
    _refuse_other_formats(path, _OTHER_OPENINGS, text[:2000])
    return text


def _refuse_other_formats(path: Path, formats: dict[str, str], mark: str) -> None:
    for pattern, what in formats.items():
        if re.match(pattern, mark):
            raise InputError(f"{path} is {what}")


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} is too large: the limit is {MAX_BYTES / 1e9:g} GB, unpacked. Use the long layout "
            "without zero counts, or pass a sparse matrix to buffetlab.fit"
        )


def _sheet_text(path: Path, sheet: str | None) -> str:
    """As tab-separated text, so that titles and footnotes are found by the same rules as in a file."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(part.file_size for part in archive.infolist()))
        with closing(load_workbook(path, read_only=True, keep_links=False)) as book:
            name = _chosen_sheet(path, book, sheet)
            rows = _rows(path, book[name])
        if any(map(_is_formula, chain.from_iterable(rows.values()))):
            rows = _computed(path, name, rows)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part provokes.
        raise InputError(
            f"{path} is not an xlsx workbook, is damaged, or has a password ({error})"
        ) from error
    width, text = max(map(len, rows.values()), default=0), io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for number in range(1, max(rows, default=0) + 1):
        cells = ["" if cell is None else spelled(cell) for cell in rows.get(number, ())]
        writer.writerow(cells and cells + [""] * (width - len(cells)))
    return text.getvalue()


def _chosen_sheet(path: Path, book: Any, sheet: str | None) -> str:
    tabs = {str(k): name for k, name in enumerate(book.sheetnames, 1)} | {
        name: name for name in book.sheetnames
    }
    if sheet in tabs or (not sheet and len(book.sheetnames) == 1):
        return str(tabs[sheet or "1"])
    filled = [each.title for each in book.worksheets if _rows(path, each, 100)] or book.sheetnames[:1]
    if sheet == FIRST_SHEET or (sheet is None and len(filled) == 1):
        return str(filled[0])
    raise InputError(f"{path} has the sheets {listed(book.sheetnames, 12)}; choose one with --sheet")


def _rows(path: Path, sheet: Any, last: int | None = None) -> dict[int, Sequence[Any]]:
    """Those that hold anything, by their numbers."""
    # A sheet may declare itself far larger than it is, and every row would be padded to that.
    sheet.reset_dimensions()
    rows, width, allowed = {}, 0, _FREE_CELLS
    for number, row in enumerate(sheet.iter_rows(max_row=last, values_only=True), 1):
        if filled := len(row) - row.count(None):
            end = len(row) - next(k for k, cell in enumerate(reversed(row)) if cell is not None)
            rows[number], width = row[:end], max(width, end)
            allowed += _CELLS_PER_FILLED * filled
        if len(rows) * width > allowed:
            raise InputError(
                f"{path} spans over {_FREE_CELLS:,} cells, and hardly any holds anything. Delete those that "
                "stray far from the table, or save it as CSV"
            )
    return rows


def _is_formula(cell: Any) -> bool:
    return (
        cell.startswith("=") if isinstance(cell, str) else isinstance(cell, ArrayFormula | DataTableFormula)
    )


def _computed(path: Path, name: str, rows: dict[int, Sequence[Any]]) -> dict[int, Sequence[Any]]:
    """With the values that were stored for the formulas. A program that only writes workbooks stores none."""
    with closing(load_workbook(path, read_only=True, keep_links=False, data_only=True)) as book:
        book[name].reset_dimensions()
        for number, cells in enumerate(book[name].iter_rows(), 1):
            for written, cell in zip(rows.get(number, ()), cells, strict=False):
                if cell.value is None and cell.data_type != "str" and _is_formula(written):
                    raise InputError(
                        f"{path}, cell {cell.coordinate}: its formula has never been computed. Open the "
                        "workbook in a spreadsheet program and save it"
                    )
            if number in rows:
                rows[number] = [cell.value for cell in cells[: len(rows[number])]]
    return rows


# Splitting text into rows of cells, with pandas' parser.

COMMENT = ("# ", "##", "sep=")
_HEAD = 5000
"""Cells enough to pass the titles and headings, which are longer than the cells below them."""
_CHUNK = 1 << 17
"""Cells, or characters, at a time: few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Records:
    """The rows that are not blank, of any lengths, end to end."""

    source: str
    delimiter: str
    lexicon: Lexicon
    cells: Codes
    starts: Rows
    widths: Rows
    row_numbers: Rows
    opens_with_prose: bool = False
    """Whether the first line has a space after a comma, as a sentence would, and the next has none."""
    notes: tuple[str, ...] = ()

    def row(self, index: int) -> Codes:
        return self.cells[self.starts[index] : self.starts[index] + self.widths[index]]

    def texts(self, index: int) -> list[str]:
        """The row's cells, up to the last that is not blank."""
        return self.lexicon.texts(np.trim_zeros(self.row(index), "b"))

    def table(self, rows: Rows, names: list[str]) -> Table:
        """Those rows under those headings, cut or padded with blanks to fit."""
        codes, widths = np.empty((len(rows), len(names)), np.int32, order="F"), self.widths[rows]
        starts, step = self.starts[rows], 1 + _CHUNK // (len(rows) + 1)
        for j in range(0, len(names), step):
            block = codes.T[j : j + step]
            self.cells.take(starts + np.arange(j, j + len(block))[:, None], mode="clip", out=block)
        short = np.flatnonzero(widths < len(names))
        codes[short] *= np.arange(len(names)) < widths[short, None]
        numbers, notes = self.row_numbers[rows], list(self.notes)
        return Table(self.source, tuple(names), codes, self.lexicon, numbers, widths, self.delimiter, notes)

    def follows_gap(self, index: int) -> bool:
        return bool(self.row_numbers[index] - self.row_numbers[index - 1] > 1)


def split(text: str, source: str, ragged: bool = False) -> Records:
    """The rows of `text`. Its delimiter splits most lines evenly or, if they may be `ragged`, at all."""
    opening = [line[0] for line in islice(re.finditer(r"(?m)^.*\S.*", text), 200)]
    while len(opening) > 20 and sum(map(len, opening)) > 1 << 18:
        del opening[max(20, len(opening) // 2) :]
    delimiter = _ragged_delimiter(opening) if ragged else _delimiter(opening)
    text = text if text.endswith("\n") else text + "\n"
    if delimiter == " ":
        text = re.sub("  +", " ", f"\n{text}").replace(" \n", "\n").replace("\n ", "\n")[1:]
    head = _HEAD + 2 * max((line.count(delimiter) for line in opening), default=0)
    parse = partial(_parse, text, source, delimiter, head)
    try:
        records, quoted = parse(csv.QUOTE_MINIMAL)
        stray = _swallowed_rows(text, records, quoted, ragged)
    except pd.errors.ParserError:
        line = text.count("\n", 0, text.rfind('"')) + 1
        records, quoted, stray = None, [delimiter], f"{source}, line {line}: a quotation mark is never closed"
    if delimiter == "\t" and any("\t" in cell for cell in quoted):
        # Many programs write tab-separated text with no quoting at all.
        plain, _ = parse(csv.QUOTE_NONE)
        if records is None or np.bincount(plain.widths).max() > np.bincount(records.widths).max():
            return replace(
                plain, notes=(f"{source} has stray quotation marks: each line was read as a row.",)
            )
    if stray or records is None:
        raise InputError(stray)
    prose = delimiter == "," and [", " in line for line in opening[:2]] == [True, False]
    return replace(records, opens_with_prose=prose)


class _Column(io.TextIOBase):
    """The text as one long column of cells, in which the last of each row keeps its line break.

    So rows may be of any lengths, and to pandas 100,000 columns cost no more than two.
    """

    def __init__(self, text: str, delimiter: str) -> None:
        pieces = (text[start : start + _CHUNK].replace("\1", "") for start in range(0, len(text), _CHUNK))
        self.pieces = (piece.replace("\n", f"\n{delimiter}") for piece in pieces if piece)

    def read(self, size: int | None = -1) -> str:
        return next(self.pieces, "")


def _parse(text: str, source: str, delimiter: str, head: int, quoting: int) -> tuple[Records, list[str]]:
    """The records, and the cells that hold a delimiter or a line break."""
    dialect: dict[str, Any] = {"sep": "\1", "lineterminator": delimiter, "quoting": quoting, "names": [0]}
    dialect |= {"skipinitialspace": True, "skip_blank_lines": False, "na_filter": False, "low_memory": False}
    codes, raw = _coded(lambda **how: pd.read_csv(_Column(text, delimiter), **dialect, **how), head)
    ends = np.flatnonzero(np.fromiter(map(str.endswith, raw, repeat("\n")), bool).take(codes)) + 1
    ends, quoted = ends.astype(np.int32), []
    if '"' in text:
        raw = [cell.removesuffix("\n").replace(f"\n{delimiter}", "\n") for cell in raw]
        quoted = [cell for cell in raw if delimiter in cell or "\n" in cell]
    lexicon, recode = interpret([cell.strip('" ') for cell in raw] if quoting == csv.QUOTE_NONE else raw)
    codes, starts = recode.take(codes), np.insert(ends[:-1], 0, 0)
    if not (filled := np.logical_or.reduceat(codes != 0, starts)).any():
        raise InputError(f"{source} is empty")
    numbers, widths = np.arange(1, len(ends) + 1, dtype=np.int32), ends - starts
    return Records(source, delimiter, lexicon, codes, starts[filled], widths[filled], numbers[filled]), quoted


def _coded(read: Callable[..., Any], head: int) -> tuple[Codes, list[str]]:
    """Each cell's code, and their texts. Below the `head`, only distinct cells become Python strings."""
    raw = read(dtype=object, nrows=head + 1)[0].tolist()
    if len(raw) <= head:
        return np.arange(len(raw), dtype=np.int32), raw
    longest = max(len(cell.encode()) for cell in raw[head // 2 :])
    dtypes = [*[f"S{size}" for size in (8, 16, 24, 32, 48) if size > longest][:2], "O"]
    codes, cells = next(filter(None, (_coded_as(read, head, dtype) for dtype in dtypes)))
    texts = cells.tolist() if cells.dtype == object else b"\0".join(cells.tolist()).decode().split("\0")
    return np.concatenate([np.arange(len(texts), len(texts) + head, dtype=np.int32), codes]), texts + raw[
        :head
    ]


def _coded_as(read: Callable[..., Any], head: int, dtype: str) -> tuple[Codes, NDArray[Any]] | None:
    """The cells below the head, factorized a chunk at a time and then together."""
    blocks, found, size = [], [], 0
    with read(dtype=dtype, chunksize=_CHUNK) as reader, progress_bar(0, "reading cells") as bar:
        reader.get_chunk(head)
        for chunk in reader:
            if not (coded := _factorize(chunk[0].to_numpy(dtype))):
                return None
            blocks.append(coded[0] + size)
            found.append(coded[1])
            size += len(coded[1])
            bar.update(len(chunk))
    cells = np.concatenate(found)
    del found
    merged = _factorize(cells)
    return merged and (np.concatenate([merged[0].take(block) for block in blocks]), merged[1])


def _factorize(cells: NDArray[Any]) -> tuple[Codes, NDArray[Any]] | None:
    """None if a cell may have been cut to the array's width."""
    if cells.dtype == object:
        codes, distinct = pd.factorize(cells)
        return codes.astype(np.int32), distinct
    words = cells.view(np.uint64).reshape(len(cells), -1)
    # By eight bytes at a time, since pandas would make a Python string of each cell.
    codes, keys = pd.factorize(words[:, 0], size_hint=len(words) // 4)
    for word in words.T[1:]:
        if word.any():
            own, values = pd.factorize(word)
            codes, keys = pd.factorize(codes * len(values) + own, size_hint=len(keys))
    example = np.empty(len(keys), np.intp)
    example[codes] = np.arange(len(codes))
    distinct = cells.take(example)
    filled = distinct.view(np.uint8)[cells.itemsize - 1 :: cells.itemsize].any()
    return None if filled else (codes.astype(np.int32), distinct)


def _swallowed_rows(text: str, records: Records, quoted: list[str], ragged: bool) -> str | None:
    """Two stray quotation marks make one cell of all the rows between them."""
    if not (tall := [cell for cell in quoted if "\n" in cell]):
        return None
    mark, width = records.delimiter, int(np.bincount(records.widths).argmax())
    # A comma before a space is prose, unless that is how the file is written.
    prose = f"{mark} " if width > 2 and 2 * text.count(f"{mark} ") < text.count(mark) else "\0"
    for cell in tall:
        first, *middle, last = (line.count(mark) - line.count(prose) for line in cell.split("\n"))
        if ragged or max([first + last, *middle]) >= max(width - 1, 1):
            line = text.count("\n", 0, max(0, text.find(cell[:200]))) + 1
            return f"{records.source}, line {line}: {cell[:40]!r} spans rows after a stray quotation mark"
    return None


def _ragged_delimiter(lines: list[str]) -> str:
    lines = [re.sub(r'"[^"]*"', "", line) for line in lines]
    found = {mark: sum(mark in line for line in lines if not line.startswith("#")) for mark in DELIMITERS}
    best = max("\t;,|", key=found.__getitem__)
    return best if found[best] or not found[" "] else " "


def _delimiter(lines: list[str]) -> str:
    """The one that splits most lines into equally many cells. Titles and decimals mislead csv.Sniffer."""
    # A column of numbers such as 9,17 under a heading with no comma is one column.
    numeric = [bool(re.fullmatch(r"\s*[+-]?[\d.]+(,\d+)?\s*", line)) for line in lines]
    if 2 * sum(numeric) > len(lines) and not re.search('[\t;|"]', "".join(lines)):
        first = numeric.index(True)
        if first and "," not in lines[first - 1]:
            return "\t"
    agreeing: dict[str, tuple[int, int]] = {}
    for mark in DELIMITERS:
        if mark == " " and 2 * max(agreeing.values())[0] >= len(lines):
            break
        cut = [re.sub(f'(?<![^ {mark}])"[^"]*"', "q", line) if '"' in line else line for line in lines]
        widths = Counter(len(line.split()) if mark == " " else line.count(mark) + 1 for line in cut)
        rows, width = max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))
        agreeing[mark] = (0, 0) if mark == " " and rows <= widths[1] else (rows, width)
    # A title must not hand the choice to decimal commas, which then split as evenly. But a lineage's
    # semicolons, which the header lacks, split fewer lines into fewer cells.
    most, cells = max(agreeing.values())
    fair = [mark for mark, (n, width) in agreeing.items() if n >= (0.7 if width >= cells else 1) * most]
    return fair[0] if most else ","
