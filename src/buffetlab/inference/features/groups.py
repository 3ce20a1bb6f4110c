"""Groups of units compared by richness, at equal effort and at equal coverage."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from buffetlab.base.errors import InputError, finite_number, whole_number
from buffetlab.base.incidence import Incidence
from buffetlab.inference.features.estimate import MIN_UNITS
from buffetlab.inference.features.interval import normal_quantile
from buffetlab.inference.features.rarefaction import Measured, Rarefaction
from buffetlab.inference.features.sample import Sample
from buffetlab.summaries import groups as summary
from buffetlab.summaries.saving import as_frame, strict
from buffetlab.tables.presence import counted, listed
lazy from buffetlab.tables.frames import labels_of

MAX_GROUPS = 1000
_ALL_PAIRS = 20
"""More groups than this are each set against the one with the most units."""

type Row = dict[str, Any]


@dataclass(frozen=True, repr=False)
class GroupComparison:
    """The tables `richness` and `differences`, each with rows on the basis "effort" and "coverage"."""

    level: float
    effort: int | None
    coverage: float | None
    """Both are None if no group is large enough."""
    richness_rows: list[Row]
    difference_rows: list[Row]
    left_out: list[Row]
    """Each with the `group`, the `basis` and the `reason`."""

    def __repr__(self) -> str:
        return self.text()

    @property
    def richness(self) -> pd.DataFrame:
        return as_frame(self.richness_rows, summary.RICHNESS_COLUMNS)

    @property
    def differences(self) -> pd.DataFrame:
        """The richness of `group` less that of `other`."""
        return as_frame(self.difference_rows, summary.DIFFERENCE_COLUMNS)

    def text(self) -> str:
        return summary.text(self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        tables = {
            "richness": self.richness_rows,
            "differences": self.difference_rows,
            "left_out": self.left_out,
        }
        return strict({"level": self.level, "effort": self.effort, "coverage": self.coverage} | tables)


def labels_for(data: Incidence, groups: Any) -> NDArray[np.object_]:
    """One for each unit of `data`, from what a user passed."""
    if groups is None:
        if data.groups is None:
            raise InputError("there are no groups to compare: pass a label for each unit")
        return data.groups
    if isinstance(groups, pd.Series) and data.unit_names is not None:
        named = groups.set_axis(labels_of(groups.index))
        if named.index.has_duplicates or not pd.Index(data.unit_names).isin(named.index).all():
            raise InputError(
                "the index of the groups must name each unit once. Pass groups.to_numpy() if they are "
                "already in the units' order"
            )
        groups = named.loc[data.unit_names.tolist()]
    labels = np.asarray(groups, dtype=object)
    if labels.shape != (data.units,):
        raise InputError(f"groups must hold a label for each of the {data.units:,} units, not {labels.shape}")
    if (missing := pd.isna(labels)).any():
        raise InputError(f"the unit at index {missing.argmax()} has no label for its group")
    return labels


def members(labels: NDArray[np.object_]) -> dict[str, list[int]]:
    """The rows of each group, in order of first appearance."""
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(labels):
        rows.setdefault(str(name), []).append(row)
    if len(rows) > MAX_GROUPS:
        raise InputError(
            f"there are {counted(len(rows), 'group')} ({listed(list(rows), 3)}), and the limit is "
            f"{MAX_GROUPS:,}. Choose a coarser column for --group, or split the file"
        )
    return rows


def compare(
    samples: dict[str, Sample], level: float, effort: int | None = None, coverage: float | None = None
) -> GroupComparison:
    """By default at the most effort, and the most coverage, that every group reaches."""
    normal_quantile(level)
    effort = None if effort is None else whole_number("the effort", effort)
    coverage = None if coverage is None else finite_number("the coverage", coverage, 0, 1)
    curves = {
        name: Rarefaction(sample)
        for name, sample in samples.items()
        if sample.units >= MIN_UNITS and sample.features
    }
    small = f"it needs {MIN_UNITS} units and a feature"
    left_out = [{"group": name, "basis": "both", "reason": small} for name in samples if name not in curves]
    reached = {name: curve.coverage(samples[name].units) for name, curve in curves.items()}
    if effort is None:
        effort = min((samples[name].units for name in curves), default=None)
    if coverage is None:
        coverage = min(reached.values(), default=None)

    found: dict[str, dict[str, Measured]] = {"effort": {}, "coverage": {}}
    richness = []

    def record(basis: str, name: str, units: float, covered: float, measured: Measured) -> None:
        found[basis][name] = measured
        ends = measured.interval(level, least=0)
        row = (basis, name, units, covered, ends.estimate, ends.low, ends.high)
        richness.append(dict(zip(summary.RICHNESS_COLUMNS, row, strict=True)))

    for name, curve in curves.items():
        assert effort is not None and coverage is not None
        if effort <= samples[name].units:
            record("effort", name, effort, curve.coverage(effort), curve.at_effort(effort))
        else:
            left_out.append(
                {"group": name, "basis": "effort", "reason": f"it has {samples[name].units:,} units"}
            )
        if curve.coverage(1) - 1e-9 <= coverage <= reached[name]:
            units, measured = curve.at_coverage(coverage)
            record("coverage", name, units, coverage, measured)
        else:
            reason = (
                f"its coverage runs from {curve.coverage(1):.1%} in one unit to {reached[name]:.1%} in all"
            )
            left_out.append({"group": name, "basis": "coverage", "reason": reason})
    richness.sort(key=lambda row: row["basis"] != "effort")

    differences = []
    for basis, measures in found.items():
        for name, other in _pairs({name: samples[name].units for name in measures}):
            gap = measures[name].minus(measures[other]).interval(level)
            row = (basis, name, other, gap.estimate, gap.low, gap.high)
            differences.append(dict(zip(summary.DIFFERENCE_COLUMNS, row, strict=True)))
    return GroupComparison(level, effort, coverage, richness, differences, left_out)


def _pairs(units: dict[str, int]) -> list[tuple[str, str]]:
    if len(units) <= _ALL_PAIRS:
        return list(combinations(units, 2))
    largest = max(units, key=units.__getitem__)
    return [(name, largest) for name in units if name != largest]
