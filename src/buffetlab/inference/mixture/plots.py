"""The figures of a fitted mixture."""

from collections.abc import Callable
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import LogFormatter, MaxNLocator
from numpy.typing import NDArray

from buffetlab.numerics import Floats
from buffetlab.plots.style import styled

type Whole = NDArray[np.int64]
type Marginal = Callable[[list[int], Floats], Floats]
"""The density of the columns given, at the rows of an array."""

MOST_MARKS = 2000
MOST_COLUMNS = 6
CONTOURS = (0.5, 0.9)
"""The shares of the points that the contours enclose."""
MARKERS = "os^Dv"
"""For the largest clusters, each with a colour of its own. The others are grey crosses."""


class Data(NamedTuple):
    points: Floats
    """Of shape (n, d), on the scale of the fit."""
    cells: tuple[Floats, Floats]
    labels: Whole
    names: tuple[str, ...]
    logged: NDArray[np.bool_]

    def placed(self, column: int, values: Floats) -> Floats:
        """In the units of the data, which the axes show."""
        return np.exp(values) if self.logged[column] else values

    def set_axis(self, axes: Axes, which: str, column: int, ends: Floats) -> None:
        axis = getattr(axes, f"{which}axis")
        axes.set(**{f"{which}scale": "log" if self.logged[column] else "linear"})
        axes.set(**{f"{which}lim": self.placed(column, ends[[0, -1]])})
        axis.set_label_text(self.names[column], parse_math=False)
        if self.logged[column]:
            axis.set_major_formatter(LogFormatter())
            axis.set_minor_formatter(LogFormatter(minor_thresholds=(1, 0)))

    def thinned(self) -> Whole:
        """The rows to mark. Each cluster's ends are among them, so that thinning hides no cluster."""
        n, order = len(self.labels), np.lexsort((self.points[:, 0], self.labels))
        ends = np.flatnonzero(np.diff(self.labels[order]))
        return order[np.unique(np.r_[0 : n : -(-n // MOST_MARKS), ends, ends + 1, n - 1])]


def density_figure(
    data: Data, x: Floats, curves: Floats, level: float, prior_pmf: Floats, n_clusters: Whole
) -> Figure:
    """For one column. `curves` are the mean, low and high at x; `n_clusters` has a row for each chain."""
    with styled():
        figure = Figure(figsize=(6.8, 5.6))
        top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[3.5, 2.1]).flat
        curve, strip = top.subplots(2, 1, sharex=True, height_ratios=[3, 1])
        _histogram(curve, data, 0, x, int(np.clip(5 * np.sqrt(len(data.points)), 20, 120)))
        band = f"{100 * level:g}% pointwise credible band"
        curve.fill_between(data.placed(0, x), *curves[1:], color="C1", alpha=0.3, linewidth=0, label=band)
        curve.plot(data.placed(0, x), curves[0], label="posterior mean")
        curve.set(ylabel="density of the log" if data.logged[0] else "density", ylim=(0, None))
        curve.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
        _clustering(strip, data)
        data.set_axis(strip, "x", 0, x)
        _components(bottom, prior_pmf, n_clusters)
    return figure


def pairs_figure(data: Data, marginal: Marginal, prior_pmf: Floats, n_clusters: Whole) -> Figure:
    """Each pair's clusters and contours, with each column's own density on the diagonal."""
    d = min(len(data.names), MOST_COLUMNS)
    grids, shown = [_grid(y) for y in data.points.T[:d]], data.thinned()
    with styled():
        figure = Figure(figsize=(6.8, 8.2))
        top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[6.3, 1.9]).flat
        # Two columns have only the one pair, so it gets most of the room.
        layout = top.add_gridspec(
            d, d, **({"width_ratios": [3, 1], "height_ratios": [1, 3]} if d == 2 else {})
        )
        for a, b in combinations(range(d), 2):
            axes = top.add_subplot(layout[b, a])
            _pair(axes, data, shown, [a, b], grids, marginal)
            axes.label_outer()
        for a in range(d):
            _margin(top.add_subplot(layout[a, a]), data, a, grids[a], marginal, upright=(d, a) != (2, 1))
        shares = " and ".join(f"{share:.0%}" for share in CONTOURS)
        some = f"\nThe first {d} of {len(data.names)} columns" if d < len(data.names) else ""
        title = f"Contours hold {shares}\nof the points{some}"
        top.legend(*axes.get_legend_handles_labels(), loc="upper right", title=title, title_fontsize=8)
        _components(bottom, prior_pmf, n_clusters)
    return figure


def _grid(y: Floats) -> Floats:
    """Even steps, and more points where the data are, so that a far outlier costs no detail."""
    margin = 0.1 * (np.ptp(y) or 1)
    even = np.linspace(y.min() - margin, y.max() + margin, 70)
    return np.unique(np.append(even, np.quantile(y, np.linspace(0, 1, 30))))


def _pair(
    axes: Axes, data: Data, shown: Whole, pair: list[int], grids: list[Floats], marginal: Marginal
) -> None:
    (a, b), sizes = pair, np.bincount(data.labels)
    points, labels = data.points[shown], data.labels[shown]
    x, y = data.placed(a, points[:, a]), data.placed(b, points[:, b])
    area = 5 if len(shown) > 500 or len(grids) > 3 else 12
    largest = np.sort(np.argsort(-sizes, kind="stable")[: len(MARKERS)])
    for place, label in enumerate(largest):
        own, name = labels == label, f"cluster {label} ({sizes[label]:,})"
        axes.scatter(x[own], y[own], area, f"C{place + 1}", marker=MARKERS[place], linewidths=0, label=name)
    if (rest := ~np.isin(labels, largest)).any():
        name = f"{sizes.size - largest.size} more ({sizes.sum() - sizes[largest].sum():,})"
        axes.scatter(x[rest], y[rest], area, "0.45", marker="x", linewidths=0.5, label=name)
    mesh = np.stack(np.meshgrid(grids[a], grids[b]), axis=-1)
    heights = marginal(pair, mesh.reshape(-1, 2)).reshape(mesh.shape[:2])
    levels = np.unique(np.quantile(marginal(pair, points[:, pair]), 1 - np.array(CONTOURS)))
    axes.contour(
        data.placed(a, grids[a]), data.placed(b, grids[b]), heights, levels, colors="C0", linewidths=0.5
    )
    data.set_axis(axes, "x", a, grids[a])
    data.set_axis(axes, "y", b, grids[b])


def _margin(axes: Axes, data: Data, column: int, grid: Floats, marginal: Marginal, upright: bool) -> None:
    x = np.unique(np.append(grid, np.linspace(grid[0], grid[-1], 300)))
    curve = data.placed(column, x), marginal([column], x[:, None])
    _histogram(axes, data, column, x, int(np.clip(2 * np.sqrt(len(data.points)), 10, 60)), upright)
    axes.plot(*(curve if upright else curve[::-1]), linewidth=0.8)
    data.set_axis(axes, "x" if upright else "y", column, x)
    (axes.yaxis if upright else axes.xaxis).set_ticks([])
    axes.spines["left" if upright else "bottom"].set_visible(False)
    axes.label_outer()


def _histogram(axes: Axes, data: Data, column: int, x: Floats, bins: int, upright: bool = True) -> None:
    """A rounded value is spread over its cell, or the grid would show as a comb."""
    low, high = (ends[:, column] for ends in data.cells)
    edges, widths = np.linspace(x[0], x[-1], bins), np.maximum(high - low, 1e-9 * (x[-1] - x[0]))
    below = [((edge - low) / widths).clip(0, 1).mean() for edge in edges]
    heights = np.diff(below) / np.diff(edges)
    orientation: Literal["vertical", "horizontal"] = "vertical" if upright else "horizontal"
    axes.stairs(
        heights, data.placed(column, edges), orientation=orientation, fill=True, color="0.87", label="data"
    )


def _clustering(axes: Axes, data: Data) -> None:
    shown = data.thinned()
    y, labels = data.placed(0, data.points[shown, 0]), data.labels[shown]
    axes.scatter(y, labels, c=[f"C{label % 3}" for label in labels], marker="|", s=16, linewidths=0.6)
    axes.set(ylabel="cluster", ylim=(-0.9, labels.max() + 0.9))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))


def _components(part: SubFigure, prior_pmf: Floats, n_clusters: Whole) -> None:
    law, trace = part.subplots(1, 2)
    _cluster_law(law, prior_pmf, n_clusters)
    step = -(-n_clusters.shape[1] // 300)
    for chain in n_clusters:
        trace.plot(np.arange(0, chain.size, step), chain[::step], linestyle="-", linewidth=0.5, alpha=0.8)
    trace.set(xlabel="draw, one line a chain", ylabel="occupied components")
    trace.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _cluster_law(axes: Axes, prior_pmf: Floats, n_clusters: Whole) -> None:
    last = int(max(n_clusters.max(), np.searchsorted(np.cumsum(prior_pmf), 0.95) + 1))
    posterior = np.bincount(n_clusters.ravel() - 1, minlength=last) / n_clusters.size
    edges = np.arange(last + 1) + 0.5
    axes.stairs(posterior, edges, fill=True, color="C1", alpha=0.5, label="posterior")
    axes.stairs(prior_pmf[:last], edges, baseline=None, color="C0", linestyle="-", label="prior")
    axes.set(xlabel="occupied components", ylabel="probability", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.legend()
