"""What the likelihood needs from each feature's history when the weights differ.

After its first unit, a feature's every 1 contributes log(S − β) and its every 0 log(c + β + T), with S and
T the weight so far of the units with and without it. There are units × features zeros, but they come in
runs, and a run is a few blocks of a binary tree over the units whose moments are known beforehand.
"""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from buffetlab.compiled import inlined, kernel
from buffetlab.inference.features.quadrature import ORDER, Floats, Rule, condense, from_moments
from buffetlab.parallel import progress_bar

Indices = NDArray[np.int64]

_LEAF = 8
_ONES_PER_CALL = 50_000


def condense_histories(matrix: sparse.csc_array, weights: Floats, before: Floats) -> tuple[Rule, Rule]:
    """Rules for S − min(weights) over the ones and for T over the zeros; `before[i]` is Σ weights[:i]."""
    starts, rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    lightest = weights.min()
    lowest = math.frexp(lightest)[1] - 1
    moments = np.zeros((math.frexp(before[-1])[1] + 2 - lowest, ORDER))
    tree = _build_tree(before)
    support = np.empty(len(rows))
    cuts = np.unique(np.searchsorted(starts, np.append(np.arange(0, len(rows), _ONES_PER_CALL), len(rows))))
    at_zero = 0
    with progress_bar(len(cuts) - 1, "reading the features") as bar:
        for first, last in pairwise(cuts):
            at_zero += _follow(
                starts[first : last + 1], rows, weights, before, tree, lowest, moments, support
            )
            bar.update()
    repeats = np.sort(np.delete(support, starts[:-1])) - lightest
    used = np.flatnonzero(moments[:, 0])
    return condense(repeats, np.ones(len(repeats))), from_moments(at_zero, used + lowest, moments[used])


@kernel
def _build_tree(before: Floats) -> Floats:
    """Block b of level l holds Σ (before[i] − before[its first unit])ᵖ / (its span)ᵖ, at row `_row`."""
    units = len(before) - 1
    tree = np.zeros((2 * (units // _LEAF) + 1, ORDER))
    size = _LEAF
    while size <= units:
        for first in range(0, units - size + 1, size):
            span = before[first + size] - before[first]
            for unit in range(first, first + size):
                _add_point(tree, _row(first, size), (before[unit] - before[first]) / span)
        size *= 2
    return tree


@inlined
def _row(first: int, size: int) -> int:
    # Aligned blocks have distinct midpoints.
    return (2 * first + size) // _LEAF


@inlined
def _add_point(moments: Floats, row: int, position: float) -> None:
    term = 1.0
    for power in range(ORDER):
        moments[row, power] += term
        term *= position


@kernel
def _follow(
    starts: Indices,
    rows: Indices,
    weights: Floats,
    before: Floats,
    tree: Floats,
    lowest: int,
    moments: Floats,
    support: Floats,
) -> int:
    """Fills `support` with S, adds the zeros to `moments`, and returns how many zeros have T = 0."""
    at_zero = 0
    shifted = np.empty(ORDER)
    for feature in range(len(starts) - 1):
        present, absent = 0.0, before[rows[starts[feature]]]
        for one in range(starts[feature], starts[feature + 1]):
            support[one] = present
            present += weights[rows[one]]
            unit = rows[one] + 1
            stop = rows[one + 1] if one + 1 < starts[feature + 1] else len(weights)
            while unit < stop:
                size = 1
                if absent == 0.0:
                    at_zero += 1
                else:
                    fraction, octave = math.frexp(absent)
                    scale = 4 * fraction / absent
                    position = 4 * fraction - 3
                    size = _largest_block(before, unit, stop, (1 - position) / scale)
                    if size == 1:
                        _add_point(moments, octave - lowest, position)
                    else:
                        span = scale * (before[unit + size] - before[unit])
                        _shift(tree, _row(unit, size), span, position, shifted)
                        for power in range(ORDER):
                            moments[octave - lowest, power] += shifted[power]
                absent += weights[unit] if size == 1 else before[unit + size] - before[unit]
                unit += size
    return at_zero


@inlined
def _largest_block(before: Floats, unit: int, stop: int, room: float) -> int:
    """The size of the largest block that starts at `unit`, ends by `stop` and spans at most `room`."""
    size = unit & -unit
    while size >= _LEAF and (unit + size > stop or before[unit + size] - before[unit] > room):
        size //= 2
    return size if size >= _LEAF else 1


@inlined
def _shift(tree: Floats, row: int, span: float, position: float, out: Floats) -> None:
    """The moments of position + span·x from those of x, by Pascal's triangle."""
    term = 1.0
    for power in range(ORDER):
        out[power] = tree[row, power] * term
        term *= span
    for done in range(1, ORDER):
        for power in range(ORDER - 1, done - 1, -1):
            out[power] += position * out[power - 1]
