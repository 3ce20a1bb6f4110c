"""`sticks`, whose n is the index of a stick, and `partitions`, which counts the clusters among n draws."""

import json
from functools import cache
from math import exp, log
from typing import Any

import numpy as np
from numpy.typing import NDArray

import buffetlab as bl
from buffetlab.numerics import Columns
from buffetlab.papers import Form, family_of, numbers

# The Poisson-Kingman prior that a scenario's `prior` describes, and its label.

FAMILIES: dict[str, Form] = {
    "pitman-yor": "theta",
    "inverse-gaussian": "b",
    "doubly-tilted": ["theta", "b"],
    "fixed-mass": "t",
    "tabulated": ("t", "h"),
}
LABELS = {
    "pitman-yor": r"Pitman-Yor, $\theta = {:g}$",
    "inverse-gaussian": "inverse Gaussian, $b = {:g}$",
    "doubly-tilted": r"doubly tilted, $\theta = {:g}$, $b = {:g}$",
    "fixed-mass": "stable given $T = {:g}$",
}


def prior_of(spec: Any) -> bl.PoissonKingman:
    return _cached(json.dumps(spec))


def setting(spec: Any, family: str) -> float | None:
    """The prior's parameter if it is of that family. The stable prior is both θ = 0 and b = 0."""
    return 0.0 if spec == "stable" else spec.get(family)


def prior_label(spec: Any) -> str:
    if spec == "stable":
        return "normalised stable"
    ((family, values),) = spec.items()
    if family == "tabulated":
        return f"$h$ tabulated at {len(values['t'])} points"
    return LABELS[family].format(*np.atleast_1d(values))


@cache
def _cached(key: str) -> bl.PoissonKingman:
    if (spec := json.loads(key)) == "stable":
        return bl.PoissonKingman.stable()
    family, values = family_of("prior, unless it is stable,", spec, FAMILIES)
    if family != "tabulated":
        make = getattr(bl.PoissonKingman, family.replace("-", "_"))
        return make(*values) if family == "doubly-tilted" else make(values)
    t, h = numbers("prior.tabulated.t", values["t"]), numbers("prior.tabulated.h", values["h"])
    if len(t) != len(h) or sorted(set(t)) != t or t[0] <= 0:
        raise bl.InputError("a tabulated h needs positive, increasing values of t, and one h for each")
    return bl.PoissonKingman.from_tilt(lambda mass: np.interp(np.log(mass), np.log(t), h), points=t)


# The jumps of the (tilted) 1/2-stable measure from their Poisson process: a check that uses no stick.

JUMPS = 1000


def normalised_jumps(
    b: float, picks: int, size: int, rng: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The first size-biased picks and the largest jumps, each over the total and of shape (size, picks).

    The Lévy density is s^(−3/2) exp(−b² s) / (2√π). Past the thousandth jump the rest, the dust, is
    replaced by its mean, about 3e-4; its sd is about 6e-6. That is far below what a study can resolve
    unless the total mass is tiny, as for b above 30.
    """
    arrivals = rng.standard_exponential((size, JUMPS)).cumsum(axis=1)
    jumps = 1 / (np.pi * arrivals**2)
    smallest, dust = jumps[:, -1].copy(), 1 / (np.pi * arrivals[:, -1])
    if b:
        jumps *= rng.standard_exponential(jumps.shape) > b**2 * jumps
    total = jumps.sum(axis=1) + dust
    largest = -np.sort(np.partition(-jumps, picks, axis=1)[:, :picks], axis=1)
    rows, picked = np.arange(size), np.empty((size, picks))
    for pick in range(picks):
        reach = jumps.cumsum(axis=1)
        index = (reach < (rng.random(size) * (reach[:, -1] + dust))[:, None]).sum(axis=1)
        in_dust, index = index == JUMPS, index.clip(max=JUMPS - 1)
        # A size-biased grain of dust has density ∝ s^(−1/2) below the smallest jump.
        picked[:, pick] = np.where(in_dust, smallest * rng.random(size) ** 2, jumps[rows, index])
        jumps[rows, index] *= in_dust
    return picked / total[:, None], largest / total[:, None]


# The two processes.

FORMS = ("printed", "normal")
SET_MASS = 0.3
PICKS = 3
# A step of 2% in m loosens a bound on K_m/√m by 1%.
STEP = 0.02


def _describe_sticks(n: Any, prior: Any) -> dict[str, Any]:
    prior_of(prior).break_sticks(int(n[-1]), 0)
    return {"label": prior_label(prior)}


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
    return {"label": prior_label(prior)}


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
