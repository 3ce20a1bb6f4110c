"""The vectorised random numbers, and the rounds that they drive."""

import numpy as np
import pytest
from models.ibp.references import LEVEL, assert_mean, exact_moments
from scipy import stats

from buffetlab import Discrete, Uniform, WeightedIBP
from buffetlab.models.ibp import matrix, paths
from buffetlab.models.ibp.tastings import LANES, draw_exponentials, is_taken, minus_log, new_lanes, seed_lanes
from buffetlab.numerics.draws import compiled_stream


def test_minus_log_against_numpy():
    rng = np.random.default_rng(0)
    u = np.concatenate([rng.random(3000), 2 ** -rng.uniform(0, 52, 3000), [1, 1 - 2**-52, 0.5**0.5, 2**-52]])
    np.testing.assert_allclose([minus_log(value) for value in u], -np.log(u), rtol=1e-15, atol=0)


def test_a_lane_is_numpys_sfc64():
    lanes, reference, clocks = new_lanes(), np.random.SFC64(), np.empty(500 * LANES)
    seed_lanes(compiled_stream(np.random.SeedSequence(4)), lanes)
    reference.state = reference.state | {
        "state": {"state": np.append(lanes.state[5:-1:LANES], lanes.state[-1])}
    }
    draw_exponentials(lanes, clocks, clocks.size)
    uniforms = (reference.random_raw(500) >> np.uint64(12)) / 2.0**52
    np.testing.assert_allclose(clocks[5::LANES], -np.log1p(-uniforms), rtol=1e-15)
    assert stats.kstest(clocks, "expon").pvalue > LEVEL


@pytest.mark.parametrize("chance", [1e-12, 1e-4, 0.03, 0.5, 0.99, 1 - 1e-6])
def test_a_dish_is_taken_just_below_its_hazard(chance):
    hazard = -np.log1p(-chance)
    assert [is_taken(share * hazard, chance) for share in (0.0, 0.5, 1 - 1e-9)] == [True] * 3
    assert [is_taken(share * hazard, chance) for share in (1 + 1e-9, 2.0, 30.0)] == [False] * 3


@pytest.mark.parametrize(("alpha", "beta", "c"), [(50, 0.25, 1000), (20, 0.95, 1)])
def test_rare_dishes_against_exact_moments(alpha, beta, c):
    # Thousands of dishes wait at once, and the mean of K is seen to within 0.1%.
    weights = 1 + np.random.default_rng(0).pareto(1.5, 3000)
    model = WeightedIBP(alpha, beta, c, weights)
    table, exact = model.simulate(3000, 1000, rng=1, details=True), exact_moments(model, weights)
    for name in ("L", "K_mean", "K_next", "J_sq_sum"):
        assert_mean(table[name], exact[name])
    assert_mean(table.V, exact["K_mean"] - exact["K_next"])
    assert_mean(
        table.K_sq_mean - table.K_mean**2,
        exact["K_sq_mean"] - exact["K_mean"] ** 2 - exact["K_mean_variance"],
    )


def test_a_path_that_runs_out_of_room_comes_out_the_same(monkeypatch):
    model = WeightedIBP(20, 0.5, 1, Uniform(1, 3))
    table, data = model.simulate([10, 500], 30, rng=2), model.sample(500, rng=2)
    for module in (paths, matrix):
        monkeypatch.setattr(module, "capacities", lambda _: (int(1.1**k) for k in range(200)))
    assert model.simulate([10, 500], 30, rng=2).equals(table)
    assert (model.sample(500, rng=2).matrix != data.matrix).nnz == 0


def test_far_more_dishes_than_the_mean_weight_suggests():
    model = WeightedIBP(5, 0, 1, Discrete([1e-9, 1e9], [1 - 1e-7, 1e-7]))
    assert_mean(model.simulate(1000, 50, rng=3).L, 5000)
