import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from buffetlab import InputError, NormalInverseGamma, NormalInverseWishart, fit_mixture
from buffetlab.inference.mixture import chains, posterior
from buffetlab.numerics.seeds import stream

CENTRES = np.array([[0, 0, 0], [4, 9, 9], [9, 0, 3]])
TRUTH = np.repeat([0, 1, 2], [70, 50, 30])
SHAPE = np.array([[1, 0.6, 0], [0.6, 1, -0.3], [0, -0.3, 1]])
Y = CENTRES[TRUTH] + np.random.default_rng(0).multivariate_normal(np.zeros(3), SHAPE, TRUTH.size)
TABLE = pd.DataFrame(Y, columns=["a", "b", "c"])
QUICK = {"draws": 200, "chains": 2, "rng": 1}


@pytest.fixture(scope="module")
def fit():
    return fit_mixture(TABLE, draws=1000, rng=1)


def test_groups_are_found_and_new_points_join_them(fit):
    np.testing.assert_array_equal(fit.labels, TRUTH)
    assert fit.converged
    assert fit.predict(CENTRES).tolist() == [0, 1, 2]
    assert fit.predict(CENTRES[1]).tolist() == [1]
    chances = fit.predict_proba([[0, 0, 0], [1e100, 0, 0], [np.nan, 0, 0]])
    assert chances[0, 0] > 0.99 and chances[1].sum() == pytest.approx(1) and np.isnan(chances[2]).all()
    assert fit.predict([[np.nan, 0, 0]]).tolist() == [-1]


def test_a_table_of_new_points_is_matched_by_name(fit):
    np.testing.assert_array_equal(fit.predict(TABLE[["c", "a", "b"]].assign(site="north")), TRUTH)
    with pytest.raises(InputError, match="lacks the fitted column 'b'"):
        fit.predict(TABLE[["a", "c"]])


def test_the_density_is_near_the_true_one(fit):
    new = CENTRES[TRUTH] + np.random.default_rng(1).multivariate_normal(np.zeros(3), SHAPE, TRUTH.size)
    parts = zip(np.bincount(TRUTH) / TRUTH.size, CENTRES, strict=True)
    true = sum(share * stats.multivariate_normal(centre, SHAPE).pdf(new) for share, centre in parts)
    band = fit.density(new)
    assert -0.2 < np.mean(fit.log_density(new) - np.log(true)) < 0.05
    assert np.mean((band.low < true) & (true < band.high)) > 0.8


def test_a_pairs_density_is_the_integral_over_the_other_column(fit):
    mean, b = fit._posterior.mean(20), np.linspace(-30, 30, 6001)
    point = fit.base.standardised(CENTRES[1])
    whole = np.exp(mean.log_sums(np.column_stack([np.full(b.size, point[0]), b, np.full(b.size, point[2])])))
    pair = np.exp(mean.marginal([0, 2]).log_sums(point[None, [0, 2]]))
    assert pair.item() == pytest.approx(np.trapezoid(whole[:, 0], b), rel=1e-4)


@pytest.mark.parametrize("y", [Y, Y.round()])
def test_a_columns_unit_and_origin_change_no_draw(y):
    unit, origin = np.array([1e-6, 2.54, 1e5]), np.array([0, -273.15, 1e9])
    one, other = fit_mixture(y, **QUICK), fit_mixture(y * unit + origin, **QUICK)
    np.testing.assert_array_equal(one.partitions, other.partitions)
    np.testing.assert_allclose(
        other.log_density(y * unit + origin), one.log_density(y) - np.log(unit.prod()), 1e-6
    )


def test_the_two_base_measures_agree_in_one_dimension():
    bases = NormalInverseGamma(1, 0.1, 2, 3), NormalInverseWishart([1], 0.1, 4, [[6]])
    one, other = (fit_mixture(Y[:, :1], base=base, **QUICK) for base in bases)
    np.testing.assert_array_equal(one.partitions, other.partitions)
    assert one.summary().splitlines()[-8:] == other.summary().splitlines()[-8:]


@pytest.mark.parametrize(
    ("y", "truth"),
    [
        (np.vstack([Y, [1e12] * 3]), [*TRUTH, 3]),
        (Y + 1e6 * (TRUTH == 2)[:, None], TRUTH),
        (np.where((TRUTH == 2)[:, None], 20, Y), TRUTH),
        (np.column_stack([Y, (2.54 * Y[:, 0]).round(2)]), TRUTH),
        (np.column_stack([Y, np.arange(TRUTH.size) % 2]), TRUTH),
        (np.repeat(Y[::3], 3, axis=0), np.repeat(TRUTH[::3], 3)),
    ],
    ids=["wild row", "far group", "spike", "nearly collinear", "two values", "copied rows"],
)
def test_awkward_data_keep_their_groups(y, truth):
    np.testing.assert_array_equal(fit_mixture(y, **QUICK).labels, truth)


@pytest.mark.parametrize("shape", [(3, 2), (10, 2), (12, 10), (200, 5), (60, 30)])
def test_one_normal_law_gives_one_cluster(shape):
    assert not fit_mixture(np.random.default_rng(0).normal(size=shape), **QUICK).labels.any()


def test_more_columns_than_rows_are_fitted_under_a_base_of_ones_own():
    y = np.random.default_rng(0).normal(np.repeat([[0], [9]], 3, axis=0), size=(6, 8))
    base = NormalInverseWishart(np.zeros(8), 0.01, 30, 25 * np.eye(8))
    assert fit_mixture(y, base=base, **QUICK).labels.tolist() == [0, 0, 0, 1, 1, 1]


def test_rows_with_a_missing_value_are_left_out_and_named():
    holed = TABLE.astype("Float64")
    holed.loc[[3, 5], "b"] = pd.NA
    fit = fit_mixture(holed, **QUICK)
    np.testing.assert_array_equal(fit.labels, np.where(holed["b"].isna(), -1, TRUTH))
    assert fit.notes == ("2 rows with missing values left out: 2 in column 'b'",)


def test_log_fits_the_logs_and_answers_in_the_datas_units(fit):
    wide = TABLE.assign(b=np.exp(TABLE["b"]))
    logged = fit_mixture(wide, log=["b"], draws=1000, rng=1)
    np.testing.assert_array_equal(logged.labels, TRUTH)
    np.testing.assert_allclose(logged.log_density(wide), fit.log_density(TABLE) - TABLE["b"])
    assert logged.density([0, -1, 0]).high == 0
    assert "--log" in fit_mixture(wide, **QUICK).summary() and "--log" not in logged.summary()


@pytest.mark.parametrize(
    ("law", "suggested"), [(stats.lognorm(1.5), True), (stats.uniform(), False), (stats.norm(9), False)]
)
def test_logs_are_suggested_for_values_that_span_orders_of_magnitude(law, suggested):
    assert ("--log" in fit_mixture(law.rvs(500, random_state=0), draws=8, rng=0).summary()) == suggested


def test_the_plot_has_every_pair_with_its_contours(fit):
    pairs = [axes for axes in fit.plot().axes if any(hasattr(part, "levels") for part in axes.collections)]
    assert len(pairs) == 3
    assert {axes.get_ylabel() for axes in pairs} >= {"b", "c"}


@pytest.mark.parametrize("sampler", ["collapsed", "sticks"])
def test_no_generator_outlives_a_fit(monkeypatch, sampler):
    made = []

    class Watched(np.random.Generator):
        pass

    def watched(*key):
        made.append(weakref.ref(rng := Watched(stream(*key).bit_generator)))
        return rng

    for module in chains, posterior:
        monkeypatch.setattr(module, "stream", watched)
    fit_mixture(Y, sampler=sampler, **QUICK).density(CENTRES)
    gc.collect()
    assert len(made) > 2 and not any(alive() for alive in made)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (TABLE.assign(d=4.0), {}, "column 'd' is constant"),
        (
            TABLE.assign(d=1e4 + TABLE["a"] - 2 * TABLE["c"]),
            {},
            "collinear: column 'd' .* 'a' and column 'c'",
        ),
        (TABLE.assign(d=np.nan), {}, "column 'd' lacks 150 of 150"),
        (TABLE.assign(site="north"), {}, "column 'site' of y must hold real numbers"),
        (TABLE.assign(day=pd.Timestamp(0, tz="UTC")), {}, "column 'day'"),
        (TABLE[["a", "a"]], {}, "given twice"),
        (Y[:2], {}, "3 columns and only 2 complete rows"),
        (Y.T, {}, "limit is 50 columns"),
        (Y, {"base": NormalInverseGamma(0, 1, 1, 1)}, "for 1 column, but the data have 3"),
        (Y, {"resolution": [1, 1]}, "each of the 3 columns"),
        (TABLE, {"log": "z"}, "'z' is not among"),
        (TABLE, {"log": True}, "positive values"),
    ],
)
def test_bad_data_are_named(y, options, message):
    with pytest.raises(InputError, match=message):
        fit_mixture(y, **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"m0": [0, 0, 0]}, "shape"),
        ({"m0": ["a", "b"]}, "real numbers"),
        ({"m0": [0, np.nan]}, "finite"),
        ({"k0": 0}, "k0"),
        ({"nu0": 1}, "above d − 1"),
        ({"psi0": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"psi0": [[1, 2], [2, 1]]}, "positive definite"),
    ],
)
def test_a_bad_base_is_named(change, message):
    with pytest.raises(InputError, match=message):
        NormalInverseWishart(**{"m0": [0, 0], "k0": 1, "nu0": 3, "psi0": np.eye(2)} | change)


@pytest.mark.parametrize("x", ["a", [], [1, 2], np.ones((3, 2)), [np.inf, 0, 0], [[1, 2, 3], [1]]])
def test_bad_new_points_are_named(fit, x):
    with pytest.raises(InputError, match=r"x must|within"):
        fit.density(x)
