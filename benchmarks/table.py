"""The results as Markdown."""

import os
import platform
from importlib.metadata import version
from pathlib import Path

from benchmarks.measure import Bench, Result

COLUMNS = ["Work", "Time", "Peak MB", "Speed against", "Time over random numbers", "Target", "Met", "Notes"]


def heading(bench: Bench) -> list[str]:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba"))
    return [
        f"{_processor()}, {os.process_cpu_count()} cores, {memory:.0f} GB, {platform.system()}; "
        f"Python {platform.python_version()}, {versions}. Peers: {', '.join(bench.peers) or 'none found'}.",
        "",
        f"{'CPU' if bench.cpu_time else 'Elapsed'} time, on one core unless a row says two, in a fresh "
        "process with compiled code cached. One-core `simulate` rows are per path. Memory includes the "
        "imports. The random numbers are a uniform for each weight, tasting or item placed, a normal for "
        "each stick, and in `simulate` with unit weights a Beta and a uniform for each dish. The NumPy loop "
        "is the literal sampler.",
        "",
        _line(COLUMNS),
        "|" + "---|" * len(COLUMNS),
    ]


def row(name: str, result: Result | str) -> str:
    if isinstance(result, str):
        return _line([name, *[""] * (len(COLUMNS) - 2), result])
    met = {True: "yes", False: "**no**", None: "not measured"}[result.met] if result.target else ""
    return _line(
        [
            name,
            _duration(result.seconds),
            f"{result.peak_mb:.0f}",
            "" if result.ratio is None else f"{_rounded(result.ratio)}× {result.against}",
            "" if result.over_random is None else f"{_rounded(result.over_random)}×",
            result.target,
            met,
            result.note,
        ]
    )


def _line(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{_rounded(seconds * scale)} {unit}"


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
