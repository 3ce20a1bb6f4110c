"""The counts that every estimate starts from."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from buffetlab.inference.features.quadrature import Floats


class Sample:
    """A 0/1 matrix with no all-zero column, and its weights."""

    def __init__(self, matrix: sparse.csr_array | sparse.csc_array, weights: Floats | None = None) -> None:
        self.matrix = matrix.tocsc()
        self.matrix.sort_indices()
        self.units, self.features = (int(size) for size in matrix.shape)
        self.weights = np.ones(self.units) if weights is None else weights
        self.exchangeable = bool((self.weights == 1).all())
        self.before = np.append(0.0, np.cumsum(self.weights))
        """The weight of the first 0, 1, …, n units."""
        self.counts = np.diff(self.matrix.indptr)
        """For each feature, how many units have it."""
        self.first = self.matrix.indices[self.matrix.indptr[:-1]]
        """For each feature, the first unit that has it."""
        self.births = np.bincount(self.first, minlength=self.units)
        self.spectrum = np.bincount(self.counts, minlength=max(self.units + 1, 3))
        """How many features are in exactly 0, 1, …, n units."""

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        """For each unit, how many features it has."""
        return np.bincount(self.matrix.indices, minlength=self.units)

    @cached_property
    def size_variance(self) -> float:
        """The variance of unit sizes if features occur independently, each as often as it does."""
        return float(self.counts @ (1 - self.counts / self.units) / (self.units - 1))

    @cached_property
    def size_dispersion(self) -> float:
        """The variance of unit sizes over `size_variance`: about 1 under the model."""
        # Weights give the sizes a trend, which differences between neighbours remove.
        observed = self.sizes.var(ddof=1) if self.exchangeable else (np.diff(self.sizes) ** 2).mean() / 2
        return float(observed / self.size_variance)

    def grid(self, steps: int) -> NDArray[np.intp]:
        """Numbers of units from 0 to n, closest together at the start, where the curves bend most."""
        return np.unique(np.ceil(self.units * np.linspace(0, 1, steps + 1) ** 2).astype(np.intp))

    def subset(self, units: NDArray[np.intp]) -> "Sample":
        """These units, in this order, with the features that they have."""
        rows = self.matrix[units]
        return Sample(rows[:, np.flatnonzero(np.diff(rows.indptr))], self.weights[units])

    def unseen_share(self, counts: NDArray[np.integer], taken: NDArray[np.integer]) -> Floats:
        """P(a feature in `counts[i]` units is in none of `taken[j]` units drawn at random), at [i, j]."""
        lacking = self.units - counts[:, None]
        log_factorial = special.gammaln(np.arange(1, self.units + 2))
        log_share = log_factorial[lacking] - log_factorial[np.maximum(lacking - taken, 0)]
        log_share += log_factorial[self.units - taken] - log_factorial[self.units]
        return np.exp(np.where(taken <= lacking, log_share, -np.inf))
