"""`dishes`: L_n and nothing else, which reaches the largest n."""

from math import floor
from typing import Any

import numpy as np

import buffetlab as bl
from buffetlab.numerics import Columns
from buffetlab.papers.weighted_ibp import specimens
from buffetlab.papers.weighted_ibp.following import FOLLOWED, along
from buffetlab.papers.weighted_ibp.models import buffet, described

SUBSET_MASS = 0.3


def burst_size(beta: float) -> int:
    """The least whole number above 1/(1 − β)."""
    return floor(1 / (1 - beta) + 1e-9) + 1


def _options(beta: float, needs: frozenset[str]) -> dict[str, Any]:
    tally = [max(burst_size(beta) - 1, 1), burst_size(beta)] if "bursts" in needs else []
    return {"tally": tally, "subset": SUBSET_MASS if "subset" in needs else None, "workers": 1}


def _describe(
    n: Any, needs: Any, shared: Any, followed: float, horizon: Any, **parameters: Any
) -> dict[str, Any]:
    model = buffet(n, shared, **parameters)
    model.count_dishes(n, 0, **_options(model.beta, needs))
    return described(model, parameters["weights"]) | {"horizon": None}


def _specimen(n: Any, rng: Any, shared: Any, followed: float, horizon: Any, **parameters: Any) -> Columns:
    return specimens.counts_and_corner(buffet(n, shared, **parameters), float(n[-1]), rng)


@bl.process(describe=_describe, specimen=_specimen)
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
    model, options = buffet(n, shared, alpha, beta, c, weights), _options(beta, needs)

    def draw(points: Any, count: int) -> Any:
        return model.count_dishes(points, count, rng=rng, progress=False, **options)

    return along(draw, n, replicates, beta, needs, followed)
