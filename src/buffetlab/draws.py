"""Random numbers for lean kernels: NumPy's SFC64, with a stream of its own for each replicate.

A NumPy Generator takes tens of microseconds to hand to numba, is called through a pointer for every
number, and cannot be seeded again inside a kernel. A `Stream` is a plain record. The laws are drawn from it
by numba's copies of NumPy's algorithms.
"""

import math
from typing import Any

import numpy as np

from buffetlab import numba_internals
from buffetlab.compiled import inlined, lean_kernel

type Stream = Any
"""A record of type `_STREAM`. Kernels advance it in place."""

_STREAM = np.dtype(
    [(name, np.uint64) for name in ("a", "b", "c", "counter", "key_a", "key_b", "key_c", "first")]
)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def compiled_stream(seed: np.random.SeedSequence, first: int = 0) -> Stream:
    """The stream of replicate `first` under this seed."""
    rng = np.array([(0, 0, 0, 0, *seed.generate_state(3, np.uint64).tolist(), first)], _STREAM)[0]
    start_replicate(rng, 0)
    return rng


@inlined
def start_replicate(rng: Stream, replicate: int) -> None:
    """Move to the stream of replicate `first` + `replicate`, which depends on that number and the seed.

    Its three words of state are outputs of three SplitMix64 generators, so it needs no warming up.
    """
    offset = (rng.first + np.uint64(replicate)) * _GOLDEN
    rng.a, rng.b, rng.c = _mix(rng.key_a + offset), _mix(rng.key_b + offset), _mix(rng.key_c + offset)
    rng.counter = 1


@inlined
def _mix(x: np.uint64) -> np.uint64:
    """The output function of SplitMix64: one-to-one, with each bit of x spread over the whole word."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inlined
def sfc64(
    a: np.uint64, b: np.uint64, c: np.uint64, counter: np.uint64
) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64]:
    """One step: the random word, then the new a, b and c."""
    output, rotated = a + b + counter, (c << np.uint64(24)) | (c >> np.uint64(40))
    return output, b ^ (b >> np.uint64(11)), c + (c << np.uint64(3)), rotated + output


@inlined
def word(rng: Stream) -> np.uint64:
    output, rng.a, rng.b, rng.c = sfc64(rng.a, rng.b, rng.c, rng.counter)
    rng.counter += np.uint64(1)
    return output


@inlined
def uniform(rng: Stream) -> float:
    return np.int64(word(rng) >> np.uint64(11)) * 2.0**-53


numba_internals.serve_bits(_STREAM, word, uniform)
exponential = numba_internals.standard_exponential
normal = numba_internals.standard_normal
_numpys_gamma = numba_internals.standard_gamma


@inlined
def gamma(rng: Stream, shape: float) -> float:
    # Gamma(a) is Gamma(a + 1) U^(1/a), which for a < 1 is twice as fast as NumPy's method.
    value: float = _numpys_gamma(rng, shape if shape >= 1.0 else shape + 1.0)
    return value if shape >= 1.0 else value * math.exp(-exponential(rng) / shape)


@lean_kernel
def beta(rng: Stream, a: float, b: float) -> float:
    if max(a, b) > 1.0:
        share = gamma(rng, a)
        return share / (share + gamma(rng, b))
    # Both gamma variables may underflow, and numba's own beta then draws again, which biases it.
    log_odds = (
        math.log(gamma(rng, a + 1.0) / gamma(rng, b + 1.0)) - exponential(rng) / a + exponential(rng) / b
    )
    return 1.0 / (1.0 + math.exp(-log_odds))
