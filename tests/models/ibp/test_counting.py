"""The births-only samplers and the numerics that they rest on."""

import mpmath
import numpy as np
import pytest
from models.ibp.references import LEVEL, assert_law, assert_mean, assert_same_law, rates
from scipy import stats

from buffetlab import Discrete, Drifting, ShiftedGamma, Uniform, WeightedIBP
from buffetlab.models.ibp.rates import expected_dishes, frequency_cumulant, parameters
from buffetlab.models.ibp.weight_draws import drift_sum, weight_source
from buffetlab.numerics.draws import binomial, compiled_stream, poisson, poisson_envelope

TWO_POINTS = Discrete([1, 6], [0.8, 0.2])


@pytest.mark.parametrize("mean", [0.01, 3, 9.99, 10, 31.4, 1e4, 1e10])
def test_poisson_against_scipy(mean):
    rng = compiled_stream(np.random.SeedSequence(1))
    assert_law([poisson(rng, float(mean)) for _ in range(20_000)], stats.poisson(mean))


@pytest.mark.parametrize(
    ("trials", "p"), [(1, 0.3), (19, 0.5), (20, 0.5), (70, 0.8), (1e6, 0.4), (1e15, 3e-15), (1e15, 2e-14)]
)
def test_binomial_against_scipy(trials, p):
    rng = compiled_stream(np.random.SeedSequence(2))
    law = stats.binom(int(trials), p) if trials < 1e9 else stats.poisson(trials * p)
    assert_law([binomial(rng, float(trials), p, 1 - p) for _ in range(20_000)], law)


@pytest.mark.parametrize("size", [1e15, 1e20, 1e25])
def test_huge_counts_are_normal(size):
    rng = compiled_stream(np.random.SeedSequence(3))
    counts = np.array([(poisson(rng, size), binomial(rng, 4 * size, 1.0, 3.0)) for _ in range(10_000)])
    for z in ((counts - size) / np.sqrt([size, 0.75 * size])).T:
        assert stats.kstest(z, "norm").pvalue > LEVEL
        assert_mean(z**4, 3)


def test_the_poisson_hat_and_squeeze_enclose_the_law():
    for mean in np.append(np.arange(10, 60, 0.05), np.geomspace(60, 1e6, 100)):
        a, b, height, squeeze = poisson_envelope(mean)
        counts = np.arange(max(int(mean - 12 * mean**0.5), 0), int(mean + 14 * mean**0.5))
        # Each count comes from an interval of u, found by inverting y = (2a / (1/2 − |u|) + b) u.
        y = np.stack([counts, counts + 1]) - mean - 0.43
        middle = 2 * a + b / 2 + abs(y)
        u = abs(y) / (middle + np.sqrt(middle**2 - 2 * b * abs(y)))
        near, far = np.where(y[0] * y[1] < 0, 0, u.min(axis=0)), u.max(axis=0)
        least, most = stats.poisson.pmf(counts, mean) * (a / (0.5 - np.stack([near, far])) ** 2 + b) / height
        assert most.max() < 1 and least[near <= 0.43].min() > squeeze


@pytest.mark.parametrize(("beta", "c"), [(-400, 401), (-0.5, 1), (0, 1), (0.25, -0.2), (0.9, 1e4)])
@pytest.mark.parametrize("n", [1, 1024, 1025, 1e4, 1e15, 1e300])
def test_expected_dishes_against_the_telescoped_sum(beta, c, n):
    with mpmath.workdps(350):
        b, end = mpmath.mpf(beta), c + mpmath.mpf(n)
        if beta == 0:
            exact = c * (mpmath.digamma(end) - mpmath.digamma(c))
        else:
            exact = c * (mpmath.rf(end, b) / mpmath.rf(c, b) - 1) / b
    ours = expected_dishes(parameters(1.0, float(beta), float(c)), 1.0, 0.0, float(n))
    assert ours == pytest.approx(float(exact), rel=1e-11)


@pytest.mark.parametrize("beta", [-0.5, 0.3, 0.999])
def test_frequency_cumulants_at_unit_weights(beta):
    model = parameters(2.0, beta, 1.0)
    assert frequency_cumulant(model, 1.0, 1, 0.0) == pytest.approx(2, rel=1e-9)
    assert frequency_cumulant(model, 1.0, 2, 0.0) == pytest.approx(1 - beta, rel=1e-9)


@pytest.mark.parametrize("decay", [0.05, 0.5, 1, 1 + 1e-9, 3])
def test_drift_sum_against_mpmath(decay):
    source = weight_source(Drifting(1, 2, decay), None, 1)
    with mpmath.workdps(40):
        for n in [1, 256, 257, 1e5, 1e15, 1e300]:
            exact = mpmath.harmonic(n) if decay == 1 else mpmath.zeta(decay) - mpmath.zeta(decay, n + 1)
            assert drift_sum(source, float(n)) == pytest.approx(2 * float(exact), rel=1e-12)


@pytest.mark.parametrize("weights", [2, Drifting(2, 5, 0.3), Drifting(2, -1, 0.5), 1 + np.arange(1e5) % 7])
@pytest.mark.parametrize(("alpha", "beta", "c"), [(2, 0, 1), (3, -0.5, 2), (2, 0.7, -0.5), (300, 0.3, 50)])
def test_known_weights_give_poisson_counts(alpha, beta, c, weights):
    model, rungs = WeightedIBP(alpha, beta, c, weights), [1, 10, 3000]
    table = model.count_dishes(rungs, 500 if alpha > 10 else 4000, rng=5, subset=0.3)
    means = np.cumsum(rates(model, model.sample(3000, 0).weights)[0])[[0, 9, 2999]]
    for column, share in [("L", 1), ("L_subset", 0.3)]:
        steps = np.diff(table[column].to_numpy().reshape(-1, 3), prepend=0)
        for step, mean in zip(steps.T, np.diff(means, prepend=0), strict=True):
            assert_law(step, stats.poisson(share * mean))


@pytest.mark.parametrize("weights", [1.5, Drifting(1, 2, 0.5)])
def test_tallies_against_their_exact_means(weights):
    model = WeightedIBP(3, 0.6, 1, weights)
    table = model.count_dishes([4, 300], 5000, tally=(1, 2, 4), rng=6)
    new = rates(model, model.sample(300, 0).weights)[0]
    for n, rows in table.groupby("n"):
        assert_law(rows.L, stats.poisson(new[:n].sum()))
        for k in (1, 2, 4):
            assert_mean(rows[f"N_at_least_{k}"], stats.poisson.sf(k - 1, new[:n]).sum())


@pytest.mark.parametrize(
    "weights",
    [
        TWO_POINTS,
        Discrete([1, 0.1, 2, 30], [0.5, 0, 0.45, 0.05]),
        ShiftedGamma(0.7, 0.1, 20),
        Drifting(TWO_POINTS, 3, 0.2),
        Uniform(0.6, 5),
        stats.pareto(1.2),
    ],
)
def test_random_weights_against_a_poisson_mixture(weights):
    # A large α makes the weights, and not the Poisson noise, the main source of spread.
    model, rng = WeightedIBP(40, 0.5, 1, weights), np.random.default_rng(7)
    source = model.weights.base if isinstance(weights, Drifting) else model.weights
    if isinstance(source, Discrete):
        draws = rng.choice(source.values, (2000, 400), p=source.probabilities)
    elif isinstance(source, ShiftedGamma):
        draws = source.shift + rng.gamma(source.shape, source.scale, (2000, 400))
    else:
        draws = (
            rng.uniform(0.6, 5, (2000, 400))
            if isinstance(source, Uniform)
            else 1 + rng.pareto(1.2, (2000, 400))
        )
    if isinstance(weights, Drifting):
        draws += 3 * np.arange(1, 401) ** -0.2
    reference = rng.poisson([rates(model, row)[0][:-1].sum() for row in draws])
    assert_same_law(model.count_dishes(400, 2000, rng=8).L, reference)
    assert_same_law(model.simulate(400, 500, rng=9).L, reference)


@pytest.mark.parametrize("weights", [2, TWO_POINTS, ShiftedGamma(1, 2, 0.5), Drifting(TWO_POINTS, 1, 0.9)])
@pytest.mark.parametrize(("beta", "start", "stop"), [(0, 1e20, 1e300), (0.3, 1e13, 1e15), (0.1, 1e20, 1e35)])
def test_late_births_follow_the_mean_weight(weights, beta, start, stop):
    model = WeightedIBP(2, beta, 1, weights)
    counts = model.count_dishes([start, stop], 500, rng=10).L.to_numpy()
    growth = np.log(stop / start) if beta == 0 else (stop**beta - start**beta) / beta
    mean = 2 / float(mpmath.gamma(1 + beta)) * 2 ** (beta - 1) * growth
    assert_law(counts[1::2] - counts[::2], stats.poisson(mean))
