"""What a config can simulate: `dishes`, `paths` and `fits`.

The first two draw on a fine grid where a claim needs every m, and add a few single paths for the figures.
"""

from collections.abc import Callable, Sequence
from functools import cache
from math import ceil, exp, log
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import buffetlab as bl
from buffetlab.base.errors import finite_number
from buffetlab.models.ibp.limit import expected_unborn
from buffetlab.models.ibp.model import HORIZON
from buffetlab.models.ibp.rates import parameters as rate_parameters
from buffetlab.numerics import Columns, Floats
from buffetlab.papers.weighted_ibp.buffets import COUNTS, MEANS, SUBSET_MASS, buffet, described, tallied
lazy from buffetlab.papers.weighted_ibp.claims import checks

# Paths followed on a fine grid, whose values bound each statistic at every m between the rungs.
#
# L_m, m K̄_m and Σ K_i² only grow with m, so between two points of the grid each lies between its two values.

# A step of the grid loosens a bound by this share, which comes out of the tolerance of 5%.
STEP = 0.01
# A mean of bounded errors needs far fewer paths than a law does, and these cost several times as much.
FOLLOWED = 0.1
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
            for name, (column, k) in EARLY.items():
                if column in whole and "early" in needs:
                    columns[name] = whole[column][:, points.index(k)]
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
        least = np.where(first == m[1:], totals[:, 1:], totals[:, :-1])
        return least / norming(m[1:]), totals[:, 1:] / norming(first)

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


# A few single paths of each scenario, for the figures that show paths.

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


# `dishes`: L_n and nothing else, which reaches the largest n.


def _checks() -> list[bl.Claim]:
    return [checks.SAMPLER_MOMENTS, checks.DISHES_EXACT]


def _counting(beta: float, needs: frozenset[str]) -> dict[str, Any]:
    tally = tallied(beta) if "bursts" in needs else []
    return {"tally": tally, "subset": SUBSET_MASS if "subset" in needs else None, "workers": 1}


def _describe_dishes(
    n: Any, needs: Any, shared: Any, followed: float, horizon: Any, **parameters: Any
) -> dict[str, Any]:
    model = buffet(n, shared, **parameters)
    model.count_dishes(n, 0, **_counting(model.beta, needs))
    return described(model, parameters["weights"]) | {"horizon": None}


def _single_counts(
    n: Any, rng: Any, shared: Any, followed: float, horizon: Any, **parameters: Any
) -> Columns:
    return counts_and_corner(buffet(n, shared, **parameters), float(n[-1]), rng)


@bl.process(describe=_describe_dishes, specimen=_single_counts, checks=_checks)
def dishes(
    n: Any,
    replicates: int,
    rng: np.random.Generator,
    *,
    alpha: float,
    beta: float,
    c: float,
    weights: Any = 1,
    horizon: float | None = None,
    followed: float = FOLLOWED,
    needs: frozenset[str],
    shared: np.random.SeedSequence,
) -> Columns:
    """`horizon` plays no part; a grid that is shared with `paths` may set it."""
    model, options = buffet(n, shared, alpha, beta, c, weights), _counting(beta, needs)

    def draw(points: Any, count: int) -> Any:
        return model.count_dishes(points, count, rng=rng, progress=False, **options)

    return along(draw, n, replicates, beta, needs, followed)


# `paths`: whole paths, with what each customer tastes.


def _tasting(needs: frozenset[str], horizon: float) -> dict[str, Any]:
    # Below 2 the horizon would leave out most of what is tested.
    reach = finite_number("horizon", horizon, 2)
    return {"limit": "Z" in needs, "horizon": reach, "details": "details" in needs, "workers": 1}


def _describe_paths(
    n: Any, needs: Any, shared: Any, followed: float, horizon: float, **parameters: Any
) -> dict[str, Any]:
    model = buffet(n, shared, **parameters)
    model.simulate(grid(tuple(map(int, n)), model.beta, needs, False), 0, **_tasting(needs, horizon))
    row = described(model, parameters["weights"])
    row |= {"horizon": None, "target": "$Z$" if "Z" in needs else None}
    if "Z" in needs and not model.weights.constant:
        row |= {"horizon": horizon, "target": rf"$E(Z \mid F_m)$, $m = {horizon:g}n$"}
        row["label"].append(f"horizon ${horizon:g}n$")
    return row


def _single_paths(
    n: Any, rng: Any, needs: Any, shared: Any, followed: float, horizon: float, **parameters: Any
) -> Columns:
    model = buffet(n, shared, **parameters)
    drawn = counts_and_corner(model, float(n[-1]), rng)
    return drawn | (means(model, float(n[-1]), rng, horizon=horizon) if "Z" in needs else {})


@bl.process(describe=_describe_paths, specimen=_single_paths, checks=_checks)
def paths(
    n: Any,
    replicates: int,
    rng: np.random.Generator,
    *,
    alpha: float,
    beta: float,
    c: float,
    weights: Any = 1,
    horizon: float = HORIZON,
    followed: float = FOLLOWED,
    needs: frozenset[str],
    shared: np.random.SeedSequence,
) -> Columns:
    model, options = buffet(n, shared, alpha, beta, c, weights), _tasting(needs, horizon)

    def draw(points: Any, count: int) -> Any:
        return model.simulate(points, count, rng=rng, progress=False, **options)

    return along(draw, n, replicates, beta, needs, followed)


# `fits`: the library's fit on data from the model, with each interval measured from what it should cover.

AHEAD = 4
FALSE_GAP = 0.5
INTERVALS = ("beta", "Z", "forecast")
OUTCOMES = (
    "L",
    "K_mean",
    *(f"{name}_{end}" for name in INTERVALS for end in ("low", "high")),
    "p_true",
    "p_false",
)
# Data too thin to fit count as misses, never as successes.
UNFITTED = [1.0] * 2 * len(INTERVALS) + [0.0, 1.0]


def _describe_fits(n: Any, shared: Any, horizon: float, **parameters: Any) -> dict[str, Any]:
    model = buffet(n, shared, **parameters)
    model.simulate(n, 0, limit=True, horizon=finite_number("horizon", horizon, AHEAD + 1), sampler="tastings")
    return described(model, parameters["weights"])


@bl.process(describe=_describe_fits, checks=lambda: [checks.SAMPLER_MOMENTS])
def fits(
    n: Any,
    replicates: int,
    rng: np.random.Generator,
    *,
    alpha: float,
    beta: float,
    c: float,
    weights: Any = 1,
    horizon: float = HORIZON,
    shared: np.random.SeedSequence,
) -> Columns:
    model = buffet(n, shared, alpha, beta, c, weights)
    rows = np.array([_one_path(model, n.tolist(), round(horizon * n[-1]), rng) for _ in range(replicates)])
    return dict(zip(OUTCOMES, np.moveaxis(rows, 2, 0), strict=True))


def _one_path(
    model: bl.WeightedIBP, rungs: list[int], horizon: int, rng: np.random.Generator
) -> list[list[float]]:
    """The fits see the first n customers of one long path. The rest of it supplies the truth."""
    path = model.sample(horizon, rng, progress=False)
    weights = np.ones(horizon) if path.weights is None else path.weights
    matrix, total = path.matrix.tocsc(), model.c + weights.sum()
    births = matrix.indices[matrix.indptr[:-1]]
    unborn = expected_unborn(
        rate_parameters(model.alpha, model.beta, model.c), model.weights, horizon, np.array([total])
    )
    z = (weights[matrix.indices].sum() - model.beta * path.features) / total + unborn[0]
    rows: list[list[Any]] = []
    for n in rungs:
        seen = matrix[:n, : int(np.searchsorted(births, n))]
        new = np.count_nonzero((births >= n) & (births < n + AHEAD * n))
        try:
            fitted = bl.fit(seen, weights[:n])
            low, high = fitted.conf_int(parameters=["beta"]).iloc[0]
            limit, forecast = fitted.limit_interval(), fitted.forecast(AHEAD * n)
            outcome: list[Any] = [low - model.beta, high - model.beta]
            outcome += [limit.low - z, limit.high - z]
            outcome += [forecast.low - new, forecast.high - new]
            outcome += [fitted.test_beta(model.beta - gap).pvalue for gap in (0, FALSE_GAP)]
        except bl.InputError:
            outcome = UNFITTED
        rows.append([seen.shape[1], seen.nnz / n, *outcome])
    return rows
