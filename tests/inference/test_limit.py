"""The interval for Z on tables where the limiting formula for the bias is far off."""

import numpy as np
import pytest

import buffetlab as bl
from buffetlab.study.sampling import fits


@pytest.mark.parametrize(
    "model",
    [
        {"alpha": 50, "beta": -0.5, "c": 20, "weights": 2},
        {"alpha": 50, "beta": 0.7, "c": 1, "weights": {"equally-likely": [0.72] * 5 + [2.4]}},
    ],
)
def test_coverage_with_many_features_a_unit(model):
    settings = model | {"n": [100], "ahead": 1, "false_gap": 0.5}
    covered = fits.simulate({"seed": 0, "cases": {"a": settings}}, 0, 120)["a/z_covered"]
    assert covered.mean() > 0.87


def test_unit_weights_give_the_papers_interval():
    data = bl.WeightedIBP(5, 0.5, 1).sample(400, rng=0)
    sizes = data.matrix.sum(axis=1)
    interval = bl.fit(data).limit_interval(0.95)
    expected = sizes.mean() + np.array([-1, 1]) * 1.959964 * sizes.std() / 20
    assert (interval.low, interval.high) == pytest.approx(expected)
