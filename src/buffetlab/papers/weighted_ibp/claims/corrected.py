"""Past the paper: Theorem 8 and its interval with the bias of K̄_n taken out, as docs/proof.md proves."""

from math import isclose

import buffetlab as bl
from buffetlab.papers.weighted_ibp.claims import curves
from buffetlab.papers.weighted_ibp.claims.counts import scaled
from buffetlab.papers.weighted_ibp.claims.errors_of_mean import (
    bias_constant,
    corrected_error,
    less_bias,
    mean_error,
    prediction_error,
    sigma_factor,
)
from buffetlab.papers.weighted_ibp.claims.mean import WRONG_FACTOR, wrong_factor
from buffetlab.papers.weighted_ibp.claims.setting import (
    PAST_THE_PAPER,
    Setting,
    claim,
    outside_proof,
    unmet,
)


def _bias_stays(s: Setting) -> bool:
    return s.biased and s.beta >= 0.5


def _mean_control(s: Setting) -> bl.Claim:
    if _bias_stays(s):
        return mean_error(s).in_law("no correction")
    return less_bias(mean_error(s, wrong_factor)).in_law(WRONG_FACTOR)


MEAN_CLT_CORRECTED = claim(
    "mean-clt-corrected",
    lambda s: less_bias(mean_error(s)).in_law(),
    title="The bias-corrected CLT for the mean",
    statement=r"For every $\beta < 1$ and weights with a finite variance, "
    r"$\sqrt{n}\,(\bar K_n - Z - b_n) \to N(0, \sigma^2)$ with $b_n = \Lambda_n (1 - r) / (r (1 - \beta))$, "
    r"if $n^{\beta - 1/2}(E \bar R_n - r) \to 0$.",
    source="our proof, part 3",
    paper=PAST_THE_PAPER,
    needs=["Z"],
    control=_mean_control,
    outside=outside_proof,
    curves=lambda s: curves.uncorrected(mean_error(s)),
)


def _prediction_control(s: Setting) -> bl.Claim:
    if _bias_stays(s):
        return prediction_error(s).in_law("no correction")
    return less_bias(prediction_error(s, sigma_factor)).in_law("σ² in place of τ²")


PREDICTION_CLT_CORRECTED = claim(
    "prediction-clt-corrected",
    lambda s: less_bias(prediction_error(s)).in_law(),
    title="The bias-corrected CLT for the error of prediction",
    statement=r"Under the same hypotheses $\sqrt{n}\,(V_n - (1 - \beta)\,b_n) \to N(0, \tau^2)$, where "
    r"$V_n = \bar K_n - E(K_{n+1} \mid F_n)$.",
    source="our proof, part 3",
    paper=PAST_THE_PAPER,
    control=_prediction_control,
    outside=outside_proof,
    curves=lambda s: curves.uncorrected(prediction_error(s)),
)


def _interval_control(s: Setting) -> bl.Claim:
    if _bias_stays(s):
        return mean_error(s).covering("no correction")
    return corrected_error(s, wrong_factor).covering(WRONG_FACTOR)


INTERVAL_CORRECTED = claim(
    "interval-corrected",
    lambda s: corrected_error(s).covering(),
    title="The bias-corrected interval",
    statement=r"For every $\beta < 1$, and given $L_n > 0$ if $\beta < 0$, "
    r"$\bar K_n - \hat b_n \pm u \sqrt{v / n}$ covers $Z$ at its level (0.8, 0.9, 0.95 and 0.99). "
    r"For $\beta \le 0$, $\hat b_n = 0$ and $v = \hat\sigma_n^2$. For $\beta > 0$, with "
    r"$\Lambda = \beta L_n / n$, $r = \bar R_n$, $\kappa = \sum R_i^2 / (n r^2)$ and $a = (r - \beta) / r$: "
    r"$\hat b_n = \Lambda (1 - r) / (r (1 - \beta))$ and $v = \max(\hat\sigma_n^2 - \Lambda \kappa / r, 0) + "
    r"\Lambda A + \Lambda^2 (\kappa - 1) B$, where $A = \beta a^2 / (1 - \beta)^2 + (\kappa - 1 + a^2 + "
    r"\kappa a) / (2 - \beta)$ and $B = (\beta / r)^2 (1 / (1 - \beta)^2 + 1 / (3 - 2\beta)) + a^2 (n^{1 - "
    r"2\beta} - 1) / (1 - 2\beta)$, whose last fraction is $\log n$ at $\beta = "
    r"1/2$. The limit is proved; the terms in $\Lambda$ are derived only.",
    source="our proof, part 4",
    paper=PAST_THE_PAPER,
    needs=["Z"],
    control=_interval_control,
    outside=outside_proof,
)


def _theorem_8(s: Setting) -> bl.Claim:
    return mean_error(s).in_law("Theorem 8 holds as it stands")


def _phase(s: Setting) -> list[bl.Claim]:
    theory, error = s.theory, mean_error(s)
    offset = theory.rate_constant * theory.r ** (s.beta - 2) * (1 - theory.r) / (1 - s.beta)
    bias = bias_constant(s, "K̄_n", 1.0, s.exact.error, error.values)
    if s.beta == 0.5:
        return [error.shifted("K̄_n − Z, less its offset", lambda n: offset, *bias).in_law()]

    def moments(n: float) -> bl.Moments:
        return scaled(error.moments(n), offset * n ** (s.beta - 0.5), n ** (0.5 - s.beta))

    return [bl.converges_to("the offset", error.values * s.n ** (0.5 - s.beta), offset, moments=moments)]


MEAN_PHASE = claim(
    "mean-phase",
    _phase,
    title="Where Theorem 8 fails",
    statement=r"For constant weights $r \ne 1$, $\sqrt{n}\,(\bar K_n - Z)$ is off centre at $\beta = 1/2$, "
    r"tending to $N(2C(1-r)\,r^{-3/2}, \sigma^2)$. Above that it is not tight: "
    r"$n^{1-\beta}(\bar K_n - Z) \to C\,r^{\beta-2}(1-r)/(1-\beta)$. The two constants are ours.",
    source="after Theorem 8",
    kind="own",
    needs=["Z"],
    control=_theorem_8,
    refuses=lambda s: unmet(
        (s.constant and s.biased, "constant weights other than 1"), (s.beta >= 0.5, "beta ≥ 0.5")
    ),
)


def _off_centre(s: Setting) -> list[bl.Claim]:
    offset = -4 * s.beta * vars(s.model.weights)["amplitude"] * s.theory.rate_constant
    return [mean_error(s).shifted("K̄_n − Z, less its offset", lambda n: offset).in_law()]


OFF_CENTRE = claim(
    "off-centre",
    _off_centre,
    title="A drift that the correction cannot remove",
    statement=r"For $\beta > 1/2$ and $R_k = 1 + a\,k^{1/2 - \beta}$, $b_n = 0$ and yet "
    r"$\sqrt{n}\,(\bar K_n - Z) \to N(-4 \beta a C, Q - Z^2)$. So the hypothesis on $E \bar R_n$ cannot be "
    r"dropped.",
    source="our proof, remarks",
    paper=PAST_THE_PAPER,
    needs=["Z"],
    control=_theorem_8,
    refuses=lambda s: unmet(
        (
            s.theory.r == 1 and not s.random and isclose(s.decay, s.beta - 0.5),
            "weights of 1 that drift with decay beta − 1/2",
        )
    ),
)
