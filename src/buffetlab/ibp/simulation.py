"""`simulate`: choose a sampler, run it, and turn its sums into the paper's statistics."""

import math
from typing import Any

import numpy as np

from buffetlab.base.errors import InputError
from buffetlab.ibp import arrays, requests
from buffetlab.ibp.arrays import Floats
from buffetlab.ibp.blocks import Batch, Block, Fill, should_stop
from buffetlab.ibp.continuation import expected_unborn
from buffetlab.ibp.expectations import expected_dishes, frequency_cumulant, typical_weight
from buffetlab.ibp.limits import NO_LIMIT, Unborn, plan_unborn
from buffetlab.ibp.literal import literal_path
from buffetlab.ibp.paths import tasting_paths
from buffetlab.ibp.rates import Parameters, new_dish_rates
from buffetlab.ibp.requests import refuse_above
from buffetlab.ibp.urns import urn_paths
from buffetlab.ibp.weight_draws import draw_weights, weight_source
from buffetlab.ibp.weights import WeightLaw
from buffetlab.numerics.draws import compiled_stream
from buffetlab.numerics.seeds import stream

SAMPLERS = ("auto", "urns", "tastings", "literal")
_URNS_FROM = 300
"""Part of the stated rule for "auto", so seeded results depend on it."""
_LEAST_BETA_FOR_Z = -100
"""E(Z | F_m) is good to 1e-7 here, but only to 1e-2 at −300."""
_USE_COUNTS = "Lower n, or use count_dishes, which gives L_n alone at any n."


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
    n = float(rungs[-1])
    sampler = _choose(sampler, law, n, details)
    stops, unborn, seconds, instead = rungs, NO_LIMIT, 0.0, "Lower n."
    if horizon is not None and law.constant and sampler != "literal":
        refuse_above(n, requests.EXACT_INTEGERS, "customers a path", _USE_COUNTS)
        unborn = plan_unborn(model, law.low, n)
        later = expected_dishes(model, law.low, n, unborn.after)
        refuse_above(later, requests.MAX_STEPS, "more dishes a path to find Z", "Leave out limit=True.")
        seconds = 5e-6 + 5e-8 * later
    elif horizon is not None:
        if math.isinf(law.mean):
            raise InputError("limit=True needs weights with a finite mean")
        if model.beta < _LEAST_BETA_FOR_Z:
            raise InputError(
                f"limit=True needs beta ≥ {_LEAST_BETA_FOR_Z} unless the weights are constant. "
                "Below that, K_next at a large n is as good as Z"
            )
        stops = np.append(rungs, np.ceil(horizon * n)) if horizon > 1 else rungs
        instead = "With limit=True a path runs on to horizon × n customers: lower either."
    requests.require_weights(law, stops[-1], instead)
    if sampler == "urns":
        fill, cost = _urns(model, law.low, rungs, unborn)
    elif sampler == "tastings":
        fill, cost = _tastings(model, law, stops, unborn, instead)
    else:
        fill, cost = _literal(model, law, stops, instead)
    sums = np.moveaxis(batch.run(fill, (stops.size, arrays.RECORD_SIZE), seconds + cost, "Simulating"), 2, 0)
    if law.constant:
        sums[arrays.R_SUM], sums[arrays.R_SQ_SUM] = law.low * stops, law.low**2 * stops
        sums[arrays.RK_SUM] = law.low * sums[arrays.K_SUM]
    columns, rates = _statistics(model, law, stops, sums)
    if unborn.after:
        columns["Z"] = np.broadcast_to(sums[arrays.LIMIT, :, -1:], rates.shape)
    elif horizon is not None:
        plain = np.broadcast_to(columns["K_next"][:, -1:], rates.shape)
        # The chances of the dishes born so far are martingales, so only the unborn ones move the mean.
        to_come = (
            expected_unborn(model, law, float(stops[-1]), model.c + sums[arrays.R_SUM, :, -1]) - rates[:, -1]
        )
        columns |= {"Z": plain + to_come[:, None], "Z_horizon": plain}
    if details:
        columns |= {"J_sq_sum": sums[arrays.J_SQ_SUM], "J_first": sums[arrays.J_FIRST]}
    return {name: column[:, : rungs.size] for name, column in columns.items()}


def _choose(sampler: str, law: WeightLaw, n: float, details: bool) -> str:
    if sampler not in SAMPLERS:
        raise InputError(f"sampler must be one of {', '.join(SAMPLERS)}, not {sampler!r}")
    urns_apply = law.constant and not details
    if sampler == "urns" and not urns_apply:
        raise InputError('sampler="urns" needs constant weights, and cannot give details=True')
    if sampler == "auto":
        return "urns" if urns_apply and n >= _URNS_FROM else "tastings"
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


def _urns(model: Parameters, r: float, rungs: Floats, unborn: Unborn) -> tuple[Fill, float]:
    n = float(rungs[-1])
    refuse_above(n, requests.EXACT_INTEGERS, "customers a path", _USE_COUNTS)
    refuse_above(
        model.alpha, requests.MAX_URN_ALPHA, "dishes a customer", "Lower alpha, or use count_dishes."
    )
    dishes = expected_dishes(model, r, 0.0, n)
    refuse_above(dishes, requests.MAX_STEPS, "dishes a path", _USE_COUNTS)

    def fill(block: Block, out: Floats) -> None:
        urn_paths(block.stream(), model, r, rungs, unborn, block.signal, out)

    return fill, 1e-7 * dishes + 1e-6 * (rungs.size + 2 * math.log(n))


def _tastings(
    model: Parameters, law: WeightLaw, stops: Floats, unborn: Unborn, instead: str
) -> tuple[Fill, float]:
    r, n = typical_weight(law), float(stops[-1])
    instead += " Constant weights without details reach n = 1e15, and count_dishes gives L_n alone."
    refuse_above(n, requests.MAX_STEPS, "customers a path, served one by one", instead)
    dishes = expected_dishes(model, r, 0.0, n)
    refuse_above(dishes, requests.MAX_STORED, "dishes in memory", instead)
    tastings = dishes + n * frequency_cumulant(model, r, 1, 0.0, n)
    refuse_above(tastings, requests.MAX_TASTINGS, "tastings a path", instead)

    def fill(block: Block, out: Floats) -> None:
        source = weight_source(law, block, int(n))
        tasting_paths(block, model, source, stops, dishes, unborn, out)

    return fill, 3e-9 * (n + tastings + dishes * (10 + stops.size) + 200 + 40 * stops.size)


def _literal(model: Parameters, law: WeightLaw, stops: Floats, instead: str) -> tuple[Fill, float]:
    n = int(stops[-1])
    instead += ' The default, sampler="auto", has the same law and goes much further.'
    refuse_above(n, requests.MAX_LITERAL, "customers a path in the literal sampler", instead)
    dishes = expected_dishes(model, typical_weight(law), 0.0, float(n))
    refuse_above(n * dishes, requests.MAX_TASTINGS, "coins a path in the literal sampler", instead)
    refuse_above(dishes, requests.MAX_STORED, "dishes in memory", instead)

    def fill(block: Block, out: Floats) -> None:
        source, weights = weight_source(law, block, n), np.empty(n)
        for replicate, records in enumerate(out):
            number = block.replicates[replicate]
            rng = stream(block.root, "coins", number)
            draw_weights(compiled_stream(block.root, number), source, replicate, 0, weights)
            for served in literal_path(rng, model.alpha, model.beta, model.c, weights, stops, records):
                if should_stop(block.signal, replicate + served / n):
                    return

    return fill, n * (1e-5 + 1e-8 * dishes)
