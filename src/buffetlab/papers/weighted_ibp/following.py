"""Paths followed on a fine grid, whose values bound each statistic at every m between the rungs.

L_m, m K̄_m and Σ K_i² only grow with m, so between two points of the grid each lies between its two values.
"""

from collections.abc import Callable, Sequence
from functools import cache
from math import ceil, exp, log
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from buffetlab.base.errors import finite_number
from buffetlab.numerics import Columns, Floats

# A step of the grid loosens a bound by this share, which comes out of the tolerance of 5%.
STEP = 0.01
# A mean of bounded errors needs far fewer paths than a law does, and these cost several times as much.
FOLLOWED = 0.1
COUNTS, MEANS = "every count", "every mean"
EARLY = {"K_first": ("L", 1), "R_first": ("R_mean", 1), "L_ten": ("L", 10)}


def along(
    draw: Callable[[Sequence[int], int], pd.DataFrame],
    n: NDArray[Any],
    replicates: int,
    beta: float,
    needs: frozenset[str],
    followed: float,
) -> Columns:
    """The columns of `draw(points, replicates)` at the rungs, with bounds for a share of the paths."""
    rungs = tuple(map(int, n))
    share = finite_number("followed", followed, 0, 1)
    closely = ceil(share * replicates) if needs & {COUNTS, MEANS} else 0
    parts = []
    for count, fine in ((closely, True), (replicates - closely, False)):
        if count:
            points = grid(rungs, beta, needs, fine)
            table = draw(points, count)
            whole = {name: table[name].to_numpy().reshape(count, -1) for name in table.columns[2:]}
            m = np.array(points, dtype=float)
            at = np.searchsorted(m, n.astype(float))
            columns = {name: values[:, at] for name, values in whole.items()}
            early = (
                (name, column, k)
                for name, (column, k) in EARLY.items()
                if column in whole and "early" in needs
            )
            columns |= {name: whole[column][:, points.index(k)] for name, column, k in early}
            if "last customer" in needs:
                totals = whole["K_mean"] * m
                columns["K"] = np.rint(totals[:, at] - np.where(at > 0, totals[:, at - 1], 0))
            parts.append(columns | (_bounds(whole, m, at, beta, needs) if fine else {}))
    return {
        name: np.concatenate([part.get(name, np.full(part["L"].shape, np.nan)) for part in parts])
        for name in parts[0]
    }


@cache
def grid(rungs: tuple[int, ...], beta: float, needs: frozenset[str], fine: bool) -> tuple[int, ...]:
    """The rungs, the early customers, and if `fine`, steps of 1% in m, or else in a_m and in log m."""
    points = {*rungs, *(k for _, k in EARLY.values() if "early" in needs)}
    points |= {rung - 1 for rung in rungs if rung > 1 and "last customer" in needs}
    position = log(rungs[0])
    while fine and position < log(rungs[-1]):
        points.add(round(exp(position)))
        position += STEP if MEANS in needs else STEP * min(1 / max(beta, 1e-9), max(position, 1.0))
    # Past 2^53 the samplers tell points apart only as floats.
    return tuple({float(point): point for point in sorted(points)}.values())


def _bounds(whole: Columns, m: Floats, at: NDArray[np.intp], beta: float, needs: frozenset[str]) -> Columns:
    """`NAME_low` and `NAME_high`, over all m from the rung before to each rung."""
    first = np.minimum(m[:-1] + 1, m[1:])
    spans: dict[str, tuple[Floats, Floats]] = {}

    def ratio(totals: Floats, norming: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
        return np.where(first == m[1:], totals[:, 1:], totals[:, :-1]) / norming(m[1:]), totals[
            :, 1:
        ] / norming(first)

    if COUNTS in needs:
        for name in whole.keys() & {"L", "L_subset"}:
            spans[name] = ratio(whole[name], np.log if beta == 0 else lambda k: k**beta)
        spans["log_L"] = ratio(np.log(np.maximum(whole["L"], 1)), np.log)
    columns = {}
    if MEANS in needs:
        for name in ("K_mean", "K_sq_mean"):
            spans[name] = ratio(whole[name] * m, lambda k: k)
        # Lemma 9's Σ_{k>m} K_k/k². Past the last rung N it is taken as K̄_N/N.
        tastings, rest = np.diff(whole["K_mean"] * m), whole["K_mean"][:, -1:] / m[-1]
        low, high = (np.c_[tastings / k**2, rest][:, ::-1].cumsum(axis=1)[:, ::-1] for k in (m[1:], first))
        spans["tail"] = first * low[:, 1:], m[1:] * high[:, :-1]
        columns["tail"] = (m * (low + high) / 2)[:, at]
    for name in sorted(spans):
        for side, reduce, values in zip(("low", "high"), (np.minimum, np.maximum), spans[name], strict=True):
            bounds = reduce.reduceat(values[:, : at[-1]], at[:-1], axis=1)
            columns[f"{name}_{side}"] = np.c_[np.full(len(values), np.nan), bounds]
    return columns
