import numpy as np
import pytest
from scipy import stats

from buffetlab.theory.sticks import first_stick_moments, probability_cdf


@pytest.mark.parametrize("b", [0.2, 1, 10])
def test_probability_of_a_set_against_two_inverse_gaussians(b):
    rng = np.random.default_rng(0)
    inside, outside = (rng.wald(mass * b, (mass * b) ** 2, 50_000) for mass in (0.3, 0.7))
    assert stats.kstest(probability_cdf(inside / (inside + outside), b, 0.3), "uniform").pvalue > 0.001


@pytest.mark.parametrize("b", [1, 3])
def test_stick_moments_against_direct_draws(b):
    rng = np.random.default_rng(1)
    mass, (first, second) = rng.wald(1 / (2 * b), 0.5, 10**6), rng.normal(size=(2, 10**6)) ** 2
    v1 = 1 - 1 / (1 + 2 * mass * first)
    v2 = 1 - 1 / (1 + 2 * mass * (1 - v1) * second)
    assert first_stick_moments(b) == pytest.approx((v1.mean(), v2.mean(), (v1 * v2).mean()), abs=1e-3)
