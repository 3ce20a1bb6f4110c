"""Comparing groups of units by richness, each rarefied to equal effort and to equal coverage."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special
lazy import pandas as pd

from buffetlab.base.errors import InputError, counted, finite_number, listed, whole_number
from buffetlab.base.incidence import Incidence
from buffetlab.base.writing import sections, strict
from buffetlab.inference.features.estimate import MIN_UNITS, Interval, normal_quantile
from buffetlab.inference.features.sample import Sample, chao2_forecast
from buffetlab.numerics import Floats
from buffetlab.tables.reader import labels_of

# The features expected in fewer units than were seen, and the sample coverage there. No model is used.
#
# The estimates are those of the R package iNEXT for incidence data. Their errors are computed, not
# bootstrapped, and allow for uneven units. They are about the community sampled, whose features are fixed.

type Integers = NDArray[np.intp]


class Measured(NamedTuple):
    value: float
    variance: float
    doubt: float
    """The squared part of the variance that is estimated from the units, over its degrees of freedom."""

    def minus(self, other: Measured) -> Measured:
        """For independent samples."""
        return Measured(self.value - other.value, self.variance + other.variance, self.doubt + other.doubt)

    def interval(self, level: float, least: float = -math.inf) -> Interval:
        """Student's, with the degrees of freedom of Welch and Satterthwaite."""
        normal_quantile(level)
        freedom = self.variance**2 / self.doubt if self.doubt else math.inf
        margin = -float(special.stdtrit(freedom, (1 - level) / 2)) * math.sqrt(self.variance)
        return Interval(self.value, max(self.value - margin, least), self.value + margin, level)


class Rarefaction:
    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._counts = np.flatnonzero(sample.spectrum)
        self._found = sample.spectrum[self._counts]
        self._per_unit = sample.by_class(self._counts)

    def at_effort(self, units: int) -> Measured:
        """The mean number of features in so many of the units."""
        sizes = np.array([units])
        return self._measured(float(self._richness(sizes)[0]), sizes, np.ones(1))

    def coverage(self, units: int) -> float:
        """The share of the next unit's features that so many units have already shown."""
        sample = self._sample
        if units >= sample.units:
            return 1 - chao2_forecast(sample, 1) * sample.units / sample.matrix.nnz
        unseen = sample.unseen_share(self._counts, np.array([units]))[:, 0]
        new = (self._found * self._counts) @ unseen / (sample.units - units)
        return max(0.0, float(1 - new * sample.units / sample.matrix.nnz))

    def at_coverage(self, coverage: float) -> tuple[float, Measured]:
        """The units that reach this coverage, at most the sample's own, and the features in them."""
        n = self._sample.units
        above = bisect_left(range(n), coverage, 1, key=self.coverage)
        if above == 1:
            return 1.0, self.at_effort(1)
        lower, upper = self.coverage(above - 1), self.coverage(above)
        share = (coverage - lower) / (upper - lower)
        sizes, weights = np.array([above - 1, above]), np.array([1 - share, share])
        value = float(self._richness(sizes) @ weights)

        # The effort is estimated too. It is where the curve's slope is (1 − coverage) S(1), so to first order
        # an error in that equation moves the features by the slope over the curvature.
        step = max(1, above // 4)
        middle = max(min(above, n - step), step)
        before, here, after = self._richness(middle + step * np.arange(-1, 2))
        gain, bend = after - here, 2 * here - before - after
        lever = gain / bend * step * above / middle if bend > 1e-9 * here else 0.0
        # The slope is taken over a step that is wide enough to keep its digits when there are many units.
        step = max(1, above // 50)
        start = min(above, n - step)
        sizes = np.append(sizes, [start + step, start, 1])
        weights = np.append(weights, lever * np.array([1 / step, -1 / step, coverage - 1]))
        return above - 1 + share, self._measured(value, sizes, weights)

    def _richness(self, sizes: Integers) -> Floats:
        """S(t), carried past the sample by Chao's extrapolation."""
        n = self._sample.units
        within = self._found @ (1 - self._sample.unseen_share(self._counts, np.minimum(sizes, n)))
        return within + [chao2_forecast(self._sample, max(size - n, 0)) for size in sizes]

    def _measured(self, value: float, sizes: Integers, weights: Floats) -> Measured:
        """With the variance of Σ weights · S(sizes), to which a feature in k units adds g(k).

        If features are independent that is Σ g² less Σ (E g)². The second sum needs no frequencies: the
        chances of being seen in a and in b units have a product that sums to S(a) + S(b) − S(a + b).
        """
        n = self._sample.units
        own, without = ((1 - self._sample.unseen_share(self._counts - k, sizes)) @ weights for k in (0, 1))
        alone, joint = self._richness(sizes), self._richness(np.add.outer(sizes, sizes).ravel())
        squared_means = 2 * weights.sum() * (weights @ alone) - np.outer(weights, weights).ravel() @ joint
        # The jackknife overstates that variance, but what it finds beyond independence is real.
        pulls = self._per_unit @ (own - without)
        by_chance = (self._found * self._counts * (1 - self._counts / n)) @ (own - without) ** 2
        independent = float(np.clip(self._found @ own**2 - squared_means, by_chance / 4, 2 * by_chance))
        excess = max(0.0, float(n * pulls.var() - by_chance)) * n / (n - 1)
        return Measured(value, independent + excess, excess**2 / (n - 1))


# Groups of units compared by richness, at equal effort and at equal coverage.

RICHNESS_COLUMNS = ["basis", "group", "units", "coverage", "features", "low", "high"]
DIFFERENCE_COLUMNS = ["basis", "group", "other", "difference", "low", "high"]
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
        return pd.DataFrame(self.richness_rows, columns=RICHNESS_COLUMNS)

    @property
    def differences(self) -> pd.DataFrame:
        """The richness of `group` less that of `other`."""
        return pd.DataFrame(self.difference_rows, columns=DIFFERENCE_COLUMNS)

    def text(self) -> str:
        contents = {}
        if self.effort is not None and self.coverage is not None:
            bases = {"effort": counted(self.effort, "unit"), "coverage": f"{self.coverage:.2%}"}
            for basis, where in bases.items():
                title = f"Features at equal {basis}, {where}, with {100 * self.level:g}% intervals"
                contents[title] = self._lines(basis)
        return sections(contents | {"Not compared": self._left_out("both")})

    def to_dict(self) -> dict[str, Any]:
        tables = {
            "richness": self.richness_rows,
            "differences": self.difference_rows,
            "left_out": self.left_out,
        }
        return strict({"level": self.level, "effort": self.effort, "coverage": self.coverage} | tables)

    def _lines(self, basis: str) -> Iterator[str]:
        rows = [row for row in self.richness_rows if row["basis"] == basis]
        names = {row["group"]: listed([row["group"]]) for row in rows}
        width = max(map(len, names.values()), default=0)
        for row in rows:
            there = f"coverage {row['coverage']:.1%}" if basis == "effort" else f"{row['units']:,.1f} units"
            yield f"{names[row['group']]:{width}}{row['features']:12,.1f}   {_ends(row)}, at {there}"
        for row in self.difference_rows:
            if row["basis"] == basis:
                verdict = (
                    "richer" if row["low"] > 0 else "poorer" if row["high"] < 0 else "no clear difference"
                )
                pair = f"{names[row['group']]} less {names[row['other']]}"
                yield f"{pair}: {row['difference']:+,.1f} {_ends(row)}, {verdict}."
        yield from self._left_out(basis)

    def _left_out(self, basis: str) -> Iterator[str]:
        for row in self.left_out:
            if row["basis"] == basis:
                yield f"{listed([row['group']])} is left out: {row['reason']}."


def _ends(row: Row) -> str:
    return f"({row['low']:,.1f} to {row['high']:,.1f})"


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
        richness.append(dict(zip(RICHNESS_COLUMNS, row, strict=True)))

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
            differences.append(dict(zip(DIFFERENCE_COLUMNS, row, strict=True)))
    return GroupComparison(level, effort, coverage, richness, differences, left_out)


def _pairs(units: dict[str, int]) -> list[tuple[str, str]]:
    if len(units) <= _ALL_PAIRS:
        return list(combinations(units, 2))
    largest = max(units, key=units.__getitem__)
    return [(name, largest) for name in units if name != largest]
