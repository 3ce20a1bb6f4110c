"""`fits`: the library's fit on data from the model, with each interval measured from what it should cover."""

from typing import Any

import numpy as np

import buffetlab as bl
from buffetlab.base.errors import finite_number
from buffetlab.models.ibp.limit import expected_unborn
from buffetlab.models.ibp.model import HORIZON
from buffetlab.models.ibp.rates import parameters as rate_parameters
from buffetlab.numerics import Columns
from buffetlab.papers.weighted_ibp.models import buffet, described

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


def _describe(n: Any, shared: Any, horizon: float, **parameters: Any) -> dict[str, Any]:
    model = buffet(n, shared, **parameters)
    model.simulate(n, 0, limit=True, horizon=finite_number("horizon", horizon, AHEAD + 1), sampler="tastings")
    return described(model, parameters["weights"])


@bl.process(describe=_describe)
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
            ends = [
                low - model.beta,
                high - model.beta,
                limit.low - z,
                limit.high - z,
                forecast.low - new,
                forecast.high - new,
            ]
            outcome: list[Any] = [
                *ends,
                *(fitted.test_beta(model.beta - gap).pvalue for gap in (0, FALSE_GAP)),
            ]
        except bl.InputError:
            outcome = UNFITTED
        rows.append([seen.shape[1], seen.nnz / n, *outcome])
    return rows
