"""Both samplers against the posterior over all 877 partitions of 7 points, found with none of their code."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, special, stats

from buffetlab import NormalInverseGamma, NormalInverseWishart, PoissonKingman, fit_mixture
from buffetlab.inference.mixture import chains

Y = np.array([-2.1, -1.6, -0.2, 0.3, 0.3, 1.9, 4.0])
STABLE = stats.levy(scale=0.5)
USUAL, HEAVY = NormalInverseGamma(0.5, 0.2, 2.0, 0.7), NormalInverseGamma(-1.0, 0.05, 0.3, 0.05)
PLANE = np.column_stack([Y, [-1.0, -1.9, 0.4, 0.1, -0.6, 2.2, 1.5]])
SPACE = np.column_stack([PLANE, np.random.default_rng(0).normal(0, 0.6, (7, 6))])
DATA = {
    "1 column": (Y, USUAL),
    "heavy tails": (Y, HEAVY),
    "2 columns": (PLANE, NormalInverseWishart([0.5, -0.2], 0.2, 4, [[1.5, 0.6], [0.6, 1.0]])),
    "3 columns": (SPACE[:, :3], NormalInverseWishart([0, 1, 0], 0.3, 3.5, np.diag([2, 1.5, 1]) - 0.3)),
    "8 columns": (SPACE, NormalInverseWishart(np.zeros(8), 0.5, 10, 4 * np.eye(8) + 1)),
}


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


def evidence(block, base):
    """The matrix Student density of a block's rows, for any number of blocks along the leading axes."""
    base, (m, d) = base.as_wishart(), block.shape[-2:]
    between_rows, centred = np.eye(m) + 1 / base.k0, block - base.m0
    psi = base.psi0 + centred.swapaxes(-1, -2) @ np.linalg.inv(between_rows) @ centred
    gammas = special.multigammaln((base.nu0 + m) / 2, d) - special.multigammaln(base.nu0 / 2, d)
    constant = (
        np.exp(gammas)
        * np.linalg.det(base.psi0) ** (base.nu0 / 2)
        / np.linalg.det(np.pi * between_rows) ** (d / 2)
    )
    return constant / np.linalg.det(psi) ** ((base.nu0 + m) / 2)


def joint(case, base, y, steps=0):
    """p(partition, y) for each partition, up to a constant. A rounded y is averaged over its cells."""
    y = y.reshape(1, len(y), -1)
    if np.any(steps):
        y = y + steps * (stats.qmc.Sobol(y.size, rng=0).random(2**14).reshape(-1, *y.shape[1:]) - 0.5)

    @cache
    def factor(rows):
        return special.poch(0.5, len(rows) - 1) * evidence(y[:, list(rows)], base).mean()

    terms = []
    for labels in map(np.array, partitions(y.shape[1])):
        blocks = [tuple(np.flatnonzero(labels == j)) for j in range(labels.max() + 1)]
        terms.append(gibbs_weight(case, y.shape[1], len(blocks)) * np.prod([*map(factor, blocks)]))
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
def long_fit(case, data, sampler, steps=0):
    # Twenty sweeps apart, the partitions kept are as good as independent.
    y, base = DATA[data]
    options = {"draws": 100_000, "chains": 2, "keep": 10_000, "sampler": sampler, "rng": 1}
    return fit_mixture(y, CASES[case][0], base, resolution=steps, **options)


def test_the_evidence_is_that_of_scipys_laws():
    """p(y) = p(y | μ, Σ) p(μ, Σ) / p(μ, Σ | y), at any μ and Σ."""
    (y, base), sigma = DATA["3 columns"], np.eye(3) + 0.3

    def law(m, kappa, nu, psi):
        return stats.multivariate_normal(m, sigma / kappa).pdf(np.zeros(3)) * stats.invwishart(nu, psi).pdf(
            sigma
        )

    kappa = base.k0 + 7
    m = (base.k0 * base.m0 + y.sum(axis=0)) / kappa
    psi = base.psi0 + y.T @ y + base.k0 * np.outer(base.m0, base.m0) - kappa * np.outer(m, m)
    ratio = law(base.m0, base.k0, base.nu0, base.psi0) / law(m, kappa, base.nu0 + 7, psi)
    assert evidence(y, base) / stats.multivariate_normal(cov=sigma).pdf(y).prod() / ratio == pytest.approx(1)
    shape = USUAL.b0 / USUAL.a0 * (np.eye(7) + 1 / USUAL.k0)
    student = stats.multivariate_t(np.full(7, USUAL.m0), shape, df=2 * USUAL.a0)
    assert evidence(Y[:, None], USUAL) / student.pdf(Y) == pytest.approx(1)


@pytest.mark.parametrize("sampler", ["collapsed", "sticks"])
@pytest.mark.parametrize(
    ("case", "data", "steps"),
    [
        *((case, data, 0) for case in CASES for data in ("1 column", "2 columns")),
        *(("pitman-yor", data, 0) for data in ("heavy tails", "3 columns", "8 columns")),
        ("pitman-yor", "1 column", 2),
        ("inverse-gaussian", "2 columns", (2, 1.5)),
        ("fixed", "3 columns", (0, 2, 1)),
    ],
)
def test_posterior_of_the_partition(case, data, steps, sampler):
    (y, base), fit = DATA[data], long_fit(case, data, sampler, steps)
    exact = joint(case, base, y, np.array(steps))
    assert agreement(fit, exact) > 1e-3
    law = np.bincount(np.max(partitions(7), axis=1), exact) / exact.sum()
    assert np.abs(fit.posterior_pmf - law).max() < 0.01


@pytest.mark.parametrize(("data", "level"), [("1 column", 1e-6), ("2 columns", 1e-3)])
def test_the_comparison_tells_close_models_apart(data, level):
    (y, base), fit = DATA[data], long_fit("pitman-yor", data, "collapsed", 0)
    assert agreement(fit, joint("inverse-gaussian", base, y)) < level
    assert agreement(fit, joint("pitman-yor", base, y, 1.5)) < 1e-6


@pytest.mark.parametrize(
    ("case", "data"), [("inverse-gaussian", "1 column"), ("custom", "1 column"), ("fixed", "3 columns")]
)
def test_density_has_the_exact_first_two_moments(case, data):
    """E f(x) = p(y, x)/p(y) and E f(x)² = p(y, x, x)/p(y). The second is what sets the band's width."""
    y, base = DATA[data]
    y, x = y.reshape(7, -1)[::2], y.reshape(7, -1)[[3]] + 0.5
    fit = fit_mixture(y, CASES[case][0], base, draws=20_000, keep=8000, rng=2)
    draws = fit._posterior.draws(base.as_wishart().standardised(x))[:, 0] / base.as_wishart().unit.prod()
    band = fit.density(x, level=0.8)
    for power in 2, 1:
        exact = joint(case, base, np.vstack([y, *[x] * power])).sum() / joint(case, base, y).sum()
        assert abs(np.mean(draws**power) - exact) < 4 * stats.sem(draws**power)
    assert abs(band.mean[0] - exact) < 3 * stats.sem(draws)
    assert np.mean((band.low < draws) & (draws < band.high)) == pytest.approx(0.8, abs=1e-3)


def test_predict_proba_is_the_chance_of_joining_each_cluster():
    y, base = DATA["2 columns"]
    y, x = y[[0, 1, 3, 5, 6]], np.array([[-0.8, 0.0]])
    fit = fit_mixture(y, CASES["pitman-yor"][0], base, rng=2)
    exact = np.zeros(fit.labels.max() + 1)
    for labels, chance in zip(partitions(6), joint("pitman-yor", base, np.vstack([y, x])), strict=True):
        mates = fit.labels[np.equal(labels[:5], labels[5])]
        exact += chance * np.bincount(mates, minlength=exact.size) / max(mates.size, 1)
    assert np.sort(exact)[-2] > 0.15 * exact.sum()
    np.testing.assert_allclose(fit.predict_proba(x)[0], exact / exact.sum(), atol=0.03)


@pytest.mark.parametrize("data", ["1 column", "8 columns"])
def test_log_likelihood_is_that_of_the_partition(data):
    y, base = DATA[data]
    fit = fit_mixture(y, base=base, draws=10, chains=1, rng=3)
    for labels, found in zip(fit.partitions, fit.log_likelihood[0], strict=True):
        blocks = (y.reshape(7, -1)[labels == j] for j in set(labels))
        assert found == pytest.approx(sum(np.log(evidence(block, base)) for block in blocks))


@pytest.mark.parametrize("sampler", ["collapsed", "sticks"])
def test_outgrowing_the_room_for_clusters_changes_no_draw(monkeypatch, sampler):
    y = np.random.default_rng(0).normal(size=200).round(1)
    whole = fit_mixture(y, PoissonKingman.pitman_yor(20), draws=100, sampler=sampler, rng=4)
    monkeypatch.setattr(chains, "FIRST_ROOM", 3)
    grown = fit_mixture(y, PoissonKingman.pitman_yor(20), draws=100, sampler=sampler, rng=4)
    np.testing.assert_array_equal(grown.partitions, whole.partitions)
    np.testing.assert_array_equal(grown.log_density(y), whole.log_density(y))
