"""Comparing two out folders, and running a study from nothing to compare it with the committed one."""

import csv
import json
import math
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from buffetlab.base.errors import InputError
from buffetlab.report.folder import FIGURES, MANIFEST, REPORT, RESULTS, Folders
from buffetlab.study.run import run_study

# Naming the differences between two sets of results and figures.

# Room for another processor or maths library to round differently, and no more.
RELATIVE = 2e-5
ABSOLUTE = 1e-10
PIXEL_LEVELS = 8
PDF_POINTS = 0.01

SHOWN_PER_FILE = 5
NUMBER = re.compile(r"([-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)")
PDF_STREAM = re.compile(rb">>\s*stream\n(.*?)\nendstream", re.DOTALL)
TRUETYPE = b"\x00\x01\x00\x00\x00"


def differences(committed: Path, fresh: Path) -> list[str]:
    """A line for each difference between the results/ and figures/ of two out folders."""
    old, new = _files(committed), _files(fresh)
    lines = [f"{name}: committed, but the study does not write it" for name in sorted(old - new)]
    lines += [f"{name}: written by the study, but not committed" for name in sorted(new - old)]
    for name in sorted(old & new):
        if (committed / name).read_bytes() == (fresh / name).read_bytes():
            continue
        compare = _manifests if name == MANIFEST else BY_SUFFIX.get(name.suffix, _texts)
        try:
            found = compare(committed / name, fresh / name)
            lines += [f"{name}: {line}" for line in islice(found, SHOWN_PER_FILE)]
            if more := sum(1 for _ in found):
                lines.append(f"{name}: and {more} more")
        except (OSError, OverflowError, ValueError, csv.Error, zlib.error) as error:
            lines.append(f"{name}: differs and cannot be read ({error})")
    return lines


def provenance_changes(committed: Path, fresh: Path) -> list[str]:
    """How the two manifests differ. That may explain a difference, but is not one."""
    try:
        return list(_documents(committed / MANIFEST, fresh / MANIFEST))
    except OSError, ValueError:
        return []


def _files(out: Path) -> set[Path]:
    found = (path for folder in (RESULTS, FIGURES) for path in (out / folder).rglob("[!.]*"))
    return {path.relative_to(out) for path in found if path.is_file()} - {REPORT}


def _same_number(old: float, new: float) -> bool:
    if old % 1 == 0 and new % 1 == 0:
        return old == new
    return math.isclose(old, new, rel_tol=RELATIVE, abs_tol=ABSOLUTE) or (math.isnan(old) and math.isnan(new))


def _same_length(old: float, new: float) -> bool:
    return old == new or abs(old - new) <= PDF_POINTS


def _same_text(old: str, new: str, same: Callable[[float, float], bool] = _same_number) -> bool:
    """Whether the words are equal and the numbers among them close."""
    if old == new:
        return True
    ours, theirs = NUMBER.split(old), NUMBER.split(new)
    return ours[::2] == theirs[::2] and all(
        same(*(int(number) if number.isdigit() else float(number) for number in pair))
        for pair in zip(ours[1::2], theirs[1::2], strict=True)
    )


def _change(where: str, old: Any, new: Any) -> str:
    return f"{where}: committed {old!r}, now {new!r}"


def _tables(old: Path, new: Path) -> Iterator[str]:
    ours, theirs = (list(csv.reader(path.read_text("utf-8").splitlines(True))) or [[]] for path in (old, new))
    if ours[0] != theirs[0]:
        yield _change("columns", ours[0], theirs[0])
    elif len(ours) != len(theirs):
        yield _change("rows", len(ours) - 1, len(theirs) - 1)
    else:
        for line, (before, after) in enumerate(zip(ours, theirs, strict=True), 1):
            for column, was, now in zip(ours[0], before, after, strict=True):
                if not _same_text(was, now):
                    yield _change(f"line {line} ({', '.join(after[:3])}), {column}", was, now)


def _values(old: Any, new: Any, where: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for key in old:
            yield from _values(old[key], new[key], f"{where}/{key}")
    elif isinstance(old, dict) and isinstance(new, dict):
        yield f"{where}/: on one side only: {', '.join(sorted(old.keys() ^ new.keys()))}"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _values(*pair, f"{where}/{index}")
    elif not (_same_number(old, new) if {type(old), type(new)} <= {int, float} else repr(old) == repr(new)):
        yield _change(where, old, new)


def _documents(old: Path, new: Path) -> Iterator[str]:
    yield from _values(json.loads(old.read_bytes()), json.loads(new.read_bytes()), "")


def _manifests(old: Path, new: Path) -> Iterator[str]:
    ours, theirs = (json.loads(path.read_bytes()).get("seed") for path in (old, new))
    yield from _values(ours, theirs, "seed")


def _texts(old: Path, new: Path) -> Iterator[str]:
    ours, theirs = (path.read_text("utf-8").splitlines() for path in (old, new))
    if len(ours) != len(theirs):
        yield _change("lines", len(ours), len(theirs))
        return
    for line, (before, after) in enumerate(zip(ours, theirs, strict=True), 1):
        if not _same_text(before, after):
            yield _change(f"line {line}", before, after)


def _pixels(old: Path, new: Path) -> Iterator[str]:
    ours, theirs = (np.asarray(Image.open(path).convert("RGBA"), dtype=np.int16) for path in (old, new))
    if ours.shape != theirs.shape:
        yield _change("height and width", ours.shape[:2], theirs.shape[:2])
    elif changed := np.count_nonzero(np.abs(ours - theirs).max(axis=2) > PIXEL_LEVELS):
        yield f"{changed} pixels differ"


def _drawings(old: Path, new: Path) -> Iterator[str]:
    if not _same_text(_drawing_commands(old), _drawing_commands(new), _same_length):
        yield "the drawing differs"


def _drawing_commands(pdf: Path) -> str:
    """A PDF has no pixels to compare. Its font files are left out: each fontTools release trims them anew."""
    streams = map(zlib.decompress, PDF_STREAM.findall(pdf.read_bytes()))
    words = (word for stream in streams if not stream.startswith(TRUETYPE) for word in stream.split())
    return b" ".join(words).decode("latin-1")


BY_SUFFIX = {".csv": _tables, ".json": _documents, ".png": _pixels, ".pdf": _drawings}


# Running a study from nothing and holding it against the committed results.


def reproduce(committed: Path, config: Path, cores: int) -> bool:
    """Print what differs, and return whether the study passed and nothing does."""
    _require_results(committed)
    scratch = Path(tempfile.mkdtemp(prefix="buffetlab-reproduce-"))
    compile_afresh = {**os.environ, "NUMBA_CACHE_DIR": str(scratch / "compiled")}
    status = run_study(scratch, config, cores, ["--quiet", "rules"], env=compile_afresh)
    # A study that a verdict fails has still written all its files.
    if Folders(scratch).results.is_dir() and matches(committed, scratch) and status == 0:
        shutil.rmtree(scratch)
        return True
    print(f"{'The study failed' if status else 'Not reproduced'}. The new run is kept in {scratch}")
    return False


def matches(committed: Path, fresh: Path) -> bool:
    """Print what differs between two out folders, and return whether nothing does."""
    _require_results(committed)
    _require_results(fresh)
    for line in provenance_changes(committed, fresh):
        print(f"note: manifest {line}")
    found = differences(committed, fresh)
    print("\n".join(f"DIFFERS {line}" for line in found) or "Every table and figure matches.")
    return not found


def _require_results(out: Path) -> None:
    if not Folders(out).results.is_dir():
        raise InputError(f"{Folders(out).results} does not exist, so there is nothing to compare")
