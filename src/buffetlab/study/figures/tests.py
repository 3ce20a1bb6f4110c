"""Claims that rest on many tests at once: the stability cells, the exact laws, and β̂ with its test."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import buffetlab.study.figures.labels as labels
from buffetlab.plots.panels import SHADE, guide, log_axis, panels, series, shared_legend, title
from buffetlab.study.figures.distances import KOLMOGOROV_99
from buffetlab.study.figures.picking import commonest, inside, matching, one_per, random_weights
from buffetlab.study.figures.plate import plate
from buffetlab.study.results import Results

STABLE = {
    "dishes-clt-stable": r"$L_n - \lambda a_n$",
    "mean-clt-stable": r"$\bar K_n - Z$",
    "prediction-clt-stable": "$V_n$",
}
VARIABLES = {"L_10": "L_{10}", "σ": r"\sigma"}
ROLES = {"statement": "C1o", "control": "C2x"}
EXACT = ("cid", "exchangeable", "moments")


def _final_cells(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows[rows.n == rows.n.max()]
    return rows.assign(cell=rows.measure.str.replace(r".*\| ", "", regex=True))


@plate(
    "stability-cells",
    tuple(STABLE),
    "If convergence is stable, the studentised statistic tends to $N(0, 1)$ within the low, middle and "
    "high tercile of each variable; here at the largest $n$. The control converges in law only. Shading is "
    "the tolerance; bars are two standard errors.",
)
def stability_cells(results: Results) -> Figure | None:
    shown: dict[str, pd.DataFrame] = {}
    for claim in STABLE:
        rows = results.measured(claim, r"(KS|variance) \|.*")
        for choice in (random_weights(inside(rows)), inside(rows), rows):
            if not choice.empty:
                shown.setdefault(claim, _final_cells(one_per(choice)))
    if not shown:
        return None
    figure, every = panels(len(shown), 2, height=4.0, sharey="row", sharex="col")
    for (claim, rows), top, bottom in zip(shown.items(), every, every[len(shown) :], strict=False):
        cells = rows.cell.unique()
        variables = list(dict.fromkeys(cell.split()[0] for cell in cells))
        place = {cell: index + variables.index(cell.split()[0]) for index, cell in enumerate(cells)}
        control = _final_cells(matching(results.measured(claim, r"KS \|.*", "control"), rows))
        ks, variance = (rows[rows.measure.str.startswith(name)] for name in ("KS", "variance"))
        top.plot(ks.cell.map(place), ks.estimate, "o", color="C1", label="statement")
        top.plot(control.cell.map(place), control.estimate, "x", color="C2", label="control")
        top.axhspan(1e-6, ks.tolerance.max(), **SHADE)
        bottom.errorbar(variance.cell.map(place), variance.estimate, 2 * variance.error, fmt="o", color="C1")
        bottom.axhspan(1 - variance.tolerance.max(), 1 + variance.tolerance.max(), **SHADE)
        bottom.axhline(1, **guide())
        bottom.set_xticks(4 * np.arange(len(variables)) + 1, [f"${VARIABLES.get(v, v)}$" for v in variables])
        bottom.set_xlabel("terciles of")
        title(top, f"{STABLE[claim]}\n{labels.stacked(rows.iloc[0], rows.n.max())}")
    log_axis(every[0], "y", spanning=(3e-3, 0.8))
    every[0].set_ylabel("KS distance in the cell")
    every[len(shown)].set_ylabel("variance in the cell")
    shared_legend(figure)
    return figure


@plate(
    "first-customers",
    EXACT,
    "Each mark is one exact test of a mean, a variance or a covariance among the first customers. Those of "
    "a true statement rarely leave the shaded three standard errors. One mark far outside contradicts a "
    "control.",
)
def first_customers(results: Results) -> Figure | None:
    rows = results.evidence[results.evidence.claim.isin(EXACT) & (results.evidence.error > 0)]
    rows = one_per(rows[~rows.measure.str.startswith("KS")], *labels.BUFFET, most=6)
    if rows.empty:
        return None
    place = {scenario: index for index, scenario in enumerate(rows.scenario.unique())}
    figure, every = panels(rows.claim.nunique(), height=1.3 + 0.33 * len(place), sharex=True, sharey=True)
    for axes, (claim, tests) in zip(every, rows.groupby("claim", sort=False), strict=True):
        for (role, style), shift in zip(ROLES.items(), (-0.15, 0.15), strict=True):
            some = tests[tests.role == role]
            scores = (some.estimate - some.target) / some.error
            axes.plot(scores, some.scenario.map(place) + shift, style, markersize=3, label=role)
        axes.axvspan(-3, 3, **SHADE)
        axes.set_xscale("symlog", linthresh=3)
        axes.set_xticks([-100, -10, 0, 10, 100], ["−100", "−10", "0", "10", "100"])
        axes.minorticks_off()
        axes.set(xlabel="standard errors from the target")
        title(axes, str(claim))
    labels.name_rows(every[0], rows)
    shared_legend(figure)
    return figure


@plate(
    "dishes-exact",
    ("dishes-exact",),
    "The KS distance of $L_n$ from its exact Poisson law at each rung of each scenario, after a randomised "
    "probability transform. An exact law stays in the shading 99 times in 100, whatever $n$. The control, "
    "which has a wrong mean, can enter it only where that mean is nearly right.",
)
def dishes_exact(results: Results) -> Figure | None:
    if results.measured("dishes-exact", "KS").empty:
        return None
    figure, (axes,) = panels(1, height=2.7)
    for role, style in ROLES.items():
        rows = results.measured("dishes-exact", "KS", role)
        axes.plot(rows.n, rows.estimate * np.sqrt(rows.replicates), style, markersize=3, label=role)
    log_axis(axes, "x")
    log_axis(axes, "y")
    axes.axhspan(axes.get_ylim()[0], KOLMOGOROV_99, **SHADE)
    axes.set(xlabel="$n$", ylabel=r"KS distance $\times \sqrt{\mathrm{replicates}}$")
    shared_legend(figure)
    return figure


@plate(
    "beta-hat",
    ("beta-hat",),
    r"(a) The mean of $\hat\beta_n$ (marks), its stated centre $\log(\lambda a_n) / \log n$ (lines) and the "
    r"true $\beta$ (thin levels). (b) The size of the nominal 5% test, with the tolerance shaded. (c) Its "
    "power (marks) and what the limit law predicts (lines); this means little until the size is right.",
)
def beta_hat(results: Results) -> Figure | None:
    rows = one_per(commonest(results.measured("beta-hat"), "alpha", "c", "weights"), "beta")
    if rows.empty:
        return None
    figure, (centre, size, power) = panels(3, height=2.7)
    against = max(rows.measure[rows.measure.str.startswith("power")], default="")
    for index, (beta, lines) in enumerate(rows.groupby("beta")):
        for axes, measure in ((centre, "β̂"), (power, against)):
            line = lines[lines.measure == measure]
            axes.plot(line.n, line.target, **series(index, marker=""))
            axes.plot(line.n, line.estimate, **series(index, linestyle=""))
        centre.axhline(beta, **guide(color=f"C{index}", linewidth=0.5))
        line = lines[lines.measure == "size"]
        size.plot(line.n, line.estimate, **series(index), label=rf"$\beta = {beta:g}$")
    tolerance = rows.tolerance[rows.measure == "size"].max()
    size.axhspan(0.05 - tolerance, 0.05 + tolerance, **SHADE)
    log_axis(size, "y", spanning=(0.025, 1))
    for axes, heading, ylabel in (
        (centre, "Bias", r"$\hat\beta_n$"),
        (size, "Size", "share rejected"),
        (power, against.replace("power", "Power").replace("β", r"$\beta$"), "share rejected"),
    ):
        axes.set(xlabel="$n$", ylabel=ylabel)
        log_axis(axes, "x")
        title(axes, heading)
    figure.suptitle(labels.shared(rows))
    shared_legend(figure)
    return figure
