"""The interval for Z on tables where the limiting formula for the bias is far off."""

import numpy as np
import pytest
from scipy import sparse, special

import buffetlab as bl


@pytest.mark.parametrize(
    ("beta", "c", "weights", "core"),
    [(-0.5, 20, 2, 0), (0.7, 1, bl.Discrete([0.72, 2.4], [5 / 6, 1 / 6]), 0), (-0.5, 20, 2, 300)],
)
def test_coverage_with_many_features_a_unit(beta, c, weights, core):
    """Z is read off a path 50 times as long: the next unit's mean there, plus the drift still to come."""
    model, n, rng, hits = bl.WeightedIBP(50, beta, c, weights), 100, np.random.default_rng(0), []
    for _ in range(120):
        path = model.sample(50 * n, rng)
        total, mean = path.weights.sum(), path.weights.mean()
        rate = 50 * special.poch(c + total + 1, beta - 1) / special.poch(c + 1, beta - 1)
        z = rate + ((path.matrix.T @ path.weights).sum() - beta * path.features) / (c + total)
        z += rate * ((mean - beta) / mean / (1 - beta) - 1) + 0.95 * core
        table = sparse.hstack([path.matrix[:n], sparse.csc_array(rng.random((n, core)) < 0.95)])
        limit = bl.fit(table, path.weights[:n]).limit_interval()
        hits.append(limit.low <= z <= limit.high)
    assert np.mean(hits) > 0.87


def test_unit_weights_give_the_papers_interval():
    data = bl.WeightedIBP(5, 0.5, 1).sample(400, rng=0)
    sizes = data.matrix.sum(axis=1)
    interval = bl.fit(data).limit_interval(0.95)
    expected = sizes.mean() + np.array([-1, 1]) * 1.959964 * sizes.std() / 20
    assert (interval.low, interval.high) == pytest.approx(expected)
