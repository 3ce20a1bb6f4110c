"""Single paths: the buffet itself, and the two strong laws."""

import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from buffetlab.papers.choosing import Choice, then
from buffetlab.papers.composing import Panel
from buffetlab.papers.weighted_ibp import specimens
from buffetlab.papers.weighted_ibp.figures import common
from buffetlab.papers.weighted_ibp.figures.common import BERTI, RANDOM, composed
from buffetlab.plots import panels
from buffetlab.report import drawing


def _dish_paths(axes: Axes, rows: pd.DataFrame) -> None:
    limit = rows.limit.max()
    for _, path in rows.groupby("path"):
        axes.plot(
            path.n, path.ratio / limit, "-", color="C1", alpha=0.55, linewidth=0.6, label="single paths"
        )
    band = rows[rows.curve == "band"]
    axes.vlines(
        band.n,
        band.low / limit,
        band.high / limit,
        color="C2",
        linewidth=2.2,
        zorder=3,
        label="middle 90% of all",
    )
    axes.axhline(1, **panels.guide(color="C0", linestyle="--", zorder=4), label="the limit")
    axes.set_ylim(0, 2)
    common.against_n(axes, rows, r"$L_n / (\lambda a_n)$")


DISHES_PATHS = composed(
    "dishes-paths",
    ["dishes-lln"],
    rf"The strong law $L_n / a_n \to \lambda$, Theorem 4 of {BERTI}. {common.DISHES}, and {common.NORMING}. "
    "The lines are single paths; the bars hold the middle 90% of all replicates.",
    [
        Panel(
            "",
            Choice("dishes-lln", prefer=[RANDOM], per=["beta"], most=3).curves("path", "band"),
            _dish_paths,
            each="scenario",
        )
    ],
)


def _tastings(axes: Axes, rows: pd.DataFrame) -> None:
    new = rows.customer == rows.groupby("dish").customer.transform("min")
    for some, colour, label in (
        (rows[new], "C0", "new dish"),
        (rows[~new], panels.PALE, "dish tried before"),
    ):
        axes.plot(some.customer, some.dish, "s", color=colour, markeredgewidth=0, label=label)
    axes.set(ylabel="dish", ylim=(0, rows.dish.max() + 1 if len(rows) else 1))
    axes.locator_params(axis="y", integer=True, nbins=6)


def _weights(axes: Axes, rows: pd.DataFrame) -> None:
    axes.vlines(rows.customer, 0, rows.weight, color="C1", linewidth=2.6)
    axes.set(xlabel="customer $i$", ylabel="weight $R_i$", ylim=(0, None), xlim=(0, len(rows) + 1))
    axes.locator_params(axis="y", nbins=2)


def _matrix(data: pd.DataFrame) -> Figure:
    data = data.reindex(columns=data.columns.union(["dish"]))
    dishes = max(12, data.dish.max())
    figure, (top, bottom) = panels.panels(1, 2, 1.7 + 0.062 * dishes, sharex=True, height_ratios=[dishes, 8])
    figure.set_figwidth(panels.page_width() * panels.font_scale())
    _tastings(top, data[data.curve == "tastings"])
    _weights(bottom, data[data.curve == "weights"])
    top.set_title(drawing.text(data.label.iloc[0]), loc="left", y=1.0)
    figure.align_ylabels()
    panels.shared_legend(figure)
    return figure


_ONE_BUFFET = Choice("dishes-lln", f"alpha <= {specimens.ONES}", [RANDOM], best="-abs(beta - 0.5)")

BUFFET_MATRIX = composed(
    "buffet-matrix",
    ["dishes-lln"],
    "The first customers of one Indian buffet with weights. A square is a dish that a customer takes, so the "
    "upper edge is the number $L_n$ of dishes tried, and the column of customer $i$ holds $K_i$ squares. "
    "The customers' weights are below.",
    [
        Panel(
            "",
            then(_ONE_BUFFET.curves("tastings", "weights"), lambda rows: rows.assign(replicates=None)),
            _tastings,
        )
    ],
    when=common.given(lambda b: b.model.alpha <= specimens.ONES),
    draw=_matrix,
)


def _mean_paths(axes: Axes, rows: pd.DataFrame) -> None:
    for index, (_, path) in enumerate(rows.groupby("path")):
        axes.plot(path.n, path["mean"], "-", color=f"C{index}", linewidth=0.9)
        axes.plot(path.n, path.limit, ":<", color=f"C{index}", linewidth=0.7, markevery=[-1])
    common.against_n(axes, rows, r"$\bar K_n$, and its limit $Z$")


_MEANS = Choice("mean-clt", prefer=["inside", "beta > 0"], per=["constant"], best="-abs(beta - 0.25)")

MEAN_PATHS = composed(
    "mean-paths",
    ["mean-clt"],
    rf"Single paths of $\bar K_n$, which by Theorem 8 of {BERTI} has a random limit. {common.MEAN}. Each "
    f"path's own $Z$ is dotted and marked at the right. {common.HORIZON}",
    [
        Panel(
            "",
            then(_MEANS.curves("path"), lambda rows: rows.assign(replicates=None)),
            _mean_paths,
            each="scenario",
        )
    ],
    height=2.1,
)
