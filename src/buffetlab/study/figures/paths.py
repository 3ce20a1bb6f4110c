"""Single paths: the buffet itself, and the two strong laws."""

import numpy as np
from matplotlib.figure import Figure

import buffetlab.study.figures.labels as labels
from buffetlab.plots.panels import PAGE_WIDTH, guide, log_axis, panels, shared_legend, title
from buffetlab.study.figures.plate import plate
from buffetlab.study.results import Results


@plate(
    "buffet-matrix",
    ("dishes-lln", "dishes-clt", "mean-lln", "mean-clt"),
    "The start of one buffet. A square is a dish that a customer takes, black if it is new, so the upper "
    "edge is $L_n$ and a column holds $K_i$ squares. The customers' weights are below.",
)
def buffet_matrix(results: Results) -> Figure | None:
    for exhibit in results.exhibits("matrix"):
        weights, tastings = exhibit["weights"], exhibit["tastings"]
        taken = np.zeros((int(tastings.y.max()), weights.x.size))
        taken[tastings.y.astype(int) - 1, tastings.x.astype(int) - 1] = 1
        taken += (taken.cumsum(axis=1) == 1) * taken
        figure = Figure(figsize=(PAGE_WIDTH, 1.3 + 0.062 * max(len(taken), 12)))
        top, bottom = figure.subplots(2, sharex=True, height_ratios=[max(len(taken), 12), 7])
        for level, colour in ((1, "0.6"), (2, "C0")):
            dishes, customers = np.nonzero(taken == level)
            top.plot(customers + 1, dishes + 1, "s", color=colour, markersize=3.5, markeredgewidth=0)
        top.set(ylabel="dish", ylim=(0, len(taken) + 1), xlim=(0, weights.x.size + 1))
        top.set_title(labels.buffet(exhibit.setting), loc="left")
        bottom.vlines(weights.x, 0, weights.y, color="C1", linewidth=2.6)
        bottom.set(xlabel="customer $i$", ylabel="$R_i$", ylim=(0, None))
        figure.align_ylabels()
        return figure
    return None


@plate(
    "dishes-paths",
    ("dishes-lln",),
    r"Paths of $L_n / a_n$, which by Theorem 4 close on $\lambda$. The paths are drawn for this figure; the "
    "bars hold the middle 90% of the study's own replicates at each of its rungs.",
)
def dishes_paths(results: Results) -> Figure | None:
    if not (exhibits := results.exhibits("dish paths")):
        return None
    figure, every = panels(len(exhibits), height=2.7)
    for axes, exhibit in zip(every, exhibits, strict=True):
        for path in exhibit.all("path"):
            axes.plot(path.x, path.y, "-", color="0.55", linewidth=0.6, label="single paths")
        low, high, limit = exhibit["low"], exhibit["high"], exhibit["limit"].y[0]
        axes.vlines(low.x, low.y, high.y, color="C1", linewidth=2.2, zorder=3, label="5% to 95% of all")
        axes.axhline(limit, **guide(color="C0", linestyle="--", zorder=4), label=r"$\lambda$")
        axes.set(xlabel="$n$", ylim=(0, 2 * limit))
        log_axis(axes, "x")
        title(axes, labels.stacked(exhibit.setting))
    every[0].set_ylabel("$L_n / a_n$")
    shared_legend(figure)
    return figure


@plate(
    "mean-paths",
    ("mean-lln", "mean-clt"),
    r"Paths of $\bar K_n$, each with its own limit $Z$ dotted and marked at the right. That limit is drawn "
    "with the path, and owes nothing to the central limit theorem.",
)
def mean_paths(results: Results) -> Figure | None:
    if not (exhibits := results.exhibits("mean paths")):
        return None
    figure, every = panels(len(exhibits))
    for axes, exhibit in zip(every, exhibits, strict=True):
        for index, (path, limit) in enumerate(zip(exhibit.all("path"), exhibit.all("limit"), strict=True)):
            axes.plot(path.x, path.y, "-", color=f"C{index}", linewidth=0.9)
            axes.plot(path.x[[0, -1]], limit.y[[0, 0]], ":", color=f"C{index}", linewidth=0.7)
            axes.plot(1.35 * limit.x, limit.y, "<", color=f"C{index}")
        axes.set(xlabel="$n$")
        log_axis(axes, "x")
        title(axes, labels.buffet(exhibit.setting))
    every[0].set_ylabel(r"$\bar K_n$, and its limit $Z$")
    return figure
