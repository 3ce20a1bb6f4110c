"""The laws of the statistics beside their limits: QQ plots and histograms."""

from functools import partial

from matplotlib.figure import Figure

import buffetlab.study.figures.labels as labels
from buffetlab.plots.panels import (
    bars,
    guide,
    legend_below,
    log_axis,
    normal_density,
    panels,
    shared_legend,
    title,
)
from buffetlab.study.figures.plate import Plate, plate
from buffetlab.study.results import Results

STUDENTISED_MEAN = r"\sqrt{n}\,(\bar K_n - Z) / \hat\sigma_n"
STUDENTISED_PREDICTION = r"\sqrt{n}\,V_n / \hat\tau_n"


def _across_n(claim: str, statistic: str, results: Results) -> Figure | None:
    for exhibit in results.exhibits(claim):
        rungs = list(zip(exhibit.all("quantiles"), exhibit.all("histogram"), strict=True))
        figure, every = panels(len(rungs), 2, height=3.7, sharey="row", sharex="row")
        for (quantiles, histogram), top, bottom in zip(rungs, every, every[len(rungs) :], strict=False):
            top.plot([-3, 3], [-3, 3], **guide())
            top.plot(quantiles.x, quantiles.y, "o", color="C1", markersize=2.5)
            top.set_title(labels.at(quantiles.n), y=1.0)
            top.set(xlabel="normal quantile", xticks=[-2, 0, 2])
            bars(bottom, histogram.x, histogram.y)
            normal_density(bottom)
            bottom.set_xlabel(f"${statistic}$")
            bottom.locator_params(axis="x", integer=True, nbins=4)
        every[0].set_ylabel("sample quantile")
        every[len(rungs)].set_ylabel("density")
        figure.suptitle(labels.buffet(exhibit.setting))
        return figure
    return None


def _shape(claim: str, statistic: str) -> Plate:
    caption = (
        f"QQ plots and histograms of ${statistic}$ as $n$ grows. The lines are the limit, $N(0, 1)$: "
        "neither centre nor scale is fitted."
    )
    return Plate(f"{claim}-shape", (claim,), caption, partial(_across_n, claim, statistic))


DISHES_SHAPE = _shape("dishes-clt", r"(L_n - \lambda a_n) / \sqrt{\lambda a_n}")
MEAN_SHAPE = _shape("mean-clt", STUDENTISED_MEAN)
PREDICTION_SHAPE = _shape("prediction-clt", STUDENTISED_PREDICTION)


@plate(
    "mean-mixture",
    ("mean-mixture", "mean-clt"),
    r"Since $\sigma$ differs from path to path, the error of $\bar K_n$ should be a mixture of normal laws, "
    "with a sharper peak and heavier tails than one normal law of equal variance, and be normal only once "
    "studentised. On these log scales a normal density is a parabola.",
)
def mixture(results: Results) -> Figure | None:
    for exhibit in results.exhibits("mixture"):
        figure, (raw, studentised) = panels(2, height=2.7, sharey=True)
        for axes, name in ((raw, "histogram"), (studentised, "studentised")):
            bars(axes, exhibit[name].x, exhibit[name].y, "simulated")
        for name, style in (("mixture", "C1--"), ("one normal", "C2-.")):
            raw.plot(exhibit[name].x, exhibit[name].y, style, label=name)
        normal_density(studentised, 3.4)
        raw.set(xlabel=r"$\sqrt{n}\,(\bar K_n - Z)$", ylabel="density")
        studentised.set(xlabel=f"${STUDENTISED_MEAN}$")
        peak = max(exhibit["mixture"].y.max(), 0.4)
        log_axis(raw, "y", spanning=(peak / 400, peak))
        title(raw, "As it is")
        title(studentised, "Studentised")
        figure.suptitle(f"{labels.buffet(exhibit.setting)}, {labels.at(exhibit['mixture'].n)}")
        shared_legend(figure)
        return figure
    return None


@plate(
    "corrected-shape",
    ("mean-clt-corrected", "prediction-clt-corrected"),
    r"The paper's statistics for $r \ne 1$, and the same with the bias subtracted, which should bring them "
    "to $N(0, 1)$. A panel of $V_n$ needs no $Z$, so it is free of the drift formula that it tests.",
)
def corrected_shape(results: Results) -> Figure | None:
    shown = [
        (exhibit, statistic)
        for name, statistic in (("mean", STUDENTISED_MEAN), ("prediction", STUDENTISED_PREDICTION))
        for exhibit in results.exhibits(f"corrected {name}")
    ]
    if not shown:
        return None
    figure, every = panels(len(shown), height=2.6, sharey=True)
    for axes, (exhibit, statistic) in zip(every, shown, strict=True):
        paper, corrected = exhibit["paper"], exhibit["corrected"]
        axes.stairs(paper.y[:-1], paper.x, color="C2", linewidth=1.0, zorder=3, label="the paper's")
        bars(axes, corrected.x, corrected.y, "less its bias")
        normal_density(axes)
        axes.set(xlabel=f"${statistic}$")
        title(axes, labels.stacked(exhibit.setting, paper.n))
    every[0].set_ylabel("density")
    shared_legend(figure)
    return figure


@plate(
    "empty-buffet",
    ("empty-buffet",),
    "The share of buffets that are still empty, with two standard errors; $Q > Z^2$ a.s. would need it to "
    r"tend to zero. On those paths $\hat\sigma_n = 0$, which puts an atom in the law of the studentised "
    "error.",
)
def empty_buffet(results: Results) -> Figure | None:
    chances = results.measured("empty-buffet", r"P\(L_n = 0\)")
    for exhibit in results.exhibits("empty buffet"):
        figure, (left, right) = panels(2, height=2.8)
        rows = chances[chances.scenario == exhibit.setting.scenario]
        left.errorbar(rows.n, rows.estimate, 2 * rows.error, fmt="o", color="C1", label="simulated")
        left.plot(rows.n, rows.target, "-", color="C0", label="exact")
        left.axhline(0, color="C2", linestyle="--", label="the paper's limit")
        left.set(xlabel="$n$", ylabel="$P(L_n = 0)$")
        log_axis(left, "x")
        title(left, labels.buffet(exhibit.setting))
        whole, given = exhibit["all paths"], exhibit["given a dish"]
        bars(right, given.x, given.y, "given $L > 0$")
        right.stairs(whole.y[:-1], whole.x, color="C2", linewidth=1.0, zorder=3, label="all paths")
        normal_density(right)
        right.set(xlabel=f"${STUDENTISED_MEAN}$, or 0 if undefined", ylabel="density")
        title(right, labels.at(given.n))
        for axes in (left, right):
            legend_below(axes, 3, drop=0.45)
        return figure
    return None
