import numpy as np
import pytest
from scipy import special

from buffetlab.evidence.measures import Measure, exactly_uniform, standard_normal
from buffetlab.evidence.verdicts import ExactFamily, decide

TOLERANCES = {"ks": 0.04, "variance": 0.08, "mean": 0.1, "exact_variance": 0.15}


def verdict(ladder, others=()):
    return decide(ladder, lambda n: n**-0.25, TOLERANCES, ExactFamily.of([ladder, *others]))


def normal_ladder(shifts, sd=1.0, size=40_000):
    rng = np.random.default_rng(0)
    return [
        (100.0 ** (k + 1), standard_normal(rng.normal(shift, sd, size))) for k, shift in enumerate(shifts)
    ]


def exact_ladder(shift, size=20_000):
    return [(1.0, exactly_uniform(special.ndtr(np.random.default_rng(0).normal(shift, 1, size))))]


@pytest.mark.parametrize(
    ("shifts", "options", "word"),
    [
        ((1, 0.3, 0), {}, "supported"),
        ((3, 1, 0.3), {}, "slow"),
        ((100, 30, 10), {}, "slow"),
        ((0.3, 0.3, 0.3), {}, "contradicted"),
        ((10, 10, 10), {}, "contradicted"),
        ((1, 0.55, 0.5), {}, "contradicted"),
        ((0, 0, 0), {"sd": 1.17**0.5}, "contradicted"),
        ((3, 3, 1), {"sd": 30}, "contradicted"),
        ((0, 0, 0), {"size": 500}, "undecided"),
        ((0, 0, 0), {"size": 3}, "undecided"),
        ((0.5,), {}, "undecided"),
        ((0, 0, np.nan), {}, "undecided"),
    ],
)
def test_limits(shifts, options, word):
    assert verdict(normal_ladder(shifts, **options)).word == word


def test_holds_from_is_the_rung_after_the_last_failure():
    assert verdict(normal_ladder((0, 0.5, 0, 0))).holds_from == 1e6


@pytest.mark.parametrize(
    ("shift", "size", "word"),
    [(0, 20_000, "supported"), (0.04, 20_000, "contradicted"), (0, 300, "undecided")],
)
def test_exact_laws(shift, size, word):
    assert verdict(exact_ladder(shift, size)).word == word


def test_holm_spares_a_p_value_that_a_large_run_would_give_by_chance():
    def test_with(p_value):
        return [(1.0, [Measure("", 10**5, 0.0, 0.0, 0.001, 0.0, 0.01, "ks", p_value, "exact")])]

    assert verdict(test_with(0.001)).word == "contradicted"
    assert verdict(test_with(0.001), [test_with(0.5)] * 20).word == "supported"
