"""Constant weights, in time proportional to L_n: each dish is a Pólya urn.

Given its limit frequency p, a dish is taken by each later customer independently with probability p.
Customers come in stages. What they take of the dishes from earlier stages is i.i.d. Poisson-binomial, and
is drawn as a histogram; the few tastings of a dish within its own stage are drawn one by one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from buffetlab.models.ibp import blocks
from buffetlab.models.ibp.blocks import ZERO, should_stop, with_room
from buffetlab.models.ibp.limit import Unborn, draw_frequency, draw_later_mass
from buffetlab.models.ibp.rates import Parameters, is_born, new_dish_rate
from buffetlab.numerics import Floats, draws
from buffetlab.numerics.compiled import inlined, kernel, lean_kernel
from buffetlab.numerics.draws import Stream, binomial
from buffetlab.numerics.special import hazard

_STAGE_BIRTHS = 256.0
_DISH_TASTINGS = 32.0
_SLOTS = 4096
_NEGLIGIBLE = 1e-40


class _Visits(NamedTuple):
    """A hash table of the customers who took dishes born in their own stage, and how many each took."""

    customers: NDArray[np.int64]
    counts: NDArray[np.int64]
    filled: NDArray[np.int64]


@kernel
def urn_paths(
    rng: Stream, model: Parameters, r: float, rungs: Floats, unborn: Unborn, signal: Floats, out: Floats
) -> None:
    """Fill out[replicate, rung] with L_n, Σ K_i and Σ K_i², and the last rung with Z if it is wanted."""
    visits = _Visits(np.zeros(_SLOTS, np.int64), np.zeros(_SLOTS, np.int64), np.zeros(_SLOTS, np.int64))
    room = _SLOTS + 2 * int(model.alpha)
    frequencies, groups, spare, pmf = np.empty(room), np.empty(room), np.empty(room), np.empty(room)
    for replicate in range(out.shape[0]):
        draws.start_replicate(rng, replicate)
        # pmf[k] is the chance that a customer takes least + k of the dishes from earlier stages.
        pmf[0], least, width = 1.0, ZERO, ZERO + 1
        served = dishes = k_sum = k_sq_sum = limit = 0.0
        top = new_dish_rate(model, model.c)
        for rung in range(rungs.size):
            while served < rungs[rung]:
                if should_stop(signal, replicate + (served / rungs[-1]) ** max(model.beta, 0.01)):
                    return
                size = min(_stage_size(model, r, served, top), rungs[rung] - served)
                bottom = new_dish_rate(model, model.c + r * (served + size))
                born, visitors = _new_dishes(rng, model, r, served, size, top, bottom, visits, frequencies)
                if width + born >= pmf.size:
                    pmf = with_room(pmf, width, width + born + 1)
                    spare = np.empty(pmf.size)
                most = _group_visitors(visits, visitors, size, groups)
                k, k_sq = _draw_counts(rng, pmf[:width], least, groups[: most + 1], spare)
                shift, width = _add_dishes(pmf, width, frequencies[:born], spare)
                for dish in range(born):
                    limit += frequencies[dish]
                k_sum, k_sq_sum, least = k_sum + k, k_sq_sum + k_sq, least + shift
                served, dishes, top = served + size, dishes + born, bottom
            out[replicate, rung, blocks.DISHES] = dishes
            out[replicate, rung, blocks.K_SUM] = k_sum
            out[replicate, rung, blocks.K_SQ_SUM] = k_sq_sum
        if unborn.after:
            out[replicate, -1, blocks.LIMIT] = limit + draw_later_mass(rng, model, r, served, unborn, signal)


@inlined
def _stage_size(model: Parameters, r: float, served: float, rate: float) -> float:
    """Short enough for Λ to change little and for few dishes to be born, unless hardly any is expected."""
    steady = 0.5 * (model.c + model.beta + r * served) / r
    size = min(max(steady, 1.0 / rate), _STAGE_BIRTHS / rate, 3.0 * steady + 3.0)
    # If −β dwarfs r, a newborn dish is popular at once, and its tastings must fit in the table of visits.
    per_tasting = (model.c + r * (served + 1.0)) / (r - model.beta)
    crowded = min(np.sqrt(2.0 * _STAGE_BIRTHS * per_tasting / rate), _DISH_TASTINGS * per_tasting)
    return max(1.0, np.floor(min(size, crowded)))


@lean_kernel
def _new_dishes(
    rng: Stream,
    model: Parameters,
    r: float,
    served: float,
    size: float,
    top: float,
    bottom: float,
    visits: _Visits,
    frequencies: Floats,
) -> tuple[int, int]:
    """The limit frequencies of a stage's new dishes, their number, and how many customers took any."""
    born = visitors = 0
    customers, counts, filled = visits
    spacing = 1.0 / top
    position = draws.exponential(rng) * spacing
    clock = draws.exponential(rng)
    while position < size:
        customer = np.floor(position)
        position += draws.exponential(rng) * spacing
        total = model.c + r * (served + customer)
        if customer > 0.0 and not is_born(model, total, draws.uniform(rng) * top, bottom):
            continue
        p = draw_frequency(rng, model.beta, r, r, total + r)
        if born + 1 == frequencies.size:
            raise OverflowError("a stage has many times more dishes than expected")
        frequencies[born] = p
        born += 1
        rate = hazard(p)
        while True:
            slot = int(customer) & (_SLOTS - 1)
            while counts[slot] and customers[slot] != int(customer):
                slot = (slot + 1) & (_SLOTS - 1)
            if counts[slot] == 0:
                if visitors == _SLOTS - 1:
                    raise OverflowError("a stage has many times more tastings than expected")
                customers[slot], filled[visitors] = int(customer), slot
                visitors += 1
            counts[slot] += 1
            left = size - customer - 1.0
            if left == 0.0:
                break
            if clock >= rate * left:
                clock -= rate * left
                break
            customer += 1.0 + min(np.floor(clock / rate), left - 1.0)
            clock = draws.exponential(rng)
    return born, visitors


@lean_kernel
def _group_visitors(visits: _Visits, visitors: int, size: float, groups: Floats) -> int:
    """Empty the table into groups[b], the number of customers who took b dishes of their own stage."""
    most = 0
    for i in range(visitors):
        most = max(most, visits.counts[visits.filled[i]])
    for taken in range(most + 1):
        groups[taken] = 0.0
    groups[0] = size - visitors
    for i in range(visitors):
        groups[visits.counts[visits.filled[i]]] += 1.0
        visits.counts[visits.filled[i]] = 0
    return most


@lean_kernel
def _draw_counts(rng: Stream, pmf: Floats, least: int, groups: Floats, tails: Floats) -> tuple[float, float]:
    """Σ K and Σ K² over a stage, where K = least + (a draw from pmf) + (the customer's group)."""
    tails[pmf.size] = 0.0
    for k in range(pmf.size - 1, -1, -1):
        tails[k] = tails[k + 1] + pmf[k]
    plain = squared = 0.0
    for group in range(groups.size):
        left, k = groups[group], 0
        while left > 0.0:
            if left <= 16.0:
                height, found, here = draws.uniform(rng) * tails[k], k, 1.0
                while height < tails[found + 1]:
                    found += 1
            else:
                found, here = k, binomial(rng, left, pmf[k], tails[k + 1])
                k += 1
            count = float(least + found + group)
            plain += here * count
            squared += here * count * count
            left -= here
    return plain, squared


@lean_kernel
def _add_dishes(pmf: Floats, width: int, frequencies: Floats, added: Floats) -> tuple[int, int]:
    """Convolve pmf[:width] with the new dishes; return the entries cut from its start, and its width."""
    # The new dishes' own pmf is narrow, which makes it cheaper to build first.
    added[0], reach = 1.0, 1
    for p in frequencies:
        below = 0.0
        for k in range(reach):
            added[k], below = added[k] * (1.0 - p) + below * p, added[k]
        if below * p > _NEGLIGIBLE:
            added[reach] = below * p
            reach += 1
    if reach == 1:
        return 0, width
    for k in range(width + reach - 2, -1, -1):
        mass = 0.0
        for j in range(max(0, k - width + 1), min(reach, k + 1)):
            mass += added[j] * pmf[k - j]
        pmf[k] = mass
    start, stop = 0, width + reach - 1
    while pmf[start] < _NEGLIGIBLE:
        start += 1
    while pmf[stop - 1] < _NEGLIGIBLE:
        stop -= 1
    for k in range(start, stop):
        pmf[k - start] = pmf[k]
    return start, stop - start
