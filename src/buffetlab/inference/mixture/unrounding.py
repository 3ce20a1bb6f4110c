"""The Gibbs step for rounded values: each is redrawn within its cell, given its cluster's normal law."""

import math
from typing import NamedTuple

from buffetlab.inference.mixture.base import NormalInverseWishart
from buffetlab.inference.mixture.conjugate import Clusters, Model, weigh_alone
from buffetlab.inference.mixture.normals import Floats, dimension, residual
from buffetlab.numerics.compiled import lean_kernel
from buffetlab.numerics.draws import Stream, exponential, uniform


class Cells(NamedTuple):
    low: Floats
    high: Floats
    """Both of shape (n, d), and equal where a value is exact."""
    rate: float
    """The share of sweeps that take this step."""


def cells_of(base: NormalInverseWishart, low: Floats, high: Floats) -> Cells:
    """On the samplers' scale. Values that can move little, beside a cluster's width, are moved less often."""
    low, high = base.standardised(low), base.standardised(high)
    widest = float((high - low).max()) * math.sqrt(base.nu0)
    return Cells(low, high, min(max(widest / 3, 0.05), 1.0) if widest else 0.0)


@lean_kernel
def unround(model: Model, clusters: Clusters, cells: Cells, rng: Stream) -> None:
    """A slice step for each coordinate, which needs no search: the slice of a normal is known.

    The clusters' slots must hold normal laws, as `draw_atom` leaves them.
    """
    x, labels, low, high = clusters.x, clusters.labels, cells.low, cells.high
    tables, errors, d = clusters.posteriors.tables, clusters.posteriors.work, dimension(clusters.posteriors)
    for i in range(labels.size):
        j = labels[i]
        for a in range(d):
            errors[a] = residual(tables, j, a, d, x, i)
        for b in range(d):
            if low[i, b] == high[i, b]:
                continue
            precision = tables[j, b, b]
            pull = precision * errors[b]
            for a in range(b + 1, d):
                precision += tables[j, a, a] * tables[j, a, b] ** 2
                pull += tables[j, a, a] * tables[j, a, b] * errors[a]
            offset = pull / precision
            reach = math.sqrt(offset**2 + 2 * exponential(rng) / precision)
            least, most = max(low[i, b] - x[i, b], -offset - reach), min(high[i, b] - x[i, b], reach - offset)
            step = least + (most - least) * uniform(rng)
            x[i, b] += step
            for a in range(b + 1, d):
                errors[a] += tables[j, a, b] * step
    weigh_alone(model, clusters)
