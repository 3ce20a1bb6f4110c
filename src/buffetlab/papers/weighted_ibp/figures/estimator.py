"""β̂ = log L_n / log n: its limit law, its bias, and the test that is built on it."""

import pandas as pd
lazy from matplotlib.axes import Axes

from buffetlab.papers.choosing import Choice, then
from buffetlab.papers.composing import Panel
from buffetlab.papers.weighted_ibp.curves import FALSE_NULLS
from buffetlab.papers.weighted_ibp.figures import common
from buffetlab.papers.weighted_ibp.figures.common import composed
from buffetlab.plots import panels
from buffetlab.report import drawing

_LAW = Choice("beta-hat", prefer=["inside", common.RANDOM], best="-abs(beta - 0.5)")
_BETAS = Choice("beta-hat", prefer=["inside"], alike=[*common.BUFFET, "weights"], per=["beta"])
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
    [_QQ, _HISTOGRAM, common.ks("Distance from the limit", _BETAS, "the law")],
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
            _BETAS.evidence("coverage .*"),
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
