"""A DataFrame as a table, so that it is read by the same rules as a file."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from buffetlab.errors import InputError
from buffetlab.tables.table import BLANK, Table, interpret, tidy


def spelled(value: Any) -> str:
    """A cell or label as text. 7.0 is "7", since pandas turns a column of ids with a gap into floats."""
    if isinstance(value, float | np.floating):
        return repr(float(value)).removesuffix(".0")
    return " / ".join(map(spelled, value)) if isinstance(value, tuple) else str(value)


def labels_of(index: pd.Index) -> NDArray[np.object_]:
    return np.array([tidy(spelled(label)) for label in index], dtype=object)


def has_row_names(frame: pd.DataFrame) -> bool:
    """Whether the index names the rows. Unnamed integers are only what filtering or joining left behind."""
    return any(name is not None for name in frame.index.names) or frame.index.dtype.kind not in "iu"


def frame_table(frame: pd.DataFrame) -> Table:
    if not len(frame):
        raise InputError("the DataFrame has no rows")
    names = list(labels_of(frame.columns))
    # Columns of one type are coded together: a call for each would dominate on a wide frame.
    by_type: dict[Any, list[int]] = {}
    for j, dtype in enumerate(frame.dtypes):
        by_type.setdefault(dtype, []).append(j)
    blocks = [(columns, frame.iloc[:, columns].to_numpy()) for columns in by_type.values()]
    if has_row_names(frame):
        # A series of counts indexed by unit and feature is a long table; other levels make one name.
        split = frame.index.nlevels == 2 and frame.shape[1] <= 1
        levels = (
            [frame.index.get_level_values(j) for j in range(2)] if split else [frame.index.to_flat_index()]
        )
        names = ["" if level.name is None else tidy(spelled(level.name)) for level in levels] + names
        blocks = [([j + len(levels) for j in columns], cells) for columns, cells in blocks]
        blocks += [([j], level.to_numpy()) for j, level in enumerate(levels)]

    codes, texts = np.empty((len(frame), len(names)), dtype=np.int32), [""]
    for columns, cells in blocks:
        try:
            found, distinct = pd.factorize(cells.ravel())
        except TypeError as error:
            raise InputError(
                f"the DataFrame has a list or set in a cell; explode it first ({error})"
            ) from error
        codes[:, columns] = np.where(found < 0, BLANK, found + len(texts)).reshape(len(frame), -1)
        texts += map(spelled, distinct.astype(np.uint8) if distinct.dtype == bool else distinct)
    lexicon, recode = interpret(texts)
    return Table(
        "the DataFrame", tuple(names), recode[codes], lexicon, np.arange(len(frame)), None
    ).without_totals()
