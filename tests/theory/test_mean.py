import numpy as np
import pytest

import buffetlab as bl
from buffetlab.theory.dishes import Parameters
from buffetlab.theory.mean import corrected_mean, prediction_size


def test_unit_weights_need_no_correction():
    assert corrected_mean(100, 0.75, 80, 2.0, 1.5, 1.0, 1.0) == pytest.approx((2.0, 0.015))


@pytest.mark.parametrize("r", [0.8, 2, 5])
def test_corrected_centre_and_variance_against_simulation(r):
    n = 3000
    paths = bl.WeightedIBP(2, 0.75, 1, r).simulate(n, 6000, limit=True, rng=0)
    spread = paths.K_sq_mean - paths.K_mean**2
    centre, variance = corrected_mean(n, 0.75, paths.L, paths.K_mean, spread, r, 1.0)
    error = centre - paths.Z
    # The bias that is taken out is 8 to 20 standard deviations.
    assert abs(error.mean()) < 0.2 * error.std()
    assert error.var() == pytest.approx(np.mean(variance), rel=0.07)


@pytest.mark.parametrize(("beta", "r"), [(0.45, 0.8), (0.45, 2), (0.25, 0.8)])
def test_prediction_size_against_simulation(beta, r):
    """5% allows for the normal law in place of the Poisson, and for the noise of K̄_n that is left out."""
    paths = bl.WeightedIBP(2, beta, 1, r).simulate([10**4, 10**5], 4000, rng=0)
    for n, errors in paths.groupby("n")["V"]:
        size = prediction_size(Parameters(2, beta, 1, r, r * r), n)
        assert size == pytest.approx(n**0.5 * errors.abs().mean(), rel=0.05)
