"""The paper's estimator β̂ = log L_n / log n, and the test of β that its limit law yields."""

from dataclasses import replace

import numpy as np
from scipy import special

from buffetlab.claims.base import Case, Claim, Control, Rungs, merged
from buffetlab.claims.dishes import COUNTING, counting_pace, needs_growth, normal_law, outside_lemma_6
from buffetlab.evidence.measures import Floats, as_kind, average, proportion
from buffetlab.theory.dishes import Parameters

TEST_SIZE = 0.05
CRITICAL = float(special.ndtri(1 - TEST_SIZE / 2))
FALSE_NULLS = (0.001, 0.01)


def estimates(case: Case) -> Floats:
    """β̂, which is NaN when no dish has been tried."""
    counts = case["L"]
    return np.log(np.where(counts > 0, counts, np.nan)) / np.log(case.n)


def centre(case: Case, null: Parameters) -> Floats:
    """β + log λ / log n for β > 0, and (log log n + log λ) / log n for β = 0."""
    return np.log(null.limit * null.norming(case.n)) / np.log(case.n)


def _scale(case: Case, null: Parameters) -> Floats:
    return np.sqrt(null.limit * null.norming(case.n)) * np.log(case.n)


def _statistic(case: Case, null: Parameters) -> Floats:
    return _scale(case, null) * (estimates(case) - centre(case, null))


def _power(case: Case, gap: float) -> Rungs:
    """How often β₀ = β + gap is rejected, beside the share that the limit law predicts."""
    truth, null = case.theory, replace(case.theory, beta=case.theory.beta + gap)
    shift = _scale(case, null) * (centre(case, truth) - centre(case, null))
    sd = _scale(case, null) / _scale(case, truth)
    predicted = special.ndtr((shift - CRITICAL) / sd) + special.ndtr((-shift - CRITICAL) / sd)
    for rung, (n, values) in enumerate(case.by_rung(_statistic(case, null))):
        power = proportion(np.abs(values) > CRITICAL, f"power against β + {gap}", min(predicted[rung], 1.0))
        yield n, as_kind("note", [power])


def _law_and_size(case: Case, statistic: Floats) -> Rungs:
    sizes = (
        (n, [replace(size, saturated=size.estimate > 0.75)])
        for n, values in case.by_rung(statistic)
        for size in [proportion(np.abs(values) > CRITICAL, "size", TEST_SIZE)]
    )
    return merged(normal_law(case, statistic), sizes)


def _test(case: Case) -> Rungs:
    expected = centre(case, case.theory)
    readings = (
        (n, as_kind("note", [average(values, "β̂", "", expected[rung])]))
        for rung, (n, values) in enumerate(case.by_rung(estimates(case)))
    )
    powers = (_power(case, gap) for gap in FALSE_NULLS if case.model.beta + gap < 1)
    return merged(_law_and_size(case, _statistic(case, case.theory)), readings, *powers)


def _control(case: Case) -> Control:
    if case.model.beta > 0 and abs(np.log(case.theory.limit)) < 0.1:
        return Control(
            "the scale without log n", _law_and_size(case, _statistic(case, case.theory) / np.log(case.n))
        )
    statistic = _scale(case, case.theory) * (estimates(case) - case.model.beta)
    return Control("β̂ centred at β", _law_and_size(case, statistic))


BETA_HAT = Claim(
    "beta-hat",
    "Introduction",
    r"With $\hat\beta_n = \log L_n / \log n$, "
    r"$\sqrt{a_n} \log n\,(\hat\beta_n - \log(\lambda a_n) / \log n) \to N(0, 1/\lambda)$, "
    r"so the test of $\beta = \beta_0$ built on it has its nominal size. "
    r"The centre is $\beta + \log\lambda / \log n$ for $\beta > 0$, "
    r"and $(\log\log n + \log\lambda) / \log n$ for $\beta = 0$.",
    COUNTING,
    test=_test,
    control=_control,
    pace=counting_pace,
    outside=outside_lemma_6,
    refuses=needs_growth,
)
