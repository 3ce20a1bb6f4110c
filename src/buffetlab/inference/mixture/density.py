"""Posterior draws of the random density, one for each partition kept.

Averaging the weights and atoms out would give the right mean and far too narrow a band, so they are drawn.
"""

import math
from dataclasses import dataclass

import numpy as np

from buffetlab.compiled import kernel
from buffetlab.inference.mixture.conjugate import (
    Clusters,
    Floats,
    Labels,
    Model,
    clusters_of,
    draw_atom,
    prior_predictive,
    summarise,
)
from buffetlab.inference.mixture.masses import (
    Tilt,
    draw_components,
    first_state,
    prior_log_masses,
    tilt_of,
    update_masses,
)
from buffetlab.kingman.prior import PoissonKingman
from buffetlab.kingman.sticks import next_step

EMPTY_STICKS = 30
"""Drawn beyond the occupied ones. What is left after them is spread at its mean, the prior predictive."""
MASS_ROUNDS = 50
"""Of Metropolis steps on the total mass and the share left, for each partition."""


@dataclass(frozen=True)
class RandomDensities:
    model: Model
    components: list[Floats]
    """For each draw, rows of weights, means and precisions."""
    left: Floats

    def at(self, x: Floats) -> Floats:
        """Of shape (draws, len(x)), on the standardised scale."""
        values = np.outer(self.left, prior_predictive(x, self.model.k0, self.model.a0))
        for row, components in zip(values, self.components, strict=True):
            _add_normals(components, x, row)
        return values


def draw_densities(
    model: Model, prior: PoissonKingman, partitions: Labels, rng: np.random.Generator
) -> RandomDensities:
    tilt, state = tilt_of(prior), first_state(prior, partitions[0].max() + 1, rng)
    offers = prior_log_masses(prior, len(partitions) * MASS_ROUNDS, rng).reshape(-1, MASS_ROUNDS)
    # The first ten draws are warm-up for the masses.
    order = [0] * 10 + list(range(len(partitions)))
    draws = [_draw(model, clusters_of(partitions[i].copy()), tilt, state, offers[i], rng) for i in order][10:]
    return RandomDensities(model, [draw[0] for draw in draws], np.array([draw[1] for draw in draws]))


@kernel
def _draw(
    model: Model, clusters: Clusters, tilt: Tilt, state: Floats, offers: Floats, rng: np.random.Generator
) -> tuple[Floats, float]:
    k = summarise(model, clusters)
    for offer in offers:
        update_masses(tilt, model.y.size, k, state, offer, rng)
    components = np.empty((3, k + EMPTY_STICKS))
    left = draw_components(model, clusters, k, state, rng, components)
    level = math.exp(-state[0]) + math.exp(state[1] - state[0])
    for j in range(k, k + EMPTY_STICKS):
        step = next_step(rng)
        components[0, j] = left * step / (level + step)
        components[1, j], components[2, j] = draw_atom(rng, model.k0, model.a0, 0.0, 1.0)
        left *= level / (level + step)
        level += step
    return components, left


@kernel
def _add_normals(components: Floats, x: Floats, values: Floats) -> None:
    for j in range(components.shape[1]):
        peak = components[0, j] * math.sqrt(components[2, j] / (2 * math.pi))
        for i in range(x.size):
            exponent = 0.5 * components[2, j] * (x[i] - components[1, j]) ** 2
            if exponent < 700:
                values[i] += peak * math.exp(-exponent)
