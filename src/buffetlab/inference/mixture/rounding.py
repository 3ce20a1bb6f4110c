"""Rounded data. Taken as exact, each heavily tied value would become a narrow cluster of its own."""

import numpy as np

from buffetlab.inference.mixture.conjugate import Floats, Labels


def rounding_step(y: Floats) -> float:
    """The smallest gap, if there are ties and at least three gaps, and a third of all, equal it. Else 0."""
    gaps = np.diff(np.unique(y))
    if not 3 <= gaps.size < y.size - 1:
        return 0.0
    # Arithmetic leaves 0.1 + 0.2 a hair away from 0.3; such a gap is a tie.
    gaps = gaps[gaps > 1e-9 * np.median(gaps)]
    step = float(gaps.min())
    return step if np.sum(gaps < 1.001 * step) >= max(3, gaps.size / 3) else 0.0


def spread_ties(y: Floats, step: float) -> Floats:
    """Each group of equal values, spaced evenly over an interval of width `step` about their value."""
    _, group, counts = np.unique(y, return_inverse=True, return_counts=True)
    rank = np.argsort(np.argsort(y, kind="stable")) - (np.cumsum(counts) - counts)[group]
    return y + step * ((rank + 0.5) / counts[group] - 0.5)


def alike_for_ties(y: Floats, labels: Labels) -> Labels:
    """Give equal values their commonest label, and close up the numbering."""
    group = np.unique(y, return_inverse=True)[1]
    width = int(labels.max()) + 1
    pairs, votes = np.unique(group * width + labels, return_counts=True)
    ranked = pairs[np.lexsort((-votes, pairs // width))]
    winners = ranked[np.unique(ranked // width, return_index=True)[1]] % width
    return np.unique(winners, return_inverse=True)[1].astype(np.int32)[group]
