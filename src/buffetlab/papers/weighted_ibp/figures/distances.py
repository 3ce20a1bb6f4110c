"""How fast each limit comes: a distance against n, on log axes."""

from functools import partial

import pandas as pd
lazy from matplotlib.axes import Axes

from buffetlab.papers.weighted_ibp.figures import common
from buffetlab.papers.weighted_ibp.figures.common import (
    BERTI,
    BIASED,
    BOUNDS,
    BUFFET,
    CONSTANT,
    GREY,
    KAPPA,
    MODEL,
    RANDOM,
    UNIT,
    composed,
    errors,
    ks,
    worst,
)
from buffetlab.report import drawing
from buffetlab.report.composing import Choice, Panel, Rows, joined, then


def _models(claim: str, where: str = "", *prefer: str, most: int = 4) -> Choice:
    return Choice(claim, where, ["inside", *prefer], alike=BUFFET, per=MODEL, most=most)


def _betas(claim: str, where: str = "", *prefer: str, alike: str = "weights") -> Choice:
    return Choice(claim, where, ["inside", *prefer], alike=[*BUFFET, alike], per=["beta"])


DISHES_CLT = composed(
    "dishes-clt-distance",
    ["dishes-clt"],
    r"How fast $(L_n - \lambda a_n) / \sqrt{\lambda a_n}$ nears $N(0, 1)$, its limit by Theorem 5 of "
    f"{BERTI}. {common.DISHES}, and {common.NORMING}.",
    [
        ks("Logarithmic growth", _models("dishes-clt", "beta == 0")),
        ks("Power growth, no weights", _betas("dishes-clt", f"beta > 0 and {UNIT}")),
        ks("Power growth, weights", _betas("dishes-clt", f"beta > 0 and not ({UNIT})", "rungs > 3")),
    ],
    closing=GREY,
)

_FAR = "top >= 1e7"
_VARIED = Choice("mean-clt", RANDOM, ["inside"], alike=[*BUFFET, "horizon"], per=["beta"], best=KAPPA)

MEAN_CLT = composed(
    "mean-clt-distance",
    ["mean-clt", "prediction-clt", "predictor-clt"],
    rf"How fast the studentised errors of Theorems 8 and 10 of {BERTI} near $N(0, 1)$. {common.MEAN}; "
    rf"$Z_n = E(K_{{n+1}} \mid F_n)$ and $V_n = \bar K_n - Z_n$. {common.HORIZON}",
    [
        ks(r"$\bar K_n - Z$, no weights", _betas("mean-clt", f"{UNIT} and not {_FAR}", alike="top")),
        ks(r"$\bar K_n - Z$, large $n$", _models("mean-clt", f"{CONSTANT} and {_FAR}")),
        ks(
            r"$\bar K_n - Z$, equal weights",
            _models("mean-clt", f"{CONSTANT} and r != 1 and not {_FAR}", "beta > 0"),
        ),
    ],
    [
        ks(r"$\bar K_n - Z$, random weights", _VARIED),
        ks("$V_n$, random weights", _models("prediction-clt", RANDOM)),
        ks("$Z_n - Z$", Choice("predictor-clt", prefer=["inside", RANDOM], per=["beta"], best=KAPPA)),
    ],
    closing=GREY,
    height=1.65,
)

_IN_PROBABILITY = "The relative error at $n$, capped at 1 and averaged over paths."

STRONG_LAWS = composed(
    "strong-laws",
    ["mean-lln", "dishes-lln", "beta-hat-consistent", "tail-averages", "second-moment", "positive-variance"],
    rf"The laws of large numbers of {BERTI}: Theorems 4 and 8, and Lemma 9. {common.DISHES}, with "
    rf"$\hat\beta_n = \log L_n / \log n$ and {common.NORMING}. {common.MEAN}; $Q$ is the limit of the mean "
    "square.",
    [
        worst(r"$L_n / a_n \to \lambda$", _betas("dishes-lln")),
        worst(r"$\hat\beta_n \to \beta$", _betas("beta-hat-consistent")),
        worst(r"$\bar K_n \to Z$", _models("mean-lln", "", RANDOM), "K̄"),
    ],
    [
        worst(r"$n\,\Sigma_{k > n} K_k / k^2 \to Z$", _models("tail-averages", most=2)),
        Panel(
            r"$E(K_{n+1}^2 \mid F_n) \to Q$",
            _models("second-moment", most=2).evidence("error"),
            errors,
            _IN_PROBABILITY,
        ),
        Panel(
            "$Q > Z^2$",
            _models("positive-variance", most=2).evidence("error"),
            partial(errors, name="share of paths"),
            r"The share of paths whose $K_i$ have a sample variance below $1 / \sqrt{n}$.",
        ),
    ],
    closing=BOUNDS,
    height=1.65,
)


def _centres(choice: Choice, claim: str) -> Rows:
    """The uncut mean only informs, so it takes the tolerance of the mean that is judged."""
    both = choice.evidence("(uncut )?mean", claim=claim)
    return then(both, lambda rows: rows.assign(tolerance=rows.tolerance.max())[rows.name == "uncut mean"])


_BIASED = Choice(
    "mean-clt", BIASED, [CONSTANT, "r > 1"], "mean-clt-corrected", alike=[*BUFFET, "weights"], per=["beta"]
)
_centre = partial(errors, name="absolute mean")

MEAN_PHASE = composed(
    "mean-phase",
    ["mean-phase", "off-centre", "mean-clt-corrected", "mean-clt"],
    rf"Why Theorem 8 of {BERTI} stops at $\beta = 1/2$ unless the mean weight $r$ is 1. {common.MEAN}.",
    [
        Panel(
            "As in Theorem 8",
            _centres(_BIASED, "mean-clt"),
            _centre,
            rf"The mean of ${common.ERROR_OF_MEAN}$ should scale as $n^{{\beta - 1/2}}$: it dies out below "
            r"$\beta = 1/2$, stays put there and grows above.",
        ),
        Panel(
            "Less the bias",
            _centres(_BIASED, "mean-clt-corrected"),
            _centre,
            r"The same less the bias $b_n = \Lambda_n (1 - r) / (r (1 - \beta))$, where $\Lambda_n$ is the "
            "rate of new dishes.",
        ),
    ],
    [
        Panel(
            "Normal limits that are off centre",
            joined(
                *(_models(claim).evidence("(standardised )?KS") for claim in ("mean-phase", "off-centre"))
            ),
            common.ks_lines,
            r"The limit is a shifted normal law at $\beta = 1/2$, and for weights "
            r"$1 + a\,i^{1/2 - \beta}$, though "
            "these have $b_n = 0$. " + common.KS_SAYS,
        ),
        Panel(
            r"Above $\beta = 1/2$",
            _models("mean-phase").evidence("error"),
            errors,
            r"The mean relative error of $n^{1 - \beta} (\bar K_n - Z)$ from its constant limit.",
        ),
    ],
    closing=BOUNDS,
    when=common.given(lambda b: b.biased or (b.beta > 0.5 and not b.random and not b.constant)),
)


def _stated_or_control(rows: pd.DataFrame) -> pd.DataFrame:
    """Under a slow drift, Theorem 5 is the control."""
    return rows[(rows.role == "statement") | ~rows.scenario.isin(rows.scenario[rows.role == "statement"])]


_DRIFTS = _models("drifting-weights")

DRIFTING_WEIGHTS = composed(
    "drifting-weights",
    ["drifting-weights"],
    f"Weights $R_i$ with a drift, as in Lemma 6 of {BERTI}. {common.DISHES}. Its strong law should survive "
    r"any drift that dies out, and its CLT only one that dies faster than $i^{-\beta/2}$.",
    [
        worst("The strong law (Theorem 4)", _DRIFTS),
        Panel(
            "The CLT (Theorem 5)",
            then(_DRIFTS.evidence("(standardised )?KS", roles=".*"), _stated_or_control),
            common.ks_lines,
            common.KS_SAYS,
        ),
    ],
    closing=BOUNDS,
    height=2.0,
)

SUBSET = composed(
    "subset",
    ["subset"],
    f"The strong law and the CLT for the number of dishes in a fixed set, Theorem 7 of {BERTI}.",
    [worst("The strong law", _models("subset")), ks("The CLT", _models("subset"))],
    closing=BOUNDS,
    height=2.0,
)

_RATIOS = {"x h(x)": r"$x\,h(x)$", "Λ_n": r"$\Lambda_n$", "the step": r"$\Lambda_n - \Lambda_{n+1}$"}


def _ratios(axes: Axes, rows: pd.DataFrame) -> None:
    drawing.distances(axes, rows.assign(line=rows.part.replace(_RATIOS)), "line", "mean error")


RATE_BOUNDS = composed(
    "rate-bounds",
    ["rate-bounds"],
    r"The rate of new dishes, $\Lambda_n = C D_n^{\beta - 1} (1 + h(D_n))$, where $D_n$ is $c$ plus the "
    rf"first $n$ weights, as in Lemma 2 of {BERTI}. The lines are the mean distance of $x\,h(x)$ at "
    r"$x = D_n$ from $\beta (\beta - 1) / 2$, and the mean relative error of the leading terms of "
    r"$\Lambda_n$ and of its step.",
    # At β = 0 the remainder h is zero, and its error only rounding.
    [
        Panel(
            "",
            Choice("rate-bounds", prefer=["beta != 0"], per=["beta"], most=2).evidence("error"),
            _ratios,
            each="scenario",
        )
    ],
    closing=BOUNDS,
    height=2.0,
)

_BURSTS = _models("finite-menu", "", "beta >= 0")
_share = partial(errors, name="share of paths")

FINITE_MENU = composed(
    "finite-menu",
    ["finite-menu"],
    f"New dishes dry up, by Lemma 3 of {BERTI}. $N_i$ is the number of new dishes that customer $i$ takes.",
    [
        Panel(
            r"$N_i > 1 / (1 - \beta)$",
            _BURSTS.evidence("worst later error"),
            _share,
            "The share of paths with such a customer between $n$ and the largest $n$ simulated, which must "
            "tend to 0.",
        ),
        Panel(
            "Control: one dish fewer",
            _BURSTS.evidence("worst later error", roles="control"),
            _share,
            "The same for bursts that are smaller by one dish, which should never stop.",
        ),
        Panel(
            r"$L_n \to \mathrm{Poisson}(-\alpha c / \beta)$",
            _models("finite-menu", f"beta < 0 and {UNIT}").evidence("KS"),
            common.ks_lines,
            r"For $\beta < 0$, the Kolmogorov-Smirnov distance of the number of dishes from its limit.",
        ),
    ],
    closing=BOUNDS,
)
