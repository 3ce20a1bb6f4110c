import numpy as np
import pytest
from scipy import stats

from buffetlab.evidence import measures


@pytest.mark.parametrize("power", [0.8, 1, 1.3])
def test_ks_against_scipy(power):
    values = np.random.default_rng(0).random(3000) ** power
    ours, theirs = measures.uniformity(values), stats.kstest(values, "uniform", method="asymp")
    assert ours.distance == pytest.approx(theirs.statistic)
    assert ours.p_value == pytest.approx(theirs.pvalue)


def test_proportion_against_scipy():
    ours = measures.proportion(np.arange(1000) < 910, "", 0.95)
    interval = stats.binomtest(910, 1000).proportion_ci(0.99, "exact")
    assert (ours.lower, ours.upper) == pytest.approx((0.95 - interval.high, 0.95 - interval.low))
    assert ours.p_value == pytest.approx(2 * stats.binom.cdf(910, 1000, 0.95))


def test_bounds_hold_the_true_distance_99_times_in_100():
    rng = np.random.default_rng(1)
    true = {"KS": 2 * stats.norm.cdf(0.1) - 1, "variance": 0.0, "mean": 0.2}
    missed = [
        not m.lower <= true[m.name] <= m.upper
        for _ in range(300)
        for m in measures.standard_normal(rng.normal(0.2, 1, 2000))
        if m.kind == "limit"
    ]
    assert stats.binomtest(sum(missed), len(missed), 0.01, "greater").pvalue > 0.001


@pytest.mark.parametrize("mean", [0.3, 1e7, np.linspace(0.1, 9, 20_000)])
def test_randomised_transform_of_a_poisson_count_is_uniform(mean):
    rng = np.random.default_rng(2)
    uniform = measures.poisson_transform(rng.poisson(mean, 20_000), mean, rng)
    assert stats.kstest(uniform, "uniform").pvalue > 0.001


def test_two_sample_p_value_against_scipy():
    first, second = np.random.default_rng(3).normal([[0], [0.05]], 1, (2, 5000))
    expected = stats.ks_2samp(first, second, method="exact").pvalue
    assert measures.same_law(first, second, "").p_value == pytest.approx(expected, rel=0.02)
