"""A DataFrame as a table, so that it is read by the same rules as a file. Its numbers stay numbers."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from buffetlab.base.errors import InputError
from buffetlab.tables.cells import BLANK, NUMBER, Lexicon, interpret, spelled, tidy
from buffetlab.tables.table import Table
from buffetlab.tables.totals import without_closing_total


def labels_of(index: Any) -> NDArray[np.object_]:
    return np.array([tidy(spelled(label)) for label in index], dtype=object)


def frame_table(frame: Any) -> Table:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"expected a file's path or a pandas DataFrame, not {type(frame).__name__}")
    if not len(frame):
        raise InputError("the DataFrame has no rows")
    index, levels = frame.index, []
    # Unnamed integers in the index are only what filtering or joining left behind.
    if any(name is not None for name in index.names) or index.dtype.kind not in "iu":
        # A series of counts indexed by unit and feature is a long table; other levels make one name.
        split = index.nlevels == 2 and frame.shape[1] <= 1
        levels = [index.get_level_values(j) for j in range(2)] if split else [index.to_flat_index()]
    names = labels_of(["" if level.name is None else level.name for level in levels] + list(frame.columns))
    # Columns of one type are coded together: a call for each would dominate on a wide frame.
    by_type: dict[Any, list[int]] = {}
    for j, dtype in enumerate(frame.dtypes):
        by_type.setdefault(dtype, []).append(j)
    blocks: list[tuple[list[int], pd.Index | pd.DataFrame]] = [([j], level) for j, level in enumerate(levels)]
    blocks += [([j + len(levels) for j in same], frame.iloc[:, same]) for same in by_type.values()]

    codes = np.empty((len(frame), len(names)), dtype=np.int32, order="F")
    lexicon, _ = interpret([])
    for columns, block in blocks:
        try:
            found, distinct = pd.factorize(block.to_numpy().ravel("F"))
        except TypeError as error:
            raise InputError(
                f"the DataFrame has a list or set in a cell; explode it first ({error})"
            ) from error
        if distinct.dtype.kind in "biuf":
            kinds = np.full(len(distinct), NUMBER, np.uint8)
            added = Lexicon(distinct.astype(object), kinds, distinct.astype(float))
            recode = np.arange(len(kinds), dtype=np.int32) + len(lexicon.cells)
        else:
            added, recode = interpret(list(map(spelled, pd.Index(distinct, tupleize_cols=False))))
            recode = np.where(recode == BLANK, BLANK, recode + len(lexicon.cells))
        codes[:, columns] = np.append(recode, BLANK).astype(np.int32)[found].reshape(-1, len(frame)).T
        lexicon = lexicon.joined(added)
    rows, widths = np.arange(len(frame)), np.full(len(frame), len(names))
    return without_closing_total(
        Table("the DataFrame", tuple(names), codes, lexicon, rows, widths, indexed=bool(levels))
    )
