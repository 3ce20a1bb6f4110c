"""Rounded data give the clusters that the exact values would."""

import numpy as np
import pytest

from buffetlab import NormalInverseGamma, fit_mixture
from buffetlab.inference.mixture.points import rounding_cells

RNG = np.random.default_rng(0)
X, COIN = RNG.normal(170, 3, 300), RNG.random(300)
WIDE = RNG.normal(170, 8, 2000)
COUNTS = np.exp(RNG.normal(2, 0.6, 300)).round().clip(min=1)
ONE_GROUP = {
    "one stray": np.append(X.round(), 170.5),
    "mixed precision": np.where(COIN < 0.5, X.round(), X.round(1)),
    "half exact": np.where(COIN < 0.5, X.round(), X),
    "heaped on fives": np.where(RNG.random(2000) < 0.4, 5 * (WIDE / 5).round(), WIDE.round()),
    "logs of counts": np.log(COUNTS),
    "logs of mixed precision": np.log(np.where(COIN < 0.5, X.round(), X.round(1))),
    "inches as whole centimetres": (2.54 * (X / 2.54).round()).round(),
    "a step of two standard deviations": (X / 6).round(),
}


def widths(y):
    return np.add(*rounding_cells(y, alone=True))


@pytest.mark.parametrize("name", ONE_GROUP)
def test_one_normal_law_is_one_cluster_however_it_is_rounded(name):
    y = ONE_GROUP[name]
    assert np.bincount(fit_mixture(y, draws=400, chains=2, rng=0).labels).max() >= 0.99 * y.size
    assert fit_mixture(y, resolution=0, draws=100, chains=1, rng=0).labels.max() >= 2


@pytest.mark.parametrize("name", ONE_GROUP)
def test_cells_follow_the_unit_and_the_origin(name):
    y = ONE_GROUP[name]
    np.testing.assert_allclose(widths(0.37 * y + 1000), 0.37 * widths(y), rtol=1e-6)


def test_each_value_gets_the_step_that_it_was_rounded_to():
    coarse = COIN < 0.5
    found = widths(ONE_GROUP["half exact"])
    assert (found[coarse & (np.abs(X - 170) < 3.5)] == 1).all() and not found[~coarse].any()
    # Some multiples of five were rounded to units, and about as many must keep that step.
    assert np.mean(widths(ONE_GROUP["heaped on fives"]) == 5) == pytest.approx(0.4, abs=0.03)
    assert widths(X.round(1).astype(np.float32).astype(float)) == pytest.approx(0.1, rel=1e-3)
    assert widths(np.append(X.round() / 10, X.round() * 0.1)) == pytest.approx(0.1)
    assert not widths(X).any()


@pytest.mark.parametrize(("apart", "sd"), [(10, 1), (5, 1), (10, 0.4)])
def test_the_modes_of_evenly_spaced_groups_are_no_heaps(apart, sd):
    y = np.random.default_rng(1).normal(apart * np.repeat(np.arange(5), 300), sd).round()
    assert (widths(y) == 1).all()


@pytest.mark.parametrize(("mean", "sd", "digits"), [(8, 1, 1), (10, 2, 0), (0, 3, 1), (0, 5, 0)])
def test_a_spike_shows_among_rounded_values(mean, sd, digits):
    y = np.append(np.zeros(90), np.random.default_rng(1).normal(mean, sd, 210).round(digits))
    labels = fit_mixture(y, draws=400, chains=2, rng=0).labels
    assert (labels[y == 0] == labels[0]).all() and np.mean(y[labels == labels[0]] == 0) > 0.85


def test_rounding_adds_no_variance():
    """Taken as exact or spread evenly, values rounded to 1 would gain a variance of 1/12 or 1/6."""
    y = np.random.default_rng(2).normal(0.3, 0.7, 3000).round()
    x = np.linspace(-3, 3.6, 200)
    density = np.exp(fit_mixture(y, draws=300, chains=1, rng=0).log_density(x))
    assert np.average((x - 0.3) ** 2, weights=density) == pytest.approx(0.49, abs=0.04)


def test_a_base_of_ones_own_takes_values_as_exact_unless_asked():
    y, base = X.round(), NormalInverseGamma(170, 0.01, 0.5, 0.1)
    for resolution, width in [(None, 0), ("auto", 1), (2, 2)]:
        low, high = fit_mixture(y, base=base, resolution=resolution, draws=4, rng=0).cells
        assert (high - low == width).all()


def test_rounded_columns_are_one_cluster():
    y = np.column_stack([ONE_GROUP["mixed precision"], np.log(COUNTS), COIN < 0.3])
    assert not fit_mixture(y, draws=300, chains=2, rng=0).labels.any()


def test_under_log_the_cells_are_those_of_the_values_as_given():
    fit = fit_mixture(COUNTS, log=True, draws=300, rng=0)
    np.testing.assert_allclose(fit.cells, [COUNTS - 0.5, COUNTS + 0.5])
    assert not fit.labels.any()
