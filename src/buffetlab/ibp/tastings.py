"""Any weights, in time proportional to the dishes tasted: given the weights, dishes are independent.

Customers come in chunks. In a chunk, `weights[i]` belongs to customer i, `totals[i]` is D before
that customer and `inverses[i]` is its reciprocal; the last two have one more entry, for the chunk's end.
"""

import math

from numpy.random import Generator

from buffetlab.compiled import inlined, kernel
from buffetlab.ibp.arrays import Floats, Integers, with_room
from buffetlab.ibp.rates import Parameters, inclusion, is_born, new_dish_rate

_COINS_ABOVE = 0.3
_COIN_RUN = 32
_HEADROOM = 1.03


@kernel
def accumulate(total: float, weights: Floats, totals: Floats, inverses: Floats) -> None:
    totals[0] = total
    for i in range(weights.size):
        total += weights[i]
        totals[i + 1] = total
    for i in range(weights.size + 1):
        inverses[i] = 1.0 / totals[i]


@kernel
def draw_births(
    rng: Generator, model: Parameters, totals: Floats, size: int, served: int, births: Integers
) -> tuple[Integers, int]:
    """The customer of each new dish of a chunk, in order, and the number of these dishes."""
    count = start = 0
    top = new_dish_rate(model, totals[0])
    while start < size:
        stop = min(size, start + 1 + (served + start) // 2)
        bottom = new_dish_rate(model, totals[stop])
        spacing = 1.0 / top
        position = start + rng.standard_exponential() * spacing
        while position < stop:
            customer = int(position)
            if customer == start or is_born(rng, model, totals[customer], top, bottom):
                if count == births.size:
                    births = with_room(births, count, count + 1)
                births[count] = customer
                count += 1
            position += rng.standard_exponential() * spacing
        start, top = stop, bottom
    return births, count


@inlined
def hazard_bound(chance: float) -> float:
    """At least −log(1 − chance), for chance ≤ 0.68."""
    return chance * (1.0 + chance)


@inlined
def follow(
    rng: Generator,
    beta: float,
    weights: Floats,
    inverses: Floats,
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
    stop = weights.size
    while customer < stop:
        chance = inclusion(mass, beta, inverses[customer])
        if chance > _COINS_ABOVE:
            end = min(stop, customer + _COIN_RUN)
            while customer < end:
                taken = rng.random() < inclusion(mass, beta, inverses[customer])
                mass += weights[customer] * taken
                takers[count] = customer
                count += taken
                customer += 1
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
            # The clock's overshoot into this customer's share is exponential too, and decides the coin.
            overshoot = clock - skipped * rate
            clock = rng.standard_exponential()
            if customer >= stop:
                break
            chance = inclusion(mass, beta, inverses[customer])
            if overshoot < chance or (overshoot < hazard_bound(chance) and overshoot < -math.log1p(-chance)):
                mass += weights[customer]
                takers[count] = customer
                count += 1
            customer += 1
            if not 0.8 * bound < inclusion(mass, beta, inverses[customer]) <= bound:
                break
    return mass, clock, count
