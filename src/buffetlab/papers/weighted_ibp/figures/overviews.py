"""Figures across many scenarios or tests: constants, the n required, stability and the exact laws."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
lazy from matplotlib.axes import Axes

import buffetlab as bl
from buffetlab.papers.weighted_ibp.figures import common
from buffetlab.papers.weighted_ibp.figures.common import BERTI, GREY, commonest, composed
from buffetlab.plots import panels
from buffetlab.report import drawing
from buffetlab.report.composing import STANDARDISED, Choice, Panel, at_rungs, with_numbers

# Across all scenarios: the constants of the theorems, and how large n must be for each.

LIMITS = {
    "dishes-lln": r"$L_n / a_n \to \lambda$",
    "dishes-clt": "CLT for $L_n$",
    "beta-hat": r"Law of $\hat\beta_n$",
    "mean-lln": r"$\bar K_n \to Z$",
    "mean-clt": r"CLT for $\bar K_n$",
    "prediction-clt": "CLT for $V_n$",
    "interval-coverage": "Interval for $Z$",
    "interval-corrected": "Corrected interval",
}
METHODS: dict[str, dict[str, Any]] = {
    "exact": {"marker": "o"},
    "simulated": {"marker": "s"},
    "projected": {"marker": "s", "markerfacecolor": "white"},
    "at most": {"marker": "v"},
    "unknown": {"marker": "^", "markerfacecolor": "white"},
    "never": {"marker": "x"},
}
MOST_LAWS = 4
# The exponent at which what is off the scale is drawn.
OFF_SCALE = 900


def _required(claim: str, results: bl.StudyResults) -> pd.DataFrame:
    """An n that is unknown is given as the last rung, which it exceeds."""
    found = results.tables.required_n[["model", "claim", "n", "method"]].rename(columns={"model": "scenario"})
    found = found[found.claim.isin(list(LIMITS))]
    if not (found.claim == claim).any():
        return pd.DataFrame()
    rows = found.merge(results.scenarios.drop(columns="n"), on="scenario")
    rows = commonest(with_numbers(rows), *common.BUFFET)
    laws = rows.groupby("weights_label", sort=False).beta.nunique().nlargest(MOST_LAWS)
    rows = rows.assign(
        n=rows.n.fillna(rows.last_n),
        line=rows.weights_label.map({law: index for index, law in enumerate(laws.index)}),
    )
    rows = rows[(rows.claim == claim) & rows.line.notna()].drop_duplicates(["line", "beta"])
    columns = ["scenario", "label", "claim", "line", "weights_label", "beta", "n", "method"]
    return rows.sort_values(["line", "beta"])[columns]


def _thresholds(axes: Axes, rows: pd.DataFrame) -> None:
    for _, some in rows.groupby("line"):
        index, finite = int(some.line.iloc[0]), np.isfinite(some.n)
        # Marks shrink from law to law, and are staggered off the scale, so that none is hidden.
        heights = np.log10(np.log10(some.n.clip(lower=5))).where(
            finite, np.log10(OFF_SCALE) + 0.1 * (index - 1.5)
        )
        label = drawing.text(some.weights_label.iloc[0])
        axes.plot(
            some.beta, heights.where(finite), **panels.series(index, marker="", linewidth=0.9), label=label
        )
        for method, marked in some.groupby("method"):
            mark = panels.series(index, linestyle="", markersize=4.6 - 0.7 * index, **METHODS[str(method)])
            axes.plot(marked.beta, heights[marked.index], **mark)
    for method in (method for method in METHODS if method in set(rows.method)):
        axes.plot([], [], color="0.3", linestyle="", **METHODS[method], label=method)
    axes.axhline(np.log10(450), **panels.guide(linewidth=0.4))
    names = [*(f"$10^{{{exponent}}}$" for exponent in panels.FAR_EXPONENTS), "beyond"]
    axes.set_yticks(np.log10([*panels.FAR_EXPONENTS, OFF_SCALE]), names)
    axes.set(xlabel=r"$\beta$", ylabel="$n$ (log log scale)", ylim=np.log10([0.65, 1700]))
    axes.set_xlim(min(rows.beta.min(), 0) - 0.08, 1)
    axes.locator_params(axis="x", nbins=4)


_THRESHOLDS = [Panel(title, partial(_required, claim), _thresholds) for claim, title in LIMITS.items()]

REQUIRED_N = composed(
    "required-n",
    list(LIMITS),
    f"The $n$ from which each limit of {common.BERTI}, and the bias-corrected interval, is within tolerance. "
    rf"{common.DISHES}, with $\hat\beta_n = \log L_n / \log n$; {common.MEAN}; {common.GAP}. A value is "
    "exact where the law of $L_n$ is known, simulated between two values of $n$, or projected past the "
    "last from exact moments. “At most” marks the first $n$ simulated, where the limit is within tolerance "
    "already, and “unknown” the last, where it is not yet. Above the thin line is what never comes within "
    "tolerance, or not by $10^{300}$.",
    _THRESHOLDS[:4],
    _THRESHOLDS[4:],
)

CONSTANTS = {
    "λ": r"$\lambda$",
    "the variance of L_n over a_n": r"Var $L_n / a_n$",
    "the variance of β̂": r"Variance of $\hat\beta_n$",
    "the factor of σ²": r"$\sigma^2 / (Q - Z^2)$",
    "the factor of τ²": r"$\tau^2 / (Q - Z^2)$",
    "the factor of Theorem 10's V": "$V / (Q - Z^2)$",
    "the bias of K̄_n over Λ_n": r"Bias of $\bar K_n$ over $\Lambda_n$",
    "the bias of V_n over Λ_n": r"Bias of $V_n$ over $\Lambda_n$",
}
SMALLEST_ERROR, WIDEST_RATIO = 1e-12, (0.0, 2.0)


def _constants(results: bl.StudyResults) -> pd.DataFrame:
    rows = results.constants
    rows = rows[rows.constant.isin(list(CONSTANTS)) & (rows.stated.astype(float).abs() > 1e-9)]
    # Six digits of the values themselves would hide how closely they agree.
    rows = rows.assign(relative_error=(rows.computed / rows.stated - 1).abs())
    columns = "scenario label constant stated computed relative_error standing estimate low high replicates"
    return rows.sort_values("stated", kind="stable")[columns.split()]


def _strips(axes: Axes, rows: pd.DataFrame, xlabel: str) -> pd.Series:
    """Names a strip for each constant, and gives each row its height there."""
    names = [name for name in CONSTANTS if name in set(rows.constant)]
    common.name_strips(axes, [CONSTANTS[name] for name in names])
    axes.set_xlabel(xlabel)
    axes.hlines(
        np.arange(1, len(names)) - 0.5, 0, 1, transform=axes.get_yaxis_transform(), color="0.8", linewidth=0.3
    )
    strips = rows.groupby("constant")
    return rows.constant.map(names.index) + 0.8 * (
        (strips.cumcount() + 0.5) / strips.stated.transform("size") - 0.5
    )


def _stated(axes: Axes, rows: pd.DataFrame) -> None:
    axes.plot(rows.stated.abs(), _strips(axes, rows, "absolute value"), "C0o", markersize=1.6)
    panels.log_axis(axes, "x", most=4)


def _computed(axes: Axes, rows: pd.DataFrame) -> None:
    heights = _strips(axes, rows, "relative error")
    for index, (standing, some) in enumerate(rows.groupby("standing"), 1):
        style = panels.series(index, linestyle="", markersize=1.6 if standing == "agrees" else 3.5)
        axes.plot(
            some.relative_error.clip(SMALLEST_ERROR, 1),
            heights[some.index],
            **style,
            label=f"computed: {standing}",
        )
    panels.log_axis(axes, "x", spanning=(SMALLEST_ERROR, 1))


def _simulated(axes: Axes, rows: pd.DataFrame) -> None:
    heights = _strips(axes, rows, "over the stated value")
    estimate, low, high = (
        (rows[key] / rows.stated).clip(*WIDEST_RATIO) for key in ("estimate", "low", "high")
    )
    axes.hlines(heights, low, high, color=panels.PALE, linewidth=0.6, label="99% interval")
    axes.plot(estimate, heights, "C1o", markersize=1.6)
    axes.axvline(1, **panels.guide(linewidth=0.4))
    axes.locator_params(axis="x", nbins=4)


CONSTANTS_THREE_WAYS = composed(
    "constants",
    [
        "dishes-clt",
        "dishes-lln",
        "beta-hat",
        "mean-clt",
        "prediction-clt",
        "predictor-clt",
        "mean-clt-corrected",
    ],
    f"The constants of Theorems 4, 5, 8 and 10 of {common.BERTI} and of the bias correction, a mark for "
    f"each scenario in which one is not 0. {common.DISHES}; {common.MEAN}; {common.GAP}; $Q$ is the limit "
    r"of the mean square and $\Lambda_n$ the rate of new dishes.",
    [
        Panel("Stated", _constants, _stated, "The value that the theorem states."),
        Panel(
            "Computed",
            _constants,
            _computed,
            "How far from it the exact finite-$n$ moments end, followed along $n$ only until they settle.",
        ),
        Panel(
            "Simulated",
            _constants,
            _simulated,
            "The estimate at the largest $n$ simulated, which is still short of a slow limit.",
        ),
    ],
    closing="Values off an axis lie at its end.",
    height=3.6,
)


# Claims that rest on many comparisons at once: the cells of stability, and the exact laws.

_STABLE = {
    "mean-clt-stable": r"$\bar K_n - Z$",
    "prediction-clt-stable": "$V_n$",
    "dishes-clt-stable": r"$L_n - \lambda a_n$",
}
_VARIABLES = {"L_10": "L_{10}", "σ": r"\sigma"}
_ROLES = {"statement": "C1o", "control": "C2x"}
_LARGEST_SCORE = 30


def _cells(axes: Axes, rows: pd.DataFrame) -> None:
    variables, shaped = list(rows.given_variable.unique()), rows.kind == "shape"
    place = rows.given_cell.factorize()[0] + rows.given_variable.map(variables.index)
    for role, style in _ROLES.items():
        some = (rows.role == role) & ~shaped
        if some.any():
            axes.plot(place[some], rows.estimate[some], style, markersize=3, label=role)
    if shaped.any():
        axes.plot(place[shaped], rows.estimate[shaped], "C0o", **common.OPEN, label=STANDARDISED)
    drawing.tolerance(axes, rows.tolerance.max(), rows.target.iloc[0])
    axes.set_xticks(4 * np.arange(len(variables)) + 1, [f"${_VARIABLES.get(v, v)}$" for v in variables])
    axes.set(xlabel="terciles of", ylabel="variance" if rows.target.iloc[0] else "KS distance")
    if not rows.target.iloc[0]:
        panels.log_axis(axes, "y", spanning=(rows.estimate.min(), 1))


def _cell_panels(quantity: str, roles: list[str], says: str) -> list[Panel]:
    def in_cells(rows: pd.DataFrame) -> pd.Series:
        return rows.role.isin(roles) & (rows.given_cell != "")

    chosen = {claim: Choice(claim, "stability").evidence(quantity, keep=in_cells) for claim in _STABLE}
    return [Panel(title + ", {n}", at_rungs(chosen[claim]), _cells, says) for claim, title in _STABLE.items()]


STABILITY_CELLS = composed(
    "stability-cells",
    list(_STABLE),
    rf"The CLTs of Theorems 5 and 8 of {BERTI} are stable, so each studentised statistic tends to $N(0, 1)$ "
    "within the low, middle and high tercile of any variable. $K_1$ and $R_1$ are the first customer's "
    rf"dishes and weight, and $\sigma$ is the path's own scale. {common.DISHES}; {common.MEAN}; "
    f"{common.GAP}.",
    _cell_panels(
        "KS",
        list(_ROLES),
        "The Kolmogorov-Smirnov (KS) distance in each cell. The control has the same values, dealt "
        "out again so that they depend on $K_1$.",
    ),
    _cell_panels("variance", ["statement"], r"The variance in each cell, of the values cut at $\pm 4$."),
    closing="Open marks have the statistic standardised by its exact mean and variance. "
    f"{GREY} Replicates are counted per cell.",
    height=1.6,
)


def _tests(claims: Mapping[str, str], role: str, results: bl.StudyResults) -> pd.DataFrame:
    rows = results.evidence[results.evidence.claim.isin(list(claims))]
    rows = rows[(rows.role == role) & (rows.kind == "exact") & rows.p_value.notna()]
    columns = ["scenario", "label", "claim", "role", "measure", "n", "replicates", "p_value"]
    return rows[columns].assign(title=rows.claim.map(claims))


def _scores(axes: Axes, rows: pd.DataFrame, titles: list[str]) -> None:
    """A strip for each claim, and in it a line for each scenario."""
    within = rows.groupby("title").scenario.transform(
        lambda names: (names.factorize()[0] + 0.5) / names.nunique()
    )
    heights = rows.title.map(titles.index) + 0.7 * (within.astype(float) - 0.5)
    scores = np.minimum(-special.ndtri(rows.p_value / 2), _LARGEST_SCORE)
    axes.plot(scores, heights, _ROLES[rows.role.iloc[0]], markersize=2.2, markeredgewidth=0.5)
    line = -special.ndtri(0.01 / 2 / len(rows))
    axes.axvline(line, **panels.guide(linestyle=":"), label="1% level for the panel's tests together")
    axes.set_xscale("function", functions=(lambda x: np.arcsinh(x / 3), lambda x: 3 * np.sinh(x)))
    axes.set_xticks(
        [0, 1, 2, 3, 5, 10, _LARGEST_SCORE], ["0", "1", "2", "3", "5", "10", f"≥ {_LARGEST_SCORE}"]
    )
    common.name_strips(axes, titles)
    axes.set(xlim=(-0.2, 1.2 * _LARGEST_SCORE), xlabel="normal score of $p$")


def _exact_tests(name: str, lead: str, claims: Mapping[str, str]) -> bl.Plot:
    draw = partial(_scores, titles=list(claims.values()))
    return composed(
        name,
        list(claims),
        rf"{lead} Each mark is one exact test, placed at $\Phi^{{-1}}(1 - p/2)$, and each scenario has a "
        "line of marks. Many $p$-values are upper bounds, so marks gather at 0.",
        [
            Panel(
                "As stated",
                partial(_tests, claims, "statement"),
                draw,
                "True statements should stay left of the line.",
            ),
            Panel(
                "Controls",
                partial(_tests, claims, "control"),
                draw,
                "A control is a wrong version of the statement, and one mark far to the right refutes it.",
            ),
        ],
        height=0.6 + 0.35 * len(claims),
    )


FIRST_CUSTOMERS = _exact_tests(
    "first-customers",
    f"Laws of {BERTI} that hold from the first customer on. Customer $n$ takes $K_n$ dishes, and $J_n(x)$ "
    "is the chance that the next takes dish $x$.",
    {
        "cid": "Identity in law (Lemma 1)",
        "exchangeable": "Exchangeability",
        "moments": "Predictive moments",
        "submartingale": r"Submartingale $\Sigma_x J_n(x)^2$",
        "exponential-moment": "Bound on $E e^{t K_n}$",
    },
)

SAMPLER_CHECKS = _exact_tests(
    "sampler-checks",
    rf"The samplers of the weighted Indian buffet against its exact moments at finite $n$. {common.MEAN}.",
    {
        "sampler-moments": "Means and variances",
        "mean-exact": r"$\bar K_n$ and $Z$, no weights",
        "independent-replicates": "Independent replicates",
    },
)
