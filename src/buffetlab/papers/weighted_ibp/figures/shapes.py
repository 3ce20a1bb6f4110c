"""The laws of the statistics beside their limits: QQ plots and histograms."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

import buffetlab as bl
from buffetlab.papers.choosing import Choice, Rows, joined
from buffetlab.papers.composing import Panel
from buffetlab.papers.weighted_ibp.figures import common
from buffetlab.papers.weighted_ibp.figures.common import (
    BERTI,
    BIASED,
    ERROR_OF_MEAN,
    ERROR_OF_PREDICTION,
    KAPPA,
    RANDOM,
    composed,
    law_panels,
)
from buffetlab.plots import panels
from buffetlab.report import drawing

_KAPPA = r"$\kappa = E R^2 / (E R)^2$ says how much the weights vary"
_SLOWLY = r"For $\beta > 0$ and $E R \neq 1$ the centre is off by a term of order $n^{\beta - 1/2}$."
_COUNT = r"(L_n - \lambda a_n) / \sqrt{\lambda a_n}"
_FAST = Choice("dishes-clt", prefer=["inside", RANDOM], best="rungs - 20 * abs(beta - 0.5)")
_SLOW = Choice("dishes-clt", prefer=["inside", RANDOM], unlike=_FAST, best="-beta")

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
    return rows.assign(label=rows.label + rf", $\kappa = {setting.q / setting.r**2:.3g}$")


def _two_buffets(claim: str, statistic: str, where: str = "") -> list[list[Panel]]:
    """The most variable weights, and the largest β at which the mean weight makes a bias."""
    varied = Choice(claim, where, ["inside"], best=KAPPA)
    slow = Choice(claim, where, ["inside", BIASED], unlike=varied, best="beta")
    return [
        [replace(panel, rows=partial(_with_kappa, panel.rows)) for panel in law_panels(choice, statistic)]
        for choice in (varied, slow)
    ]


MEAN_SHAPE = composed(
    "mean-clt-shape",
    ["mean-clt"],
    rf"The law of ${ERROR_OF_MEAN}$, which by Theorem 8 of {BERTI} tends to $N(0, 1)$. {common.MEAN}; "
    rf"$\hat\sigma_n^2$ estimates the path's own variance, and {_KAPPA}. {common.HORIZON}",
    *_two_buffets("mean-clt", ERROR_OF_MEAN),
    closing=_SLOWLY,
)

PREDICTION_SHAPE = composed(
    "prediction-clt-shape",
    ["prediction-clt"],
    rf"The law of ${ERROR_OF_PREDICTION}$, which by Theorem 8 of {BERTI} tends to $N(0, 1)$. Here "
    rf"{common.GAP} is the error of the mean number of dishes as a forecast for the next customer, and "
    rf"$\hat\tau_n^2$ estimates the path's own variance; {_KAPPA}.",
    *_two_buffets("prediction-clt", ERROR_OF_PREDICTION, RANDOM),
    closing=_SLOWLY,
    when=common.given(lambda b: b.random),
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


_MIXED = Choice("mean-mixture", prefer=["inside"], best="-alpha")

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


_PAST = ["inside", BIASED, "beta >= 0.5"]
_FOR_MEAN = Choice(
    "mean-clt-corrected", prefer=_PAST, per=["constant"], best="abs(r - 1) - 9 * abs(beta - 0.6)"
)
_FOR_GAP = Choice("prediction-clt-corrected", RANDOM, _PAST, best="beta")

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
