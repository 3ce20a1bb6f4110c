"""Both samplers against the posterior over all 877 partitions of 7 points, found with none of their code."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, special, stats

from buffetlab import NormalInverseGamma, PoissonKingman, fit_mixture
from buffetlab.inference.mixture import chains

Y = np.array([-2.1, -1.6, -0.2, 0.3, 0.3, 1.9, 4.0])
STABLE = stats.levy(scale=0.5)
USUAL, HEAVY = NormalInverseGamma(0.5, 0.2, 2.0, 0.7), NormalInverseGamma(-1.0, 0.05, 0.3, 0.05)


def two_humps(t):
    return 30 * np.exp(-(np.log(t / 0.1) ** 2) / 0.02) + 20.0 * ((t > 3) & (t < 4))


# The prior, its h, and the stretches of t that hold its mass.
EVERYWHERE = np.geomspace(1e-3, 1e9, 25)
CASES = {
    "pitman-yor": (PoissonKingman.pitman_yor(1), lambda t: 1 / t, EVERYWHERE),
    "inverse-gaussian": (PoissonKingman.inverse_gaussian(2), lambda t: np.exp(-4 * t), EVERYWHERE),
    "custom": (PoissonKingman.from_tilt(two_humps), two_humps, [0.03, 0.1, 0.3, 3, 4]),
    "fixed": (PoissonKingman.fixed_mass(0.7), np.ones_like, [0.7, 0.7 + 1e-9]),
}


def partitions(n):
    found = [(0,)]
    for _ in range(n - 1):
        found = [(*labels, new) for labels in found for new in range(max(labels) + 2)]
    return found


@cache
def gibbs_weight(case, n, k):
    """Pitman's integral: ∫∫ h(t) t^(−k/2) p^(n − 1 − k/2) f((1 − p) t) dp dt / (2^k Γ(n − k/2))."""
    _, h, edges = CASES[case]

    def inner(t):
        def integrand(x):  # 1 − p = e^x
            return (-np.expm1(x)) ** (n - 1 - k / 2) * STABLE.pdf(np.exp(x) * t[:, None]) * np.exp(x)

        # x = −r² removes the square root at p = 0.
        return (
            h(t) * t ** (-k / 2) * integrate.fixed_quad(lambda r: 2 * r * integrand(-r * r), 0, 6, n=300)[0]
        )

    total = sum(integrate.fixed_quad(inner, a, b, n=30)[0] for a, b in pairwise(edges))
    return total / (2**k * special.gamma(n - k / 2))


@cache
def evidence(values, base):
    m = len(values)
    shape = base.b0 / base.a0 * (np.eye(m) + 1 / base.k0)
    return stats.multivariate_t(np.full(m, base.m0), shape, df=2 * base.a0).pdf(values)


def joint(case, base, y):
    """p(partition, y) for each partition, up to h's normalising constant."""
    terms = []
    for labels in map(np.array, partitions(y.size)):
        blocks = [tuple(y[labels == j]) for j in range(labels.max() + 1)]
        factors = [special.poch(0.5, len(block) - 1) * evidence(block, base) for block in blocks]
        terms.append(gibbs_weight(case, y.size, len(blocks)) * np.prod(factors))
    return np.array(terms)


def agreement(fit, exact):
    """The lesser chi-square p-value: over whole partitions, and over k, where priors differ most."""
    digits = 7 ** np.arange(7)
    codes = np.array(partitions(7)) @ digits
    counts = np.bincount(fit.partitions @ digits, minlength=codes.max() + 1)[codes]
    expected = exact / exact.sum() * len(fit.partitions)
    k = np.max(partitions(7), axis=1)
    return min(chi_square(counts, expected), chi_square(np.bincount(k, counts), np.bincount(k, expected)))


def chi_square(counts, expected):
    rare = expected <= max(10, np.sort(expected)[1])
    return stats.chisquare(*(np.append(x[~rare], x[rare].sum()) for x in (counts, expected))).pvalue


@cache
def long_fit(case, base, sampler):
    # Twenty sweeps apart, the partitions kept are as good as independent.
    return fit_mixture(Y, CASES[case][0], base, draws=100_000, chains=2, keep=10_000, sampler=sampler, rng=1)


@pytest.mark.parametrize("sampler", ["collapsed", "sticks"])
@pytest.mark.parametrize(("case", "base"), [*((case, USUAL) for case in CASES), ("pitman-yor", HEAVY)])
def test_posterior_of_the_partition(case, base, sampler):
    fit, exact = long_fit(case, base, sampler), joint(case, base, Y)
    assert agreement(fit, exact) > 1e-3
    law = np.bincount(np.max(partitions(7), axis=1), exact) / exact.sum()
    assert np.abs(fit.posterior_pmf - law).max() < 0.01


def test_the_comparison_tells_close_priors_apart():
    assert agreement(long_fit("pitman-yor", USUAL, "collapsed"), joint("inverse-gaussian", USUAL, Y)) < 1e-6


@pytest.mark.parametrize("case", ["inverse-gaussian", "custom"])
def test_density_has_the_exact_first_two_moments(case):
    """E f(x) = p(y, x)/p(y) and E f(x)² = p(y, x, x)/p(y). The second is what sets the band's width."""
    y, x = Y[::2], 0.8
    fit = fit_mixture(y, CASES[case][0], USUAL, draws=20_000, keep=8000, rng=2)
    scale = np.sqrt(USUAL.b0)
    draws = fit._densities.at(np.array([(x - USUAL.m0) / scale]))[:, 0] / scale
    for power in 1, 2:
        exact = joint(case, USUAL, np.append(y, [x] * power)).sum() / joint(case, USUAL, y).sum()
        assert abs(np.mean(draws**power) - exact) < 4 * stats.sem(draws**power)
    band = fit.density([x], level=0.8)
    assert np.mean((band.low < draws) & (draws < band.high)) == pytest.approx(0.8, abs=1e-3)


def test_log_likelihood_is_that_of_the_partition():
    fit = fit_mixture(Y, base=USUAL, draws=10, chains=1, rng=3)
    for labels, found in zip(fit.partitions, fit.log_likelihood[0], strict=True):
        assert found == pytest.approx(
            sum(np.log(evidence(tuple(Y[labels == j]), USUAL)) for j in set(labels))
        )


def test_outgrowing_the_table_of_weights_changes_no_draw(monkeypatch):
    y = np.random.default_rng(0).normal(size=200)
    whole = fit_mixture(y, PoissonKingman.pitman_yor(20), draws=100, rng=4)
    monkeypatch.setattr(chains, "FIRST_TABLE", 3)
    grown = fit_mixture(y, PoissonKingman.pitman_yor(20), draws=100, rng=4)
    np.testing.assert_array_equal(grown.partitions, whole.partitions)
