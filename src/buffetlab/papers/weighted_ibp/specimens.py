"""A few single paths of each scenario, for the figures that show paths."""

from typing import Any

import numpy as np

import buffetlab as bl
from buffetlab.numerics import Columns

CUSTOMERS, DISHES, ONES = 100, 60, 1000
PATHS, PATH_POINTS = 6, 50
MEAN_PATHS_END = 10**4


def counts_and_corner(model: bl.WeightedIBP, last: float, rng: np.random.Generator) -> Columns:
    points = _dense(last)
    table = model.count_dishes(points, PATHS, rng=rng, workers=1, progress=False)
    drawn = {
        "count_n": np.array(points, dtype=float),
        "counts": table["L"].to_numpy(float).reshape(PATHS, -1),
    }
    if model.alpha > ONES:
        return drawn
    path = model.sample(int(min(CUSTOMERS, last)), rng, progress=False)
    corner = path.matrix[:, :DISHES].toarray() != 0
    corner = corner[corner.sum(axis=1).cumsum() <= ONES]
    weights = np.ones(path.units) if path.weights is None else path.weights
    return drawn | {"corner": corner, "weights": weights[: len(corner)]}


def means(model: bl.WeightedIBP, last: float, rng: np.random.Generator, **options: Any) -> Columns:
    points = _dense(min(last, MEAN_PATHS_END))
    table = model.simulate(points, PATHS, limit=True, rng=rng, workers=1, progress=False, **options)
    columns = {name: table[name].to_numpy().reshape(PATHS, -1) for name in ("K_mean", "Z")}
    return {"mean_n": np.array(points, dtype=float), "means": columns["K_mean"], "Z": columns["Z"][:, -1]}


def _dense(last: float) -> list[int]:
    """Points that are even in log n, or in log log n for a path that is drawn on that scale."""
    spacing = np.geomspace if last > 1e40 else np.linspace
    exponents = spacing(np.log10(min(2, last)), np.log10(last), PATH_POINTS)[:-1]
    return sorted({*(round(10**k) for k in exponents), int(last)})
