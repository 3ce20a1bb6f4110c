"""Fitting the data in a file, group by group: what `buffetlab fit` and the study's fit rule share."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
lazy import pandas as pd

from buffetlab.base.errors import InputError
from buffetlab.base.incidence import Incidence
from buffetlab.base.writing import Outputs, csv_text, strict, write_text
from buffetlab.inference.features.fitting import fit
from buffetlab.inference.features.groups import GroupComparison, members
from buffetlab.inference.features.report import CURVE_COLUMNS, PLOTS, Report
from buffetlab.numerics.parallel import progress_bar
from buffetlab.numerics.seeds import Seed
from buffetlab.tables.presence import presence
from buffetlab.tables.reader import Reading, read_incidence
from buffetlab.tables.units import take_units
lazy from buffetlab.inference.features.plots import draw_groups

FILES = ("report.txt", "report.json", "curve.csv", *PLOTS)
_GROUP_FILES = ("group-curves.csv", "group-richness.csv", "group-differences.csv", "groups.pdf", "groups.png")


@dataclass(frozen=True)
class FileFit:
    """The report on all the units, one on each group, and the comparison of the groups."""

    pooled: Report
    groups: dict[str, Report | InputError]
    """By name: a report, or the InputError that says why the group cannot be fitted."""
    comparison: GroupComparison | None
    inputs: tuple[Path, ...]

    def text(self) -> str:
        sections = [self.pooled.text()]
        if self.comparison:
            sections.append(_titled("Groups compared", self.comparison.text()))
        for name, report in self.groups.items():
            body = f"Not fitted: {report}" if isinstance(report, InputError) else report.text()
            sections.append(_titled(f"Group {name!r}", body))
        return "\n\n".join(sections)

    def to_dict(self) -> dict[str, Any]:
        if not self.groups:
            return self.pooled.to_dict()
        groups = {
            name: {"error": str(report)} if isinstance(report, InputError) else report.to_dict()
            for name, report in self.groups.items()
        }
        comparison = self.comparison and self.comparison.to_dict()
        return self.pooled.to_dict() | {"comparison": comparison, "groups": groups}

    def json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def save(self, folder: str | Path, *, force: bool = False) -> None:
        """Write the report as text and JSON, its tables and its plots; each group's plots go under groups/.

        An earlier report is replaced. Any other file in the way is an error, unless `force` is true.
        """
        fitted = {name: report for name, report in self.groups.items() if isinstance(report, Report)}
        with _checked_outputs(Path(folder), self.groups, self.inputs, force).writing() as scratch:
            write_text(scratch / "report.txt", self.text() + "\n")
            write_text(scratch / "report.json", self.json() + "\n")
            tables = {"curve": pd.DataFrame(strict(self.pooled.curve), columns=CURVE_COLUMNS)}
            self.pooled.draw(scratch)
            if self.comparison:
                rows = [{"group": name} | row for name, report in fitted.items() for row in report.curve]
                tables["group-curves"] = pd.DataFrame(strict(rows), columns=["group", *CURVE_COLUMNS])
                tables["group-richness"] = self.comparison.richness
                tables["group-differences"] = self.comparison.differences
                draw_groups(tables["group-curves"], self.comparison, scratch)
            for name, table in tables.items():
                write_text(scratch / f"{name}.csv", csv_text(table, float_format="%.10g"))
            places = _group_folders(self.groups)
            with progress_bar(len(fitted), "drawing groups") as bar:
                for name, report in fitted.items():
                    report.draw(scratch / places[name])
                    bar.update()


def fit_file(
    path: str | Path,
    *,
    forecast: int | None = None,
    future_weight: float | None = None,
    target: int | None = None,
    beta0: float | None = None,
    level: float = 0.95,
    rng: Seed = 0,
    core: bool = True,
    robust: bool = True,
    effort: int | None = None,
    coverage: float | None = None,
    out: str | Path | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> FileFit:
    """Read a file, fit all its units and each group, and compare the groups.

    Parameters
    ----------
    path, **reading
        As for `read_incidence`.
    forecast, future_weight, target, beta0, level, rng
        As for `Fit.report`.
    core, robust
        As for `fit`.
    effort, coverage
        As for `Fit.compare_groups`.
    out, force
        What `save` will be given, so that a file in its way is found before the fit.

    Examples
    --------
    >>> fit_file("examples/aircraft.csv", forecast=365).to_dict()["units"]
    365
    """
    sources = [source for source in (path, reading.get("units")) if isinstance(source, str | PathLike)]
    inputs = tuple(Path(source).absolute() for source in sources)
    if out is not None:
        _checked_outputs(Path(out), (), inputs, force)
    data = read_incidence(path, **reading)
    rows = {} if data.groups is None else members(data.groups)
    if not rows and (effort is not None or coverage is not None):
        raise InputError("--effort and --coverage say where groups are compared, so they need --group")
    if out is not None and rows:
        _checked_outputs(Path(out), rows, inputs, force)

    whole = fit(data, core=core, robust=robust)
    is_compared = rows and not whole.withheld
    comparison = whole.compare_groups(level=level, effort=effort, coverage=coverage) if is_compared else None
    pooled = whole.report(forecast, target, beta0, level, rng, future_weight)
    groups: dict[str, Report | InputError] = {}
    with progress_bar(len(rows), "fitting groups") as bar:
        for name, own in rows.items():
            try:
                part = fit(_part(data, own), core=core, robust=robust)
                if whole.withheld:
                    # A part of a filtered table has singletons again, and would pass.
                    part.withheld = f"In the whole table, {whole.withheld}"
                groups[name] = part.report(forecast, target, beta0, level, rng, future_weight)
            except InputError as error:
                groups[name] = error
            bar.update()
    return FileFit(pooled, groups, comparison, inputs)


def _part(data: Incidence, rows: list[int]) -> Incidence:
    return presence(replace(take_units(data, np.array(rows)), groups=None, notes=()))


def _titled(title: str, body: str) -> str:
    return f"{title}\n{'=' * len(title)}\n{body}"


def _checked_outputs(folder: Path, groups: Iterable[str], inputs: Sequence[Path], force: bool) -> Outputs:
    """Raises an InputError if the report on these groups would replace a user's file."""
    outputs = Outputs(folder, "fit", force, inputs)
    plots = [place / name for place in _group_folders(groups).values() for name in PLOTS]
    outputs.check([*FILES, *(_GROUP_FILES if plots else ()), *plots])
    return outputs


def _group_folders(groups: Iterable[str]) -> dict[str, Path]:
    """The number keeps apart names that differ only in what a path cannot hold."""
    return {
        name: Path("groups", re.sub(r"[^A-Za-z0-9]+", "-", f"{number}-{name[:40]}").strip("-"))
        for number, name in enumerate(groups, 1)
    }
