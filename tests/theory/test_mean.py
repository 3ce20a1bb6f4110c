import numpy as np
import pytest

import buffetlab as bl
from buffetlab.theory.limit_theorems import corrected_mean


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


@pytest.mark.parametrize(("beta", "covered"), [(0.75, 0.83), (0.9, 0.48)])
def test_the_usual_width_covers_as_seldom_as_the_proofs_page_says(beta, covered):
    n = 100
    paths = bl.WeightedIBP(2, beta, 1, bl.Uniform(1, 3)).simulate(n, 2000, limit=True, rng=1)
    spread, kappa = paths.K_sq_mean - paths.K_mean**2, paths.R_sq_mean / paths.R_mean**2
    centre, variance = corrected_mean(n, beta, paths.L, paths.K_mean, spread, paths.R_mean, kappa)
    errors = abs(centre - paths.Z) / 1.96
    assert np.mean(errors <= np.sqrt((2 * kappa - 1) * spread / n)) == pytest.approx(covered, abs=0.03)
    assert np.mean(errors <= np.sqrt(variance)) == pytest.approx(0.95, abs=0.02)
