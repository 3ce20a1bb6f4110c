"""The masses of the random measure, given a partition of n points into k clusters.

The clusters share what they hold as Dirichlet(n_j − 1/2). What they hold, in odds z to the share left, and
the total mass T = e^u depend on k alone. With a = n − k/2, the density of (u, log z) is proportional to

    h(T) T^(−(k+1)/2) z^a (1 + z)^(1/2 − a) exp(−(1 + z)/(4T)).

A `state` is the array [u, log z].
"""

import math
from typing import NamedTuple

import numpy as np

from buffetlab.inference.mixture.conjugate import Model, Sizes
from buffetlab.inference.mixture.normals import Floats, Normals, draw_atom
from buffetlab.models.kingman.mass import GammaTilt
from buffetlab.models.kingman.prior import PoissonKingman
from buffetlab.numerics.compiled import lean_kernel
from buffetlab.numerics.draws import Stream, exponential, gamma, normal, uniform


class Tilt(NamedTuple):
    """log h(e^u) = −θ u − b² e^u + the line through (grid, values), and −∞ off the grid."""

    theta: float
    b: float
    grid: Floats
    values: Floats


def tilt_of(prior: PoissonKingman) -> Tilt:
    law = prior.mass
    if isinstance(law, GammaTilt):
        return Tilt(law.theta, law.b, np.array([-1e300, 1e300]), np.zeros(2))
    return Tilt(0.0, 0.0, law.table.u, np.maximum(law.table.log_h, -1e300))


def prior_log_masses(prior: PoissonKingman, size: int, rng: np.random.Generator) -> Floats:
    return np.log(prior.mass.sample(size, rng))


def first_state(prior: PoissonKingman, k: int, rng: np.random.Generator) -> Floats:
    u = min(prior_log_masses(prior, 1, rng)[0], 700.0)
    return np.array([u, u + math.log(2 * k)])


@lean_kernel
def _log_prior(tilt: Tilt, u: float) -> float:
    theta, b, grid, values = tilt
    if not grid[0] < u < grid[-1]:
        return -math.inf
    j = np.searchsorted(grid, u)
    line = values[j] + (values[j - 1] - values[j]) * ((grid[j] - u) / (grid[j] - grid[j - 1]))
    return line - theta * u - (b * b * math.exp(u) if b > 0 else 0.0) - u / 2 - math.exp(-u) / 4


@lean_kernel
def _log_rest(n: int, k: int, u: float, log_z: float) -> float:
    """The log density without the prior's factor in u."""
    log_held = min(log_z, 0.0) - math.log1p(math.exp(-abs(log_z)))
    return (n - k / 2 - 0.5) * log_held + log_z / 2 - k * u / 2 - math.exp(log_z - u) / 4


@lean_kernel
def update_masses(tilt: Tilt, n: int, k: int, state: Floats, offer: float, rng: Stream) -> None:
    """Metropolis steps on `state`. `offer` is a prior draw of u, which lets it cross the gaps of any h."""
    u, log_z = state[0], state[1]
    rest = _log_rest(n, k, u, log_z)
    offered = _log_rest(n, k, offer, log_z)
    if offered - rest > -exponential(rng):
        u, rest = offer, offered
    prior = _log_prior(tilt, u)
    for move in range(6):
        # Steps of many sizes, since h may be far sharper or flatter than the rest.
        step = normal(rng) * math.exp(2.5 - 4 * uniform(rng)) / math.sqrt(k)
        new_u = u if move % 3 == 0 else u + step
        new_z = log_z if move % 3 == 1 else log_z + step
        new_prior = prior if move % 3 == 0 else _log_prior(tilt, new_u)
        new_rest = _log_rest(n, k, new_u, new_z)
        gain = new_rest - rest + (0.0 if move % 3 == 0 else new_prior - prior)
        if gain > -exponential(rng):
            u, log_z, prior, rest = new_u, new_z, new_prior, new_rest
    state[0], state[1] = u, log_z


@lean_kernel
def log_opening(n: int, k: int, state: Floats) -> float:
    """log V(n, k + 1)/V(n, k), given the state."""
    a = n - k / 2
    log_held = state[0] + min(state[1], 0.0) - math.log1p(math.exp(-abs(state[1])))
    return math.lgamma(a) - math.lgamma(a - 0.5) - log_held / 2 - math.log(2)


@lean_kernel
def draw_components(
    model: Model, posteriors: Normals, size: Sizes, state: Floats, rng: Stream, sticks: Floats
) -> float:
    """Put each cluster's weight in `sticks` and its atom in place of its posterior; return the share left."""
    total = 0.0
    for j in range(size.size):
        sticks[j] = gamma(rng, size[j] - 0.5)
        total += sticks[j]
        draw_atom(posteriors, j, model.k0 + size[j], model.nu0 + size[j], rng)
    for j in range(size.size):
        sticks[j] /= total * (1 + math.exp(-state[1]))
    return 1 / (1 + math.exp(state[1]))


@lean_kernel
def break_stick(left: float, level: float, rng: Stream) -> tuple[float, float, float]:
    """Theorem 1, with `level` the reciprocal of the mass left. Returns the stick, share and level."""
    step = 2 * normal(rng) ** 2
    return left * step / (level + step), left * (level / (level + step)), level + step
