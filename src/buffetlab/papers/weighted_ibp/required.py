"""How large n must be for each limit theorem to come within tolerance, for a model of one's own."""

from collections.abc import Mapping, Sequence
from math import isfinite

import pandas as pd

import buffetlab as bl
from buffetlab.numerics.seeds import Seed
from buffetlab.papers.weighted_ibp.claims import corrected, growth, mean
from buffetlab.papers.weighted_ibp.processes import paths


def required_n(
    model: bl.WeightedIBP,
    *,
    tolerances: Mapping[str, float] | None = None,
    n: Sequence[int] = (10, 30, 100, 300, 1000, 3000),
    replicates: int = 10_000,
    rng: Seed = None,
) -> pd.DataFrame:
    """For each limit theorem, the n from which it is within tolerance for this model, and how that is known.

    Parameters
    ----------
    model : WeightedIBP
    tolerances : dict, optional
        In place of the study's, by key.
    n, replicates, rng
        The rungs to simulate, three or more; at least 1000 paths; the seed.

    Returns
    -------
    DataFrame
        `n` and `method` by claim. The method is "exact" (from the Poisson law of L_n), "simulated" (between
        two rungs), "at most" (already at the first), "projected" (past the last, from the exact moments),
        "never", or "unknown" (past the last rung, where moments do not decide). An n past 1e300 is inf.

    Examples
    --------
    >>> table = required_n(bl.WeightedIBP(2, 0.5, 1), replicates=1000, rng=1)
    >>> table.loc["dishes-clt", "method"]
    'exact'
    """
    rungs = sorted(set(n))
    if len(rungs) < 3 or rungs[0] < 2 or replicates < 1000:
        raise bl.InputError(
            "required_n needs three rungs of n or more, all above 1, and 1000 replicates or more"
        )
    if not isfinite(model.weights.second_moment):
        raise bl.InputError("the limit theorems need weights with a finite variance")
    counts = [growth.DISHES_LLN, growth.DISHES_CLT, growth.BETA_HAT] if model.beta >= 0 else []
    means = [mean.MEAN_LLN, mean.MEAN_CLT, mean.PREDICTION_CLT, mean.INTERVAL_COVERAGE]
    claims = [*counts, *means, *([] if counts else [mean.INTERVAL_REPAIRED]), corrected.INTERVAL_CORRECTED]
    parameters = {"alpha": model.alpha, "beta": model.beta, "c": model.c, "weights": model.weights}
    options = {"parameters": parameters, "tolerances": tolerances, "workers": None, "required_n": True}
    result = bl.verify(paths, claims, rungs, replicates, rng=rng, **options)  # type: ignore[arg-type]
    return result.tables.required_n.set_index("claim")[["n", "method"]]
