"""The figures of the stick-breaking theorem, and its papers as the report introduces them."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import special
lazy from matplotlib.axes import Axes

import buffetlab as bl
from buffetlab.papers.stable_sticks.claims import CLUSTERS_AMONG, GROUPS, PAPER
from buffetlab.papers.stable_sticks.processes import SET_MASS
from buffetlab.plots import panels
from buffetlab.report import drawing
from buffetlab.report.composing import NOISE, Choice, Panel, at_rungs, composed

FAVARO = "Favaro, Lomeli, Nipoti and Teh"
STICKS = "$V_i$ is the share of the mass left that stick $i$ takes, under a 1/2-stable Poisson-Kingman prior"


def _gaps(axes: Axes, rows: pd.DataFrame, ylabel: str = r"$\hat F(u) - u$") -> None:
    for index, (n, line) in enumerate(rows.groupby("n")):
        axes.plot(line.level, line.gap, **panels.series(index, marker=""), label=f"stick {n:g}")
    for side in (-1, 1):
        radius = special.kolmogi(0.01) / np.sqrt(rows.replicates.iloc[0])
        axes.axhline(side * radius, **panels.guide(linestyle=":"), label=NOISE)
    axes.set(xlabel="$u$", ylabel=ylabel, xticks=[0, 0.5, 1])
    axes.locator_params(axis="y", nbins=5)


_LAW = Choice("stick-law", "tilted-sticks")

STICK_LAW = composed(
    "stick-law",
    ["stick-law"],
    f"The stick-breaking theorem of {FAVARO}. {STICKS}. Each $V_i$ is put through its distribution function "
    "given that mass (their Lemma 1), which should make it uniform. A curve is the empirical distribution "
    "function of the result less the uniform one; a uniform sample stays between the dotted lines 99 times "
    "in 100.",
    [
        Panel("Theorem 1 as printed", at_rungs(_LAW.curves("cdf gap", part="the printed form"), 4), _gaps),
        Panel(
            "The one-normal form",
            at_rungs(_LAW.curves("cdf gap", part="the normal form"), 4),
            _gaps,
            "Sticks drawn from one normal variable each.",
        ),
        Panel(
            "Control: the total mass",
            at_rungs(_LAW.curves("control gap"), 4),
            partial(_gaps, ylabel=r"$\hat F(u) - u$, coarser scale"),
            "The control has the total mass in place of the mass left.",
        ),
    ],
)


def _beta_sticks(axes: Axes, rows: pd.DataFrame) -> None:
    for index, (n, line) in enumerate(rows.groupby("n")):
        axes.plot(line.exact, line.level, "-", color=f"C{index}", linewidth=0.7)
        axes.plot(
            line.stick[::2], line.level[::2], **panels.series(index, linestyle=""), label=f"stick {n:g}"
        )
    axes.set(xlabel="$v$ (log scale)", ylabel=r"$P(V_i \leq v)$")
    panels.log_axis(axes, "x", most=4)


STICK_PITMAN_YOR = composed(
    "stick-pitman-yor",
    ["stick-pitman-yor"],
    f"The sticks of Theorem 1 of {FAVARO} for the Pitman-Yor prior. {STICKS}. Its distribution function "
    r"(marks) lies beside that of $\mathrm{Beta}(1/2, \theta + i/2)$ (lines); the normalised stable prior "
    r"has $\theta = 0$.",
    [
        Panel(
            "",
            at_rungs(Choice("stick-pitman-yor", "beta-sticks", most=3).curves("cdf"), 4),
            _beta_sticks,
            each="scenario",
        )
    ],
)


def _probability(axes: Axes, rows: pd.DataFrame) -> None:
    panels.bars(axes, rows.edge.to_numpy(), rows.density.to_numpy(), "from the sticks")
    axes.plot(rows.edge + rows.edge.diff().shift(-1) / 2, rows.exact, "-", color="C0", label="exact law")
    axes.set(xlabel="$P(A)$", ylabel="density", xlim=(0, 1))
    axes.locator_params(nbins=4)


def _second_stick(axes: Axes, rows: pd.DataFrame) -> None:
    for index, (label, line) in enumerate(rows.groupby("label", sort=False), 1):
        style, reach = panels.series(index), drawing.Z_99 * line.error
        axes.vlines(
            line["first"], line.second - reach, line.second + reach, color=style["color"], linewidth=0.5
        )
        axes.plot(line["first"], line.second, **style, label=drawing.text(label))
    axes.set(xlabel="$V_1$", ylabel=r"$E(V_2 \mid V_1)$")
    axes.locator_params(nbins=4)


_TILTED = Choice("stick-inverse-gaussian", most=2)

STICK_INVERSE_GAUSSIAN = composed(
    "stick-inverse-gaussian",
    ["stick-inverse-gaussian"],
    f"The sticks of Theorem 1 of {FAVARO} for the normalised inverse Gaussian prior. {STICKS}.",
    [
        Panel(
            "The mass of a set",
            _TILTED.curves("probability"),
            _probability,
            f"The mass $P(A)$ that they give to a set of base measure {SET_MASS}, on its exact law.",
            each="scenario",
        ),
        Panel(
            "The first two sticks",
            _TILTED.curves("second stick"),
            _second_stick,
            f"The mean of the second stick in {GROUPS} equal groups by the first, with 99% intervals. "
            "Independent sticks would give a level line.",
        ),
    ],
)


def _picks(axes: Axes, rows: pd.DataFrame) -> None:
    axes.plot(rows.picked, rows.level, "C0-", label="size-biased jumps")
    axes.plot(rows.P, rows.level, "C1o", markersize=2.8, label="from the sticks")
    axes.plot(rows.largest, rows.level, "C2--", label="control: jumps by size")
    axes.set(xlabel=f"$P_{rows['pick'].iloc[0]:g}$", ylabel="distribution function")
    axes.locator_params(nbins=5)


STICK_SIZE_BIASED = composed(
    "stick-size-biased",
    ["stick-size-biased"],
    f"The first weights $P_i$ from the sticks of Theorem 1 of {FAVARO}, on the law of size-biased picks "
    "among the normalised jumps of the random measure, which are built from their Poisson process with no "
    "stick. The control takes the jumps in decreasing order.",
    [Panel("", Choice("stick-size-biased", "tilted-sticks").curves("cdf"), _picks, each="pick")],
)


def _counts(axes: Axes, rows: pd.DataFrame) -> None:
    panels.bars(axes, np.arange(len(rows) + 1) + 0.5, np.append(rows.share, np.nan), "from the sticks")
    axes.plot(rows.clusters, rows.exact, "-", color="C0", label="exact law")
    axes.set(xlabel=f"clusters among {rows.n.iloc[0]:g}", ylabel="probability")
    axes.locator_params(axis="x", integer=True, nbins=4)


PARTITION_LAW = composed(
    "partition-law",
    ["partition-law"],
    "The number of clusters among $n$ draws from the sticks of a 1/2-stable Poisson-Kingman prior, on the "
    "exact law of its partition (Pitman, 2003; Gnedin and Pitman, 2006).",
    [Panel("", Choice("partition-law", "partitions", most=4).curves("counts"), _counts, each="scenario")],
    when=lambda s: s.n[0] <= CLUSTERS_AMONG,
)

STABLE_STICKS = bl.Paper(
    PAPER,
    "Stick-breaking for 1/2-stable Poisson-Kingman priors",
    references=[
        "Favaro, S., Lomeli, M., Nipoti, B. and Teh, Y. W. Stick-breaking representations of 1/2-stable "
        "Poisson-Kingman models. Short paper. Lemma 1 and Theorem 1 are numbered as there.",
        "Favaro, S., Lomeli, M., Nipoti, B. and Teh, Y. W. (2014). On the stick-breaking representation of "
        "σ-stable Poisson-Kingman models. Electronic Journal of Statistics 8, 1063–1085. "
        "https://doi.org/10.1214/14-EJS921",
    ],
    introduction="These priors normalise the jumps of a 1/2-stable random measure whose total mass is "
    "tilted by a function $h$. The theorem draws their weights one by one, each as a share of the mass "
    "that is left. Here $n$ is the index of a stick.",
    notation={
        "$T$": "the total mass, whose density is the 1/2-stable one times $h$",
        "$V_i$": "the share of the mass left that stick $i$ takes",
        "$P_i$": r"the weight of stick $i$, $V_i \prod_{j<i} (1 - V_j)$",
        r"$\theta$, $b$": "the parameters of the Pitman-Yor and the normalised inverse Gaussian prior",
    },
    headlines=[
        bl.Headline(
            "Stick-breaking (Theorem 1)",
            r"$P(V_i \le v) = \mathrm{erf}\sqrt{v / (4s(1 - v))}$, given the mass left $s$",
            ["stick-law", "stick-pitman-yor", "stick-inverse-gaussian", "stick-size-biased"],
            "stick-law",
            "KS",
        )
    ],
)

PARTITIONS = bl.Paper(
    "partitions",
    "The partition that the sticks give",
    references=[
        "Pitman, J. (2003). Poisson-Kingman partitions. In D. R. Goldstein (ed.), Statistics and Science: A "
        "Festschrift for Terry Speed, IMS Lecture Notes–Monograph Series 40, 1–34.",
        "Gnedin, A. and Pitman, J. (2006). Exchangeable Gibbs partitions and Stirling triangles. Journal of "
        "Mathematical Sciences 138(3), 5674–5685. https://doi.org/10.1007/s10958-006-0335-z",
    ],
    introduction="Draws from the sticks fall into clusters. The law of their number is known without any "
    "stick, so it tests the whole construction.",
    notation={"$K_n$": "here, the number of clusters among $n$ draws"},
)
