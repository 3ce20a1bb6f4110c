"""What a user's code really loaded and read in a job, so that a change to any of it reruns that job.

Import statements cannot tell. So a job notes each file in a log beside its output, with a digest taken at
first sight, and the next plan trusts that output only while the log `holds`.
"""

import hashlib
import json
import os
import sys
import sysconfig
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import filterfalse, pairwise
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from buffetlab.base.fingerprints import INSTALLED, PACKAGE

SUFFIX = ".reads"
# Python's audit events whose first argument is a file or folder that is about to be read.
READING = {"open", "os.listdir", "os.scandir", "ctypes.dlopen"}
# An import lists every folder on the path, and a library reads its own settings as it loads.
OWN_READING = {__name__, "importlib._bootstrap", "importlib.metadata"}
STANDARD = Path(sysconfig.get_path("stdlib"))
# These change by themselves: the system's own state, and the caches of Python and numba.
VOLATILE = tuple(map(Path, ("/proc", "/sys", "/dev")))
CACHES = {".nbi", ".nbc"}
# In a log, in place of a digest: the job wrote this file itself.
WRITTEN = "written"
# A call that has been given this many names of no file is taken to be about other text.
MOST_MISSES = 20
# An identifier of sys.monitoring that no debugger, profiler or coverage tool claims.
TOOL = 4


def holds(log: Path, home: Path) -> bool:
    """Whether every file in the log is as the job found it. Paths start at `home`, the config's folder."""
    try:
        entries = dict(map(json.loads, log.read_bytes().splitlines()))
    except ValueError:
        return False
    return all(found == WRITTEN or _state(home / name) == found for name, found in entries.items())


@contextmanager
def logged(
    log: Path, modules: Iterable[str], outputs: Sequence[Path], inherited: Iterable[Path] = ()
) -> Iterator[None]:
    """Log what users' code reads, but for the folders `outputs`. It can be used once in a process.

    `modules` count as users' even if they are installed. The log starts with those that are `inherited`.
    """
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_bytes(b"".join(path.read_bytes() for path in inherited))
    watch = _Watch(log, frozenset(module.partition(".")[0] for module in modules), outputs)
    sys.monitoring.use_tool_id(TOOL, "buffetlab")
    sys.monitoring.register_callback(TOOL, sys.monitoring.events.CALL, watch.call)
    sys.addaudithook(watch.event)
    try:
        yield
    finally:
        watch.finish()


class _Watch:
    """Each sighting is appended at once, so that forks add theirs. A later line on a file overrules one."""

    def __init__(self, log: Path, named: frozenset[str], outputs: Sequence[Path]) -> None:
        self.log, self.home, self.named = log, Path.cwd(), named
        self.ignored = (*outputs, *VOLATILE)
        self.seen: dict[Path, int | None] = {}
        """When each had last been changed, at first sight."""
        self.read: set[Path] = set()
        """Those that were read as they then stood, and so are no product of this job."""
        self.wrote: set[Path] = set()
        self.misses: Counter[tuple[CodeType, int]] = Counter()
        self.is_theirs = cache(self._is_theirs)

    def event(self, name: str, arguments: tuple[Any, ...]) -> None:
        if name == "exec" and isinstance(code := arguments[0], CodeType) and self.is_theirs(code.co_filename):
            self._use(code.co_filename)
            self._follow(code)
        elif name in READING and self._is_asked_by_user(sys._getframe(1)):
            is_writing = name == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC)
            self._use("." if arguments[0] is None else arguments[0], bool(is_writing))

    def call(self, code: CodeType, offset: int, function: object, first: object) -> object:
        """Compiled libraries and other programs open files unseen, but are handed their names."""
        names = first[:MOST_MISSES] if isinstance(first, list | tuple) else [first]
        paths = [name for name in names if isinstance(name, str | os.PathLike) and name != ""]
        for path in filterfalse(os.path.isdir, paths):
            self._see(path)
        self.misses[code, offset] += not any(map(os.path.isfile, paths))
        return sys.monitoring.DISABLE if self.misses[code, offset] > MOST_MISSES else None

    def finish(self) -> None:
        # A compiled module is never executed as code.
        for module in list(sys.modules.values()):
            if isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str):
                self._use(file)
        for path in [path for path, first in self.seen.items() if _changed_at(path) != first]:
            if path not in self.read or not path.exists():
                self._append(path, WRITTEN)
            elif path in self.wrote:
                self._append(path, _digest(path))

    def _follow(self, constant: object) -> None:
        """Watch the calls in a user's code, and see the files that it names outright."""
        if isinstance(constant, CodeType):
            sys.monitoring.set_local_events(TOOL, constant, sys.monitoring.events.CALL)
            self._follow(constant.co_consts)
        elif isinstance(constant, tuple | frozenset):
            for each in constant:
                self._follow(each)
        elif isinstance(constant, str) and os.path.isfile(constant):
            self._see(constant)

    def _is_asked_by_user(self, frame: FrameType | None) -> bool:
        while frame and not self.is_theirs(frame.f_code.co_filename):
            if frame.f_globals.get("__name__") in OWN_READING:
                return False
            frame = frame.f_back
        # A thread may run a library's function for the user, with no frame of theirs.
        return frame is not None or threading.current_thread() is not threading.main_thread()

    def _is_theirs(self, file: str) -> bool:
        if file.startswith("<") or (path := Path(file)).is_relative_to(PACKAGE):
            return False
        if installed := [name for folder, name in pairwise(path.parts) if folder in INSTALLED]:
            return installed[-1].partition(".")[0] in self.named
        return not path.is_relative_to(STANDARD)

    def _use(self, name: Any, is_writing: bool = False) -> None:
        if (path := self._see(name)) is None:
            return
        if is_writing and path not in self.wrote:
            self.wrote.add(path)
            if path not in self.read:
                self._append(path, WRITTEN)
        elif path not in self.wrote and _changed_at(path) == self.seen[path]:
            self.read.add(path)

    def _see(self, name: Any) -> Path | None:
        """None for what is no file of the user's, such as a file descriptor."""
        try:
            path = Path(os.path.abspath(os.fsdecode(name)))
        except TypeError, ValueError:
            return None
        if path not in self.seen:
            is_cache = path.suffix in CACHES or "__pycache__" in path.parts
            if is_cache or any(map(path.is_relative_to, self.ignored)) or not self.is_theirs(str(path)):
                return None
            self.seen[path] = _changed_at(path)
            self._append(path, _digest(path))
        return path

    def _append(self, path: Path, found: str | None) -> None:
        with self.log.open("a", encoding="utf-8") as log:
            log.write(json.dumps([os.path.relpath(path, self.home), found]) + "\n")


def _changed_at(path: Path) -> int | None:
    with suppress(OSError, ValueError):
        return path.stat().st_mtime_ns
    return None


def _digest(path: Path) -> str | None:
    """Of a file's content or a folder's names. None if it is neither, or cannot be read."""
    with suppress(OSError, ValueError):
        if path.is_dir():
            return hashlib.sha256(repr(sorted({*os.listdir(path)} - {"__pycache__"})).encode()).hexdigest()
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


_state = cache(_digest)
"""Many jobs read the same files, and a plan is made at one moment."""
