"""One whole path as a sparse matrix, a dish to a column."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from buffetlab.base.incidence import Incidence
from buffetlab.models.ibp import blocks
from buffetlab.models.ibp.blocks import Block, Integers, should_stop, supervised, with_room
from buffetlab.models.ibp.limit import draw_frequency
from buffetlab.models.ibp.rates import Parameters, expected_dishes, frequency_cumulant, typical_weight
from buffetlab.models.ibp.tastings import Chunk, accumulate, capacities, draw_births, follow
from buffetlab.models.ibp.weight_draws import draw_weights, weight_source
from buffetlab.models.weights import WeightLaw
from buffetlab.numerics import Floats, draws
from buffetlab.numerics.compiled import lean_kernel
from buffetlab.numerics.draws import Stream
from buffetlab.numerics.seeds import Seed, root_sequence
from buffetlab.numerics.special import hazard

_ONES_A_CALL = 2**22
"""Between two chances to stop. Each call starts a new clock, so seeded results depend on it."""
_NO_COUNTS = np.empty(0, np.int32)


def sample_incidence(
    model: Parameters, law: WeightLaw, n: int, seed: Seed, progress: bool | None
) -> Incidence:
    instead = "Lower n, or keep a path's statistics without its matrix: use simulate, or pass --statistics."
    blocks.refuse_above(n, blocks.MAX_STORED, "rows in memory", instead)
    blocks.require_weights(law, n, "Lower n.")
    r = typical_weight(law)
    dishes = expected_dishes(model, r, 0.0, float(n))
    blocks.refuse_above(dishes, blocks.MAX_STORED, "columns in memory", instead)
    ones = dishes + n * frequency_cumulant(model, r, 1, 0.0, float(n))
    blocks.refuse_above(ones, blocks.MAX_ONES, "ones in memory, at 8 bytes each", instead)
    root = root_sequence(seed)

    def draw(signal: Floats) -> Incidence:
        block = Block(root, range(1), signal)
        rng, chunk, births = _draw_customers(block, model, law, n, dishes)
        matrix = _draw_matrix(rng, model.beta, law.constant, chunk, births, ones, signal)
        return Incidence(matrix, chunk.weights)

    return supervised(lambda signals: signals.run(draw, 1), 1, 1e-8 * (n + ones), "Sampling", progress)


def _draw_customers(
    block: Block, model: Parameters, law: WeightLaw, n: int, mean_dishes: float
) -> tuple[Stream, Chunk, Integers]:
    """The stream as it then stands, the path as one chunk, and the customer who brought each dish."""
    chunk = Chunk(np.empty(n), np.empty(n + 1), np.empty(n + 1), _NO_COUNTS)
    source = weight_source(law, block, n)
    for capacity in capacities(mean_dishes):
        rng, births = block.stream(), np.empty(capacity, np.int32)
        draw_weights(rng, source, 0, 0, chunk.weights)
        accumulate(model.c, chunk, n)
        if (dishes := draw_births(rng, model, chunk.totals, n, 0, births)) < capacity:
            break
    return rng, chunk, births[:dishes]


def _draw_matrix(
    rng: Stream, beta: float, constant: bool, chunk: Chunk, births: Integers, mean_ones: float, signal: Floats
) -> sparse.csc_array:
    n, dishes = chunk.weights.size, births.size
    # Pages that are never written cost nothing, so ample room is cheaper than growing.
    rows, starts = np.empty(int(2 * mean_ones) + 2 * n, np.int32), np.zeros(dishes + 1, np.int64)
    dish = ones = 0
    while dish < dishes and not should_stop(signal, dish / dishes):
        if ones + n >= rows.size:
            rows = with_room(rows, ones, ones + n + 1)
        dish = _fill_columns(rng, beta, constant, chunk, births, dish, rows, starts)
        ones = int(starts[dish])
    pointers = starts.astype(np.int32) if ones < 2**31 else starts
    return sparse.csc_array((np.ones(ones, np.int32), rows[:ones], pointers), shape=(n, dishes))


@lean_kernel
def _fill_columns(
    rng: Stream,
    beta: float,
    constant: bool,
    chunk: Chunk,
    births: Integers,
    dish: int,
    rows: Integers,
    starts: NDArray[np.int64],
) -> int:
    """Fill columns from `dish` on, while there is room and for a short time; return the next dish."""
    weights, totals, _, _ = chunk
    clock, ones = draws.exponential(rng), starts[dish]
    pause = min(ones + _ONES_A_CALL, rows.size - weights.size)
    while dish < births.size and ones < pause:
        first = rows[ones] = births[dish]
        mass, ones = weights[first], ones + 1
        if constant:
            p = draw_frequency(rng, beta, mass, mass, totals[first + 1])
            ones = _independent_takers(rng, p, first, weights.size, rows, ones)
        else:
            _, clock, ones = follow(rng, beta, chunk, first + 1, mass, clock, rows, ones)
        dish += 1
        starts[dish] = ones
    return dish


@lean_kernel
def _independent_takers(rng: Stream, p: float, first: int, n: int, rows: Integers, ones: int) -> int:
    """Under constant weights, each customer after `first` takes a dish with its limit frequency p."""
    if p > 0.6:
        for customer in range(first + 1, n):
            rows[ones] = customer
            ones += draws.uniform(rng) < p
        return ones
    spacing, customer = 1.0 / hazard(p), first
    while True:
        gap = draws.exponential(rng) * spacing
        if not gap < n - 1 - customer:
            return ones
        customer += 1 + int(gap)
        rows[ones] = customer
        ones += 1
