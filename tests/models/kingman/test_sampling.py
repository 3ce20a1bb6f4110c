import _thread
import itertools
import signal

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

from buffetlab import InputError, PoissonKingman, cluster_pmf, stick_cdf, stick_pdf
from buffetlab.models.kingman.sticks import fill_counts
from buffetlab.theory.sticks import pitman_yor_log_odds_cdf, stick_log_odds_cdf

PRIORS = [
    PoissonKingman.stable(),
    PoissonKingman.inverse_gaussian(2),
    PoissonKingman.fixed_mass(0.3),
    PoissonKingman.from_tilt(lambda t: 1 + np.sin(np.log(t))),
]


def follows(counts, pmf):
    """The p-value of a KS test on the randomised probability transform."""
    jitter = np.random.default_rng(0).random(counts.size)
    return stats.kstest(np.cumsum(pmf)[counts - 1] - jitter * pmf[counts - 1], "uniform").pvalue


@pytest.mark.parametrize("method", ["normal", "printed"])
def test_pitman_yor_sticks_against_independent_betas(method):
    v = PoissonKingman.pitman_yor(1).break_sticks(40, 10000, 1, method).fractions
    uniforms = stats.beta(0.5, 1 + np.arange(1, 41) / 2).cdf(v)
    assert stats.kstest(uniforms.ravel(), "uniform").pvalue > 1e-3
    assert abs(np.corrcoef(uniforms[:, 0], uniforms[:, 1])[0, 1]) < 0.035


@pytest.mark.parametrize("method", ["normal", "printed"])
@pytest.mark.parametrize("prior", PRIORS, ids=repr)
def test_sticks_against_lemma_1(prior, method):
    sticks = prior.break_sticks(30, 3000, 2, method)
    mass_left = sticks.total_mass[:, None] * sticks.left[:, :-1]
    assert stats.kstest(stick_cdf(sticks.fractions[:, 1:], mass_left).ravel(), "uniform").pvalue > 1e-3
    np.testing.assert_allclose(sticks.weights.cumsum(axis=1) + sticks.left, 1)


@pytest.mark.parametrize("mass_left", [0.01, 1, 20])
def test_stick_density_integrates_to_the_cdf(mass_left):
    assert integrate.quad(stick_pdf, 0, 0.7, args=(mass_left,))[0] == pytest.approx(stick_cdf(0.7, mass_left))
    assert stick_cdf([-1, 0, 1, 2], mass_left).tolist() == [0, 0, 1, 1]
    assert stick_pdf([-1, 1, 2], mass_left).tolist() == [0, 0, 0]


def test_share_left_survives_where_one_minus_the_sum_is_zero():
    sticks = PoissonKingman.fixed_mass(1e30).break_sticks(10**4, rng=1)
    assert sticks.left[-1] * 2e34 == pytest.approx(1, rel=0.06)


@pytest.mark.parametrize("prior", PRIORS, ids=repr)
def test_cluster_numbers_against_the_exact_law(prior):
    assert follows(prior.partition(60, 20000, 3).max(axis=1) + 1, cluster_pmf(prior, 60)) > 1e-3
    counts = prior.cluster_counts([1, 7, 10**4], 20000, 4).counts
    assert (counts[:, 0] == 1).all()
    assert follows(counts[:, 1], cluster_pmf(prior, 7)) > 1e-3
    assert follows(counts[:, 2], cluster_pmf(prior, 10**4)) > 1e-3


def test_partitions_against_the_chinese_restaurant():
    found, counts = np.unique(PoissonKingman.pitman_yor(1).partition(5, 10**5, 5), axis=0, return_counts=True)

    def probability(labels):
        p = 1.0
        for i in range(1, 5):
            seated = (labels[:i] == labels[i]).sum()
            p *= (seated - 0.5 if seated else 1 + labels[i] / 2) / (1 + i)
        return p

    assert len(found) == 52
    assert stats.chisquare(counts, [10**5 * probability(labels) for labels in found]).pvalue > 1e-3


@pytest.mark.parametrize("base", [stats.norm(), stats.Normal()])
def test_draws_have_the_base_law_and_the_right_ties(base):
    x = PoissonKingman.pitman_yor(1).draw(10, base, 20000, 6)
    assert stats.kstest(x[:, -1], "norm").pvalue > 1e-3
    assert stats.binomtest(int((x[:, 3] == x[:, 9]).sum()), 20000, 0.25).pvalue > 1e-3
    assert np.unique(x[:, 0]).size == 20000


@pytest.mark.parametrize("method", ["normal", "printed"])
@pytest.mark.parametrize("theta", [-0.499, -0.45, -0.35, 3])
def test_log_odds_keep_the_law_where_a_stick_rounds_to_one(theta, method):
    sticks = PoissonKingman.pitman_yor(theta).break_sticks(3, 40_000, 7, method)
    given_mass = stick_log_odds_cdf(sticks.log_odds, sticks.log_mass_left)
    for uniforms in (*given_mass.T, *pitman_yor_log_odds_cdf(sticks.log_odds, theta, [1, 2, 3]).T):
        assert uniforms.min() > 0 and uniforms.max() < 1
        assert stats.kstest(uniforms, "uniform").pvalue > 1e-4
    np.testing.assert_allclose(special.expit(sticks.log_odds), sticks.fractions, rtol=1e-11)


@pytest.mark.parametrize("log_odds", [-30, -1, 2, 50, 599, 601, 5000])
def test_pitman_yor_log_odds_against_mpmath(log_odds):
    with mpmath.workdps(40):
        above = mpmath.betainc(0.001, 0.5, 0, 1 / (1 + mpmath.exp(log_odds)), regularized=True)
        assert pitman_yor_log_odds_cdf(log_odds, -0.499, 1) == pytest.approx(float(1 - above), rel=1e-9)


@pytest.mark.parametrize("theta", [-0.499, -0.35])
def test_partitions_where_the_total_mass_overflows(theta):
    prior = PoissonKingman.pitman_yor(theta)
    labels, pmf = prior.partition(30, 200_000, 8), cluster_pmf(prior, 30)
    for clusters in (labels.max(axis=1) + 1, prior.cluster_counts(30, 200_000, 9).counts[:, 0]):
        assert stats.binomtest(int((clusters > 1).sum()), 200_000, 1 - pmf[0]).pvalue > 1e-3
        assert follows(clusters[clusters > 1] - 1, pmf[1:] / pmf[1:].sum()) > 1e-3
    apart = int((labels[:, 4] != labels[:, 29]).sum())
    assert stats.binomtest(apart, 200_000, (theta + 0.5) / (theta + 1)).pvalue > 1e-3


@pytest.mark.parametrize("prior", [*PRIORS, PoissonKingman.doubly_tilted(-2, 1)], ids=repr)
def test_size_zero_checks_the_request_and_gives_empty_results(prior):
    assert prior.total_mass(0).shape == (0,)
    assert prior.sticks(7, 0).shape == prior.partition(7, 0).shape == (0, 7)
    assert prior.break_sticks(7, 0, method="printed").log_odds.shape == (0, 7)
    assert prior.draw(7, stats.norm(), 0).shape == (0, 7)
    assert prior.cluster_counts([7, 9], 0).counts.shape == (0, 2)
    with pytest.raises(InputError, match="limited to"):
        prior.partition(10**9, 0)


def test_atoms_of_a_discrete_base_keep_a_fractional_loc():
    assert set(PoissonKingman.stable().draw(5, stats.bernoulli(0.5, loc=1.5), 50, 0).ravel()) == {1.5, 2.5}


def test_multivariate_atoms():
    assert PoissonKingman.stable().draw(1, stats.multivariate_normal([0, 0]), rng=1).shape == (1, 2)


def test_numbers_do_not_depend_on_threads_or_method():
    prior = PoissonKingman.stable()
    whole = prior.break_sticks(500, 3000, 0, workers=1)
    np.testing.assert_array_equal(prior.sticks(500, 3000, 0, workers=2), whole.weights)
    np.testing.assert_array_equal(prior.total_mass(3000, 0), whole.total_mass)


def test_numbers_do_not_depend_on_the_size_of_a_block(monkeypatch):
    def results(prior=PRIORS[0]):
        return prior.sticks(9, 50, 0), prior.partition(9, 50, 0), prior.cluster_counts([9, 99], 50, 0).counts

    usual = results()
    monkeypatch.setattr("buffetlab.models.kingman.prior.BLOCK_WORK", 30)
    np.testing.assert_equal(results(), usual)


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_ends_a_long_call(workers, monkeypatch, request):
    # A shell starts its background jobs with SIGINT ignored, and Python then leaves it so.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    blocks = itertools.count()

    def interrupt_in_the_third_block(*arguments):
        if next(blocks) == 2:
            _thread.interrupt_main()
        fill_counts(*arguments)

    monkeypatch.setattr("buffetlab.models.kingman.prior.fill_counts", interrupt_in_the_third_block)
    with pytest.raises(KeyboardInterrupt):
        PoissonKingman.fixed_mass(1).cluster_counts(10**12, 500, 0, workers=workers)
    assert next(blocks) < 50


@settings(derandomize=True, deadline=None)
@given(st.floats(-0.49999, 1e6), st.integers(1, 200), st.integers(0, 100))
def test_any_pitman_yor_gives_weights_and_ordered_labels(theta, n, seed):
    prior = PoissonKingman.pitman_yor(theta)
    weights, labels = prior.sticks(n, rng=seed), prior.partition(n, rng=seed)
    assert (weights >= 0).all() and weights.sum() <= 1 + 1e-12
    assert labels[0] == 0 and (np.diff(np.maximum.accumulate(labels)) <= 1).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PoissonKingman.pitman_yor(-0.5), "theta > -1/2"),
        (lambda: PoissonKingman.pitman_yor(float("nan")), "finite"),
        (lambda: PoissonKingman.inverse_gaussian(0), "positive"),
        (lambda: PoissonKingman.fixed_mass("1"), "number"),
        (lambda: PRIORS[0].sticks(2.5), "whole"),
        (lambda: PRIORS[0].sticks(10**6, 10**6), "limit"),
        (lambda: PRIORS[0].partition(10**12), "cluster_counts"),
        (lambda: PRIORS[0].cluster_counts([5, 5]), "increasing"),
        (lambda: PoissonKingman.fixed_mass(1e-6).cluster_counts(1e15, 0), "clusters, and the limit"),
        (lambda: PRIORS[0].draw(5, "normal"), "SciPy law"),
        (lambda: PRIORS[0].break_sticks(5, method="beta"), "printed"),
        (lambda: PRIORS[2].log_tilt(1), "no tilt"),
    ],
)
def test_bad_requests_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
