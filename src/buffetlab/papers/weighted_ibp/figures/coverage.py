"""Whether intervals cover: as n grows, one by one, on an empty buffet, and in the library's fit."""

from functools import partial

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from buffetlab.papers.choosing import Choice, at_rungs, joined
from buffetlab.papers.composing import ALONE, Panel
from buffetlab.papers.weighted_ibp.figures import common
from buffetlab.papers.weighted_ibp.figures.common import BERTI, BIASED, GREY, RANDOM, UNIT, composed
from buffetlab.papers.weighted_ibp.figures.shapes import before_and_after
from buffetlab.plots import panels
from buffetlab.report import drawing
from buffetlab.report.text import at

INTERVAL = rf"the interval $\bar K_n \pm u\,\hat\sigma_n / \sqrt{{n}}$ for $Z$ of Section 5.1 of {BERTI}"
_BARS = f"Bars are 99% intervals. {GREY}"

_WEIGHTED = Choice("interval-coverage", "inside", ["beta >= 0", RANDOM], best="horizon")
_UNWEIGHTED = Choice("interval-coverage", UNIT, ["beta >= 0"], unlike=_WEIGHTED)
_PAST = Choice(
    "interval-coverage", "not inside", [BIASED, common.CONSTANT], "interval-corrected", best="r - 99 * beta"
)
_CORRECTED = Choice(
    "interval-corrected",
    prefer=[BIASED, "beta >= 0.5", common.CONSTANT],
    beside="interval-coverage",
    best=_PAST.best,
)
_CASES = (
    ("Theorem 8", _UNWEIGHTED, ""),
    ("Theorem 8", _WEIGHTED, ""),
    ("Past Theorem 8", _PAST, "Outside the hypotheses of their Theorem 8."),
    ("Corrected", _CORRECTED, r"The interval with the estimated bias of $\bar K_n$ subtracted."),
)


def _levels(axes: Axes, rows: pd.DataFrame) -> None:
    drawing.estimates(axes, rows.assign(level=rows.target.map("level {:g}".format)), "level")


COVERAGE_BY_N = composed(
    "coverage-by-n",
    ["interval-coverage", "interval-corrected"],
    f"Coverage of {INTERVAL}, as $n$ grows. {common.MEAN}.",
    [Panel(title, choice.evidence("coverage .*"), _levels, says) for title, choice, says in _CASES],
    closing=f"{common.HORIZON} {_BARS}",
    height=2.2,
)


def _zip(axes: Axes, rows: pd.DataFrame) -> None:
    drawing.zip_plot(axes, rows)
    axes.set_xlabel(r"$\sqrt{n}\,(\mathrm{interval} - Z)$")


COVERAGE_ZIP = composed(
    "coverage-zip",
    ["interval-coverage", "interval-corrected"],
    f"Zip plots of {INTERVAL}, at the level 95%. {common.MEAN}. The intervals are ranked by how many "
    "standard errors they are off, and drawn at even steps of that rank. If the level is right, the misses "
    "start at the dashed line and fall on both sides alike.",
    [Panel(title + ", {n}", choice.curves("intervals"), _zip, says) for title, choice, says in _CASES[1:]],
    closing=common.HORIZON,
    height=2.5,
)


def _still_empty(axes: Axes, rows: pd.DataFrame) -> None:
    reach = drawing.Z_99 * np.sqrt(rows.share * (1 - rows.share) / rows.replicates)
    axes.plot(rows.n, rows.exact, "-", color="C3", label="exact chance")
    axes.vlines(rows.n, rows.share - reach, rows.share + reach, color="C0", linewidth=0.5)
    axes.plot(rows.n, rows.share, "D", color="C0", label="simulated share")
    axes.axhline(0, **panels.guide(linestyle="--"), label="if $Q > Z^2$ a.s.")
    common.against_n(axes, rows, "$P(L_n = 0)$")


def _both_coverages(axes: Axes, rows: pd.DataFrame) -> None:
    rows = rows[rows.target == rows.target.min()]
    lines = np.where(rows.claim == "interval-coverage", "coverage, all paths", "coverage, given $L_n > 0$")
    drawing.estimates(axes, rows.assign(line=lines), "line", f"coverage, level {rows.target.iloc[0]:g}")


_EMPTIEST = "alpha * c / beta - r / 1000"
_EMPTY = Choice("empty-buffet", beside="interval-coverage", best=_EMPTIEST)
_REPAIRED = Choice("interval-repaired", beside="interval-coverage", best=_EMPTIEST)

EMPTY_BUFFET = composed(
    "empty-buffet",
    ["empty-buffet", "interval-repaired"],
    r"For $\beta < 0$ a buffet can stay empty for ever, against the clause $Q > Z^2$ a.s. of Theorem 8 of "
    f"{BERTI}. {common.DISHES}; {common.MEAN}; $Q$ is the limit of the mean square.",
    [
        Panel(
            "Empty buffets",
            _EMPTY.curves("empty"),
            _still_empty,
            "The share of buffets that are still empty.",
        ),
        Panel(
            "The error, {n}",
            joined(common.last_histogram(_EMPTY), _EMPTY.curves("all paths")),
            partial(
                before_and_after,
                statistic=common.ERROR_OF_MEAN,
                names=("error, all paths", "error, given $L_n > 0$"),
            ),
            r"On those paths $\hat\sigma_n = 0$, which puts an atom, drawn at 0, in the law of the "
            "studentised error.",
        ),
        Panel(
            "The interval",
            joined(
                _REPAIRED.evidence("coverage .*", claim="interval-coverage"),
                _REPAIRED.evidence("coverage .*"),
            ),
            _both_coverages,
            r"There the interval $\bar K_n \pm u\,\hat\sigma_n / \sqrt{n}$ always covers, so it has its "
            "level only given that some dish is tried.",
        ),
    ],
    closing=_BARS,
    height=2.0,
)


def _rates(axes: Axes, rows: pd.DataFrame) -> None:
    rows = common.by_scenario(rows)
    parts = list(rows.part.unique())
    lines = rows.groupby(["line", "n"], sort=False)
    for index, ((label, _), some) in enumerate(lines):
        y = some.part.map(parts.index) + 0.6 * ((index + 0.5) / len(lines) - 0.5)
        style, reach = panels.series(index, linestyle=""), drawing.Z_99 * some.error
        axes.hlines(y, some.estimate - reach, some.estimate + reach, color=style["color"], linewidth=0.6)
        axes.plot(
            some.estimate, y, **style, label=f"{label}, {at(some.n.iloc[0])}".removeprefix(f"{ALONE}, ")
        )
    drawing.tolerance(axes, rows.tolerance.max(), rows.target.iloc[0], "x")
    axes.axvline(rows.target.iloc[0], **panels.guide(linewidth=0.4))
    common.name_strips(axes, [_FITTED.get(part, part) for part in parts])
    axes.set_xlabel("share that cover, or accept")
    axes.locator_params(axis="x", nbins=5)


_FITTED = {
    "β": r"Interval for $\beta$",
    "Z": "Interval for $Z$",
    "the forecast": "Forecast",
    "the test of β": r"Test of $\beta$",
}

FIT_CALIBRATION = composed(
    "fit-calibration",
    ["fit-calibration"],
    r"Calibration of buffetlab's fit on data from the weighted Indian buffet, with $\alpha$, $\beta$ and "
    r"$c$ all estimated from $n$ units: how often its 95% intervals cover $\beta$, the long-run mean number "
    "$Z$ of features per unit, and the new features in $4n$ more units; and how often its 5% test accepts "
    rf"the true $\beta$. {_BARS}",
    [
        Panel(
            "",
            at_rungs(Choice("fit-calibration", per=common.MODEL, most=3).evidence("coverage .*"), 2),
            _rates,
        )
    ],
)
