"""Sticks given the total mass T, and draws from the random measure that break only as many as they need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from buffetlab.numerics import Floats, draws
from buffetlab.numerics.compiled import inlined, kernel, lean_kernel
from buffetlab.numerics.draws import Stream

# Breaking sticks, given the total mass T.
#
# With s the mass left and N standard normal, Theorem 1 is V/(1 − V) = 2 s N². So each stick adds 2 N² to 1/s.


@dataclass(frozen=True)
class Sticks:
    """The first k sticks, in size-biased order, of `size` random measures.

    Near θ = −1/2, V_1 rounds to 1 and T passes the largest float. The logarithms keep their digits there.
    """

    total_mass: Floats
    """T, of shape (size,)."""
    log_total_mass: Floats
    fractions: Floats
    """V_i, of shape (size, k)."""
    weights: Floats
    """P_i = V_i Π_{j<i} (1 − V_j)."""
    mass_after: Floats
    """T Π_{j≤i} (1 − V_j)."""

    @cached_property
    def left(self) -> Floats:
        """Π_{j≤i} (1 − V_j), accurate however small it is."""
        return self.mass_after / self.total_mass[..., None]

    @cached_property
    def log_mass_left(self) -> Floats:
        """log s_i, where s_i = T Π_{j<i} (1 − V_j) is the mass from which stick i is broken."""
        return np.concatenate([self.log_total_mass[..., None], np.log(self.mass_after[..., :-1])], axis=-1)

    @cached_property
    def log_odds(self) -> Floats:
        """log(V_i / (1 − V_i))."""
        return np.log(self.fractions / self.mass_after) + self.log_mass_left


def break_as_printed(
    mass: Floats, rng: np.random.Generator, fractions: Floats, weights: Floats, mass_after: Floats
) -> None:
    """Theorem 1, equations (2) to (4): the oracle for `break_by_normals`."""
    mass_left, share = mass, np.ones_like(mass)
    for i in range(fractions.shape[1]):
        root_x = np.sqrt(rng.gamma(3 / 4, size=mass.size))
        # Y has the scale 1 / (4³ s²). This is s √Y, since s² can overflow.
        scaled_root_y = np.sqrt(1 / 4**3 / rng.gamma(1 / 4, size=mass.size))
        both = root_x + scaled_root_y / mass_left
        fractions[:, i] = root_x / both
        weights[:, i] = fractions[:, i] * share
        mass_after[:, i] = mass_left = scaled_root_y / both
        share = mass_left / mass


@inlined
def draw_step(rng: Stream) -> float:
    """What one stick adds to the reciprocal of the mass left."""
    normal = draws.normal(rng)
    return 2 * normal * normal


@lean_kernel
def break_by_normals(
    mass: Floats, rng: Stream, fractions: Floats, weights: Floats, mass_after: Floats
) -> None:
    """Fill `weights`, and `fractions` and `mass_after` unless they have no columns."""
    everything = fractions.shape[1] > 0
    for row in range(mass.size):
        draws.start_replicate(rng, row)
        start = level = 1 / mass[row]
        share = 1.0
        for i in range(weights.shape[1]):
            step = draw_step(rng)
            level += step
            remaining = 1 / level
            fraction = min(step * remaining, 1.0)
            weights[row, i] = fraction * share
            share = start * remaining
            if everything:
                fractions[row, i] = fraction
                mass_after[row, i] = remaining


# Exact samples from the random measure, with no truncation.
#
# Sticks are kept in order of appearance. An item lands on a stick already broken or, with the share that is
# left, breaks the next one. That order is size-biased, so the next stick has Theorem 1's law.


@dataclass(frozen=True)
class ClusterCounts:
    counts: NDArray[np.int64]
    """Of shape (size, len(n)); a row follows one sample as it grows."""
    total_mass: Floats
    """T, of shape (size,)."""


@kernel
def fill_labels(mass: Floats, rng: Stream, labels: NDArray[np.int64]) -> None:
    left = np.empty(labels.shape[1] + 1)
    left[0] = 1.0
    for row in range(mass.size):
        draws.start_replicate(rng, row)
        start = level = 1 / mass[row]
        broken = 0
        for item in range(labels.shape[1]):
            point = draws.uniform(rng)
            if point < left[broken]:
                labels[row, item] = broken
                level += draw_step(rng)
                broken += 1
                left[broken] = start / level
                continue
            # Stick j covers [left[j + 1], left[j]). The search has no branch to mispredict.
            stick, span = 0, broken
            while span > 1:
                half = span >> 1
                stick += half * (point < left[stick + half])
                span -= half
            labels[row, item] = stick


@lean_kernel
def fill_counts(mass: Floats, rng: Stream, n: Floats, counts: NDArray[np.int64]) -> None:
    """The wait for the next item that falls in the share left is geometric, so the cost is O(clusters)."""
    for row in range(mass.size):
        draws.start_replicate(rng, row)
        start = 1 / mass[row]
        gained = 0.0
        broken = 0
        arrival = 1.0
        for rung in range(n.size):
            while arrival <= n[rung]:
                broken += 1
                gained += draw_step(rng)
                # The share left is start / (start + gained).
                arrival += 1 + np.floor(draws.exponential(rng) / np.log1p(start / gained))
            counts[row, rung] = broken
