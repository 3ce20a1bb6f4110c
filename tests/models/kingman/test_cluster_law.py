from fractions import Fraction
from math import comb

import mpmath
import numpy as np
import pytest

from buffetlab import InputError, PoissonKingman, cluster_pmf, expected_clusters, prior_for_clusters
from buffetlab.theory.clusters import log_gibbs_weights


@pytest.mark.parametrize("n", [1, 2, 7, 82, 10**4])
def test_stable_law_against_exact_fractions(n):
    k = np.arange(1, n + 1)[: 900 : 1 + n // 300]
    exact = [float(Fraction(comb(2 * n - j - 1, n - 1), 2 ** (2 * n - j - 1))) for j in k.tolist()]
    for prior in PoissonKingman.stable(), PoissonKingman.from_tilt(np.ones_like):
        np.testing.assert_allclose(cluster_pmf(prior, n)[k - 1], exact, rtol=1e-6, atol=1e-25)


@pytest.mark.parametrize(("b", "n"), [(1, 7), (3, 82), (30, 1000), (100, 10**4)])
def test_inverse_gaussian_weights_against_mpmath(b, n):
    """Through the Laplace exponent √(u + b²) − b, not T's law. Small k is far in the prior's tail."""
    weights = log_gibbs_weights(PoissonKingman.inverse_gaussian(b), n, depth=5000)
    for k, found in zip(range(1, 7), weights, strict=False):

        def integrand(x, k=k):
            u = mpmath.exp(x)
            return u**n * (u + b * b) ** (k / 2 - n) * mpmath.exp(b - mpmath.sqrt(u + b * b))

        peak = max(np.arange(0, 20, 0.05), key=integrand)
        height = integrand(peak)
        area = mpmath.quad(
            lambda x, f=integrand, h=height: f(x) / h, peak + np.array([-9, -2, -0.3, 0, 0.3, 2, 9])
        )
        assert found == pytest.approx(float(mpmath.log(area * height / 2**k / mpmath.gamma(n))), abs=3e-4)


@pytest.mark.parametrize(
    "prior",
    [
        PoissonKingman.doubly_tilted(-3, 0.1),
        PoissonKingman.fixed_mass(1e-4),
        PoissonKingman.inverse_gaussian(50),
    ],
    ids=repr,
)
def test_law_sums_to_one_at_ten_thousand(prior):
    assert cluster_pmf(prior, 10**4).sum() == pytest.approx(1, abs=1e-8)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        (5, {}),
        (81.5, {}),
        (20, {"family": "inverse_gaussian"}),
        (5, {"family": "fixed_mass"}),
        (5, {"family": "doubly_tilted", "theta": -2}),
    ],
)
def test_chosen_prior_expects_the_target(target, options):
    prior = prior_for_clusters(target, 82, **options)
    assert expected_clusters(prior, 82) == pytest.approx(target, rel=1e-7)
    counts = prior.cluster_counts(82, 20000, rng=1).counts
    assert abs(counts.mean() - target) < 4 * counts.std() / np.sqrt(counts.size)


def test_targets_out_of_reach_are_named():
    with pytest.raises(InputError, match=r"at least 10\.202"):
        prior_for_clusters(5, 82, "inverse_gaussian")
    with pytest.raises(InputError, match="between 1 and n"):
        prior_for_clusters(82, 82)
    with pytest.raises(InputError, match="whole number"):
        cluster_pmf(PoissonKingman.stable(), 0)
