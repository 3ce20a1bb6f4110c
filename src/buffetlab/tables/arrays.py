"""Incidence data that is already in memory: matrices and DataFrames."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from buffetlab.errors import InputError
from buffetlab.incidence import Incidence
from buffetlab.tables.presence import presence


def as_incidence(data: Any, weights: Any = None) -> Incidence:
    """A checked copy of an Incidence, a DataFrame, or a dense or sparse matrix of units by features.

    `weights` is one number, or one for each unit. A Series is aligned by its index where units have names.
    """
    if isinstance(data, Incidence):
        counts = data
    elif _is_pandas(data, "DataFrame"):
        counts = _from_matrix(data.to_numpy())
    else:
        counts = _from_matrix(data)
    return presence(counts if weights is None else replace(counts, weights=weights))


def _is_pandas(value: Any, kind: str) -> bool:
    # Whoever holds a pandas object has imported pandas; nobody else should wait for it.
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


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
        return Incidence(data)
    if data.dtype.kind == "f" and np.isnan(data).any() and data.all():
        note = "Missing values were read as absent, since the matrix has no zeros."
        return Incidence(sparse.csr_array(np.where(np.isnan(data), 0, data)), notes=(note,))
    return Incidence(sparse.csr_array(data))
