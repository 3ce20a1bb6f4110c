"""The two formulas that define the process, shared by all the fast samplers."""

import math
from typing import NamedTuple

from buffetlab.ibp.arrays import Floats
from buffetlab.numerics.compiled import inlined, kernel
from buffetlab.numerics.special import log_gamma_ratio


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
