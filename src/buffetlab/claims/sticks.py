"""The stick-breaking theorem for 1/2-stable Poisson-Kingman priors. Here n is the index of a stick."""

from collections.abc import Callable

from scipy import special

from buffetlab.claims.base import Case, Claim, Control, Rungs, merged, unmet
from buffetlab.evidence.measures import Floats, as_kind, exactly_uniform, same_law, zero_mean
from buffetlab.theory.inverse_gaussian import first_stick_moments, probability_cdf
from buffetlab.theory.sticks import stick_cdf

STICKS = ("sticks",)
FORMS = ("printed", "normal")
SET_MASS = 0.3
PICKS = 3


def prior_setting(case: Case, family: str) -> float | None:
    """The prior's parameter if it is of that family; the stable prior is Pitman-Yor with θ = 0."""
    prior = case.settings["prior"]
    if prior == "stable":
        return 0.0 if family == "pitman-yor" else None
    value = prior.get(family)
    return None if value is None else float(value)


def _independent_uniforms(case: Case, transform: Callable[[str], Floats]) -> Rungs:
    for form in FORMS:
        uniforms = transform(form)
        for rung, n in enumerate(case.n):
            measures = exactly_uniform(uniforms[:, rung], form)
            if rung:
                product = (uniforms[:, rung] - 0.5) * (uniforms[:, rung - 1] - 0.5)
                measures.append(zero_mean(product, f"correlation with the rung before, {form}"))
            yield float(n), measures


def _lemma_1(case: Case, mass: Callable[[str], Floats]) -> Rungs:
    return merged(_independent_uniforms(case, lambda form: stick_cdf(case[f"V_{form}"], mass(form))))


STICK_LAW = Claim(
    "stick-law",
    "Theorem 1, Lemma 1",
    r"Given the mass left $s$, Theorem 1's $V_i = \sqrt X / (\sqrt X + \sqrt Y)$ has "
    r"$P(V_i \le v) = \mathrm{erf}\sqrt{v / (4s(1 - v))}$, at $i = 1$ and deep in the sequence. "
    r"So has the one-normal form $V_i / (1 - V_i) = 2sN_i^2$.",
    STICKS,
    test=lambda case: _lemma_1(case, lambda form: case[f"left_{form}"]),
    control=lambda case: Control(
        "the total mass in place of the mass left", _lemma_1(case, lambda form: case[f"T_{form}"][:, None])
    ),
)


def _beta_sticks(case: Case, shift: int) -> Rungs:
    second = (prior_setting(case, "pitman-yor") or 0.0) + (case.n + shift) / 2
    return merged(_independent_uniforms(case, lambda form: special.betainc(0.5, second, case[f"V_{form}"])))


STICK_PITMAN_YOR = Claim(
    "stick-pitman-yor",
    "Theorem 1",
    r"For $h(t) \propto t^{-\theta}$ the $V_i$ are independent $\mathrm{Beta}(1/2, \theta + i/2)$.",
    STICKS,
    test=lambda case: _beta_sticks(case, 0),
    control=lambda case: Control("the stick's index off by one", _beta_sticks(case, 1)),
    refuses=lambda case: unmet(
        (prior_setting(case, "pitman-yor") is not None, "a pitman-yor or stable prior")
    ),
)


def _first_two(case: Case, independent: bool) -> Rungs:
    first, second, joint = first_stick_moments(case.settings["prior"]["inverse-gaussian"])
    covariance = 0.0 if independent else joint - first * second
    for form in FORMS:
        centred = case[f"V_{form}"][:, :2] - (first, second)
        yield 2.0, [zero_mean(centred.prod(axis=1) - covariance, f"covariance of V_1 and V_2, {form}")]


def _inverse_gaussian(case: Case) -> Rungs:
    uniform = probability_cdf(case["P_set"], case.settings["prior"]["inverse-gaussian"], SET_MASS)
    return merged(_first_two(case, independent=False), [(case.n[-1], exactly_uniform(uniform, "P(A)"))])


STICK_INVERSE_GAUSSIAN = Claim(
    "stick-inverse-gaussian",
    "Theorem 1",
    r"For $h(t) = e^{b - b^2 t}$ the $V_i$ are dependent, with the covariance that Lemma 1 implies, and "
    rf"$P(A)$ has the normalised inverse Gaussian law. Here $A$ has base measure {SET_MASS}.",
    STICKS,
    test=_inverse_gaussian,
    control=lambda case: Control("the V_i are independent", merged(_first_two(case, independent=True))),
    refuses=lambda case: unmet(
        (prior_setting(case, "inverse-gaussian") is not None, "an inverse-gaussian prior"),
        (case.n[:2].tolist() == [1, 2] and case.n[-1] >= 200, "n: [1, 2, …] up to 200 or more"),
    ),
    options=lambda case: {"set_mass": SET_MASS},
)


def _against_jumps(case: Case, jumps: Floats) -> Rungs:
    sticks = case["P_first"]
    for i in range(PICKS):
        tests = [same_law(sticks[:, i], jumps[:, i], "KS, P_n")]
        if i:
            tests.append(
                same_law(sticks.cumsum(axis=1)[:, i], jumps.cumsum(axis=1)[:, i], "KS, P_1 + … + P_n")
            )
        yield i + 1.0, as_kind("exact", tests)


STICK_SIZE_BIASED = Claim(
    "stick-size-biased",
    "Lemma 1",
    r"The sticks are a size-biased order of the normalised jumps of the measure with Lévy density "
    r"$s^{-3/2} e^{-b^2 s} / (2\sqrt\pi)$, built independently from its Poisson process ($b = 0$ is "
    r"the stable prior).",
    STICKS,
    test=lambda case: _against_jumps(case, case["jumps_picked"]),
    control=lambda case: Control(
        "the jumps in decreasing order", _against_jumps(case, case["jumps_largest"])
    ),
    refuses=lambda case: unmet(
        (
            case.settings["prior"] == "stable" or prior_setting(case, "inverse-gaussian") is not None,
            "a stable or inverse-gaussian prior",
        ),
        (case.n[-1] >= PICKS, f"n up to {PICKS} or more"),
    ),
    options=lambda case: {"picks": PICKS},
)
