"""The statistics of paths with any weights, a chunk of customers at a time so that memory is O(L_n)."""

from typing import NamedTuple

import numpy as np

from buffetlab.models.ibp import blocks
from buffetlab.models.ibp.blocks import ZERO, Block, Integers, is_cancelled, should_stop
from buffetlab.models.ibp.limit import Unborn, draw_frequency, draw_later_mass
from buffetlab.models.ibp.rates import Parameters, inclusion
from buffetlab.models.ibp.tastings import (
    LANES,
    RUN,
    Chunk,
    Lanes,
    Queue,
    accumulate,
    capacities,
    draw_births,
    enqueue,
    flip_coins,
    new_lanes,
    new_queue,
    run_rounds,
    seed_lanes,
)
from buffetlab.models.ibp.weight_draws import Source, draw_weights
from buffetlab.numerics import Floats
from buffetlab.numerics.compiled import inlined, lean_kernel
from buffetlab.numerics.draws import Stream, start_replicate

# These sizes and the threshold decide the order of the draws, so seeded results depend on them.
_FIRST_CHUNK = 128
_USUAL_CHUNK = 4096
_LARGEST_CHUNK = 2**19
_POPULAR = 0.04
"""Tastings a customer at which a lane costs as much as skipping from taker to taker."""


class _Room(NamedTuple):
    """The arrays in which a path is drawn."""

    chunk: Chunk
    lanes: Lanes
    queue: Queue
    masses: Floats
    """Σ R_i M_i{x}, for the dishes in order of birth."""
    births: Integers
    """The customers who brought the chunk's new dishes."""
    sums: Floats
    """The record of the path so far."""


def tasting_paths(
    block: Block, model: Parameters, source: Source, rungs: Floats, dishes: float, unborn: Unborn, out: Floats
) -> None:
    """Fill the record out[replicate, rung], for paths that are expected to have that many dishes."""
    longest, done = int(min(rungs[-1], _LARGEST_CHUNK)) + RUN, 0
    chunk = Chunk(np.empty(longest), np.empty(longest), np.empty(longest), np.zeros(longest, np.int32))
    for capacity in capacities(dishes):
        masses, births = np.empty(capacity), np.empty(capacity, np.int32)
        room = _Room(chunk, new_lanes(), new_queue(), masses, births, np.empty(blocks.RECORD_SIZE))
        done = _fill(block.stream(), model, source, rungs, unborn, room, done, block.signal, out)
        if done == len(out) or is_cancelled(block.signal):
            return


@lean_kernel
def _fill(
    rng: Stream,
    model: Parameters,
    source: Source,
    rungs: Floats,
    unborn: Unborn,
    room: _Room,
    done: int,
    signal: Floats,
    out: Floats,
) -> int:
    """Draw the replicates from `done` on, until one has no room for its dishes; return how many are done."""
    for replicate in range(done, out.shape[0]):
        start_replicate(rng, replicate)
        seed_lanes(rng, room.lanes)
        served = ZERO
        room.sums.fill(0.0)
        for rung in range(rungs.size):
            while served < rungs[rung]:
                size = min(_chunk_size(served, int(room.sums[blocks.DISHES])), int(rungs[rung]) - served)
                draw_weights(rng, source, replicate, served, room.chunk.weights[:size])
                if should_stop(signal, replicate + served / rungs[-1]) or not _serve(
                    rng, model, room, size, served
                ):
                    return replicate
                served += size
            _record(model, room.masses, room.sums, out[replicate, rung])
        if unborn.after:
            limit = draw_later_mass(rng, model, source.shift, rungs[-1], unborn, signal)
            for mass in room.masses[: int(room.sums[blocks.DISHES])]:
                limit += draw_frequency(
                    rng, model.beta, source.shift, mass, model.c + room.sums[blocks.R_SUM]
                )
            out[replicate, -1, blocks.LIMIT] = limit
    return len(out)


@inlined
def _chunk_size(served: int, dishes: int) -> int:
    """Short enough for chances to change little, yet long beside the dishes, each of which it visits."""
    return min(2 * served if served else _FIRST_CHUNK, max(4 * dishes, _USUAL_CHUNK), _LARGEST_CHUNK)


@inlined
def _serve(rng: Stream, model: Parameters, room: _Room, size: int, served: int) -> bool:
    """Serve a chunk whose weights are drawn, and add to the sums. False if its dishes find no room."""
    chunk, _, _, masses, births, sums = room
    old = int(sums[blocks.DISHES])
    r, r_sq = accumulate(model.c + sums[blocks.R_SUM], chunk, size)
    born = draw_births(rng, model, chunk.totals, size, served, births)
    if old + born >= masses.size:
        return False
    if served == 0 and not (born and births[0] == 0):
        sums[blocks.J_FIRST] = np.nan
    _open_chunk(chunk, size, masses, old, births, born)
    _offer_dishes(model.beta, room, size, old, born)
    _collect_counts(chunk.counts, size, sums)
    sums[blocks.DISHES] += born
    sums[blocks.R_SUM] += r
    sums[blocks.R_SQ_SUM] += r_sq
    return True


@lean_kernel
def _open_chunk(chunk: Chunk, size: int, masses: Floats, old: int, births: Integers, born: int) -> None:
    """Give each new dish to the customer who brought it."""
    for k in range(born):
        masses[old + k] = chunk.weights[births[k]]
        chunk.counts[births[k]] += 1
    # Customers past the end take nothing, so the loops over dishes need not test for it.
    for customer in range(size, size + RUN):
        chunk.weights[customer], chunk.totals[customer], chunk.inverses[customer] = 0.0, np.inf, 0.0


@inlined
def _offer_dishes(beta: float, room: _Room, size: int, old: int, born: int) -> None:
    """Offer each dish to the chunk, a new one from its birth on: in a lane if popular, or else in rounds."""
    chunk, lanes, queue, masses, births, _ = room
    used = waiting = ZERO
    for dish in range(old + born):
        start = 0 if dish < old else births[dish - old] + 1
        chance = inclusion(masses[dish], beta, chunk.inverses[start])
        if chance * (size - start) > _POPULAR * size:
            lanes.dishes[used], lanes.masses[used], lanes.starts[used] = dish, masses[dish], start
            used += 1
        else:
            enqueue(queue, waiting, dish, masses[dish], start, chance)
            waiting += start < size
        if used == LANES:
            flip_coins(lanes, used, beta, chunk, size, masses)
            used = 0
        if waiting == queue.dishes.size:
            waiting = run_rounds(lanes, queue, waiting, waiting // 2, beta, chunk, size, masses)
    if used:
        flip_coins(lanes, used, beta, chunk, size, masses)
    run_rounds(lanes, queue, waiting, ZERO, beta, chunk, size, masses)


@lean_kernel
def _collect_counts(counts: Integers, size: int, sums: Floats) -> None:
    """Add the chunk's Σ K and Σ K² to the sums, leaving zeros for the next chunk."""
    plain = squared = 0
    for i in range(size):
        plain += counts[i]
        squared += counts[i] * counts[i]
        counts[i] = 0
    sums[blocks.K_SUM] += plain
    sums[blocks.K_SQ_SUM] += squared


@lean_kernel
def _record(model: Parameters, masses: Floats, sums: Floats, record: Floats) -> None:
    """The running sums, and those over the dishes as they stand."""
    total, squares, inverse = 0.0, 0.0, 1.0 / (model.c + sums[blocks.R_SUM])
    for dish in range(int(sums[blocks.DISHES])):
        total += masses[dish]
        squares += inclusion(masses[dish], model.beta, inverse) ** 2
    for field in range(blocks.RECORD_SIZE):
        record[field] = sums[field]
    record[blocks.RK_SUM], record[blocks.J_SQ_SUM] = total, squares
    if not np.isnan(sums[blocks.J_FIRST]):
        record[blocks.J_FIRST] = inclusion(masses[0], model.beta, inverse)
