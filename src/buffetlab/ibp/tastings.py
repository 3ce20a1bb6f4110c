"""Any weights, in time proportional to the dishes tasted: given the weights, dishes are independent.

Customers come in chunks, and are numbered from 0 within each.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from buffetlab.ibp.arrays import Floats, Integers, unsigned
from buffetlab.ibp.rates import Parameters, inclusion, new_dish_rate
from buffetlab.ibp.requests import MAX_STORED, refuse_above
from buffetlab.numerics import draws
from buffetlab.numerics.compiled import inlined, lean_kernel
from buffetlab.numerics.draws import Stream

_COINS_ABOVE = 0.3
_COIN_RUN = 64
_HEADROOM = 1.01


class Chunk(NamedTuple):
    """Arrays with an entry for each customer of a chunk, and some to spare."""

    weights: Floats
    totals: Floats
    """D before the customer; after the last one, D at the chunk's end."""
    inverses: Floats
    """1 / totals."""
    counts: Integers
    """K."""


def capacities(expected_dishes: float) -> Iterator[int]:
    """Room for a path's dishes: ample, then more each time that the path is drawn again for lack of it."""
    capacity = int(2 * expected_dishes) + 256
    while True:
        yield capacity
        refuse_above(capacity, 2 * MAX_STORED, "dishes in memory, under the weights drawn", "Lower n.")
        capacity *= 4


@lean_kernel
def accumulate(start: float, chunk: Chunk, size: int) -> tuple[float, float]:
    """Fill the totals and inverses of a chunk that begins at D = start; return its Σ R and Σ R²."""
    weights, totals, inverses, _ = chunk
    plain = squared = 0.0
    totals[0] = start
    for i in range(size):
        weight = weights[i]
        plain += weight
        squared += weight * weight
        totals[i + 1] = start + plain
    for i in range(size + 1):
        inverses[i] = 1.0 / totals[i]
    return plain, squared


@lean_kernel
def draw_births(
    rng: Stream, model: Parameters, totals: Floats, size: int, served: int, births: Integers
) -> int:
    """Fill `births` with the customer of each new dish of a chunk, in order, and return their number.

    Candidates come at the last known value of Λ, and are thinned. If `births` gets full, some are missing.
    """
    count, start, top = 0, 0, new_dish_rate(model, totals[0])
    while start < size:
        stop = min(size, start + 2 + (served + start) // 2)
        known, bottom = start, new_dish_rate(model, totals[stop])
        position = start + draws.exponential(rng) / top
        while position < stop and count < births.size:
            births[count] = customer = int(position)
            height = draws.uniform(rng) * top
            if height >= bottom and customer > known:
                known, top = customer, new_dish_rate(model, totals[customer])
            count += height < top
            position += draws.exponential(rng) / top
        start, top = stop, bottom
    return count


@inlined
def is_taken(overshoot: float, chance: float) -> bool:
    """Whether overshoot < −log(1 − chance), which has that chance if the overshoot is exponential.

    A clock that runs at a hazard above −log(1 − chance) skips the customers who surely pass a dish by. Its
    overshoot into the next one's share of hazard is exponential too, and so serves as their coin.
    """
    # This is 1 − exp(−overshoot) to within overshoot³/6, which nearly always settles it.
    height = overshoot * (1.0 - 0.5 * overshoot)
    if abs(height - chance) < overshoot * overshoot * overshoot * (1 / 6):
        height = -math.expm1(-overshoot)
    return height < chance


@inlined
def hazard_bound(chance: float) -> float:
    """At least −log(1 − chance), for chance ≤ 0.6."""
    return chance * (1.0 + chance * (0.5 + chance * (2 / 3)))


@inlined
def _weight_of(weights: Floats, takers: Integers, start: int, stop: int) -> float:
    total = 0.0
    for k in range(start, stop):
        total += weights[unsigned(takers[unsigned(k)])]
    return total


@inlined
def follow(
    rng: Stream,
    beta: float,
    chunk: Chunk,
    customer: int,
    mass: float,
    clock: float,
    takers: Integers,
    count: int,
) -> tuple[float, float, int]:
    """Offer one dish to the chunk from `customer` on, and append those who take it to takers[:count].

    Returns the new mass, clock and count. `clock` is a standard exponential variable; what is left of it
    is again one, and serves the next dish, so a dish that nobody takes costs no random number.
    """
    weights, totals, inverses, _ = chunk
    stop = weights.size
    while customer < stop:
        chance = inclusion(mass, beta, inverses[unsigned(customer)])
        if chance > _COINS_ABOVE:
            # J stays within [low, high] during a short run, so most coins need not wait for the one before.
            end = min(stop, customer + _COIN_RUN)
            low = inclusion(mass, beta, inverses[end])
            high = inclusion(mass + totals[end] - totals[customer], beta, inverses[customer])
            middle, radius = 0.5 * (low + high), 0.5 * (high - low) + 1e-15
            weighed = count
            for i in range(customer, end):
                u = draws.uniform(rng)
                takers[unsigned(count)] = i
                if abs(u - middle) > radius:
                    count += u < middle
                else:
                    mass, weighed = mass + _weight_of(weights, takers, weighed, count), count
                    count += u < inclusion(mass, beta, inverses[i])
            mass += _weight_of(weights, takers, weighed, count)
            customer = end
            continue
        # The chance only falls until the next tasting, so each customer may be given the hazard `rate`.
        bound = _HEADROOM * chance
        rate = hazard_bound(bound)
        if clock >= rate * (stop - customer):
            return mass, clock - rate * (stop - customer), count
        spacing = 1.0 / rate
        while True:
            skipped = int(min(clock * spacing, float(stop)))
            customer += skipped
            overshoot = clock - skipped * rate
            clock = draws.exponential(rng)
            if customer >= stop:
                break
            if is_taken(overshoot, inclusion(mass, beta, inverses[unsigned(customer)])):
                mass += weights[unsigned(customer)]
                takers[unsigned(count)] = customer
                count += 1
            customer += 1
            if not 0.9 * bound < inclusion(mass, beta, inverses[unsigned(customer)]) <= bound:
                break
    return mass, clock, count
