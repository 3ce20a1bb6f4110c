"""Lemma 1: the law of the next stick V given the mass left, s = T Π_{j<i} (1 − V_j)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import erf

from buffetlab.errors import InputError


def stick_pdf(v: ArrayLike, mass_left: ArrayLike) -> NDArray[np.float64]:
    """Equation (1) of the paper, and 0 outside (0, 1)."""
    v, s = np.asarray(v, dtype=float), _positive(mass_left)
    with np.errstate(divide="ignore", invalid="ignore"):
        density = np.exp(-v / (4 * s * (1 - v))) / (2 * np.sqrt(np.pi * s * v) * (1 - v) ** 1.5)
    return np.where((v <= 0) | (v >= 1), 0.0, density)[()]


def stick_cdf(v: ArrayLike, mass_left: ArrayLike) -> NDArray[np.float64]:
    """P(V ≤ v | s)."""
    v, s = np.clip(np.asarray(v, dtype=float), 0, 1), _positive(mass_left)
    with np.errstate(divide="ignore"):
        return erf(np.sqrt(v / (4 * s * (1 - v))))


def _positive(mass_left: ArrayLike) -> NDArray[np.float64]:
    s = np.asarray(mass_left, dtype=float)
    if not (s > 0).all():
        raise InputError("mass_left must be positive")
    return s
