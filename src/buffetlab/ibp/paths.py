"""The statistics of paths with any weights, a chunk of customers at a time so that memory is O(L_n)."""

import numpy as np
from numpy.random import Generator

from buffetlab.compiled import kernel, lean_kernel
from buffetlab.ibp import arrays
from buffetlab.ibp.arrays import ZERO, Floats, Integers, with_room
from buffetlab.ibp.blocks import should_stop
from buffetlab.ibp.lanes import LANES, Words, flip_coins
from buffetlab.ibp.limits import Unborn, draw_frequency, draw_later_mass
from buffetlab.ibp.rates import Parameters, inclusion
from buffetlab.ibp.tastings import accumulate, draw_births, follow
from buffetlab.ibp.weight_draws import Source, draw_weights

_FIRST_CHUNK = 128
_USUAL_CHUNK = 4096
_LARGEST_CHUNK = 2**19
_POPULAR = 0.05
_WORTH_LANES = 0.5


@kernel
def tasting_paths(
    rng: Generator,
    lanes: Words,
    model: Parameters,
    source: Source,
    rungs: Floats,
    counted: int,
    unborn: Unborn,
    signal: Floats,
    out: Floats,
) -> None:
    """Fill out[replicate, rung]. The K_i are counted for the first `counted` rungs only."""
    room = int(min(rungs[-1], _LARGEST_CHUNK)) + LANES
    all_weights, totals, inverses = np.empty(room), np.empty(room), np.empty(room)
    counts, takers = np.zeros(room, np.int32), np.empty(room, np.int32)
    masses, births, lane_masses = np.empty(256), np.empty(256, np.int32), np.empty(LANES)
    for replicate in range(out.shape[0]):
        served = dishes = ZERO
        k_sum = k_sq_sum = r_sum = r_sq_sum = 0.0
        first_took_any = dishes > 0
        for rung in range(rungs.size):
            while served < rungs[rung]:
                if should_stop(signal, replicate + served / rungs[-1]):
                    return
                # Each chunk visits every dish, so it has to be long beside their number.
                size = min(
                    2 * served if served else _FIRST_CHUNK, max(4 * dishes, _USUAL_CHUNK), _LARGEST_CHUNK
                )
                size = min(size, int(rungs[rung]) - served)
                weights = all_weights[:size]
                draw_weights(rng, source, replicate, served, weights)
                r, r_sq = accumulate(model.c + r_sum, weights, totals, inverses)
                births, born = draw_births(rng, model, totals, size, served, births)
                if dishes + born > masses.size:
                    masses = with_room(masses, dishes, dishes + born)
                if served == 0:
                    first_took_any = born > 0 and births[0] == 0
                    _serve_opening(
                        lanes, model.beta, weights, inverses, masses, births[:born], lane_masses, counts
                    )
                else:
                    _serve_popular(
                        lanes, model.beta, weights, inverses, masses[:dishes], lane_masses, takers, counts
                    )
                    tally = counts[: size if rung < counted else 0]
                    _serve_rest(
                        rng,
                        model.beta,
                        weights,
                        totals,
                        inverses,
                        masses,
                        dishes,
                        births[:born],
                        takers,
                        tally,
                    )
                k, k_sq = _collect(counts[:size])
                k_sum, k_sq_sum, r_sum, r_sq_sum = k_sum + k, k_sq_sum + k_sq, r_sum + r, r_sq_sum + r_sq
                served += size
                dishes += born
            record = out[replicate, rung]
            record[arrays.K_SUM], record[arrays.K_SQ_SUM] = k_sum, k_sq_sum
            record[arrays.R_SUM], record[arrays.R_SQ_SUM] = r_sum, r_sq_sum
            _record_dishes(masses[:dishes], model.beta, 1.0 / (model.c + r_sum), first_took_any, record)
        if unborn.after:
            limit = draw_later_mass(rng, model, source.shift, rungs[-1], unborn, signal)
            for dish in range(dishes):
                limit += draw_frequency(rng, model.beta, source.shift, masses[dish], model.c + r_sum)
            out[replicate, -1, arrays.LIMIT] = limit


@lean_kernel
def _serve_opening(
    lanes: Words,
    beta: float,
    weights: Floats,
    inverses: Floats,
    masses: Floats,
    births: Integers,
    lane_masses: Floats,
    counts: Integers,
) -> None:
    """The first chunk, where no dish is rare enough for skipping to pay."""
    for first in range(0, births.size, LANES):
        group = births[first : first + LANES]
        flip_coins(lanes, beta, weights, inverses, lane_masses, ZERO, group, counts)
        for lane in range(group.size):
            masses[first + lane] = lane_masses[lane]


@lean_kernel
def _serve_popular(
    lanes: Words,
    beta: float,
    weights: Floats,
    inverses: Floats,
    masses: Floats,
    lane_masses: Floats,
    chosen: Integers,
    counts: Integers,
) -> None:
    """Offer the popular dishes to a chunk. Their new masses are stored negated, to mark them as served."""
    dish, inverse = 0, inverses[0]
    while dish < masses.size:
        used, demand = ZERO, 0.0
        while dish < masses.size and used < LANES:
            chance = inclusion(masses[dish], beta, inverse)
            if chance > _POPULAR:
                chosen[used], lane_masses[used] = dish, masses[dish]
                used += 1
                demand += chance
            dish += 1
        if demand > _WORTH_LANES:
            flip_coins(lanes, beta, weights, inverses, lane_masses, used, chosen[:0], counts)
            for lane in range(used):
                masses[chosen[lane]] = -lane_masses[lane]


@lean_kernel
def _serve_rest(
    rng: Generator,
    beta: float,
    weights: Floats,
    totals: Floats,
    inverses: Floats,
    masses: Floats,
    old: int,
    births: Integers,
    takers: Integers,
    counts: Integers,
) -> None:
    """Offer the other old dishes, and the newborn. Their takers are counted unless `counts` is empty."""
    clock = rng.standard_exponential()
    for dish in range(old + births.size):
        if dish >= old:
            takers[0] = births[dish - old]
            start, mass, taken = takers[0] + 1, weights[takers[0]], 1
        elif masses[dish] > 0.0:
            start, mass, taken = 0, masses[dish], 0
        else:
            masses[dish] = -masses[dish]
            continue
        masses[dish], clock, taken = follow(
            rng, beta, weights, totals, inverses, start, mass, clock, takers, taken
        )
        if counts.size:
            for i in range(taken):
                counts[takers[i]] += 1


@lean_kernel
def _collect(counts: Integers) -> tuple[int, int]:
    """Σ K and Σ K², leaving zeros for the next chunk."""
    plain = squared = 0
    for i in range(counts.size):
        plain += counts[i]
        squared += counts[i] * counts[i]
        counts[i] = 0
    return plain, squared


@lean_kernel
def _record_dishes(masses: Floats, beta: float, inverse: float, first_took_any: bool, record: Floats) -> None:
    total = squares = 0.0
    for mass in masses:
        total += mass
        squares += inclusion(mass, beta, inverse) ** 2
    record[arrays.DISHES], record[arrays.RK_SUM], record[arrays.J_SQ_SUM] = masses.size, total, squares
    record[arrays.J_FIRST] = inclusion(masses[0], beta, inverse) if first_took_any else np.nan
