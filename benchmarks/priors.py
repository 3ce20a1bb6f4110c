"""Rows for the Poisson-Kingman priors and their mixtures, under Pitman-Yor (1/2, 1)."""

from functools import partial
from typing import Any

import numpy as np
lazy from arviz_stats.base import array_stats

import buffetlab as bl
from benchmarks import inputs, peers
from benchmarks.baselines import beta_sticks, generator, random_seconds
from benchmarks.measure import Bench, Result, Row


def sticks(bench: Bench, size: int, k: int, targets: bool = False) -> Result:
    prior = bl.PoissonKingman.pitman_yor(1)
    result = bench.library(lambda seed: prior.sticks(k, size=size, rng=seed))
    by_betas = bench.time(partial(beta_sticks, size=size, k=k))
    normals = bench.time(lambda seed: generator(seed).standard_normal((size, k)))
    result = result.beside("NumPy's Beta sticks", by_betas, 3 if targets else None).above(normals)
    return result.judged("1.5× the normals", result.seconds <= 1.5 * normals) if targets else result


def partition(bench: Bench, size: int, n: int) -> Result:
    prior = bl.PoissonKingman.pitman_yor(1)
    result = bench.library(lambda seed: prior.partition(n, size=size, rng=seed))
    return result.above(random_seconds(bench, uniforms=size * n))


def _effective_draws(counts: np.ndarray) -> float:
    return float(array_stats.ess(counts.reshape(1, -1).astype(float), method="mean"))


def _base(y: np.ndarray) -> tuple[Any, str]:
    """The base measure, and the same in the peer's words. Several columns are taken to be standardised."""
    if y.ndim == 1:
        return bl.NormalInverseGamma(y.mean(), 0.01, 2, 1), "m0 = mean(y), k0 = 0.01, a0 = 2, b0 = 1"
    d = y.shape[1]
    base = bl.NormalInverseWishart(np.zeros(d), 0.1, d + 3, np.eye(d) / 2)
    return base, f"m0 = rep(0, {d}), k0 = 0.1, n0 = {d + 3}, Sigma0 = diag({d}) / 2"


def _chain(bench: Bench, y: np.ndarray, draws: int, warmup: int, sampler: str) -> tuple[Result, float]:
    """One chain's result, warm-up included, and its effective draws of the cluster count per second."""
    fit = partial(
        bl.fit_mixture, y, bl.PoissonKingman.pitman_yor(1), _base(y)[0], chains=1, sampler=sampler, rng=1
    )
    fits: list[Any] = []
    result = bench.library(lambda _: fits.append(fit(draws=draws, warmup=warmup)), lambda _: fit(draws=4))
    counts = fits[0].n_clusters
    rate = _effective_draws(counts) / result.seconds
    result = result.above(random_seconds(bench, uniforms=len(y) * (draws + warmup)))
    return result.noting(f"{counts.mean():.1f} clusters, {rate:,.0f} effective draws/s"), rate


def _beside_peer(bench: Bench, y: np.ndarray, note: str, sampler: str, times_peer: float | None) -> Result:
    result, rate = _chain(bench, y, 20_000, 2000, sampler)
    result = result.noting(note)
    if times_peer is None:
        return result
    if peers.BNPMIX not in bench.peers:
        return result.judged(f"{times_peer}× {peers.BNPMIX}", None)
    seconds, counts = peers.mixture(bench, y, _base(y)[1], 20_000, 2000)
    peer_rate = _effective_draws(counts) / seconds
    result = result.noting(f"the peer {counts.mean():.1f} and {peer_rate:,.0f}")
    return result.beside(f"{peers.BNPMIX}, in effective draws", result.seconds * rate / peer_rate, times_peer)


def _groups(n: int, d: int, count: int) -> np.ndarray:
    """Round groups whose centres lie some eight standard deviations apart."""
    rng = np.random.default_rng(0)
    return rng.normal(rng.normal(0, 6 / d**0.5, (count, d))[rng.integers(count, size=n)])


def _standardised(y: np.ndarray) -> np.ndarray:
    return (y - y.mean(axis=0)) / y.std(axis=0, ddof=1)


def galaxy_mixture(bench: Bench, sampler: str, times_peer: float | None = None) -> Result:
    return _beside_peer(bench, *inputs.galaxies(bench), sampler, times_peer)


def table_mixture(bench: Bench, table: str, shape: tuple[int, int]) -> Result:
    y, note = (peers.r_data(bench, table), "") if bench.rscript else (_groups(*shape, 3), inputs.STAND_IN)
    return _beside_peer(bench, _standardised(y), note, "collapsed", 15)


def large_mixture(bench: Bench) -> Result:
    return _chain(bench, inputs.normal_mixture(10**4), 400, 100, "collapsed")[0]


def large_table_mixture(bench: Bench) -> Result:
    return _chain(bench, _standardised(_groups(10**4, 10, 5)), 400, 100, "collapsed")[0]


def default_table_mixture(bench: Bench) -> Result:
    y, found = _groups(10**4, 10, 5), []
    result = bench.library(
        lambda _: found.append(bl.fit_mixture(y, rng=1).to_dict()),
        lambda _: bl.fit_mixture(y[:100], draws=8, rng=1).to_dict(),
    )
    mixed = "converged" if found[0]["converged"] else "not converged"
    return result.noting(f"{len(found[0]['clusters'])} clusters for 5 groups, {mixed}")


ROWS = [
    Row("sticks, 1e4 × 200", partial(sticks, size=10**4, k=200, targets=True)),
    Row("sticks, 1 × 200", partial(sticks, size=1, k=200)),
    Row("sticks, 1e5 × 5", partial(sticks, size=10**5, k=5)),
    Row("partition, 1e4 of 82 items", partial(partition, size=10**4, n=82)),
    Row("partition, one of 1e6 items", partial(partition, size=1, n=10**6)),
    Row("mixture, galaxies, 22,000 sweeps", partial(galaxy_mixture, sampler="collapsed", times_peer=3)),
    Row("mixture, galaxies, 22,000 sweeps on the sticks", partial(galaxy_mixture, sampler="sticks")),
    Row("mixture, Old Faithful, 22,000 sweeps", partial(table_mixture, table="faithful", shape=(272, 2))),
    Row("mixture, iris, 22,000 sweeps", partial(table_mixture, table="iris[1:4]", shape=(150, 4))),
    Row("mixture, 1e4 points, 500 sweeps", large_mixture),
    Row("mixture, 1e4 points in 10 dimensions, 500 sweeps", large_table_mixture),
    Row("mixture, 1e4 points in 10 dimensions, a whole default fit", default_table_mixture),
]
