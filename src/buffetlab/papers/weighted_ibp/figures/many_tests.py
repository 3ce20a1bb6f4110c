"""Claims that rest on many comparisons at once: the cells of stability, and the exact laws."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
from scipy import special
lazy from matplotlib.axes import Axes

import buffetlab as bl
from buffetlab.papers.choosing import Choice, at_rungs, then
from buffetlab.papers.composing import STANDARDISED, Panel
from buffetlab.papers.weighted_ibp.figures import common
from buffetlab.papers.weighted_ibp.figures.common import BERTI, GREY, composed
from buffetlab.plots import panels
from buffetlab.report import drawing

_STABLE = {
    "mean-clt-stable": r"$\bar K_n - Z$",
    "prediction-clt-stable": "$V_n$",
    "dishes-clt-stable": r"$L_n - \lambda a_n$",
}
_VARIABLES = {"L_10": "L_{10}", "σ": r"\sigma"}
_ROLES = {"statement": "C1o", "control": "C2x"}
_LARGEST_SCORE = 30


def _cells(axes: Axes, rows: pd.DataFrame) -> None:
    cell = rows.name.str.partition(" | ")[2]
    variables = list(cell.str.split().str[0].unique())
    place = cell.map({name: k + variables.index(name.split()[0]) for k, name in enumerate(cell.unique())})
    shaped = rows.name.str.startswith("standardised")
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


def _cell_panels(measure: str, roles: str, says: str) -> list[Panel]:
    choices = [Choice(claim, prefer=["inside", common.RANDOM], best="q / r**2 + beta") for claim in _STABLE]
    return [
        Panel(
            _STABLE[choice.claim] + ", {n}",
            at_rungs(choice.evidence(rf"(standardised )?{measure} \| .*", roles=roles)),
            _cells,
            says,
        )
        for choice in choices
    ]


STABILITY_CELLS = composed(
    "stability-cells",
    list(_STABLE),
    rf"The CLTs of Theorems 5 and 8 of {BERTI} are stable, so each studentised statistic tends to $N(0, 1)$ "
    "within the low, middle and high tercile of any variable. $K_1$ and $R_1$ are the first customer's "
    rf"dishes and weight, and $\sigma$ is the path's own scale. {common.DISHES}; {common.MEAN}; "
    f"{common.GAP}.",
    _cell_panels(
        "KS",
        ".*",
        "The Kolmogorov-Smirnov (KS) distance in each cell. The control has the right law, but $K_1$ fixes "
        "it.",
    ),
    _cell_panels("variance", "statement", "The variance in each cell."),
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


def _poisson(axes: Axes, rows: pd.DataFrame) -> None:
    for role, some in rows.groupby("role", sort=False):
        axes.plot(some.n, some.estimate, _ROLES[str(role)], markersize=3, label=role)
    drawing.tolerance(axes, rows.tolerance.max())
    common.noise_level(axes, rows)
    panels.log_axis(axes, "y", spanning=(rows.estimate.min(), 1))
    common.against_n(axes, rows, "KS distance")


def _past_the_first(rows: pd.DataFrame) -> pd.DataFrame:
    """A log log axis has no place for n = 1."""
    return rows[rows.n > 1] if rows.n.max() > 1 else rows


_EVERY = Choice("dishes-exact", per=["scenario"], most=100)

DISHES_EXACT = composed(
    "dishes-exact",
    ["dishes-exact"],
    f"{common.DISHES}; given the weights it is Poisson. Each mark is its Kolmogorov-Smirnov (KS) distance "
    "from that law in one scenario at one $n$, after a randomised probability transform. An exact law "
    f"stays below the dotted line 99 times in 100. The control has a mean that is a quarter too high. {GREY}",
    [Panel("", then(_EVERY.evidence("KS", roles=".*"), _past_the_first), _poisson)],
    height=2.1,
)
