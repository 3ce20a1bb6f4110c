"""What `supported` promises: no gap stands, in any unit, and an open verdict gives advice that works."""

import numpy as np
import pytest
from scipy import special, stats

import buffetlab as bl
from buffetlab.engine.gaps import Comparison, legendre_components

FAR = [10**4, 10**6, 10**8]


def draws(n, replicates, rng):
    shape = (replicates, len(n))
    return {"X": rng.normal(size=shape), "U": rng.random(shape), "early": rng.random(replicates) < 0.5}


def coin(n, replicates, rng, p=0.5):
    return {"H": rng.binomial(np.diff(n, prepend=0), p, (replicates, len(n))).cumsum(axis=1)}


def judged(claim, process=draws, n=FAR, replicates=20_000, rng=1, **keywords):
    return list(bl.verify(process, [claim], n, replicates, rng=rng, **keywords).verdicts.itertuples())


def biased(bias, **keywords):
    return bl.converges_in_law("x", lambda s: s["X"] + bias(s.n), stats.norm(), **keywords)


def about(width):
    return lambda s: (s["X"] - width, s["X"] + width)


LOGISTIC = stats.logistic(0, np.sqrt(3) / np.pi)
INSIDE_THE_TOLERANCES = {
    "logistic for normal": bl.converges_in_law("x", lambda s: s["X"], LOGISTIC),
    "the same with its moments": bl.converges_in_law("x", lambda s: s["X"], LOGISTIC, moments=(0, 1)),
    "a wrong shape behind a bias that the moments explain": bl.converges_in_law(
        "x", lambda s: s["X"] + 4 / np.sqrt(s.n), LOGISTIC, moments=lambda n: (4 / np.sqrt(n), 1)
    ),
    "the skewness of Tracy and Widom's law": bl.converges_in_law(
        "x", lambda s: stats.pearson3(0.22).ppf(s["U"]), stats.norm()
    ),
    "Poisson(1.05) for Poisson(1)": bl.converges_in_law(
        "x", lambda s: stats.poisson(1).ppf(s["U"]), stats.poisson(1.05)
    ),
    "a wrong shape behind a bias that falls": bl.converges_in_law(
        "x", lambda s: s["X"] + 0.05 * (s.n / 1e6) ** -0.15, stats.t(15, scale=np.sqrt(13 / 15))
    ),
    "a mean off by 0.05": biased(lambda n: 0.05),
    "a slight pull of an early event": bl.converges_in_law(
        "x",
        lambda s: s["X"] + 0.07 * (2 * s["early"][:, None] - 1),
        stats.norm(),
        stable_given={"early": lambda s: s["early"]},
    ),
    "values just off the atoms": bl.converges_in_law(
        "x", lambda s: stats.poisson(1).ppf(s["U"]) + 0.01 * s["X"], stats.poisson(1)
    ),
    "coverage of 0.942": bl.covers("x", about(stats.norm.ppf(0.971)), 0),
    "a limit 1% off": bl.converges_to("x", lambda s: 1.01 + s["X"] / np.sqrt(s.n), 1),
    "the same beside a transient": bl.converges_to("x", lambda s: 1.03 + (1 + s["X"]) / np.sqrt(s.n), 1),
    "noise that stays": bl.converges_to("x", lambda s: 1 + 0.01 * s["X"], 1),
    "a centre hidden in noise that falls": bl.converges_to("x", lambda s: 2e-5 + s["X"] / np.sqrt(s.n), 0),
    "rare spikes that never stop": bl.converges_to(
        "x", lambda s: 0 * s["X"], 0, scale=1, almost_surely=lambda s: (0 * s["X"], 1.0 * (s["U"] < 0.01))
    ),
}


@pytest.mark.parametrize("case", INSIDE_THE_TOLERANCES)
def test_a_gap_that_does_not_fall_is_not_supported_and_is_named(case):
    statement, _ = judged(INSIDE_THE_TOLERANCES[case], replicates=48_000)
    assert statement.verdict in ("undecided", "unreached")
    assert "gap is seen" in statement.reason


def test_a_gap_that_falls_is_supported_and_listed():
    result = bl.verify(draws, [biased(lambda n: 0.06 * (n / 1e6) ** -0.1)], FAR, 200_000, rng=1)
    assert result.verdicts.verdict[0] == "supported"
    first = result.gaps.set_index("name").loc["Legendre component 1"]
    # E √3 (2Φ(X + b) − 1) = √3 (2Φ(b/√2) − 1).
    exact = np.sqrt(3) * (2 * stats.norm.cdf(np.array([0.06, 0.06 * 100**-0.1]) / np.sqrt(2)) - 1)
    assert first.standing == "falls"
    assert [first.before, first.estimate] == pytest.approx(exact, abs=4 * first.error)


def test_the_components_are_orthonormal():
    nodes, weights = special.roots_sh_legendre(10)
    values = np.array([each for _, each in legendre_components(nodes)])
    assert values @ weights == pytest.approx(0, abs=1e-12)
    assert values * weights @ values.T == pytest.approx(np.eye(6), abs=1e-12)


def test_the_error_of_a_fall_allows_for_shared_paths_and_for_paths_left_out():
    rng, gaps = np.random.default_rng(0), []
    for _ in range(1500):
        values = [[0.5], [0.3]] + rng.normal(size=300) + 0.3 * rng.normal(size=(2, 300))
        rungs = Comparison(np.array([10.0, 100.0]), rng.random((300, 2)) < [0.8, 0.95], 0.01)
        gaps += rungs.gap("x", values, 1)
    # The true gap keeps 0.6 of its size.
    assert stats.kstest([gap.margin(0.6) for gap in gaps], "norm").pvalue > 0.01


def test_few_replicates_still_bound_the_gap():
    statement, _ = judged(biased(lambda n: 0.3), replicates=500)
    true_distance = 2 * stats.norm.cdf(0.15) - 1
    assert true_distance < statement.gap < true_distance + 0.15
    assert f"KS distance of up to {statement.gap:.3g} may remain" in statement.reason


def in_unit(u):
    """Claims of every kind, true and false, whose statistic is measured in the unit 1/u."""

    def error(s):
        return u * s["X"] / np.sqrt(s.n)

    def rare(s):
        return u * (s["U"] < 0.002)

    def between(s):
        return -np.abs(error(s)), np.abs(error(s))

    def identity(s):
        return u * ((s["X"] + s["U"]) - s["X"] - s["U"])

    allowed = bl.Moments(0, 0, mean_error=1e-12 * u)
    atoms = stats.rv_discrete(values=([0, u], [0.5, 0.5]))
    return {
        "supported": [
            bl.converges_in_law("law", lambda s: u * s["X"], stats.norm(0, u), moments=(0, u**2)),
            bl.converges_in_law("atoms", lambda s: u * ((s["U"] < 0.5) + 1 / s.n), atoms),
            bl.converges_to("zero", error, 0),
            bl.converges_to("surely", error, 0, almost_surely=between),
            bl.converges_to("number", lambda s: u + error(s), u),
            bl.converges_to(
                "slowly", lambda s: u * s["X"] * s.n**-0.02, 0, moments=lambda n: (0, u**2 * n**-0.04)
            ),
            bl.converges_to("seldom", lambda s: u * (s["U"] < 100 / s.n**0.7), 0),
            bl.covers("interval", lambda s: (u * (s["X"] - 1.96), u * (s["X"] + 1.96)), 0),
            bl.has_law("exact", lambda s: u * s["X"], stats.norm(0, u)),
            bl.has_moments("moments", lambda s: u * s["X"], (0, u**2)),
            bl.has_moments("unseen at last", lambda s: u * (s["U"] < 100 / s.n), 0.02 * u, at_most=True),
            bl.has_moments("loose", rare, 0.01 * u, at_most=True),
            bl.has_moments("exactly 0", lambda s: u * (s["X"] - s["X"]), (0, 0)),
            bl.has_moments("rounding allowed", identity, allowed),
            bl.has_moments("rounding beside a mean", lambda s: u + identity(s), (u, 0)),
            bl.has_moments(
                "rounding at one rung",
                lambda s: identity(s) + u * s["X"] * (s.n > FAR[0]),
                lambda n: (0, u**2 * (n > FAR[0])),
            ),
            bl.converges_to("rounding in a limit", lambda s: u + identity(s), u, moments=(0, 0)),
        ],
        "undecided": [
            bl.converges_to("seldom but for ever", lambda s: u * (s["U"] < 5e-4), 0),
            bl.has_moments("rounding or not", identity, (0, 0)),
            bl.has_moments("cancellation", lambda s: u + 1e6 * identity(s), (u, 0)),
            bl.has_moments("tight", rare, 0.002 * u, at_most=True),
            bl.has_moments("unseen", lambda s: u * (s["U"] < 1e-9), 1e-9 * u),
            bl.has_moments("unseen moments", lambda s: u * (s["U"] < 1e-9), (1e-9 * u, 1e-9 * u**2)),
        ],
        "unreached": [
            bl.converges_to("stays", lambda s: 0.03 * u + error(s), 0),
            bl.converges_to("diverges", lambda s: s.n**0.6 * error(s), 0),
            bl.converges_to("transient", lambda s: u * (1 + 100 / np.sqrt(s.n)) + error(s), 0),
        ],
        "contradicted": [
            bl.converges_to("off", lambda s: 1e-3 * u + error(s), 0, moments=lambda n: (1e-3 * u, u**2 / n)),
            bl.has_moments("constant", lambda s: u * s["X"], 0, constants=[bl.Constant("c", 0, lambda n: u)]),
            bl.has_moments("too low", rare, 0.0005 * u, at_most=True),
            bl.has_moments("not constant", lambda s: u + 1e-3 * u * s["X"], (u, 0)),
            bl.converges_to("stuck", lambda s: u * (1 + 0.003 * s["X"]), u, moments=(0, (0.003 * u) ** 2)),
            bl.has_moments("none allowed", identity, bl.Moments(0, 0, mean_error=0)),
            bl.has_moments("a count", lambda s: np.floor(3 * s["U"]), (0, 0)),
            bl.has_moments("past rounding", lambda s: 1e-9 * u * s["X"], allowed),
            bl.has_moments("an event that happens", lambda s: u * s["X"] > 3 * u, (0, 0)),
        ],
    }


def test_no_verdict_depends_on_the_unit():
    tables = []
    for unit in (1e-6, 1, 1e6):
        expected = {claim: word for word, claims in in_unit(unit).items() for claim in claims}
        verdicts = bl.verify(draws, list(expected), FAR, 20_000, rng=1).verdicts
        stated = verdicts[verdicts.role == "statement"]
        assert dict(zip(stated.claim, stated.verdict, strict=True)) == {
            c.name: w for c, w in expected.items()
        }
        tables.append(verdicts[["verdict", "route", "more_replicates", "holds_from"]])
    assert tables[0].equals(tables[1]) and tables[2].equals(tables[1])


@pytest.mark.parametrize("origin", [0, 1e4, 1e6])
@pytest.mark.parametrize(("off", "word"), [(0, "supported"), (0.01, "contradicted")])
def test_no_verdict_depends_on_the_origin(origin, off, word):
    mean = origin + off
    claim = bl.converges_in_law("x", lambda s: mean + s["X"], stats.norm(origin), moments=(mean, 1))
    assert judged(claim)[0].verdict == word


def test_a_wrong_mean_with_no_variance_asks_for_that_and_not_for_replicates():
    statement, _ = judged(biased(lambda n: 0.005, moments=0.005))
    assert statement.verdict == "undecided" and np.isnan(statement.more_replicates)
    assert "exact variance" in statement.reason


def tail(rate):
    return bl.has_moments(
        "x", lambda s: 1.0 * (s["H"] >= 0.6 * s.n), lambda n: np.exp(-rate * n), at_most=True
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_false_bound_on_a_rare_event_is_never_supported_and_enough_events_contradict_it(seed):
    n = np.array([200, 250, 300])
    assert (stats.binom(n, 0.5).sf(0.6 * n - 1) > np.exp(-0.03 * n)).all()
    assert judged(tail(0.03), coin, n, rng=seed)[0].verdict in ("undecided", "contradicted")
    assert judged(tail(0.03), coin, n, "auto", rng=seed)[0].verdict == "contradicted"
    assert judged(tail(0.02), coin, n, "auto", rng=seed)[0].verdict == "supported"


def test_a_false_bound_on_a_nearly_sure_event_is_not_supported():
    claim = bl.has_moments("x", lambda s: s["U"] > 0.0005, 0.999, at_most=True)
    assert judged(claim)[0].verdict != "supported"


def ratio_of_gammas(n):
    """Γ(n + 1/2) √n / Γ(n + 1), which tends to 1."""
    return np.exp(special.gammaln(n + 0.5) - special.gammaln(n + 1)) * np.sqrt(n)


LOSSES = {
    "log-gammas": lambda n: 1 + np.exp(special.gammaln(n + 0.5) - special.gammaln(n + 1)),
    "cancellation": lambda n: (np.sqrt(n + 1) - np.sqrt(n)) * 2 * np.sqrt(n) * (1 + n**-0.2),
    "overflow": lambda n: 1 + n**-0.03 - n / np.sqrt(np.float64(n) ** 2) + 1,
}


@pytest.mark.parametrize("loss", LOSSES)
def test_lost_precision_decides_nothing_and_is_named(loss):
    variance = LOSSES[loss]
    claim = bl.converges_in_law(
        "x", lambda s: s["X"] * np.sqrt(variance(s.n)), stats.norm(), moments=lambda n: (0, variance(n))
    )
    statement, _ = judged(claim, n=[30, 300])
    assert statement.verdict != "contradicted"
    assert "loses its precision" in statement.reason


def test_precision_lost_at_a_rung_is_not_held_against_the_sampler():
    def moments(n):
        return 0, ratio_of_gammas(n)

    limit = bl.converges_in_law("x", lambda s: s["X"], stats.norm(), moments=moments)
    for claim, verdict in (
        (limit, "supported"),
        (bl.has_moments("x", lambda s: s["X"], moments), "undecided"),
    ):
        statement, _ = judged(claim, n=[10**6, 10**18])
        assert statement.verdict == verdict
        assert "lose their precision" in statement.reason


def test_a_variance_that_cancels_to_below_zero_is_lost_precision():
    claim = bl.converges_in_law(
        "x",
        lambda s: -s.n * np.expm1(np.log(s["U"]) / s.n),
        stats.expon(),
        moments=lambda n: (n / (n + 1), n * n * (n / (n + 2) - (n / (n + 1)) ** 2)),
    )
    statement, _ = judged(claim, n=[10**4, 3 * 10**8])
    assert statement.verdict == "supported" and "precision" in statement.reason


def thinning(s):
    """Its variance is 1 at every n, and it is 0 on all but one path in log n."""
    return np.sqrt(np.log(s.n)) * np.sign(s["U"] - 0.5) * (abs(2 * s["U"] - 1) < 1 / np.log(s.n))


RARE_PATHS = {
    "still common": bl.converges_to("x", thinning, 0, moments=(0, 1)),
    "still common, in law": bl.converges_in_law(
        "x", lambda s: s["X"] + thinning(s), stats.norm(), moments=(0, 2)
    ),
    "to 0": bl.converges_to("x", lambda s: s.n * (s["U"] < 1 / s.n), 0, moments=lambda n: (1, n - 1)),
    "in law": bl.converges_in_law(
        "x",
        lambda s: s["X"] + np.sqrt(s.n) * (s["U"] < 1 / s.n),
        stats.norm(),
        moments=lambda n: (n**-0.5, 2 - 1 / n),
    ),
}


@pytest.mark.parametrize("case", RARE_PATHS)
def test_moments_that_rare_paths_carry_refute_nothing_even_if_the_samples_bear_them_out(case):
    statement, _ = judged(RARE_PATHS[case], n=[10, 100], replicates=200_000)
    assert statement.verdict in ("undecided", "unreached") and "rare paths" in statement.reason


@pytest.mark.parametrize("moments", [(0.5, 1), (0, 0.5)])
def test_no_rare_paths_explain_a_wrong_mean_under_a_bounded_variance_or_a_variance_that_is_too_low(moments):
    mean, variance = moments
    claim = bl.converges_in_law(
        "x", lambda s: mean + np.sqrt(variance) * thinning(s), stats.norm(), moments=moments
    )
    statement, _ = judged(claim, replicates=200)
    assert statement.verdict == "contradicted" and "rare paths" not in statement.reason


def test_rare_paths_that_are_declared_and_never_drawn_refute_nothing():
    claim = bl.converges_in_law(
        "x",
        lambda s: s["X"] * np.where(s["U"] < 1 / s.n, np.sqrt(1 + 0.1 * s.n), 1),
        stats.norm(),
        moments=lambda n: bl.Moments(0, 1.1, jump=2 * np.sqrt(n)),
    )
    statement, _ = judged(claim)
    assert statement.verdict == "undecided" and "rare paths" in statement.reason


def test_a_few_infinite_values_do_not_stop_a_discrete_limit():
    law = stats.poisson(1)
    claim = bl.converges_in_law(
        "x", lambda s: np.where(s["X"] > np.log(s.n) / 4, np.inf, law.ppf(s["U"])), law
    )
    assert judged(claim)[0].verdict == "supported"


def test_a_wrong_constant_that_settles_before_the_loss_is_still_contradicted():
    claim = bl.converges_in_law(
        "x", lambda s: 1.01 * s["X"], stats.norm(), moments=lambda n: (0, 1.0201 if n < 1e17 else 3.0)
    )
    statement, _ = judged(claim)
    assert statement.verdict == "contradicted" and "unless rare paths" in statement.reason


ADVISED = {
    "the limit itself": (biased(lambda n: 0), 200),
    "a gap that falls slowly": (biased(lambda n: 0.07 * (n / 1e6) ** -0.1), 12_000),
    "a transient": (biased(lambda n: 300 / np.sqrt(n)), 12_000),
    "a long transient": (biased(lambda n: 30 * n**-0.25), 12_000),
    "a slow limit of 0": (bl.converges_to("x", lambda s: s["X"] * s.n**-0.03, 0), 12_000),
    "stability": (biased(lambda n: 0, stable_given={"U": lambda s: s["U"][:, 0]}), 200),
    "a tenth of the paths": (biased(lambda n: 0, given=lambda s: s["U"] < 0.1), 1000),
    "coverage": (bl.covers("x", about(1.96), 0), 200),
    "exact moments": (bl.has_moments("x", lambda s: s["X"], (0, 1)), 200),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", ADVISED)
def test_following_the_advice_settles_a_true_statement(case, seed):
    (claim, replicates), n = ADVISED[case], list(FAR)
    for attempt in range(4):
        statement, _ = judged(claim, n=n, replicates=replicates, rng=10 * seed + attempt)
        if statement.verdict == "supported":
            break
        if statement.larger_n > 0:
            n = [*n, int(statement.larger_n)]
        else:
            replicates = int(statement.more_replicates)
    assert statement.verdict == "supported"
    assert replicates < 500_000


def test_the_limit_itself_is_asked_for_a_fair_number_of_replicates_and_not_for_a_larger_n():
    rows = [judged(biased(lambda n: 0), replicates=200, rng=seed)[0] for seed in range(40)]
    assert all(np.isnan(row.larger_n) for row in rows)
    assert all(5000 < row.more_replicates < 50_000 for row in rows)


def test_auto_draws_more_only_for_the_claim_that_needs_it():
    seldom = bl.converges_in_law("seldom", lambda s: s["X"], stats.norm(), given=lambda s: s["U"] < 0.1)
    alone, both, threaded = (
        bl.verify(draws, claims, FAR, rng=1, workers=workers)
        for claims, workers in (([biased(lambda n: 0)], 1), ([biased(lambda n: 0), seldom], 1), ([seldom], 2))
    )
    assert set(both.verdicts.verdict[both.verdicts.role == "statement"]) == {"supported"}
    assert alone.tables.scenarios.replicates[0] == 12_000 < both.tables.scenarios.replicates[0]
    assert both.evidence.estimate.tolist() == [*alone.evidence.estimate, *threaded.evidence.estimate]


def test_later_looks_are_new_paths_and_stop_at_the_cap():
    seen = []

    def recorded(n, replicates, rng):
        seen.append(draws(n, replicates, rng))
        return seen[-1]

    result = bl.verify(recorded, [biased(lambda n: 0)], FAR, (300, 1500), rng=1)
    paths = np.concatenate([block["X"][:, 0] for block in seen if len(block["X"]) > 16])
    assert result.verdicts.verdict[0] == "undecided"
    assert np.unique(paths).size == paths.size == result.verdicts.replicates[0] == 1500


def test_the_risk_is_shared_among_the_looks():
    (row,) = (
        bl.verify(draws, [biased(lambda n: 0)], FAR, rng=1)
        .evidence.query("role == 'statement' and measure == 'mean' and n == 1e8")
        .itertuples()
    )
    assert (row.upper - abs(row.estimate)) / row.error == pytest.approx(stats.norm.isf(0.01 / 5 / 2))


@pytest.mark.parametrize("replicates", ["many", (100, 50), (1, 2, 3), 5])
def test_replicates_that_mean_nothing_are_refused(replicates):
    with pytest.raises(bl.InputError, match="replicates"):
        judged(biased(lambda n: 0), replicates=replicates)


def test_the_controls_of_stability_and_of_sure_limits_are_made_from_the_samples():
    stable = biased(lambda n: 0.02, stable_given={"early": lambda s: s["early"]})
    evidence = bl.verify(draws, [stable], FAR, 5000, rng=1).evidence
    statement, control = (
        rows.estimate.tolist() for _, rows in evidence.query("measure == 'KS'").groupby("role")
    )
    assert statement == control

    def near_wrong_limit(s):
        return 1.2 + s["X"] / s.n

    sure = bl.converges_to("x", near_wrong_limit, 1, almost_surely=lambda s: (near_wrong_limit(s),) * 2)
    statement, control = judged(sure)
    assert statement.verdict == "unreached" and "both are within tolerance" in control.reason


def test_a_control_says_whether_the_samples_alone_would_catch_it():
    slight = bl.converges_in_law("1% wide", lambda s: s["X"], stats.norm(0, 1.005), moments=(0, 1))
    controls = [judged(biased(lambda n: 0, moments=(0, 1), control=each))[1] for each in (None, slight)]
    assert [control.fails_on for control in controls] == ["samples", "constants"]


def test_a_slow_limit_marks_the_standardised_rows_as_deciding():
    slow = biased(lambda n: 2 * n**-0.05, moments=lambda n: (2 * n**-0.05, 1))
    result = bl.verify(draws, [slow], FAR, rng=1, required_n=True)
    statement, rows = result.verdicts.iloc[0], result.evidence.query("role == 'statement'")
    assert "every measure of the standardised statistic" in statement.reason
    assert set(rows.kind[rows.decides]) == {"shape", "samples"}
    assert set(rows.n[rows.decides & (rows.kind == "shape")]) == {1e6, 1e8}
    assert set(rows.of[rows.measure.isin(["mean", "variance"])]) == {"scores cut at ±4"}
    assert statement.holds_from == result.tables.required_n.n[0]


def test_an_onset_that_the_moments_cannot_reach_is_unknown():
    def bias(n):
        return 20 * (1 + n / 1e12) ** -1.0

    claim = biased(
        bias, moments=lambda n: (bias(n), 1) if n < 1e13 else None, constants=[bl.Constant("b", 0, bias)]
    )
    statement, _ = judged(claim)
    assert statement.verdict == "supported" and np.isnan(statement.holds_from)
    assert "unknown" in statement.reason and "1e300" not in statement.reason
