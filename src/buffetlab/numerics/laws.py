"""SciPy's laws behind one interface: frozen ones like stats.gamma(2), and newer ones like stats.Normal."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import special, stats

from buffetlab.base.errors import InputError
from buffetlab.numerics import Floats

# Laws to draw from.
#
# This steps around two traps. SciPy casts discrete draws to integers after adding `loc`, and its formulas
# for moments give finite numbers where some of those moments are infinite.

_INDEX_ERROR = 1e-4
"""A tail index this close above an order counts as equal to it."""


class SciPyLaw(Protocol):
    """A law with its parameters set, such as stats.norm(0, 1) or stats.Normal()."""

    def cdf(self, x: Any, /) -> Any: ...


def is_scipy_law(law: Any) -> bool:
    """Whether `law` is one law on the line with its parameters set, rather than a family of them."""
    frozen = hasattr(law, "rvs") and (hasattr(law, "dist") or hasattr(law, "xk"))
    return frozen or (hasattr(law, "icdf") and hasattr(law, "sample") and not isinstance(law, type))


def is_discrete(law: Any) -> bool:
    """The newer laws have no public class that says so, but their density is a lone spike at each atom."""
    if not hasattr(law, "icdf"):
        return isinstance(getattr(law, "dist", law), stats.rv_discrete)
    # Not by `pmf`, which never returns for a truncated law.
    with np.errstate(all="ignore"):
        middle = law.median()
        below, above = (law.pdf(np.nextafter(middle, side)) for side in (-np.inf, np.inf))
        return bool(np.any(np.isinf(law.pdf(middle)) & (below == 0) & (above == 0)))


def draw(law: Any, size: int, rng: np.random.Generator) -> NDArray[Any]:
    """From any SciPy law, multivariate ones too."""
    if not hasattr(law, "rvs"):
        return np.asarray(law.sample(size, rng=rng))
    law, shift = _without_discrete_shift(law)
    return np.asarray(law.rvs(size=size, random_state=rng) + shift)


def _without_discrete_shift(law: Any) -> tuple[Any, Any]:
    family = getattr(law, "dist", None)
    if family is None or not hasattr(family, "pmf"):
        return law, 0
    shapes, named = law.args[: family.numargs], dict(law.kwds)
    shift = named.pop("loc", sum(law.args[family.numargs :]))
    # Freezing a law again takes a millisecond, which a whole shift does not need.
    return (family(*shapes, **named), shift) if np.any(np.mod(shift, 1)) else (law, 0)


@dataclass(frozen=True, eq=False)
class Distribution:
    """A law that is bounded below, under the method names of SciPy's frozen laws."""

    dist: Any
    shift: float = 0.0

    @staticmethod
    def of(law: Any) -> Distribution:
        return Lattice(*_without_discrete_shift(law)) if is_discrete(law) else Distribution(law)

    def draw(self, size: int, rng: np.random.Generator) -> NDArray[Any]:
        return draw(self.dist, size, rng) + self.shift

    def support(self) -> tuple[float, float]:
        low, high = self.dist.support()
        return float(low + self.shift), float(high + self.shift)

    def ppf(self, chance: ArrayLike) -> Any:
        return self._method("ppf", "icdf")(chance) + self.shift

    def isf(self, chance: ArrayLike) -> Any:
        return self._method("isf", "iccdf")(chance) + self.shift

    def mean(self) -> float:
        mean = float(self.dist.mean() + self.shift) if self._tail_index > 1 + _INDEX_ERROR else math.inf
        return mean if mean >= self.support()[0] else math.inf

    def var(self) -> float:
        variance = (
            float(self._method("var", "variance")()) if self._tail_index > 2 + _INDEX_ERROR else math.inf
        )
        return variance if variance >= 0 else math.inf

    def std(self) -> float:
        return math.sqrt(self.var())

    @cached_property
    def _tail_index(self) -> float:
        """The a for which the density falls like x^(−a−1) far out: moments are finite below the order a."""
        low, high = self.support()
        if math.isfinite(high):
            return math.inf
        with np.errstate(all="ignore"):
            scale = float(self.isf(0.1)) - low or 1.0
            for near, far in self._far_out():
                first, second = self._log_density(low + scale * np.array([near, far]))
                if math.isfinite(first - second):
                    return float((first - second) / math.log(far / near) - 1)
        return math.inf

    def _far_out(self) -> list[tuple[float, float]]:
        """Where to read the tail, in units of scale. The second pair is for formulas that overflow."""
        return [(1e24, 1e48), (1e6, 1e9)]

    def _log_density(self, x: NDArray[np.float64]) -> Any:
        return self.dist.logpdf(x)

    def _method(self, older: str, newer: str) -> Any:
        return getattr(self.dist, older if hasattr(self.dist, "rvs") else newer)


class Lattice(Distribution):
    """A law on the integers, moved by `shift`."""

    def pmf(self, x: ArrayLike) -> Any:
        return self.dist.pmf(np.rint(np.subtract(x, self.shift)))

    def _far_out(self) -> list[tuple[float, float]]:
        # Further out, the differences of log-gammas in many a pmf have no digits left.
        return [(1e5, 1e8)]

    def _log_density(self, x: NDArray[np.float64]) -> Any:
        return self.dist.logpmf(np.rint(x - self.shift))


# A SciPy law, old style or new, as the probability transform that makes its samples uniform.


@dataclass(frozen=True)
class Law:
    """The parameters may be arrays with an entry for each replicate."""

    frozen: Any

    def __post_init__(self) -> None:
        unfrozen = isinstance(self.frozen, stats.rv_continuous | stats.rv_discrete | type)
        if not hasattr(self.frozen, "cdf") or (unfrozen and not hasattr(self.frozen, "xk")):
            raise InputError(
                f"a law must be a frozen SciPy law such as scipy.stats.norm(0, 1), not {self.frozen!r:.80}"
            )

    @cached_property
    def normal(self) -> tuple[Floats, Floats] | None:
        """The mean and sd of a normal law. SciPy has no N(m, 0), which is the point mass at m."""
        if isinstance(self.frozen, stats.Normal):
            return np.asarray(self.frozen.mu, float), np.asarray(self.frozen.sigma, float)
        if getattr(self._family, "name", None) != "norm":
            return None
        given = {"loc": 0, "scale": 1} | dict(zip(("loc", "scale"), self.frozen.args, strict=False))
        loc, scale = (np.asarray(self.frozen.kwds.get(key, value), float) for key, value in given.items())
        return loc, np.where(scale >= 0, scale, np.nan)

    @cached_property
    def spacing(self) -> float:
        """The least gap between atoms, or 0 for a continuous law."""
        if hasattr(self._family, "xk"):
            return float(min(np.diff(self._family.xk), default=1.0))
        return float(is_discrete(self.frozen))

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(*map(np.shape, self.normal or [self.frozen.cdf(0.0)]))

    @cached_property
    def mean_and_variance(self) -> tuple[Any, Any]:
        if self.normal:
            return self.normal[0], self.normal[1] ** 2
        return self.frozen.mean(), (getattr(self.frozen, "var", None) or self.frozen.variance)()

    @cached_property
    def plain_shift(self) -> Any:
        """A quarter of the interquartile range, in whole steps on a lattice: a KS distance of about 1/8."""
        if self.normal:
            return self.normal[1] * special.ndtri(0.75) / 2
        quantile = getattr(self.frozen, "ppf", None) or self.frozen.icdf
        quarter = (quantile(0.75) - quantile(0.25)) / 4
        return self.spacing * np.maximum(np.round(quarter / self.spacing), 1) if self.spacing else quarter

    def scores(self, values: Floats, rng: np.random.Generator, blur: float = 1e-9) -> Floats:
        """Φ⁻¹ of the probability transform: standard normal if the values follow the law.

        An atom is spread out at random. A value counts as an atom if it is within `blur` spacings of it.
        """
        if self.normal:
            loc, scale = self.normal
            with np.errstate(divide="ignore", invalid="ignore"):
                scores = (values - loc) / scale
            at_atom = (values == loc) & (scale == 0)
            return np.where(at_atom, rng.standard_normal(scores.shape), scores) if at_atom.any() else scores
        if not self.spacing:
            return np.asarray(special.ndtri(self.frozen.cdf(values)))
        # A count takes few distinct values, and SciPy's discrete cdfs are slow.
        points, index = (values, ...) if self.shape else np.unique(values, return_inverse=True)
        reach = np.maximum(blur * self.spacing, np.spacing(np.abs(np.nan_to_num(points, posinf=0, neginf=0))))
        below, up_to = (self._step_cdf(points + side * reach)[index] for side in (-1, 1))
        return np.asarray(special.ndtri(below + rng.random(below.shape) * (up_to - below)))

    def off_lattice(self, values: Floats) -> Floats:
        """For one discrete law: how far each value is from an atom's place, in spacings and up to 1/2."""
        if hasattr(self._family, "xk"):
            atoms = self._family.xk + (self.frozen.support()[0] - self._family.xk[0])
            nearest = atoms[np.searchsorted((atoms[1:] + atoms[:-1]) / 2, values)]
        else:
            middle = self.frozen.median()
            nearest = middle + np.rint(values - middle)
        distances = np.fmin(np.abs(values - nearest) / self.spacing, 0.5)
        return np.where(np.isclose(values, nearest, rtol=1e-12, atol=1e-9 * self.spacing), 0.0, distances)

    def _step_cdf(self, points: Floats) -> Floats:
        # SciPy's newer discrete laws, all on the integers, interpolate their cdf between atoms.
        is_new = not isinstance(self._family, stats.rv_discrete)
        return np.asarray(self.frozen.cdf(np.floor(points) if is_new else points))

    @property
    def _family(self) -> Any:
        return getattr(self.frozen, "dist", self.frozen)
