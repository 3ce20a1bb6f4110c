"""The rate of new dishes and the chance of an old one, and their sums when every weight is r."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from buffetlab.models.weights import WeightLaw
from buffetlab.numerics import Floats
from buffetlab.numerics.compiled import inlined, kernel
from buffetlab.numerics.special import log_gamma_ratio

# The two formulas that define the process, shared by all the fast samplers.


class Parameters(NamedTuple):
    """α, β and c as kernels take them."""

    alpha: float
    beta: float
    c: float
    log_scale: float
    """log Γ(c + 1) − log Γ(c + β). The ratio itself overflows when β is very negative."""


def parameters(alpha: float, beta: float, c: float) -> Parameters:
    return Parameters(alpha, beta, c, log_gamma_ratio(c + beta, 1.0 - beta))


@inlined
def new_dish_rate(model: Parameters, total: float) -> float:
    """Λ_n, where total = D_n = c + R_1 + … + R_n."""
    return model.alpha * math.exp(model.log_scale - log_gamma_ratio(total + model.beta, 1.0 - model.beta))


@inlined
def inclusion(mass: float, beta: float, inverse_total: float) -> float:
    """J_n(x), where mass = Σ R_i M_i{x} and inverse_total = 1 / D_n."""
    return (mass - beta) * inverse_total


@inlined
def mass_needed(u: float, beta: float, total: float) -> float:
    """u < J_n(x) just when the mass is above this. So put, a coin hardly waits for the one before it."""
    return u * total + beta


@inlined
def is_born(model: Parameters, total: float, height: float, bottom: float) -> bool:
    """Whether a candidate at this height lies under Λ(total), which is known to be at least `bottom`."""
    return height < bottom or height < new_dish_rate(model, total)


@kernel
def new_dish_rates(model: Parameters, totals: Floats) -> Floats:
    rates = totals.copy()
    for i in range(totals.size):
        rates[i] = new_dish_rate(model, totals[i])
    return rates


# Sums over the customers when every weight is r. They are exact then, and a guide to size otherwise.

_DIRECT_TERMS = 1024
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(12)
_FAR = 1e18


def smooth_sum(term: Callable[[Floats], Floats], start: float, stop: float) -> float:
    """Σ term(j) over start ≤ j < stop, for a term that varies like a power of j.

    Past the first terms it is the midpoint Euler-Maclaurin formula, integrated on a logarithmic scale.
    """
    direct = min(stop - start, _DIRECT_TERMS)
    total = float(term(start + np.arange(float(direct))).sum())
    start += direct
    if start >= stop:
        return total
    span = math.log1p((stop - start) / (start - 0.5))
    panels = math.ceil(2 * span)
    half = span / panels / 2
    points = (start - 0.5) * np.exp(half * (np.arange(1, 2 * panels, 2)[:, None] + _NODES)).ravel()
    integral = half * np.sum((term(points) * points).reshape(panels, -1) * _NODE_WEIGHTS)
    before_start, at_start, before_stop, at_stop = term(np.array([start - 1, start, stop - 1, stop]))
    return float(total + integral + (at_start - before_start - (at_stop - before_stop)) / 24)


@lru_cache(maxsize=256)
def expected_dishes(model: Parameters, r: float, start: float, stop: float) -> float:
    """E(L_stop − L_start) = Σ Λ_j."""
    return smooth_sum(lambda j: new_dish_rates(model, model.c + r * j), start, stop)


@lru_cache(maxsize=256)
def frequency_cumulant(
    model: Parameters, r: float, order: int, start: float, stop: float = math.inf
) -> float:
    """A cumulant of Σ p over the dishes of customers start + 1, …, stop: Σ Λ_j E p^order."""

    def term(j: Floats) -> Floats:
        values = new_dish_rates(model, model.c + r * j)
        for k in range(order):
            values *= (r - model.beta + k * r) / (model.c + r * (j + 1 + k))
        return values

    if stop < math.inf:
        return smooth_sum(term, start, stop)
    # From here on the terms are a pure power of j, whose sum converges slowly when β is close to 1.
    far = _FAR * (start + 1 + abs(model.c) / r)
    return smooth_sum(term, start, far) + float(term(np.array([far]))[0]) * far / (order - model.beta)


def typical_weight(law: WeightLaw) -> float:
    """A constant weight that gives paths of about the same size as this law does."""
    return law.mean if math.isfinite(law.mean) else 2 * law.low
