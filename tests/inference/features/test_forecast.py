"""Forecasts and intervals, against closed forms, published values and data drawn from the model."""

import math
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse, special

import buffetlab as bl
from buffetlab.inference.features.sample import Sample


def rate(model, weight):
    return (
        model.alpha
        * special.poch(model.c + weight + 1, model.beta - 1)
        / special.poch(model.c + 1, model.beta - 1)
    )


def with_counts(units, counts):
    return np.arange(units)[:, None] < np.array(counts)


def test_chao2_against_the_inext_vignette():
    # Etosha Pan ciliates: 19 samples, 216 species, 107 singletons and 44 doubletons.
    fit = bl.fit(with_counts(19, [1] * 107 + [2] * 44 + [3] * 28 + [4] * 20 + [5] * 17))
    assert fit.chao2() == pytest.approx(339.255, abs=1e-3)
    assert 216 + fit.chao2(1) == pytest.approx(221.386, abs=1e-3)
    assert 216 + fit.chao2(131) == pytest.approx(338.901, abs=1e-3)


def test_unseen_share_against_enumeration():
    sample = Sample(sparse.csc_array(with_counts(6, [1, 3, 6])))
    shares = sample.unseen_share(np.arange(7), np.arange(7))
    for count, taken in np.ndindex(7, 7):
        draws = list(combinations(range(6), taken))
        assert shares[count, taken] == pytest.approx(
            np.mean([min(draw, default=6) >= count for draw in draws])
        )


@pytest.mark.parametrize("weight", [1, 2])
def test_with_ample_data_the_forecast_is_the_models_sum(weight):
    model = bl.WeightedIBP(3000, 0.4, 2, weight)
    fit = bl.fit(model.sample(60, rng=1))
    for more, future in [(1, weight), (200, weight), (200, 5)]:
        forecast = fit.forecast(more, future_weight=future)
        assert forecast.mean == pytest.approx(
            rate(model, 60 * weight + future * np.arange(more)).sum(), rel=0.03
        )
        assert forecast.future_weight == future


@pytest.mark.parametrize(("beta", "c"), [(-20, 3000), (0.3, 1000), (0.95, 1)])
def test_ample_data_overrule_the_priors(beta, c):
    model = bl.WeightedIBP(500, beta, c)
    forecast = bl.fit(model.sample(100, rng=0)).forecast(400, 0.99)
    assert forecast.low < rate(model, np.arange(100, 500)).sum() < forecast.high < 1.15 * forecast.low


@pytest.mark.parametrize(("beta", "weight"), [(-0.5, 1), (0.5, 1), (0.25, 0.6), (0.6, 2)])
def test_intervals_cover_on_data_from_the_model(beta, weight):
    """80% intervals on 200 data sets: ±0.09 is over three standard errors."""
    model, n, rng = bl.WeightedIBP(10, beta, 10, weight), 400, np.random.default_rng(1)
    later = weight * np.arange(n, 1000 * n)
    # The dishes not yet born; past the last term the sum is an integral of a power.
    terms = rate(model, later) * (weight - beta) / (model.c + later + weight)
    unborn = terms.sum() + terms[-1] * 1000 * n / (1 - beta)
    hits = []
    for _ in range(200):
        data = model.sample(n, rng)
        fit, support = bl.fit(data), data.matrix.T @ data.weights
        z = (
            unborn
            + rng.beta((support - beta) / weight, (model.c + n * weight - support + beta) / weight).sum()
        )
        new = rng.poisson(rate(model, later[: 4 * n]).sum())
        limit, forecast = fit.limit_interval(0.8), fit.forecast(4 * n, 0.8)
        hits.append(
            [
                fit.test_beta(beta).pvalue > 0.2,
                limit.low <= z <= limit.high,
                forecast.low <= new <= forecast.high,
            ]
        )
    assert np.mean(hits, axis=0) == pytest.approx(0.8, abs=0.09)


def zipf_trials(features, shape):
    """Coverage, width and the share called open. Units' efforts are Gamma with this shape."""
    rng, trials = np.random.default_rng(1), []
    intensity = 2000 / np.arange(1, features + 1) ** 2
    for _ in range(100):
        effort = rng.gamma(shape, 1 / shape, 100)
        seen = rng.exponential(size=(20, features)) < effort[:20, None] * intensity
        later = rng.exponential(size=features) < effort[20:].sum() * intensity
        fit = bl.fit(seen)
        forecast, new = fit.forecast(80), (later & ~seen.any(axis=0)).sum()
        trials.append(
            [forecast.low <= new <= forecast.high, forecast.high - forecast.low, fit.growth() == "open"]
        )
    return np.mean(trials, axis=0)


def test_the_interval_widens_for_uneven_units():
    even, uneven = zipf_trials(10_000, 1e6), zipf_trials(10_000, 1.5)
    assert min(even[0], uneven[0]) >= 0.85
    assert uneven[1] > 1.05 * even[1]


@pytest.mark.parametrize("shape", [1e6, 1.5])
@pytest.mark.parametrize("features", [200, 300, 500])
def test_the_interval_holds_when_the_list_ends_just_out_of_sight(features, shape):
    coverage, _, called_open = zipf_trials(features, shape)
    assert coverage >= 0.85
    assert features > 300 or called_open <= 0.1


def test_far_ahead_the_interval_allows_for_an_end_that_no_sample_could_show():
    """A power law, whole or cut off where a feature has one chance in twenty of being in the sample."""
    rng = np.random.default_rng(0)
    intensity = 20_000 / np.arange(1, 200_001) ** 2
    for features in (2828, len(intensity)):
        own = intensity[:features]
        forecast = bl.fit(rng.exponential(size=(20, features)) < own).forecast(2000)
        assert forecast.low <= np.exp(-20 * own) @ -np.expm1(-2000 * own) <= forecast.high


def test_weights_that_explain_nothing_leave_the_forecast_alone():
    data = bl.WeightedIBP(10, 0.5, 2).sample(300, rng=1)
    fit = bl.fit(data.matrix, np.random.default_rng(1).uniform(1, 9, 300))
    assert fit.forecast(900).mean == pytest.approx(bl.fit(data).forecast(900).mean)
    assert "treat past units alike" in fit.report(forecast=900).text()


def test_richness_against_the_closed_form():
    model = bl.WeightedIBP(2000, -0.7, 10)
    fit = bl.fit(model.sample(300, rng=1))
    richness = fit.richness()
    assert (
        richness.low
        < fit.features + rate(model, 300) * (10 + 300) / 0.7
        < richness.high
        < 1.05 * richness.low
    )
    assert richness.estimate == pytest.approx(fit.features + fit.forecast(10**15).mean)
    assert fit.units_needed(2 * fit.features).low == math.inf


@pytest.fixture(scope="module")
def growing():
    return bl.fit(bl.WeightedIBP(5, 0.5, 1).sample(500, rng=1))


def test_units_needed_inverts_the_forecast(growing):
    needed = growing.units_needed(growing.features + 100)
    assert growing.forecast(needed.estimate - 1).mean < 100 <= growing.forecast(needed.estimate).mean
    assert growing.forecast(needed.low - 1).high < 100 <= growing.forecast(needed.high).low
    assert needed.low < needed.estimate < needed.high
    assert growing.units_needed(growing.features).high == 0


def test_forecasts_grow_with_the_horizon_and_widen_with_the_level(growing):
    means = [growing.forecast(more).mean for more in (0, 1, 2, 50, 51, 10**6, 10**6 + 1, 10**15)]
    assert means[0] == 0
    assert (np.diff(means) > 0).all()
    narrow, wide = growing.forecast(1000, 0.5), growing.forecast(1000, 0.99)
    assert wide.low < narrow.low < narrow.mean < narrow.high < wide.high


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (lambda fit: fit.forecast(-1), "whole number"),
        (lambda fit: fit.forecast(2.5), "whole number"),
        (lambda fit: fit.forecast(10**400), "whole number"),
        (lambda fit: fit.forecast("many"), "whole number"),
        (lambda fit: fit.forecast(10, level=95), "between 0 and 1"),
        (lambda fit: fit.forecast(10, future_weight=0.1), "above max"),
        (lambda fit: fit.richness(), "never run out"),
        (lambda fit: fit.test_beta(1), "below 1"),
        (lambda fit: fit.test_beta(math.nan), "finite number"),
        (lambda fit: fit.conf_int(parameters=["gamma"]), "no 'gamma'"),
        (lambda fit: fit.compare_weights(), "nothing to compare"),
    ],
)
def test_a_bad_request_names_its_cause(growing, request_, cause):
    with pytest.raises(bl.InputError, match=cause):
        request_(growing)
