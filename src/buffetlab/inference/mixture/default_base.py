"""The base measure that follows the data, so that no column's unit or origin matters."""

import numpy as np
from numpy.typing import NDArray

from buffetlab.base.errors import InputError
from buffetlab.inference.mixture.base import Base, NormalInverseGamma, NormalInverseWishart
from buffetlab.inference.mixture.normals import Floats
from buffetlab.inference.mixture.pilot import fitted_base
from buffetlab.inference.mixture.points import Columns
from buffetlab.inference.mixture.rounding import row_groups

GOLDEN = (5**0.5 - 1) / 2
NARROWEST = 0.01
"""As a share of a column's spread. Without this floor, ties would shrink the fitted psi0 to 0."""
COLLINEAR = 1e-6
"""A column is a function of the others if they leave less than this share of its spread."""


def default_base(points: Floats, low: Floats, high: Floats, columns: Columns) -> Base:
    """For points on the scale of the fit, each of whose values lies in a cell from `low` to `high`."""
    _refuse_degenerate(points, columns)
    # Spread evenly over their cells, rounded values have the gaps and quartiles of exact ones.
    turns = np.argsort(np.argsort(points, axis=0, kind="stable"), axis=0) * GOLDEN % 1
    x = low + (high - low) * turns
    spread = np.array([_spread(y) for y in x.T])
    width = np.minimum([_spread(_without_voids(y)) for y in x.T], spread)
    if width.min() < 1e-140:
        raise InputError("the values differ by less than 1e-140; express them in a smaller unit")
    m0, step = np.median(points, axis=0), np.median(high - low, axis=0)
    k0 = max(0.01 * float((width / spread).min()) ** 2, 1e-12)
    # No cluster is expected to be much narrower than a cell. The data could never show it, and any rounded
    # law would be as well explained by a spike in each cell.
    if m0.size == 1:
        # A vague variance: a firmer one cuts a small sample from one normal law into many narrow clusters.
        b0 = max(width[0] ** 2 / 100, step[0] ** 2 / 4)
        return NormalInverseGamma(m0=float(m0[0]), k0=k0, a0=0.5, b0=float(b0))
    standard = ((x[_without_repeats(points)] - m0) / width).clip(-1e30, 1e30)
    found = fitted_base(standard, 5 * k0, NARROWEST**2 + (step / width) ** 2 / 12)
    return NormalInverseWishart(m0, found.k0, found.nu0, found.psi0 * width * width[:, None])


def _without_repeats(points: Floats) -> NDArray[np.intp]:
    """The rows to learn a cluster's shape from. If one column all but tells the rows apart, equal rows are
    copies, not the chance ties of a grid, and they would pass for very narrow clusters."""
    first = np.sort(np.unique(row_groups(points), return_index=True)[1])
    copies = max(np.unique(y).size for y in points.T) >= 0.8 * first.size
    return first if copies else np.arange(len(points))


def _refuse_degenerate(points: Floats, columns: Columns) -> None:
    n, d = points.shape
    if d == 1:
        if np.ptp(points) == 0:
            value = columns.restored(points)[0, 0]
            found = "there is only one value" if n == 1 else f"all {n} values equal {value:g}"
            raise InputError(
                f"{found}, so the data have no scale for the default base measure to follow. "
                "Give one: base=NormalInverseGamma(m0, k0, a0, b0), or --base on the command line"
            )
        return
    if n <= d:
        raise InputError(
            f"there are {d} columns and only {n} complete row{'s' * (n > 1)}, and the default base "
            "measure needs more rows than columns. A row must be a point. Choose fewer columns, or give a "
            "NormalInverseWishart"
        )
    for j in np.flatnonzero(np.ptp(points, axis=0) <= 1e-15 * np.abs(points).max(axis=0))[:1]:
        raise InputError(
            f"{columns.title(j)} is constant, at {columns.restored(points)[0, j]:g}, so it has no scale "
            "and tells no cluster from another; leave it out"
        )
    # Rows of equal length, so that one wild row cannot make the columns look alike.
    centred = points - points[np.argsort(points[:, 0])[n // 2]]
    centred /= [np.median(np.abs(y[y != 0])) for y in centred.T]
    centred /= np.abs(centred).max(axis=1, keepdims=True).clip(min=1)
    triangle = np.linalg.qr(centred / np.linalg.norm(centred, axis=0)).R
    for j in np.flatnonzero(np.abs(triangle.diagonal()) < COLLINEAR)[:1]:
        slopes = np.abs(np.linalg.solve(triangle[:j, :j], triangle[:j, j]))
        others = " and ".join(columns.title(i) for i in np.flatnonzero(slopes > 1e-3 * slopes.max()).tolist())
        raise InputError(
            f"the columns are collinear: {columns.title(j)} is a linear function of {others}, so the points "
            "have no density; leave it out"
        )


def _spread(y: Floats) -> float:
    low, high = np.quantile(y, [0.25, 0.75])
    # The cap keeps one wild value from blurring all the rest.
    return float(min(y.std(), 3 * (high - low)) if high > low else y.std())


def _without_voids(y: Floats) -> Floats:
    """The values with each void narrowed, so that a far group does not blur groups that lie close together.

    A void is a gap wider than all the smaller gaps put together, if those are many.
    """
    gaps = np.diff(np.sort(y))
    ordered = np.sort(gaps[gaps > 0])
    smaller = np.cumsum(np.append(0, ordered))[:-1]
    voids = np.flatnonzero((ordered > smaller) & (np.arange(ordered.size) >= max(10, 0.9 * ordered.size - 1)))
    return np.cumsum(np.append(0, gaps.clip(max=smaller[voids[0]]))) if voids.size else y
