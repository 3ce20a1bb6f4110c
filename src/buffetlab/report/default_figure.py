"""The figure that a claim gets unasked, drawn from the rows of `default_data`."""

from collections.abc import Callable
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from buffetlab.base.errors import counted
from buffetlab.claims.base import Claim
from buffetlab.plots import panels
from buffetlab.report import drawing
from buffetlab.report.declarations import Plot
from buffetlab.report.default_data import default_caption, default_data, heading
from buffetlab.report.text import at

# In inches: the least width in which a panel's labels fit, and a row's height.
NARROWEST, ROW = 1.65, 1.95
LONGEST_TICK = 16
IN_TOLERANCES = "distance / tolerance"
SMALL_ERROR = 0.002
OTHERS: dict[str, Any] = {"color": drawing.COVERS, "linewidth": 0.6, "linestyle": "-", "zorder": 1}


def default_plot(name: str, claim: Claim) -> Plot:
    return Plot(name, [claim.name], partial(default_caption, claim), partial(default_data, claim.name), draw)


def is_default(data: pd.DataFrame) -> bool:
    return list(data.columns[:4]) == ["panel", "shows", "claim", "part"]


def draw(data: pd.DataFrame) -> Figure:
    groups = [rows for _, rows in data.groupby("panel")]
    fitting = max(1, min(3, int(panels.page_width() / NARROWEST)))
    height = ceil(len(groups) / fitting)
    figure, every = panels.panels(ceil(len(groups) / height), height, ROW * height + 0.65)
    for axes in every[len(groups) :]:
        axes.remove()
    for axes, rows in zip(every, groups, strict=False):
        drawing.title(axes, PANELS[rows.shows.iloc[0]](axes, rows))
    if words := heading(data):
        figure.suptitle(drawing.text(words), wrap="$" not in words)
    panels.shared_legend(figure)
    return figure


def _quantiles(axes: Axes, rows: pd.DataFrame, before: str = "") -> str:
    drawing.qq(axes, rows)
    axes.set_ylabel("quantile of the scores")
    return before + at(rows.n.iloc[0])


def _histogram(axes: Axes, rows: pd.DataFrame) -> str:
    drawing.histogram(axes, rows, None)
    axes.set(xlabel="score", ylabel="density")
    return at(rows.n.iloc[0])


def _distances(axes: Axes, rows: pd.DataFrame, name: str) -> str:
    own = rows.scenario == rows.scenario.iloc[0]
    if others := [line for _, line in rows[~own].groupby("scenario", sort=False)]:
        n, distance = (np.concatenate([[*line[key], np.nan] for line in others]) for key in ("n", "distance"))
        axes.plot(n, distance, **OTHERS, label=counted(len(others), "other scenario"))
    drawing.distances(axes, rows[own], "measure", name, first=1, spanning=rows)
    return "Distance from the limit"


def _in_tolerances(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(
        **{key: rows[key] / rows.tolerance for key in ("distance", "lower", "upper", "tolerance")}
    )


def _against_n(axes: Axes, rows: pd.DataFrame, title: str, first: int) -> str:
    drawing.distances(axes, _in_tolerances(rows), "measure", IN_TOLERANCES, first=first)
    return title


def _listed(axes: Axes, rows: pd.DataFrame, title: str, name: str = IN_TOLERANCES) -> str:
    rows = _in_tolerances(rows) if name == IN_TOLERANCES else rows
    places, size = np.arange(len(rows)), rows.tolerance.max()
    reach = 1.1 * max(size, *rows.upper[np.isfinite(rows.upper)], 0)
    axes.hlines(places, rows.lower.clip(upper=reach), rows.upper.clip(upper=reach), color="C1", linewidth=0.6)
    axes.plot(rows.distance, places, "o", color="C1")
    drawing.tolerance(axes, size, which="x")
    axes.set(xlim=(0, reach), ylim=(len(rows) - 0.5, -0.8), xlabel=name)
    names = list(map(str, rows.measure))
    if max(map(len, names)) <= LONGEST_TICK:
        axes.set_yticks(places, map(drawing.text, names))
    else:
        # Above its bar, a name has the panel's whole width.
        axes.set_yticks([])
        style: dict[str, Any] = {"fontsize": "small", "va": "bottom", "in_layout": False, "clip_on": True}
        for place, each in zip(places, names, strict=True):
            axes.annotate(drawing.text(each), (0, place), (3, 2), textcoords="offset points", **style)
    axes.locator_params(axis="x", nbins=3)
    return title.replace("{n}", at(rows.n.iloc[0]))


def _errors(axes: Axes, rows: pd.DataFrame) -> str:
    table = rows.drop_duplicates(["n", "level"]).pivot(index="n", columns="level", values="error")
    for low, width, label in ((0, 0.7, "middle 90%"), (1, 3.5, "middle 50%")):
        ends = table.iloc[:, low], table.iloc[:, -1 - low]
        axes.vlines(table.index, *ends, color="C2", linewidth=width, label=label)
    axes.plot(table.index, table[0.5], "_-", color="C0", linewidth=0.7, markersize=7, label="median")
    axes.axhline(0, **panels.guide(linestyle=":"))
    # An error that is always 0 would get a scale of 1e-17.
    axes.update_datalim([(table.index[0], -SMALL_ERROR), (table.index[0], SMALL_ERROR)])
    axes.autoscale_view()
    axes.set_ylabel("error")
    axes.locator_params(axis="y", nbins=5)
    drawing.n_axis(axes)
    return "Spread of the error"


def _coverage(axes: Axes, rows: pd.DataFrame) -> str:
    drawing.estimates(axes, rows.assign(measure=rows.target.map("level {:g}".format)), "measure")
    return "Coverage"


def _intervals(axes: Axes, rows: pd.DataFrame) -> str:
    drawing.zip_plot(axes, rows)
    return f"{100 * rows.level.iloc[0]:g}% intervals, {at(rows.n.iloc[0])}"


def _cdf_gap(axes: Axes, rows: pd.DataFrame) -> str:
    for index, (_, line) in enumerate(rows.groupby("n")):
        axes.plot(line.level, line.gap, **panels.series(index, marker=""), label=at(line.n.iloc[0]))
    axes.axhline(0, **panels.guide(linewidth=0.4))
    axes.set(xlabel="probability under the exact law", ylabel="simulated less exact", xlim=(0, 1))
    axes.locator_params(nbins=5)
    return "Distribution functions"


# Each draws its rows and gives the panel's title. `first` keeps the lines of one legend apart.
PANELS: dict[str, Callable[[Axes, pd.DataFrame], str]] = {
    "quantiles": _quantiles,
    "standardised quantiles": partial(_quantiles, before="Standardised, "),
    "histogram": _histogram,
    "KS": partial(_distances, name="KS distance"),
    "scores": partial(_against_n, title="Mean and variance", first=3),
    "cells": partial(_listed, title="Stability, {n}", name="KS distance"),
    "errors": _errors,
    "error": partial(_distances, name="mean error"),
    "later error": partial(_distances, name="mean worst later error"),
    "coverage": _coverage,
    "intervals": _intervals,
    "cdf gap": _cdf_gap,
    "exact": partial(_against_n, title="Against exact values", first=3),
    "exact at one n": partial(_listed, title="Against exact values"),
    "parts": partial(_listed, title="Each part"),
}
