"""Exact samples from the random measure, with no truncation.

Sticks are kept in order of appearance. An item lands on a stick already broken or, with the share that is
left, breaks the next one. That order is size-biased, so the next stick has Theorem 1's law.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from buffetlab.kingman.sticks import draw_step
from buffetlab.kingman.table import Floats
from buffetlab.numerics import draws
from buffetlab.numerics.compiled import kernel, lean_kernel
from buffetlab.numerics.draws import Stream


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
