"""Weights inside kernels: one at a time, or the sum of very many at once."""

import math
from typing import NamedTuple

import numpy as np

from buffetlab.models.ibp.blocks import Block, is_cancelled
from buffetlab.models.weights import Discrete, Drifting, Given, SciPyLaw, ShiftedGamma, Uniform, WeightLaw
from buffetlab.numerics import Floats, draws
from buffetlab.numerics.compiled import lean_kernel
from buffetlab.numerics.draws import Stream, binomial
from buffetlab.numerics.seeds import stream

CONSTANT, DISCRETE, GAMMA, UNIFORM, TABLE = range(5)
_DRIFT_TERMS = 256
_FEWEST_DRAWN, _MOST_DRAWN = 2**13, 2**16
"""Weights in one call of SciPy. Seeded results depend on both."""


class Source(NamedTuple):
    """A weight law as kernels take it: R_i = shift + scale · (a draw of this kind) + amplitude · i^−decay."""

    kind: int
    shift: float = 0.0
    scale: float = 1.0
    shape: float = 0.0
    values: Floats = np.empty(0)
    """The possible values (DISCRETE), or weights drawn beforehand (TABLE)."""
    tails: Floats = np.empty(0)
    """P(values[k] or a later one), ending with a 0."""
    stride: int = 0
    """The distance in a TABLE from one replicate's weights to the next one's."""
    amplitude: float = 0.0
    decay: float = 0.0
    drift_sums: Floats = np.empty(0)
    """Σ_{i ≤ n} i^−decay for the first few n."""


def has_direct_sums(law: WeightLaw) -> bool:
    base = law.base if isinstance(law, Drifting) else law
    return base.constant or isinstance(base, Discrete | ShiftedGamma)


def weight_source(law: WeightLaw, block: Block, customers: int) -> Source:
    """The law for one block of replicates. Only a SciPy law draws anything here."""
    if law.constant:
        return Source(CONSTANT, shift=law.low)
    match law:
        case Uniform():
            return Source(UNIFORM, shift=law.low, scale=law.high - law.low)
        case ShiftedGamma():
            return Source(GAMMA, shift=law.shift, scale=law.scale, shape=law.shape)
        case Discrete():
            chances = np.array(law.probabilities)
            tails = np.append(np.cumsum(chances[chances > 0][::-1])[::-1], 0.0)
            return Source(DISCRETE, values=np.array(law.values)[chances > 0], tails=tails / tails[0])
        case Given():
            return Source(TABLE, values=law.values)
        case Drifting():
            sums = np.append(0.0, np.cumsum(np.arange(1.0, _DRIFT_TERMS + 1) ** -law.decay))
            base = weight_source(law.base, block, customers)
            return base._replace(amplitude=law.amplitude, decay=law.decay, drift_sums=sums)
    assert isinstance(law, SciPyLaw)
    return Source(TABLE, values=_drawn_by_scipy(law, block, customers), stride=customers)


def _drawn_by_scipy(law: SciPyLaw, block: Block, customers: int) -> Floats:
    """The replicates' weights end to end. A call of SciPy is slow, so fixed groups of paths share one."""
    replicates, together = block.replicates, max(_FEWEST_DRAWN // customers, 1)
    groups = range(replicates.start // together, (replicates.stop - 1) // together + 1)
    table = np.full((len(groups), together * customers), law.low)
    for group, row in zip(groups, table, strict=True):
        rng = stream(block.root, "weights", group)
        for start in range(0, row.size, _MOST_DRAWN):
            if not is_cancelled(block.signal):
                piece = row[start : start + _MOST_DRAWN]
                piece[:] = law.draw(piece.size, rng)
    return table.ravel()[replicates.start % together * customers :]


@lean_kernel
def draw_weights(rng: Stream, source: Source, replicate: int, served: int, out: Floats) -> None:
    """Fill `out` with the weights of the customers who follow the first `served`."""
    _draw_base(rng, source, replicate, served, out)
    if source.amplitude != 0.0:
        for i in range(out.size):
            out[i] += source.amplitude * (served + i + 1.0) ** -source.decay


@lean_kernel
def _draw_base(rng: Stream, source: Source, replicate: int, served: int, out: Floats) -> None:
    shift, scale, values, tails = source.shift, source.scale, source.values, source.tails
    if source.kind == CONSTANT:
        for i in range(out.size):
            out[i] = shift
    elif source.kind == UNIFORM:
        for i in range(out.size):
            out[i] = shift + scale * draws.uniform(rng)
    elif source.kind == GAMMA:
        for i in range(out.size):
            out[i] = shift + scale * draws.gamma(rng, source.shape)
    elif source.kind == DISCRETE:
        for i in range(out.size):
            u, found, span = draws.uniform(rng), 0, values.size
            # A bisection without branches: they would be mispredicted half of the time.
            while span > 1:
                half = span >> 1
                found += half * (u < tails[found + half])
                span -= half
            out[i] = values[found]
    else:
        for i in range(out.size):
            out[i] = values[replicate * source.stride + served + i]


@lean_kernel
def draw_base_sum(
    rng: Stream, source: Source, replicate: int, served: float, count: float, scratch: Floats
) -> float:
    """The sum of the next `count` weights, less their drift. Kinds above GAMMA need count ≤ scratch.size."""
    if source.kind == CONSTANT:
        return source.shift * count
    if source.kind == GAMMA:
        return source.shift * count + source.scale * draws.gamma(rng, source.shape * count)
    total = 0.0
    if source.kind == DISCRETE:
        tails = source.tails
        for k in range(source.values.size - 1):
            chosen = binomial(rng, count, tails[k] - tails[k + 1], tails[k + 1])
            total += chosen * source.values[k]
            count -= chosen
        return total + count * source.values[-1]
    weights = scratch[: int(count)]
    _draw_base(rng, source, replicate, int(served), weights)
    for weight in weights:
        total += weight
    return total


@lean_kernel
def base_sum_ceiling(source: Source, count: float) -> float:
    """A bound on `draw_base_sum` for the kinds up to GAMMA, whose sum passes it with chance below e^−100."""
    largest = source.shift
    for value in source.values:
        largest = max(largest, value)
    if source.kind != GAMMA or count == 0.0:
        return largest * count
    shape = source.shape * count
    return largest * count + source.scale * (shape + math.sqrt(200.0 * shape) + 100.0)


@lean_kernel
def drift_sum(source: Source, n: float) -> float:
    """amplitude · Σ_{i ≤ n} i^−decay; by Euler-Maclaurin past the tabulated terms, to rounding error."""
    if source.amplitude == 0.0:
        return 0.0
    if n <= _DRIFT_TERMS:
        return source.amplitude * source.drift_sums[int(n)]
    d, start = source.decay, float(_DRIFT_TERMS)
    start_term = start**-d
    span = math.log(n / start)
    growth = math.expm1((1.0 - d) * span)
    integral = start * start_term * (span if d == 1.0 else growth / (1.0 - d))
    ends = start_term * ((1.0 + growth) * start / n * _end_factor(n, d) - _end_factor(start, d))
    return source.amplitude * (source.drift_sums[-1] + integral + ends)


@lean_kernel
def _end_factor(x: float, d: float) -> float:
    return 0.5 - d / (12.0 * x) * (1.0 - (d + 1.0) * (d + 2.0) / (60.0 * x * x))
