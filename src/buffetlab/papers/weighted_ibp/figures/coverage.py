"""Whether intervals cover: as n grows, one by one, on an empty buffet, in the fit, and over β and r."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import ListedColormap
lazy from matplotlib.figure import Figure
lazy from matplotlib.patches import Patch

import buffetlab as bl
from buffetlab.engine.judging import records
from buffetlab.papers.weighted_ibp.figures import common
from buffetlab.papers.weighted_ibp.figures.common import BERTI, GREY, commonest, composed
from buffetlab.papers.weighted_ibp.figures.shapes import before_and_after
from buffetlab.plots import panels
from buffetlab.report import drawing
from buffetlab.report.composing import ALONE, Choice, Panel, at_rungs, joined, with_numbers
from buffetlab.report.text import at, number

INTERVAL = rf"the interval $\bar K_n \pm u\,\hat\sigma_n / \sqrt{{n}}$ for $Z$ of Section 5.1 of {BERTI}"
_BARS = f"Bars are 99% intervals. {GREY}"


def _unit(table: pd.DataFrame) -> pd.Series:
    return table.constant.eq(True) & (table.r == 1)


_WEIGHTED = Choice("interval-coverage", "weighted-interval", lambda table: table.inside & ~_unit(table))
_UNWEIGHTED = Choice("interval-coverage", "unweighted-interval", _unit)
_PAST = Choice("interval-coverage", "biased-interval", lambda table: ~table.inside)
_CORRECTED = Choice("interval-corrected", "biased-interval")
_CASES = (
    ("Theorem 8", _UNWEIGHTED, ""),
    ("Theorem 8", _WEIGHTED, ""),
    ("Past Theorem 8", _PAST, "Outside the hypotheses of their Theorem 8."),
    ("Corrected", _CORRECTED, r"The interval with the estimated bias of $\bar K_n$ subtracted."),
)


def _levels(axes: Axes, rows: pd.DataFrame) -> None:
    drawing.estimates(axes, rows.assign(level=rows.target.map("level {:g}".format)), "level")


COVERAGE_BY_N = composed(
    "coverage-by-n",
    ["interval-coverage", "interval-corrected"],
    f"Coverage of {INTERVAL}, as $n$ grows. {common.MEAN}.",
    [Panel(title, choice.evidence("coverage"), _levels, says) for title, choice, says in _CASES],
    closing=f"{common.HORIZON} {_BARS}",
    height=2.2,
)


def _zip(axes: Axes, rows: pd.DataFrame) -> None:
    drawing.zip_plot(axes, rows)
    axes.set_xlabel(r"$\sqrt{n}\,(\mathrm{interval} - Z)$")


COVERAGE_ZIP = composed(
    "coverage-zip",
    ["interval-coverage", "interval-corrected"],
    f"Zip plots of {INTERVAL}, at the level 95%. {common.MEAN}. The intervals are ranked by how many "
    "standard errors they are off, and drawn at even steps of that rank. If the level is right, the misses "
    "start at the dashed line and fall on both sides alike.",
    [Panel(title + ", {n}", choice.curves("intervals"), _zip, says) for title, choice, says in _CASES[1:]],
    closing=common.HORIZON,
    height=2.5,
)


def _still_empty(axes: Axes, rows: pd.DataFrame) -> None:
    reach = drawing.Z_99 * np.sqrt(rows.share * (1 - rows.share) / rows.replicates)
    axes.plot(rows.n, rows.exact, "-", color="C3", label="exact chance")
    axes.vlines(rows.n, rows.share - reach, rows.share + reach, color="C0", linewidth=0.5)
    axes.plot(rows.n, rows.share, "D", color="C0", label="simulated share")
    axes.axhline(0, **panels.guide(linestyle="--"), label="if $Q > Z^2$ a.s.")
    common.against_n(axes, rows, "$P(L_n = 0)$")


def _both_coverages(axes: Axes, rows: pd.DataFrame) -> None:
    rows = rows[rows.target == rows.target.min()]
    lines = np.where(rows.claim == "interval-coverage", "coverage, all paths", "coverage, given $L_n > 0$")
    drawing.estimates(axes, rows.assign(line=lines), "line", f"coverage, level {rows.target.iloc[0]:g}")


_EMPTY = Choice("empty-buffet", "empty-buffet")
_REPAIRED = Choice("interval-repaired", "empty-buffet")

EMPTY_BUFFET = composed(
    "empty-buffet",
    ["empty-buffet", "interval-repaired"],
    r"For $\beta < 0$ a buffet can stay empty for ever, against the clause $Q > Z^2$ a.s. of Theorem 8 of "
    f"{BERTI}. {common.DISHES}; {common.MEAN}; $Q$ is the limit of the mean square.",
    [
        Panel(
            "Empty buffets",
            _EMPTY.curves("empty"),
            _still_empty,
            "The share of buffets that are still empty.",
        ),
        Panel(
            "The error, {n}",
            joined(common.last_histogram(_EMPTY), _EMPTY.curves("all paths")),
            partial(
                before_and_after,
                statistic=common.ERROR_OF_MEAN,
                names=("error, all paths", "error, given $L_n > 0$"),
            ),
            r"On those paths $\hat\sigma_n = 0$, which puts an atom, drawn at 0, in the law of the "
            "studentised error.",
        ),
        Panel(
            "The interval",
            joined(
                _REPAIRED.evidence("coverage", claim="interval-coverage"),
                _REPAIRED.evidence("coverage"),
            ),
            _both_coverages,
            r"There the interval $\bar K_n \pm u\,\hat\sigma_n / \sqrt{n}$ always covers, so it has its "
            "level only given that some dish is tried.",
        ),
    ],
    closing=_BARS,
    height=2.0,
)


def _rates(axes: Axes, rows: pd.DataFrame) -> None:
    parts = list(rows.part.unique())
    lines = rows.groupby(["legend", "n"], sort=False)
    for index, ((label, _), some) in enumerate(lines):
        y = some.part.map(parts.index) + 0.6 * ((index + 0.5) / len(lines) - 0.5)
        style, reach = panels.series(index, linestyle=""), drawing.Z_99 * some.error
        axes.hlines(y, some.estimate - reach, some.estimate + reach, color=style["color"], linewidth=0.6)
        axes.plot(some.estimate, y, **style, label=f"{label}, " * (label != ALONE) + at(some.n.iloc[0]))
    drawing.tolerance(axes, rows.tolerance.max(), rows.target.iloc[0], "x")
    axes.axvline(rows.target.iloc[0], **panels.guide(linewidth=0.4))
    common.name_strips(axes, [_FITTED.get(part, part) for part in parts])
    axes.set_xlabel("share that cover, or accept")
    axes.locator_params(axis="x", nbins=5)


_FITTED = {
    "β": r"Interval for $\beta$",
    "Z": "Interval for $Z$",
    "the forecast": "Forecast",
    "the test of β": r"Test of $\beta$",
}

FIT_CALIBRATION = composed(
    "fit-calibration",
    ["fit-calibration"],
    r"Calibration of buffetlab's fit on data from the weighted Indian buffet, with $\alpha$, $\beta$ and "
    r"$c$ all estimated from $n$ units: how often its 95% intervals cover $\beta$, the long-run mean number "
    "$Z$ of features per unit, and the new features in $4n$ more units; and how often its 5% test accepts "
    rf"the true $\beta$. {_BARS}",
    [Panel("", at_rungs(Choice("fit-calibration", most=3).evidence("coverage"), 2), _rates)],
)


# The coverage of both intervals over β and the mean weight, with the verdict in each cell.

LEVEL = 0.95
INTERVALS = {"interval-coverage": "Section 5.1", "interval-corrected": "Corrected"}
SIDES = {-1: "$r < 1$", 0: "$r = 1$", 1: "$r > 1$"}
SHADES = (panels.SHADE["color"], "#f7d9a8", "#e08d55", drawing.MISSES)
WIDER_GAPS = (0.05, 0.25)
COLUMNS = "claim scenario label weights alpha c beta r side covers n replicates"
COLUMNS += " coverage error tolerance verdict outside"


def _cells(results: bl.StudyResults) -> pd.DataFrame | None:
    """By kind of weight, β and side of r = 1, the scenario with most intervals, and r farthest from 1."""
    rows = pd.concat([results.measured(claim, f"coverage {LEVEL}") for claim in INTERVALS])
    rows = rows[rows.n == rows.groupby("scenario").n.transform("max")]
    if rows.empty:
        return None
    rows = with_numbers(rows)
    counts = rows.groupby("scenario").claim.transform("nunique")
    rows = commonest(rows[counts == counts.max()], *common.BUFFET)
    # A panel has one target.
    rows = pd.concat([commonest(some, "target_scenario") for _, some in rows.groupby("constant")])
    false_as_printed = rows.erratum.notna() & (rows.verdict == "contradicted")
    rows = rows.assign(
        side=np.sign((rows.r - 1).round(5)),
        gap=(rows.r - 1).abs(),
        weights=np.where(rows.constant.eq(True), "equal", "varying"),
        verdict=rows.verdict.mask(false_as_printed, "erratum"),
        covers=rows.target_scenario,
        coverage=rows.estimate,
    )
    ranked = rows.sort_values(["gap", "n", "replicates"], ascending=False, kind="stable")
    chosen = ranked.drop_duplicates(["weights", "beta", "side"]).scenario
    rows = rows[rows.scenario.isin(chosen)].sort_values(["weights", "claim"], ascending=[True, False])
    return rows[COLUMNS.split()]


def _share(coverage: float) -> str:
    return "none" if coverage == 0 else "< 0.001" if coverage < 0.0005 else f"{coverage:.3f}"


def _panel(axes: Axes, rows: pd.DataFrame, betas: list[float], gaps: list[float]) -> None:
    sides = sorted(rows.side.unique())
    shades = np.full((len(betas), len(sides)), np.nan)
    for cell in records(rows):
        x, y = sides.index(cell.side), betas.index(cell.beta)
        shades[y, x] = shade = np.searchsorted(gaps, abs(cell.coverage - LEVEL))
        style: dict[str, Any] = {
            "ha": "center",
            "color": "white" if shade == 3 else "black",
            "in_layout": False,
        }
        axes.text(x, y - 0.13, _share(cell.coverage) + "†" * pd.notna(cell.outside), **style)
        for drop, words in ((0.12, at(cell.n)), (0.37, cell.verdict)):
            axes.text(x, y + drop, words, fontsize=6.3 * panels.font_scale(), **style)
    corners = (np.arange(len(values) + 1) - 0.5 for values in (sides, betas))
    colours = ListedColormap(SHADES)
    axes.pcolormesh(*corners, shades, cmap=colours, vmin=-0.5, vmax=3.5, edgecolors="white", linewidth=0.8)
    axes.set_xticks(range(len(sides)), [SIDES[side] for side in sides])
    axes.set_ylim(len(betas) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    first = rows.iloc[0]
    drawing.title(axes, f"{INTERVALS[first.claim]}\n{first.weights} weights\nfor {first.covers}")


def _draw(data: pd.DataFrame) -> Figure:
    groups = [rows for _, rows in data.groupby(["weights", "claim"], sort=False)]
    betas = sorted(data.beta.unique())
    lines = 2 if len(groups) == 4 and panels.page_width() < 6 else 1
    height = 0.45 + lines * (0.75 + 0.45 * len(betas))
    figure, every = panels.panels(len(groups) // lines, lines, height, sharey=True)
    gaps = [max(gap, data.tolerance.max()) for gap in (0, *WIDER_GAPS)]
    for axes, rows in zip(every, groups, strict=True):
        _panel(axes, rows, betas, gaps)
    every[0].set_yticks(range(len(betas)), [rf"$\beta = {beta:g}$" for beta in betas])
    names = [f"{drawing.WITHIN} ({gaps[0]:g})", *(f"within {gap:g}" for gap in gaps[1:]), "further off"]
    keys = [Patch(facecolor=shade) for shade in SHADES]
    if data.outside.notna().any():
        keys, names = [*keys, Patch(visible=False)], [*names, "† outside the hypotheses"]
    figure.legend(
        keys,
        names,
        loc="outside lower center",
        ncols=5 if figure.get_figwidth() > 6 * panels.font_scale() else 2,
    )
    return figure


def _caption(data: pd.DataFrame) -> str:
    means = ", ".join(number(r) for r in sorted(set(data.r[data.side != 0])))
    return (
        f"Coverage at the level {LEVEL:.0%} of {INTERVAL}, and of the interval that subtracts the estimated "
        rf"bias of $\bar K_n$ and knows $\beta$. {common.MEAN}. Here $\alpha = {data.alpha.iloc[0]:g}$ and "
        f"$c = {data.c.iloc[0]:g}$, and $r$ is the mean weight{f' (besides 1: {means})' if means else ''}. "
        r"Each heading says what its intervals cover; one for $E(Z \mid F_m)$ is narrowed to match. A "
        "cell's number and colour are its coverage at that $n$ (“none” if no interval covered), and its "
        "word is the verdict on the limit, which exact moments can support while the coverage is still "
        r"off. For $\beta < 0$ the first interval counts all paths, on which it is false as printed (the "
        "erratum), and the second those with a dish. Standard errors are at most "
        f"{number(data.error.max(), 1)}, from {data.replicates.min():,.0f} replicates or more."
    )


COVERAGE_MAP = bl.Plot("coverage-map", list(INTERVALS)[::-1], _caption, _cells, _draw)
