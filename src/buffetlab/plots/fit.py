"""The four panels that set a fitted IBP against its data."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from buffetlab.plots.style import save, styled

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

_TITLES = ("Accumulation curve", "Frequency spectrum", "Unit sizes", "Backtest")
_MOST_POINTS = 2000


@contextmanager
def page(folder: Path) -> Iterator[list[Axes]]:
    """Four panels to draw on, which are then saved as `fit`."""
    with styled():
        figure = Figure(figsize=(6.8, 5.4))
        panels = list(figure.subplots(2, 2).flat)
        yield panels
        for axes, title in zip(panels, _TITLES, strict=True):
            axes.set_title(title, loc="left")
            if axes.has_data():
                axes.legend(loc="upper center", ncols=2)
                _make_headroom(axes)
            else:
                axes.set_axis_off()
                axes.text(0.5, 0.5, "not available for these data", ha="center")
        save(figure, folder, "fit")


def _make_headroom(axes: Axes) -> None:
    """The legend gets the top of the panel to itself."""
    scale = axes.yaxis.get_transform()
    bottom, top = scale.transform(np.array(axes.get_ylim()))
    axes.set_ylim(*scale.inverted().transform(np.array([bottom, top + 0.24 * (top - bottom)])))


def accumulation(
    axes: Axes, units: Integers, observed: Floats, shuffled: Floats | None, expected: Floats
) -> None:
    axes.plot(units, observed, "-", color="C0", label="data, in order")
    if shuffled is not None:
        axes.plot(units, shuffled, ":", color="C0", label="data, shuffled")
    axes.plot(units, expected, "--", color="C1", label="model")
    axes.set(xlabel="units", ylabel="features seen")


def forecast(axes: Axes, units: Floats, totals: Floats, level: float) -> None:
    """`totals` has the rows mean, low and high."""
    axes.plot(units, totals[0], "-.", color="C2", label=f"forecast, {100 * level:g}% band")
    axes.fill_between(units, totals[1], totals[2], color="C2", alpha=0.2, linewidth=0)
    if units[-1] > 30 * units[0]:
        axes.set(xscale="log", xlim=(1, units[-1]))


def spectrum(axes: Axes, starts: Integers, observed: Floats, expected: Floats) -> None:
    shown = np.flatnonzero((observed > 0) | (expected > 0.5))[-1] + 1
    classes = np.arange(shown)
    axes.bar(classes, observed[:shown], color="0.75", label="data")
    axes.plot(classes, expected[:shown], "o--", color="C1", label="model")
    every = 1 + shown // 10
    axes.set_xticks(classes[::every], [f"{start:,}" for start in starts[:shown:every]])
    axes.set(xlabel="units with the feature (each class runs up to the next)", ylabel="features")


def unit_sizes(axes: Axes, sizes: Integers, deviation: float) -> None:
    units = np.arange(0, len(sizes), -(-len(sizes) // _MOST_POINTS))
    label = "data" if len(units) == len(sizes) else f"one unit in {units[1]:,}"
    axes.plot(
        units + 1, sizes[units], ".", color="C0", markersize=3 if len(units) < 300 else 1.2, label=label
    )
    low, high = max(0.0, sizes.mean() - 2 * deviation), sizes.mean() + 2 * deviation
    axes.axhspan(low, high, color="C1", alpha=0.25, linewidth=0, label="model: mean ± 2 s.d.")
    axes.set(xlabel="unit", ylabel="features in the unit")


def backtest(axes: Axes, totals: Floats, truth: int, training: int, level: float) -> None:
    """`totals` has the rows mean, low, high and Chao2, and a column for each split."""
    mean, low, high, chao2 = totals[:, np.argsort(totals[0])]
    splits = np.arange(1, len(mean) + 1)
    axes.axhline(truth, color="C0", linestyle="-", label="actual")
    axes.plot(splits, chao2, "x", color="C1", label="Chao2")
    axes.errorbar(
        splits, mean, [mean - low, high - mean], fmt="o", color="C2", label=f"forecast, {100 * level:g}%"
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel=f"split, each fitted on {training:,} units", ylabel="features in all units")
