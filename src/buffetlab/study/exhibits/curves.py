"""A sample as a short curve: its histogram, its quantiles or its cdf."""

from dataclasses import dataclass
from math import ceil, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from buffetlab.claims.base import Case
from buffetlab.evidence.measures import Floats

BINS = 32
TAIL = 0.0005
NORMAL_SCORES = np.linspace(-3, 3, 25)
CDF_LEVELS = np.linspace(0.02, 0.98, 25)


@dataclass(frozen=True)
class Curve:
    case: Case
    name: str
    x: NDArray[Any]
    y: NDArray[Any]
    n: float = nan


def histogram(values: Floats) -> tuple[Floats, Floats]:
    """Edges, and the density that starts at each. On a lattice, all bins hold equally many points."""
    if not values.size:
        return values, values
    low, high = np.quantile(values, [TAIL, 1 - TAIL], method="nearest")
    step = np.diff(np.unique(values)).min() if high > low else 1.0
    width = step * ceil((high - low + step) / (BINS * step))
    edges = low - step / 2 + width * np.arange(ceil((high - low + step / 2) / width) + 1)
    return edges, np.append(np.histogram(values, edges)[0] / (values.size * width), nan)


def normal_quantiles(values: Floats) -> tuple[Floats, Floats]:
    return (
        (NORMAL_SCORES, np.quantile(values, special.ndtr(NORMAL_SCORES))) if values.size else (values, values)
    )


def cdf(values: Floats) -> tuple[Floats, Floats]:
    return np.quantile(values, CDF_LEVELS), CDF_LEVELS


def spaced(count: int, most: int) -> list[int]:
    """At most that many evenly spaced indices, the first and last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
