"""The checks pass data from the model and fail planted misfits; awkward tables get words, not numbers."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import buffetlab as bl


def failed(matrix, weights=None):
    return {name for name, check in bl.fit(matrix, weights).checks().all().items() if check.passed is False}


def drawn(*parameters, n=300):
    return bl.WeightedIBP(*parameters).sample(n, rng=1)


@pytest.mark.parametrize("parameters", [(20, 0.5, 1), (20, -0.5, 10), (20, 0.3, 2, bl.Uniform(1, 3))])
def test_data_from_the_model_pass_every_check(parameters):
    assert failed(drawn(*parameters)) == set()


def test_uneven_units_are_noticed():
    rng = np.random.default_rng(1)
    matrix = drawn(20, 0.5, 1).matrix.toarray()
    assert "unit_sizes" in failed(matrix * (rng.random(matrix.shape) < rng.random((300, 1))))


def test_a_changing_source_is_noticed():
    matrix = drawn(20, 0.5, 1).matrix.toarray()
    singletons = matrix[:, matrix.sum(axis=0) == 1].sum(axis=1)
    ordered = matrix[np.argsort(singletons, kind="stable")]
    assert failed(ordered) == {"order"}
    assert "order of units matters" in bl.fit(ordered).summary()


def test_a_spectrum_with_two_humps_is_noticed():
    chances = np.repeat([0.0002, 0.05], [8000, 400])
    matrix = np.random.default_rng(1).random((300, len(chances))) < chances
    assert {"spectrum", "accumulation"} <= failed(matrix)
    assert "fits badly" in bl.fit(matrix).summary()


def test_novelty_that_stops_halfway_fails_the_weighted_backtest():
    matrix = drawn(30, 0.5, 1, 3).matrix.toarray()
    matrix[150:] *= matrix[:150].any(axis=0)
    assert {"backtest", "accumulation"} <= failed(matrix, 3)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (np.ones((1, 5)), "from 1 unit:"),
        (np.tri(2), "from 2 units"),
        (np.zeros((5, 5)), "no unit has any feature"),
        (np.eye(8), "no feature occurs in more than one unit"),
        (np.ones((8, 4)), "every feature is in every unit"),
    ],
)
def test_a_table_that_says_nothing_of_beta_is_refused(matrix, cause):
    with pytest.raises(bl.InputError, match=cause):
        bl.fit(matrix)


def test_weights_too_far_apart_for_floats_are_refused():
    with pytest.raises(bl.InputError, match="within a factor"):
        bl.fit(np.tri(4), [1e-9, 1, 1, 1e9])


@pytest.mark.parametrize("features", [1, 30])
def test_equally_common_features_put_beta_on_its_boundary(features):
    fit = bl.fit((np.arange(30)[:, None] + np.arange(features)) % 3 == 0)
    assert "β runs to −∞" in fit.boundaries[0]
    assert "on a boundary" in repr(fit)
    assert fit.conf_int().loc["beta", "low"] == -np.inf
    result = fit.report().to_dict()
    assert result["on_boundary"]
    assert result["intervals"]["beta"]["low"] is None
    assert any("cannot tell" in caution for caution in result["cautions"])


def test_huge_weights_keep_the_profile_of_c_within_float_precision():
    matrix = np.zeros((400, 2))
    matrix[[0, 0, 250], [0, 1, 1]] = 1
    fit = bl.fit(matrix, np.linspace(1e7, 2e7, 400))
    low, high = fit.conf_int().loc["c"]
    assert low <= fit.c <= high


def test_beta_stays_below_the_smallest_weight():
    weights = np.ones(300)
    weights[-1] = 0.1
    fit = bl.fit(drawn(10, 0.6, 1).matrix, weights)
    assert 0.099 < fit.beta < 0.1
    assert "the smallest weight, 0.1" in fit.boundaries[0]
    with pytest.raises(bl.InputError, match="smallest weight"):
        fit.test_beta(0.5)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    matrix=arrays(bool, st.tuples(st.integers(3, 12), st.integers(1, 8))),
    weights=st.sampled_from([None, 0.01, 1e6, "rising"]),
)
def test_any_small_table_gives_an_ordered_strict_report_or_a_clear_error(matrix, weights):
    counts = matrix.sum(axis=0)
    if counts.max() <= 1 or set(counts) <= {0, len(matrix)}:
        with pytest.raises(bl.InputError):
            bl.fit(matrix)
        return
    fit = bl.fit(matrix, 3.0 ** np.arange(len(matrix)) if weights == "rising" else weights)
    report = fit.report(forecast=100, target=20, beta0=0)
    json.dumps(report.to_dict(), allow_nan=False)
    assert "nan" not in report.text()
    assert report.forecast.low <= report.forecast.mean <= report.forecast.high
    assert report.limit.low <= report.limit.estimate <= report.limit.high
    for name, (low, high) in fit.conf_int().iterrows():
        assert low <= getattr(fit, name) <= high


def test_the_report_opens_with_what_was_read_and_repeats_itself(tmp_path):
    matrix = np.column_stack([3 * drawn(5, 0.3, 1, n=80).matrix.toarray(), np.zeros(80)])
    counts = (matrix > 0).sum(axis=0)
    fit = bl.fit(matrix)
    opening = fit.summary().split("\n\n")[0]
    assert all(note in opening for note in fit.data.notes)
    assert f"80 units, {(counts > 0).sum()} features; {(counts == 1).sum()} singletons" in opening
    report = fit.report(forecast=200)
    assert report.to_dict() == bl.fit(matrix).report(forecast=200).to_dict()
    assert report.to_dict()["doubletons"] == (counts == 2).sum()
    report.save_plots(tmp_path / "plots")
    assert sorted(path.name for path in (tmp_path / "plots").glob("[!.]*")) == ["fit.pdf", "fit.png"]


def test_a_report_without_weights_loads_no_slow_library():
    script = (
        "import sys, numpy as np, buffetlab as bl; bl.fit(np.tri(60)).report(forecast=9).text();"
        "print([name for name in ('numba', 'scipy.stats', 'pandas', 'matplotlib') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
