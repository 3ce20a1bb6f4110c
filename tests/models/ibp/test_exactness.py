"""Every sampler against enumeration, closed forms and the literal sampler."""

from itertools import product

import numpy as np
import pytest
from models.ibp.references import (
    LEVEL,
    assert_counts,
    assert_law,
    assert_mean,
    assert_same_law,
    exact_moments,
    joint_law,
    pattern_means,
    rates,
)
from scipy import stats

from buffetlab import Discrete, Drifting, ShiftedGamma, Uniform, WeightedIBP

# α, β, c and a weight: the standard process, β < 0, β near 1, c = 0, c < 0, a weight barely above β, large c.
CORNERS = [
    (1.5, 0, 1, 1),
    (1.5, -2, 2.5, 0.7),
    (1, 0.97, 1, 3),
    (1.5, 0.4, 0, 2),
    (1.5, 0.6, -0.59, 1),
    (1.5, 0.5, 1, 0.501),
    (1, 0.25, 40, 2),
]


def assert_joint_law(table, chances):
    """Rungs 1, 2, 3 give K_1, K_2, K_3 and L_3."""
    sums = np.rint(table.K_mean * table.n).to_numpy(int).reshape(-1, 3)
    counts = np.diff(sums, prepend=0)
    assert np.allclose(table.K_sq_mean * table.n, np.cumsum(counts**2, axis=1).ravel())
    cells = np.ravel_multi_index((table.L[2::3], *counts.T), chances.shape)
    assert_counts(np.bincount(cells, minlength=chances.size), chances.ravel())


@pytest.mark.parametrize("sampler", ["urns", "tastings", "literal"])
@pytest.mark.parametrize(("alpha", "beta", "c", "r"), CORNERS)
def test_constant_weights_against_enumeration(alpha, beta, c, r, sampler):
    model = WeightedIBP(alpha, beta, c, r)
    table = model.simulate([1, 2, 3], 3000 if sampler == "literal" else 50_000, rng=1, sampler=sampler)
    assert_joint_law(table, joint_law(model, [r] * 3))


@pytest.mark.parametrize("sampler", ["tastings", "literal"])
@pytest.mark.parametrize(("alpha", "beta", "c", "r"), CORNERS)
def test_random_weights_against_enumeration(alpha, beta, c, r, sampler):
    model = WeightedIBP(alpha, beta, c, Discrete([r, 5 * r], [0.5, 0.5]))
    table = model.simulate([1, 2, 3], 3000 if sampler == "literal" else 50_000, rng=2, sampler=sampler)
    laws = [joint_law(model, [*pair, r]) for pair in product([r, 5 * r], repeat=2)]
    assert_joint_law(table, np.mean(laws, axis=0))


@pytest.mark.parametrize("growth", [1, 1.7])
@pytest.mark.parametrize(("alpha", "beta", "c", "r"), CORNERS)
def test_sample_against_enumeration(alpha, beta, c, r, growth):
    # Dishes are a Poisson process, so one path with a large α is many paths with a small one.
    weights = r * growth ** np.array([0, 3, 1, 2, 0, 1])
    model = WeightedIBP(1e5 * alpha, beta, c, weights)
    columns = model.sample(6, rng=3).matrix.T @ 2 ** np.arange(5, -1, -1)
    means = np.array(list(pattern_means(model, weights).values()))
    assert_counts(np.bincount(columns, minlength=64)[1:], means / means.sum())
    assert abs(columns.size - means.sum()) < 4.5 * np.sqrt(means.sum())


def assert_moments(table, exact):
    for name in table.columns.intersection(list(exact)):
        assert_mean(table[name], exact[name])
    assert_law(table.L, stats.poisson(exact["L"]))
    assert_mean((table.K_mean - exact["K_mean"]) ** 2, exact["K_mean_variance"])
    assert_mean((table.K_next - exact["K_next"]) ** 2, exact["J_sq_sum"])


@pytest.mark.parametrize(("alpha", "beta", "c", "r"), [*CORNERS, (60, 0.1, 30, 1)])
def test_urns_against_exact_moments(alpha, beta, c, r):
    model = WeightedIBP(alpha, beta, c, r)
    # Barely above β, one path in hundreds carries the variance, and a z-test of 5000 errs 1% of the time.
    replicates = 500 if alpha > 10 else 50_000 if r - beta < 0.01 else 5000
    table = model.simulate([7, 500], replicates, rng=4, sampler="urns")
    for n, rows in table.groupby("n"):
        assert_moments(rows, exact_moments(model, [r] * n))


@pytest.mark.parametrize(("alpha", "beta", "c", "r"), [*CORNERS, (60, 0.1, 30, 1)])
def test_given_weights_against_exact_moments(alpha, beta, c, r):
    weights = r * (1 + np.random.default_rng(0).pareto(1.5, 500))
    model = WeightedIBP(alpha, beta, c, weights)
    table = model.simulate([7, 500], 500 if alpha > 10 else 5000, rng=5, details=True)
    for n, rows in table.groupby("n"):
        assert_moments(rows, exact_moments(model, weights[:n]))
        assert_mean(rows.J_first.dropna(), (weights[0] - beta) / (c + weights[0]))
        assert rows.J_first.isna().mean() == pytest.approx(np.exp(-alpha), abs=0.03)


@pytest.mark.parametrize(("alpha", "beta"), [(0.4, 0), (5, 0), (2, 0.5)])
def test_no_drift_in_the_chances_of_a_long_path(alpha, beta):
    # Z_n − Z_m has a small variance, so this sees an error of a thousandth in the chances.
    weights = np.random.default_rng(0).uniform(1, 3, 20_000)
    model = WeightedIBP(alpha, beta, 1, weights)
    z = model.simulate([2000, 20_000], 1000, rng=6).K_next.to_numpy()
    early, late = exact_moments(model, weights[:2000]), exact_moments(model, weights)
    step = z[1::2] - z[::2] - (late["K_next"] - early["K_next"])
    assert_mean(step, 0)
    assert_mean(step**2, late["J_sq_sum"] - early["J_sq_sum"])


@pytest.mark.parametrize("weights", [2, Uniform(1, 3)])
def test_sample_has_no_drift_in_its_chances(weights):
    model = WeightedIBP(3000, 0.25, 1, weights)
    data = model.sample(1000, rng=7)
    old = data.matrix[:, : np.count_nonzero(data.matrix[:300].sum(axis=0))]
    totals = rates(model, data.weights)[1]
    early, late = ((data.weights[:n] @ old[:n] - 0.25) / totals[n] for n in (300, 1000))
    for cell in (early < 0.02, (early >= 0.02) & (early < 0.3), early >= 0.3):
        assert_mean((late - early)[cell], 0)


@pytest.mark.parametrize(
    ("model", "samplers"),
    [
        (WeightedIBP(3, 0.3, 1, 2), ["urns", "tastings"]),
        (WeightedIBP(40, -1, 4, 0.5), ["urns", "tastings"]),
        (WeightedIBP(3, 0.5, -0.2, Uniform(0.51, 4)), ["tastings"]),
        (WeightedIBP(2, 0.9, 2, Drifting(ShiftedGamma(1, 0.5, 3), 2, 0.4)), ["tastings"]),
    ],
)
def test_joint_law_against_the_literal_sampler(model, samplers):
    oracle = model.simulate(40, 1500, rng=8, sampler="literal", details=True)
    for sampler in samplers:
        table = model.simulate(40, 20_000, rng=9, sampler=sampler, details=sampler == "tastings")
        for name in table.columns[2:]:
            assert_same_law(table[name].dropna(), oracle[name].dropna())
        for mixed in ["K_sq_mean - K_mean**2 - K_mean", "L - 3 * K_mean", "K_sq_mean / (1 + L)"]:
            assert_same_law(table.eval(mixed), oracle.eval(mixed))


@pytest.mark.parametrize(("alpha", "beta"), [(3, 0), (3, 0.6), (200, 0.2)])
def test_urns_against_tastings(alpha, beta):
    model = WeightedIBP(alpha, beta, 1, 2)
    urns, tastings = (
        model.simulate(1500, 3000 if alpha < 10 else 400, limit=True, rng=seed, sampler=sampler)
        for seed, sampler in enumerate(["urns", "tastings"])
    )
    for statistic in ["L", "K_mean", "V", "Z", "K_mean - Z", "K_sq_mean - K_mean**2"]:
        assert_same_law(urns.eval(statistic), tastings.eval(statistic))


@pytest.mark.parametrize("sampler", ["urns", "tastings"])
@pytest.mark.parametrize(("beta", "n"), [(-1, 5), (0, 1), (0.5, 20), (0.95, 3)])
def test_limit_against_its_exact_moments_at_unit_weights(beta, n, sampler):
    # With R ≡ 1, Z_n is a martingale from α, and the K_i given Z are i.i.d. with variance α(c + β)/(c + 1).
    table = WeightedIBP(2, beta, 2).simulate(n, 3000, limit=True, rng=10, sampler=sampler)
    assert_mean(table.Z, 2)
    assert_mean(table.Z - table.K_next, 0)
    assert_mean((table.Z - 2) ** 2, 2 * (1 - beta) / 3)
    assert_mean(n * (table.K_mean - table.Z) ** 2, 2 * (2 + beta) / 3)


def test_limit_has_the_dickman_law_at_beta_zero():
    # For c = 1 the frequencies have Lévy density α/p on (0, 1): below 1, Z has density ∝ z^(α−1).
    z = WeightedIBP(0.8, 0, 1).simulate(400, 5000, limit=True, rng=11).Z
    assert stats.kstest(z[z < 1], stats.powerlaw(0.8).cdf).pvalue > LEVEL


def test_an_empty_buffet_has_limit_zero():
    table = WeightedIBP(1, -1, 2).simulate(10**6, 5000, limit=True, rng=12)
    assert_mean(table.L == 0, np.exp(-2))
    assert (table.Z[table.L == 0] == 0).all()


def test_precision_at_1e15():
    n = 10**15
    table = WeightedIBP(5, 0, 1, 2).simulate(n, 3000, limit=True, rng=13)
    studentised = np.sqrt(n) * (table.K_mean - table.Z) / np.sqrt(table.K_sq_mean - table.K_mean**2)
    assert stats.kstest(studentised, "norm").pvalue > LEVEL
    assert np.allclose(table.V * (1 + 2 * n), table.K_mean - 5, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("beta", [-0.5, 0.4, 0.75])
def test_z_adds_the_exact_mean_of_all_later_steps(beta):
    weights = np.tile([1.0, 3.0], 100_000)
    model = WeightedIBP(2, beta, 1, weights)
    table = model.simulate(5, 200, limit=True, horizon=2, rng=14)
    new, totals = rates(model, weights)
    steps = (np.diff(new) + new[:-1] * (weights - beta) / totals[1:])[10:]
    # The steps fall like n^(β−2), which gives the part beyond the array.
    beyond = steps[-2:].mean() * weights.size / (1 - beta)
    assert np.allclose(table.Z - table.Z_horizon, steps.sum() + beyond, rtol=1e-4)
    assert_mean(table.Z_horizon, exact_moments(model, weights[:10])["K_next"])


@pytest.mark.parametrize(
    "weights", [Discrete([1, 9], [0.7, 0.3]), stats.poisson(2, loc=1.1), stats.Uniform(a=1, b=2) ** 3]
)
def test_the_mean_of_z_does_not_depend_on_the_horizon(weights):
    # A leading-order drift in place of E(Z | F_m) is off by many standard errors at m = 1.
    model = WeightedIBP(2, 0.75, 1, weights)
    near, far = (model.simulate(1, 20_000, limit=True, horizon=h, rng=h).Z for h in (1, 100))
    assert_mean(near - far, 0)


def test_urns_when_newborn_dishes_are_popular_at_once():
    model = WeightedIBP(1, -1, 2, 0.001)
    urns, tastings = (model.simulate(2000, 300, rng=1, sampler=name) for name in ("urns", "tastings"))
    for column in ("L", "K_mean", "K_sq_mean"):
        assert stats.ks_2samp(urns[column], tastings[column]).pvalue > 0.001
    assert len(model.simulate(10**5, 3, rng=1)) == 3
