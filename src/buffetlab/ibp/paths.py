"""The statistics of paths with any weights, a chunk of customers at a time so that memory is O(L_n)."""

import numpy as np
from numpy.random import Generator

from buffetlab.compiled import kernel
from buffetlab.ibp import arrays
from buffetlab.ibp.arrays import Floats, Integers, with_room
from buffetlab.ibp.blocks import should_stop
from buffetlab.ibp.rates import Parameters, inclusion
from buffetlab.ibp.tastings import accumulate, draw_births, follow
from buffetlab.ibp.weight_draws import Source, draw_weights

_FIRST_CHUNK = 128
_USUAL_CHUNK = 4096
_LARGEST_CHUNK = 2**19


@kernel
def tasting_paths(
    rng: Generator,
    model: Parameters,
    source: Source,
    rungs: Floats,
    counted: int,
    signal: Floats,
    out: Floats,
) -> None:
    """Fill out[replicate, rung]. The K_i are counted for the first `counted` rungs only."""
    room = int(min(rungs[-1], _LARGEST_CHUNK)) + 1
    all_weights, totals, inverses = np.empty(room), np.empty(room), np.empty(room)
    counts, takers = np.empty(room, np.int32), np.empty(room, np.int32)
    masses, births = np.empty(256), np.empty(256, np.int32)
    for replicate in range(out.shape[0]):
        served = dishes = 0
        k_sum = k_sq_sum = r_sum = r_sq_sum = 0.0
        first_took_any = False
        for rung in range(rungs.size):
            while served < rungs[rung]:
                if should_stop(signal, replicate + served / rungs[-1]):
                    return
                # Each chunk visits every dish, so it has to be long beside their number.
                size = min(max(served, _FIRST_CHUNK), max(4 * dishes, _USUAL_CHUNK), _LARGEST_CHUNK)
                size = min(size, int(rungs[rung]) - served)
                weights = all_weights[:size]
                draw_weights(rng, source, replicate, served, weights)
                accumulate(model.c + r_sum, weights, totals, inverses)
                births, born = draw_births(rng, model, totals, size, served, births)
                masses = with_room(masses, dishes, dishes + born)
                first_took_any |= served == 0 and born > 0 and births[0] == 0
                tally = counts[: size if rung < counted else 0]
                _serve(rng, model.beta, weights, inverses, masses, dishes, births[:born], takers, tally)
                k, k_sq = _sums(tally)
                r, r_sq = _sums(weights)
                k_sum, k_sq_sum, r_sum, r_sq_sum = k_sum + k, k_sq_sum + k_sq, r_sum + r, r_sq_sum + r_sq
                served += size
                dishes += born
            record = out[replicate, rung]
            record[arrays.K_SUM], record[arrays.K_SQ_SUM] = k_sum, k_sq_sum
            record[arrays.R_SUM], record[arrays.R_SQ_SUM] = r_sum, r_sq_sum
            _record_dishes(masses[:dishes], model.beta, 1.0 / (model.c + r_sum), first_took_any, record)


@kernel
def _serve(
    rng: Generator,
    beta: float,
    weights: Floats,
    inverses: Floats,
    masses: Floats,
    old: int,
    births: Integers,
    takers: Integers,
    counts: Integers,
) -> None:
    """Offer the old dishes and the newborn to a chunk. Its K_i go into `counts`, unless that is empty."""
    for i in range(counts.size):
        counts[i] = 0
    clock = rng.standard_exponential()
    for dish in range(old + births.size):
        if dish < old:
            start, mass, taken = 0, masses[dish], 0
        else:
            takers[0] = births[dish - old]
            start, mass, taken = takers[0] + 1, weights[takers[0]], 1
        masses[dish], clock, taken = follow(rng, beta, weights, inverses, start, mass, clock, takers, taken)
        if counts.size:
            for i in range(taken):
                counts[takers[i]] += 1


@kernel
def _sums(values: Floats | Integers) -> tuple[float, float]:
    plain = squared = 0.0
    for i in range(values.size):
        value = float(values[i])
        plain += value
        squared += value * value
    return plain, squared


@kernel
def _record_dishes(masses: Floats, beta: float, inverse: float, first_took_any: bool, record: Floats) -> None:
    total = squares = 0.0
    for mass in masses:
        total += mass
        squares += inclusion(mass, beta, inverse) ** 2
    record[arrays.DISHES], record[arrays.RK_SUM], record[arrays.J_SQ_SUM] = masses.size, total, squares
    record[arrays.J_FIRST] = inclusion(masses[0], beta, inverse) if first_took_any else np.nan
