"""Cells that hold counts, in either layout."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from buffetlab.tables.presence import counted
from buffetlab.tables.spelling import Kind
from buffetlab.tables.table import Codes, Table


def positive_cells(
    table: Table, codes: Codes, columns: Sequence[int], missing_absent: bool
) -> tuple[tuple[NDArray[np.intp], ...], NDArray[np.float64], list[str]]:
    """The positions and values of the counts above 0 in `codes`, the cells of `columns`, and any note."""
    values, missing = table.lexicon.values, table.lexicon.kinds == Kind.MISSING

    def refuse(wrong_texts: NDArray[np.bool_], problem: str) -> None:
        wrong = wrong_texts[codes]
        if wrong.any():
            j = int(np.argmax(wrong.any(axis=0)))
            table.refuse(wrong[:, j], columns[j], problem)

    refuse(table.lexicon.kinds == Kind.TEXT, "is not a count. Mend it, or leave the column out with --ignore")
    refuse((values < 0) | np.isinf(values), "is not a count of 0 or more. Leave metadata out with --ignore")
    notes = []
    if gaps := np.count_nonzero(missing[codes]):
        # Without a single 0, a gap is how the table writes absence. Beside zeros it may mean "unknown".
        if not missing_absent and (values == 0)[codes].any():
            refuse(missing, "is missing, while other cells say 0. If it means absent, pass --missing-absent")
        notes.append(f"Read {counted(gaps, 'blank or NA cell')} as absent.")
    where = np.nonzero((values > 0)[codes])
    return where, values[codes[where]], notes
