"""A fit's results as JSON, as tables and as the files of `fit --out`."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd

from buffetlab.base.writing import Outputs, csv_text, write_text
from buffetlab.numerics.parallel import progress_bar
from buffetlab.summaries.fit import Results
from buffetlab.summaries.groups import DIFFERENCE_COLUMNS, RICHNESS_COLUMNS
lazy from buffetlab.inference.features.plots import draw_fit, draw_groups

type Panels = Mapping[str, tuple[Any, ...]]

CURVE_COLUMNS = ("units", "kind", "features", "low", "high", "coverage", "in_order", "model")
_PLOTS = ("fit.pdf", "fit.png")
_FILES = ("report.txt", "report.json", "curve.csv", *_PLOTS)
_GROUP_FILES = ("group-curves.csv", "group-richness.csv", "group-differences.csv", "groups.pdf", "groups.png")


def strict(value: Any) -> Any:
    """Plain data for strict JSON: a number that is not finite becomes None."""
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def json_text(results: Results) -> str:
    return json.dumps(results, indent=2, allow_nan=False)


def as_frame(rows: Sequence[Results], columns: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(columns))


def checked_outputs(folder: Path, groups: Iterable[str], inputs: Sequence[Path], force: bool) -> Outputs:
    """Raises an InputError if the report on these groups would replace a user's file."""
    outputs, places = Outputs(folder, "fit", force, inputs), _group_folders(groups)
    plots = [place / name for place in places for name in _PLOTS]
    outputs.check([*_FILES, *(_GROUP_FILES if places else ()), *plots])
    return outputs


def save_plots(panels: Panels, folder: Path, force: bool) -> None:
    outputs = Outputs(folder, "fit", force, ())
    outputs.check(_PLOTS)
    with outputs.writing(complete=False) as scratch:
        draw_fit(panels, scratch)


def save_report(
    outputs: Outputs, text: str, results: Results, pooled: Panels, groups: Mapping[str, Panels | None]
) -> None:
    """`results` is the JSON object. A group that could not be fitted has None for its panels."""
    with outputs.writing() as scratch:
        write_text(scratch / "report.txt", text + "\n")
        write_text(scratch / "report.json", json_text(results) + "\n")
        tables = {"curve": as_frame(results["curve"], CURVE_COLUMNS)}
        draw_fit(pooled, scratch)
        if groups:
            comparison = results["comparison"]
            rows = [
                {"group": name} | row
                for name, own in results["groups"].items()
                for row in own.get("curve", ())
            ]
            tables["group-curves"] = as_frame(rows, ("group", *CURVE_COLUMNS))
            tables["group-richness"] = as_frame(comparison["richness"], RICHNESS_COLUMNS)
            tables["group-differences"] = as_frame(comparison["differences"], DIFFERENCE_COLUMNS)
            draw_groups(tables["group-curves"], comparison, scratch)
        for name, table in tables.items():
            write_text(scratch / f"{name}.csv", csv_text(table, float_format="%.10g"))
        with progress_bar(len(groups), "drawing groups") as bar:
            for place, panels in zip(_group_folders(groups), groups.values(), strict=True):
                if panels:
                    draw_fit(panels, scratch / place)
                bar.update()


def _group_folders(groups: Iterable[str]) -> list[Path]:
    # The number keeps apart names that differ only in what a path cannot hold.
    labels = (f"{number}-{name[:40]}" for number, name in enumerate(groups, 1))
    return [Path("groups", re.sub(r"[^A-Za-z0-9]+", "-", label).strip("-")) for label in labels]
