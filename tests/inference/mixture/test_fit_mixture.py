from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from buffetlab import InputError, NormalInverseGamma, PoissonKingman, fit_mixture
from buffetlab.inference.mixture.posterior import point_clustering

TRUTH = np.repeat([0, 1, 2], [120, 60, 20])
Y = np.random.default_rng(0).normal(np.array([0, 10, 22])[TRUTH], 1)
BASE = NormalInverseGamma(0, 0.1, 2, 1)


@pytest.fixture(scope="module")
def fit():
    return fit_mixture(Y, draws=2000, rng=1)


def test_separate_groups_are_found(fit):
    np.testing.assert_array_equal(fit.labels, TRUTH)
    assert fit.n_clusters.shape == (4, 2000)
    assert fit.converged


def test_density_integrates_to_one_and_its_band_holds_the_truth(fit):
    density = fit.density()
    assert np.trapezoid(density.mean, density.x) == pytest.approx(1, abs=0.01)
    peaks = fit.density([0, 10, 22], level=0.99)
    true = np.array([0.6, 0.3, 0.1]) * stats.norm.pdf(0)
    assert ((peaks.low < true) & (true < peaks.high)).all()


@pytest.mark.parametrize("x", ["a", [], [np.nan], np.ones((3, 2))])
def test_bad_new_values_are_named(fit, x):
    with pytest.raises(InputError, match="x must"):
        fit.density(x)


def test_unit_and_origin_do_not_matter(fit):
    moved = fit_mixture(1000 * Y + 1e9, draws=2000, rng=1)
    np.testing.assert_array_equal(moved.labels, fit.labels)
    np.testing.assert_array_equal(moved.n_clusters, fit.n_clusters)
    np.testing.assert_allclose(moved.density([1e9]).mean * 1000, fit.density([0]).mean)


def test_one_normal_law_gives_one_cluster():
    assert not fit_mixture(stats.norm.ppf(np.arange(0.5, 60) / 60), rng=1).labels.any()


@pytest.mark.parametrize("unit", [1, 0.1])
def test_rounding_makes_no_clusters(unit):
    y = np.random.default_rng(1).normal(10, 2, 600).round() * unit
    fit = fit_mixture(y, draws=300, rng=1)
    assert not fit.labels.any()
    assert f"steps of {unit}" in fit.notes[0]
    assert fit_mixture(y, resolution=0, draws=300, rng=1).labels.max() > 5


def test_a_true_spike_stays_a_cluster():
    y = np.append(np.zeros(60), np.random.default_rng(1).normal(8, 1, 100))
    fit = fit_mixture(y, draws=300, rng=1)
    assert fit.labels.tolist() == [0] * 60 + [1] * 100
    assert "occurs 60 times" in fit.notes[0]


def test_a_wild_value_does_not_blur_the_rest():
    np.testing.assert_array_equal(fit_mixture([*Y, 1e12], draws=500, rng=1).labels, [*TRUTH, 3])


@pytest.mark.parametrize("sampler", ["collapsed", "sticks"])
def test_threads_change_no_draw(sampler):
    one, two = (fit_mixture(Y, draws=200, sampler=sampler, rng=0, workers=workers) for workers in (1, 2))
    np.testing.assert_array_equal(one.partitions, two.partitions)
    assert len({tuple(chain) for chain in one.n_clusters}) == 4


def test_samplers_agree_where_the_data_fight_the_prior():
    prior = PoissonKingman.inverse_gaussian(30)
    a, b = (fit_mixture(Y, prior, draws=2000, sampler=sampler, rng=2) for sampler in ("collapsed", "sticks"))
    error = np.hypot(*(f.n_clusters.std() / np.sqrt(f.diagnostics["n_clusters"]["ess"]) for f in (a, b)))
    assert abs(a.n_clusters.mean() - b.n_clusters.mean()) < 4 * error


def test_chains_that_disagree_are_reported(fit):
    apart = replace(fit, n_clusters=fit.n_clusters + 5 * np.arange(4)[:, None])
    assert "have not mixed" in apart.summary()
    assert "have not mixed" not in fit.summary()


@pytest.mark.parametrize(
    "y",
    [
        [1, None, 2, 9],
        pd.Series([1, pd.NA, 2, 9], dtype="Int64"),
        pd.DataFrame({"y": [1, np.nan, 2, 9]}),
        np.ma.masked_equal([1, -999, 2, 9], -999),
    ],
)
def test_missing_values_are_left_out_and_keep_their_place(y):
    fit, clean = fit_mixture(y, draws=100, rng=1), fit_mixture([1, 2, 9], draws=100, rng=1)
    np.testing.assert_array_equal(fit.labels, np.insert(clean.labels, 1, -1))
    assert fit.notes == ("1 missing value left out",)


@pytest.mark.parametrize("sampler", ["collapsed", "sticks"])
def test_one_point_and_constant_data_with_a_base(sampler):
    one = fit_mixture([3.0], base=BASE, sampler=sampler, draws=100, rng=1)
    assert (one.n_clusters == 1).all() and one.converged and one.labels.tolist() == [0]
    constant = fit_mixture([3.0] * 30, base=BASE, sampler=sampler, draws=300, rng=1)
    assert not constant.labels.any()
    assert "occurs 30 times" in constant.summary()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.integers(-5, 5) | st.floats(-1e9, 1e9), min_size=1, max_size=12),
    st.sampled_from([-0.49999, 0, 1e6]),
    st.sampled_from(["collapsed", "sticks"]),
)
def test_any_small_sample_gives_finite_results(y, theta, sampler):
    fit = fit_mixture(y, PoissonKingman.pitman_yor(theta), BASE, draws=20, sampler=sampler, rng=0)
    assert np.isfinite(fit.log_likelihood).all() and np.isfinite(fit.density(y).mean).all()
    assert set(fit.labels) == set(range(fit.labels.max() + 1))


def test_point_clustering_beats_every_draw_on_the_literal_loss():
    draws = fit_mixture(Y[::8] / 5, base=BASE, draws=400, keep=60, rng=5).partitions

    def entropy(labels):
        return stats.entropy(np.unique(labels, return_counts=True)[1])

    def loss(labels):
        return np.mean([2 * entropy(100 * labels + draw) - entropy(labels) - entropy(draw) for draw in draws])

    assert loss(point_clustering(draws)) <= min(map(loss, draws)) + 1e-12


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([], {}, "no values"),
        ([np.nan], {}, "all are missing"),
        ([2.5], {}, "only one value"),
        ([2, 2, 2], {}, "all 3 values equal 2"),
        ([1, np.inf], {}, "number 2 is inf"),
        (["a", "b"], {}, "real numbers"),
        ([1j, 2], {}, "real numbers"),
        (np.ones((3, 2, 2)), {}, "a row for each point"),
        ([1, 0, 2], {"log": True}, "value number 2 of the data is 0"),
        (Y, {"resolution": -1}, "resolution"),
        ([1, 1e100], {"base": BASE}, "all but impossible"),
        (Y, {"prior": "stable"}, "PoissonKingman"),
        (Y, {"sampler": "slice"}, "sticks"),
        (Y, {"draws": 0}, "draws"),
        (Y, {"draws": 1e12}, "limits"),
        (np.arange(10**5), {"prior": PoissonKingman.pitman_yor(1e5)}, "--expect"),
    ],
)
def test_bad_input_is_named(y, options, message):
    with pytest.raises(InputError, match=message):
        fit_mixture(y, **options)


@pytest.mark.parametrize("far", [20, 1000, 10**6])
def test_a_far_group_does_not_merge_two_near_ones(far):
    groups = np.repeat([0, 1, 2], 50)
    y = np.random.default_rng(0).normal(np.array([0, 8, far])[groups])
    fit = fit_mixture(y, draws=500, chains=1, rng=0)
    assert fit.labels.tolist() == groups.tolist()
    assert "may hide several groups" not in fit.summary()


def test_the_summary_says_when_the_base_measure_blurs_a_cluster():
    y = np.random.default_rng(0).normal(np.repeat([0, 6, 5000], 50))
    fit = fit_mixture(y, base=NormalInverseGamma(6, 0.01, 0.5, 5e4), draws=200, chains=1, rng=0)
    assert "may hide several groups" in fit.summary()
