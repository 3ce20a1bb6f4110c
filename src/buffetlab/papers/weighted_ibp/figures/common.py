"""The conditions, phrases and panels that several figures share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

import buffetlab as bl
from buffetlab.papers.weighted_ibp.claims.setting import Setting, on_setting
from buffetlab.plots import panels
from buffetlab.report import composing, drawing
from buffetlab.report.composing import NOISE, STANDARDISED, Choice, Panel, Rows, at_rungs, then

BUFFET = ("alpha", "c")
BERTI = "Berti et al. (2015)"
DISHES = r"$L_n$ is the number of dishes that $n$ customers have tried"
NORMING = r"$\lambda$ is the limit of $L_n / a_n$, where $a_n = n^\beta$, or $\log n$ if $\beta = 0$"
MEAN = r"$\bar K_n$ is the mean number of dishes that $n$ customers take, and $Z$ its limit"
GAP = r"$V_n = \bar K_n - E(K_{n+1} \mid F_n)$"
HORIZON = r"Under a horizon $m$, a multiple of the largest $n$, $E(Z \mid F_m)$ stands for $Z$."
PARAMETERS = r"The buffet has mass $\alpha$, discount $\beta$, concentration $c$ and weights $R$."
GREY = "Grey is within tolerance."
ERROR_OF_MEAN = r"\sqrt{n}\,(\bar K_n - Z) / \hat\sigma_n"
ERROR_OF_PREDICTION = r"\sqrt{n}\,V_n / \hat\tau_n"
KS_SAYS = (
    "The Kolmogorov-Smirnov (KS) distance from the limit. Open marks have the statistic standardised by its "
    "exact mean and variance, which leaves only its shape. A sample of the limit itself, as large as the "
    "panel's smallest, stays below the dotted line 99 times in 100."
)
BOUNDS = f"Bars are 99% bounds, and values too small for the axis lie at its foot. {GREY}"
KOLMOGOROV_99 = 1.6276
OPEN: dict[str, Any] = {"markerfacecolor": "none", "markeredgewidth": 0.6, "markersize": 4.2}


def composed(
    name: str, claims: list[str], lead: str, *grid: Sequence[Panel], closing: str = "", **keywords: Any
) -> bl.Plot:
    """With the meaning of the parameters in the headings, so that the caption stands by itself."""
    return composing.composed(
        name, claims, lead, *grid, closing=f"{closing} {PARAMETERS}".strip(), **keywords
    )


def random(table: pd.DataFrame) -> pd.Series:
    return table.q > 1.0001 * table.r**2


def biased(table: pd.DataFrame) -> pd.Series:
    return (table.beta > 0) & ((table.r - 1).abs() > 1e-5)


def on_all_paths(rows: pd.DataFrame) -> pd.Series:
    """The statement's measures, standardised ones too."""
    return (rows.role == "statement") & (rows.given_cell == "")


def given(condition: Callable[[Setting], object]) -> Callable[[bl.Samples], bool]:
    return lambda s: bool(on_setting(condition)(s))


def ks_lines(axes: Axes, rows: pd.DataFrame) -> None:
    own, shaped = rows[rows.kind != "shape"], rows[rows.kind == "shape"]
    # The noise level stands in for the bounds, most of which reach down to 0.
    drawing.distances(axes, own.assign(lower=np.nan, upper=np.nan), "legend", spanning=rows)
    for index, label in enumerate(own.legend.unique()):
        line = shaped[shaped.legend == label]
        axes.plot(line.n, line.distance, **panels.series(index, linestyle=""), **OPEN)
    if len(shaped):
        axes.plot([], [], "o", color="0.35", label=STANDARDISED, **OPEN)
    axes.axhline(KOLMOGOROV_99 / np.sqrt(rows.replicates.min()), **panels.guide(linestyle=":"), label=NOISE)


def law_panels(choice: Choice, statistic: str, part: str | None = None, rungs: int = 2) -> list[Panel]:
    """One scenario's statistic beside the standard normal law."""
    return [
        Panel(
            "{n}",
            at_rungs(choice.quantiles("statistic", part), rungs),
            qq,
            "Normal QQ plot with the Kolmogorov-Smirnov (KS) distance; neither centre nor scale is fitted.",
            each="n",
        ),
        Panel(
            "Standardised, {n}",
            at_rungs(choice.quantiles("standardised", part)),
            qq,
            "The same after standardising by the exact mean and variance at that $n$, which leaves only the "
            "shape.",
        ),
        Panel(
            "{n}",
            last_histogram(choice, part),
            partial(density, statistic=statistic),
            "The statistic's histogram.",
        ),
    ]


def qq(axes: Axes, rows: pd.DataFrame) -> None:
    drawing.qq(axes, rows)
    # Room for the small print.
    axes.set(ylabel="sample quantile", ylim=(None, axes.get_ylim()[1] + 1))
    axes.locator_params(axis="y", nbins=6)


def density(axes: Axes, rows: pd.DataFrame, statistic: str) -> None:
    drawing.histogram(axes, rows)
    axes.set(xlabel=f"${statistic}$", ylabel="density")


def last_histogram(choice: Choice, part: str | None = None) -> Rows:
    return at_rungs(then(choice.curves("histogram", part=part), lambda rows: rows[rows.scale == "statistic"]))


def name_strips(axes: Axes, names: list[str]) -> None:
    """At y = 0, 1, … from the top down, in the first column only."""
    place = axes.get_subplotspec()
    axes.set_yticks(range(len(names)), names if place and place.is_first_col() else [""] * len(names))
    axes.set_ylim(len(names) - 0.5, -0.5)


def against_n(axes: Axes, rows: pd.DataFrame, ylabel: str) -> None:
    axes.set_ylabel(ylabel)
    drawing.n_axis(axes, most=4, spanning=(rows.n.min(), rows.n.max()))


def commonest(rows: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """The scenarios that share the most usual values of `keys`."""
    if rows.empty or not keys:
        return rows
    groups = (group for _, group in rows.groupby(list(keys), sort=False, dropna=False))
    return max(groups, key=lambda group: group.scenario.nunique())
