"""Z, the limit of the mean number of dishes: drawn under constant weights, and predicted under any."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, legendre
from scipy import special

from buffetlab.models.ibp.blocks import is_cancelled
from buffetlab.models.ibp.rates import (
    Parameters,
    expected_dishes,
    frequency_cumulant,
    inclusion,
    is_born,
    new_dish_rate,
    new_dish_rates,
)
from buffetlab.models.weights import Constant, Drift, Drifting, Given, Rule, WeightLaw, rule
from buffetlab.numerics import Floats, draws
from buffetlab.numerics.compiled import lean_kernel
from buffetlab.numerics.draws import Stream

# Z under constant weights r: the sum of the limit frequencies p of all dishes, born or not.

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


# What the dishes not yet born will add to Z, on average, given the first m customers.
#
# That is T_m = Σ_{k>m} Λ_{k−1} (R_k − β)/D_k, and E(Z | F_m) = Z_m − Λ_m + E(T_m | F_m). Both Λ and 1/D are
# Laplace transforms in D, so the later weights integrate out; docs/moments.md has the formula.

_PANEL = 3.0
_DEGREE = 23
_POINTS, _WEIGHTS = legendre.leggauss(16)
_SUMMED = 256
_LEAST_LOG = -660.0


def expected_unborn(model: Parameters, law: WeightLaw, served: float, totals: Floats) -> Floats:
    """E(T_m | F_m) at m = served, for each D_m in `totals`, to a relative error of about 10⁻¹⁰.

    Past the end of an array of weights, every weight is taken to be the array's mean.
    Each value is read from a polynomial in log(D_m + β) on a fixed panel, so it depends on no other.
    """
    place = np.log(np.asarray(totals, dtype=float) + model.beta) / _PANEL
    panels, unborn = np.floor(place), np.empty(place.shape)
    served = float(served) if isinstance(law, Drifting | Given) else 0.0
    for panel in np.unique(panels):
        inside = panels == panel
        series = _series(model, law, served, float(panel))
        unborn[inside] = np.exp(chebyshev.chebval(2 * (place[inside] - panel) - 1, series))
    return unborn


@lru_cache(maxsize=1024)
def _series(model: Parameters, law: WeightLaw, served: float, panel: float) -> Floats:
    def logs(x: Floats) -> Any:
        heights = np.exp(_PANEL * (panel + (x + 1) / 2))
        if isinstance(law, Given):
            return np.log(_along_array(model, law, int(served), heights - model.beta).clip(1e-320))
        return _log_integral(model, law, served, heights)

    return np.asarray(chebyshev.chebinterpolate(logs, _DEGREE))


def _along_array(model: Parameters, law: Given, served: int, totals: Floats) -> Floats:
    rest = law.values[served:]
    sums = np.append(0.0, np.cumsum(rest))
    known = [new_dish_rates(model, d + sums[:-1]) @ ((rest - model.beta) / (d + sums[1:])) for d in totals]
    return np.array(known) + expected_unborn(model, Constant(law.mean), 0, totals + sums[-1])


def _log_integral(model: Parameters, law: WeightLaw, served: float, heights: Floats) -> Floats:
    """log E(T_m | F_m) where D_m + β = heights, by the trapezoid rule in log z, stretched towards z = 0."""
    beta, drift = model.beta, Drift.of(law)
    values, masses, error = rule(drift.base, drift.base.low - law.low)
    counts = values * masses > 1e-18 * law.low
    weight = Rule(values[counts], masses[counts], error)
    step = min(0.25, 0.45 / math.sqrt(2 - beta))
    bend = -math.log(max(heights.max(), 1.0, min(law.high, 1e6 * law.low))) - 4
    top = math.log((45 + 3 * abs(beta)) / heights.min())
    s = np.arange(-math.log(1 + 40 / (1 - beta)), top - bend, step)
    log_z = bend + s - np.exp(-s)
    # Below this, all that depends on z is its power, which is kept apart.
    z = np.exp(log_z.clip(_LEAST_LOG))
    slopes = weight.laplace_slope(z)
    kernel = [_kernel(beta, weight, drift, served, *pair) for pair in zip(z, slopes, strict=True)]
    with np.errstate(divide="ignore"):
        terms = np.log(kernel) + (1 - beta) * log_z + np.log(step * (1 + np.exp(-s)))
    scale = math.log(model.alpha) + model.log_scale - math.lgamma(1 - beta)
    return np.asarray(scale + special.logsumexp(terms - heights[:, None] * z, axis=1))


def _kernel(beta: float, weight: Rule, drift: Drift, served: float, z: float, slope: float) -> float:
    """z^β Σ_{k>m} E[e^(−z (D_{k−1} − D_m)) ∫_0^z (1 − e^(−y))^(−β) (R_k − β) e^(−(R_k − β)(z − y)) dy]."""
    least = weight.values.min()
    before, after, sizes = _inner_rule(beta, z, z * (weight.values.max() + abs(drift.amplitude) - beta))
    sizes = sizes * special.exprel(-z * before) ** -beta
    above = weight.values - least
    damped = np.exp(-z * after[:, None] * above)
    plain, tilted = sizes * (damped @ weight.masses), sizes * (damped @ (weight.masses * above))
    if drift.amplitude:
        skipped, counts = _later_customers(z, slope + min(drift.amplitude, 0))
        drifted = drift.total(served + skipped) - drift.total(np.array([served]))
        counts = counts * np.exp(-z * (slope * skipped + drifted))
        floors = least - beta + drift.at(served + skipped + 1)
    else:
        counts, floors = np.array([1 / (slope * special.exprel(-z * slope))]), np.array([least - beta])
    damped = np.exp(-z * floors[:, None] * after)
    return float(counts @ (damped @ tilted + floors * (damped @ plain)))


def _later_customers(z: float, slope: float) -> tuple[Floats, Floats]:
    """Nodes, and weights times z, for a sum over j ≥ 0 of terms that fall at least like e^(−z slope j)."""
    counts = np.ones(_SUMMED + 1)
    counts[-2:] = 1 - 1 / 24, 1 / 24
    beyond = np.exp(np.arange(-32.0, 4.0, 0.3)) / (z * slope)
    skipped = np.append(np.arange(_SUMMED + 1.0), _SUMMED - 0.5 + beyond)
    return skipped, z * np.append(counts, 0.3 * beyond)


def _inner_rule(beta: float, left: float, right: float) -> tuple[Floats, Floats, Floats]:
    """x, 1 − x and weights for ∫_0^1 x^(−β) f(x) dx, where f turns within 1/left of 0 and 1/right of 1."""

    def graded(sharpness: float) -> tuple[Floats, Floats, float]:
        edges = 0.5 / 4.0 ** np.arange(1 + min(math.ceil(math.log(max(sharpness, 1.0), 4)), 20))
        halves = (edges[:-1] - edges[1:])[:, None] / 2
        return (edges[1:, None] + halves * (_POINTS + 1)).ravel(), (halves * _WEIGHTS).ravel(), edges[-1]

    (x, x_sizes, x_end), (y, y_sizes, y_end) = graded(left), graded(right)
    y, y_sizes = np.append(y, y_end * (_POINTS + 1) / 2), np.append(y_sizes, y_end * _WEIGHTS / 2)
    points, weights = _jacobi(beta)
    sizes = np.concatenate([weights * x_end ** (1 - beta), x_sizes * x**-beta, y_sizes * (1 - y) ** -beta])
    x = np.append(x_end * points, x)
    return np.append(x, 1 - y), np.append(1 - x, y), sizes


@lru_cache(maxsize=16)
def _jacobi(beta: float) -> tuple[Floats, Floats]:
    points, weights = special.roots_jacobi(_POINTS.size, 0.0, -beta)
    return (points + 1) / 2, weights / weights.sum() / (1 - beta)
