"""What plain NumPy takes for the same work, and for the random numbers alone."""

from collections import deque

import numpy as np

from benchmarks.measure import Bench
from buffetlab.models.ibp.literal import customers

LOOP = "NumPy loop"
_BLOCK = 1 << 14


def generator(seed: int) -> np.random.Generator:
    """The bit generator that buffetlab uses, so that no ratio owes anything to the choice."""
    return np.random.Generator(np.random.SFC64(seed))


def loop_seconds(bench: Bench, beta: float, n: int, uniform_weights: bool = False) -> float:
    """One path of the literal sampler (α = 5, c = 1): a loop over customers, vectorised over dishes."""

    def path(seed: int) -> None:
        rng = generator(seed)
        weights = rng.uniform(1, 3, n) if uniform_weights else np.ones(n)
        deque(customers(rng, 5, beta, 1, weights), maxlen=0)

    return bench.time(path)


def random_seconds(bench: Bench, *, uniforms: float = 0, betas: float = 0) -> float:
    """The time for that many draws, at the rate of blocks that fit in the cache."""
    rng, total = generator(0), uniforms + betas

    def draw(_: int) -> None:
        rng.random(round(_BLOCK * uniforms / total))
        rng.beta(0.75, 1000, round(_BLOCK * betas / total))

    return bench.time(draw) * total / _BLOCK


def beta_sticks(seed: int, size: int, k: int) -> np.ndarray:
    """Pitman-Yor (1/2, 1) weights by their usual construction."""
    shares = generator(seed).beta(0.5, 1 + 0.5 * np.arange(1, k + 1), (size, k))
    shares[:, 1:] *= np.cumprod(1 - shares[:, :-1], axis=1)
    return shares
