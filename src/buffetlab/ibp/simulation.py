"""`simulate`: choose a sampler, run it, and turn its sums into the paper's statistics."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random import Generator

from buffetlab.errors import InputError
from buffetlab.ibp import arrays, requests
from buffetlab.ibp.arrays import Floats
from buffetlab.ibp.blocks import Batch, Fill, should_stop
from buffetlab.ibp.expectations import expected_dishes, frequency_cumulant, typical_weight
from buffetlab.ibp.literal import literal_path
from buffetlab.ibp.paths import tasting_paths
from buffetlab.ibp.rates import Parameters, new_dish_rates
from buffetlab.ibp.requests import refuse_above
from buffetlab.ibp.urns import Unborn, urn_paths
from buffetlab.ibp.weight_draws import draw_weights, weight_source
from buffetlab.ibp.weights import WeightLaw

SAMPLERS = ("auto", "urns", "tastings", "literal")
_LIMIT_ERROR = 0.01
_CHEAP_BIRTHS = 32


def simulate(
    model: Parameters,
    law: WeightLaw,
    rungs: Floats,
    batch: Batch,
    sampler: str,
    horizon: float | None,
    details: bool,
) -> dict[str, Any]:
    """Columns of shape (replicates, rungs). `horizon` is None unless Z is wanted."""
    sampler = _choose(sampler, law, details)
    stops = rungs
    if sampler == "urns":
        fill, seconds = _urns(model, law, rungs, horizon is not None)
    else:
        instead = "Lower n."
        if horizon is not None:
            stops = np.append(rungs, np.ceil(horizon * rungs[-1]))
            instead = "With limit=True a path runs on to horizon × n customers: lower either."
            if math.isinf(law.mean):
                raise InputError("limit=True needs weights with a finite mean")
        requests.require_weights(law, stops[-1], instead)
        plan = _literal if sampler == "literal" else _tastings
        fill, seconds = plan(model, law, stops, rungs.size, instead)
    records = batch.run(fill, (stops.size, arrays.RECORD_SIZE), seconds, "Simulating")
    sums = np.moveaxis(records, 2, 0)
    if law.constant:
        r = law.low
        sums[arrays.R_SUM], sums[arrays.R_SQ_SUM] = r * stops, r * r * stops
        if sampler == "urns":
            sums[arrays.RK_SUM] = r * sums[arrays.K_SUM]
    columns, rates = _statistics(model, law, stops, sums)
    if horizon is not None and sampler == "urns":
        columns["Z"] = sums[arrays.LIMIT]
    elif horizon is not None:
        plain = np.broadcast_to(columns["K_next"][:, -1:], rates.shape)
        drift = model.beta * rates[:, -1:] * (law.mean - 1) / (law.mean * (1 - model.beta))
        columns |= {"Z": plain + drift, "Z_horizon": plain}
    if details:
        columns |= {"J_sq_sum": sums[arrays.J_SQ_SUM], "J_first": sums[arrays.J_FIRST]}
    return {name: column[:, : rungs.size] for name, column in columns.items()}


def _choose(sampler: str, law: WeightLaw, details: bool) -> str:
    if sampler not in SAMPLERS:
        raise InputError(f"sampler must be one of {', '.join(SAMPLERS)}, not {sampler!r}")
    urns_apply = law.constant and not details
    if sampler == "urns" and not urns_apply:
        raise InputError('sampler="urns" needs constant weights, and cannot give details=True')
    if sampler == "auto":
        return "urns" if urns_apply else "tastings"
    return sampler


def _statistics(model: Parameters, law: WeightLaw, n: Floats, sums: Floats) -> tuple[dict[str, Any], Floats]:
    dishes, k_mean = sums[arrays.DISHES], sums[arrays.K_SUM] / n
    totals = model.c + sums[arrays.R_SUM]
    rates = new_dish_rates(model, totals.ravel()).reshape(totals.shape)
    k_next = rates + (sums[arrays.RK_SUM] - model.beta * dishes) / totals
    # With constant weights V is of order L_n / n, far below the rounding error of K̄_n at large n.
    gap = (model.c * k_mean + model.beta * dishes) / totals - rates if law.constant else k_mean - k_next
    columns = {
        "L": dishes.astype(np.int64),
        "K_mean": k_mean,
        "K_sq_mean": sums[arrays.K_SQ_SUM] / n,
        "R_mean": sums[arrays.R_SUM] / n,
        "R_sq_mean": sums[arrays.R_SQ_SUM] / n,
        "K_next": k_next,
        "V": gap,
    }
    return columns, rates


def _urns(model: Parameters, law: WeightLaw, rungs: Floats, limit: bool) -> tuple[Fill, float]:
    r, n = law.low, float(rungs[-1])
    requests.require_weights(law, n, "Lower n.")
    instead = "Lower n, or use count_dishes, which gives L_n alone at any n."
    refuse_above(n, requests.EXACT_INTEGERS, "customers a path", instead)
    unborn = unborn_mass(model, r, n) if limit else Unborn(n, 0.0, 0.0)
    dishes = expected_dishes(model, r, 0.0, unborn.after)
    refuse_above(dishes, requests.MAX_STEPS, "dishes a path", instead)

    def fill(rng: Generator, _: int, signal: Floats, out: Floats) -> None:
        urn_paths(rng, model, r, rungs, unborn, signal, out)

    return fill, 1e-7 * dishes + 1e-6 * (rungs.size + 2 * math.log(n))


@lru_cache(maxsize=64)
def unborn_mass(model: Parameters, r: float, n: float) -> Unborn:
    """How far to run the births for Z, and the law of what is left.

    The rest is a Poisson sum, so a normal variable with its mean and variance is within κ₃/κ₂ of it in
    mean absolute error (Stein's method). Births run until that is 1% of σ/√n, and further while cheap.
    """
    sigma = math.sqrt(frequency_cumulant(model, r, 1, 0.0) - frequency_cumulant(model, r, 2, 0.0))
    after = n
    while _largest_share(model, r, after) > _LIMIT_ERROR * sigma / math.sqrt(n) and after < 1e30:
        after *= 2
    for factor in (1e30, 1e12, 1e6, 1e3, 30.0):
        if expected_dishes(model, r, after, factor * after) <= _CHEAP_BIRTHS:
            after *= factor
            break
    mean, variance = (frequency_cumulant(model, r, order, after) for order in (1, 2))
    # This keeps Z = 0 exactly for a buffet that stays empty, which has positive probability if β < 0.
    return Unborn(after, mean, math.sqrt(variance)) if mean > 1e-30 else Unborn(after, 0.0, 0.0)


def _largest_share(model: Parameters, r: float, after: float) -> float:
    """E p³ / E p² for the next customer's dishes, which bounds κ₃/κ₂ of all later ones."""
    return (3 * r - model.beta) / (model.c + r * (after + 3))


def _tastings(
    model: Parameters, law: WeightLaw, stops: Floats, counted: int, instead: str
) -> tuple[Fill, float]:
    r, n = typical_weight(law), float(stops[-1])
    instead += " Constant weights without details reach n = 1e15, and count_dishes gives L_n alone."
    refuse_above(n, requests.MAX_STEPS, "customers a path, served one by one", instead)
    dishes = expected_dishes(model, r, 0.0, n)
    refuse_above(dishes, requests.MAX_STORED, "dishes in memory", instead)
    tastings = dishes + n * frequency_cumulant(model, r, 1, 0.0, n)
    refuse_above(tastings, requests.MAX_TASTINGS, "tastings a path", instead)

    def fill(rng: Generator, block: int, signal: Floats, out: Floats) -> None:
        tasting_paths(rng, model, weight_source(law, rng, block, int(n)), stops, counted, signal, out)

    return fill, 1e-8 * (n + tastings + dishes * (4 + stops.size) + 30 * stops.size)


def _literal(model: Parameters, law: WeightLaw, stops: Floats, _: int, instead: str) -> tuple[Fill, float]:
    n = int(stops[-1])
    instead += ' The default, sampler="auto", has the same law and goes much further.'
    refuse_above(n, requests.MAX_LITERAL, "customers a path in the literal sampler", instead)
    dishes = expected_dishes(model, typical_weight(law), 0.0, float(n))
    refuse_above(n * dishes, requests.MAX_TASTINGS, "coins a path in the literal sampler", instead)
    refuse_above(dishes, requests.MAX_STORED, "dishes in memory", instead)

    def fill(rng: Generator, block: int, signal: Floats, out: Floats) -> None:
        source, weights = weight_source(law, rng, block, n), np.empty(n)
        for replicate, records in enumerate(out):
            draw_weights(rng, source, replicate, 0, weights)
            for served in literal_path(rng, model.alpha, model.beta, model.c, weights, stops, records):
                if should_stop(signal, replicate + served / n):
                    return

    return fill, n * (1e-5 + 1e-8 * dishes)
