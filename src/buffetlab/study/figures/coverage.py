"""Whether intervals cover: the map over β and r, the approach in n, single intervals, and the fit's own."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

import buffetlab.study.figures.labels as labels
from buffetlab.plots.panels import SHADE, guide, log_axis, panels, series, shared_legend, title
from buffetlab.study.figures.picking import commonest, inside, matching, one_per, random_weights, unit_weights
from buffetlab.study.figures.plate import plate
from buffetlab.study.results import Results

LEVEL, QUANTILE = 0.95, 1.96
INTERVALS = {"interval-coverage": "The paper's interval", "interval-corrected": "Corrected"}
SIDES = {-1: "$r < 1$", 0: "$r = 1$", 1: "$r > 1$"}
SHADES = ("#f4f7fa", "#f7d9a8", "#d9793f", "#5c1a1b")
WIDER_GAPS = (0.05, 0.25)


def _map_cells(results: Results) -> pd.DataFrame:
    """By kind of weight, β and side of r = 1, the scenario with both intervals and r farthest from 1."""
    paper, ours = (results.measured(claim, f"coverage {LEVEL}") for claim in INTERVALS)
    rows = commonest(pd.concat([matching(paper, ours), matching(ours, paper)]), "alpha", "c")
    # The largest n that half of them have.
    having = rows.groupby("n").scenario.nunique()
    rows = rows[rows.n == having.index[2 * having >= having.max()].max()]
    rows = rows.assign(side=np.sign((rows.r - 1).round(5)), gap=(rows.r - 1).abs())
    ranked = rows.sort_values(["gap", "replicates"], ascending=False, kind="stable")
    return matching(rows, ranked.drop_duplicates(["constant", "beta", "side"]))


def _map_panel(axes: Axes, rows: pd.DataFrame, betas: list[float], gaps: list[float]) -> None:
    sides = sorted(rows.side.unique())
    shades = np.full((len(sides), len(betas)), np.nan)
    for cell in rows.itertuples():
        x, y = betas.index(cell.beta), sides.index(cell.side)
        shades[y, x] = shade = np.searchsorted(gaps, cell.distance)
        text: dict[str, Any] = {
            "ha": "center",
            "va": "center",
            "color": "white" if shade == 3 else "black",
            "in_layout": False,
        }
        dagger = "†" if isinstance(cell.outside, str) else ""
        axes.text(x, y + 0.13, f"{cell.estimate:.3f}{dagger}", fontsize=8.5, **text)
        axes.text(x, y - 0.21, f"±{cell.error:.3f}", fontsize=6.5, **text)
    corners = (np.arange(len(values) + 1) - 0.5 for values in (betas, sides))
    colours = ListedColormap(SHADES)
    axes.pcolormesh(*corners, shades, cmap=colours, vmin=-0.5, vmax=3.5, edgecolors="white", linewidth=0.8)
    axes.set_xticks(range(len(betas)), [f"{beta:g}".replace("-", "−") for beta in betas])
    values = (
        " or ".join(f"{r:.3g}" for r in sorted(rows.r[rows.side == side].unique())[:3]) for side in sides
    )
    names = [f"{SIDES[side]}\n({r})" if side else SIDES[side] for side, r in zip(sides, values, strict=True)]
    axes.set_yticks(range(len(sides)), names)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


@plate(
    "coverage-map",
    ("interval-corrected", "interval-coverage"),
    r"Coverage of the nominal 95% interval for $Z$ over $\beta$ and the mean weight $r$, with one standard "
    r"error: the paper's beside the bias-corrected one, which knows $\beta$. Paths with $\hat\sigma_n = 0$ "
    "have no interval and are left out. With constant weights $Z$ is drawn without the drift formula; with "
    "random ones its stand-in uses it past the horizon.",
    overview=True,
)
def coverage_map(results: Results) -> Figure | None:
    if (cells := _map_cells(results)).empty:
        return None
    kinds = [
        (name, cells[cells.constant == wanted]) for name, wanted in (("constant", True), ("random", False))
    ]
    kinds = [(name, rows) for name, rows in kinds if not rows.empty]
    heights = [rows.side.nunique() for _, rows in kinds]
    height = 0.75 + 0.45 * len(kinds) + 0.4 * sum(heights)
    figure, every = panels(2, len(kinds), height, sharey="row", height_ratios=heights)
    tolerance = cells.tolerance.max()
    gaps = [tolerance, *(max(gap, tolerance) for gap in WIDER_GAPS)]
    places = iter(every)
    for kind, rows in kinds:
        for claim, heading in INTERVALS.items():
            axes = next(places)
            _map_panel(axes, rows[rows.claim == claim], sorted(rows.beta.unique()), gaps)
            title(axes, f"{heading}, {kind} weights")
    for axes in every[-2:]:
        axes.set_xlabel(r"$\beta$")
    names = [f"within {gaps[0]:g} of {LEVEL}", *(f"within {gap:g}" for gap in gaps[1:]), "further off"]
    keys = [Patch(facecolor=shade, edgecolor="0.5", linewidth=0.4) for shade in SHADES]
    if cells.outside.notna().any():
        keys, names = [*keys, Patch(visible=False)], [*names, "† outside the hypotheses"]
    figure.legend(keys, names, loc="outside lower center", ncols=5)
    setting = labels.buffet(cells.iloc[0], ("alpha", "c"))
    figure.suptitle(f"Coverage of the 95% interval for $Z$ at {labels.at(cells.n.max())}, {setting}")
    return figure


@plate(
    "coverage-by-n",
    ("interval-coverage",),
    "Coverage of the paper's interval at four levels as $n$ grows. Shading is the tolerance about each "
    "level, and bars are two standard errors.",
)
def coverage_by_n(results: Results) -> Figure | None:
    rows = results.measured("interval-coverage", "coverage.*")
    if rows.empty:
        return None
    biased = rows[(rows.r != 1) & (rows.beta > 0) & rows.outside.notna()]
    nearest = biased[biased.beta == biased.beta.min()]
    groups = (unit_weights(rows), random_weights(inside(rows)), nearest[nearest.r == nearest.r.max()])
    shown = [one_per(group) for group in groups if not group.empty] or [one_per(rows)]
    figure, every = panels(len(shown), height=2.8, sharey=True)
    for axes, chosen in zip(every, shown, strict=True):
        for index, (level, line) in enumerate(chosen.groupby("target")):
            axes.axhspan(level - line.tolerance.max(), min(level + line.tolerance.max(), 1), **SHADE)
            axes.errorbar(line.n, line.estimate, 2 * line.error, **series(index), label=f"level {level:g}")
        axes.set(xlabel="$n$")
        log_axis(axes, "x")
        note = ", outside" if chosen.outside.notna().any() else ""
        title(axes, labels.stacked(chosen.iloc[0]) + note)
    every[0].set_ylabel("coverage")
    shared_legend(figure)
    return figure


@plate(
    "coverage-zip",
    ("interval-coverage",),
    "Zip plots: the paper's 95% intervals less their own $Z$, ranked by how many standard errors they are "
    "off. They are taken at even steps of that rank from all replicates. If the level is right, the misses "
    "(dark) start at the line and fall on both sides alike.",
)
def coverage_zip(results: Results) -> Figure | None:
    if not (exhibits := results.exhibits("intervals")):
        return None
    figure, every = panels(len(exhibits), height=3.3, sharey=True)
    for axes, exhibit in zip(every, exhibits, strict=True):
        _, n, errors, scales = exhibit["error and scale"]
        ranks, reach = 100 * (np.arange(errors.size) + 0.5) / errors.size, QUANTILE * scales
        misses = np.abs(errors) > reach
        for some, colour, label in ((~misses, "#a9bfd9", "covers"), (misses, SHADES[-1], "misses")):
            ends = (errors - reach)[some], (errors + reach)[some]
            axes.hlines(ranks[some], *ends, color=colour, linewidth=0.7, label=label)
        axes.axvline(0, **guide(zorder=3))
        axes.axhline(100 * LEVEL, **guide(linestyle="--"))
        axes.set(xlabel=r"$\sqrt{n}\,(\mathrm{interval} - Z)$", ylim=(0, 101))
        title(axes, labels.stacked(exhibit.setting, n))
    every[0].set(ylabel="percentile of the studentised error, unsigned", yticks=[5, 25, 50, 75, 95])
    shared_legend(figure)
    return figure


@plate(
    "fit-calibration",
    ("fit-calibration",),
    "The rates of the fit's intervals and test on data from the model, with every parameter estimated. The "
    "line is the nominal rate, shading the tolerance, and bars are two standard errors.",
)
def fit_calibration(results: Results) -> Figure | None:
    rows = results.measured("fit-calibration")
    rows = one_per(rows[rows.kind != "note"], *labels.BUFFET, most=16)
    if rows.empty:
        return None
    rungs = sorted(rows.n.unique())[-3:]
    place = {scenario: index for index, scenario in enumerate(rows.scenario.unique())}
    height = 1.25 + len(place) * (0.14 + 0.07 * len(rungs))
    figure, every = panels(rows.measure.nunique(), height=height, sharey=True)
    for axes, (measure, rates) in zip(every, rows.groupby("measure", sort=False), strict=True):
        for index, n in enumerate(rungs):
            some = rates[rates.n == n]
            y = some.scenario.map(place) + 0.25 * (index - (len(rungs) - 1) / 2)
            axes.errorbar(
                some.estimate, y, xerr=2 * some.error, **series(index, linestyle=""), label=labels.at(n)
            )
        target, tolerance = rates.target.max(), rates.tolerance.max()
        axes.axvspan(target - tolerance, target + tolerance, **SHADE)
        axes.axvline(target, **guide())
        axes.locator_params(axis="x", nbins=3)
        axes.set_xlabel(str(measure).replace("β", r"$\beta$").replace("Z", "$Z$"))
    labels.name_rows(every[0], rows)
    shared_legend(figure)
    return figure
