"""Z under constant weights r: the sum of the limit frequencies p of all dishes, born or not."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from buffetlab.ibp.arrays import Floats
from buffetlab.ibp.blocks import is_cancelled
from buffetlab.ibp.expectations import expected_dishes, frequency_cumulant
from buffetlab.ibp.rates import Parameters, inclusion, is_born, new_dish_rate
from buffetlab.numerics import draws
from buffetlab.numerics.compiled import lean_kernel
from buffetlab.numerics.draws import Stream

_TOLERANCE = 0.01
_CHEAP_BIRTHS = 32


class Unborn(NamedTuple):
    """Births run on to customer `after`; the later dishes' Σ p has this mean and standard deviation."""

    after: float
    mean: float
    sd: float


NO_LIMIT = Unborn(0.0, 0.0, 0.0)


@lru_cache(maxsize=64)
def plan_unborn(model: Parameters, r: float, n: float) -> Unborn:
    """How far past customer n to run the births, and the law of what is left.

    What is left is a Poisson sum, so a normal variable with its mean and variance is within κ₃/κ₂ of it
    in mean absolute error (Stein's method). Births run until that is 1% of σ/√n, and further while cheap.
    """
    variance = frequency_cumulant(model, r, 1, 0.0) - frequency_cumulant(model, r, 2, 0.0)
    allowed = _TOLERANCE * math.sqrt(max(variance, 1e-30) / n)
    # κ₃/κ₂ is at most E p³ / E p² = (3r − β) / D_{N+3} of the first dish left out.
    after = max(n, float(np.ceil(((3 * r - model.beta) / allowed - model.c) / r - 3)))
    for factor in (1e30, 1e12, 1e6, 1e3, 30.0):
        if expected_dishes(model, r, after, factor * after) <= _CHEAP_BIRTHS:
            after *= factor
            break
    mean, variance = (frequency_cumulant(model, r, order, after) for order in (1, 2))
    # This keeps Z = 0 for a buffet that stays empty, which has positive probability if β < 0.
    return Unborn(after, mean, math.sqrt(variance)) if mean > 1e-30 else Unborn(after, 0.0, 0.0)


@lean_kernel
def draw_frequency(rng: Stream, beta: float, r: float, mass: float, total: float) -> float:
    """The limit of a Pólya urn that holds D = total, adds r at a time, and has mass − β for the dish."""
    for_it = inclusion(mass, beta, 1.0 / r)
    return draws.beta(rng, for_it, max(total / r - for_it, 1e-300))


@lean_kernel
def draw_later_mass(
    rng: Stream, model: Parameters, r: float, served: float, unborn: Unborn, signal: Floats
) -> float:
    """Σ p over the dishes of all customers after the first `served`."""
    mass = 0.0
    top = new_dish_rate(model, model.c + r * served)
    while served < unborn.after and not is_cancelled(signal):
        size = np.ceil(min(max(0.25 * served, 2.0 / top), 1e5 / top, 100.0 * served, unborn.after - served))
        bottom = new_dish_rate(model, model.c + r * (served + size))
        spacing = 1.0 / top
        position = draws.exponential(rng) * spacing
        while position < size:
            total = model.c + r * (served + np.floor(position))
            if is_born(model, total, draws.uniform(rng) * top, bottom):
                mass += draw_frequency(rng, model.beta, r, r, total + r)
            position += draws.exponential(rng) * spacing
        served, top = served + size, bottom
    return mass + max(0.0, unborn.mean + unborn.sd * draws.normal(rng))
