"""The figure that a claim gets unasked."""

from collections.abc import Callable, Iterator
from functools import partial
from math import ceil
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from buffetlab.base.errors import counted
from buffetlab.engine.claims.claim import Claim
from buffetlab.engine.rule import SEVERITY
from buffetlab.plots import panels
from buffetlab.report import drawing
from buffetlab.report.declarations import Plot, StudyResults
from buffetlab.report.text import at, literal

# The numbers and caption of the figure that a claim gets unasked.
#
# It shows the claim's worst scenario in detail. Each row names its `panel` by letter, and what that `shows`.

type Shown = tuple[str, pd.DataFrame]
EVIDENCE = ["scenario", "label", "measure", "n", "replicates", "estimate", "error", "target"]
EVIDENCE += ["distance", "lower", "upper", "tolerance"]
MOST_ROWS, MOST_LINES = 9, 3
MOST_PARTS = 7
# In characters. A longer one would swamp the caption.
LONGEST_STATEMENT = 200
SENTENCES = {
    "quantiles": "The quantiles of the scores against those of $N(0, 1)$.",
    "standardised quantiles": "The same after standardising by the exact mean and variance.",
    "histogram": "Histogram of the scores at {n}.",
    "KS": "The Kolmogorov-Smirnov (KS) distance from the limit.",
    "scores": "How far the scores' mean and variance are from 0 and 1.",
    "cells": "The KS distance at {n} within each cell of the early events: stability needs all to vanish. "
    f"Of more than {MOST_ROWS} cells, the worst are shown.",
    "errors": "Quantiles of the error, which is the statistic less its limit, over its scale.",
    "error": r"The mean of $\min(|\mathrm{error}|, 1)$, which must tend to 0.",
    "later error": r"The mean of $\min(|\mathrm{error}|, 1)$ for the worst error from $n$ on.",
    "coverage": "The share of intervals that cover, for each nominal level.",
    "intervals": "Zip plot at {n}: 100 intervals at even ranks of how far they are off. "
    "If the level is right, the misses start at the dashed line.",
    "cdf gap": "The distribution function of the probability transform, less the uniform one.",
    "exact": "How far each measure is from its exact value.",
    "exact at one n": "How far each measure is from its exact value at {n}.",
    "parts": "The worst measure of each part of the claim, at its largest $n$. "
    f"Of more than {MOST_PARTS} parts, the worst are shown.",
}


def default_data(claim: str, results: StudyResults) -> pd.DataFrame | None:
    rows = results.measured(claim)
    rows = rows[(rows.kind != "note") & (rows.tolerance > 0)]
    if rows.empty:
        return None
    rows = rows.assign(excess=rows.upper / rows.tolerance)
    scenario, part = _worst(claim, rows, results)
    here = rows[rows.scenario == scenario]
    own = here[here.part == part].assign(measure=lambda table: table.name)
    others = rows[(rows.scenario != scenario) & (rows.part == part) & rows.outside.isna()]
    alone = here.part.nunique() == 1
    panels = list(_shown(own, others.assign(measure=others.name), alone, results))
    part = part if panels else ""
    panels += [] if alone else [("parts", _parts(here))]
    tables = [
        table.assign(panel=letter, shows=shows, claim=claim, part=part)
        for letter, (shows, table) in zip(ascii_lowercase, [p for p in panels if len(p[1])], strict=False)
    ]
    data, first = pd.concat(tables, ignore_index=True), ["panel", "shows", "claim", "part"]
    return data[[*first, *data.columns.drop(first)]]


def default_caption(claim: Claim, data: pd.DataFrame) -> str:
    first = data.iloc[0]
    source = f" ({claim.source})" if claim.source else ""
    words = [
        f"{claim.title or literal(claim.name)}{source}.",
        f"{claim.statement.rstrip('.')}." if 0 < len(claim.statement) <= LONGEST_STATEMENT else "",
    ]
    replicates = f"{data.replicates[data.scenario == first.scenario].max():,.0f} replicates"
    words.append(f"From {replicates}" + (f" with {heading(data)}." if heading(data) else "."))
    if (data.shows == "quantiles").any():
        words.append(
            r"The score of $x$ is $\Phi^{-1}(F(x))$, where $F$ is the limit's distribution function."
        )
    for shows, rows in data.drop_duplicates("panel").groupby("shows", sort=False):
        sentence = SENTENCES[str(shows)].replace("{n}", at(rows.n.iloc[0]))
        words.append(f"({', '.join(rows.panel)}) {sentence}" if data.panel.nunique() > 1 else sentence)
    return " ".join([*filter(None, words), "Bars are 99% bounds, and grey is within tolerance."])


def heading(data: pd.DataFrame) -> str:
    """The scenario and the part that are shown in detail. A scenario with no label needs none."""
    first = data.iloc[0]
    label = "" if first.label == literal(first.scenario) else str(first.label)
    return "; ".join(filter(None, [label, str(first.part) if pd.notna(first.part) else ""]))


def _worst(claim: str, rows: pd.DataFrame, results: StudyResults) -> tuple[str, str]:
    """Inside the hypotheses if it can be. Of equal verdicts, the first scenario in the config."""
    judged = rows.drop_duplicates("scenario")
    ranks = [
        (pd.isna(row.outside), SEVERITY.index(row.verdict) if row.verdict in SEVERITY else -1)
        for row in judged.itertuples()
    ]
    scenario = judged.scenario.iloc[ranks.index(max(ranks))]
    verdicts, here = results.tables.verdicts, rows[rows.scenario == scenario]
    deciding = verdicts.measure[(verdicts.claim == claim) & (verdicts.scenario == scenario)].head(1)
    return scenario, [*here.part[here.measure.isin(deciding)], here.part.iloc[0]][0]


def _shown(own: pd.DataFrame, others: pd.DataFrame, alone: bool, results: StudyResults) -> Iterator[Shown]:
    """Those of one part in one scenario. It is `alone` if the claim has no other part."""
    claim, where, part = own.claim.iloc[0], [own.scenario.iloc[0]], own.part.iloc[0]
    curves = results.curves(claim, scenarios=where, part=part)
    limits, exact = own[own.kind == "limit"], own[own.kind.isin(["exact", "samples"])]

    def curve(name: str, *columns: str) -> pd.DataFrame:
        return curves[curves.curve == name][["scenario", "label", "n", *columns]]

    def beside_others(*names: str) -> pd.DataFrame:
        return pd.concat([own[own.name.isin(names)], others[others.name == names[0]]])[EVIDENCE]

    kinds = set(curves.curve)
    if "quantiles" in kinds and len(quantiles := results.quantiles(claim, where, part)):
        histogram = curve("histogram", "scale", "edge", "density").query(
            "scale == 'statistic' and n == n.max()"
        )
        cells = limits[limits.name.str.startswith("KS | ") & (limits.n == limits.n.max())]
        shaped = quantiles.query("scale == 'standardised' and n == n.max()")
        rungs = sorted(set(quantiles.n))
        # Three rungs where that fills the last row of panels.
        shown = rungs[-1:] if len(cells) and len(shaped) else [rungs[0], rungs[-1]]
        shown += [] if len(cells) or len(shaped) else [rungs[len(rungs) // 2]]
        for n in sorted(set(shown)):
            yield (
                "quantiles",
                quantiles[(quantiles.scale == "statistic") & (quantiles.n == n)][drawing.QQ_COLUMNS],
            )
        yield "standardised quantiles", shaped[drawing.QQ_COLUMNS]
        if alone:
            yield "histogram", histogram
        yield "KS", beside_others("KS", "standardised KS")
        yield "scores", limits[limits.name.isin(["mean", "variance"])][EVIDENCE]
        yield "cells", _largest(cells.assign(measure=cells.name.str.removeprefix("KS | ")))
        return
    if "errors" in kinds and len(limits):
        name = limits.name.iloc[0]
        yield "errors", curve("errors", "level", "error")
        yield "error" if name == "error" else "later error", beside_others(name)
    elif "intervals" in kinds and len(limits):
        yield "coverage", limits[EVIDENCE]
        yield "intervals", curve("intervals", "level", "rank", "low", "high")
    elif "cdf gap" in kinds:
        gaps = curve("cdf gap", "level", "gap")
        rungs = sorted(set(gaps.n))
        yield "cdf gap", gaps[gaps.n.isin([rungs[0], *rungs[1 - MOST_LINES :]])]
    if own.route.iloc[0] == "samples" or (limits.empty and alone):
        rows = exact if len(exact) else own
        yield ("exact", rows[EVIDENCE]) if rows.n.nunique() > 1 else ("exact at one n", _largest(rows))


def _parts(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows[rows.kind.isin(["limit", "exact"])]
    last = rows[rows.n == rows.groupby("part").n.transform("max")]
    worst = last.sort_values("excess", ascending=False, kind="stable").drop_duplicates("part")
    return _largest(worst.assign(measure=worst.part), MOST_PARTS)


def _largest(rows: pd.DataFrame, most: int = MOST_ROWS) -> pd.DataFrame:
    return rows.nlargest(most, "excess").sort_index()[EVIDENCE]


# The figure that a claim gets unasked, drawn from the rows of `default_data`.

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
