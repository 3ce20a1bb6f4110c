import mpmath
import pytest

from buffetlab.numerics.special import hazard, log_gamma_ratio, log_poisson

ARGUMENTS = [1e-300, 1e-9, 0.3, 1, 7.5, 15.999, 16, 16.001, 100, 1e4, 1e8, 1e12, 1e15, 1e18, 1e100, 1e300]


@pytest.mark.parametrize("shift", [0, 1e-6, 0.05, 0.5, 1, 1.5, 3, 51, 1001])
def test_log_gamma_ratio_against_mpmath(shift):
    with mpmath.workdps(350):
        for x in ARGUMENTS:
            exact = mpmath.loggamma(mpmath.mpf(x) + shift) - mpmath.loggamma(x)
            assert log_gamma_ratio(float(x), float(shift)) == pytest.approx(
                float(exact), rel=2e-15, abs=1e-14
            )


@pytest.mark.parametrize("mean", [0.5, 10, 17, 300, 1e4, 1e9, 1e15, 1e40, 1e300])
def test_log_poisson_against_mpmath(mean):
    with mpmath.workdps(350):
        for z in [-6, -2, -0.3, 0, 1, 2.01, 8]:
            count = max(mpmath.floor(mean + z * mpmath.sqrt(mean)), 0)
            exact = count * mpmath.log(mean) - mean - mpmath.loggamma(count + 1)
            assert log_poisson(float(count), float(count - mean)) == pytest.approx(float(exact), rel=1e-13)


@pytest.mark.parametrize("chance", [1e-300, 1e-9, 0.000999, 0.001, 0.5])
def test_hazard_against_mpmath(chance):
    assert hazard(chance) == pytest.approx(float(-mpmath.log1p(-chance)), rel=1e-15, abs=0)
