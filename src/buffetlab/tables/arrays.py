"""Incidence data that is already in memory: matrices and DataFrames."""

import sys
from dataclasses import replace
from typing import Any, cast

import numpy as np
from scipy import sparse

from buffetlab.base.errors import InputError
from buffetlab.base.incidence import Incidence
from buffetlab.tables.presence import compressed, listed, presence
lazy from buffetlab.tables.frames import labels_of
lazy from buffetlab.tables.reader import read_incidence


def as_incidence(data: Any, weights: Any = None) -> Incidence:
    """A checked copy of an Incidence, a DataFrame, or a dense or sparse matrix of units by features.

    `weights` is one number, one for each unit, or the name of a DataFrame's column. A Series is aligned by
    its index where the units have names.
    """
    if isinstance(data, Incidence):
        counts = data
    elif _is_pandas(data, "DataFrame"):
        counts = _from_frame(data, weights if isinstance(weights, str) else None)
        weights = None if isinstance(weights, str) else weights
    else:
        counts = _from_matrix(data)
    if _is_pandas(weights, "Series"):
        weights = _aligned(weights, counts, data)
    return presence(counts if weights is None else replace(counts, weights=weights))


def _is_pandas(value: Any, kind: str) -> bool:
    # Whoever holds a pandas object has imported pandas; nobody else should wait for it.
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def _from_frame(frame: Any, weight: str | None) -> Incidence:
    fills = {str(getattr(dtype, "fill_value", None)) for dtype in set(frame.dtypes)}
    if weight is not None or not frame.size or not fills <= {"0", "0.0", "False", "nan"}:
        return read_incidence(frame, weight=weight)
    # Sparse columns throughout: a table of their cells would take units × features. pandas' own to_coo
    # refuses a fill of NaN.
    columns = [column.array for _, column in frame.items()]
    rows = [column.sp_index.to_int_index().indices for column in columns]
    values = np.concatenate([column.sp_values for column in columns], dtype=np.float64)
    matrix = sparse.csc_array((values, np.concatenate(rows), np.cumsum([0, *map(len, rows)])), frame.shape)
    return Incidence(matrix, None, labels_of(frame.index), labels_of(frame.columns))


def _aligned(weights: Any, counts: Incidence, data: Any) -> Any:
    values = weights.astype(object).to_numpy(na_value=np.nan)
    wide = _is_pandas(data, "DataFrame") and len(data) == counts.units
    candidates = [] if counts.unit_names is None else [counts.unit_names]
    candidates += [labels_of(data.index)] if wide else []
    if not candidates or (wide and weights.index.equals(data.index)):
        return values
    labels = labels_of(weights.index)
    position = {label: index for index, label in enumerate(labels)}
    if len(position) < len(labels):
        raise InputError("the index of the weights repeats a label; give each unit one weight")
    names = max(candidates, key=lambda names: all(name in position for name in names))
    if unknown := [name for name in names if name not in position]:
        raise InputError(
            f"the index of the weights lacks the units {listed(unknown)}. Index the weights by unit, "
            "or pass weights.to_numpy() if they are already in the units' order"
        )
    if len(labels) > len(names) and not wide:
        raise InputError(
            f"there are weights for {listed(sorted(set(labels) - set(names)))}, which are not in the data. "
            "Drop them or, if they are empty units, use read_incidence(data, units=table, weight=column)"
        )
    return values[[position[name] for name in names]]


def _from_matrix(data: Any) -> Incidence:
    if not sparse.issparse(data):
        try:
            data = np.ma.asarray(data)
            if data.dtype.kind == "O" or data.dtype == np.float16 or np.ma.is_masked(data):
                data = data.astype(np.float64).filled(np.nan)
            data = np.asarray(data)
        except (TypeError, ValueError) as error:
            raise InputError(f"the data must be a rectangular matrix of numbers ({error})") from error
    if data.ndim != 2 or data.dtype.kind not in "biuf":
        raise InputError(
            f"the data must be a matrix of numbers, units by features, not {data.ndim}-dimensional "
            f"{data.dtype.name}. Pass names in a DataFrame, and read a file with read_incidence"
        )
    if sparse.issparse(data):
        return Incidence(cast(Any, data))
    if data.dtype.kind == "f" and np.isnan(data).any() and data.all():
        note = "Missing values were read as absent, since the matrix has no zeros."
        return Incidence(compressed(np.where(np.isnan(data), 0, data)), notes=(note,))
    return Incidence(compressed(data))
