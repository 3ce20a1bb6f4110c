"""The exhibits of the weighted IBP."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from buffetlab.claims.base import Case
from buffetlab.claims.dishes import standardised
from buffetlab.claims.errors_of_mean import (
    is_biased,
    mean_error,
    outside_theorem_8,
    prediction_error,
    scaled_bias,
    sigma,
    tau,
)
from buffetlab.claims.mean_shape import MIXING_DRAWS
from buffetlab.evidence.measures import Floats
from buffetlab.streams import branch
from buffetlab.study.exhibits.choice import Chooser
from buffetlab.study.exhibits.curves import Curve, histogram, normal_quantiles, spaced

CUSTOMERS, DISHES, ONES = 100, 60, 1000
PATHS, PATH_RUNGS = 6, 50
MEAN_PATH_ENDS = 10**4
INTERVALS = 200
RUNGS_SHOWN = 4


def _random(case: Case) -> bool:
    return not case.model.weights.constant


def _unit(case: Case) -> bool:
    return case.unit_weights


def _dense(last: float) -> list[int]:
    """Rungs that are even in log n, or in log log n for a path that is drawn on that scale."""
    spacing = np.geomspace if last > 1e40 else np.linspace
    exponents = spacing(np.log10(2), np.log10(last), PATH_RUNGS)[:-1]
    return sorted({*(round(10**k) for k in exponents), int(last)})


def _matrix(choose: Chooser) -> Iterator[Curve]:
    """A corner of one path: fewer customers if they taste so much that the table would be long."""
    claims = ("dishes-lln", "dishes-clt", "mean-lln", "mean-clt")
    cases = choose(
        claims,
        lambda case: case.model.alpha <= ONES,
        prefer=lambda case: (_random(case), -abs(case.model.beta - 0.5)),
    )
    for case in cases:
        path = case.model.sample(min(CUSTOMERS, int(case.n[-1])), branch(case.root, "matrix"), progress=False)
        corner = path.matrix[:, :DISHES].toarray() != 0
        corner = corner[corner.sum(axis=1).cumsum() <= ONES]
        customers, dishes = np.nonzero(corner)
        weights = np.ones(path.units) if path.weights is None else path.weights
        yield Curve(case, "weights", np.arange(len(corner)) + 1.0, weights[: len(corner)])
        yield Curve(case, "tastings", customers + 1.0, dishes + 1.0)


def _dish_paths(choose: Chooser) -> Iterator[Curve]:
    cases = choose(
        "dishes-lln",
        lambda case: case.model.beta == 0,
        lambda case: 0 < case.model.beta < 0.4,
        lambda case: case.model.beta >= 0.4,
        prefer=lambda case: (
            _random(case) == (case.model.beta >= 0.4),
            -abs(case.model.beta - 0.25),
            case.n[-1],
        ),
    )
    for case in cases:
        theory, rungs = case.theory, _dense(case.n[-1])
        n = np.array(rungs, dtype=float)
        table = case.model.count_dishes(rungs, PATHS, rng=branch(case.root, "paths"), progress=False)
        for counts in table["L"].to_numpy(float).reshape(PATHS, -1):
            yield Curve(case, "path", n, counts / theory.norming(n))
        low, high = np.quantile(case["L"] / theory.norming(case.n), [0.05, 0.95], axis=0)
        yield Curve(case, "low", case.n, low)
        yield Curve(case, "high", case.n, high)
        yield Curve(case, "limit", n[-1:], np.array([theory.limit]))


def _mean_paths(choose: Chooser) -> Iterator[Curve]:
    """Only where the study draws Z, since elsewhere it may not exist or be out of reach."""
    cases = choose(
        ("mean-lln", "mean-clt"),
        lambda case: case.settings.get("limit") and not _random(case),
        lambda case: case.settings.get("limit") and _random(case),
        prefer=lambda case: (not outside_theorem_8(case), case.model.beta > 0, case.model.alpha),
    )
    for case in cases:
        rungs = _dense(min(case.n[-1], MEAN_PATH_ENDS))
        horizon, seed = case.settings.get("horizon", 50), branch(case.root, "paths")
        table = case.model.simulate(rungs, PATHS, limit=True, horizon=horizon, rng=seed, progress=False)
        for _, path in table.groupby("replicate"):
            n = path["n"].to_numpy(float)
            yield Curve(case, "path", n, path["K_mean"].to_numpy())
            yield Curve(case, "limit", n[-1:], path["Z"].to_numpy()[-1:])


def _shapes(case: Case, statistic: Floats) -> Iterator[Curve]:
    rungs = list(case.by_rung(statistic))
    for n, values in (rungs[index] for index in spaced(len(rungs), RUNGS_SHOWN)):
        yield Curve(case, "quantiles", *normal_quantiles(values), n)
        yield Curve(case, "histogram", *histogram(values), n)


def _dishes_shape(choose: Chooser) -> Iterator[Curve]:
    for case in choose("dishes-clt", prefer=lambda case: (-abs(case.model.beta - 0.3), _unit(case))):
        yield from _shapes(case, standardised(case, case["L"], case.theory.limit))


def _mean_shape(choose: Chooser) -> Iterator[Curve]:
    for case in choose("mean-clt", prefer=lambda case: (not outside_theorem_8(case), _random(case))):
        yield from _shapes(case, mean_error(case) / sigma(case))


def _prediction_shape(choose: Chooser) -> Iterator[Curve]:
    for case in choose("prediction-clt", _random, prefer=lambda case: not outside_theorem_8(case)):
        yield from _shapes(case, prediction_error(case) / tau(case))


def _at_last_rung(statistic: Floats) -> Floats:
    return statistic[~np.isnan(statistic[:, -1]), -1]


def _mixture(choose: Chooser) -> Iterator[Curve]:
    for case in choose("mean-mixture") or choose("mean-clt", lambda case: not outside_theorem_8(case)):
        n, scales = case.n[-1], _at_last_rung(sigma(case))
        if not scales.size:
            continue
        errors = mean_error(case)[~np.isnan(sigma(case)[:, -1]), -1]
        edges, density = histogram(errors)
        yield Curve(case, "histogram", edges, density, n)
        yield Curve(case, "studentised", *histogram(errors / scales), n)
        components = np.quantile(scales, (np.arange(MIXING_DRAWS) + 0.5) / MIXING_DRAWS)
        centres = (edges[1:] + edges[:-1]) / 2
        for name, sds in (("mixture", components), ("one normal", np.sqrt([np.mean(scales**2)]))):
            below = special.ndtr(edges[:, None] / sds).mean(axis=1)
            yield Curve(case, name, centres, np.diff(below) / np.diff(edges), n)


def _intervals(choose: Chooser) -> Iterator[Curve]:
    """Evenly spaced ranks of |error| / standard error, so that the misses keep their share."""
    cases = choose(
        "interval-coverage",
        lambda case: _unit(case) and case.model.beta >= 0,
        lambda case: _random(case) and not outside_theorem_8(case),
        lambda case: is_biased(case) and case.model.beta >= 0.5,
        prefer=lambda case: (len(case.n), -case.model.beta * is_biased(case), case.theory.r),
    )
    for case in cases:
        scales = sigma(case)[:, -1]
        errors, scales = mean_error(case)[~np.isnan(scales), -1], scales[~np.isnan(scales)]
        count = min(INTERVALS, errors.size)
        ranks = ((np.arange(count) + 0.5) * errors.size / max(count, 1)).astype(int)
        shown = np.argsort(np.abs(errors) / scales, kind="stable")[ranks]
        yield Curve(case, "error and scale", errors[shown], scales[shown], case.n[-1])


def _before_and_after(case: Case, error: Floats, bias: Floats, scale: Floats) -> Iterator[Curve]:
    for name, statistic in (("paper", error / scale), ("corrected", (error - bias) / scale)):
        yield Curve(case, name, *histogram(_at_last_rung(statistic)), case.n[-1])


def _corrected_mean(choose: Chooser) -> Iterator[Curve]:
    cases = choose(
        "mean-clt-corrected",
        lambda case: is_biased(case) and case.model.beta <= 0.5,
        lambda case: is_biased(case) and case.model.beta > 0.5,
        prefer=lambda case: (not _random(case), -abs(case.model.beta - 0.6), case.theory.r),
    )
    for case in cases:
        yield from _before_and_after(case, mean_error(case), scaled_bias(case), sigma(case))


def _corrected_prediction(choose: Chooser) -> Iterator[Curve]:
    for case in choose(
        "prediction-clt-corrected",
        lambda case: is_biased(case) and _random(case),
        prefer=lambda case: case.model.beta,
    ):
        bias = (1 - case.model.beta) * scaled_bias(case)
        yield from _before_and_after(case, prediction_error(case), bias, tau(case))


def _empty_buffet(choose: Chooser) -> Iterator[Curve]:
    for case in choose("empty-buffet", prefer=_unit):
        statistic = mean_error(case) / sigma(case)
        yield Curve(case, "given a dish", *histogram(_at_last_rung(statistic)), case.n[-1])
        yield Curve(case, "all paths", *histogram(np.nan_to_num(statistic[:, -1])), case.n[-1])


EXHIBITS = {
    "matrix": _matrix,
    "dish paths": _dish_paths,
    "mean paths": _mean_paths,
    "dishes-clt": _dishes_shape,
    "mean-clt": _mean_shape,
    "prediction-clt": _prediction_shape,
    "mixture": _mixture,
    "intervals": _intervals,
    "corrected mean": _corrected_mean,
    "corrected prediction": _corrected_prediction,
    "empty buffet": _empty_buffet,
}
