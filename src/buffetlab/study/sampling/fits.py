"""Scenarios that fit the model to its own data, and record what each interval should have covered."""

from functools import partial

import numpy as np

from buffetlab.errors import InputError
from buffetlab.ibp.model import WeightedIBP
from buffetlab.inference.features.fitting import fit
from buffetlab.study.sampling.buffets import build
from buffetlab.study.sampling.cases import Columns, Settings, in_blocks, over_cases
from buffetlab.theory.dishes import Parameters
from buffetlab.theory.mean import bias

OUTCOMES = ("beta_covered", "z_covered", "forecast_covered", "p_true", "p_false")


def simulate(spec: Settings, first: int, count: int) -> Columns:
    def draw(settings: Settings, root: np.random.SeedSequence) -> Columns:
        return in_blocks(partial(_one_path, build(settings, root), settings), root, 1, first, count)

    return over_cases(spec, draw)


def _one_path(model: WeightedIBP, settings: Settings, seed: np.random.SeedSequence) -> Columns:
    """The fits see the first n customers of one long path. The rest of it supplies the truth."""
    horizon = round(settings.get("horizon", 50) * settings["n"][-1])
    path = model.sample(horizon, seed)
    weights = np.ones(horizon) if path.weights is None else path.weights
    matrix = path.matrix.tocsc()
    births = matrix.indices[matrix.indptr[:-1]]
    rate = float(Parameters(model.alpha, model.beta, model.c).rate(weights.sum()))
    expected = rate + (weights[matrix.indices].sum() - model.beta * path.features) / (model.c + weights.sum())
    z = expected - model.beta * bias(rate, model.beta, model.weights.mean)
    rows = []
    for n in settings["n"]:
        ahead = settings["ahead"] * n
        new = np.count_nonzero((births >= n) & (births < n + ahead))
        try:
            fitted = fit(matrix[:n, : np.searchsorted(births, n)], weights[:n])
            low, high = fitted.conf_int(parameters=["beta"]).iloc[0]
            limit, forecast = fitted.limit_interval(), fitted.forecast(ahead)
            covered = (
                low <= model.beta <= high,
                limit.low <= z <= limit.high,
                forecast.low <= new <= forecast.high,
            )
            tests = (fitted.test_beta(model.beta - gap).pvalue for gap in (0, settings["false_gap"]))
            rows.append([*covered, *tests])
        except InputError:
            # Data too thin to fit count as misses, never as successes.
            rows.append([False, False, False, 0.0, 1.0])
    return dict(zip(OUTCOMES, np.array(rows, dtype=float).T[:, None, :], strict=True))


def warm_up() -> None:
    for weights in (1, 2):
        _one_path(
            WeightedIBP(5, 0.5, 1, weights),
            {"n": [50], "ahead": 4, "false_gap": 0.1},
            np.random.SeedSequence(0),
        )
