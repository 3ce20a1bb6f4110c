"""Joining the measures of separate blocks of replicates, so that memory need not grow with their number."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from math import hypot

import numpy as np

from buffetlab.evidence.measures import Measure, from_count, from_distance, from_estimate
from buffetlab.evidence.verdicts import Ladder


def pooled(blocks: Iterable[Ladder]) -> Ladder:
    """One ladder from the same ladder on each block. Normality tests are those of the first block."""
    ladder = reduce(_join_ladders, blocks)
    return [(n, [replace(measure, cdfs=None) for measure in measures]) for n, measures in ladder]


def _join_ladders(first: Ladder, second: Ladder) -> Ladder:
    others = {(n, measure.name): measure for n, measures in second for measure in measures}
    return [(n, [_join(each, others.get((n, each.name))) for each in measures]) for n, measures in first]


def _join(first: Measure, second: Measure | None) -> Measure:
    if second is None or not first.family or not second.family:
        return first
    size = first.replicates + second.replicates
    share, rest = first.replicates / size, second.replicates / size
    estimate = share * first.estimate + rest * second.estimate
    if first.cdfs is not None and second.cdfs is not None:
        cdfs = share * first.cdfs + rest * second.cdfs
        joined = from_distance(
            first.name, float(np.abs(cdfs[0] - cdfs[1]).max()), size, first.tolerance, cdfs
        )
        # Between two points of the grid the distance can be larger by the mass that lies between them.
        joined = replace(joined, upper=joined.upper + float(np.diff(cdfs[1], prepend=0).max()))
    elif first.family == "share":
        joined = from_count(first.name, round(estimate * size), size, first.target, first.tolerance)
    else:
        error = hypot(share * first.error, rest * second.error)
        joined = from_estimate(
            first.name, estimate, error, size, first.target, first.tolerance, first.at_most
        )
    return replace(joined, kind=first.kind, saturated=first.saturated)
