"""The statistics as they are: single paths, and laws beside their limits."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

import buffetlab as bl
from buffetlab.papers.weighted_ibp.claims.curves import FALSE_NULLS
from buffetlab.papers.weighted_ibp.figures import common
from buffetlab.papers.weighted_ibp.figures.common import (
    BERTI,
    ERROR_OF_MEAN,
    ERROR_OF_PREDICTION,
    composed,
    law_panels,
)
from buffetlab.papers.weighted_ibp.processes import ONES
from buffetlab.plots import panels
from buffetlab.report import drawing
from buffetlab.report.composing import Choice, Panel, Rows, joined, then

# β̂ = log L_n / log n: its limit law, its bias, and the test that is built on it.

_LAW = Choice("beta-hat", "typical-growth")
_BETAS = Choice("beta-hat", "growth-by-beta", most=4)
_GAP = max(FALSE_NULLS)
_QQ, _, _HISTOGRAM = common.law_panels(_LAW, "T_n", "the law", rungs=1)


def _marks_on_lines(axes: Axes, rows: pd.DataFrame, simulated: str, stated: str, ylabel: str) -> None:
    for index, (_, line) in enumerate(rows.groupby("scenario", sort=False)):
        axes.plot(line.n, line[stated], **panels.series(index, marker=""))
        axes.plot(line.n, line[simulated], **panels.series(index, linestyle=""))
    common.against_n(axes, rows, ylabel)


def _size(axes: Axes, rows: pd.DataFrame) -> None:
    for index, (_, line) in enumerate(rows.groupby("scenario", sort=False)):
        axes.plot(line.n, 1 - line.estimate, **panels.series(index))
    drawing.tolerance(axes, rows.tolerance.max(), 1 - rows.target.iloc[0])
    panels.log_axis(axes, "y", spanning=(0.025, 1))
    common.against_n(axes, rows, "share rejected")


BETA_HAT = composed(
    "beta-hat",
    ["beta-hat"],
    rf"The estimator $\hat\beta_n = \log L_n / \log n$ of {common.BERTI}. {common.DISHES}, and "
    f"{common.NORMING}. By their Theorem 5, "
    r"$T_n = \sqrt{\lambda a_n} \log n\,(\hat\beta_n - \log(\lambda a_n) / \log n)$ tends to $N(0, 1)$.",
    [
        _QQ,
        _HISTOGRAM,
        Panel(
            "Distance from the limit",
            _BETAS.evidence("KS", "the law", keep=common.on_all_paths),
            common.ks_lines,
            common.KS_SAYS,
        ),
    ],
    [
        Panel(
            "Centre",
            _BETAS.curves("estimate"),
            lambda axes, rows: _marks_on_lines(axes, rows, "mean", "centre", r"$\hat\beta_n$"),
            r"The mean of $\hat\beta_n$ (marks) on its centre $\log(\lambda a_n) / \log n$ (lines), which "
            r"nears $\beta$ only logarithmically.",
        ),
        Panel(
            "Size of the test",
            _BETAS.evidence("coverage"),
            _size,
            r"How often the nominal 5% test rejects the true $\beta$.",
        ),
        Panel(
            "Power",
            then(_BETAS.curves("power"), lambda rows: rows[rows.gap == _GAP]),
            lambda axes, rows: _marks_on_lines(axes, rows, "power", "predicted", "share rejected"),
            rf"How often it rejects $\beta + {_GAP:g}$ (marks), on what the limit law predicts (lines); this "
            "means little until the size is right.",
        ),
    ],
    closing=common.GREY,
)


# Single paths: the buffet itself, and the two strong laws.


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
            Choice("dishes-lln", "growth-paths", most=3).curves("path", "band"),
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


_ONE_BUFFET = Choice("dishes-lln", "typical-growth", lambda table: table.alpha <= ONES)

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
    when=common.given(lambda s: s.model.alpha <= ONES),
    draw=_matrix,
)


def _mean_paths(axes: Axes, rows: pd.DataFrame) -> None:
    for index, (_, path) in enumerate(rows.groupby("path")):
        axes.plot(path.n, path["mean"], "-", color=f"C{index}", linewidth=0.9)
        axes.plot(path.n, path.limit, ":<", color=f"C{index}", linewidth=0.7, markevery=[-1])
    common.against_n(axes, rows, r"$\bar K_n$, and its limit $Z$")


_MEANS = Choice("mean-clt", "mean-paths", most=2)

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


# The laws of the statistics beside their limits: QQ plots and histograms.

_KAPPA = r"$\kappa = E R^2 / (E R)^2$ says how much the weights vary"
_SLOWLY = r"For $\beta > 0$ and $E R \neq 1$ the centre is off by a term of order $n^{\beta - 1/2}$."
_COUNT = r"(L_n - \lambda a_n) / \sqrt{\lambda a_n}"
_FAST = Choice("dishes-clt", "typical-growth")
_SLOW = Choice("dishes-clt", "slow-growth", skip=1)

DISHES_SHAPE = composed(
    "dishes-clt-shape",
    ["dishes-clt"],
    rf"The law of ${_COUNT}$, which by Theorem 5 of {BERTI} tends to $N(0, 1)$. {common.DISHES}, and "
    rf"{common.NORMING}. The smaller $\beta$ is, the more slowly the centre settles.",
    law_panels(_FAST, _COUNT),
    law_panels(_SLOW, _COUNT),
)


def _with_kappa(source: Rows, results: bl.StudyResults) -> pd.DataFrame:
    if (rows := source(results)).empty:
        return rows
    setting = results.scenarios.set_index("scenario").loc[rows.scenario.iloc[0]]
    return rows.assign(also=rf"$\kappa = {setting.q / setting.r**2:.3g}$")


def _two_buffets(claim: str, statistic: str, tag: str, **where: Any) -> list[list[Panel]]:
    """Weights that vary much, and a β at which the mean weight makes a bias."""
    return [
        [replace(panel, rows=partial(_with_kappa, panel.rows)) for panel in law_panels(choice, statistic)]
        for choice in (Choice(claim, "varied-weights", **where), Choice(claim, tag, skip=1, **where))
    ]


MEAN_SHAPE = composed(
    "mean-clt-shape",
    ["mean-clt"],
    rf"The law of ${ERROR_OF_MEAN}$, which by Theorem 8 of {BERTI} tends to $N(0, 1)$. {common.MEAN}; "
    rf"$\hat\sigma_n^2$ estimates the path's own variance, and {_KAPPA}. {common.HORIZON}",
    *_two_buffets("mean-clt", ERROR_OF_MEAN, "slow-mean"),
    closing=_SLOWLY,
)

PREDICTION_SHAPE = composed(
    "prediction-clt-shape",
    ["prediction-clt"],
    rf"The law of ${ERROR_OF_PREDICTION}$, which by Theorem 8 of {BERTI} tends to $N(0, 1)$. Here "
    rf"{common.GAP} is the error of the mean number of dishes as a forecast for the next customer, and "
    rf"$\hat\tau_n^2$ estimates the path's own variance; {_KAPPA}.",
    *_two_buffets("prediction-clt", ERROR_OF_PREDICTION, "slow-prediction", where=common.random),
    closing=_SLOWLY,
    when=common.given(lambda s: s.random),
)


def _on_log_scale(axes: Axes, rows: pd.DataFrame, statistic: str) -> None:
    panels.bars(axes, rows.edge.to_numpy(), rows.density.to_numpy(), "simulated")
    if rows.curve.iloc[0] == "studentised":
        panels.normal_density(axes, 3.4)
    else:
        middles = rows.edge + rows.edge.diff().shift(-1) / 2
        axes.plot(middles, rows.mixture, "C1--", label="mixture of normal laws")
        axes.plot(middles, rows.one_normal, "C2-.", label="one normal law")
    axes.set(xlabel=f"${statistic}$", ylabel="density")
    peak = np.fmax(rows.density.max(), 0.4)
    panels.log_axis(axes, "y", spanning=(peak / 400, peak))


_MIXED = Choice("mean-mixture")

MEAN_MIXTURE = composed(
    "mean-mixture",
    ["mean-mixture"],
    rf"The variance $\sigma^2$ in Theorem 8 of {BERTI} differs from path to path. {common.MEAN}.",
    [
        Panel(
            "As it is, {n}",
            _MIXED.curves("unstudentised"),
            partial(_on_log_scale, statistic=r"\sqrt{n}\,(\bar K_n - Z)"),
            "So the error should be a mixture of normal laws, with a sharper peak and heavier tails than one "
            "normal law of equal variance.",
        ),
        Panel(
            "Studentised, {n}",
            _MIXED.curves("studentised"),
            partial(_on_log_scale, statistic=ERROR_OF_MEAN),
            "It should be normal once each path is divided by its own estimate.",
        ),
    ],
    closing="On these log scales a normal density is a parabola.",
    height=2.0,
)


def before_and_after(axes: Axes, rows: pd.DataFrame, statistic: str, names: tuple[str, str]) -> None:
    """The claim's own histogram, under the outline of what it repairs."""
    before = rows[rows.curve != "histogram"]
    if len(before) > 1:
        axes.stairs(
            before.density.to_numpy()[:-1],
            before.edge.to_numpy(),
            color="C2",
            linewidth=1.0,
            zorder=3,
            label=names[0],
        )
    drawing.histogram(axes, rows[rows.curve == "histogram"], names[1])
    axes.set(xlabel=f"${statistic}$", ylabel="density")


def _corrected(title: str, choice: Choice, statistic: str, says: str) -> Panel:
    rows = joined(common.last_histogram(choice), choice.curves("uncorrected"))
    draw = partial(before_and_after, statistic=statistic, names=("as in Theorem 8", "less its bias"))
    return Panel(title, rows, draw, says, each="scenario")


_FOR_MEAN = Choice("mean-clt-corrected", "corrected-mean", most=2)
_FOR_GAP = Choice("prediction-clt-corrected", "corrected-prediction", common.random)

CORRECTED_SHAPE = composed(
    "corrected-shape",
    ["mean-clt-corrected", "prediction-clt-corrected"],
    rf"The statistics of Theorem 8 of {BERTI} before and after their bias is subtracted. {common.MEAN}; "
    r"$r$ is the mean weight and $\Lambda_n$ the rate of new dishes.",
    [
        _corrected(
            "{n}", _FOR_MEAN, ERROR_OF_MEAN, r"The bias is $b_n = \Lambda_n (1 - r) / (r (1 - \beta))$."
        ),
        _corrected(
            "{n}",
            _FOR_GAP,
            ERROR_OF_PREDICTION,
            rf"That of {common.GAP} is $(1 - \beta)\,b_n$; it needs no $Z$.",
        ),
    ],
    closing=common.HORIZON,
)


# Where the centre of the mean's CLT fails.


def _errors(axes: Axes, rows: pd.DataFrame, name: str = "mean error") -> None:
    # One floor for all panels, since neighbours may come to share their scale.
    drawing.distances(
        axes, rows.assign(distance=rows.distance.clip(lower=rows.tolerance / 1000)), "legend", name
    )


def _centres(claim: str) -> Rows:
    """The uncut mean only informs, so it takes the tolerance of the mean that is judged."""
    both = joined(*(_BIASED.evidence(quantity, claim=claim) for quantity in ("mean", "uncut mean")))
    return then(both, lambda rows: rows.assign(tolerance=rows.tolerance.max())[rows.quantity == "uncut mean"])


_BIASED = Choice("mean-clt", "biased-by-beta", common.biased, most=4)
_PHASE, _OFF_CENTRE = Choice("mean-phase", most=4), Choice("off-centre", most=4)
_centre = partial(_errors, name="absolute mean")

MEAN_PHASE = composed(
    "mean-phase",
    ["mean-phase", "off-centre", "mean-clt-corrected", "mean-clt"],
    rf"Why Theorem 8 of {BERTI} stops at $\beta = 1/2$ unless the mean weight $r$ is 1. {common.MEAN}.",
    [
        Panel(
            "As in Theorem 8",
            _centres("mean-clt"),
            _centre,
            rf"The mean of ${common.ERROR_OF_MEAN}$ should scale as $n^{{\beta - 1/2}}$: it dies out below "
            r"$\beta = 1/2$, stays put there and grows above.",
        ),
        Panel(
            "Less the bias",
            _centres("mean-clt-corrected"),
            _centre,
            r"The same less the bias $b_n = \Lambda_n (1 - r) / (r (1 - \beta))$, where $\Lambda_n$ is the "
            "rate of new dishes.",
        ),
    ],
    [
        Panel(
            "Normal limits that are off centre",
            joined(*(each.evidence("KS", keep=common.on_all_paths) for each in (_PHASE, _OFF_CENTRE))),
            common.ks_lines,
            r"The limit is a shifted normal law at $\beta = 1/2$, and for weights "
            r"$1 + a\,i^{1/2 - \beta}$, though "
            "these have $b_n = 0$. " + common.KS_SAYS,
        ),
        Panel(
            r"Above $\beta = 1/2$",
            _PHASE.evidence("error"),
            _errors,
            r"The mean relative error of $n^{1 - \beta} (\bar K_n - Z)$ from its constant limit.",
        ),
    ],
    closing=common.BOUNDS,
    when=common.given(lambda s: s.biased or (s.beta > 0.5 and not s.random and not s.constant)),
)
