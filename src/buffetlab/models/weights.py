"""The customers' weights R_1, R_2, …: their laws, and expectations under them.

The samplers and the exact moments share this module, and nothing else.
"""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from buffetlab.base.errors import InputError, finite_number
from buffetlab.numerics import Floats
from buffetlab.numerics.laws import Distribution, Lattice, is_scipy_law

# Laws of the customers' weights R_1, R_2, …

MIN_WEIGHT, MAX_WEIGHT = 1e-100, 1e100
"""Within these, sums of squared weights and ratios of weights to c neither overflow nor underflow."""


def _finite_numbers(name: str, values: Any) -> NDArray[np.float64]:
    try:
        array = np.array(values, dtype=float)
    except TypeError, ValueError:
        raise InputError(f"{name} must be numbers, not {values!r:.80}") from None
    if array.ndim != 1 or array.size == 0:
        raise InputError(f"{name} must be a flat, non-empty list of numbers; the shape is {array.shape}")
    if (bad := np.flatnonzero(~np.isfinite(array))).size:
        raise InputError(f"{name} must be finite, but number {bad[0] + 1} is {array[bad[0]]}")
    if (worst := np.abs(array).max()) > MAX_WEIGHT:
        raise InputError(f"{name} are limited to {MAX_WEIGHT:g}, but reach {worst:g}")
    return array


class WeightLaw:
    """What every law of weights tells about itself."""

    mean: float
    """r = lim E R_n."""
    second_moment: float
    """q = lim E R_n², which may be infinite."""
    low: float
    high: float
    """No weight lies outside [low, high]."""

    @property
    def constant(self) -> bool:
        return self.low == self.high

    def __deepcopy__(self, memo: object) -> WeightLaw:
        """It cannot change, and its exact moments are cached by its identity."""
        return self

    def _set(self, **values: Any) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def _require_numbers(self, *names: str) -> None:
        law = type(self).__name__
        for name in names:
            value = finite_number(f"{law}'s {name}", getattr(self, name), -MAX_WEIGHT, MAX_WEIGHT)
            self._set(**{name: value})


@dataclass(frozen=True)
class Constant(WeightLaw):
    """Every customer has the same weight."""

    value: float

    def __post_init__(self) -> None:
        r = finite_number("a constant weight", self.value, -MAX_WEIGHT, MAX_WEIGHT)
        self._set(value=r, mean=r, second_moment=r * r, low=r, high=r)


@dataclass(frozen=True)
class Uniform(WeightLaw):
    """Independent weights, uniform between `low` and `high`.

    Parameters
    ----------
    low, high : float
        The ends, with low ≤ high.

    Examples
    --------
    >>> import buffetlab as bl
    >>> bl.Uniform(1, 3).mean
    2.0
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        self._require_numbers("low", "high")
        low, high = self.low, self.high
        if low > high:
            raise InputError(f"Uniform needs low ≤ high, not low = {low:g} and high = {high:g}")
        self._set(mean=(low + high) / 2, second_moment=(low * low + low * high + high * high) / 3)


@dataclass(frozen=True)
class Discrete(WeightLaw):
    """Independent weights that take finitely many values.

    Parameters
    ----------
    values : list of float
    probabilities : list of float
        One for each value; they sum to 1.

    Examples
    --------
    >>> import buffetlab as bl
    >>> bl.Discrete([1, 5], [0.75, 0.25]).second_moment
    7.0
    """

    values: tuple[float, ...]
    probabilities: tuple[float, ...]

    def __post_init__(self) -> None:
        values = _finite_numbers("Discrete's values", self.values)
        chances = _finite_numbers("Discrete's probabilities", self.probabilities)
        if values.size != chances.size:
            raise InputError(f"Discrete has {values.size} values but {chances.size} probabilities")
        if chances.min() < 0 or abs(chances.sum() - 1) > 1e-9:
            raise InputError(f"Discrete's probabilities must be ≥ 0 and sum to 1, not {chances.tolist()}")
        possible = values[chances > 0]
        self._set(values=tuple(values.tolist()), probabilities=tuple(chances.tolist()))
        self._set(low=float(possible.min()), high=float(possible.max()))
        self._set(mean=float(np.average(values, weights=chances)))
        self._set(second_moment=float(np.average(values**2, weights=chances)))


@dataclass(frozen=True)
class ShiftedGamma(WeightLaw):
    """Independent weights, shift + Gamma(shape, scale): unbounded, with every moment finite.

    Parameters
    ----------
    shift : float
        The least weight.
    shape, scale : float
        Both positive.

    Examples
    --------
    >>> import buffetlab as bl
    >>> bl.ShiftedGamma(1, 2, 0.5).mean
    2.0
    """

    shift: float
    shape: float
    scale: float

    def __post_init__(self) -> None:
        self._require_numbers("shift", "shape", "scale")
        if self.shape <= 0 or self.scale <= 0:
            raise InputError(f"ShiftedGamma needs shape > 0 and scale > 0, not {self}")
        mean = self.shift + self.shape * self.scale
        self._set(mean=mean, second_moment=mean * mean + self.shape * self.scale**2)
        self._set(low=self.shift, high=math.inf)


@dataclass(frozen=True)
class Drifting(WeightLaw):
    """R_i = base_i + amplitude · i^(−decay), where `base` is a number or a law without drift.

    Parameters
    ----------
    base : number, SciPy law, Uniform, Discrete or ShiftedGamma
    amplitude : float
        The first customer's drift, of either sign.
    decay : float
        Positive, so that the weights settle.

    Examples
    --------
    >>> import buffetlab as bl
    >>> bl.Drifting(bl.Uniform(1, 3), amplitude=2, decay=0.5).high
    5.0
    """

    base: Any
    amplitude: float
    decay: float

    def __post_init__(self) -> None:
        self._require_numbers("amplitude", "decay")
        base = as_law(self.base)
        if isinstance(base, Drifting | Given):
            raise InputError("Drifting's base must be a number or a law of independent, like weights")
        if self.decay <= 0:
            raise InputError(f"Drifting needs decay > 0, so that the weights settle, not {self.decay:g}")
        self._set(base=base, mean=base.mean, second_moment=base.second_moment)
        self._set(low=base.low + min(self.amplitude, 0), high=base.high + max(self.amplitude, 0))


@dataclass(frozen=True, eq=False)
class Given(WeightLaw):
    """One known weight per customer, the same in every replicate. The moments are those of the array."""

    values: NDArray[np.float64]

    def __post_init__(self) -> None:
        values = _finite_numbers("weights", self.values)
        self._set(values=values, low=float(values.min()), high=float(values.max()))
        self._set(mean=float(values.mean()), second_moment=float(np.mean(values**2)))


@dataclass(frozen=True, eq=False)
class SciPyLaw(WeightLaw):
    """Independent weights from any other SciPy law, drawn by SciPy."""

    frozen: Distribution = field(repr=False)
    name: str

    def __post_init__(self) -> None:
        (low, high), mean = self.frozen.support(), self.frozen.mean()
        self._set(low=low, high=high, mean=mean, second_moment=mean * mean + self.frozen.var())

    def draw(self, size: int, rng: np.random.Generator) -> NDArray[Any]:
        with np.errstate(over="ignore", divide="ignore"):
            weights = self.frozen.draw(size, rng)
        if (bad := weights[~((weights > 0) & (weights <= MAX_WEIGHT))]).size:
            raise InputError(
                f"{self.name} drew the weight {bad[0]:g}, and weights are limited to (0, {MAX_WEIGHT:g}]. "
                "Use a law with a lighter tail, or truncate this one"
            )
        return weights


def as_law(weights: Any) -> WeightLaw:
    """The law meant by a number, an array, a SciPy law or one of the classes above."""
    if isinstance(weights, WeightLaw):
        return weights
    if isinstance(weights, Real):
        return Constant(finite_number("a constant weight", weights))
    if is_scipy_law(weights):
        return _from_scipy(weights)
    if np.ndim(np.asarray(weights, dtype=object)) == 0:
        raise InputError(
            "weights must be a number, an array, a frozen SciPy law such as scipy.stats.uniform(1, 2), "
            f"or a Uniform, Discrete, ShiftedGamma or Drifting, not {weights!r:.80}"
        )
    return Given(weights)


def _from_scipy(law: Any) -> WeightLaw:
    """One of the classes above where possible, since the samplers draw those faster and further."""
    family = getattr(law, "dist", law)
    name = family.name if hasattr(law, "rvs") else " ".join(str(law).split())
    low, high = law.support()
    if np.ndim(low) or math.isnan(low):
        raise InputError(f"the SciPy law of the weights ({name}) needs valid, scalar parameters")
    if low == -math.inf:
        raise InputError(f"weights must be positive, but the SciPy law ({name}) has no lower bound")
    if hasattr(family, "xk"):
        return Discrete(family.xk - family.xk[0] + low, family.pk / family.pk.sum())
    if name == "uniform" or type(law).__name__ == "Uniform":
        return Uniform(float(low), float(high))
    if name == "gamma":
        given = dict(zip(("a", "loc", "scale"), law.args, strict=False)) | law.kwds
        return ShiftedGamma(low, given["a"], given.get("scale", 1.0))
    return SciPyLaw(Distribution.of(law), name)


# Expectations over one weight: quadrature rules, the Laplace transform, and the sums of a drift.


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
