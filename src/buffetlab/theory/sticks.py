"""The laws of the sticks: of the next one under any prior, and of the inverse Gaussian process as a whole."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special, stats
from scipy.integrate import cumulative_simpson
from scipy.special import betainc, betaln, erf, expit, logit

from buffetlab.base.errors import InputError
from buffetlab.numerics import Floats

# Lemma 1: the law of the next stick V given the mass left, s = T Π_{j<i} (1 − V_j).

_FAR = 600.0


def stick_pdf(v: ArrayLike, mass_left: ArrayLike) -> NDArray[np.float64]:
    """Equation (1) of the paper, and 0 outside (0, 1).

    Parameters
    ----------
    v : array
        Values of the stick V.
    mass_left : array
        s > 0, broadcast against `v`.

    Examples
    --------
    >>> import buffetlab as bl
    >>> round(float(bl.stick_pdf(0.5, mass_left=1)), 4)
    0.8788
    """
    v, s = np.asarray(v, dtype=float), _positive(mass_left)
    with np.errstate(divide="ignore", invalid="ignore"):
        density = np.exp(-v / (4 * s * (1 - v))) / (2 * np.sqrt(np.pi * s * v) * (1 - v) ** 1.5)
    return np.where((v <= 0) | (v >= 1), 0.0, density)[()]


def stick_cdf(v: ArrayLike, mass_left: ArrayLike) -> NDArray[np.float64]:
    """P(V ≤ v | s).

    Parameters
    ----------
    v : array
        Values of the stick V.
    mass_left : array
        s > 0, broadcast against `v`.

    Examples
    --------
    >>> import buffetlab as bl
    >>> round(float(bl.stick_cdf(0.5, mass_left=1)), 4)
    0.5205
    """
    return stick_log_odds_cdf(logit(np.clip(np.asarray(v, dtype=float), 0, 1)), np.log(_positive(mass_left)))


def stick_log_odds_cdf(log_odds: ArrayLike, log_mass_left: ArrayLike) -> NDArray[np.float64]:
    """P(log(V / (1 − V)) ≤ log_odds | s), which holds its digits where V rounds to 1 or s overflows.

    Parameters
    ----------
    log_odds, log_mass_left : array
        As `PoissonKingman.break_sticks` gives them.

    Examples
    --------
    >>> from buffetlab.theory.sticks import stick_log_odds_cdf
    >>> round(float(stick_log_odds_cdf(5000, log_mass_left=5000)), 4)
    0.5205
    """
    with np.errstate(over="ignore"):
        return erf(np.exp(np.subtract(log_odds, log_mass_left) / 2) / 2)


def pitman_yor_log_odds_cdf(log_odds: ArrayLike, theta: float, index: ArrayLike) -> NDArray[np.float64]:
    """The same for V_i ~ Beta(1/2, θ + i/2), the Pitman-Yor stick of that index, with s unknown.

    Parameters
    ----------
    log_odds : array
    theta : float
        Above −1/2.
    index : array
        i = 1, 2, …, broadcast against `log_odds`.

    Examples
    --------
    >>> from buffetlab.theory.sticks import pitman_yor_log_odds_cdf
    >>> round(float(pitman_yor_log_odds_cdf(0, theta=0, index=1)), 4)
    0.5
    """
    x, b = np.asarray(log_odds, dtype=float), theta + np.asarray(index) / 2
    # Where 1 − V underflows, the first term of the incomplete beta series is all of it.
    far = np.exp(-b * np.maximum(x, _FAR) - np.log(b) - betaln(b, 0.5))
    above = np.where(x > _FAR, far, betainc(b, 0.5, expit(-x)))
    return np.where(x > 0, 1 - above, betainc(0.5, b, expit(x)))[()]


def _positive(mass_left: ArrayLike) -> NDArray[np.float64]:
    s = np.asarray(mass_left, dtype=float)
    if not (s > 0).all():
        raise InputError("mass_left must be positive")
    return s


# Laws of the normalised inverse Gaussian process, h(t) = exp(b − b² t), by quadrature.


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
