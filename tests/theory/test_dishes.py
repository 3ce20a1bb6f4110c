import mpmath
import numpy as np
import pytest
from scipy import stats

from buffetlab.papers.weighted_ibp.claims.counts import (
    clt_distances,
    estimator_distances,
    expected_dishes,
    lln_distances,
)
from buffetlab.theory.limit_theorems import Parameters


@pytest.mark.parametrize("beta", [-2, 0.1, 0.5, 0.95])
@pytest.mark.parametrize("n", [7, 10**5 + 1, 10**9, 10**18])
def test_expected_dishes_against_the_telescoped_sum(beta, n):
    with mpmath.workdps(60):
        alpha, b, c = mpmath.mpf(2), mpmath.mpf(beta), mpmath.mpf(3)
        expected = alpha * c / b * (mpmath.rf(c + b, n) / mpmath.rf(c, n) - 1)
    assert expected_dishes(Parameters(2, beta, 3), n) == pytest.approx(float(expected), rel=1e-10)


def test_expected_dishes_at_beta_zero_against_digamma():
    with mpmath.workdps(40):
        expected = 2 * 1.5 * (mpmath.digamma(10**300 + mpmath.mpf(1.5)) - mpmath.digamma(1.5))
    assert expected_dishes(Parameters(2, 0, 3, r=2), 1e300) == pytest.approx(float(expected), rel=1e-10)


@pytest.mark.parametrize("beta", [0.25, 0.75])
def test_lambda_is_the_limit_of_the_exact_mean(beta):
    theory = Parameters(2, beta, 1, r=3)
    assert expected_dishes(theory, 1e60) / theory.norming(1e60) == pytest.approx(theory.limit)


def test_exact_distances_against_poisson_draws():
    theory, n = Parameters(2, 0.25, 1, r=2), 1000
    centre = theory.limit * n**0.25
    counts = np.random.default_rng(0).poisson(expected_dishes(theory, n), 400_000)
    assert lln_distances(theory, n)["relative"] == pytest.approx(
        np.abs(counts / centre - 1).mean(), abs=0.001
    )
    for exact, values in [
        (clt_distances, (counts - centre) / centre**0.5),
        (estimator_distances, centre**0.5 * np.log(counts / centre)),
    ]:
        drawn = {
            "ks": stats.kstest(values, "norm").statistic,
            "variance": abs(values.var() - 1),
            "mean": abs(values.mean()),
        }
        assert exact(theory, n) == pytest.approx(drawn, abs=0.015)
