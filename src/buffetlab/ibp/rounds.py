"""The rare dishes, in rounds: each dish skips to its next candidate, who takes it or not.

The steps of a round do not wait for one another and have no branch to mispredict, which makes rounds
several times faster than following one dish at a time.
"""

from typing import NamedTuple

import numpy as np

from buffetlab.ibp.arrays import Floats, Integers, unsigned
from buffetlab.ibp.lanes import Lanes, draw_exponentials
from buffetlab.ibp.rates import inclusion
from buffetlab.ibp.tastings import Chunk, is_taken
from buffetlab.numerics.compiled import inlined, lean_kernel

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
