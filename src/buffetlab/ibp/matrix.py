"""One whole path as a sparse matrix, a dish to a column."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import sparse

from buffetlab.compiled import kernel
from buffetlab.ibp import requests
from buffetlab.ibp.arrays import Floats, Integers, with_room
from buffetlab.ibp.blocks import should_stop, supervised
from buffetlab.ibp.expectations import expected_dishes, frequency_cumulant, typical_weight
from buffetlab.ibp.rates import Parameters
from buffetlab.ibp.tastings import accumulate, draw_births, follow
from buffetlab.ibp.weight_draws import draw_weights, weight_source
from buffetlab.ibp.weights import WeightLaw
from buffetlab.incidence import Incidence
from buffetlab.streams import Seed, root_sequence, stream


def sample_incidence(
    model: Parameters, law: WeightLaw, n: int, seed: Seed, progress: bool | None
) -> Incidence:
    instead = "Lower n, or use simulate, which keeps a path's statistics without its matrix."
    requests.refuse_above(n, requests.MAX_STORED, "rows in memory", instead)
    requests.require_weights(law, n, "Lower n.")
    r = typical_weight(law)
    dishes = expected_dishes(model, r, 0.0, float(n))
    requests.refuse_above(dishes, requests.MAX_STORED, "columns in memory", instead)
    ones = dishes + n * frequency_cumulant(model, r, 1, 0.0, float(n))
    requests.refuse_above(ones, requests.MAX_ONES, "ones in memory, at 8 bytes each", instead)
    rng = stream(root_sequence(seed))

    def draw(signal: Floats) -> Incidence:
        weights = np.empty(n)
        draw_weights(rng, weight_source(law, rng, 1, n), 0, 0, weights)
        return Incidence(_draw_matrix(rng, model, weights, ones, signal), weights)

    return supervised(lambda signals: signals.run(draw, 1), 1, 1e-8 * (n + ones), "Sampling", progress)


def _draw_matrix(
    rng: Generator, model: Parameters, weights: Floats, expected_ones: float, signal: Floats
) -> sparse.csc_array:
    totals, inverses = np.empty(weights.size + 1), np.empty(weights.size + 1)
    accumulate(model.c, weights, totals, inverses)
    births, dishes = draw_births(rng, model, totals, weights.size, 0, np.empty(256, np.int32))
    starts = np.zeros(dishes + 1, np.int64)
    # Pages that are never written cost nothing, so ample room is cheaper than growing.
    rows = np.empty(int(2 * expected_ones) + 2 * weights.size, np.int32)
    rows = _fill_columns(rng, model.beta, weights, inverses, births[:dishes], rows, starts, signal)
    ones = starts[-1]
    pointers = starts.astype(np.int32) if ones < 2**31 else starts
    return sparse.csc_array((np.ones(ones, np.int32), rows[:ones], pointers), shape=(weights.size, dishes))


@kernel
def _fill_columns(
    rng: Generator,
    beta: float,
    weights: Floats,
    inverses: Floats,
    births: Integers,
    rows: Integers,
    starts: NDArray[np.int64],
    signal: Floats,
) -> Integers:
    clock, ones = rng.standard_exponential(), 0
    for dish in range(births.size):
        if should_stop(signal, dish / births.size):
            break
        if rows.size < ones + weights.size + 1:
            rows = with_room(rows, ones, ones + weights.size + 1)
        first = rows[ones] = births[dish]
        _, clock, ones = follow(
            rng, beta, weights, inverses, first + 1, weights[first], clock, rows, ones + 1
        )
        starts[dish + 1] = ones
    return rows
