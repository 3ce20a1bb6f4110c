"""Writing a file so that it is either whole or absent, and a table so that its text stays text."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import pandas as pd

# What a spreadsheet would run. A plain number such as -1.5 is safe, and so is a lone sign.
_FORMULA = re.compile(r"(?![+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)\s*[=+@-].", re.DOTALL)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path, with the same suffix, that replaces `path` once the block ends without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def csv_text(table: pd.DataFrame, **options: Any) -> str:
    """The table as CSV, with an apostrophe before each cell or heading that a spreadsheet would run.

    The index is left out. `options` go to `DataFrame.to_csv`.
    """
    safe = table.rename(columns=_inert)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind in "OSU":
            safe.isetitem(position, table.iloc[:, position].astype(object).map(_inert).to_numpy())
    return safe.to_csv(index=False, lineterminator="\n", **options)


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    # The csv module leaves a bare carriage return unquoted, where it would start a row.
    cell = re.sub(r"\r\n?", "\n", cell)
    return f"'{cell}" if _FORMULA.match(cell) else cell
