"""The stick-breaking theorem for Poisson-Kingman priors."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

import buffetlab.study.figures.labels as labels
from buffetlab.plots.panels import SHADE, bars, log_axis, panels, series, shared_legend, title
from buffetlab.study.figures.distances import KOLMOGOROV_99
from buffetlab.study.figures.plate import plate
from buffetlab.study.results import Results

FORMS = {
    "printed": "Theorem 1 as printed",
    "normal": "The one-normal form",
    "control": "Control: the total mass",
}


@plate(
    "stick-law",
    ("stick-law",),
    "Each stick is put through Lemma 1's cdf given the mass left, which should make it uniform. A curve is "
    "the empirical cdf of the result less the uniform one; a uniform sample stays in the shading 99 times "
    "in 100. The control, on a far coarser scale, uses the total mass in place of the mass left.",
)
def stick_law(results: Results) -> Figure | None:
    for exhibit in results.exhibits("stick law"):
        figure, every = panels(len(FORMS), height=2.6)
        radius = KOLMOGOROV_99 / np.sqrt(exhibit.setting.replicates)
        every[1].sharey(every[0])
        for axes, (form, heading) in zip(every, FORMS.items(), strict=True):
            for index, curve in enumerate(exhibit.all(form)):
                axes.plot(curve.x, curve.y, **series(index, marker=""), label=f"stick {curve.n:g}")
            axes.axhspan(-radius, radius, **SHADE)
            axes.set(xlabel="$u$", xticks=[0, 0.5, 1])
            title(axes, heading)
        every[0].set_ylabel(r"$\hat F(u) - u$")
        figure.suptitle(f"Prior: {labels.prior(exhibit.setting)}")
        shared_legend(figure)
        return figure
    return None


@plate(
    "stick-pitman-yor",
    ("stick-pitman-yor",),
    r"The cdf of $V_i$ from Theorem 1 as printed (marks), on that of $\mathrm{Beta}(1/2, \theta + i/2)$ "
    "(lines).",
)
def pitman_yor(results: Results) -> Figure | None:
    if not (exhibits := results.exhibits("pitman-yor")):
        return None
    figure, every = panels(len(exhibits), sharey=True)
    for axes, exhibit in zip(every, exhibits, strict=True):
        for index, (sticks, exact) in enumerate(
            zip(exhibit.all("sticks"), exhibit.all("exact"), strict=True)
        ):
            axes.plot(exact.x, exact.y, "-", color=f"C{index}", linewidth=0.7)
            axes.plot(
                sticks.x[::2], sticks.y[::2], **series(index, linestyle=""), label=f"$i = {sticks.n:g}$"
            )
        axes.set(xlabel="$v$")
        log_axis(axes, "x", most=4)
        title(axes, labels.prior(exhibit.setting))
    every[0].set_ylabel(r"$P(V_i \leq v)$")
    shared_legend(figure)
    return figure


@plate(
    "stick-inverse-gaussian",
    ("stick-inverse-gaussian",),
    "The mass $P(A)$ that the sticks give to a set, on the normalised inverse Gaussian law. The last panel "
    "has the mean of the second stick in ten equal groups by the first, with two standard errors: "
    "independent sticks would give a level line.",
)
def inverse_gaussian(results: Results) -> Figure | None:
    if not (exhibits := [each for each in results.exhibits("inverse gaussian") if each.all("error")]):
        return None
    figure, (*laws, dependence) = panels(len(exhibits) + 1, height=2.7)
    for index, (axes, exhibit) in enumerate(zip(laws, exhibits, strict=True)):
        bars(axes, exhibit["histogram"].x, exhibit["histogram"].y, "sticks")
        axes.plot(exhibit["exact"].x, exhibit["exact"].y, "-", color="C0", label="exact")
        axes.set(xlabel="$P(A)$", ylabel="density", xlim=(0, 1))
        title(axes, labels.prior(exhibit.setting))
        second, label = exhibit["second stick"], labels.prior(exhibit.setting).partition(", ")[2]
        dependence.errorbar(second.x, second.y, 2 * exhibit["error"].y, **series(index + 1), label=label)
    dependence.set(xlabel="$V_1$", ylabel=r"$E(V_2 \mid V_1)$")
    title(dependence, "The first two sticks")
    shared_legend(figure)
    return figure


@plate(
    "stick-size-biased",
    ("stick-size-biased",),
    "The first weights $P_i$ from the sticks, on the law of size-biased picks among the normalised jumps, "
    "which are built from their Poisson process with no stick. The control takes the jumps in decreasing "
    "order.",
)
def size_biased(results: Results) -> Figure | None:
    styles: dict[str, dict[str, Any]] = {
        "picked": {"color": "C0", "linestyle": "-", "label": "size-biased jumps"},
        "sticks": {"color": "C1", "linestyle": "", "marker": "o", "markersize": 2.8, "label": "sticks"},
        "largest": {"color": "C2", "linestyle": "--", "label": "control: jumps by size"},
    }
    for exhibit in results.exhibits("size-biased"):
        figure, every = panels(len(exhibit.all("sticks")), sharey=True)
        for pick, axes in enumerate(every):
            for name, style in styles.items():
                axes.plot(exhibit.all(name)[pick].x, exhibit.all(name)[pick].y, **style)
            axes.set(xlabel=f"$P_{pick + 1}$")
        every[0].set_ylabel("cdf")
        figure.suptitle(f"Prior: {labels.prior(exhibit.setting)}")
        shared_legend(figure)
        return figure
    return None


@plate(
    "partition-law",
    ("partition-law",),
    "The number of clusters among $n$ draws from the sticks, on its exact law.",
)
def partition_law(results: Results) -> Figure | None:
    if not (exhibits := results.exhibits("clusters")):
        return None
    figure, every = panels(len(exhibits), height=2.3)
    for axes, exhibit in zip(every, exhibits, strict=True):
        sticks, exact = exhibit["sticks"], exhibit["exact"]
        bars(axes, np.arange(sticks.x.size + 1) + 0.5, np.append(sticks.y, np.nan), "sticks")
        axes.plot(exact.x, exact.y, "-", color="C0", label="exact")
        axes.set(xlabel=f"clusters among {sticks.n:g}")
        axes.locator_params(axis="x", integer=True, nbins=4)
        title(axes, labels.prior(exhibit.setting).replace(", ", ",\n" if len(every) > 3 else ", "))
    every[0].set_ylabel("probability")
    shared_legend(figure)
    return figure
