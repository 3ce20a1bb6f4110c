"""Panels that the default figures share with yours. Each takes rows of a figure's data."""

import re
from functools import cache
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.font_manager import FontProperties
lazy from matplotlib.mathtext import MathTextParser
lazy from pandas import DataFrame

from buffetlab.plots import panels
from buffetlab.report.text import COMBINING, converted, number

# What each panel reads, for a figure's `data` to select.
QQ_COLUMNS = ["scenario", "label", "part", "scale", "n", "expected", "observed", "ks", "replicates"]
DISTANCE_COLUMNS = ["scenario", "label", "measure", "n", "distance", "lower", "upper", "tolerance"]
ESTIMATE_COLUMNS = ["scenario", "label", "measure", "n", "estimate", "error", "target", "tolerance"]
ZIP_COLUMNS = ["scenario", "label", "n", "level", "rank", "low", "high"]
COVERS, MISSES = panels.PALE, "#5c1a1b"
WITHIN = "within tolerance"
Z_99 = 2.576
ACCENTED = re.compile(rf"(?<!\\)([A-Za-z\u0391-\u03c9])([{''.join(COMBINING)}])")


def text(words: object) -> str:
    """A label for matplotlib, in which plain text, and any formula that it cannot set, stays as typed."""
    return converted(str(words), _plain, _formula)


def _plain(words: str) -> str:
    """The font would sink a combining accent into a capital, so such a letter is set as a formula."""
    return ACCENTED.sub(lambda found: f"${COMBINING[found[2]]}{{{found[1]}}}$", words.replace("$", r"\$"))


@cache
def _formula(latex: str) -> str | None:
    try:
        MathTextParser("path").parse(f"${latex}$", prop=FontProperties())
    except ValueError:
        return None
    return f"${latex}$"


def title(axes: Axes, words: object) -> None:
    """The panel's letter and a label."""
    panels.title(axes, text(words))


def corner(axes: Axes, words: str, right: bool = False) -> None:
    """Small print in an upper corner."""
    x, side = (0.98, "right") if right else (0.04, "left")
    place: dict[str, Any] = {"transform": axes.transAxes, "ha": side, "va": "top", "in_layout": False}
    axes.text(x, 0.98, words, fontsize="small", **place)


def n_axis(
    axes: Axes,
    which: str = "x",
    name: str = "$n$",
    most: int = 5,
    spanning: tuple[float, float] | None = None,
) -> None:
    """An axis in log n or log log n that says which. Call it last, as it fixes the limits."""
    doubly = panels.log_axis(axes, which, most, spanning)
    axes.set(**{f"{which}label": f"{name} ({'log log' if doubly else 'log'} scale)"})


def tolerance(axes: Axes, size: float, about: float = 0.0, which: str = "y") -> None:
    """The grey band, which always means within tolerance, with an entry for the legend."""
    span = axes.axhspan if which == "y" else axes.axvspan
    span(about - size, about + size, **panels.SHADE, label=WITHIN)


def qq(axes: Axes, rows: DataFrame) -> None:
    """One curve of `StudyResults.quantiles`, with its KS distance and its number of replicates."""
    axes.plot([-3, 3], [-3, 3], **panels.guide())
    axes.plot(rows.expected, rows.observed, "o", color="C1", markersize=2.5)
    corner(axes, f"KS {rows.ks.iloc[0]:.3f}\n{rows.replicates.iloc[0]:,.0f} replicates")
    axes.set(xlabel="normal quantile", xticks=[-2, 0, 2])
    axes.locator_params(axis="y", nbins=4, integer=True)


def histogram(axes: Axes, rows: DataFrame, label: str | None = "simulated") -> None:
    """One `histogram` curve, under the standard normal density."""
    panels.bars(axes, rows.edge.to_numpy(), rows.density.to_numpy(), label)
    panels.normal_density(axes)
    axes.locator_params(nbins=4)


def distances(
    axes: Axes,
    rows: DataFrame,
    by: str = "label",
    name: str = "KS distance",
    first: int = 0,
    spanning: DataFrame | None = None,
) -> None:
    """Evidence against n on log scales, a line for each value of `by`, with 99% bounds and the tolerance.

    `first` is the index of the first line's style. The axes hold `spanning`, if that has more than `rows`.
    """
    size, held = rows.tolerance.max(), rows if spanning is None else spanning
    shown = np.append(held.distance[np.isfinite(held.distance) & (held.distance > 0)], size)
    # Smaller distances would flatten the rest, and are drawn on the lower edge.
    floor = min(max(shown.min(), size / 1000), size / 2) / 1.5
    for index, (label, line) in enumerate(rows.groupby(by, sort=False), first):
        style = panels.series(index)
        axes.plot(line.n, line.distance.clip(lower=floor), **style, label=text(label))
        _bars(axes, line.n, line.lower.clip(lower=floor / 10), line.upper, style["color"])
    axes.axhspan(floor / 100, size, **panels.SHADE, label=WITHIN)
    panels.log_axis(axes, "y", spanning=(floor, 1.3 * shown.max()))
    axes.set_ylabel(name)
    n_axis(axes, spanning=(held.n.min(), held.n.max()))
    if size != 1:
        beside = axes.get_yaxis_transform()
        axes.text(1.015, size, number(size), va="center", fontsize="small", color="0.35", transform=beside)


def estimates(axes: Axes, rows: DataFrame, by: str = "label", name: str = "coverage") -> None:
    """Evidence against n, with 99% normal intervals, and each target in its band of tolerance."""
    for index, (label, line) in enumerate(rows.groupby(by, sort=False)):
        style, reach = panels.series(index), Z_99 * line.error
        axes.plot(line.n, line.estimate, **style, label=text(label))
        _bars(axes, line.n, line.estimate - reach, line.estimate + reach, style["color"])
    for target, size in rows[["target", "tolerance"]].dropna().drop_duplicates().to_numpy():
        tolerance(axes, size, target)
        axes.axhline(target, **panels.guide(linewidth=0.4))
    axes.set_ylabel(name)
    axes.locator_params(axis="y", nbins=5)
    n_axis(axes, spanning=(rows.n.min(), rows.n.max()))


def zip_plot(axes: Axes, rows: DataFrame) -> None:
    """One `intervals` curve: intervals less their target, ranked by how far they are off."""
    ends = rows[["low", "high"]].to_numpy(float)
    reach = 1.05 * float(np.abs(ends[np.isfinite(ends)]).max(initial=0.0)) or 1.0
    misses, ranks = (ends[:, 0] > 0) | (ends[:, 1] < 0), 100 * rows["rank"].to_numpy()
    for some, colour, label in ((~misses, COVERS, "covers"), (misses, MISSES, "misses")):
        axes.hlines(
            ranks[some],
            *ends[some].clip(-reach, reach).T,
            color=colour,
            linewidth=0.7,
            label=label,
            snap=False,
        )
    axes.axvline(0, **panels.guide(zorder=3))
    axes.axhline(100 * rows.level.iloc[0], **panels.guide(linestyle="--"), label="nominal level")
    axes.set(xlim=(-reach, reach), ylim=(0, 101), xlabel="interval less its target", ylabel="rank (%)")
    axes.locator_params(axis="x", nbins=4)


def _bars(axes: Axes, x: Any, low: Any, high: Any, colour: str) -> None:
    """Error bars as one broken line, which is far quicker to draw than `errorbar`."""
    heights = np.column_stack([low, high, np.full(len(x), np.nan)]).ravel()
    axes.plot(np.repeat(np.asarray(x, float), 3), heights, "-", color=colour, linewidth=0.5)
