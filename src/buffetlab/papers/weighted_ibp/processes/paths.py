"""`paths`: whole paths, with what each customer tastes."""

from typing import Any

import numpy as np

import buffetlab as bl
from buffetlab.base.errors import finite_number
from buffetlab.models.ibp.model import HORIZON
from buffetlab.numerics import Columns
from buffetlab.papers.weighted_ibp import specimens
from buffetlab.papers.weighted_ibp.following import FOLLOWED, along, grid
from buffetlab.papers.weighted_ibp.models import buffet, described


def _options(needs: frozenset[str], horizon: float) -> dict[str, Any]:
    # Below 2 the horizon would leave out most of what is tested.
    reach = finite_number("horizon", horizon, 2)
    return {"limit": "Z" in needs, "horizon": reach, "details": "details" in needs, "workers": 1}


def _describe(
    n: Any, needs: Any, shared: Any, followed: float, horizon: float, **parameters: Any
) -> dict[str, Any]:
    model = buffet(n, shared, **parameters)
    model.simulate(grid(tuple(map(int, n)), model.beta, needs, False), 0, **_options(needs, horizon))
    row = described(model, parameters["weights"]) | {
        "horizon": None,
        "target": "$Z$" if "Z" in needs else None,
    }
    if "Z" in needs and not model.weights.constant:
        row |= {"horizon": horizon, "target": rf"$E(Z \mid F_m)$, $m = {horizon:g}n$"}
        row["label"] = rf"{row['label']}, horizon ${horizon:g}n$"
    return row


def _specimen(
    n: Any, rng: Any, needs: Any, shared: Any, followed: float, horizon: float, **parameters: Any
) -> Columns:
    model = buffet(n, shared, **parameters)
    drawn = specimens.counts_and_corner(model, float(n[-1]), rng)
    return drawn | (specimens.means(model, float(n[-1]), rng, horizon=horizon) if "Z" in needs else {})


@bl.process(describe=_describe, specimen=_specimen)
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
    model, options = buffet(n, shared, alpha, beta, c, weights), _options(needs, horizon)

    def draw(points: Any, count: int) -> Any:
        return model.simulate(points, count, rng=rng, progress=False, **options)

    return along(draw, n, replicates, beta, needs, followed)
