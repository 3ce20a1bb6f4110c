"""Intervals for β when units vary more than the model allows, against how the estimate really varies."""

import numpy as np
import pytest

import buffetlab as bl


def uneven_community(rng, units):
    """Each unit has an effort of its own, and a taste of its own for rare features."""
    intensity = 3 / np.arange(1, 3001) ** 0.9
    effort, taste = rng.lognormal(0, 0.7, (units, 1)), rng.uniform(0.7, 1.3, (units, 1))
    return rng.exponential(size=(units, 3000)) < effort * intensity**taste


@pytest.mark.parametrize("weights", [None, 1.5])
def test_two_samples_of_one_community_differ_by_less_than_their_intervals_allow(weights):
    rng, agree = np.random.default_rng(0), {True: [], False: []}
    for _ in range(80):
        halves = uneven_community(rng, 40), uneven_community(rng, 40)
        for robust, outcomes in agree.items():
            fits = sorted((bl.fit(half, weights, robust=robust) for half in halves), key=lambda fit: fit.beta)
            lower, upper = (fit.conf_int(parameters="beta").loc["beta"] - fit.beta for fit in fits)
            outcomes.append(fits[1].beta - fits[0].beta <= np.hypot(lower["high"], upper["low"]))
    assert np.mean(agree[True]) >= 0.9
    assert np.mean(agree[False]) <= 0.8


def test_the_variance_against_the_literal_jackknife():
    table = uneven_community(np.random.default_rng(1), 150)
    fit, plain = bl.fit(table), bl.fit(table, robust=False)
    left_out = [bl.fit(np.delete(table, unit, axis=0), core=False).beta for unit in range(150)]
    factor = plain.test_beta(0).statistic / fit.test_beta(0).statistic
    model = (np.ptp(plain.conf_int().loc["beta"]) / 2 / 1.96) ** 2
    assert fit.core is None and factor > 3
    # The model's variance also counts the drawing of the features, which the jackknife holds fixed.
    assert 1 <= factor * model / (149 * np.var(left_out)) < 1.3


def test_the_test_rejects_just_outside_the_interval():
    fit = bl.fit(uneven_community(np.random.default_rng(1), 30))
    for end in fit.conf_int(0.9).loc["beta"]:
        assert fit.test_beta(end).pvalue == pytest.approx(0.1, abs=1e-3)


@pytest.mark.parametrize("weights", [1, bl.Uniform(1, 3)])
def test_data_from_the_model_seldom_get_a_wider_interval(weights):
    model, rng = bl.WeightedIBP(30, 0.3, 3, weights), np.random.default_rng(0)
    draws = [model.sample(60, rng) for _ in range(100)]
    assert np.mean([bl.fit(d).test_beta(0) == bl.fit(d, robust=False).test_beta(0) for d in draws]) >= 0.88
