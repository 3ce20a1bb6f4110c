"""How large n must be for each limit."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import buffetlab.study.figures.labels as labels
from buffetlab.plots.panels import FAR_EXPONENTS, SHADE, panels, series, title
from buffetlab.study.figures.picking import commonest
from buffetlab.study.figures.plate import plate
from buffetlab.study.results import Results

METHODS: dict[str, dict[str, Any]] = {
    "exact": {"marker": "o"},
    "simulated": {"marker": "s"},
    "projected": {"marker": "s", "markerfacecolor": "white"},
    "at most": {"marker": "v"},
    "never": {"marker": "x"},
}
COLUMNS, MOST_MODELS = 4, 4
OFF_SCALE = 700


@plate(
    "required-n",
    ("dishes-lln", "dishes-clt", "beta-hat", "mean-lln", "mean-clt", "prediction-clt", "interval-coverage"),
    "The $n$ from which each limit is within tolerance, on a doubly logarithmic scale: exact where the law "
    "of $L_n$ is known, and simulated elsewhere. “At most” is within tolerance at the first rung already. "
    "A projected value lies past the last rung and is a rough guide only. The strip at the top holds what "
    "never comes within tolerance, or not by $10^{300}$. Further weight laws are in required_n.csv.",
    overview=True,
)
def required_n(results: Results) -> Figure | None:
    rows = commonest(results.table("required_n").rename(columns={"model": "scenario"}), "alpha", "c")
    if rows.empty:
        return None
    models = rows.groupby("weights", sort=False).beta.nunique().sort_values(ascending=False, kind="stable")
    models = list(models.index[:MOST_MODELS])
    claims = rows.claim.unique()
    lines = ceil(len(claims) / COLUMNS)
    figure, every = panels(min(len(claims), COLUMNS), lines, 0.9 + 1.85 * lines, sharex=True, sharey=True)
    for axes, claim in zip(every, claims, strict=False):
        axes.axhspan(np.log10(450), np.log10(1100), **SHADE)
        for index, weights in enumerate(models):
            line = rows[(rows.claim == claim) & (rows.weights == weights)].sort_values("beta")
            finite, style = np.isfinite(line.n), series(index, marker="")
            # Marks shrink from model to model, and are staggered off the scale, so that none is hidden.
            off_scale = np.log10(OFF_SCALE) + 0.3 * ((index + 0.5) / len(models) - 0.5)
            height = np.log10(np.log10(line.n.clip(lower=5))).where(finite, off_scale)
            axes.plot(line.beta, height.where(finite), **style, linewidth=0.9)
            for method, some in line.groupby("method"):
                mark = series(index, linestyle="", markersize=4.6 - 0.7 * index, **METHODS[method])
                axes.plot(some.beta, height[some.index], **mark)
        title(axes, claim)
    for axes in every[len(claims) :]:
        axes.remove()
    for axes in figure.axes[-COLUMNS:]:
        axes.set_xlabel(r"$\beta$")
        axes.tick_params(labelbottom=True)
    for axes in figure.axes[::COLUMNS]:
        axes.set_ylabel("required $n$")
    names = [*(f"$10^{{{exponent}}}$" for exponent in FAR_EXPONENTS), "beyond"]
    every[0].set_yticks(np.log10([*FAR_EXPONENTS, OFF_SCALE]), names)
    every[0].set_ylim(np.log10(0.65), np.log10(1100))
    keys = {f"${labels.weights(w)}$": series(index, marker="") for index, w in enumerate(models)}
    keys |= {
        name: mark | {"color": "0.3", "linestyle": ""}
        for name, mark in METHODS.items()
        if name in set(rows.method)
    }
    handles = [Line2D([], [], **style) for style in keys.values()]
    figure.legend(handles, keys.keys(), loc="outside lower center", ncols=ceil(len(keys) / 2))
    figure.suptitle(labels.buffet(rows.iloc[0], ("alpha", "c")))
    return figure
