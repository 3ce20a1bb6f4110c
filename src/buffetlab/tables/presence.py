"""From a matrix of counts to a checked `Incidence`. Every kind of input ends here."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from buffetlab.base.errors import InputError, counted, listed
from buffetlab.base.incidence import Incidence


def examples(data: Incidence) -> list[str]:
    """The first and last units and features, so that a swap, or metadata at either end, is plain to see."""

    def ends(names: NDArray[np.object_]) -> str:
        return f"{listed(names[:-1], 2)}, then {listed(names[-1:])}" if len(names) > 4 else listed(names)

    return [
        f"{role}: {f'{size:,} without names' if names is None else ends(names) or 'none'}."
        for role, size, names in [
            ("Units", data.units, data.unit_names),
            ("Features", data.features, data.feature_names),
        ]
    ]


def compressed(dense: NDArray[Any]) -> sparse.csr_array | sparse.csc_array:
    """Several times faster than SciPy's conversion, which would take longer than a small fit."""
    if dense.flags.f_contiguous and not dense.flags.c_contiguous:
        return compressed(dense.T).T
    cells, (rows, width) = dense.ravel(), dense.shape
    stored = np.flatnonzero(cells != 0)
    starts = np.searchsorted(stored, np.arange(rows + 1) * width)
    return sparse.csr_array((cells[stored], stored % max(width, 1), starts), shape=dense.shape)


def _named(noun: str, names: NDArray[np.object_] | None, index: int) -> str:
    return f"the {noun} at index {index}" if names is None else f"{noun} {listed([names[index]])}"


def presence(counts: Incidence) -> Incidence:
    """A copy in which positive cells are 1 and every feature occurs, with a note on each conversion."""
    source = counts.matrix
    if not counts.units:
        raise InputError("the data have no units")
    if source.format not in ("csr", "csc"):
        # Converting sums the repeats, which would wrap round in small integers and hide a negative one.
        source = source.tocoo()
        _refuse_impossible_counts(counts)
        source = sparse.coo_array((source.data.astype(np.float64), source.coords), shape=source.shape)
    matrix = (sparse.csc_array if source.format == "csc" else sparse.csr_array)(source, copy=True)
    notes = list(counts.notes)
    if not (matrix.data == 1).all():
        _refuse_impossible_counts(counts)
        if ((matrix.data != 0) & (matrix.data != 1)).any():
            notes.append("Counts were reduced to presence: any value above 0 is a 1.")
    # Repeats are merged as booleans: a sum of small integers could wrap round to 0.
    matrix.data = matrix.data != 0
    matrix.eliminate_zeros()
    matrix.sum_duplicates()
    matrix.data = np.ones(matrix.nnz, dtype=np.int32)

    holders, sizes, names = matrix.count_nonzero(axis=0), matrix.count_nonzero(axis=1), counts.feature_names
    if not holders.all():
        seen = np.flatnonzero(holders)
        notes.append(f"Not counted: {counted(counts.features - len(seen), 'feature')} that no unit has.")
        matrix, names = matrix[:, seen], None if names is None else names[seen]
    empty = f"Counted: {counted(counts.units - np.count_nonzero(sizes), 'unit')} with no feature."
    if not sizes.all() and empty not in notes:
        notes.append(empty)
    weights = None if counts.weights is None else _checked_weights(counts)
    return replace(counts, matrix=matrix, weights=weights, feature_names=names, notes=tuple(notes))


def _refuse_impossible_counts(counts: Incidence) -> None:
    cells = counts.matrix.tocoo()
    bad = np.flatnonzero(~np.isfinite(cells.data) | (cells.data < 0))
    if len(bad):
        value = cells.data[bad[0]]
        unit = _named("unit", counts.unit_names, cells.row[bad[0]])
        feature = _named("feature", counts.feature_names, cells.col[bad[0]])
        cure = "put 0 where a missing value means absent" if np.isnan(value) else "counts are 0 or more"
        raise InputError(f"{unit} has the value {value:g} for {feature}: {cure}")


def _checked_weights(counts: Incidence) -> NDArray[np.float64]:
    try:
        weights = np.ma.filled(np.ma.array(counts.weights, dtype=np.float64, copy=True), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"weights must be numbers, one for each unit ({error})") from error
    if weights.ndim == 0:
        weights = np.full(counts.units, weights)
    if weights.shape != (counts.units,):
        raise InputError(
            f"weights must be one number for each of the {counted(counts.units, 'unit')}, "
            f"not an array of shape {weights.shape}"
        )
    bad = np.flatnonzero(~(np.isfinite(weights) & (weights > 0)))
    if len(bad):
        value = weights[bad[0]]
        raise InputError(
            f"{_named('unit', counts.unit_names, bad[0])} has "
            f"{'a missing weight' if np.isnan(value) else f'weight {value:g}'}"
            f"{f' ({len(bad):,} units have no usable weight)' if len(bad) > 1 else ''}. Every weight must be "
            "a finite number above 0; none is shifted or rescaled for you, as that would change the model"
        )
    return weights
