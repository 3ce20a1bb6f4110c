"""Features against units as a table: rarefied up to the sample, and forecast beyond it."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from buffetlab.inference.features.checks import expected_features
from buffetlab.inference.features.estimate import Estimate
from buffetlab.inference.features.forecast import Forecaster
from buffetlab.inference.features.groups import Rarefaction
from buffetlab.summaries.saving import CURVE_COLUMNS

_EVERY_UNIT_UP_TO = 100
_STEPS = 40


def default_sizes(seen: int, ahead: int) -> list[int]:
    """Every number of units on a short stretch. On a long one, most at its start, where the curve bends."""

    def stretch(length: int) -> list[int]:
        if length <= _EVERY_UNIT_UP_TO:
            return list(range(1, length + 1))
        return sorted({math.ceil(length * (step / _STEPS) ** 2) for step in range(1, _STEPS + 1)})

    return stretch(seen) + [seen + more for more in stretch(ahead)]


def curve_rows(
    estimate: Estimate, forecaster: Forecaster, sizes: Iterable[int], level: float, weight: float | None
) -> list[dict[str, Any]]:
    sample, sizes = estimate.sample, list(sizes)
    rarefaction, in_order = Rarefaction(sample), sample.births.cumsum()
    within = [units for units in sizes if units <= sample.units]
    model = dict(zip(within, expected_features(estimate, np.array(within, dtype=np.intp)), strict=True))
    rows: list[tuple[Any, ...]] = []
    for units in sizes:
        if units <= sample.units:
            kind = "rarefied" if units < sample.units else "observed"
            ends, coverage = (
                rarefaction.at_effort(units).interval(level, least=0),
                rarefaction.coverage(units),
            )
            seen = int(in_order[units - 1]), float(model[units])
            rows.append((units, kind, ends.estimate, ends.low, ends.high, coverage, *seen))
        else:
            new = forecaster.forecast(units - sample.units, level, weight)
            totals = (sample.features + count for count in (new.mean, new.low, new.high))
            missed = forecaster.rate(units - sample.units, weight) / sample.sizes.mean()
            rows.append((units, "forecast", *totals, max(0.0, 1 - missed), math.nan, math.nan))
    return [dict(zip(CURVE_COLUMNS, row, strict=True)) for row in rows]
