"""Tables, streams, weight laws, refusals and interruption."""

import _thread
import gc
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from models.ibp.references import assert_mean, assert_same_law
from scipy import stats

from buffetlab import Discrete, Drifting, InputError, ShiftedGamma, Uniform, WeightedIBP
from buffetlab.models.ibp import blocks
from buffetlab.models.ibp.rates import expected_dishes, parameters

UNIFORM = WeightedIBP(2, 0.25, 1, Uniform(1, 3))
UNIT = WeightedIBP(2, 0.25, 1)


def test_columns_and_order():
    table = UNIFORM.simulate([100, 10, 10.0], 3, limit=True, details=True, rng=0, first=4)
    names = "replicate n L K_mean K_sq_mean R_mean R_sq_mean K_next V Z Z_horizon J_sq_sum J_first"
    assert " ".join(table.columns) == names
    assert table.replicate.tolist() == [4, 4, 5, 5, 6, 6]
    assert table.n.tolist() == [10, 100] * 3
    assert np.allclose(table.V, table.K_mean - table.K_next)
    assert UNIT.simulate(10, limit=True, details=True).columns[-4:].tolist() == [
        "V",
        "Z",
        "J_sq_sum",
        "J_first",
    ]
    assert UNIT.count_dishes(2**62 + 1).n.tolist() == [2**62 + 1]
    assert WeightedIBP(2, 0, 1).count_dishes([5, 10**300]).n.tolist() == [5.0, 1e300]


@pytest.mark.parametrize(
    "call",
    [
        lambda **options: UNIT.simulate([10, 10**6], limit=True, **options),
        lambda **options: UNIFORM.simulate([10, 100], limit=True, **options),
        lambda **options: UNIFORM.simulate(3, sampler="literal", **options),
        lambda **options: WeightedIBP(2, 0, 1, stats.lognorm(1, 1)).simulate(300, **options),
        lambda **options: UNIT.count_dishes([10, 1e20], subset=0.5, **options),
        lambda **options: UNIFORM.count_dishes([10, 1000], tally=[2], **options),
    ],
)
def test_a_replicate_depends_on_its_index_alone(call):
    whole = call(replicates=1100, rng=5, workers=1)
    parts = [
        call(replicates=stop - start, first=start, rng=5, workers=3) for start, stop in [(0, 7), (7, 1100)]
    ]
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), whole, check_exact=True)
    assert not whole.equals(call(replicates=1100, rng=6))
    assert not np.array_equal(whole.L[whole.replicate < 100], whole.L[whole.replicate >= 1000])


@pytest.mark.parametrize("model", [UNIT, UNIFORM, WeightedIBP(0.01, -1, 2)])
def test_sample_is_a_clean_matrix_in_order_of_appearance(model):
    data = model.sample(2000, rng=0)
    data.matrix.check_format(full_check=True)
    assert data.matrix.has_canonical_format
    dense = data.matrix.toarray()
    assert dense.shape[0] == data.weights.size == 2000
    assert np.isin(dense, [0, 1]).all() and dense.any(axis=0).all()
    assert (np.diff(dense.argmax(axis=0)) >= 0).all()
    assert np.array_equal(dense, model.sample(2000, rng=0).matrix.toarray())


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.floats(1e-3, 200),
    st.floats(-300, 0.999),
    st.floats(1e-9, 1e4),
    st.floats(1e-9, 1e3),
    st.sampled_from([0, 2]),
)
def test_any_legal_model_gives_a_coherent_table(alpha, beta, above, margin, width):
    low = max(beta, 0) + margin
    assume(above + low > 2e-9 * -beta)
    model = WeightedIBP(alpha, beta, above - beta, Uniform(low, low + width))
    table = model.simulate([1, 30, 400], 2, rng=0)
    assert np.isfinite(table.to_numpy()).all()
    assert (table.K_sq_mean >= table.K_mean**2 - 1e-6).all()
    assert (table.K_mean <= table.L).all() and (table.K_mean * table.n >= table.L - 1e-6).all()


@pytest.mark.parametrize(
    ("weights", "low", "high", "mean", "second_moment"),
    [
        (2, 2, 2, 2, 4),
        (stats.uniform(1, 2), 1, 3, 2, 13 / 3),
        (stats.gamma(2, loc=1, scale=0.5), 1, np.inf, 2, 4.5),
        (stats.gamma(2, 1, 0.5), 1, np.inf, 2, 4.5),
        (stats.beta(2, 2, 1, 2), 1, 3, 2, 4.2),
        (stats.randint(1, 4), 1, 3, 2, 14 / 3),
        (stats.bernoulli(0.5, loc=1.5), 1.5, 2.5, 2, 4.25),
        (stats.poisson(2, 0.1), 0.1, np.inf, 2.1, 6.41),
        (stats.rv_discrete(values=([0.5, 2.5], [0.25, 0.75])), 0.5, 2.5, 2, 4.75),
        (stats.rv_discrete(values=([0.5, 2.5], [0.25, 0.75]))(loc=1), 1.5, 3.5, 3, 9.75),
        (stats.Uniform(a=1, b=3), 1, 3, 2, 13 / 3),
        (0.5 * stats.make_distribution(stats.gamma)(a=2) + 1, 1, np.inf, 2, 4.5),
        (stats.make_distribution(stats.geom)(p=0.5), 1, np.inf, 2, 6),
        (stats.Mixture([stats.Uniform(a=1, b=2), stats.Uniform(a=2, b=3)]), 1, 3, 2, 13 / 3),
        (Discrete([1, 2, 0, 5, 3], [0.4, 0.3, 0, 0.1, 0.2]), 1, 5, 2.1, 5.9),
        (Drifting(Uniform(1, 3), -0.5, 2), 0.5, 3, 2, 13 / 3),
        ([1, 3] * 5000, 1, 3, 2, 5),
    ],
)
def test_weights_have_their_stated_moments(weights, low, high, mean, second_moment):
    model = WeightedIBP(1, 0, 1, weights)
    law, drawn = model.weights, model.sample(10_000, rng=1).weights
    assert (law.low, law.high, law.mean, law.second_moment) == pytest.approx((low, high, mean, second_moment))
    assert law.constant == (low == high)
    assert low <= drawn.min() and drawn.max() <= high
    assert_mean(drawn, mean)
    assert_mean(drawn**2, second_moment)
    row = model.simulate(10_000, rng=1).iloc[0]
    assert (row.R_mean, row.R_sq_mean) == pytest.approx((mean, second_moment), rel=0.05)


def test_own_laws_are_recognised_and_heavy_tails_allowed():
    assert WeightedIBP(1, 0, 1, stats.uniform(1, 2)).weights == Uniform(1, 3)
    assert WeightedIBP(1, 0, 1, stats.gamma(a=2, loc=1)).weights == ShiftedGamma(1, 2, 1)
    assert WeightedIBP(1, 0, 1, stats.Uniform(a=1, b=3)).weights == Uniform(1, 3)


@pytest.mark.parametrize(
    ("law", "finite_moments"),
    [
        (stats.invweibull(0.4, loc=1), 0),
        (stats.invweibull(0.8, loc=1), 0),
        (stats.invweibull(1.5, loc=1), 1),
        (stats.invweibull(2.1, loc=1), 2),
        (stats.make_distribution(stats.invweibull)(c=0.4) + 1, 0),
        (stats.pareto(1), 0),
        (stats.pareto(2), 1),
        (stats.pareto(2.01, scale=1e-30), 2),
        (stats.burr12(2, 0.2, loc=1), 0),
        (stats.loglaplace(0.7, loc=1), 0),
        (stats.halfcauchy(1), 0),
        (stats.lognorm(5, loc=1), 2),
        (stats.weibull_min(0.1, loc=1), 2),
        (stats.zipf(2), 0),
        (stats.zipf(2.5, loc=0.5), 1),
        (stats.yulesimon(2.5), 2),
    ],
)
def test_a_moment_is_finite_only_below_the_tail_index(law, finite_moments):
    weights = WeightedIBP(1, 0, 1, law).weights
    assert np.isfinite([weights.mean, weights.second_moment]).tolist() == [k < finite_moments for k in (0, 1)]


@pytest.mark.parametrize("beta", [-1e6, -1e3])
def test_the_rates_hold_at_the_least_beta(beta):
    # With c = −2β and unit weights Λ halves, nearly, at each customer.
    new = np.cumprod([2.0, *((j - beta) / (j + 1 - 2 * beta) for j in range(399))])
    model = parameters(2.0, beta, -2 * beta)
    assert expected_dishes(model, 1.0, 0.0, 400.0) == pytest.approx(new.sum(), rel=1e-7)
    assert_mean(WeightedIBP(2, beta, -2 * beta).count_dishes(400, 5000, rng=0).L, new.sum())


@pytest.mark.parametrize("scale", [1e-100, 3e99])
def test_weights_at_their_limits_only_rescale_the_process(scale):
    for unit, scaled in [(2, 2 * scale), (Uniform(1, 3), Uniform(scale, 3 * scale))]:
        plain, extreme = (
            WeightedIBP(2, 0, c, law).simulate(500, 2000, rng=0) for c, law in [(1, unit), (scale, scaled)]
        )
        for column in ("L", "K_mean", "K_next"):
            assert_same_law(plain[column], extreme[column])


@pytest.mark.parametrize("model", [UNIT, UNIFORM, WeightedIBP(2, 0, 1, stats.pareto(3))])
def test_no_generator_outlives_its_call(model):
    def alive():
        gc.collect()
        kinds = np.random.Generator | np.random.BitGenerator | np.random.SeedSequence
        return sum(isinstance(thing, kinds) for thing in gc.get_objects())

    def work(calls):
        for seed in range(calls):
            model.sample(5, seed), model.simulate(5, rng=seed), model.count_dishes(5, rng=seed)

    work(1)
    before = alive()
    work(20)
    assert alive() <= before


@pytest.mark.parametrize("seconds", [1e-9, 1e-4, 10])
def test_no_result_depends_on_the_size_of_a_block(seconds, monkeypatch):
    models = [UNIT, UNIFORM, WeightedIBP(2, 0, 1, stats.pareto(3))]

    def tables():
        return [call(400, 70, rng=1) for model in models for call in (model.simulate, model.count_dishes)]

    usual = tables()
    monkeypatch.setattr(blocks, "_BLOCK_SECONDS", seconds)
    assert all(one.equals(other) for one, other in zip(usual, tables(), strict=True))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: WeightedIBP(0, 0, 1), "alpha > 0"),
        (lambda: WeightedIBP(1, 1, 1), "beta < 1"),
        (lambda: WeightedIBP(1, -1, 1), "c > -beta"),
        (lambda: WeightedIBP(1, np.nan, 1), "beta must be a finite number"),
        (lambda: WeightedIBP(1, 0.5, 1, Uniform(0.5, 2)), r"above max\(beta, 0\) = 0.5"),
        (lambda: WeightedIBP(1, -1, 2, stats.expon()), r"above max\(beta, 0\) = 0"),
        (lambda: WeightedIBP(1, 0.5, 1, Drifting(1, -0.6, 1)), "they reach 0.4"),
        (lambda: WeightedIBP(1, 0, 1, [1, 2, 0]), "weight 3 is 0"),
        (lambda: WeightedIBP(1, 0, 1, [1, np.nan]), "number 2 is nan"),
        (lambda: WeightedIBP(1, 0, 1, "heavy"), "weights must be a number"),
        (lambda: WeightedIBP(1, 0, 1, stats.uniform), "frozen SciPy law"),
        (lambda: WeightedIBP(1, 0, 1, stats.gamma(-1)), "valid, scalar parameters"),
        (lambda: WeightedIBP(1, 0, 1, stats.Normal()), "no lower bound"),
        (lambda: WeightedIBP(1, 0, 1, stats.Uniform), "frozen SciPy law"),
        (lambda: WeightedIBP(2, -1e15, 2e15), r"beta must be between -1e\+06 and 1"),
        (lambda: WeightedIBP(2, 0, 1e200), "c must be between"),
        (lambda: WeightedIBP(2, -1e6, 1e6 + 1e-9, 1e-9), "lost in rounding"),
        (lambda: WeightedIBP(2, 0, 1, 1e200), r"1e\+100"),
        (lambda: WeightedIBP(2, 0, 1, 1e-200), "least weight"),
        (lambda: WeightedIBP(2, 0, 1, [1, 1e200]), r"1e\+100"),
        (lambda: WeightedIBP(2, 0, 1, ShiftedGamma(1, 1e99, 1e99)), "mean weight"),
        (lambda: WeightedIBP(2, 0, 1, stats.pareto(0.01)).sample(1000, rng=0), "lighter tail"),
        (lambda: WeightedIBP(2, -300, 400, Uniform(1, 2)).simulate(5, 0, limit=True), "beta ≥ -100"),
        (lambda: Uniform(1, 1e200), r"1e\+100"),
        (lambda: Discrete([1, 2], [0.5, 0.6]), "sum to 1"),
        (lambda: Uniform(3, 1), "low ≤ high"),
        (lambda: Drifting(1, 1, 0), "decay > 0"),
        (lambda: UNIT.simulate(0), "n must be a whole number"),
        (lambda: UNIT.simulate([10, 2.5]), "n must be a whole number"),
        (lambda: UNIT.simulate([]), "n is empty"),
        (lambda: UNIT.simulate(5, -1), "replicates must be"),
        (lambda: UNIT.simulate(5, 10**9), "rows in memory.*first="),
        (lambda: UNIT.simulate(5, sampler="quick"), "sampler must be one of"),
        (lambda: UNIT.simulate(5, horizon=0.5), "at least 1"),
        (lambda: UNIT.simulate(1e16), "count_dishes"),
        (lambda: UNIT.simulate(2**53 + 1), "count_dishes"),
        (lambda: UNIT.simulate(1e8, sampler="literal"), "literal"),
        (lambda: UNIT.count_dishes(1e300), "counted exactly"),
        (lambda: UNIT.count_dishes(5, subset=2), r"\[0, 1\]"),
        (lambda: UNIT.sample(10**10), "rows in memory.*simulate"),
        (lambda: WeightedIBP(500, 0, 1).sample(10**7), "ones in memory"),
        (lambda: WeightedIBP(5, 0.9, 1).simulate(1e15), "dishes a path"),
        (lambda: UNIFORM.simulate(5, sampler="urns"), "constant weights"),
        (lambda: UNIFORM.simulate(10**12), r"limit is 1e\+10.*Constant weights"),
        (lambda: UNIFORM.simulate(10**9, limit=True), "horizon"),
        (lambda: UNIFORM.count_dishes(10**12), "Discrete"),
        (lambda: WeightedIBP(1, 0, 1, [1, 2]).simulate(3), "2 were given"),
        (lambda: WeightedIBP(1, 0, 1, [1, 2]).simulate(2, limit=True), "horizon"),
        (lambda: WeightedIBP(1, 0, 1, stats.pareto(0.5)).simulate(2, limit=True), "finite mean"),
    ],
)
def test_refusals_name_their_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda: UNIFORM.simulate(10**10),
        lambda: UNIFORM.simulate(10**9, 50, workers=2),
        lambda: WeightedIBP(2, 0.6, 1).simulate(10**15),
        lambda: UNIFORM.count_dishes(10**10, 10),
    ],
)
def test_ctrl_c_ends_a_path_that_would_take_minutes(call, monkeypatch, request):
    # A shell starts its background jobs with SIGINT ignored, and Python then leaves it so.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    done = blocks.Signals.done
    interrupted = []

    def interrupt_once_under_way(signals):
        if done(signals) > 0 and not interrupted:
            interrupted.append(signals)
            _thread.interrupt_main()
        return done(signals)

    monkeypatch.setattr(blocks.Signals, "done", interrupt_once_under_way)
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        call()
    for thread in set(threading.enumerate()) - before:
        if not thread.daemon:
            thread.join()
    # The kernels that were running left early: no block got to its end.
    assert done(interrupted[0]) < 0.5


def test_no_replicates_make_every_check_and_run_no_sampler(monkeypatch):
    columns = UNIFORM.simulate(5, limit=True).columns
    monkeypatch.setattr(blocks, "supervised", None)
    empty = UNIFORM.simulate([10, 10**7], 0, limit=True, first=3)
    assert empty.empty and empty.columns.equals(columns)
    assert UNIT.simulate(10**12, 0, limit=True).empty
    assert UNIFORM.count_dishes(10**9, 0, tally=[2], subset=0.5).empty
    for call in (UNIFORM.simulate, UNIFORM.count_dishes):
        with pytest.raises(InputError, match="the limit is"):
            call(10**12, 0)


def test_scipy_stats_stays_unloaded():
    code = "import sys, buffetlab as b; b.WeightedIBP(1, 0, 1).sample(5); print('scipy.stats' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
