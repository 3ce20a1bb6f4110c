"""The base measure: the prior of one cluster's mean and variance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from buffetlab.base.errors import InputError, finite_number, positive_number
from buffetlab.inference.mixture.normals import Floats


@dataclass(frozen=True)
class NormalInverseGamma:
    """The base measure for one column: variance ~ InvGamma(a0, scale b0), and mean ~ N(m0, variance / k0).

    Parameters
    ----------
    m0, k0
        Where the clusters' means lie, and how many points that belief is worth.
    a0, b0
        The shape and scale of the law of a cluster's variance.

    Examples
    --------
    >>> NormalInverseGamma(m0=20, k0=0.01, a0=2, b0=1).as_wishart().nu0
    4.0
    """

    m0: float
    k0: float
    a0: float
    b0: float

    def __post_init__(self) -> None:
        finite_number("m0", self.m0)
        positive_number("k0", self.k0, 1e-12, 1e12)
        positive_number("a0", self.a0, 1e-6, 1e9)
        positive_number("b0", self.b0, high=1e300)

    def as_wishart(self) -> NormalInverseWishart:
        """The same law."""
        return NormalInverseWishart([self.m0], self.k0, 2 * self.a0, [[2 * self.b0]])


@dataclass(frozen=True, init=False, eq=False)
class NormalInverseWishart:
    """The base measure for d columns: Σ ~ InvWishart(nu0, psi0), and mean ~ N(m0, Σ / k0).

    Parameters
    ----------
    m0, k0
        Where the clusters' means lie, as d numbers, and how many points that belief is worth.
    nu0
        The degrees of freedom, above d − 1.
    psi0
        The d × d scale matrix, symmetric and positive definite. The mean of Σ is psi0 / (nu0 − d − 1).

    Examples
    --------
    >>> NormalInverseWishart(m0=[0, 0], k0=0.1, nu0=5, psi0=np.eye(2)).m0
    array([0., 0.])
    """

    m0: Floats
    k0: float
    nu0: float
    psi0: Floats

    def __init__(self, m0: ArrayLike, k0: float, nu0: float, psi0: ArrayLike) -> None:
        centre, scale = _finite_array("m0", m0, 1), _finite_array("psi0", psi0, 2)
        d = centre.size
        if centre.ndim > 1 or d == 0 or scale.shape != (d, d):
            raise InputError(f"m0 must have shape (d,) and psi0 (d, d), not {centre.shape} and {scale.shape}")
        if finite_number("nu0", nu0, high=2e9) < d - 1 + 2e-6:
            raise InputError(f"nu0 must be above d − 1 = {d - 1}, not {nu0}")
        if not (scale.diagonal() > 0).all():
            raise InputError("psi0 must be positive definite, but its diagonal is not positive")
        correlation = scale / np.sqrt(scale.diagonal()) / np.sqrt(scale.diagonal())[:, None]
        if not np.allclose(correlation, correlation.T):
            raise InputError("psi0 must be symmetric")
        if np.linalg.eigvalsh(correlation)[0] < 1e-13:
            raise InputError("psi0 must be positive definite, but it has an eigenvalue of 0 or below")
        k0 = positive_number("k0", k0, 1e-12, 1e12)
        vars(self).update(m0=centre, k0=k0, nu0=float(nu0), psi0=scale)

    def as_wishart(self) -> NormalInverseWishart:
        return self

    @property
    def unit(self) -> Floats:
        """For each column, the unit in which psi0 has 1 on its diagonal."""
        return np.sqrt(self.psi0.diagonal())

    def standardised(self, points: Floats) -> Floats:
        """In those units, from m0. A value that would overflow the samplers' squares is held at ±1e100."""
        with np.errstate(over="ignore"):
            return ((points - self.m0) / self.unit).clip(-1e100, 1e100)


type Base = NormalInverseGamma | NormalInverseWishart


def _finite_array(name: str, values: ArrayLike, ndim: int) -> Floats:
    try:
        array = np.array(np.asarray(values).astype(float, casting="same_kind"), ndmin=ndim)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers, not {values!r:.80}") from error
    if not np.isfinite(array).all():
        raise InputError(f"{name} must hold only finite numbers")
    array.flags.writeable = False
    return array
