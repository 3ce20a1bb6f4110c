"""Rows for `bl.verify`: the four claims of docs/theorems.md, on a walk that costs next to nothing."""

from typing import Any

import numpy as np
lazy from scipy import stats

import buffetlab as bl
from benchmarks.measure import Bench, Result, Row

REPLICATES = 20_000


def walk(n: np.ndarray, replicates: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    gaps = np.diff(n, prepend=0)
    return {"S": np.cumsum(2 * rng.binomial(gaps, 0.5, (replicates, len(n))) - gaps, axis=1)}


def _interval(s: Any) -> tuple[np.ndarray, np.ndarray]:
    return s["S"] / s.n - 1.96 / np.sqrt(s.n), s["S"] / s.n + 1.96 / np.sqrt(s.n)


def _verified(bench: Bench, replicates: int) -> Result:
    claims = [
        bl.converges_in_law("clt", lambda s: s["S"] / np.sqrt(s.n), stats.norm()),
        bl.converges_to("lln", lambda s: s["S"] / s.n, 0),
        bl.has_law("exact", lambda s: (s["S"] + s.n) / 2, lambda n: stats.binom(n, 0.5)),
        bl.covers("interval", _interval, 0, level=0.95),
    ]
    n = [10**2, 10**4, 10**6]
    return bench.library(
        lambda seed: bl.verify(walk, claims, n, replicates, rng=seed),
        lambda _: bl.verify(walk, claims, n, 200, rng=0),
    )


def four_claims(bench: Bench) -> Result:
    result = _verified(bench, REPLICATES)
    return result.judged("1 s", result.seconds < 1)


def tenfold(bench: Bench) -> Result:
    small = _verified(bench, REPLICATES)
    result = _verified(bench, 10 * REPLICATES)
    return result.beside("cost per replicate at 20,000", 10 * small.seconds, at_least=1 / 1.5)


ROWS = [
    Row("verify, 4 claims, 3 rungs of 20,000", four_claims),
    Row("verify, 4 claims, 3 rungs of 200,000", tenfold),
]
