"""The data sets that rows work on: the user's real files where given, and otherwise stand-ins."""

from pathlib import Path

import numpy as np

import buffetlab as bl
from benchmarks.measure import Bench
lazy from buffetlab.cli.simulate import write_long
lazy from buffetlab.tables.delimited import read_numbers

STAND_IN = "simulated stand-in"


def normal_mixture(n: int) -> np.ndarray:
    """Four groups, placed roughly as the galaxies' velocities are."""
    rng = np.random.default_rng(0)
    group = rng.choice(4, n, p=[0.09, 0.45, 0.42, 0.04])
    return rng.normal(np.array([9.7, 19.7, 23, 33])[group], np.array([0.5, 0.8, 1.8, 1])[group])


def galaxies(bench: Bench) -> tuple[np.ndarray, str]:
    """Velocities in thousands of km/s, and a note if they are not the real ones."""
    return (
        (read_numbers(bench.galaxies, "1")[0] / 1000, "")
        if bench.galaxies
        else (normal_mixture(82), STAND_IN)
    )


def groceries(bench: Bench) -> tuple[Path, str]:
    """The file of baskets, or one from the model fitted to it."""
    if bench.groceries:
        return Path(bench.groceries), ""
    return long_file(bench, bl.WeightedIBP(4.45, -0.55, 21.6).sample(9835, rng=0)), STAND_IN


def million_ones() -> bl.Incidence:
    """10⁵ units with random weights and about 10⁶ ones."""
    return bl.WeightedIBP(10, 0.5, 100, bl.Uniform(0.6, 1.4)).sample(10**5, rng=0)


def long_file(bench: Bench, data: bl.Incidence) -> Path:
    path = bench.path("long.csv")
    with path.open("w") as file:
        write_long(data, file)
    return path
