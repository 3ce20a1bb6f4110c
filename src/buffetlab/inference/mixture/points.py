"""From what a user passes to an array of points, one a row, with NaN where a value is missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from buffetlab.base.errors import InputError
from buffetlab.inference.mixture.normals import Floats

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
