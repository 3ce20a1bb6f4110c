"""The condensed likelihood and its optimum, against the model's definition taken cell by cell."""

import math

import numpy as np
import pytest
from scipy import optimize, sparse, stats

import buffetlab as bl
from buffetlab.inference.features.likelihood import HistoryLikelihood
from buffetlab.inference.features.sample import Sample, condense


def literal(matrix, weights, alpha, beta, c):
    """One unit at a time, one coin per old feature."""
    total, weight, support = 0.0, 0.0, np.zeros(matrix.shape[1])
    for row, own in zip(matrix.astype(bool), weights, strict=True):
        old, d = support > 0, c + weight
        log_rate = math.log(alpha) + math.lgamma(c + 1) - math.lgamma(c + beta)
        log_rate += math.lgamma(d + beta) - math.lgamma(d + 1)
        chance = (support[old] - beta) / d
        total += (row & ~old).sum() * log_rate - math.exp(log_rate)
        total += np.log(np.where(row[old], chance, 1 - chance)).sum()
        support += own * row
        weight += own
    return total


WEIGHTS = {
    "unit": lambda rng, n: np.ones(n),
    "constant": lambda rng, n: np.full(n, 0.7),
    "uniform": lambda rng, n: rng.uniform(0.7, 3, n),
    "heavy": lambda rng, n: 0.7 + np.exp(rng.normal(0, 3, n)),
}


@pytest.mark.parametrize("law", WEIGHTS)
@pytest.mark.parametrize("n", [3, 17, 64, 700])
def test_value_and_slopes_against_the_literal_likelihood(law, n):
    rng = np.random.default_rng(n)
    matrix = rng.random((n, 60)) < np.append([1.0, 0.99], rng.beta(0.2, 3, 58))
    matrix, weights = matrix[:, matrix.any(axis=0)], WEIGHTS[law](rng, n)
    likelihood = HistoryLikelihood(Sample(sparse.csr_array(matrix), weights))
    for beta, theta in [(0.3, 1.3), (0.0, 2.0), (-2.0, 0.01), (0.69, 0.05), (0.5, 0.5), (-40.0, 900.0)]:
        value, *slopes = likelihood(beta, theta, 4.0)
        assert value == pytest.approx(literal(matrix, weights, 4.0, beta, theta - beta), rel=1e-8)
        for slope, (db, dt) in zip(slopes, 1e-6 * np.eye(2), strict=True):
            rise = likelihood(beta + db, theta + dt, 4.0)[0] - likelihood(beta - db, theta - dt, 4.0)[0]
            assert slope == pytest.approx(rise / 2e-6, rel=1e-3, abs=1e-2)


def test_many_ones_against_the_literal_likelihood():
    data = bl.WeightedIBP(60, 0.2, 2, bl.Uniform(1, 3)).sample(2500, rng=1)
    assert data.matrix.nnz > 100_000
    fit = bl.fit(data)
    expected = literal(data.matrix.toarray(), data.weights, fit.alpha, fit.beta, fit.c)
    assert fit.log_likelihood == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("shift", [1e-7, 1.0, 1e6])
def test_a_condensed_sum_equals_the_long_one(shift):
    points = np.append(0.0, np.exp(np.random.default_rng(0).normal(0, 5, 5000)))
    rule = condense(points, np.ones(len(points)))
    assert len(rule.nodes) < 1000
    assert rule.masses @ np.log(shift + rule.nodes) == pytest.approx(np.log(shift + points).sum(), abs=1e-7)


@pytest.mark.parametrize(("beta", "weights"), [(0.4, 1), (-0.6, 1), (0.3, bl.Uniform(0.5, 3))])
def test_optimum_and_profile_ends_against_a_search_of_the_literal_likelihood(beta, weights):
    data = bl.WeightedIBP(12, beta, 4, weights).sample(25, rng=3)
    fit, matrix = bl.fit(data, robust=False), data.matrix.toarray()

    def highest(index=None, fixed=None):
        def loss(free):
            a, b, c = free if index is None else np.insert(free, index, fixed)
            legal = a > 0 and b < min(1, data.weights.min()) and c > -b
            return -literal(matrix, data.weights, a, b, c) if legal else 1e9

        start = [10, 0, 3] if index is None else np.delete([fit.alpha, 0.45, fit.c + 2], index)
        return -optimize.minimize(loss, start, method="Nelder-Mead").fun

    assert fit.log_likelihood == pytest.approx(highest(), abs=1e-4)
    for index, ends in enumerate(fit.conf_int(0.9).to_numpy()):
        for end in ends:
            if index == 1 and end == data.weights.min():
                assert 2 * (fit.log_likelihood - highest(1, end - 1e-6)) < stats.chi2.ppf(0.9, 1)
                continue
            assert 2 * (fit.log_likelihood - highest(index, end)) == pytest.approx(
                stats.chi2.ppf(0.9, 1), abs=0.01
            )
    test = fit.test_beta(0.1)
    assert test.statistic == pytest.approx(2 * (fit.log_likelihood - highest(1, 0.1)), abs=0.01)
    assert test.pvalue == pytest.approx(stats.chi2.sf(test.statistic, 1))


def test_unit_weights_ignore_the_order_of_units_and_other_weights_do_not():
    data = bl.WeightedIBP(5, 0.4, 2, 2).sample(300, rng=1)
    matrix = data.matrix.toarray()
    assert bl.fit(matrix[::-1]).log_likelihood == pytest.approx(bl.fit(matrix).log_likelihood, abs=1e-6)
    assert bl.fit(matrix[::-1], 2).log_likelihood < bl.fit(matrix, 2).log_likelihood - 5


def test_the_comparison_favours_the_weights_that_made_the_data():
    data = bl.WeightedIBP(10, 0.4, 2, bl.Uniform(0.5, 6)).sample(500, rng=2)
    comparison = bl.fit(data).compare_weights()
    assert comparison.gain > 10
    assert comparison.unweighted == pytest.approx(bl.fit(data.matrix).log_likelihood)
    plain = bl.WeightedIBP(10, 0.4, 2).sample(500, rng=2)
    assert bl.fit(plain.matrix, data.weights).compare_weights().gain < -10
