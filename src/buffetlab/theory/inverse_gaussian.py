"""Laws of the normalised inverse Gaussian process, h(t) = exp(b − b² t), by quadrature."""

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats
from scipy.integrate import cumulative_simpson

type Floats = NDArray[np.float64]

NODES = 4001


def probability_cdf(values: Floats, b: float, base_mass: float) -> Floats:
    """The cdf of P(A) for a set of that base measure: X / (X + Y), with X and Y inverse Gaussian."""
    first, second = b * base_mass, b * (1 - base_mass)
    logits = np.linspace(-40, 40, 10 * NODES)
    w, rest = special.expit(logits), special.expit(-logits)
    radius = np.sqrt(first**2 / w + second**2 / rest)
    density = first * second * np.exp(b - radius) * special.k1e(radius) / (np.pi * radius * np.sqrt(w * rest))
    return np.interp(special.logit(values), logits, cumulative_simpson(density, x=logits, initial=0))


def first_stick_moments(b: float) -> tuple[float, float, float]:
    """E V_1, E V_2 and E V_1 V_2, from Lemma 1. The trapezoid rule on log scales converges geometrically."""
    law = stats.invgauss(1 / b, scale=0.5)
    mass = np.geomspace(law.ppf(1e-12), law.isf(1e-12), NODES // 10)[:, None]
    normal = np.geomspace(1e-12, 9, NODES // 10)
    chance = law.pdf(mass) * mass * np.exp(-(normal**2) / 2) * normal
    left = 1 / (1 + 2 * mass * normal**2)
    root = 1 / (2 * np.sqrt(mass * left))
    second = 1 - np.sqrt(np.pi) * root * special.erfcx(root)
    moments = [float(np.average(value, weights=chance)) for value in (1 - left, second, (1 - left) * second)]
    return moments[0], moments[1], moments[2]
