"""Laws of the customers' weights R_1, R_2, …"""

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from buffetlab.base.errors import InputError, finite_number
from buffetlab.scipy_laws import Distribution, is_scipy_law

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
