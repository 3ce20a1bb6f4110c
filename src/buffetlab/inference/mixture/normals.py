"""The normal-inverse-Wishart law: its algebra for the kernels, and the base measures that users give."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from buffetlab.base.errors import InputError, finite_number, positive_number
from buffetlab.numerics import Floats
from buffetlab.numerics.compiled import inlined, lean_kernel
from buffetlab.numerics.draws import Stream, gamma, normal

# Normal-inverse-Wishart algebra in any dimension, as a chain of regressions.
#
# Write a posterior scale matrix as Ψ⁻¹ = Uᵀ diag(τ) U, with U unit lower triangular, and let m be the centre.
# Row a of U (x − m) is the residual of column a on the columns before it. A table of shape (d, d + 1) holds U
# below its diagonal, τ on it, and the intercepts −U m in its last column. A point is added or removed in
# O(d²). A normal law is held in the same way, with its covariance in the place of Ψ.


UNROLLED = 1
"""Up to this dimension the kernels are compiled for the dimension itself, so that its loops vanish."""


class Normals(NamedTuple):
    tables: Floats
    """Of shape (slots, d, d + 1)."""
    work: Floats
    """Scratch space of length d + 1."""
    unrolled: tuple[int, ...]
    """Of length d, or empty. The length of a tuple is part of its type, and so known to the compiler."""


def normals_in(tables: Floats) -> Normals:
    d = tables.shape[1]
    return Normals(tables, np.empty(d + 1), (0,) * d if d <= UNROLLED else ())


@inlined
def dimension(normals: Normals) -> int:
    return len(normals.unrolled) if len(normals.unrolled) > 0 else normals.tables.shape[1]


@inlined
def residual(tables: Floats, j: int, a: int, d: int, x: Floats, i: int) -> float:
    total = x[i, a] + tables[j, a, d]
    for b in range(a):
        total += tables[j, a, b] * x[i, b]
    return total


@inlined
def distance(tables: Floats, j: int, d: int, x: Floats, i: int) -> float:
    """(x − m)ᵀ Ψ⁻¹ (x − m), for row i of x and slot j."""
    total = 0.0
    for a in range(d):
        total += tables[j, a, a] * residual(tables, j, a, d, x, i) ** 2
    return total


@inlined
def root_precision(tables: Floats, j: int, d: int, factor: float) -> float:
    """|Ψ / factor|^(−1/2)."""
    product = 1.0
    for a in range(d):
        product *= math.sqrt(factor * tables[j, a, a])
    return product


@inlined
def absorb(
    tables: Floats, j: int, d: int, kappa: float, weight: float, x: Floats, i: int, work: Floats
) -> None:
    """Add row i of x, `weight` times over, to slot j, which so far weighs κ. A weight of −1 removes it.

    This is the rank-one update of an LDLᵀ factorisation, applied to the inverse of L.
    """
    work[d] = weight / (kappa + weight)
    gain = kappa * work[d]
    for a in range(d):
        error = residual(tables, j, a, d, x, i)
        shrink = 1 / (1 + gain * tables[j, a, a] * error**2)
        tables[j, a, a] *= shrink
        tables[j, a, d] -= error * work[d]
        share = gain * error * tables[j, a, a]
        for b in range(a):
            tables[j, a, b] -= error * work[b]
            work[b] += share * tables[j, a, b]
        work[a] = share
        work[d] += share * tables[j, a, d]
        gain *= shrink


@inlined
def copy_table(source: Floats, j: int, target: Floats, slot: int, d: int) -> None:
    for a in range(d):
        for b in range(d + 1):
            target[slot, a, b] = source[j, a, b]


@lean_kernel
def factorise(normals: Normals, j: int, centres: Floats, i: int, floor: Floats) -> None:
    """Turn slot j from the lower triangle of Ψ into its table, centred on row i of `centres`.

    `floor` is the table of a matrix that is at most Ψ. It bounds the pivots, where rounding could undo them.
    """
    tables, work, d = normals.tables, normals.work, dimension(normals)
    for a in range(d):
        pivot = tables[j, a, a]
        for b in range(a):
            work[b] = tables[j, a, b]
            for c in range(b):
                work[b] += tables[j, b, c] * tables[j, a, c]
        for b in range(a):
            slope = work[b] * tables[j, b, b]
            pivot -= slope * work[b]
            tables[j, a, b] = -slope
            for c in range(b):
                tables[j, a, c] -= slope * tables[j, b, c]
        tables[j, a, a] = 1 / max(pivot, 1 / floor[0, a, a])
        tables[j, a, d] = 0.0
        tables[j, a, d] = -residual(tables, j, a, d, centres, i)


@lean_kernel
def draw_atom(normals: Normals, j: int, kappa: float, nu: float, rng: Stream) -> None:
    """Replace the posterior in slot j by a normal law drawn from it, one regression at a time (Bartlett)."""
    tables, d = normals.tables, dimension(normals)
    for a in range(d - 1, -1, -1):
        # With few degrees of freedom the gamma draw can underflow.
        tables[j, a, a] = max(2 * gamma(rng, (nu - d + a + 1) / 2) * tables[j, a, a], 1e-280)
        spread = 1 / math.sqrt(tables[j, a, a])
        tables[j, a, d] += spread * normal(rng) / math.sqrt(kappa)
        for b in range(a):
            noise = spread * normal(rng) * math.sqrt(tables[j, b, b])
            for c in range(b):
                tables[j, a, c] += noise * tables[j, b, c]
            tables[j, a, b] += noise
            tables[j, a, d] += noise * tables[j, b, d]


# The base measure: the prior of one cluster's mean and variance.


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
