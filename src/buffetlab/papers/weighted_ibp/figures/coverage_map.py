"""The coverage of both intervals over β and the mean weight, with the verdict in each cell."""

from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import ListedColormap
lazy from matplotlib.figure import Figure
lazy from matplotlib.patches import Patch

import buffetlab as bl
from buffetlab.papers.choosing import commonest, with_numbers
from buffetlab.papers.weighted_ibp.figures import common
from buffetlab.papers.weighted_ibp.figures.coverage import INTERVAL
from buffetlab.plots import panels
from buffetlab.report import drawing
from buffetlab.report.text import at, number
from buffetlab.study.tables import records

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
    rows = with_numbers(rows, "alpha", "beta", "c", "r")
    counts = rows.groupby("scenario").claim.transform("nunique")
    rows = commonest(rows[counts == counts.max()], *common.BUFFET)
    # A panel has one target.
    rows = pd.concat([commonest(some, "target_scenario") for _, some in rows.groupby("constant")])
    false_as_printed = rows.erratum.notna() & (rows.verdict == "contradicted")
    rows = rows.assign(
        side=np.sign((rows.r - 1).round(5)),
        gap=(rows.r - 1).abs(),
        weights=np.where(rows.constant.astype(str) == "True", "equal", "varying"),
        verdict=rows.verdict.mask(false_as_printed, "erratum"),
        covers=rows.target_scenario,
        coverage=rows.estimate,
    )
    ranked = rows.sort_values(["gap", "n", "replicates"], ascending=False, kind="stable")
    chosen = ranked.drop_duplicates(["weights", "beta", "side"]).scenario
    return rows[rows.scenario.isin(chosen)].sort_values(["weights", "claim"], ascending=[True, False])[
        COLUMNS.split()
    ]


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
