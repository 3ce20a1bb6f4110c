"""The figure of a fitted mixture."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from buffetlab.plots.style import styled

Floats = NDArray[np.float64]
Whole = NDArray[np.int64]

MOST_MARKS = 2000


def mixture_figure(
    y: Floats,
    labels: Whole,
    density: tuple[Floats, Floats, Floats, Floats],
    level: float,
    prior_pmf: Floats,
    n_clusters: Whole,
    name: str,
) -> Figure:
    """`density` is x, mean, low and high; `n_clusters` has a row for each chain."""
    with styled():
        figure = Figure(figsize=(6.8, 5.6))
        top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[3.5, 2.1]).flat
        curve, strip = top.subplots(2, 1, sharex=True, height_ratios=[3, 1])
        law, trace = bottom.subplots(1, 2)
        _density(curve, y, density, level)
        _clustering(strip, y, labels)
        strip.set_xlabel(name, parse_math=False)
        _cluster_law(law, prior_pmf, n_clusters)
        step = -(-n_clusters.shape[1] // 300)
        for chain in n_clusters:
            trace.plot(np.arange(0, chain.size, step), chain[::step], linestyle="-", linewidth=0.5, alpha=0.8)
        trace.set(xlabel="draw, one line a chain", ylabel="occupied components")
        trace.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def _density(axes: Axes, y: Floats, density: tuple[Floats, Floats, Floats, Floats], level: float) -> None:
    x, mean, low, high = density
    bins = np.linspace(x[0], x[-1], int(np.clip(5 * np.sqrt(y.size), 20, 120)))
    axes.stairs(np.histogram(y, bins, density=True)[0], bins, fill=True, color="0.87", label="data")
    band = f"{100 * level:g}% pointwise credible band"
    axes.fill_between(x, low, high, color="C1", alpha=0.3, linewidth=0, label=band)
    axes.plot(x, mean, label="posterior mean")
    axes.set(ylabel="density", xlim=(x[0], x[-1]), ylim=(0, None))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)


def _clustering(axes: Axes, y: Floats, labels: Whole) -> None:
    # Each cluster's ends are always drawn, so that thinning hides no cluster.
    order = np.lexsort((y, labels))
    ends = np.flatnonzero(np.diff(labels[order]))
    shown = order[np.unique(np.r_[0 : y.size : -(-y.size // MOST_MARKS), ends, ends + 1, y.size - 1])]
    colours = [f"C{label % 3}" for label in labels[shown]]
    axes.scatter(y[shown], labels[shown], c=colours, marker="|", s=16, linewidths=0.6)
    axes.set(ylabel="cluster", ylim=(-0.9, labels.max() + 0.9))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))


def _cluster_law(axes: Axes, prior_pmf: Floats, n_clusters: Whole) -> None:
    last = int(max(n_clusters.max(), np.searchsorted(np.cumsum(prior_pmf), 0.95) + 1))
    posterior = np.bincount(n_clusters.ravel() - 1, minlength=last) / n_clusters.size
    edges = np.arange(last + 1) + 0.5
    axes.stairs(posterior, edges, fill=True, color="C1", alpha=0.5, label="posterior")
    axes.stairs(prior_pmf[:last], edges, baseline=None, color="C0", linestyle="-", label="prior")
    axes.set(xlabel="occupied components", ylabel="probability", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.legend()
