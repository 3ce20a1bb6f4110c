"""Past the paper: Theorem 8 and its interval with the bias of K̄_n taken out. Conjectures with evidence."""

import numpy as np

from buffetlab.claims.base import Case, Claim, Control
from buffetlab.claims.dishes import normal_law
from buffetlab.claims.errors_of_mean import (
    corrected_pace,
    coverage,
    is_biased,
    mean_error,
    outside_conjecture,
    prediction_error,
    prediction_law,
    scaled_bias,
    sigma,
    tasting_variance,
    weight_spread,
    with_limit,
)
from buffetlab.claims.mean import INTERVAL_COVERAGE, MEAN_CLT, PATHS, PREDICTION_CLT, is_precise
from buffetlab.evidence.measures import Floats
from buffetlab.theory.mean import corrected_mean


def _uncorrected(case: Case, paper: Claim) -> Control:
    """The paper's version where the bias does not die out, and elsewhere that version's own control."""
    if is_biased(case) and (case.model.beta > 0.5 or (case.model.beta == 0.5 and is_precise(case))):
        return Control("no correction", paper.test(case))
    return paper.control(case)


MEAN_CLT_CORRECTED = Claim(
    "mean-clt-corrected",
    "conjecture",
    r"For every $\beta < 1$, $\sqrt n\,(\bar K_n - Z - b_n) \to N(0, \sigma^2)$ with "
    r"$b_n = \Lambda_n (1 - r) / (r (1 - \beta))$, if $n^{\beta - 1/2}(E R_n - r) \to 0$. "
    r"With constant weights $Z$ is drawn without this formula. "
    r"With random ones its stand-in uses it past the horizon.",
    PATHS,
    test=lambda case: normal_law(case, (mean_error(case) - scaled_bias(case)) / sigma(case)),
    control=lambda case: _uncorrected(case, MEAN_CLT),
    pace=corrected_pace,
    outside=outside_conjecture,
    options=with_limit,
)

PREDICTION_CLT_CORRECTED = Claim(
    "prediction-clt-corrected",
    "conjecture",
    r"For every $\beta < 1$, $\sqrt n\,(V_n - (1 - \beta)\,b_n) \to N(0, \tau^2)$, where "
    r"$V_n = \bar K_n - E(K_{n+1} \mid F_n)$. This needs no $Z$, so it tests the drift formula "
    r"without using it.",
    PATHS,
    test=lambda case: prediction_law(
        case, prediction_error(case) - (1 - case.model.beta) * scaled_bias(case)
    ),
    control=lambda case: _uncorrected(case, PREDICTION_CLT),
    pace=lambda case, n: corrected_pace(case, n) ** (1 if case.random_weights else 0.5),
    outside=outside_conjecture,
)


def corrected_studentised(case: Case) -> Floats:
    """The error of the corrected interval's centre over its standard error, all from the data and β."""
    columns = case["L"], case["K_mean"], tasting_variance(case), case["R_mean"], weight_spread(case)
    centre, variance = corrected_mean(case.n, case.model.beta, *columns)
    return (centre - case["Z"]) / np.sqrt(variance)


INTERVAL_CORRECTED = Claim(
    "interval-corrected",
    "conjecture",
    r"For every $\beta < 1$ the interval centred at $\bar K_n - \hat b_n$ covers $Z$ at its level, where "
    r"$\hat b_n = \beta L_n (1 - \bar R_n) / (n \bar R_n (1 - \beta))$ and the variance has its terms "
    r"in $\Lambda_n$ and $\Lambda_n^2$.",
    PATHS,
    test=lambda case: coverage(case, corrected_studentised(case)),
    control=lambda case: _uncorrected(case, INTERVAL_COVERAGE),
    pace=corrected_pace,
    outside=outside_conjecture,
    options=with_limit,
)
