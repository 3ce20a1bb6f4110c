"""The counts that every estimate starts from, and what needs no model: condensed sums and Chao's figures."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from buffetlab.numerics import Floats

# Long sums Σ mass·g(t), over points t ≥ 0, condensed once to a few hundred terms.
#
# Every g in the likelihood is analytic for Re t > 0, like log(θ + t). On each octave [2^(k−1), 2^k) it is
# then within about 5.8^−ORDER of a polynomial, whatever θ is, and the sum of a polynomial needs only the
# moments of the points in that octave.


ORDER = 14
_CHEBYSHEV = np.polynomial.chebyshev.chebpts1(ORDER)
_POWERS = np.vander(_CHEBYSHEV, increasing=True).T
_WORTH_CONDENSING = 200


class Rule(NamedTuple):
    """Stands for the points: Σ mass·g(t) is `masses @ g(nodes)`."""

    nodes: Floats
    masses: Floats


def condense(points: Floats, masses: Floats) -> Rule:
    """`masses` has shape (points,), or (sums, points) for several sums over the same points."""
    if len(points) <= _WORTH_CONDENSING:
        return Rule(points, masses)
    if (points[1:] < points[:-1]).any():
        order = np.argsort(points)
        points, masses = points[order], masses[..., order]
    first = int(np.searchsorted(points, 0.0, side="right"))
    at_zero = masses[..., :first].sum(axis=-1)
    fractions, octaves = np.frexp(points[first:])
    starts = np.flatnonzero(np.diff(octaves, prepend=octaves[:1] - 1))
    position, term = 4 * fractions - 3, masses[..., first:].copy()
    moments = np.empty((*masses.shape[:-1], len(starts), ORDER))
    for power in range(ORDER):
        moments[..., power] = np.add.reduceat(term, starts, axis=-1)
        term *= position
    return from_moments(at_zero, octaves[starts], moments)


def from_moments(at_zero: Floats | float, octaves: NDArray[np.integer], moments: Floats) -> Rule:
    """`moments[..., k, p]` is Σ mass·xᵖ over `octaves[k]`, with x running from −1 to 1 across it."""
    nodes = np.ldexp((_CHEBYSHEV + 3) / 4, octaves[:, None]).ravel()
    masses = np.linalg.solve(_POWERS, moments.reshape(-1, ORDER).T).T.reshape(*moments.shape[:-2], len(nodes))
    return Rule(np.append(0.0, nodes), np.concatenate([np.asarray(at_zero)[..., None], masses], axis=-1))


# The counts that every estimate starts from.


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

    @cached_property
    def size_dispersion_tail(self) -> float:
        """The chance of so high a `size_dispersion` under the model, roughly."""
        # The χ² with the ratio's variance, which is larger for small counts and for differences.
        freedom = 2 * (self.units - 1) / ((2 if self.exchangeable else 3) + 1 / self.size_variance)
        return float(special.chdtrc(freedom, freedom * self.size_dispersion))

    def grid(self, steps: int) -> NDArray[np.intp]:
        """Numbers of units from 0 to n, closest together at the start, where the curves bend most."""
        return np.unique(np.ceil(self.units * np.linspace(0, 1, steps + 1) ** 2).astype(np.intp))

    def subset(self, units: NDArray[np.intp]) -> Sample:
        """These units, in this order, with the features that they have."""
        return Sample.of_rows(self.matrix[units], self.weights[units])

    @staticmethod
    def of_rows(rows: sparse.csr_array | sparse.csc_array, weights: Floats | None = None) -> Sample:
        """Some rows of a table, with the features that they have."""
        rows = rows.tocsc()
        return Sample(rows[:, np.flatnonzero(np.diff(rows.indptr))], weights)

    def with_features(self, kept: NDArray[np.bool_]) -> Sample:
        return Sample(self.matrix[:, np.flatnonzero(kept)], self.weights)

    def by_class(self, counts: NDArray[np.integer]) -> sparse.csr_array:
        """At [i, j], how many of unit i's features are in `counts[j]` units; `counts` increases."""
        kept = np.flatnonzero(np.isin(self.counts, counts))
        cells = kept, np.searchsorted(counts, self.counts[kept])
        member = sparse.csc_array((np.ones(len(kept)), cells), shape=(self.features, len(counts)))
        return (self.matrix @ member).tocsr()

    def unseen_share(self, counts: NDArray[np.integer], taken: NDArray[np.integer]) -> Floats:
        """P(a feature in `counts[i]` units is in none of `taken[j]` units drawn at random), at [i, j]."""
        lacking = self.units - counts[:, None]
        log_share = special.gammaln(lacking + 1) - special.gammaln(np.maximum(lacking - taken, 0) + 1)
        log_share += special.gammaln(self.units - taken + 1) - special.gammaln(self.units + 1)
        return np.exp(np.where(taken <= lacking, log_share, -np.inf))


# Whether the rare features can speak of the unseen ones.
#
# If units are independent, the numbers f_j of features in j of n units are a binomial mixture, whatever the
# model. Then f_j / C(n, j) is log-convex, so no f_j can stand far above its two neighbours.

_HUMP_RATIO, _HUMP_SDS = 1.5, 3.0


def distortion(sample: Sample) -> str | None:
    """In words, why the rarest features are not as independent units would leave them; usually nothing."""
    units, spectrum, least = sample.units, sample.spectrum, int(sample.counts.min())
    # Later units copy one of great weight, which makes humps too. It does not take the singletons away.
    places = (2, 3, 4, least) if np.ptp(sample.weights) == 0 else (least,)
    sds = {j: _hump(spectrum[j - 1 : j + 2], j, units) for j in places if 1 < j < units}
    if not sds or sds[j := max(sds, key=sds.__getitem__)] < _HUMP_SDS:
        return None
    found = f"{spectrum[j]:,} features are in exactly {j} units"
    if j == least:
        return f"{found}, and none in fewer. Rare features were probably filtered out: fit the whole table"
    return (
        f"{found}, beside {spectrum[j - 1]:,} in {j - 1} and {spectrum[j + 1]:,} in {j + 1}, which is more "
        f"than independent units can give. The units may be replicates, about {j} of each sample: merge them "
        "with --pool. Or rare features were filtered out"
    )


def _hump(counts: NDArray[np.intp], j: int, units: int) -> float:
    """By how many standard errors the middle one of three Poisson counts is too high, if it is far so."""
    below, middle, above = counts.tolist()
    bound = (j + 1) / j * (units - j + 1) / (units - j)
    if middle**2 <= _HUMP_RATIO * bound * below * above:
        return 0.0
    # The likeliest means within the bound. Their ratio test, unlike a logarithm, allows a count of 0.
    moved = optimize.brentq(
        lambda t: (middle - 2 * t) ** 2 - bound * (below + t) * (above + t), 0, middle / 2
    )
    return math.sqrt(2 * special.rel_entr(counts, counts + moved * np.array([1, -2, 1])).sum())


# Chao's nonparametric figures, shown beside ours. They use only singletons and doubletons.


def chao2_unseen(sample: Sample) -> float:
    """Chao2 less the features seen: an estimate of a lower bound for those not seen."""
    singletons, doubletons = (int(count) for count in sample.spectrum[1:3])
    pairs = singletons**2 / doubletons if doubletons else singletons * (singletons - 1)
    return (1 - 1 / sample.units) * pairs / 2


def chao2_forecast(sample: Sample, units: int) -> float:
    """New features in `units` more units, as the R package iNEXT extrapolates."""
    unseen, singletons = chao2_unseen(sample), int(sample.spectrum[1])
    if unseen == 0:
        return 0.0
    return -unseen * math.expm1(-units * math.log1p(singletons / (sample.units * unseen)))
