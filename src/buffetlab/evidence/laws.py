"""A SciPy law, old style or new, as the probability transform that makes its samples uniform."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special, stats

from buffetlab.base.errors import InputError
from buffetlab.numerics import Floats
from buffetlab.scipy_laws import is_discrete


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
            return float(np.diff(self._family.xk).min(initial=1.0))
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
        reach = np.maximum(blur * self.spacing, np.spacing(np.abs(np.nan_to_num(points))))
        below, up_to = (self._step_cdf(points + side * reach)[index] for side in (-1, 1))
        return np.asarray(special.ndtri(below + rng.random(below.shape) * (up_to - below)))

    def _step_cdf(self, points: Floats) -> Floats:
        # SciPy's newer discrete laws, all on the integers, interpolate their cdf between atoms.
        is_new = not isinstance(self._family, stats.rv_discrete)
        return np.asarray(self.frozen.cdf(np.floor(points) if is_new else points))

    @property
    def _family(self) -> Any:
        return getattr(self.frozen, "dist", self.frozen)
