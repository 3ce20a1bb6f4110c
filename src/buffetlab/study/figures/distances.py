"""How fast each limit comes: a distance against n, on log axes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import buffetlab.study.figures.labels as labels
from buffetlab.plots.panels import SHADE, guide, legend_below, log_axis, panels, series, shared_legend, title
from buffetlab.study.figures.picking import commonest, inside, matching, one_per, random_weights, unit_weights
from buffetlab.study.figures.plate import plate
from buffetlab.study.results import Results

KS = "KS distance from the limit"
WORST = "mean worst later error"
TOLERANCE = " The thin line is the tolerance."
FLOOR = (
    " The shading is the noise floor: a sample of the limit itself, as large as the smallest in the panel, "
    "stays in it 99 times in 100."
)
KOLMOGOROV_99 = 1.6276


class Panel(NamedTuple):
    heading: str
    ylabel: str
    rows: pd.DataFrame
    by_measure: dict[str, str] | None = None
    """Labels, if the lines are one scenario's measures; otherwise they are scenarios."""


def _draw(axes: Axes, panel: Panel) -> None:
    rows = panel.rows
    lines = rows.groupby("measure" if panel.by_measure else "scenario", sort=False)
    for index, (key, line) in enumerate(lines):
        label = (
            panel.by_measure[key] if panel.by_measure else labels.buffet(line.iloc[0], labels.varying(rows))
        )
        axes.plot(line.n, line.distance.where(line.distance > 0), label=label, clip_on=False, **series(index))
    if rows.tolerance.notna().any():
        axes.axhline(rows.tolerance.max(), **guide())
    if (rows.measure == "KS").all():
        axes.axhspan(1e-9, KOLMOGOROV_99 / np.sqrt(rows.replicates.min()), **SHADE)
    log_axis(axes, "x", most=4)
    axes.set(xlabel="$n$")
    setting = labels.buffet(rows.iloc[0]) if panel.by_measure else labels.shared(rows)
    title(axes, f"{panel.heading}\n{setting}")


def _side_by_side(wanted: Sequence[Panel]) -> Figure | None:
    """Panels share their scale if they show one quantity, and their legend if they show the same lines."""
    if not (shown := [panel for panel in wanted if (panel.rows.distance > 0).any()]):
        return None
    alike = len({panel.ylabel for panel in shown}) == 1
    figure, every = panels(len(shown), sharey=alike)
    for axes, panel in zip(every, shown, strict=True):
        _draw(axes, panel)
    for axes, panel in zip(every[:1] if alike else every, shown, strict=False):
        rows = pd.concat([each.rows for each in shown]) if alike else panel.rows
        heights = pd.concat([rows.distance[rows.distance > 0], rows.tolerance])
        log_axis(axes, "y", spanning=(heights.min(), heights.max()))
        axes.set_ylabel(panel.ylabel)
    legends = {tuple(axes.get_legend_handles_labels()[1]) for axes in every}
    if len(legends) == 1:
        shared_legend(figure, columns=5 if len(every) > 1 else 2)
    else:
        for axes in every:
            legend_below(axes, columns=1 if len(every) > 2 else 2)
    figure.set_figheight(2.7 + (0.14 * max(map(len, legends)) if len(legends) > 1 else 0))
    return figure


def _by_beta(rows: pd.DataFrame) -> pd.DataFrame:
    return one_per(commonest(rows, "alpha", "c", "weights"), "beta")


def _by_model(rows: pd.DataFrame, most: int = 4) -> pd.DataFrame:
    return one_per(commonest(rows, "alpha", "c"), "beta", "weights", most=most)


@plate(
    "dishes-clt-distance",
    ("dishes-clt",),
    "The distance of Theorem 5's statistic from its limit." + TOLERANCE + FLOOR,
)
def dishes_clt(results: Results) -> Figure | None:
    rows = results.measured("dishes-clt", "KS")
    power = rows[rows.beta > 0]
    return _side_by_side(
        [
            Panel("Logarithmic growth", KS, _by_model(rows[rows.beta == 0])),
            Panel("Power growth", KS, _by_beta(unit_weights(power))),
            Panel("Other weights", KS, _by_model(power[~power.constant | (power.r != 1)])),
        ]
    )


@plate(
    "strong-laws",
    ("mean-lln", "dishes-lln"),
    r"Almost sure convergence is about whole paths, so the error at $n$ is the worst relative error at any "
    r"rung from $n$ on, averaged over paths." + TOLERANCE,
)
def strong_laws(results: Results) -> Figure | None:
    dishes, means = (
        results.measured("dishes-lln", "worst later error"),
        results.measured("mean-lln", ".* of K̄"),
    )
    return _side_by_side(
        [
            Panel(r"$L_n / a_n \to \lambda$", WORST, _by_beta(dishes)),
            Panel(r"$\bar K_n \to Z$", WORST, _by_model(means)),
        ]
    )


@plate(
    "mean-clt-distance",
    ("mean-clt", "prediction-clt"),
    "The distance of Theorem 8's studentised statistics from their limit, inside its hypotheses."
    + TOLERANCE
    + FLOOR,
)
def mean_clt(results: Results) -> Figure | None:
    mean, prediction = (inside(results.measured(claim, "KS")) for claim in ("mean-clt", "prediction-clt"))
    return _side_by_side(
        [
            Panel(r"$\bar K_n - Z$, unit weights", KS, _by_beta(unit_weights(mean))),
            Panel(r"$\bar K_n - Z$, random weights", KS, _by_model(random_weights(mean))),
            Panel("$V_n$, random weights", KS, _by_model(prediction)),
        ]
    )


@plate(
    "mean-phase",
    ("mean-phase", "mean-clt-corrected", "interval-coverage"),
    r"For $r \ne 1$ the centre of the studentised error should scale as $n^{\beta - 1/2}$: it dies out "
    r"below $\beta = 1/2$, stays put there and grows above. The corrected error has $b_n$ subtracted. The "
    "thin line is the tolerance; values far below it are mostly Monte Carlo noise.",
)
def mean_phase(results: Results) -> Figure | None:
    # The control of mean-phase is the paper's statistic, and a note of interval-coverage is too.
    paper = pd.concat(
        [results.measured("interval-coverage", "mean"), results.measured("mean-phase", "mean", "control")]
    )
    paper = paper.drop_duplicates(["scenario", "n"])
    paper = paper[paper.constant & (paper.r != 1) & (paper.beta > 0)]
    corrected = results.measured("mean-clt-corrected", "mean")
    both = matching(paper, corrected)
    chosen = _by_beta((paper if both.empty else both).sort_values("r", ascending=False, kind="stable"))
    corrected = one_per(matching(corrected, chosen), "beta")
    chosen = chosen.assign(tolerance=corrected.tolerance.max())
    ylabel = "absolute mean, studentised"
    return _side_by_side([Panel("The paper's", ylabel, chosen), Panel("Corrected", ylabel, corrected)])


@plate(
    "drifting-weights",
    ("drifting-weights",),
    "Weights with a drift added to $R_i$. Theorem 4 should survive any drift that dies, and Theorem 5 only "
    r"one that dies faster than $i^{-\beta/2}$." + TOLERANCE,
)
def drifting_weights(results: Results) -> Figure | None:
    errors = _by_model(results.measured("drifting-weights", "worst later error"))
    centres = results.measured("drifting-weights", "mean")
    # Under a slow drift, Theorem 5 is the control.
    broken = results.measured("drifting-weights", "mean", "control")
    centres = pd.concat([centres, broken[~broken.scenario.isin(centres.scenario)]])
    return _side_by_side(
        [
            Panel("Theorem 4", WORST, errors),
            Panel("Theorem 5", "absolute mean of the statistic", _by_model(matching(centres, errors))),
        ]
    )


@plate("subset", ("subset",), "Both limit theorems for the dishes in a set $B$." + TOLERANCE + FLOOR)
def subset(results: Results) -> Figure | None:
    return _side_by_side(
        [
            Panel("Theorem 4", WORST, _by_model(results.measured("subset", "worst later error"))),
            Panel("Theorem 5", KS, _by_model(results.measured("subset", "KS"))),
        ]
    )


@plate(
    "rate-bounds",
    ("rate-bounds",),
    "Each ratio that Lemma 2 bounds, against the finite limit that it should have." + TOLERANCE,
)
def rate_bounds(results: Results) -> Figure | None:
    rows = results.measured("rate-bounds")
    names = {"error of x h(x)": r"$x\,h(x)$", "error of Λ_n": r"$\Lambda_n$", "error of the step": "the step"}
    # At β = 0 the remainder h is zero, and its error only rounding.
    chosen = one_per(rows[rows.measure.isin(names) & (rows.beta != 0)], "beta", most=2)
    return _side_by_side(
        [
            Panel("Three ratios", "mean distance from the limit", lines, names)
            for _, lines in chosen.groupby("beta")
        ]
    )


@plate(
    "finite-menu",
    ("finite-menu",),
    r"How many customers take more than $1/(1 - \beta)$ new dishes in a decade of $n$. A geometric fall "
    "makes them finitely many. The control counts those with one dish fewer too. A line ends where no path "
    "had any." + TOLERANCE,
)
def finite_menu(results: Results) -> Figure | None:
    bursts, smaller = (
        results.measured("finite-menu", "customers.*", role) for role in ("statement", "control")
    )
    chosen = _by_model(bursts[bursts.beta >= 0])
    ylabel = "such customers per later decade"
    return _side_by_side(
        [
            Panel(r"$N_i > 1/(1-\beta)$", ylabel, _by_model(bursts) if chosen.empty else chosen),
            Panel("Control: one dish fewer", ylabel, _by_model(matching(smaller, chosen))),
        ]
    )
