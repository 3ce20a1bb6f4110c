"""Random numbers, several to a machine instruction: coins for popular dishes and clocks for rare ones.

Each lane has a generator of its own, seeded from the replicate's stream.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from buffetlab.ibp.arrays import Floats, Integers, unsigned
from buffetlab.ibp.rates import mass_needed
from buffetlab.ibp.tastings import Chunk
from buffetlab.numerics import draws
from buffetlab.numerics.compiled import inlined, lean_kernel
from buffetlab.numerics.draws import Stream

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
