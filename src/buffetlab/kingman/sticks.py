"""Breaking sticks, given the total mass T.

With s the mass left and N standard normal, Theorem 1 is V/(1 − V) = 2 s N². So each stick adds 2 N² to 1/s.
"""

from dataclasses import dataclass

import numpy as np

from buffetlab.compiled import inlined, kernel
from buffetlab.kingman.table import Floats


@dataclass(frozen=True)
class Sticks:
    """The first k sticks, in size-biased order, of `size` random measures."""

    total_mass: Floats
    """T, of shape (size,)."""
    fractions: Floats
    """V_i, of shape (size, k)."""
    weights: Floats
    """P_i = V_i Π_{j<i} (1 − V_j)."""
    left: Floats
    """Π_{j≤i} (1 − V_j), accurate however small it is."""


def break_as_printed(
    mass: Floats, rng: np.random.Generator, fractions: Floats, weights: Floats, left: Floats
) -> None:
    """Theorem 1, equations (2) to (4): the oracle for `break_by_normals`."""
    share = np.ones_like(mass)
    for i in range(fractions.shape[1]):
        x = rng.gamma(3 / 4, size=mass.size)
        y = (1 / (4**3 * mass**2) / share**2) / rng.gamma(1 / 4, size=mass.size)
        fractions[:, i] = np.sqrt(x) / (np.sqrt(x) + np.sqrt(y))
        weights[:, i] = fractions[:, i] * share
        share = share * np.sqrt(y) / (np.sqrt(x) + np.sqrt(y))
        left[:, i] = share


@inlined
def next_step(rng: np.random.Generator) -> float:
    """What one stick adds to the reciprocal of the mass left."""
    normal = rng.standard_normal()
    return 2 * normal * normal


@kernel
def break_by_normals(
    mass: Floats, rng: np.random.Generator, fractions: Floats, weights: Floats, left: Floats
) -> None:
    """Fill `weights`, and `fractions` and `left` unless they have no columns."""
    everything = fractions.shape[1] > 0
    for row in range(mass.size):
        start = level = 1 / mass[row]
        share = 1.0
        for i in range(weights.shape[1]):
            step = next_step(rng)
            level += step
            remaining = 1 / level
            fraction = min(step * remaining, 1.0)
            weights[row, i] = fraction * share
            share = start * remaining
            if everything:
                fractions[row, i] = fraction
                left[row, i] = share
