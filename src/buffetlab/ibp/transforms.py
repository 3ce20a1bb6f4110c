"""Expectations over one weight: quadrature rules, the Laplace transform, and the sums of a drift."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from buffetlab.ibp.weights import Discrete, Drifting, SciPyLaw, ShiftedGamma, Uniform, WeightLaw
from buffetlab.scipy_laws import Lattice

type Floats = NDArray[np.float64]

_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_LARGEST = 1e300
_SUMMED = 256


class Rule(NamedTuple):
    """E f(R) ≈ Σ masses · f(values), for f smooth in log R. The values increase."""

    values: Floats
    masses: Floats
    error: float
    """How far the rule's total mass and mean are from the law's, relatively."""

    def laplace_slope(self, z: Floats) -> Floats:
        """−log φ(z) / z, where φ(z) = E e^(−zR). It keeps its digits as z → 0, where it tends to E R."""
        least = self.values.min()
        z = np.maximum(z, 1 / _LARGEST)
        with np.errstate(over="ignore"):
            exponents = -z[:, None] * (self.values - least)
        lost = np.expm1(exponents) @ self.masses
        logs = np.log1p(np.maximum(lost, -0.5))
        logs[lost < -0.5] = np.log(np.exp(exponents[lost < -0.5]) @ self.masses)
        return np.asarray(least - logs / z)


class Drift(NamedTuple):
    """Customer i's weight is a draw of `base` plus amplitude · i^(−decay)."""

    base: WeightLaw
    amplitude: float
    decay: float

    @classmethod
    def of(cls, law: WeightLaw) -> Drift:
        return cls(law.base, law.amplitude, law.decay) if isinstance(law, Drifting) else cls(law, 0.0, 1.0)

    def at(self, customer: Floats) -> Floats:
        return np.asarray(self.amplitude * customer**-self.decay)

    def total(self, served: Floats) -> Floats:
        """The drift of the first `served` customers, a whole number if under 256, by Euler-Maclaurin."""
        power = 1 - self.decay
        first = np.cumsum(np.append(0.0, np.arange(1.0, _SUMMED + 1) ** -self.decay))
        start, stop = _SUMMED + 0.5, np.maximum(served, _SUMMED) + 0.5
        later = start**power * special.boxcox(stop / start, power)
        later += self.decay / 24 * (stop ** (power - 2) - start ** (power - 2))
        return np.asarray(self.amplitude * (first[np.minimum(served, _SUMMED).astype(int)] + later))


def gauss_rule(points: Floats, masses: Floats, size: int) -> tuple[Floats, Floats]:
    """The Gauss nodes of a discrete law, at most `size`, and the mass that each gets from each point.

    shares[i, p] is masses[p] times node i's Lagrange polynomial at points[p]. This is Lanczos's method,
    written so that numba can compile it.
    """
    total = masses.sum()
    centre = (points * masses).sum() / total
    offsets = points - centre
    noise = 1e-13 * (1 + abs(centre)) + 1e-8 * math.sqrt((offsets**2 * masses).sum() / total)
    basis, jacobi = np.zeros((size, points.size)), np.zeros((size, size))
    basis[0] = np.sqrt(masses / total)
    found = 1
    while True:
        last, known = found - 1, basis[:found]
        vector = offsets * basis[last]
        jacobi[last, last] = vector @ basis[last]
        if found == size:
            break
        for _ in range(2):
            vector -= (known @ vector) @ known
        length = math.sqrt(vector @ vector)
        if length <= noise:
            break
        jacobi[last, found] = jacobi[found, last] = length
        basis[found] = vector / length
        found += 1
    nodes, vectors = np.linalg.eigh(jacobi[:found, :found])
    shares = np.ascontiguousarray((vectors * vectors[0]).T) @ basis[:found]
    return nodes + centre, shares * (basis[0] * total)


def compressed(values: Floats, masses: Floats, origin: float, size: int) -> tuple[Floats, Floats]:
    """The Gauss rule in log(R − origin)."""
    if values.size <= size:
        return values, masses
    nodes, shares = gauss_rule(np.log(values - origin), masses, size)
    return np.exp(nodes) + origin, shares.sum(axis=1)


@lru_cache(maxsize=64)
def rule(law: WeightLaw, origin: float = 0.0) -> Rule:
    """A rule for independent, like weights, and functions that are smooth in log(R − origin)."""
    values, masses = _atoms(law)
    kept = (masses > 0) & (values < _LARGEST)
    values, masses = values[kept], masses[kept]
    error = abs(masses.sum() - 1)
    masses = masses / masses.sum()
    if math.isfinite(law.mean):
        error += abs(float(values @ masses) / law.mean - 1)
    bins = np.floor(np.log((values - origin) / (law.low - origin)).clip(0))
    parts = []
    for inside in (bins == number for number in np.unique(bins)):
        slight = values[inside] @ masses[inside] < 1e-12 * law.low
        parts.append(compressed(values[inside], masses[inside], origin, 3 if slight else 10))
    values, masses = (np.concatenate(columns) for columns in zip(*parts, strict=True))
    order = np.argsort(values)[masses[np.argsort(values)] > 0]
    return Rule(values[order], masses[order], float(error))


def _atoms(law: WeightLaw) -> tuple[Floats, Floats]:
    if law.constant:
        return np.array([law.low]), np.ones(1)
    if isinstance(law, Discrete):
        return np.array(law.values), np.array(law.probabilities)
    if isinstance(law, Uniform):
        width = law.high - law.low
        return _by_quantiles(lambda u: law.low + width * u, lambda u: law.high - width * u)
    if isinstance(law, ShiftedGamma):
        return _by_quantiles(
            lambda u: law.shift + law.scale * special.gammaincinv(law.shape, u),
            lambda u: law.shift + law.scale * special.gammainccinv(law.shape, u),
        )
    assert isinstance(law, SciPyLaw)
    with np.errstate(all="ignore"):
        if isinstance(law.frozen, Lattice):
            return _on_lattice(law.frozen, law.low, law.high)
        return _by_quantiles(law.frozen.ppf, law.frozen.isf)


def _by_quantiles(lower: Any, upper: Any) -> tuple[Floats, Floats]:
    """Gauss panels in the logit of the quantile, halved wherever the quantile function is not smooth."""

    def panels(starts: Floats, width: float) -> tuple[Floats, Floats, Floats]:
        logits = starts[:, None] + width * (_POINTS + 1) / 2
        tail, values = special.expit(-abs(logits)), np.empty(logits.shape)
        values[logits < 0], values[logits > 0] = lower(tail[logits < 0]), upper(tail[logits > 0])
        masses = np.where(values < _LARGEST, tail * (1 - tail) * width * _WEIGHTS / 2, 0.0)
        values[masses == 0] = _LARGEST
        return values, masses, (masses * np.log(values)).sum(axis=1)

    # Go out until the tail no longer counts in E R².
    median = float(lower(0.5))
    ends = (40, 80, 160, 320)
    end = next((t for t in ends if not 2 * math.log(upper(math.exp(-t)) / median) > t - 30), 690)
    starts, width, parts = np.arange(-38.0, end, 2.0), 2.0, []
    whole = panels(starts, width)[2]
    while starts.size:
        width /= 2
        starts = np.stack([starts, starts + width], axis=1).ravel()
        values, masses, halves = panels(starts, width)
        rough = np.repeat(abs(halves[::2] + halves[1::2] - whole) > 1e-14, 2)
        rough &= width > 1e-9 and starts.size < 2000
        parts.append((values[~rough].ravel(), masses[~rough].ravel()))
        starts, whole = starts[rough], halves[rough]
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def _on_lattice(frozen: Lattice, low: float, high: float) -> tuple[Floats, Floats]:
    """The first atoms one by one. Past them the masses vary smoothly, and a few atoms stand for many."""
    first, spread = max(float(frozen.ppf(1e-17)), low), float(frozen.std())
    count = int(np.clip(30 * spread, 4096, 2**20)) if math.isfinite(spread) else 4096
    values = first + np.arange(min(count, high - first + 1))
    parts, start = [(values, frozen.pmf(values))], float(count)
    while first + start <= high and start < 1e150 and frozen.pmf(first + start) * start**3 > 1e-17:
        width = min(start // 2, high - first - start + 1)
        steps = np.unique(np.round((width - 1) * (_POINTS + 1) / 2))
        basis = np.polynomial.legendre.legvander((2 * steps + 1) / width - 1, steps.size - 1)
        stands_for = np.linalg.solve(basis.T, width * np.eye(steps.size)[0])
        parts.append((first + start + steps, stands_for * frozen.pmf(first + start + steps)))
        start += width
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
