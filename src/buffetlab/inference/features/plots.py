"""The four panels that set a fitted IBP against its data, and the curves of several groups."""

import math
import warnings
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
lazy import pandas as pd

from buffetlab.inference.features.checks import Accumulation, Backtest, Checks, Spectrum
from buffetlab.inference.features.groups import GroupComparison, Row
from buffetlab.inference.features.sample import Sample
from buffetlab.plots.style import save, styled

_TITLES = ("Accumulation curve", "Frequency spectrum", "Unit sizes", "Backtest")
_MOST_POINTS = 2000
_MOST_NAMED = 12
_MOST_BANDS = 6


def draw_fit(checks: Checks, ahead: list[Row], level: float, folder: Path) -> None:
    """Writes fit.pdf and fit.png. `ahead` has the forecast's rows of the curve, if one was asked for."""
    with styled():
        figure = Figure(figsize=(6.8, 5.4))
        panels = list(figure.subplots(2, 2).flat)
        _accumulation(panels[0], checks.curves)
        if ahead:
            _forecast(panels[0], checks.sample, ahead, level)
        if checks.frequencies:
            _spectrum(panels[1], checks.frequencies)
        _unit_sizes(panels[2], checks.sample.sizes, math.sqrt(checks.sample.size_variance))
        if checks.trials:
            _backtest(panels[3], checks.trials)
        for axes, title in zip(panels, _TITLES, strict=True):
            axes.set_title(title, loc="left")
            if axes.has_data():
                axes.legend(loc="upper center", ncols=2)
                _make_headroom(axes)
            else:
                axes.set_axis_off()
                axes.text(0.5, 0.5, "not available for these data", ha="center")
        save(figure, folder, "fit")


def draw_groups(curves: pd.DataFrame, comparison: GroupComparison, folder: Path) -> None:
    """Writes groups.pdf and groups.png: every group's features against effort, and against coverage."""
    groups = list(curves.groupby("group", sort=False))
    with styled(), warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes; the tables have it whole.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(figsize=(6.8, 3.8))
        by_effort, by_coverage = figure.subplots(1, 2, sharey=True)
        handles = []
        for number, (name, curve) in enumerate(groups):
            colour = f"C{(number + 1) % 6}" if len(groups) <= _MOST_NAMED else "0.5"
            marker = "os^DvP*Xph<>"[number] if len(groups) <= _MOST_NAMED else "."
            seen, ahead = curve[curve["kind"] != "forecast"], curve[curve["kind"] != "rarefied"]
            for axes, x in ((by_effort, "units"), (by_coverage, "coverage")):
                (line,) = axes.plot(
                    seen[x], seen["features"], "-", c=colour, marker=marker, markevery=[-1], ms=5
                )
                axes.plot(ahead[x], ahead["features"], "--", color=colour)
            if len(groups) <= _MOST_BANDS:
                for part in (seen, curve[curve["kind"] == "forecast"]):
                    by_effort.fill_between(
                        part["units"], part["low"], part["high"], color=colour, alpha=0.15, lw=0
                    )
            line.set_label(" " + "".join(c if c.isprintable() else " " for c in str(name)[:30]))
            handles.append(line)
        for axes, basis in ((by_effort, "effort"), (by_coverage, "coverage")):
            axes.set_title(f"At equal {basis}", loc="left")
            if any(row["basis"] == basis for row in comparison.richness_rows):
                axes.axvline(getattr(comparison, basis), color="0.4", linestyle=":", linewidth=0.8)
        level = f"{100 * comparison.level:g}% bands; " if len(groups) <= _MOST_BANDS else ""
        by_effort.set(xlabel=f"units ({level}dashed: forecast)", ylabel="features", ylim=(0, None))
        by_coverage.set(xlabel="sample coverage (dotted: where compared)")
        if groups and curves["units"].max() > 30 * curves["units"][curves["kind"] == "observed"].max():
            by_effort.set_xscale("log")
        if 0 < len(groups) <= _MOST_NAMED:
            legend = figure.legend(handles=handles, loc="outside lower center", ncols=min(len(groups), 4))
            for label in legend.get_texts():
                label.set_parse_math(False)
        save(figure, folder, "groups")


def _make_headroom(axes: Axes) -> None:
    """The legend gets the top of the panel to itself."""
    scale = axes.yaxis.get_transform()
    bottom, top = scale.transform(np.array(axes.get_ylim()))
    axes.set_ylim(*scale.inverted().transform(np.array([bottom, top + 0.24 * (top - bottom)])))


def _accumulation(axes: Axes, curves: Accumulation) -> None:
    axes.plot(curves.units, curves.observed, "-", color="C0", label="data, in order")
    if curves.shuffled is not None:
        axes.plot(curves.units, curves.shuffled, ":", color="C0", label="data, shuffled")
    axes.plot(curves.units, curves.expected, "--", color="C1", label="model")
    axes.set(xlabel="units", ylabel="features seen")


def _forecast(axes: Axes, seen: Sample, ahead: list[Row], level: float) -> None:
    path = [[row[key] for key in ("units", "features", "low", "high")] for row in ahead]
    units, *totals = np.array([[seen.units, *[seen.features] * 3], *path], dtype=float).T
    axes.plot(units, totals[0], "-.", color="C2", label=f"forecast, {100 * level:g}% band")
    axes.fill_between(units, totals[1], totals[2], color="C2", alpha=0.2, linewidth=0)
    if units[-1] > 30 * units[0]:
        axes.set(xscale="log", xlim=(1, units[-1]))


def _spectrum(axes: Axes, spectrum: Spectrum) -> None:
    starts, observed, expected = spectrum.starts, spectrum.observed, spectrum.expected
    shown = np.flatnonzero((observed > 0) | (expected > 0.5))[-1] + 1
    classes = np.arange(shown)
    axes.bar(classes, observed[:shown], color="0.75", label="data")
    axes.plot(classes, expected[:shown], "o--", color="C1", label="model")
    every = 1 + shown // 10
    axes.set_xticks(classes[::every], [f"{start:,}" for start in starts[:shown:every]])
    axes.set(xlabel="units with the feature (each class runs up to the next)", ylabel="features")


def _unit_sizes(axes: Axes, sizes: NDArray[np.intp], deviation: float) -> None:
    units = np.arange(0, len(sizes), -(-len(sizes) // _MOST_POINTS))
    label = "data" if len(units) == len(sizes) else f"one unit in {units[1]:,}"
    axes.plot(
        units + 1, sizes[units], ".", color="C0", markersize=3 if len(units) < 300 else 1.2, label=label
    )
    low, high = max(0.0, sizes.mean() - 2 * deviation), sizes.mean() + 2 * deviation
    axes.axhspan(low, high, color="C1", alpha=0.25, linewidth=0, label="model: mean ± 2 s.d.")
    axes.set(xlabel="unit", ylabel="features in the unit")


def _backtest(axes: Axes, trials: Backtest) -> None:
    totals = np.array([trials.mean, trials.low, trials.high, trials.chao2])
    mean, low, high, chao2 = totals[:, np.argsort(trials.mean)]
    splits = np.arange(1, len(mean) + 1)
    axes.axhline(trials.truth, color="C0", linestyle="-", label="actual")
    axes.plot(splits, chao2, "x", color="C1", label="Chao2")
    label = f"forecast, {100 * trials.level:g}%"
    axes.errorbar(splits, mean, [mean - low, high - mean], fmt="o", color="C2", label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel=f"split, each fitted on {trials.training:,} units", ylabel="features in all units")
