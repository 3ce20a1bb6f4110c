"""Laws that hold exactly from the first customer on: Lemma 1, exchangeability and the moments."""

import numpy as np

from buffetlab.claims.base import Case, Claim, Control, Rungs, merged, unmet
from buffetlab.claims.mean import PATHS
from buffetlab.evidence.measures import Floats, Measure, exactly_uniform, poisson_transform, zero_mean


def _each(case: Case, column: str) -> Floats:
    """Each customer's own value, from the running means."""
    return np.diff(case[column] * case.n, prepend=0.0)


def _tastings(case: Case) -> Floats:
    return np.rint(_each(case, "K_mean"))


def _needs_every_customer(case: Case) -> str | None:
    consecutive = len(case.n) >= 3 and np.array_equal(case.n, np.arange(1, len(case.n) + 1))
    return unmet((consecutive, "n: [1, 2, 3, …]"))


def _unpredictable(difference: Floats, name: str, known: dict[str, Floats]) -> list[Measure]:
    """A martingale difference has mean zero, and is uncorrelated with whatever is already known."""
    tests = [zero_mean(difference, name)]
    for label, values in known.items():
        if np.ptp(values) > 1e-9:
            tests.append(zero_mean(difference * (values - values.mean()), f"{name}, against {label}"))
    return tests


def _is_cid(case: Case) -> bool:
    return bool(case.model.beta == 0 or case.unit_weights)


def _next_two(case: Case, gap_allowed: bool) -> Rungs:
    """K_{n+2} against K_{n+1} given G_n, which knows R_{n+1}. Lemma 1's defect is their gap in mean."""
    theory, tastings, weights = case.theory, _tastings(case), _each(case, "R_mean")
    rates, totals = theory.rates_given(weights), theory.c + np.cumsum(weights, axis=1)
    for n in range(len(case.n) - 1):
        sooner, later = tastings[:, n], tastings[:, n + 1]
        known = {"the next weight": weights[:, n], "the tastings so far": tastings[:, :n].sum(axis=1)}
        defect = rates[:, n + 1] - rates[:, n] * (1 - (weights[:, n] - theory.beta) / totals[:, n])
        measures = _unpredictable(later - sooner - gap_allowed * defect, "gap in K", known)
        if _is_cid(case) or not gap_allowed:
            measures += _unpredictable(later**2 - sooner**2, "gap in K²", known)
            measures += _unpredictable((later == 0) * 1.0 - (sooner == 0), "gap in P(K = 0)", known)
        yield n + 2.0, measures


def _independent(case: Case) -> Control:
    tastings = _tastings(case)
    rungs = (
        (i + 1.0, _unpredictable(tastings[:, i] - case.model.alpha, "K − α", {"K_1": tastings[:, 0]}))
        for i in range(1, len(case.n))
    )
    return Control("the K_i are independent", rungs)


CID = Claim(
    "cid",
    "Lemma 1",
    r"The customers are conditionally identically distributed if and only if "
    r"$\Lambda_{n+1} = \Lambda_n (1 - (R_{n+1} - \beta) / D_{n+1})$, which holds for $\beta = 0$ or "
    r"$R \equiv 1$. Otherwise $E(K_{n+2} - K_{n+1} \mid G_n)$ is the difference of the two sides.",
    PATHS,
    test=lambda case: _next_two(case, gap_allowed=True),
    control=lambda case: (
        _independent(case)
        if _is_cid(case)
        else Control("c.i.d. all the same", _next_two(case, gap_allowed=False))
    ),
    refuses=_needs_every_customer,
)


def _symmetric(case: Case) -> Rungs:
    tastings = _tastings(case)
    first, second = tastings[:, 0], tastings[:, 1]
    for i in range(2, len(case.n)):
        pairs = zero_mean(
            tastings[:, i - 1] * tastings[:, i] - first * second, "last pair against first pair"
        )
        order = zero_mean(np.sign(tastings[:, i] - first), "K_n above K_1 as often as below")
        yield i + 1.0, [pairs, order]


def _given_weights(case: Case) -> Rungs:
    """The Poisson margins and the first two covariances, which for R ≡ 1 do not depend on the order."""
    theory, tastings, weights = case.theory, _tastings(case), _each(case, "R_mean")
    means = theory.tastings_given(weights)
    margins = (
        (i + 1.0, exactly_uniform(poisson_transform(tastings[:, i], means[:, i], case.noise("margin", i))))
        for i in range(len(case.n))
    )
    first, second = weights[:, 0], weights[:, 1]
    shared = theory.alpha * (first - theory.beta) / (theory.c + first)
    shared_next = ((second - theory.beta) * means[:, 1] + first * shared) / (theory.c + first + second)
    centred = tastings - means
    covariances = (
        (i + 2.0, [zero_mean(centred[:, i] * centred[:, i + 1] - expected, "covariance with the one before")])
        for i, expected in enumerate((shared, shared_next))
    )
    return merged(margins, covariances)


def _is_exchangeable(case: Case) -> bool:
    """At β = 0 a constant weight r only turns c into c/r."""
    return bool(case.model.weights.constant and _is_cid(case))


EXCHANGEABLE = Claim(
    "exchangeable",
    "Section 3",
    r"With $R \equiv 1$ the customers are exchangeable and each $K_i \sim \mathrm{Poisson}(\alpha)$. Weights "
    r"break that: given them $K_i$ is still Poisson, but its mean and covariances depend on $i$ as computed, "
    r"and exchangeability is then the control.",
    PATHS,
    test=lambda case: merged(_given_weights(case), _symmetric(case) if _is_exchangeable(case) else ()),
    control=lambda case: (
        _independent(case)
        if _is_exchangeable(case)
        else Control("exchangeable all the same", _symmetric(case))
    ),
    refuses=_needs_every_customer,
)


def _moments(case: Case, overlap: Floats) -> Rungs:
    tastings, weights, expected, chances = (
        _tastings(case),
        _each(case, "R_mean"),
        case["K_next"],
        case["J_first"],
    )
    has_dish = ~np.isnan(chances[:, 0])
    for n in range(len(case.n) - 1):
        z, taken = expected[:, n], tastings[:, n + 1]
        known = {"Z_n": z, "R_n": weights[:, n]}
        chance = chances[has_dish, n]
        step = chances[has_dish, n + 1] - chance
        measures = _unpredictable(taken - z, "K", known)
        measures += _unpredictable(taken**2 - (z + z**2 - overlap[:, n]), "K²", known)
        measures += _unpredictable(
            step, "step of J", {"J_n": chance, "the next weight": weights[has_dish, n + 1]}
        )
        yield n + 2.0, measures


MOMENTS = Claim(
    "moments",
    "Sections 2.2 and 5.2",
    r"$E(K_{n+1} \mid F_n) = Z_n$, $E(K_{n+1}^2 \mid F_n) = Z_n + Z_n^2 - \sum_x J_n(x)^2$, and each dish's "
    r"probability $J_n(x)$ is a martingale.",
    PATHS,
    test=lambda case: _moments(case, case["J_sq_sum"]),
    control=lambda case: Control("K is Poisson given the past", _moments(case, 0 * case["J_sq_sum"])),
    refuses=_needs_every_customer,
    options=lambda case: {"details": True},
)
