"""What a row of the benchmark is, and how calls and commands are timed."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

SECONDS_PER_TIMING = 0.25
COMPILED = 75
"""The exit status of a row that had to compile, which would have counted towards its memory."""
_MAXRSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10

# A child's peak memory starts from its parent's, so a command is started by a bare interpreter.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print([time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss])
sys.exit(status)
"""


@dataclass(frozen=True)
class Result:
    seconds: float
    peak_mb: float
    ratio: float | None = None
    """Speed as a multiple of that of `against`."""
    against: str = ""
    over_random: float | None = None
    """Time as a multiple of that of drawing the random numbers alone."""
    target: str = ""
    met: bool | None = None
    note: str = ""

    def beside(self, against: str, seconds: float, at_least: float | None = None) -> Result:
        result = replace(self, against=against, ratio=seconds / self.seconds)
        return (
            result.judged(f"{round(at_least, 2):g}×", seconds >= at_least * self.seconds)
            if at_least
            else result
        )

    def above(self, random_seconds: float) -> Result:
        return replace(self, over_random=self.seconds / random_seconds)

    def judged(self, target: str, met: bool | None) -> Result:
        """With one more target, which is None if it could not be measured."""
        both = met if not self.target else self.met and met
        return replace(self, target="; ".join(filter(None, [self.target, target])), met=both)

    def noting(self, note: str) -> Result:
        return replace(self, note="; ".join(filter(None, [self.note, note])))

    def per(self, count: int) -> Result:
        return replace(self, seconds=self.seconds / count)


@dataclass(frozen=True)
class Bench:
    """The settings of a run, and its stopwatch."""

    scratch: str
    rscript: str | None
    peers: list[str]
    galaxies: str | None
    groceries: str | None
    study: str
    cpu_time: bool
    restart_if_compiled: bool = True

    def path(self, name: str) -> Path:
        return Path(self.scratch, name)

    def time(self, call: Callable[[int], Any], *, wall: bool = False) -> float:
        """The mean time of `call(seed)` over seeds 0, 1, …; one call if it takes long."""
        clock = time.process_time if self.cpu_time and not wall else time.perf_counter
        times: list[float] = []
        while sum(times) < SECONDS_PER_TIMING:
            start = clock()
            call(len(times))
            times.append(clock() - start)
        return sum(times) / len(times)

    def library(
        self, call: Callable[[int], Any], warm: Callable[[int], Any] | None = None, *, wall: bool = False
    ) -> Result:
        """Time a call of buffetlab after one to `warm`, a smaller one of the same kind, or to itself."""
        (warm or call)(0)
        if self.restart_if_compiled and _has_compiled():
            sys.exit(COMPILED)
        seconds = self.time(call, wall=wall)
        return Result(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _MAXRSS_PER_MB)

    def command(self, *arguments: object, runs: int = 2, wall: bool = False) -> Result:
        """The fastest of several runs of a command; the first may have to fill caches."""
        results = []
        for _ in range(runs):
            elapsed, cpu, peak = json.loads(output_of(sys.executable, "-S", "-c", _LAUNCHER, *arguments))
            results.append(Result(cpu if self.cpu_time and not wall else elapsed, peak / _MAXRSS_PER_MB))
        return min(results, key=lambda result: result.seconds)


@dataclass(frozen=True)
class Row:
    name: str
    run: Callable[[Bench], Result]
    cores: int = 1


class Skipped(Exception):
    """A row that cannot be measured here, and why."""


def output_of(*arguments: object) -> str:
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"exit status {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


def _has_compiled() -> bool:
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("buffetlab.")]
    kernels = (value for module in modules for value in vars(module).values() if hasattr(value, "py_func"))
    return any(kernel.stats.cache_misses for kernel in kernels)
