"""E(T_m | F_m) against closed forms, and against the one-step equation that with t(∞) = 0 determines it."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from buffetlab.models.ibp.limit import expected_unborn
from buffetlab.models.ibp.rates import parameters
from buffetlab.models.weights import Constant, Discrete, Drifting, Given, ShiftedGamma, Uniform, as_law

MODELS = [(2, -2, 2.001), (1, 0, 1), (2, 0.5, -0.499), (3, 0.95, 200), (2, 0.99, 1)]
TWO = Discrete([1, 20], [0.95, 0.05])


def rate(alpha, beta, c, total):
    return alpha * special.poch(c + beta, 1 - beta) * special.poch(total + 1, beta - 1)


@pytest.mark.parametrize("model", [*MODELS, (2, -40, 50)])
def test_with_unit_weights_it_is_the_rate_of_new_dishes(model):
    totals = model[2] + np.array([0, 1, 7, 1e3, 1e6])
    unborn = expected_unborn(parameters(*model), Constant(1), 0, totals)
    assert unborn == pytest.approx(rate(*model, totals), rel=3e-9, abs=0)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("served", [1, 300])
@pytest.mark.parametrize("drift", [(0, 1), (2, 0.1), (-0.005, 0.6)])
def test_one_step_with_two_values(model, served, drift):
    law = Drifting(TWO, *drift) if drift[0] else TWO
    weights = np.array(TWO.values) + drift[0] * (served + 1) ** -drift[1]
    total = model[2] + 1.5 * served
    after = expected_unborn(parameters(*model), law, served + 1, total + weights)
    expected = (rate(*model, total) * (weights - model[1]) / (total + weights) + after) @ TWO.probabilities
    assert expected_unborn(parameters(*model), law, served, [total]) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    "frozen", [stats.uniform(0.61, 3), stats.gamma(0.3, 1, 9), stats.pareto(1.5), stats.triang(0.3, 1, 4)]
)
def test_one_step_with_a_density(frozen):
    model, law = parameters(2, 0.6, 1), as_law(frozen)

    def step(u):
        weight = frozen.isf(u**4)
        after = expected_unborn(model, law, 2, [3 + min(weight, 1e9)])[0]
        return 4 * u**3 * (rate(2, 0.6, 1, 3) * (weight - 0.6) / (3 + weight) + after)

    expected = integrate.quad(step, 0, 1, epsabs=0, epsrel=1e-11, points=[0.7**0.25])[0]
    assert expected_unborn(model, law, 1, [3.0]) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("frozen", [stats.poisson(3, loc=1), stats.zipf(3.5), stats.geom(0.001)])
def test_one_step_on_a_lattice(frozen):
    model, law, weights = parameters(2, 0.3, 1), as_law(frozen), np.arange(1.0, 1e5)
    after = expected_unborn(model, law, 2, 3 + weights)
    expected = (rate(2, 0.3, 1, 3) * (weights - 0.3) / (3 + weights) + after) @ frozen.pmf(weights)
    assert expected_unborn(model, law, 1, [3.0]) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("law", [Uniform(1, 3), ShiftedGamma(1, 1, 2), Drifting(TWO, 1, 0.6)])
def test_far_out_it_is_the_leading_term(law):
    total = 1e30 * law.mean
    leading = rate(2, 0.9, 1, total) * (law.mean - 0.9) / (law.mean * 0.1)
    assert expected_unborn(parameters(2, 0.9, 1), law, 1e30, [total]) == pytest.approx(leading, rel=1e-10)


def test_an_array_is_summed_and_then_stays_at_its_mean():
    weights = np.array([1.5, 0.7, 0.6, 1.2])
    totals = 1 + np.cumsum(weights)
    known = rate(2, 0.5, 1, totals[1:3]) @ ((weights[2:] - 0.5) / totals[2:])
    unborn = expected_unborn(parameters(2, 0.5, 1), Given(weights), 2, totals[1:2])
    assert unborn == pytest.approx(known + rate(2, 0.5, 1, totals[-1]), rel=1e-10)


def test_a_value_does_not_depend_on_its_neighbours():
    model, totals = parameters(2, 0.5, 1), np.geomspace(3, 1e5, 30)
    alone = [expected_unborn(model, TWO, 2, [total])[0] for total in totals]
    assert expected_unborn(model, TWO, 2, totals).tolist() == alone
