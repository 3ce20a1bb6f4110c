"""Which unit has which feature: what the samplers return and what the fits take."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


@dataclass(frozen=True)
class Incidence:
    """A 0/1 matrix of units (rows, in order of arrival) by features, with no all-zero column."""

    matrix: sparse.csr_array | sparse.csc_array
    weights: NDArray[np.float64] | None = None
    """One per unit; None means that every weight is 1."""
    unit_names: NDArray[np.object_] | None = None
    feature_names: NDArray[np.object_] | None = None
    groups: NDArray[np.object_] | None = None
    """One label per unit, for fitting each group on its own."""
    notes: tuple[str, ...] = ()
    """How the input was read, and each conversion made on the way."""

    @property
    def units(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def features(self) -> int:
        return int(self.matrix.shape[1])
