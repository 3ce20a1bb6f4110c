"""Running a study from nothing and holding it against the committed results."""

import os
import shutil
import tempfile
from pathlib import Path

from buffetlab.base.errors import InputError
from buffetlab.study.compare import differences, provenance_changes
from buffetlab.study.folders import Folders
from buffetlab.study.launch import run_study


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
