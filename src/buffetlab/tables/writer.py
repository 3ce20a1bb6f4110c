"""Writing a simulated incidence matrix as a long table that reads back exactly."""

from typing import TextIO

from buffetlab.base.incidence import Incidence
from buffetlab.numerics.parallel import progress_bar


def write_long(data: Incidence, file: TextIO) -> None:
    """Columns unit, feature and, if there are weights, weight. An empty unit has a row with no feature.

    Units and features are written as their numbers, from 1.
    """
    matrix = data.matrix.tocsr().sorted_indices()
    labels = [f"f{j + 1}" for j in range(data.features)]
    file.write("unit,feature\n" if data.weights is None else "unit,feature,weight\n")
    with progress_bar(data.units, "writing") as bar:
        for i in range(data.units):
            features = matrix.indices[matrix.indptr[i] : matrix.indptr[i + 1]].tolist()
            start, end = f"{i + 1},", "\n" if data.weights is None else f",{float(data.weights[i])!r}\n"
            file.write(start + (end + start).join(map(labels.__getitem__, features)) + end)
            bar.update()
