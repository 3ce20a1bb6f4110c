"""A sample as a short curve for a figure."""

from math import ceil, nan

import numpy as np
from scipy import special

from buffetlab.claims.base import Curve
from buffetlab.numerics import Floats

BINS = 32
TAIL = 0.0005
NORMAL_SCORES = np.linspace(-3, 3, 25)
ERROR_LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
LEVELS = np.linspace(0, 1, 41)
INTERVALS = 100


def histogram(values: Floats) -> Curve:
    """Left edges and densities; the last row is the end. On a lattice, bins hold equally many points."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return {"edge": finite, "density": finite}
    low, high = np.quantile(finite, [TAIL, 1 - TAIL], method="nearest")
    step = np.diff(np.unique(finite)).min() if high > low else 1.0
    width = step * ceil((high - low + step) / (BINS * step))
    edges = low - step / 2 + width * np.arange(ceil((high - low + step / 2) / width) + 1)
    return {"edge": edges, "density": np.append(np.histogram(finite, edges)[0] / (values.size * width), nan)}


def normal_quantiles(scores: Floats) -> Curve:
    return {"expected": NORMAL_SCORES, "observed": _quantiles(scores, special.ndtr(NORMAL_SCORES))}


def error_quantiles(errors: Floats) -> Curve:
    return {"level": ERROR_LEVELS, "error": _quantiles(errors, ERROR_LEVELS)}


def cdf_gap(uniform: Floats) -> Curve:
    """The cdf of a probability transform, less the uniform one."""
    below = np.searchsorted(np.sort(uniform), LEVELS, side="right")
    return {"level": LEVELS, "gap": below / max(uniform.size, 1) - LEVELS}


def ranked_intervals(low: Floats, high: Floats) -> Curve:
    """Intervals about a target of 0, at even ranks of how badly they miss, so the misses keep their share."""
    with np.errstate(divide="ignore", invalid="ignore"):
        order = np.argsort(np.nan_to_num(np.abs(low + high) / (high - low)), kind="stable")
    ranks = (np.arange(min(INTERVALS, low.size)) + 0.5) / max(min(INTERVALS, low.size), 1)
    shown = order[(ranks * low.size).astype(int)]
    return {"rank": ranks, "low": low[shown], "high": high[shown]}


def _quantiles(values: Floats, levels: Floats) -> Floats:
    # Order statistics and not interpolation, which infinite values would turn into NaN.
    return np.sort(values)[(levels * values.size).astype(int)] if values.size else levels * nan
