"""The data of a mixture: points from what a user passes, and the cell that each was rounded from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from buffetlab.base.errors import InputError
from buffetlab.numerics import Floats

# From what a user passes to an array of points, one a row, with NaN where a value is missing.

MAX_POINTS = 10**6
MAX_COLUMNS = 50
MAX_VALUES = 10**7

type Logs = bool | str | int | Sequence[str | int]


@dataclass(frozen=True, eq=False)
class Columns:
    names: tuple[str, ...]
    headed: bool
    """Whether the names are the user's own."""
    logged: NDArray[np.bool_]

    def title(self, column: int) -> str:
        """For messages."""
        if self.headed:
            return f"column {self.names[column]!r}"
        return "the data" if len(self.names) == 1 else self.names[column]

    def transformed(self, points: Floats) -> Floats:
        """On the scale of the fit."""
        return np.log(points, where=self.logged, out=points.copy())

    def restored(self, points: Floats) -> Floats:
        return np.exp(points, where=self.logged, out=points.copy())

    def refuse_nonpositive(self, points: Floats) -> None:
        for row, column in np.argwhere((points <= 0) & self.logged)[:1]:
            raise InputError(
                f"the log scale needs positive values, but value number {row + 1} of {self.title(column)} "
                f"is {points[row, column]:g}"
            )

    def new_points(self, x: ArrayLike) -> Floats:
        """Points at which to predict. A DataFrame's columns are matched by name, if the fit has names."""
        d, headings = len(self.names), _headings(x)
        if self.headed and headings and hasattr(x, "columns") and max(d, len(headings)) > 1:
            if absent := [name for name in self.names if name not in headings]:
                raise InputError(f"x lacks the fitted column {absent[0]!r}")
            x = x[[list(x.columns)[headings.index(name)] for name in self.names]]  # type: ignore[index]
        points = _as_numbers(x, "x")
        if points.shape[-1] != d and points.ndim > 1 and 1 not in points.shape:
            raise InputError(f"x must have shape (m, {d}), as the data fitted do, not {points.shape}")
        if d > 1 and (points.shape[-1] != d or points.ndim > 2):
            raise InputError(f"x must be one point of length {d}, or have shape (m, {d}), not {points.shape}")
        return _refuse_wild(points.reshape(-1, d))


def as_points(y: ArrayLike, log: Logs) -> tuple[Floats, Columns]:
    points = _as_numbers(y, "y")
    if points.ndim > 2:
        raise InputError(f"y must have shape (n,) or (n, d), with a row for each point, not {points.shape}")
    if points.size == 0:
        raise InputError("there are no values to fit")
    points = points.reshape(len(points), -1)
    n, d = points.shape
    if d > MAX_COLUMNS:
        raise InputError(
            f"y has {d:,} columns and {n:,} rows, and the limit is {MAX_COLUMNS} columns. "
            "A row must be a point. Choose fewer columns, or fit their leading principal components"
        )
    if n > MAX_POINTS or n * d > MAX_VALUES:
        raise InputError(
            f"{n:,} rows with {n * d:,} values pass the limit of {MAX_POINTS:,} rows and "
            f"{MAX_VALUES:,} values; fit a random subsample"
        )
    headings = _headings(y)
    names = headings or (("value",) if d == 1 else tuple(f"column {j + 1}" for j in range(d)))
    if len(set(names)) < d:
        raise InputError(f"column {max(names, key=names.count)!r} is given twice")
    columns = Columns(names, bool(headings), _logged(log, names))
    columns.refuse_nonpositive(_refuse_wild(points))
    return points, columns


def _headings(table: Any) -> tuple[str, ...]:
    """Of a DataFrame or a Series, unless they are only pandas' own numbers."""
    names = list(table.columns) if hasattr(table, "columns") else [getattr(table, "name", None)]
    return tuple(map(str, names)) if any(isinstance(name, str) for name in names) else ()


def _as_numbers(values: Any, name: str) -> Floats:
    if hasattr(values, "iloc") and values.ndim == 2 and values.size:
        parts = [_as_numbers(part, f"column {str(heading)!r} of {name}") for heading, part in values.items()]
        return np.column_stack(parts)
    try:
        if (
            np.asarray(values).dtype.kind in "cmM"
            or getattr(getattr(values, "dtype", None), "kind", "") == "M"
        ):
            raise TypeError("found complex numbers or times")
        if hasattr(values, "iloc"):
            values = values.to_numpy(dtype=float, na_value=np.nan)
        return np.array(np.ma.asarray(values, dtype=float).filled(np.nan), order="C", ndmin=1)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold real numbers: {error}") from error


def _refuse_wild(points: Floats) -> Floats:
    for row, column in np.argwhere(np.abs(points) > 1e140)[:1]:
        where = f" of column {column + 1}" if points.shape[1] > 1 else ""
        raise InputError(
            f"value number {row + 1}{where} is {points[row, column]:g}; values must be within ±1e140"
        )
    return points


def _logged(log: Logs, names: tuple[str, ...]) -> NDArray[np.bool_]:
    if isinstance(log, bool | np.bool_):
        return np.full(len(names), bool(log))
    logged = np.zeros(len(names), dtype=bool)
    for column in np.array(log, dtype=object).ravel():
        if column in names:
            logged[names.index(column)] = True
        elif (
            isinstance(column, int | np.integer) and not isinstance(column, bool) and 0 <= column < len(names)
        ):
            logged[column] = True
        else:
            raise InputError(
                f"log must be True, False or a list of the columns fitted, by name or by index from 0; "
                f"{column!r} is not among {', '.join(map(repr, names))}"
            )
    return logged


# Reading from a column's ties the cell that each value was rounded from.
#
# Taken as exact, each heavily tied value would become a narrow cluster of its own. Only counts and ratios of
# gaps are used, and no digits, so the unit and the origin play no part.

type Counts = NDArray[np.int64]

ANCHORS = 10
"""Grids are sought through each pair of this many of the commonest values."""
OFF_GRID = 2e-3
"""In steps. It allows for single precision."""
UNEVEN = 2.45
"""Neighbouring gaps may differ by this factor. The logs of counts need 1.7, their square roots 2.4."""


def rounding_cells(y: Floats, alone: bool) -> tuple[Floats, Floats]:
    """How far each value's cell reaches below and above it. Both are 0 for a value taken as exact.

    Two values show no grid. They are two spikes if the column is fitted `alone`. Beside other columns they
    are taken as rounded, since as spikes they would cut every cluster in two.
    """
    values, group, counts = _distinct(y)
    if values.size == 2 and counts.min() > 1 and not alone:
        half = np.full(y.size, (values[1] - values[0]) / 2)
        return half, half
    if values.size < 3 or counts.max() == 1:
        return np.zeros(y.size), np.zeros(y.size)
    finest = _common_step(values)
    steps, own_steps = _heap_steps(values, group, counts, finest)
    if finest:
        return own_steps / 2, own_steps / 2
    # A tied value with no neighbour on its grid was rounded to something coarser than that grid.
    lonely = (steps == 0) | (20 * _beside(values, counts, steps) < counts)
    gaps = _gaps_to_peers(values, counts)
    below, above = np.maximum((gaps * (lonely & (gaps > 1.1 * steps)))[:, group], own_steps) / 2
    return below, above


def _distinct(y: Floats) -> tuple[Floats, NDArray[np.intp], Counts]:
    values, group = np.unique(y, return_inverse=True)
    gaps = np.diff(values)
    # Arithmetic leaves 0.1 + 0.2 a hair away from 0.3; such a gap is a tie.
    hair = 1e-9 * np.quantile(gaps, 0.9, method="lower") if gaps.size else 0
    new = np.append(True, gaps > hair)
    group = (np.cumsum(new) - 1)[group]
    return values[new], group, np.bincount(group)


def _common_step(values: Floats) -> float:
    """The smallest gap, if a third of all gaps equal it and the rest are multiples of it. Else 0."""
    gaps = np.diff(values)
    smallest = gaps[gaps < (1 + OFF_GRID) * gaps.min()]
    # Their mean has more correct digits than any one of them.
    step = float(smallest.mean())
    return step if smallest.size >= max(2, gaps.size / 3) and _phase(gaps, 0, step).max() <= OFF_GRID else 0.0


def _beside(values: Floats, counts: Counts, steps: Floats) -> Counts:
    """The counts one step below and one step above each value."""
    wanted, slack = values + steps * np.array([[-1], [1]]), OFF_GRID * steps
    found = np.searchsorted(values, wanted - slack).clip(max=values.size - 1)
    return counts[found] * (np.abs(values[found] - wanted) <= slack) * (steps > 0)


def _heap_steps(
    values: Floats, group: NDArray[np.intp], counts: Counts, finest: float
) -> tuple[Floats, Floats]:
    """The step of the coarsest regular grid that each distinct value is heaped on, and each row's own step.

    A heap also holds values that were rounded more finely, as many as lie beside it. They keep the finer
    step, or the finer grid would have a hole under each heap.
    """
    steps, own_steps = np.full(values.size, finest), np.full(group.size, finest)
    rank = np.argsort(np.argsort(group, kind="stable")) - (np.cumsum(counts) - counts)[group]
    grids = [(np.diff(values).min(), values[counts.argmax()])]
    # In the second pass, values that a coarser grid has claimed no longer hide a finer one.
    for _ in range(2):
        unclaimed = np.flatnonzero((steps <= (1 + OFF_GRID) * np.median(steps)) & (counts > 1))
        anchors = values[unclaimed[np.argsort(-counts[unclaimed], kind="stable")[:ANCHORS]]]
        grids += [(abs(a - b), a) for a, b in combinations(anchors, 2)]
        for step, anchor in sorted(set(grids)):
            free = np.flatnonzero(steps < step * (1 - OFF_GRID))
            heaps = free[_heaped(values[free], counts[free], steps[free], anchor, step)]
            if heaps.size:
                finer = _beside(values, counts, steps).sum(axis=0) // 2
                own_steps[np.isin(group, heaps) & (rank >= finer[group])] = step
                steps[heaps] = step
    return steps, own_steps


def _phase(values: Floats, anchor: float, step: float) -> Floats:
    """The distance to the grid, in steps."""
    place = (values - anchor) / step
    return np.abs(place - np.rint(place))


def _heaped(values: Floats, counts: Counts, finer: Floats, anchor: float, step: float) -> NDArray[np.bool_]:
    """The values on this grid that are commoner than their neighbours off it, if that is no accident."""
    on = _phase(values, anchor, step) <= OFF_GRID
    heaped = np.zeros(values.size, dtype=bool)
    if on.sum() < 3:
        return heaped
    sites, count = values[on], counts[on]
    # A site's rivals lie on the grid that it has so far, so that tens are weighed against units, not tenths.
    rival = np.zeros(sites.size)
    for level in np.unique(finer[on]):
        others = ~on & (finer >= level * (1 - OFF_GRID))
        places, sizes = np.r_[-np.inf, values[others], np.inf], np.r_[0, counts[others], 0]
        sides = np.searchsorted(places, sites) - np.array([[1], [0]])
        near = np.abs(places[sides] - sites) < step
        rival += (finer[on] == level) * (sizes[sides] * near).sum(axis=0) / near.sum(axis=0).clip(min=1)
    excess = count - np.maximum(rival, 1)
    standing = excess > 0.2 * rival
    # Two sites chose the grid, and may be true spikes. The others must confirm it.
    rest = np.argsort(excess, kind="stable")[:-2]
    mass = (count + 2 * rival)[rest]
    if (
        excess[rest].sum() < 3 * np.sqrt((count + rival / 2)[rest].sum())
        or mass @ standing[rest] < 0.7 * mass.sum()
    ):
        return heaped

    # The modes of evenly spaced groups stand out too. But counts go on falling beside a mode, not a heap.
    one, two = (_beside(values, counts, k * finer)[:, on].sum(axis=0) * standing for k in (1, 2))
    falling = one.sum() - two.sum() > max(2.5 * np.sqrt(one.sum() + two.sum()), 0.2 * one.sum())
    if falling and 2 * count @ (one > two) > count @ standing:
        return heaped
    heaped[on] = standing | (rival == 0)
    return heaped


def _gaps_to_peers(values: Floats, counts: Counts) -> Floats:
    """For a grid that is not regular: the gaps below and above each tied value to the next of a like count.

    A gap counts if it is like the gaps beside it, and passes over fewer values than its two ends hold.
    """
    found, before = np.zeros((2, values.size)), np.cumsum(counts)
    least = 2
    while (peers := np.flatnonzero(counts >= least)).size >= 4:
        gaps, ends = np.diff(values[peers]), counts[peers]
        skipped = np.diff(before[peers]) - ends[1:]
        beside = np.minimum(np.append(np.inf, gaps[:-1]), np.append(gaps[1:], np.inf))
        gaps = gaps * ((gaps <= UNEVEN * beside) & (skipped <= ends[1:] + ends[:-1]))
        sides = np.array([np.append(0, gaps), np.append(gaps, 0)])
        # A side with no gap mirrors the other, unless it already has one of about that size.
        mirrored = np.where(sides[::-1] > UNEVEN * found[:, peers], sides[::-1], found[:, peers])
        takes = (ends >= 2 * least) | (least == 2)
        found[:, peers[takes]] = np.where(sides > 0, sides, mirrored)[:, takes]
        least *= 2
    return found


def row_groups(points: Floats) -> Counts:
    """A number from 0 up for each row, the same for equal rows."""
    group = np.zeros(len(points), dtype=np.int64)
    for column in points.T:
        pairs = group * len(points) + np.unique(column, return_inverse=True)[1]
        group = np.unique(pairs, return_inverse=True)[1]
    return group


def alike_for_ties(points: Floats, labels: NDArray[np.int32]) -> NDArray[np.int32]:
    """Give equal rows their commonest label, and close up the numbering."""
    group, width = row_groups(points), int(labels.max()) + 1
    pairs, votes = np.unique(group * width + labels, return_counts=True)
    ranked = pairs[np.lexsort((-votes, pairs // width))]
    winners = ranked[np.unique(ranked // width, return_index=True)[1]] % width
    return np.unique(winners, return_inverse=True)[1].astype(np.int32)[group]
