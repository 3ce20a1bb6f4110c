"""Where a study's CPU time and memory go. Each job leaves a record beside its output, under work/."""

import json
import resource
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from buffetlab.errors import InputError
from buffetlab.files import write_text

PHASES = ("start-up", "compiling", "sampling", "statistics", "drawing")


class Clock:
    """This process's CPU time by phase. Time outside any phase, imports above all, is start-up."""

    def __init__(self) -> None:
        self._seconds = dict.fromkeys(PHASES, 0.0)
        self._open = ["start-up"]
        self._last = 0.0

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Charge the block to `name`, except what numba spends in it compiling or loading kernels."""
        from numba.core import event

        clock = self

        class Compiling(event.Listener):
            def on_start(self, _: Any) -> None:
                clock._enter("compiling")

            def on_end(self, _: Any) -> None:
                clock._leave()

        self._enter(name)
        with event.install_listener("numba:compiler_lock", Compiling()):
            yield
        self._leave()

    def save(self, output: Path, job: str) -> None:
        self._charge()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
        record = {"job": job, "seconds": self._seconds, "peak_mb": megabytes}
        write_text(output.with_suffix(".timing"), json.dumps(record))

    def _enter(self, name: str) -> None:
        self._charge()
        self._open.append(name)

    def _leave(self) -> None:
        self._charge()
        self._open.pop()

    def _charge(self) -> None:
        now = time.process_time()
        self._seconds[self._open[-1]] += now - self._last
        self._last = now


def summary(work: Path) -> str:
    """Each job's CPU time and peak memory, then each phase's share of the whole."""
    records = [json.loads(path.read_bytes()) for path in work.rglob("*.timing")]
    if not records:
        raise InputError(f"no study has run in {work.parent.resolve()}")
    records.sort(key=lambda record: -sum(record["seconds"].values()))
    width = max(len(record["job"]) for record in records)
    lines = [f"{'job':{width}}  {'CPU s':>8}  {'peak MB':>8}"]
    phases: Counter[str] = Counter()
    for record in records:
        phases.update(record["seconds"])
        lines.append(
            f"{record['job']:{width}}  {sum(record['seconds'].values()):8.1f}  {record['peak_mb']:8.0f}"
        )
    lines += ["", f"{'phase':{width}}  {'CPU s':>8}  {'share':>8}"]
    for name, seconds in [*phases.items(), ("all", phases.total())]:
        lines.append(f"{name:{width}}  {seconds:8.1f}  {seconds / phases.total():8.1%}")
    return "\n".join(lines)
