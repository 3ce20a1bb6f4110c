"""Who tastes which dish, under any weights.

A popular dish flips a coin for each customer, several to an instruction. A rare one skips ahead to its next
taker. `paths` and `matrix` drive these kernels.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from buffetlab.models.ibp.blocks import MAX_STORED, Integers, refuse_above, unsigned
from buffetlab.models.ibp.rates import Parameters, inclusion, mass_needed, new_dish_rate
from buffetlab.numerics import Floats, draws
from buffetlab.numerics.compiled import inlined, lean_kernel
from buffetlab.numerics.draws import Stream

# Any weights, in time proportional to the dishes tasted: given the weights, dishes are independent.
#
# Customers come in chunks, and are numbered from 0 within each.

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


# Random numbers, several to a machine instruction: coins for popular dishes and clocks for rare ones.
#
# Each lane has a generator of its own, seeded from the replicate's stream.

LANES = 64
RUN = 8
"""Customers served while a lane's state stays in registers. Their counts are the bytes of one word."""
_VECTOR = 8
_BITS_OF_ONE = np.float64(1.0).view(np.uint64)
_BITS_OF_ROOT_HALF = np.sqrt(0.5).view(np.uint64)
_MANTISSA = np.uint64(2**52 - 1)


class Lanes(NamedTuple):
    state: NDArray[np.uint64]
    """Three words of SFC64 for each lane, then the counter that they share."""
    dishes: Integers
    masses: Floats
    starts: NDArray[np.int64]
    """The first customer of the chunk to whom the lane's dish is offered."""


def new_lanes() -> Lanes:
    state = np.empty(3 * LANES + 1, np.uint64)
    return Lanes(state, np.empty(LANES, np.int32), np.zeros(LANES), np.empty(LANES, np.int64))


@lean_kernel
def seed_lanes(rng: Stream, lanes: Lanes) -> None:
    for i in range(lanes.state.size):
        lanes.state[i] = draws.word(rng)


@inlined
def _as_uniform(word: np.uint64) -> float:
    return np.uint64((word >> np.uint64(12)) | _BITS_OF_ONE).view(np.float64) - 1.0


@inlined
def minus_log(u: float) -> float:
    """−log u for u in [2⁻⁵², 1], to rounding error. A call of the C library could not be vectorised."""
    bits = np.float64(u).view(np.uint64) + (_BITS_OF_ONE - _BITS_OF_ROOT_HALF)
    # u = m 2^(−halvings) with m within a factor √2 of 1, and log m = 2 artanh(s).
    halvings = np.int32(1023 - np.int64(bits >> np.uint64(52)))
    m = np.uint64((bits & _MANTISSA) + _BITS_OF_ROOT_HALF).view(np.float64)
    s = (m - 1.0) / (m + 1.0)
    y = s * s
    late = 1 / 11 + y * (1 / 13 + y * (1 / 15 + y * (1 / 17 + y * (1 / 19))))
    series = 1.0 + y * (1 / 3 + y * (1 / 5 + y * (1 / 7 + y * (1 / 9 + y * late))))
    return halvings * math.log(2.0) - 2.0 * s * series


@inlined
def _whole_vectors(used: int) -> int:
    """Idle lanes fill the last vector, which is faster than a scalar remainder."""
    return (used + _VECTOR - 1) & -_VECTOR


@inlined
def draw_exponentials(lanes: Lanes, out: Floats, count: int) -> None:
    """Fill out[:count], and on to the end of a vector."""
    state = lanes.state
    for first in range(0, count, LANES):
        counter, part = state[3 * LANES], out[first:]
        for lane in range(min(_whole_vectors(count - first), LANES)):
            word, a, b, c = draws.sfc64(state[lane], state[LANES + lane], state[2 * LANES + lane], counter)
            state[lane], state[LANES + lane], state[2 * LANES + lane] = a, b, c
            part[lane] = minus_log(1.0 - _as_uniform(word))
        state[3 * LANES] = counter + np.uint64(1)


@inlined
def _run_of(values: Floats) -> tuple[float, ...]:
    """A copy, which the compiler knows that no store can change. It vectorises the lanes only then."""
    return values[0], values[1], values[2], values[3], values[4], values[5], values[6], values[7]


@lean_kernel
def flip_coins(lanes: Lanes, used: int, beta: float, chunk: Chunk, size: int, menu: Floats) -> None:
    """Offer the dishes of the first `used` lanes to the chunk, and store their new masses in `menu`."""
    state, dishes, masses, starts = lanes
    weights, totals, _, counts = chunk
    width = _whole_vectors(used)
    for lane in range(used, width):
        starts[lane] = size
    for first in range(0, size, RUN):
        counter, tally = state[3 * LANES], 0
        run_weights, run_totals = _run_of(weights[first:]), _run_of(totals[first:])
        for lane in range(width):
            a, b, c = state[lane], state[LANES + lane], state[2 * LANES + lane]
            mass, wait = masses[lane], starts[lane] - first
            for k in range(RUN):
                word, a, b, c = draws.sfc64(a, b, c, counter + np.uint64(k))
                taken = (mass_needed(_as_uniform(word), beta, run_totals[k]) < mass) & (k >= wait)
                heavier = mass + run_weights[k]
                mass = heavier if taken else mass
                tally += 1 << (8 * k) if taken else 0
            state[lane], state[LANES + lane], state[2 * LANES + lane], masses[lane] = a, b, c, mass
        state[3 * LANES] = counter + np.uint64(RUN)
        for k in range(RUN):
            counts[unsigned(first + k)] += (tally >> (8 * k)) & 255
    for lane in range(used):
        menu[dishes[lane]] = masses[lane]


# The rare dishes, in rounds: each dish skips to its next candidate, who takes it or not.
#
# The steps of a round do not wait for one another and have no branch to mispredict, which makes rounds
# several times faster than following one dish at a time.

_CAPACITY = 512
"""A multiple of the lanes. Seeded results depend on it."""
_LEAST_SPACING = 1e-9
"""For a chance that rounds to 1. No customer is skipped then."""


class Queue(NamedTuple):
    """Dishes on their way through a chunk, few enough to stay in the processor's fastest cache."""

    dishes: Integers
    masses: Floats
    customers: Integers
    """The next one to whom the dish is offered."""
    chances: Floats
    """At least J at that customer."""
    clocks: Floats


def new_queue() -> Queue:
    dishes, customers = np.empty(_CAPACITY, np.int32), np.empty(_CAPACITY, np.int32)
    return Queue(dishes, np.empty(_CAPACITY), customers, np.empty(_CAPACITY), np.empty(_CAPACITY))


@inlined
def enqueue(queue: Queue, place: int, dish: int, mass: float, customer: int, chance: float) -> None:
    k = unsigned(place)
    queue.dishes[k], queue.masses[k], queue.customers[k], queue.chances[k] = dish, mass, customer, chance


@lean_kernel
def run_rounds(
    lanes: Lanes, queue: Queue, waiting: int, enough: int, beta: float, chunk: Chunk, size: int, menu: Floats
) -> int:
    """Run rounds until at most `enough` dishes wait, and return how many do. New masses go into `menu`."""
    while waiting > enough:
        _skip(lanes, queue, waiting, size)
        waiting = _offer(queue, waiting, beta, chunk, size, menu)
    return waiting


@inlined
def _skip(lanes: Lanes, queue: Queue, waiting: int, size: int) -> None:
    """Move each dish to its next candidate or to the chunk's end, and keep its clock's overshoot."""
    _, _, customers, chances, clocks = queue
    draw_exponentials(lanes, clocks, waiting)
    for k in range(waiting):
        # J only falls until the next tasting, so the odds J / (1 − J) bound every hazard until then.
        spacing = max(1.0 / chances[k] - 1.0, _LEAST_SPACING)
        position = min(clocks[k] * spacing, float(size - customers[k]))
        skipped = np.int32(position)
        customers[k] += skipped
        clocks[k] = (position - skipped) / spacing


@inlined
def _offer(queue: Queue, waiting: int, beta: float, chunk: Chunk, size: int, menu: Floats) -> int:
    """Offer each dish to its candidate, and queue it for the customer after."""
    weights, _, inverses, counts = chunk
    kept = 0
    for k in range(waiting):
        dish, mass, customer = queue.dishes[k], queue.masses[k], queue.customers[k]
        inverse = inverses[unsigned(customer)]
        taken = is_taken(queue.clocks[k], inclusion(mass, beta, inverse))
        counts[unsigned(customer)] += taken
        menu[unsigned(dish)] = mass = mass + taken * weights[unsigned(customer)]
        enqueue(queue, kept, dish, mass, customer + 1, inclusion(mass, beta, inverse))
        kept += customer + 1 < size
    return kept
