"""What the likelihood needs from each feature's history when the weights differ.

After its first unit, a feature's every 1 contributes log(S − β) and its every 0 log(c + β + T), with S and
T the weight so far of the units with and without it. There are units × features zeros, but they come in
runs, along which T rises as the total weight does. So the moments of a run are a difference of two running
sums over the units, shifted. T only rises, so all the features are taken through one octave of it at a time.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from buffetlab.inference.features.sample import ORDER, Rule, from_moments
from buffetlab.numerics import Floats
from buffetlab.numerics.compiled import inlined, kernel, lean_kernel
from buffetlab.numerics.parallel import progress_bar

type Indices = NDArray[np.int64]

_BATCH = 96
"""Moments are added for this many points or runs at once, which the processor does side by side."""
# A unit's row of running sums also holds its place and the end of its cell, so that one fetch brings all.
_PLACE, _CELL_END = ORDER, ORDER + 1


def condense_histories(matrix: sparse.csc_array, weights: Floats, before: Floats) -> tuple[Rule, Rule]:
    """Rules for S − min(weights) over the ones and for T over the zeros; `before[i]` is Σ weights[:i]."""
    starts, rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    lightest, highest = weights.min(), math.frexp(before[-1])[1] + 1
    # S − lightest is 0, or at least a rounding error of the lightest weight.
    octaves = np.arange(math.frexp(lightest)[1] - 53, highest + 1)
    moments = np.zeros((len(octaves), ORDER))
    repeats = _rule(_follow_ones(starts, rows, weights, lightest, octaves[0], moments), octaves, moments)

    # Where each feature has got to: its next 1, its next unit, and T there.
    ones, units = starts[:-1].copy(), rows[starts[:-1]]
    absent = before[units]
    at_zero = 0
    for feature in np.flatnonzero(units == 0):
        # T is 0 at the first unit that lacks a feature which every unit so far has had.
        own = rows[starts[feature] : starts[feature + 1]]
        lead = int(np.count_nonzero(own == np.arange(len(own))))
        if lead < len(weights):
            at_zero, absent[feature] = at_zero + 1, weights[lead]
        ones[feature], units[feature] = starts[feature] + lead, lead + 1

    octaves = np.arange(math.frexp(lightest)[1], highest + 1)
    moments, sums = np.zeros((len(octaves), ORDER)), np.zeros((len(weights) + 1, ORDER + 2))
    batch = np.zeros((3, ORDER, _BATCH))
    with progress_bar(len(octaves), "reading the features") as bar:
        for octave, out in zip(octaves, moments, strict=True):
            _cross_octave(
                starts, rows, weights, math.ldexp(0.5, int(octave)), ones, units, absent, sums, batch, out
            )
            bar.update()
    return repeats, _rule(at_zero, octaves, moments)


def _rule(at_zero: int, octaves: NDArray[np.integer], moments: Floats) -> Rule:
    used = np.flatnonzero(moments[:, 0])
    return from_moments(at_zero, octaves[used], moments[used])


@kernel
def _follow_ones(
    starts: Indices, rows: Indices, weights: Floats, lightest: float, lowest: int, moments: Floats
) -> int:
    """Adds S − lightest to the moments for each 1 but a feature's first, and returns how often it is 0."""
    points, filled = np.empty((len(moments), _BATCH)), np.zeros(len(moments), np.int64)
    at_zero, terms = 0, np.empty(_BATCH)
    for feature in range(len(starts) - 1):
        held, top, scale, row = -lightest, 0.0, 0.0, 0
        for one in range(starts[feature], starts[feature + 1] - 1):
            held += weights[rows[one]]
            if held == 0:
                at_zero += 1
                continue
            if held >= top:
                octave = math.frexp(held)[1]
                top, scale, row = math.ldexp(1.0, octave), math.ldexp(4.0, -octave), octave - lowest
            points[row, filled[row]] = held * scale - 3
            filled[row] += 1
            if filled[row] == _BATCH:
                _add_points(points[row], terms, moments[row])
                filled[row] = 0
    for row in range(len(moments)):
        _add_points(points[row, : filled[row]], terms, moments[row])
    return at_zero


@kernel
def _add_points(points: Floats, terms: Floats, moments: Floats) -> None:
    terms[: len(points)], terms[len(points) :] = 1, 0
    for power in range(ORDER):
        moments[power] += _total(terms)
        for point in range(len(points)):
            terms[point] *= points[point]


@inlined
def _total(batch: Floats) -> float:
    # Four sums, since each addition waits for the one before.
    a = b = c = d = 0.0
    for at in range(0, _BATCH, 4):
        a, b, c, d = a + batch[at], b + batch[at + 1], c + batch[at + 2], d + batch[at + 3]
    return a + b + c + d


@lean_kernel
def _cross_octave(
    starts: Indices,
    rows: Indices,
    weights: Floats,
    width: float,
    ones: Indices,
    units: Indices,
    absent: Floats,
    sums: Floats,
    batch: Floats,
    moments: Floats,
) -> None:
    """Moves every feature on while T < 2·width, and adds its zeros to the moments of [width, 2·width)."""
    n, built, filled, scale = len(weights), 0, 0, 2 / width
    runs, spare, shifts = batch[0], batch[1], batch[2, 0]
    for feature in range(len(ones)):
        one, unit, position = ones[feature], units[feature], scale * absent[feature] - 3
        while unit < n and position < 1:
            stop = rows[one] if one < starts[feature + 1] else n
            if unit == stop:
                one, unit = one + 1, unit + 1
                continue
            while built <= unit:
                built = _build_cell(weights, scale, built, sums)
            shift = position - sums[unit, _PLACE]
            # One rare branch: the processor guesses past it, and fetches the next run's rows meanwhile.
            if stop > sums[unit, _CELL_END] or sums[stop - 1, _PLACE] + shift >= 1:
                stop = min(stop, int(sums[unit, _CELL_END]))
                stop = unit + 1 + np.searchsorted(sums[unit + 1 : stop, _PLACE], 1 - shift)
            for power in range(ORDER):
                runs[power, filled] = sums[stop, power] - sums[unit, power]
            shifts[filled], filled = shift, filled + 1
            if filled == _BATCH:
                _add_shifted(runs, spare, shifts, moments)
                filled = 0
            position, unit = sums[stop - 1, _PLACE] + shift + scale * weights[stop - 1], stop
        if unit > units[feature]:
            ones[feature], units[feature], absent[feature] = one, unit, (position + 3) / scale
    runs[:, filled:] = 0
    _add_shifted(runs, spare, shifts, moments)


@lean_kernel
def _build_cell(weights: Floats, scale: float, first: int, sums: Floats) -> int:
    """Places units from `first` on in [−1, 1), as far apart as their scaled weights, and returns the next."""
    unit, place = first, -1.0
    while unit < len(weights) and place < 1:
        sums[unit, _PLACE], term = place, 1.0
        for power in range(ORDER):
            sums[unit + 1, power] = sums[unit, power] + term
            term *= place
        unit, place = unit + 1, place + scale * weights[unit]
    sums[first:unit, _CELL_END] = unit
    return unit


@lean_kernel
def _add_shifted(runs: Floats, spare: Floats, shifts: Floats, moments: Floats) -> None:
    """Adds the moments of x + shift, from those of x in each column of `runs`, by Pascal's triangle."""
    for power in range(ORDER):
        moments[power] += _total(runs[0])
        # Written to another array, since in place the loop is not vectorised.
        for lower in range(ORDER - 1 - power):
            for run in range(_BATCH):
                spare[lower, run] = runs[lower + 1, run] + shifts[run] * runs[lower, run]
        runs, spare = spare, runs
