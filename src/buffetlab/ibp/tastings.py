"""Any weights, in time proportional to the dishes tasted: given the weights, dishes are independent.

Customers come in chunks. In a chunk, `weights[i]` belongs to customer i, `totals[i]` is D before
that customer and `inverses[i]` is its reciprocal; the last two have one more entry, for the chunk's end.
"""

import math

import numpy as np
from numpy.random import Generator

from buffetlab.compiled import inlined, kernel, lean_kernel
from buffetlab.ibp.arrays import ZERO, Floats, Integers, with_room
from buffetlab.ibp.rates import Parameters, inclusion, is_born, new_dish_rate

_COINS_ABOVE = 0.3
_COIN_RUN = 64
_HEADROOM = 1.01


@lean_kernel
def accumulate(start: float, weights: Floats, totals: Floats, inverses: Floats) -> tuple[float, float]:
    """Fill `totals` and `inverses` for a chunk that begins at D = start; return its Σ R and Σ R²."""
    plain = squared = 0.0
    totals[0] = start
    for i in range(weights.size):
        weight = weights[i]
        plain += weight
        squared += weight * weight
        totals[i + 1] = start + plain
    for i in range(weights.size + 1):
        inverses[i] = 1.0 / totals[i]
    return plain, squared


@kernel
def draw_births(
    rng: Generator, model: Parameters, totals: Floats, size: int, served: int, births: Integers
) -> tuple[Integers, int]:
    """The customer of each new dish of a chunk, in order, and the number of these dishes."""
    count = start = ZERO
    top = new_dish_rate(model, totals[0])
    while start < size:
        stop = min(size, start + 2 + (served + start) // 2)
        bottom = new_dish_rate(model, totals[stop])
        position = float(start)
        while position < stop:
            if count == births.size:
                births = with_room(births, count, count + 1)
            position, count = _thin(rng, model, totals, position, stop, top, bottom, births, count)
        start, top = stop, bottom
    return births, count


@lean_kernel
def _thin(
    rng: Generator,
    model: Parameters,
    totals: Floats,
    position: float,
    stop: int,
    top: float,
    bottom: float,
    births: Integers,
    count: int,
) -> tuple[float, int]:
    """Thin a Poisson process of rate `top` from `position` on, until `stop` or until `births` is full."""
    spacing = 1.0 / top
    while count < births.size:
        position += rng.standard_exponential() * spacing
        if not position < stop:
            break
        customer = int(position)
        births[count] = customer
        count += is_born(model, totals[customer], rng.random() * top, bottom)
    return position, count


@inlined
def hazard_bound(chance: float) -> float:
    """At least −log(1 − chance), for chance ≤ 0.6."""
    return chance * (1.0 + chance * (0.5 + chance * (2 / 3)))


@inlined
def _index(position: int) -> np.uint64:
    """Unsigned, which spares the test for a negative index."""
    return np.uint64(position)


@inlined
def _weight_of(weights: Floats, takers: Integers, start: int, stop: int) -> float:
    total = 0.0
    for k in range(start, stop):
        total += weights[_index(takers[_index(k)])]
    return total


@inlined
def follow(
    rng: Generator,
    beta: float,
    weights: Floats,
    totals: Floats,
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
        chance = inclusion(mass, beta, inverses[_index(customer)])
        if chance > _COINS_ABOVE:
            # J stays within [low, high] during a short run, so most coins need not wait for the one before.
            end = min(stop, customer + _COIN_RUN)
            low = inclusion(mass, beta, inverses[end])
            high = inclusion(mass + totals[end] - totals[customer], beta, inverses[customer])
            middle, radius = 0.5 * (low + high), 0.5 * (high - low) + 1e-15
            weighed = count
            for i in range(customer, end):
                u = rng.random()
                takers[_index(count)] = i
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
            # The clock's overshoot into this customer's share is exponential too, and decides the coin.
            overshoot = clock - skipped * rate
            clock = rng.standard_exponential()
            if customer >= stop:
                break
            chance = inclusion(mass, beta, inverses[_index(customer)])
            if overshoot < chance * (1.0 + chance * (0.5 + chance * (1 / 3))) or (
                overshoot < hazard_bound(chance) and overshoot < -math.log1p(-chance)
            ):
                mass += weights[_index(customer)]
                takers[_index(count)] = customer
                count += 1
            customer += 1
            if not 0.9 * bound < inclusion(mass, beta, inverses[_index(customer)]) <= bound:
                break
    return mass, clock, count
