"""One run at a time in an out folder."""

from filelock import BaseFileLock, FileLock, Timeout

from buffetlab.errors import InputError
from buffetlab.study.folders import Folders


def claim(folders: Folders) -> BaseFileLock:
    """Lock the folder for as long as the result is kept, and clear what a killed run left half-written.

    The system frees this lock when its process dies, whereas Snakemake's own would need `--unlock`.
    """
    folders.work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folders.work / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"another run is writing to {folders.out.resolve()}. "
            "Wait for it to end, or choose another folder with --config outdir=DIR"
        ) from None
    for folder in (folders.results, folders.figures, folders.work):
        for partial in folder.rglob(".partial-*"):
            partial.unlink(missing_ok=True)
    return lock
