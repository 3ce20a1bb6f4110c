"""Measurements among the counts of a wide table. Taken for features, nearly every unit would have them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from buffetlab.tables.headings import is_metadata
from buffetlab.tables.presence import listed
from buffetlab.tables.spelling import Kind
from buffetlab.tables.table import Codes, Lexicon, Table

_NEAR_EDGE = 10
_ENOUGH_ROWS = 5


def refuse_metadata(table: Table, codes: Codes, names: Sequence[str], keep: set[str], cure: str) -> None:
    if likely := [name for name in _likely_metadata(table.lexicon, codes, names) if name not in keep]:
        raise table.error(f"{listed(likely)} may be metadata, not counts. {cure}")


def metadata_notes(table: Table, codes: Codes, names: Sequence[str], keep: set[str]) -> list[str]:
    """Point out a first or last column that is never 0. A depth of 1 to 9 looks like a common species."""
    ends = {names[k]: table.lexicon.values[codes[:, k]] for k in (0, -1) if names[k] not in keep}
    always = [name for name, cells in ends.items() if (cells > 0).all() and (cells != 1).any()]
    if len(codes) < _ENOUGH_ROWS or not always:
        return []
    return [f"Every unit has {listed(always)}. Use --ignore for a measurement that is no feature."]


def _likely_metadata(lexicon: Lexicon, codes: Codes, names: Sequence[str]) -> list[str]:
    """The columns of `codes` that are named like measurements, or are unlike the other columns."""
    if len(codes) < 3:
        return []
    values, kinds = lexicon.values, lexicon.kinds
    everywhere = np.count_nonzero((values > 0)[codes], axis=0) >= 0.9 * len(codes)
    large = (values > 1)[codes].any(axis=0)
    fractional = (np.abs(values - np.round(values)) > 0)[codes].any(axis=0)
    numeric = (kinds == Kind.NUMBER)[codes].any(axis=0)
    doubtful = (kinds == Kind.ANSWER)[codes].any(axis=0) & ~numeric & numeric.any()
    for trait in (large, fractional):
        if 2 * trait.sum() < len(names) and everywhere[trait].all():
            doubtful |= trait
    position = np.arange(len(names))
    near_edge = np.minimum(position, position[::-1]) < _NEAR_EDGE
    suspects = np.flatnonzero(everywhere & (large | fractional) & near_edge)
    doubtful[[k for k in suspects.tolist() if is_metadata(names[k])]] = True
    if len(suspects) and len(codes) >= _ENOUGH_ROWS:
        doubtful[_out_of_scale(values, codes, suspects)] = True
    return [names[k] for k in np.flatnonzero(doubtful).tolist()]


def _out_of_scale(values: NDArray[np.float64], codes: Codes, suspects: NDArray[np.intp]) -> NDArray[np.intp]:
    """The suspects that stand clear above twice every other column, as years and altitudes do."""
    cells = values[codes[:, suspects]]
    lowest, highest = np.nanmin(cells, axis=0), np.nanmax(cells, axis=0)
    order = np.argsort(lowest)
    others = np.bincount(np.delete(codes, suspects, axis=1).ravel(), minlength=len(values)) > 0
    if not (values[others] > 0).any():
        return suspects[:0]
    below = np.maximum.accumulate([np.nanmax(values[others]), *highest[order[:-1]]])
    return suspects[order[np.logical_or.accumulate(lowest[order] > 2 * below)]]
