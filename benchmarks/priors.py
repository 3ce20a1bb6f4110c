"""Rows for the Poisson-Kingman priors and their mixtures, under Pitman-Yor (1/2, 1)."""

from functools import partial
from typing import Any

import numpy as np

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
    from arviz_stats.base import array_stats

    return float(array_stats.ess(counts.reshape(1, -1).astype(float), method="mean"))


def _chain(bench: Bench, y: np.ndarray, draws: int, warmup: int, sampler: str) -> tuple[Result, float]:
    """One chain's result, warm-up included, and its effective draws of the cluster count per second."""
    prior, base = bl.PoissonKingman.pitman_yor(1), bl.NormalInverseGamma(y.mean(), 0.01, 2, 1)
    fit = partial(bl.fit_mixture, y, prior, base, chains=1, sampler=sampler, rng=1)
    fits: list[Any] = []
    result = bench.library(lambda _: fits.append(fit(draws=draws, warmup=warmup)), lambda _: fit(draws=4))
    counts = fits[0].n_clusters
    rate = _effective_draws(counts) / result.seconds
    result = result.above(random_seconds(bench, uniforms=len(y) * (draws + warmup)))
    return result.noting(f"{counts.mean():.1f} clusters, {rate:,.0f} effective draws/s"), rate


def galaxy_mixture(bench: Bench, sampler: str, times_peer: float | None = None) -> Result:
    y, note = inputs.galaxies(bench)
    result, rate = _chain(bench, y, 20_000, 2000, sampler)
    result = result.noting(note)
    if times_peer is None:
        return result
    if peers.BNPMIX not in bench.peers:
        return result.judged(f"{times_peer}× {peers.BNPMIX}", None)
    seconds, counts = peers.mixture(bench, y, 20_000, 2000)
    peer_rate = _effective_draws(counts) / seconds
    result = result.noting(f"the peer {counts.mean():.1f} and {peer_rate:,.0f}")
    return result.beside(f"{peers.BNPMIX}, in effective draws", result.seconds * rate / peer_rate, times_peer)


def large_mixture(bench: Bench) -> Result:
    return _chain(bench, inputs.normal_mixture(10**4), 400, 100, "collapsed")[0]


ROWS = [
    Row("sticks, 1e4 × 200", partial(sticks, size=10**4, k=200, targets=True)),
    Row("sticks, 1 × 200", partial(sticks, size=1, k=200)),
    Row("sticks, 1e5 × 5", partial(sticks, size=10**5, k=5)),
    Row("partition, 1e4 of 82 items", partial(partition, size=10**4, n=82)),
    Row("partition, one of 1e6 items", partial(partition, size=1, n=10**6)),
    Row("mixture, galaxies, 22,000 sweeps", partial(galaxy_mixture, sampler="collapsed", times_peer=3)),
    Row("mixture, galaxies, 22,000 sweeps on the sticks", partial(galaxy_mixture, sampler="sticks")),
    Row("mixture, 1e4 points, 500 sweeps", large_mixture),
]
