"""Random numbers inside kernels: a stream for each replicate, and the laws that are drawn from it."""

import math
from typing import Any

import numpy as np

from buffetlab.numerics import compiled
from buffetlab.numerics.compiled import inlined, lean_kernel
from buffetlab.numerics.special import log_poisson

# Random numbers for lean kernels: NumPy's SFC64, with a stream of its own for each replicate.
#
# A NumPy Generator takes tens of microseconds to hand to numba, is called through a pointer for every number,
# and cannot be seeded again inside a kernel. A `Stream` is a plain record. The laws are drawn from it by
# numba's copies of NumPy's algorithms.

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


compiled.serve_bits(_STREAM, word, uniform)
exponential = compiled.standard_exponential
normal = compiled.standard_normal
_numpys_gamma = compiled.standard_gamma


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


# Poisson and binomial draws that stay exact at huge arguments. Counts are floats.
#
# NumPy's and numba's versions subtract log-factorials, which have no digit left near 1e15, and stop at 2⁶³.
# These are Hörmann's transformed rejections (PTRS and BTRS, 1993) with a stable log density.

_REJECTION_FROM = 10.0


@inlined
def poisson_envelope(mean: float) -> tuple[float, float, float, float]:
    """Hörmann's a and b, the height of the hat, and the share of it that surely lies under the law.

    His hat, which is also NumPy's, falls short by 0.58% near a mean of 14, and his squeeze overshoots by
    0.61% near 31. Here both have 1% more room.
    """
    b = 0.931 + 2.53 * math.sqrt(mean)
    height, squeeze = 1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2.0)
    return -0.059 + 0.02483 * b, b, 1.01 * height, 0.98 * squeeze


@lean_kernel
def poisson(rng: Stream, mean: float) -> float:
    if mean < _REJECTION_FROM:
        count, arrival = 0.0, exponential(rng)
        while arrival < mean:
            count += 1.0
            arrival += exponential(rng)
        return count
    whole = np.floor(mean)
    part = mean - whole
    a, b, height, squeeze = poisson_envelope(mean)
    while True:
        u, v = uniform(rng) - 0.5, uniform(rng)
        edge = 0.5 - abs(u)
        offset = np.floor((2.0 * a / edge + b) * u + part + 0.43)
        count = whole + offset
        if edge >= 0.07 and v <= squeeze:
            return count
        if count >= 0.0:
            hat = height / (a / (edge * edge) + b)
            if math.log(v * hat) <= log_poisson(count, offset - part):
                return count


@lean_kernel
def binomial(rng: Stream, trials: float, hit: float, miss: float) -> float:
    """Successes at odds hit : miss. Odds keep the precision of a probability close to 1."""
    rare = _rare_successes(rng, trials, min(hit, miss) / (hit + miss))
    return rare if hit <= miss else trials - rare


@lean_kernel
def _rare_successes(rng: Stream, trials: float, p: float) -> float:
    mean = trials * p
    if mean < _REJECTION_FROM:
        return _by_inversion(rng, trials, p)
    whole = np.floor(mean)
    part = mean - whole
    sd = math.sqrt(mean * (1.0 - p))
    b = 1.15 + 2.53 * sd
    a = -0.0873 + 0.0248 * b + 0.01 * p
    while True:
        u, v = uniform(rng) - 0.5, uniform(rng)
        edge = 0.5 - abs(u)
        offset = np.floor((2.0 * a / edge + b) * u + part + 0.5)
        count = whole + offset
        if edge >= 0.07 and v <= 0.92 - 4.2 / b:
            return count
        if 0.0 <= count <= trials:
            mode = np.floor(part + p)
            # Up to a constant, a binomial mass is the product of two Poisson masses.
            here = log_poisson(count, offset - part) + log_poisson(trials - count, part - offset)
            peak = log_poisson(whole + mode, mode - part) + log_poisson(trials - whole - mode, part - mode)
            if math.log(v * (2.83 + 5.1 / b) * sd / (a / (edge * edge) + b)) <= here - peak:
                return count


@lean_kernel
def _by_inversion(rng: Stream, trials: float, p: float) -> float:
    u = uniform(rng)
    if u < 1.0 - trials * p:
        return 0.0
    count, mass, odds = 0.0, math.exp(trials * math.log1p(-p)), p / (1.0 - p)
    while u >= mass and count < trials and mass > 0.0:
        u -= mass
        mass *= odds * (trials - count) / (count + 1.0)
        count += 1.0
    return count
