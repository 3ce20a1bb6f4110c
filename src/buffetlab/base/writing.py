"""Writing files so that nothing is lost.

One file is either whole or absent. In a folder, `Outputs` replaces only what an earlier run wrote.
"""

import hashlib
import json
import math
import os
import re
import shutil
import tempfile
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

lazy import numpy as np
lazy import pandas as pd

from buffetlab.base.errors import InputError

# Writing a file so that it is either whole or absent, and a table so that its text stays text.

# What a spreadsheet would run. A plain number such as -1.5 is safe, and so is a lone sign.
_FORMULA = re.compile(r"(?![+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)\s*[=+@-].", re.DOTALL)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path, with the same suffix, that replaces `path` once the block ends without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        for outputs, names in _recording:
            if path.absolute() in names:
                outputs._admit(names[path.absolute()], partial)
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


# The one rule for writing into a user's folder: only what an earlier run wrote may be replaced.
#
# Each command keeps a record in the folder, `.buffetlab-COMMAND.json`, with a digest of every file that it
# wrote. A file that is not on record, or has changed since, is the user's. While a command runs, each
# digest goes into a journal just before its file takes its place, so the rule holds wherever the run dies.

type Names = Iterable[str | PurePath]
type Record = dict[str, list[str]]
"""For each name, the digests that count as ours. There are two while a file is being replaced."""

_FLAG = "--force (force=True in Python)"
_MOST_NAMED = 8
_recording: list[tuple[Outputs, dict[Path, str]]] = []


def refuse_to_replace(
    paths: Iterable[Path], force: bool, inputs: Sequence[str | Path] = (), flag: str = _FLAG
) -> None:
    """Raise an InputError that names those of `paths` which exist. `force` lets ordinary files through."""
    taken = []
    for path in paths:
        above = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
        if not above.is_dir():
            raise InputError(f"{above} is not a folder, so {path} cannot be written; choose another place")
        if _is_among(path, inputs):
            raise InputError(f"{path} is an input file and would be overwritten; choose another place")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} exists and is not an ordinary file; move it, or choose another place")
        if os.path.lexists(path):
            taken.append(str(path))
    if taken and not force:
        more = f" and {len(taken) - _MOST_NAMED:,} more" if len(taken) > _MOST_NAMED else ""
        them = "it" if len(taken) == 1 else "them"
        raise InputError(
            f"{', '.join(taken[:_MOST_NAMED])}{more} would be lost. Move {them}, choose another place, or "
            f"pass {flag} to replace {them}"
        )


@dataclass(frozen=True)
class Outputs:
    """The files that one command writes below one folder. Names are relative to the folder.

    Call `check` before any work. Then write inside `writing`; or inside `recording`, in any number of
    processes, and call `finish` after them.
    """

    folder: Path
    command: str
    force: bool = False
    inputs: Sequence[str | Path] = ()
    """Never replaced or removed, even with `force`."""
    flag: str = _FLAG
    """How the user would set `force`."""

    def check(self, names: Names) -> None:
        """Raise an InputError if writing `names` would lose a user's file. Changes nothing."""
        record = self._read()
        paths = {name: self.folder / name for name in _spelled(names)}
        theirs = [path for name, path in paths.items() if not self._is_ours(name, record)]
        refuse_to_replace(theirs, self.force, self.inputs, self.flag)

    @contextmanager
    def recording(self, names: Names) -> Iterator[None]:
        """In this block, `atomic` checks each of `names` that it writes, and puts it in the journal."""
        _recording.append((self, {(self.folder / name).absolute(): name for name in _spelled(names)}))
        try:
            yield
        finally:
            _recording.pop()

    def finish(self, names: Names | None = None) -> None:
        """Fold the journal into the record.

        A run that is complete gives all its `names`, and the other files of earlier runs are removed. A run
        that failed gives none, and nothing is removed.
        """
        record = self._read()
        ours = [name for name in record if self._is_ours(name, record)]
        current = set(ours if names is None else _spelled(names))
        for name in set(ours) - current:
            (self.folder / name).unlink()
            with suppress(OSError):
                for parent in PurePath(name).parents[:-1]:
                    (self.folder / parent).rmdir()
        self._write({name: [_digest(self.folder / name)] for name in ours if name in current})
        self._journal.unlink(missing_ok=True)

    @contextmanager
    def writing(self, *, complete: bool = True) -> Iterator[Path]:
        """A scratch folder, whose files move into the folder if the block ends without error.

        Unless `complete` is false, earlier runs' files that were not written again are removed.
        """
        with tempfile.TemporaryDirectory(prefix="buffetlab-") as directory:
            scratch = Path(directory)
            yield scratch
            written = [path for path in sorted(scratch.rglob("[!.]*")) if path.is_file()]
            sources = {path.relative_to(scratch).as_posix(): path for path in written}
            self.check(sources)
            with self.recording(sources):
                for name, source in sources.items():
                    with atomic(self.folder / name) as partial:
                        shutil.copyfile(source, partial)
            self.finish(sources if complete else None)

    @property
    def _record_file(self) -> Path:
        return self.folder / f".buffetlab-{self.command}.json"

    @property
    def _journal(self) -> Path:
        return self._record_file.with_suffix(".journal")

    def _admit(self, name: str, content: Path) -> None:
        self.check([name])
        # The line break comes first, to end a line that a full disk cut short.
        with self._journal.open("a", encoding="utf-8") as journal:
            journal.write("\n" + json.dumps({"files": {name: [_digest(content)]}}))

    def _is_ours(self, name: str, record: Record) -> bool:
        path = self.folder / name
        if name not in record or path.is_symlink() or not path.is_file() or _is_among(path, self.inputs):
            return False
        return _digest(path) in record[name]

    def _read(self) -> Record:
        entries = [self._record_file.read_bytes()] if self._record_file.exists() else []
        entries += self._journal.read_bytes().splitlines() if self._journal.exists() else []
        record: Record = {}
        for entry in entries:
            # A damaged entry vouches for nothing.
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                for name, digests in json.loads(entry)["files"].items():
                    record[name] = [*record.get(name, ()), *digests]
        return {name: digests for name, digests in record.items() if _stays_inside(name)}

    def _write(self, record: Record) -> None:
        text = json.dumps({"version": 1, "files": record}, indent=1, sort_keys=True) + "\n"
        if not (self._record_file.is_file() and self._record_file.read_bytes() == text.encode()):
            write_text(self._record_file, text)


def _spelled(names: Names) -> list[str]:
    return [PurePath(name).as_posix() for name in names]


def _stays_inside(name: str) -> bool:
    return not PurePath(name).anchor and ".." not in PurePath(name).parts


def _is_among(path: Path, others: Sequence[str | Path]) -> bool:
    return path.exists() and any(os.path.exists(other) and path.samefile(other) for other in others)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


# Results as text and as JSON.

_WIDTH = 100


def sections(contents: Mapping[str, Iterable[str]]) -> str:
    """Each title over its lines, indented and wrapped. A section with no line is left out."""
    blocks = []
    for title, lines in contents.items():
        body = [
            textwrap.fill(line, _WIDTH, initial_indent="  ", subsequent_indent="      ") for line in lines
        ]
        if body:
            blocks.append("\n".join([title, *body]))
    return "\n\n".join(blocks)


def strict(value: Any) -> Any:
    """Plain data for strict JSON: a number that is not finite becomes None."""
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
