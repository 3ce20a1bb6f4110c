"""Empirical Bayes for the base measure of several columns, by stochastic EM on short pilot chains.

The spread of all the data says little about the shape of one cluster, and with several columns a poor guess
merges groups or shatters them. So psi0, nu0 and k0 are fitted to the clusters that pilot chains find.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, multigammaln

from buffetlab.inference.mixture.base import NormalInverseWishart
from buffetlab.inference.mixture.chains import around_seeds
from buffetlab.inference.mixture.collapsed import run_collapsed
from buffetlab.inference.mixture.conjugate import Labels, clusters_of, model_of
from buffetlab.inference.mixture.normals import Floats
from buffetlab.inference.mixture.record import Record
from buffetlab.inference.mixture.unrounding import Cells
from buffetlab.numerics.draws import compiled_stream
from buffetlab.numerics.seeds import branch, stream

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
