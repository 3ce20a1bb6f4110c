"""The paper as the report introduces it: its five answers, and the two findings that go past it."""

import pandas as pd

import buffetlab as bl
from buffetlab.engine.judging import records
from buffetlab.papers.weighted_ibp.claims import growth, mean
from buffetlab.papers.weighted_ibp.claims.setting import CHECKS, PAPER, PAST_THE_PAPER
from buffetlab.papers.weighted_ibp.figures.coverage import LEVEL
from buffetlab.report.default_figure import default_plot
from buffetlab.report.text import at

_ERRATUM_CLAIMS = ["interval-coverage", "interval-repaired", "empty-buffet"]


def _last_coverage(results: bl.StudyResults, claim: str, level: float) -> pd.DataFrame:
    rows = results.measured(claim, f"coverage {level:g}")
    return rows[rows.n == rows.groupby("scenario").n.transform("max")]


def _span(values: pd.Series) -> str:
    return " to ".join(
        dict.fromkeys(f"{share:.3f}" if share else "0" for share in (values.min(), values.max()))
    )


def _erratum(results: bl.StudyResults) -> str | None:
    if not (results.verdicts.beta[results.verdicts.claim.isin(_ERRATUM_CLAIMS)] < 0).any():
        return None
    words = (
        r"Theorem 8 says that $Q > Z^2$ almost surely. For $\beta < 0$ that is false: with positive "
        r"probability ($e^{\alpha c / \beta}$ if every weight is 1) nobody ever tries a dish, and then "
        "the interval is a point that always covers. The repair is to condition on some dish being tried."
    )
    printed, repaired = (_last_coverage(results, claim, 0.8) for claim in _ERRATUM_CLAIMS[:2])
    both = printed.merge(repaired[["scenario", "estimate"]], on="scenario", suffixes=("", "_repaired"))
    for row in records(both.nlargest(1, "estimate")):
        words += (
            f" At {row.label} and {at(row.n)}, the {row.target:.0%} interval covers {row.estimate:.3f} of "
            f"all paths, and {row.estimate_repaired:.3f} of those with a dish."
        )
    return words


def _bias(results: bl.StudyResults) -> str | None:
    plain, corrected = (
        rows[(rows.beta >= 0.5) & ((rows.r - 1).abs() > 1e-5)]
        for rows in (
            _last_coverage(results, claim, LEVEL) for claim in ("interval-coverage", "interval-corrected")
        )
    )
    if plain.empty and corrected.empty:
        return None
    places = {r"at $\beta = 1/2$": plain[plain.beta == 0.5], r"above $\beta = 1/2$": plain[plain.beta > 0.5]}
    seen = " and ".join(f"{_span(rows.estimate)} {place}" for place, rows in places.items() if len(rows))
    cut = plain.horizon.notna().any() or corrected.horizon.notna().any()
    sentences = [
        r"Unless the mean weight $r$ is 1, $\bar K_n$ has a bias of order $n^{\beta - 1}$. From "
        r"$\beta = 1/2$, where Theorem 8 stops, that is as large as the interval's width or larger.",
        seen and f"At the largest $n$ simulated, the {LEVEL:.0%} interval covers {seen}.",
        r"What replaces it, if $\beta$ is known, is an interval with more terms in its variance about "
        r"$\bar K_n - \hat b_n$, with $\hat b_n = \beta L_n (1 - \bar R_n) / (n \bar R_n (1 - \beta))$"
        + (f", which there covers {_span(corrected.estimate)}." if len(corrected) else "."),
        r"(With random weights $E(Z \mid F_m)$ stands for $Z$.)" if cut else "",
        r"The corrected CLTs are proved for every $\beta < 1$ in docs/proof.md, which has had no peer "
        "review. Those terms of the variance are derived, not proved, and at these $n$ it needs them.",
    ]
    return " ".join(filter(None, sentences))


WEIGHTED_IBP = bl.Paper(
    PAPER,
    "The Indian buffet process with random weights",
    references=[
        "Berti, P., Crimaldi, I., Pratelli, L. and Rigo, P. (2015). Central limit theorems for an Indian "
        "buffet model with random weights. The Annals of Applied Probability 25(2), 523–547. "
        "https://doi.org/10.1214/14-AAP1002"
    ],
    introduction="Customers enter one by one, each with a random weight. A customer takes each dish "
    "tried before with a chance that grows with the weights of those who took it, and a Poisson number of "
    "new dishes. The theorems say how the number of dishes grows, and how the mean number per customer "
    "settles.",
    notation={
        r"$\alpha$, $\beta$, $c$": r"mass, discount and concentration: $\alpha > 0$, $\beta < 1$, "
        r"$c > -\beta$",
        "$R_i$": r"the weight of customer $i$; $\bar R_n$ is the mean of the first $n$",
        r"$r$, $q$, $\kappa$": "the limits of $E R_n$ and $E R_n^2$, and $q / r^2$",
        "$D_n$, $C$": r"$c + R_1 + \dots + R_n$, and $\alpha \Gamma(c + 1) / \Gamma(c + \beta)$",
        r"$\Lambda_n$": r"the mean number of new dishes for customer $n + 1$, "
        r"$C \Gamma(D_n + \beta) / \Gamma(D_n + 1)$",
        "$J_n(x)$": "the chance that customer $n + 1$ takes the dish $x$, if it was tried before",
        "$K_i$, $N_i$": "the number of dishes that customer $i$ takes, and how many of them are new",
        "$L_n$": "the number of dishes that the first $n$ customers have tried",
        "$a_n$": r"$n^\beta$, or $\log n$ if $\beta = 0$",
        r"$\lambda$": r"$C / (\beta r^{1 - \beta})$, or $\alpha c / r$ if $\beta = 0$",
        r"$\hat\beta_n$": r"$\log L_n / \log n$",
        r"$\bar K_n$": r"the mean of $K_1, \dots, K_n$",
        "$Z$, $Q$": r"the random limits of $\bar K_n$ and of $\sum K_i^2 / n$",
        "$F_n$": "all that is known after $n$ customers",
        "$Z_n$, $V_n$": r"$E(K_{n+1} \mid F_n)$, and $\bar K_n - Z_n$",
        r"$\sigma^2$, $\tau^2$": r"$(2\kappa - 1)(Q - Z^2)$ and $(\kappa - 1)(Q - Z^2)$; a hat marks an "
        "estimate",
        "$u$": "the normal quantile for an interval's level",
        "horizon": r"the $m$, a multiple of the largest $n$, at which $E(Z \mid F_m)$ stands for $Z$",
    },
    headlines=[
        bl.Headline(
            "The number of dishes (Theorem 4)",
            r"$L_n / a_n \to \lambda$ a.s.",
            ["dishes-lln"],
            "dishes-paths",
        ),
        bl.Headline(
            "Its CLT (Theorem 5)",
            r"$\sqrt{a_n}\,(L_n / a_n - \lambda) \to N(0, \lambda)$",
            ["dishes-clt"],
            "dishes-clt-shape",
            "KS",
        ),
        bl.Headline(
            "The CLTs for the mean (Theorem 8)",
            r"$\sqrt{n}\,(\bar K_n - Z) \to N(0, \sigma^2)$ and $\sqrt{n}\,V_n \to N(0, \tau^2)$",
            ["mean-clt", "prediction-clt"],
            "mean-clt-shape",
            "KS",
        ),
        bl.Headline(
            "Those CLTs are stable (Theorems 5 and 8)",
            "Each holds given events of the first customers too",
            ["dishes-clt-stable", "mean-clt-stable", "prediction-clt-stable"],
            measure="KS",
        ),
        bl.Headline(
            "The limit law of the estimator of β",
            r"$\sqrt{a_n} \log n\,(\hat\beta_n - \log(\lambda a_n) / \log n) \to N(0, 1/\lambda)$",
            ["beta-hat"],
            "beta-hat",
            "KS",
        ),
        bl.Headline(
            "The interval's coverage (Section 5.1)",
            r"$P(|\bar K_n - Z| \le u\,\hat\sigma_n / \sqrt{n}) \to 2\Phi(u) - 1$",
            ["interval-coverage"],
            "coverage-by-n",
            f"coverage {LEVEL}",
        ),
    ],
    remarks=[
        bl.Remark("An erratum for β < 0", _erratum, _ERRATUM_CLAIMS, "empty-buffet"),
        bl.Remark(
            "The interval fails from β = 1/2",
            _bias,
            ["interval-coverage", "interval-corrected"],
            "coverage-map",
        ),
    ],
)

OURS = bl.Paper(
    PAST_THE_PAPER,
    "Past the paper: the erratum and the bias correction",
    introduction=r"These statements are ours. They repair Theorem 8 of Berti et al. for $\beta < 0$, "
    r"and carry it to every $\beta < 1$ and to unbounded weights. The proof, in docs/proof.md, has had no "
    "peer review, and we claim no priority.",
    notation={
        "$b_n$": r"the bias of $\bar K_n$, $\Lambda_n (1 - r) / (r (1 - \beta))$; a hat marks its estimate"
    },
)

OWN_CHECKS = bl.Paper(
    CHECKS,
    "Checks of the samplers and the fit",
    introduction="A verdict is only as good as the samples behind it. These checks hold the samplers to "
    "laws and moments that are exact at each $n$, and the library's own intervals to their level.",
)


# The default figures of these claims, which would otherwise be shown only beside others.
DEFAULTS = [
    default_plot("dishes-clt-distance", growth.DISHES_CLT),
    default_plot("mean-clt-distance", mean.MEAN_CLT),
    default_plot("strong-laws", mean.MEAN_LLN),
    default_plot("predictor-clt", mean.PREDICTOR_CLT),
]
