"""Rows for library calls on two cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from timeit import timeit
from typing import Any

import numpy as np

import buffetlab as bl
from benchmarks import inputs
from benchmarks.baselines import generator
from benchmarks.measure import Bench, Result, Row

PAIRS = 21


def speed_up(bench: Bench, prepare: Callable[[], Callable[..., Any]], target: float | None = 1.8) -> Result:
    call = prepare()
    result = bench.library(lambda _: call(workers=2), wall=True)
    # The machine's speed drifts within seconds, so each ratio is of two calls made back to back.
    pairs = np.array([[timeit(partial(call, workers=k), number=1) for k in (1, 2)] for _ in range(PAIRS)])
    low, middle, high = np.quantile(pairs[:, 0] / pairs[:, 1], [0.25, 0.5, 0.75])
    result = replace(result, seconds=np.median(pairs[:, 1]))
    result = result.beside("one thread", middle * result.seconds, at_least=target)
    result = result.noting(f"median of {PAIRS} pairs, quartiles {low:.2f} and {high:.2f}")
    if target is None:
        return result
    return result.judged("the same numbers", bool(np.array_equal(call(workers=1), call(workers=2))))


def _paths(uniform: bool, n: int, replicates: int) -> Callable[..., Any]:
    model = bl.WeightedIBP(5, 0.25, 1, bl.Uniform(1, 3) if uniform else 1)
    return partial(model.simulate, [n], replicates, rng=0)


def _sticks() -> Callable[..., Any]:
    return partial(bl.PoissonKingman.pitman_yor(1).sticks, 200, size=10**5, rng=0)


def _normals() -> Callable[..., Any]:
    """No buffetlab sampler: what this machine gives for the sticks' random numbers and memory alone."""

    def draw(workers: int) -> np.ndarray:
        blocks = np.empty((40, 2500, 200))
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(lambda i: generator(i).standard_normal(out=blocks[i]), range(len(blocks))))
        return blocks

    return draw


def _chains() -> Callable[..., Any]:
    y = inputs.normal_mixture(82)
    return lambda workers: bl.fit_mixture(y, chains=4, rng=0, workers=workers).n_clusters


ROWS = [
    Row(f"two cores: {name}", partial(speed_up, prepare=prepare), cores=2)
    for name, prepare in [
        ("simulate, random weights, 1000 paths of n = 1e4", partial(_paths, True, 10**4, 1000)),
        ("simulate, unit weights, 4000 paths of n = 1e6", partial(_paths, False, 10**6, 4000)),
        ("sticks, 1e5 × 200", _sticks),
        ("mixture, 4 chains", _chains),
    ]
]
ROWS.append(Row("two cores: NumPy's normals, 1e5 × 200", partial(speed_up, prepare=_normals, target=None), 2))
