"""Rows for the IBP's samplers. Unless a row says otherwise, α = 5 and c = 1."""

from functools import partial
from typing import Any

lazy from scipy.stats import pareto

import buffetlab as bl
from benchmarks import peers
from benchmarks.baselines import LOOP, loop_seconds, random_seconds
from benchmarks.measure import Bench, Result, Row

N = 10**5


def sample(bench: Bench, beta: float, n: int = N, times_peer: float | None = None) -> Result:
    model = bl.WeightedIBP(5, beta, 1)
    ones: list[int] = []
    result = bench.library(lambda seed: ones.append(model.sample(n, rng=seed).matrix.nnz))
    result = result.above(random_seconds(bench, uniforms=sum(ones) / len(ones)))
    if peers.PRODUCT_FORM in bench.peers:
        return result.beside(peers.PRODUCT_FORM, peers.sample_seconds(bench, beta, n), times_peer)
    result = result.beside(LOOP, loop_seconds(bench, beta, n))
    return result.judged(f"{times_peer}× {peers.PRODUCT_FORM}", None) if times_peer else result


def _paths(bench: Bench, model: Any, n: float, replicates: int) -> tuple[Result, float]:
    """The result for one path, and the dishes that a path tastes. Every call draws the same paths."""
    tables = [None]

    def simulate(_: int) -> None:
        tables[0] = model.simulate([n], replicates, rng=0)

    result = bench.library(simulate, lambda _: model.simulate([10], 2, rng=0)).per(replicates)
    means: Any = tables[0].mean()
    tasted = n * means["K_mean"]
    if model.weights.constant:
        floor = random_seconds(bench, betas=means["L"], uniforms=means["L"])
        return result.above(floor).noting(f"{1e9 * result.seconds / means['L']:.0f} ns a dish"), tasted
    floor = random_seconds(bench, uniforms=n + tasted)
    return result.above(floor).noting(f"{1e9 * result.seconds / tasted:.1f} ns a tasting"), tasted


def _weighted(beta: float) -> Any:
    return bl.WeightedIBP(5, beta, 1, bl.Uniform(1, 3))


def random_weights(bench: Bench, beta: float) -> Result:
    result, _ = _paths(bench, _weighted(beta), N, 40)
    return result.beside(LOOP, loop_seconds(bench, beta, N, uniform_weights=True), at_least=120)


def long_path(bench: Bench, beta: float) -> Result:
    result, tasted = _paths(bench, _weighted(beta), 10**7, 2)
    short, short_tasted = _paths(bench, _weighted(beta), N, 40)
    same_work = short.seconds * tasted / short_tasted
    result = result.beside("cost per tasting at n = 1e5", same_work, at_least=1 / 1.5)
    return result.judged("500 MB", result.peak_mb < 500)


def short_paths(bench: Bench, weighted: bool) -> Result:
    model = _weighted(0.25) if weighted else bl.WeightedIBP(5, 0.25, 1)
    result, _ = _paths(bench, model, 100, 10**5)
    # With constant weights a long path costs next to nothing per customer, so both face the weighted one.
    long, _ = _paths(bench, _weighted(0.25), N, 40)
    return result.beside("cost per customer, random weights, n = 1e5", long.seconds * 100 / N, at_least=1 / 3)


def constant_weights(bench: Bench) -> Result:
    result, _ = _paths(bench, bl.WeightedIBP(5, 0.25, 1), 10**12, 20)
    return result.beside(f"{LOOP} at n = 1e5", loop_seconds(bench, 0.25, N), at_least=20)


def untuned(bench: Bench, n: float, replicates: int, weights: str = "uniform", **changes: float) -> Result:
    law = pareto(1.5) if weights == "pareto" else {"uniform": bl.Uniform(1, 3)}.get(weights, 1)
    model = bl.WeightedIBP(**{"alpha": 5, "beta": 0.25, "c": 1} | changes, weights=law)
    result = _paths(bench, model, n, replicates)[0]
    # Here most tastings are of rare dishes, which cannot share a vector instruction.
    if weights == "uniform" and changes in ({"c": 1000}, {"beta": 0.95}):
        return result.judged("5× the random numbers", (result.over_random or 0) <= 5)
    return result


def exact_limit(bench: Bench) -> Result:
    """Z as E(Z | F_m), beside paths of the same length without it."""
    model = _weighted(0.75)
    result = bench.library(lambda seed: model.simulate(1000, 250, limit=True, horizon=2, rng=seed))
    plain = bench.time(lambda seed: model.simulate([1000, 2000], 250, rng=seed))
    return result.beside("the same paths without Z", plain).per(250)


CHANGES = [("α = 0.1", {"alpha": 0.1}), ("α = 500", {"alpha": 500}), ("c = 1000", {"c": 1000})]
CHANGES += [("β = -2, c = 3", {"beta": -2, "c": 3}), ("β = 0.95", {"beta": 0.95})]

ROWS = [
    *(
        Row(f"sample, n = 1e5, β = {beta}", partial(sample, beta=beta, times_peer=times))
        for beta, times in [(0, 30), (0.25, 100), (0.5, 500), (0.75, 1000)]
    ),
    Row("sample, n = 100, β = 0.5", partial(sample, beta=0.5, n=100, times_peer=2)),
    *(
        Row(f"simulate, random weights, n = 1e5, β = {beta}", partial(random_weights, beta=beta))
        for beta in (0, 0.25, 0.5)
    ),
    Row("simulate, random weights, n = 1e7, β = 0.5", partial(long_path, beta=0.5)),
    Row("simulate, unit weights, n = 1e6, β = 0.25", partial(untuned, n=1e6, replicates=400, weights="unit")),
    Row("simulate, unit weights, n = 1e12, β = 0.25", constant_weights),
    Row("simulate, 1e5 paths of n = 100, random weights", partial(short_paths, weighted=True)),
    Row("simulate, 1e5 paths of n = 100, unit weights", partial(short_paths, weighted=False)),
    *(
        Row(
            f"simulate, {weights} weights, n = 1e5, {name}",
            partial(untuned, n=N, replicates=4, weights=weights, **change),
        )
        for name, change in CHANGES
        for weights in ("uniform", "unit")
    ),
    Row("simulate, random weights, n = 1000, limit at horizon 2", exact_limit),
    Row("simulate, Pareto(1.5) weights, n = 1e5", partial(untuned, n=N, replicates=20, weights="pareto")),
]
