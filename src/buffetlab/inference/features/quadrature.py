"""Long sums Σ mass·g(t), over points t ≥ 0, condensed once to a few hundred terms.

Every g in the likelihood is analytic for Re t > 0, like log(θ + t). On each octave [2^(k−1), 2^k) it is
then within about 5.8^−ORDER of a polynomial, whatever θ is, and the sum of a polynomial needs only the
moments of the points in that octave.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]

ORDER = 14
_CHEBYSHEV = np.polynomial.chebyshev.chebpts1(ORDER)
_POWERS = np.vander(_CHEBYSHEV, increasing=True).T
_WORTH_CONDENSING = 200


class Rule(NamedTuple):
    """Stands for the points: Σ mass·g(t) is `masses @ g(nodes)`."""

    nodes: Floats
    masses: Floats


def condense(points: Floats, masses: Floats) -> Rule:
    """`masses` has shape (points,), or (sums, points) for several sums over the same points."""
    if len(points) <= _WORTH_CONDENSING:
        return Rule(points, masses)
    if (points[1:] < points[:-1]).any():
        order = np.argsort(points)
        points, masses = points[order], masses[..., order]
    first = int(np.searchsorted(points, 0.0, side="right"))
    at_zero = masses[..., :first].sum(axis=-1)
    fractions, octaves = np.frexp(points[first:])
    starts = np.flatnonzero(np.diff(octaves, prepend=octaves[:1] - 1))
    position, term = 4 * fractions - 3, masses[..., first:].copy()
    moments = np.empty((*masses.shape[:-1], len(starts), ORDER))
    for power in range(ORDER):
        moments[..., power] = np.add.reduceat(term, starts, axis=-1)
        term *= position
    return from_moments(at_zero, octaves[starts], moments)


def from_moments(at_zero: Floats | float, octaves: NDArray[np.integer], moments: Floats) -> Rule:
    """`moments[..., k, p]` is Σ mass·xᵖ over `octaves[k]`, with x running from −1 to 1 across it."""
    nodes = np.ldexp((_CHEBYSHEV + 3) / 4, octaves[:, None]).ravel()
    masses = np.linalg.solve(_POWERS, moments.reshape(-1, ORDER).T).T.reshape(*moments.shape[:-2], len(nodes))
    return Rule(np.append(0.0, nodes), np.concatenate([np.asarray(at_zero)[..., None], masses], axis=-1))
