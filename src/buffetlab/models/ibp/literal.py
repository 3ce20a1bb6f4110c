"""The process as the paper states it, one coin per customer and dish: the oracle for the fast samplers."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from buffetlab.models.ibp import blocks
from buffetlab.numerics import Floats


def customers(
    rng: Generator, alpha: float, beta: float, c: float, weights: Floats
) -> Iterator[tuple[NDArray[np.bool_], Floats]]:
    """For n = 1, 2, …: which of the L_n dishes customer n takes, and J_n of each."""
    total = c
    mass = chances = np.empty(0)
    for weight in weights:
        log_ratio = math.lgamma(c + 1) - math.lgamma(c + beta)
        rate = alpha * math.exp(log_ratio + math.lgamma(total + beta) - math.lgamma(total + 1))
        taken = rng.random(mass.size) < chances
        if new := rng.poisson(rate):
            taken = np.append(taken, np.ones(new, dtype=bool))
            mass = np.append(mass, np.zeros(new))
        mass += weight * taken
        total += weight
        chances = (mass - beta) / total
        yield taken, chances


def literal_path(
    rng: Generator, alpha: float, beta: float, c: float, weights: Floats, rungs: Floats, records: Floats
) -> Iterator[int]:
    """Fill one record per rung, yielding after each customer so that the caller may stop."""
    counts = np.zeros(weights.size)
    rung = 0
    for n, (taken, chances) in enumerate(customers(rng, alpha, beta, c, weights), start=1):
        counts[n - 1] = np.count_nonzero(taken)
        if n == rungs[rung]:
            k, r, record = counts[:n], weights[:n], records[rung]
            record[blocks.DISHES] = taken.size
            record[blocks.K_SUM], record[blocks.K_SQ_SUM] = k.sum(), k @ k
            record[blocks.R_SUM], record[blocks.R_SQ_SUM] = r.sum(), r @ r
            record[blocks.RK_SUM] = r @ k
            record[blocks.J_SQ_SUM] = chances @ chances
            record[blocks.J_FIRST] = chances[0] if k[0] else np.nan
            rung += 1
        yield n
