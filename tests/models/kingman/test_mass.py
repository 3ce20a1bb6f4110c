import math

import numpy as np
import pytest
from scipy import integrate, stats

from buffetlab import InputError, PoissonKingman, expected_clusters

STABLE = stats.levy(scale=0.5)


@pytest.mark.parametrize(
    ("prior", "law"),
    [
        (PoissonKingman.stable(), STABLE),
        (PoissonKingman.pitman_yor(-0.3), stats.invgamma(0.2, scale=0.25)),
        (PoissonKingman.inverse_gaussian(3), stats.invgauss(1 / 3, scale=0.5)),
        (PoissonKingman.doubly_tilted(1.5, 2), stats.geninvgauss(-2, 2, scale=0.25)),
        (PoissonKingman.from_tilt(lambda t: 7 * t**0.3), stats.invgamma(0.2, scale=0.25)),
        (PoissonKingman.from_tilt(lambda t: math.exp(-9 * t)), stats.invgauss(1 / 3, scale=0.5)),
        (PoissonKingman.from_tilt(lambda t: t**3 * np.exp(-t)), stats.geninvgauss(2.5, 1, scale=0.5)),
        (PoissonKingman.from_tilt(lambda t: -4e6 * t, log=True), stats.invgauss(1 / 2000, scale=0.5)),
    ],
)
def test_mass_and_tilt_against_scipy(prior, law):
    t = prior.total_mass(2000, rng=1)
    assert stats.kstest(t, law.cdf).pvalue > 1e-3
    log_stable = stats.invgamma(0.5, scale=0.25).logpdf(t)  # levy.logpdf underflows at small t
    np.testing.assert_allclose(prior.log_tilt(t), law.logpdf(t) - log_stable, atol=1e-6)


def test_indicator_gives_the_truncated_law():
    prior = PoissonKingman.from_tilt(lambda t: math.pi < t < 4)
    low, high = STABLE.cdf([math.pi, 4])
    assert (
        stats.kstest((STABLE.cdf(prior.total_mass(20000, rng=1)) - low) / (high - low), "uniform").pvalue
        > 1e-3
    )
    np.testing.assert_allclose(np.exp(prior.log_tilt([3, 3.5])), [0, 1 / (high - low)], rtol=1e-8)


@pytest.mark.parametrize(("width", "points"), [(1e-2, ()), (2e-5, ()), (1e-8, [7.123456789])])
def test_two_peaks_get_their_shares(width, points):
    near, far = stats.norm(0.5, 0.05), stats.norm(7.123456789, width)
    prior = PoissonKingman.from_tilt(lambda t: near.pdf(t) + 20 * far.pdf(t), points)
    areas = [integrate.quad(lambda p, law=law: STABLE.pdf(law.ppf(p)), 0, 1)[0] for law in (near, far)]
    share = 20 * areas[1] / (areas[0] + 20 * areas[1])
    assert stats.binomtest(int((prior.total_mass(50000, rng=1) > 3).sum()), 50000, share).pvalue > 1e-3


def test_a_needle_is_a_fixed_mass():
    needle = PoissonKingman.from_tilt(lambda t: np.exp(-((t - 3) ** 2) / 1e-14))
    assert expected_clusters(needle, 50) == pytest.approx(expected_clusters(PoissonKingman.fixed_mass(3), 50))


@pytest.mark.parametrize(
    ("h", "message"),
    [
        (np.sin, "negative"),
        (np.sqrt, "not integrable.*∞"),
        (np.exp, "not integrable.*∞"),
        (lambda t: np.exp(1 / t), "not integrable.*0"),
        (lambda t: 1 / np.abs(t - np.pi), "t = 3.14159"),
        (lambda t: np.exp(-4e6 * t), "log=True"),
        (lambda t: np.where((t > 1) & (t < 2), np.nan, 1), "NaN at t = 1"),
        (np.zeros_like, "zero at every t"),
        (lambda t: None, "real number"),
        (3, "function"),
    ],
)
def test_bad_tilts_are_named(h, message):
    with pytest.raises(InputError, match=message):
        PoissonKingman.from_tilt(h)
