"""Plain coins for the popular dishes, several dishes to a machine instruction.

Each dish gets a lane with a generator of its own, seeded from the block's stream. The generator is
NumPy's SFC64, spelled out so that the compiler can vectorise it.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from buffetlab.compiled import inlined, lean_kernel
from buffetlab.ibp.arrays import Floats, Integers
from buffetlab.ibp.rates import inclusion

Words = NDArray[np.uint64]

LANES = 64
_VECTOR = 4
_BITS_OF_ONE = np.uint64(0x3FF << 52)


def seed_lanes(rng: Generator) -> Words:
    """Three words of state for each lane, then the counter that they share."""
    return rng.bit_generator.random_raw(3 * LANES + 1)


@inlined
def lane_uniform(state: Words, lane: int, counter: np.uint64) -> float:
    a, b, c = state[lane], state[LANES + lane], state[2 * LANES + lane]
    word = a + b + counter
    state[lane] = b ^ (b >> np.uint64(11))
    state[LANES + lane] = c + (c << np.uint64(3))
    state[2 * LANES + lane] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
    return np.uint64((word >> np.uint64(12)) | _BITS_OF_ONE).view(np.float64) - 1.0


@lean_kernel
def flip_coins(
    state: Words,
    beta: float,
    weights: Floats,
    inverses: Floats,
    masses: Floats,
    old: int,
    births: Integers,
    counts: Integers,
) -> None:
    """Offer the dishes of masses[:old] to a chunk, and add to each customer's count.

    A further dish takes the next lane at each customer in `births`, which is sorted.
    """
    # Dishes that nobody takes fill the last vector, which is faster than a scalar remainder.
    for lane in range(old, LANES):
        masses[lane] = -np.inf
    counter, born = state[3 * LANES], 0
    for customer in range(weights.size):
        weight, inverse, count = weights[customer], inverses[customer], 0
        for lane in range((old + born + _VECTOR - 1) & -_VECTOR):
            taken = lane_uniform(state, lane, counter) < inclusion(masses[lane], beta, inverse)
            masses[lane] += weight if taken else 0.0
            count += taken
        while born < births.size and births[born] == customer:
            masses[old + born] = weight
            born += 1
            count += 1
        counts[customer] += count
        counter += np.uint64(1)
    state[3 * LANES] = counter
