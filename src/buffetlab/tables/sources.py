"""The text of a file, gzipped or not, or of a sheet in a workbook."""

import gzip
import re
import zipfile
import zlib
from pathlib import Path

import pandas as pd

from buffetlab.base.errors import InputError
from buffetlab.tables.cells import spelled
from buffetlab.tables.presence import listed

MAX_BYTES = 10**9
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
        book = pd.ExcelFile(path, engine="openpyxl")
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"{path} is not an xlsx workbook, or has a password ({error})") from error
    with book:
        names = [
            name for name in book.sheet_names if not pd.read_excel(book, name, header=None, nrows=100).empty
        ]
        choices = {str(k): name for k, name in enumerate(names, 1)} | {name: name for name in names}
        if not names:
            return ""
        if (sheet is None and len(names) > 1) or (sheet or "1") not in choices:
            raise InputError(f"{path} has the sheets {listed(names, 12)}; choose one with --sheet")
        cells = pd.read_excel(book, choices[sheet or "1"], header=None, dtype=object, na_filter=False)
    return cells.map(spelled).to_csv(sep="\t", header=False, index=False, lineterminator="\n")
