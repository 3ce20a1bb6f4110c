"""`sticks`, whose n is the index of a stick, and `partitions`, which counts the clusters among n draws."""

from functools import cache
from math import exp, log
from typing import Any

import numpy as np
from numpy.typing import NDArray

import buffetlab as bl
from buffetlab.numerics import Columns
from buffetlab.papers.stable_sticks.jumps import normalised_jumps
from buffetlab.papers.stable_sticks.priors import label, prior_of, setting

FORMS = ("printed", "normal")
SET_MASS = 0.3
PICKS = 3
# A step of 2% in m loosens a bound on K_m/√m by 1%.
STEP = 0.02


def _describe_sticks(n: Any, prior: Any) -> dict[str, Any]:
    prior_of(prior).break_sticks(int(n[-1]), 0)
    return {"label": label(prior)}


@bl.process(describe=_describe_sticks)
def sticks(
    n: Any, replicates: int, rng: np.random.Generator, *, prior: Any, needs: frozenset[str]
) -> Columns:
    """Both as Theorem 1 prints it and from one normal each, in logarithms, since V can round to 1."""
    columns: Columns = {}
    for form in FORMS:
        broken = prior_of(prior).break_sticks(int(n[-1]), replicates, rng, form, workers=1)  # type: ignore[arg-type]
        columns[f"log_T_{form}"] = broken.log_total_mass
        columns[f"log_odds_{form}"] = broken.log_odds[:, n - 1]
        columns[f"log_left_{form}"] = broken.log_mass_left[:, n - 1]
        if form == "printed" and "set" in needs:
            inside = rng.random(broken.weights.shape) < SET_MASS
            # What is left after k sticks is shared out at its mean, which is off by O(k^(−3/2)).
            columns["P_set"] = (broken.weights * inside).sum(axis=1) + SET_MASS * broken.left[:, -1]
        if form == "printed" and "jumps" in needs:
            jumps = normalised_jumps(setting(prior, "inverse-gaussian") or 0.0, PICKS, replicates, rng)
            for name, values in zip(("P", "picked", "largest"), (broken.weights, *jumps), strict=True):
                columns |= {f"{name}_{pick + 1}": values[:, pick] for pick in range(PICKS)}
    return columns


def _describe_partitions(n: Any, prior: Any) -> dict[str, Any]:
    prior_of(prior).cluster_counts(n.tolist(), 0)
    return {"label": label(prior)}


@bl.process(describe=_describe_partitions)
def partitions(n: Any, replicates: int, rng: np.random.Generator, *, prior: Any) -> Columns:
    """The count only grows, so a fine grid bounds K_m/√m at every m from each rung to the next."""
    m = _grid(tuple(n.tolist()))
    drawn, at = prior_of(prior).cluster_counts(m.tolist(), replicates, rng, workers=1), np.searchsorted(m, n)
    spans = {
        "low": (np.minimum, drawn.counts[:, :-1] / np.sqrt(m[1:])),
        "high": (np.maximum, drawn.counts[:, 1:] / np.sqrt(m[:-1] + 1)),
    }
    bounds = {
        side: np.c_[np.full(replicates, np.nan), reduce.reduceat(values, at[:-1], axis=1)]
        for side, (reduce, values) in spans.items()
    }
    return {"clusters": drawn.counts[:, at], "T": drawn.total_mass} | bounds


@cache
def _grid(rungs: tuple[int, ...]) -> NDArray[np.int64]:
    steps = np.arange(log(rungs[0]), log(rungs[-1]), STEP).tolist()
    return np.array(sorted({*rungs, *(round(exp(step)) for step in steps)}))
