"""The figure that a claim gets unasked: its worst scenario in detail, beside the distances of the others.

`default_data` chooses among the `PANELS` by what was measured, and the layout of `composing` draws them.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from buffetlab.base.errors import counted
from buffetlab.engine.claims.claim import Claim
from buffetlab.engine.judging import records
from buffetlab.engine.rule import SEVERITY
from buffetlab.plots import panels
from buffetlab.report import drawing
from buffetlab.report.composing import Drawing, Layout, Panel, headed, lettered
from buffetlab.report.declarations import Plot, StudyResults
from buffetlab.report.text import at, literal

type Shown = tuple[str, pd.DataFrame]
EVIDENCE = ["scenario", "label", "measure", "n", "replicates", "estimate", "error", "target"]
EVIDENCE += ["distance", "lower", "upper", "tolerance"]
MOST_ROWS, MOST_LINES = 9, 3
MOST_PARTS = 7
# In characters. A longer one would swamp the caption.
LONGEST_STATEMENT = 200
SCORES = r"The score of $x$ is $\Phi^{-1}(F(x))$, where $F$ is the limit's distribution function."


def default_plot(name: str, claim: Claim) -> Plot:
    return Plot(name, [claim.name], partial(_caption, claim), partial(default_data, claim.name), LAYOUT.draw)


def is_default(data: pd.DataFrame) -> bool:
    return list(data.columns[:2]) == ["panel", "shows"] and set(data.shows) <= PANELS.keys()


def _caption(claim: Claim, data: pd.DataFrame) -> str:
    source = f" ({claim.source})" if claim.source else ""
    words = [
        f"{claim.title or literal(claim.name)}{source}.",
        f"{claim.statement.rstrip('.')}." if 0 < len(claim.statement) <= LONGEST_STATEMENT else "",
        SCORES if (data.shows == "quantiles").any() else "",
    ]
    closing = "Bars are 99% bounds, and grey is within tolerance."
    return LAYOUT.caption(data, " ".join(filter(None, words)), closing)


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
    heading = [*results.phrases[scenario], *([f"for {part}"] if part and panels else [])]
    panels += [] if alone else [("parts", _parts(here))]
    return lettered(
        (shows, headed(table.assign(claim=claim), heading)) for shows, table in panels if len(table)
    )


def _worst(claim: str, rows: pd.DataFrame, results: StudyResults) -> tuple[str, str]:
    """Inside the hypotheses and not known to be open, if it can be. Of equal verdicts, the first."""
    judged = rows.drop_duplicates("scenario")
    ranks = [
        (pd.isna(row.outside), pd.isna(row.known_open), SEVERITY.index(row.verdict))
        for row in records(judged)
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
        cells = limits.query("quantity == 'KS' and given_cell != '' and n == n.max()")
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
        yield "cells", _largest(cells.assign(measure=cells.given_cell))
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


# The panels.

LONGEST_TICK = 16
IN_TOLERANCES = "distance / tolerance"
SMALL_ERROR = 0.002
OTHERS: dict[str, Any] = {"color": drawing.COVERS, "linewidth": 0.6, "linestyle": "-", "zorder": 1}


def _histogram(axes: Axes, rows: pd.DataFrame) -> None:
    drawing.histogram(axes, rows, None)
    axes.set(xlabel="score", ylabel="density")


def _distances(axes: Axes, rows: pd.DataFrame, name: str) -> None:
    own = rows.scenario == rows.scenario.iloc[0]
    if others := [line for _, line in rows[~own].groupby("scenario", sort=False)]:
        n, distance = (np.concatenate([[*line[key], np.nan] for line in others]) for key in ("n", "distance"))
        axes.plot(n, distance, **OTHERS, label=counted(len(others), "other scenario"))
    drawing.distances(axes, rows[own], "measure", name, first=1, spanning=rows)


def _in_tolerances(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(
        **{key: rows[key] / rows.tolerance for key in ("distance", "lower", "upper", "tolerance")}
    )


def _against_n(axes: Axes, rows: pd.DataFrame, first: int) -> None:
    drawing.distances(axes, _in_tolerances(rows), "measure", IN_TOLERANCES, first=first)


def _listed(axes: Axes, rows: pd.DataFrame, name: str = IN_TOLERANCES) -> None:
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


def _errors(axes: Axes, rows: pd.DataFrame) -> None:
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


def _coverage(axes: Axes, rows: pd.DataFrame) -> None:
    drawing.estimates(axes, rows.assign(measure=rows.target.map("level {:g}".format)), "measure")


def _intervals(axes: Axes, rows: pd.DataFrame) -> None:
    drawing.zip_plot(axes, rows)
    axes.set_xlabel(f"{100 * rows.level.iloc[0]:g}% interval less its target")


def _cdf_gap(axes: Axes, rows: pd.DataFrame) -> None:
    for index, (_, line) in enumerate(rows.groupby("n")):
        axes.plot(line.level, line.gap, **panels.series(index, marker=""), label=at(line.n.iloc[0]))
    axes.axhline(0, **panels.guide(linewidth=0.4))
    axes.set(xlabel="probability under the exact law", ylabel="simulated less exact", xlim=(0, 1))
    axes.locator_params(nbins=5)


def _quantiles(axes: Axes, rows: pd.DataFrame) -> None:
    drawing.qq(axes, rows)
    axes.set_ylabel("quantile of the scores")


def _panel(title: str, draw: Drawing, says: str) -> tuple[int, Panel]:
    """All stand in one row, which is broken to fit. `default_data` finds their rows together."""
    return 0, Panel(title, lambda results: pd.DataFrame(), draw, says)


# `first` keeps the lines of one legend apart.
PANELS = {
    "quantiles": _panel("{n}", _quantiles, "The quantiles of the scores against those of $N(0, 1)$."),
    "standardised quantiles": _panel(
        "Standardised, {n}", _quantiles, "The same after standardising by the exact mean and variance."
    ),
    "histogram": _panel("{n}", _histogram, "Histogram of the scores."),
    "KS": _panel(
        "Distance from the limit",
        partial(_distances, name="KS distance"),
        "The Kolmogorov-Smirnov (KS) distance from the limit.",
    ),
    "scores": _panel(
        "Mean and variance",
        partial(_against_n, first=3),
        r"How far the mean and variance of the scores, cut at $\pm 4$, are from 0 and 1.",
    ),
    "cells": _panel(
        "Stability, {n}",
        partial(_listed, name="KS distance"),
        "The KS distance within each cell of the early events: stability needs all to vanish. Of more"
        f" than {MOST_ROWS} cells, the worst are shown.",
    ),
    "errors": _panel(
        "Spread of the error",
        _errors,
        "Quantiles of the error, which is the statistic less its limit, over its scale.",
    ),
    "error": _panel(
        "Distance from the limit",
        partial(_distances, name="mean error"),
        r"The mean of $\min(|\mathrm{error}|, 1)$, which must tend to 0.",
    ),
    "later error": _panel(
        "Distance from the limit",
        partial(_distances, name="mean worst later error"),
        r"The mean of $\min(|\mathrm{error}|, 1)$ for the worst error from $n$ on.",
    ),
    "coverage": _panel("Coverage", _coverage, "The share of intervals that cover, for each nominal level."),
    "intervals": _panel(
        "Intervals, {n}",
        _intervals,
        "Zip plot: 100 intervals at even ranks of how far they are off. If the level is right, the "
        "misses start at the dashed line.",
    ),
    "cdf gap": _panel(
        "Distribution functions",
        _cdf_gap,
        "The distribution function of the probability transform, less the uniform one.",
    ),
    "exact": _panel(
        "Against exact values", partial(_against_n, first=3), "How far each measure is from its exact value."
    ),
    "exact at one n": _panel(
        "Against exact values, {n}", _listed, "How far each measure is from its exact value."
    ),
    "parts": _panel(
        "Each part",
        _listed,
        f"The worst measure of each part of the claim, at its largest $n$. Of more than {MOST_PARTS} "
        "parts, the worst are shown.",
    ),
}
LAYOUT = Layout(PANELS)
