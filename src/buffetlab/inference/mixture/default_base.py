"""The base measure that follows the data: by rule for one column, and by short pilot chains for several."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, multigammaln

from buffetlab.base.errors import InputError
from buffetlab.inference.mixture.chains import around_seeds
from buffetlab.inference.mixture.conjugate import Labels, Record, clusters_of, model_of
from buffetlab.inference.mixture.normals import Base, NormalInverseGamma, NormalInverseWishart
from buffetlab.inference.mixture.points import Columns, row_groups
from buffetlab.inference.mixture.samplers import Cells, run_collapsed
from buffetlab.numerics import Floats
from buffetlab.numerics.draws import compiled_stream
from buffetlab.numerics.seeds import branch, stream

# Empirical Bayes for the base measure of several columns, by stochastic EM on short pilot chains.
#
# The spread of all the data says little about the shape of one cluster, and with several columns a poor guess
# merges groups or shatters them. So psi0, nu0 and k0 are fitted to the clusters that pilot chains find.

ROOT = np.random.SeedSequence(0)
"""Fixed, so that the base measure is a function of the data and not of the user's seed."""
ROWS = 1000
"""Enough to show a cluster's shape, and the pilot then costs a small part of the fit."""
STARTS = [(0.3, 0.0, 10), (0.1, 0.0, 30), (0.2, 1.0, 10), (0.05, 1.0, 30), (0.3, 0.0, 5), (0.5, 0.5, 1)]
"""A cluster's share of the variances and of the correlations, and the number of clusters."""
ROUNDS, SWEEPS, EM_STEPS = 5, 20, 8
MOST_K0 = 0.1
"""With one cluster the likelihood would raise k0 without end, and leave no room for another."""
LEAST_SIZE = 5
"""Smaller clusters are left out of the M step: one stray point would set k0."""


class Groups(NamedTuple):
    size: Floats
    mean: Floats
    scatter: Floats


def fitted_base(x: Floats, k0: float, floor: Floats) -> NormalInverseWishart:
    """For points centred on m0 = 0, whose columns spread by about 1. `floor` is added to the variances."""
    if len(x) > ROWS:
        x = stream(ROOT, "rows").choice(x, ROWS, replace=False)
    d = x.shape[1]
    correlation = np.corrcoef(x.clip(-4, 4).T + 1e-3 * stream(ROOT, "ties").standard_normal(x.T.shape))
    found = []
    for number, (share, kept, count) in enumerate(STARTS):
        shape = share * (kept * correlation + (1 - kept) * np.eye(d)) + np.diag(floor)
        base = NormalInverseWishart(np.zeros(d), k0, 2 * d, 2 * d * shape)
        labels = around_seeds(x, count, stream(ROOT, "start", number))
        for turn in range(ROUNDS):
            before = labels.copy()
            _sweep(x, labels, base, branch(ROOT, "sweeps", number, turn))
            groups = _groups(x, labels)
            sizeable = _telling(groups)
            # From clusters of any shape to clusters that are much alike. Higher values predicted no better.
            bases = [_maximise(sizeable, base, nu0, floor) for nu0 in (d, 1.5 * d + 1, 2 * d + 2)]
            base = max(bases, key=lambda base: _log_joint(sizeable, base))
            if turn and (labels == before).all():
                break
        found.append((_log_joint(groups, base), base))
    return max(found, key=lambda pair: pair[0])[1]


def _sweep(x: Floats, labels: Labels, base: NormalInverseWishart, seed: np.random.SeedSequence) -> None:
    """Move the labels, under the normalised stable prior: there V(n, k + 1)/V(n, k) = k/2."""
    n, d = x.shape
    model, standard = model_of(base, n), base.standardised(x)
    # A sweep costs d² for each point and cluster, and with many columns the first few settle the labels.
    sweeps = min(SWEEPS, 15 * SWEEPS // d)
    opening = np.append(1.0, np.arange(1, n + 2) / 2)
    record = Record(
        np.empty((sweeps, 2)), np.full(sweeps, -1, np.int32), labels[None], np.empty((0, d, d + 1))
    )
    clusters, cells = clusters_of(model, standard, labels, opening.size), Cells(standard, standard, 0.0)
    run_collapsed(model, clusters, cells, opening, compiled_stream(seed), record)


def _groups(x: Floats, labels: Labels) -> Groups:
    members = [x[labels == j] for j in range(labels.max() + 1)]
    means = np.array([part.mean(axis=0) for part in members])
    scatter = [(part - mean).T @ (part - mean) for part, mean in zip(members, means, strict=True)]
    return Groups(np.bincount(labels).astype(float), means, np.array(scatter))


def _telling(groups: Groups) -> Groups:
    """The clusters for the M step: neither tiny nor a spike in some column, as far as there are any such."""
    size, spread = groups.size, groups.scatter.diagonal(0, 1, 2).min(axis=1) > 1e-20
    rank = np.minimum(size, LEAST_SIZE) + LEAST_SIZE * spread
    return Groups(*(part[rank == rank.max()] for part in groups))


def _maximise(groups: Groups, start: NormalInverseWishart, nu0: float, floor: Floats) -> NormalInverseWishart:
    """EM steps towards the psi0 and k0 of highest marginal likelihood, at this nu0."""
    size, mean, scatter = groups
    k0, psi0, d = start.k0, start.psi0 * nu0 / start.nu0, mean.shape[1]
    # Few rows for their columns lie near a subspace by chance. So the shape leans to that of all the data.
    freedom = np.sum(size - 1)
    doubt = (d / (d + freedom)) ** 2
    for _ in range(EM_STEPS):
        # Each cluster's Ψ⁻¹ by Sherman and Morrison, since a far mean would swamp the sum.
        inverse, pull = np.linalg.inv(psi0 + scatter), k0 * size / (k0 + size)
        turned = np.einsum("jab,jb->ja", inverse, mean)
        squares = np.einsum("ja,ja->j", turned, mean)
        inverse -= np.einsum("j,ja,jb->jab", pull / (1 + pull * squares), turned, turned)
        precision = np.einsum("j,jab->ab", nu0 + size, inverse) / size.size
        shape = np.linalg.inv(precision + np.diag(1e-9 * precision.diagonal()))
        psi0 = nu0 * ((1 - doubt) * _shrunk((shape + shape.T) / 2, freedom) + np.diag(doubt + floor))
        distance = d / (k0 + size) + (nu0 + size) * (size / (k0 + size)) ** 2 * squares / (1 + pull * squares)
        k0 = float(np.clip(d / distance.mean(), 1e-12, MOST_K0))
    return NormalInverseWishart(start.m0, k0, nu0, psi0)


def _shrunk(shape: Floats, freedom: float) -> Floats:
    """Without the part of the correlations that is sampling noise, as in Schäfer and Strimmer's estimator.

    A prior that has learnt the noise flatters any part of the data, and so cuts one cluster into several.
    """
    variances, apart = shape.diagonal(), ~np.eye(len(shape), dtype=bool)
    squares = (shape**2 / variances / variances[:, None])[apart]
    noise = np.sum((1 - squares) ** 2) / max(freedom, 1)
    return shape * (1 - apart * noise / max(squares.sum(), noise, 1e-300))


def _log_joint(groups: Groups, base: NormalInverseWishart) -> float:
    """log p(partition, x) under the normalised stable prior, up to a term in n."""
    size, mean, scatter = groups
    k0, nu0, d = base.k0, base.nu0, mean.shape[1]
    psi = base.psi0 + scatter
    squares = np.einsum("ja,ja->j", np.linalg.solve(psi, mean[:, :, None])[:, :, 0], mean)
    log_det = np.linalg.slogdet(psi)[1] + np.log1p(k0 * size / (k0 + size) * squares)
    terms = multigammaln((nu0 + size) / 2, d) - multigammaln(nu0 / 2, d) + d / 2 * np.log(k0 / (k0 + size))
    terms += (nu0 * np.linalg.slogdet(base.psi0)[1] - (nu0 + size) * log_det) / 2
    return float(gammaln(size.size) + np.sum(terms + gammaln(size - 0.5) - gammaln(0.5) - np.log(2)))


# The base measure that follows the data, so that no column's unit or origin matters.

GOLDEN = (5**0.5 - 1) / 2
NARROWEST = 0.01
"""As a share of a column's spread. Without this floor, ties would shrink the fitted psi0 to 0."""
COLLINEAR = 1e-6
"""A column is a function of the others if they leave less than this share of its spread."""


def default_base(points: Floats, low: Floats, high: Floats, columns: Columns) -> Base:
    """For points on the scale of the fit, each of whose values lies in a cell from `low` to `high`."""
    _refuse_degenerate(points, columns)
    # Spread evenly over their cells, rounded values have the gaps and quartiles of exact ones.
    turns = np.argsort(np.argsort(points, axis=0, kind="stable"), axis=0) * GOLDEN % 1
    x = low + (high - low) * turns
    spread = np.array([_spread(y) for y in x.T])
    width = np.minimum([_spread(_without_voids(y)) for y in x.T], spread)
    if width.min() < 1e-140:
        raise InputError("the values differ by less than 1e-140; express them in a smaller unit")
    m0, step = np.median(points, axis=0), np.median(high - low, axis=0)
    k0 = max(0.01 * float((width / spread).min()) ** 2, 1e-12)
    # No cluster is expected to be much narrower than a cell. The data could never show it, and any rounded
    # law would be as well explained by a spike in each cell.
    if m0.size == 1:
        # A vague variance: a firmer one cuts a small sample from one normal law into many narrow clusters.
        b0 = max(width[0] ** 2 / 100, step[0] ** 2 / 4)
        return NormalInverseGamma(m0=float(m0[0]), k0=k0, a0=0.5, b0=float(b0))
    standard = ((x[_without_repeats(points)] - m0) / width).clip(-1e30, 1e30)
    found = fitted_base(standard, 5 * k0, NARROWEST**2 + (step / width) ** 2 / 12)
    return NormalInverseWishart(m0, found.k0, found.nu0, found.psi0 * width * width[:, None])


def _without_repeats(points: Floats) -> NDArray[np.intp]:
    """The rows to learn a cluster's shape from. If one column all but tells the rows apart, equal rows are
    copies, not the chance ties of a grid, and they would pass for very narrow clusters."""
    first = np.sort(np.unique(row_groups(points), return_index=True)[1])
    copies = max(np.unique(y).size for y in points.T) >= 0.8 * first.size
    return first if copies else np.arange(len(points))


def _refuse_degenerate(points: Floats, columns: Columns) -> None:
    n, d = points.shape
    if d == 1:
        if np.ptp(points) == 0:
            value = columns.restored(points)[0, 0]
            found = "there is only one value" if n == 1 else f"all {n} values equal {value:g}"
            raise InputError(
                f"{found}, so the data have no scale for the default base measure to follow. "
                "Give one: base=NormalInverseGamma(m0, k0, a0, b0), or --base on the command line"
            )
        return
    if n <= d:
        raise InputError(
            f"there are {d} columns and only {n} complete row{'s' * (n > 1)}, and the default base "
            "measure needs more rows than columns. A row must be a point. Choose fewer columns, or give a "
            "NormalInverseWishart"
        )
    for j in np.flatnonzero(np.ptp(points, axis=0) <= 1e-15 * np.abs(points).max(axis=0))[:1]:
        raise InputError(
            f"{columns.title(j)} is constant, at {columns.restored(points)[0, j]:g}, so it has no scale "
            "and tells no cluster from another; leave it out"
        )
    # Rows of equal length, so that one wild row cannot make the columns look alike.
    centred = points - points[np.argsort(points[:, 0])[n // 2]]
    centred /= [np.median(np.abs(y[y != 0])) for y in centred.T]
    centred /= np.abs(centred).max(axis=1, keepdims=True).clip(min=1)
    triangle = np.linalg.qr(centred / np.linalg.norm(centred, axis=0)).R
    for j in np.flatnonzero(np.abs(triangle.diagonal()) < COLLINEAR)[:1]:
        slopes = np.abs(np.linalg.solve(triangle[:j, :j], triangle[:j, j]))
        others = " and ".join(columns.title(i) for i in np.flatnonzero(slopes > 1e-3 * slopes.max()).tolist())
        raise InputError(
            f"the columns are collinear: {columns.title(j)} is a linear function of {others}, so the points "
            "have no density; leave it out"
        )


def _spread(y: Floats) -> float:
    low, high = np.quantile(y, [0.25, 0.75])
    # The cap keeps one wild value from blurring all the rest.
    return float(min(y.std(), 3 * (high - low)) if high > low else y.std())


def _without_voids(y: Floats) -> Floats:
    """The values with each void narrowed, so that a far group does not blur groups that lie close together.

    A void is a gap wider than all the smaller gaps put together, if those are many.
    """
    gaps = np.diff(np.sort(y))
    ordered = np.sort(gaps[gaps > 0])
    smaller = np.cumsum(np.append(0, ordered))[:-1]
    voids = np.flatnonzero((ordered > smaller) & (np.arange(ordered.size) >= max(10, 0.9 * ordered.size - 1)))
    return np.cumsum(np.append(0, gaps.clip(max=smaller[voids[0]]))) if voids.size else y
