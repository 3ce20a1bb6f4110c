"""Normal-inverse-Wishart algebra in any dimension, as a chain of regressions.

Write a posterior scale matrix as Ψ⁻¹ = Uᵀ diag(τ) U, with U unit lower triangular, and let m be the centre.
Row a of U (x − m) is the residual of column a on the columns before it. A table of shape (d, d + 1) holds U
below its diagonal, τ on it, and the intercepts −U m in its last column. A point is added or removed in O(d²).
A normal law is held in the same way, with its covariance in the place of Ψ.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from buffetlab.numerics.compiled import inlined, lean_kernel
from buffetlab.numerics.draws import Stream, gamma, normal

type Floats = NDArray[np.float64]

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
