"""`bl.verify` on processes whose limits are known by hand."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pytest
from scipy import stats
lazy import not_installed

import buffetlab as bl
from buffetlab.engine.judging import conclude

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import NDArray

RUNGS = [10**2, 10**4, 10**6]


def walk(n, replicates, rng, step=1.0):
    gaps = np.diff(n, prepend=0)
    return {"S": step * np.cumsum(2 * rng.binomial(gaps, 0.5, (replicates, len(n))) - gaps, axis=1)}


def assorted(n, replicates, rng):
    shape, scale = (replicates, len(n)), rng.uniform(0.1, 3, replicates)
    return {
        "normal": rng.normal(size=shape),
        "cauchy": rng.standard_cauchy(shape),
        "rare": rng.binomial(n, 2 / n, shape),
        "scale": scale,
        "fixed": np.broadcast_to(stats.norm.ppf((scale[:, None] - 0.1) / 2.9), shape),
        "heads": rng.random(replicates) < 0.5,
    }


def z(s):
    return s["S"] / np.sqrt(s.n)


def interval(s, width=1.96):
    return s["S"] / s.n - width / np.sqrt(s.n), s["S"] / s.n + width / np.sqrt(s.n)


CLT = bl.converges_in_law("clt", z, stats.norm())
LLN = bl.converges_to("lln", lambda s: s["S"] / s.n, 0)
UPS = bl.has_law("ups", lambda s: (s["S"] + s.n) / 2, lambda n: stats.binom(n, 0.5))
COVERS = bl.covers("covers", interval, 0, level=0.95)


def judged(claim, process=walk, n=RUNGS, replicates=20_000, **keywords):
    return list(bl.verify(process, [claim], n, replicates, rng=1, **keywords).verdicts.itertuples())


def shifted(shift, **keywords):
    return bl.converges_in_law("x", lambda s: z(s) + shift(s.n), stats.norm(), **keywords)


def with_moments(shift):
    return shifted(shift, moments=lambda n: (shift(n), 1))


def scaled(s):
    return s["scale"][:, None] * s["normal"]


TRUE = {
    "in law": (CLT, walk, "direct"),
    "to a number": (LLN, walk, "direct"),
    "an exact law": (UPS, walk, "exact"),
    "coverage": (COVERS, walk, "direct"),
    "one-sided coverage": (bl.covers("x", lambda s: (-np.inf, z(s) + 1.645), 0), walk, "direct"),
    "exact moments": (bl.has_moments("x", lambda s: s["S"], lambda n, step: (0, n * step**2)), walk, "exact"),
    "a ceiling": (bl.has_moments("x", z, 5, at_most=True), walk, "exact"),
    "an error that is still rising": (
        with_moments(lambda n: n**0.1 / (1 + (n / 1e9) ** 0.3)),
        walk,
        "moments",
    ),
    "slowly to 0": (
        bl.converges_to("x", lambda s: z(s) * s.n**-0.05, 0, moments=lambda n: (0, n**-0.1)),
        walk,
        "moments",
    ),
    "a slowly fading bias in an interval": (
        bl.covers(
            "x",
            lambda s: (z(s) + s.n**-0.04 - 1.96, z(s) + s.n**-0.04 + 1.96),
            0,
            moments=lambda n: bl.Moments(n**-0.04, 1, limit_variance=1),
        ),
        walk,
        "moments",
    ),
    "a discrete limit": (bl.converges_in_law("x", lambda s: s["rare"], stats.poisson(2)), assorted, "direct"),
    "one that is reached off its lattice": (
        bl.converges_in_law("x", lambda s: s["rare"] - 1 / s.n, stats.poisson(2)),
        assorted,
        "direct",
    ),
    "a limit with no mean": (
        bl.converges_in_law("x", lambda s: s["cauchy"], stats.cauchy()),
        assorted,
        "direct",
    ),
    "an error with no mean": (bl.converges_to("x", lambda s: s["cauchy"] / s.n, 0), assorted, "direct"),
    "a normal limit behind one": (
        bl.converges_in_law("x", lambda s: s["normal"] + s["cauchy"] / s.n, stats.Normal()),
        assorted,
        "direct",
    ),
    "a random limit": (
        bl.converges_to(
            "x", lambda s: s["scale"][:, None] + s["normal"] / np.sqrt(s.n), lambda s: s["scale"]
        ),
        assorted,
        "direct",
    ),
    "a stable mixture": (
        bl.converges_in_law(
            "x",
            scaled,
            lambda s: stats.norm(0, s["scale"]),
            stable_given={"scale": lambda s: s["scale"], "heads": lambda s: s["heads"]},
        ),
        assorted,
        "direct",
    ),
    "a logarithmic rate": (with_moments(lambda n: 3 / np.sqrt(np.log(n))), walk, "moments"),
    "a wide interval for an error with no mean": (
        bl.covers("x", lambda s: (s["cauchy"] - 63.66, s["cauchy"] + 63.66), 0, 0.99),
        assorted,
        "direct",
    ),
    "moments given an event": (
        bl.converges_in_law(
            "x",
            lambda s: s["heads"][:, None] * s["normal"] + s.n**-0.05,
            stats.norm(),
            moments=lambda n: (n**-0.05, 1),
            given=lambda s: s["heads"],
        ),
        assorted,
        "moments",
    ),
    "given an event": (
        bl.converges_in_law(
            "x",
            lambda s: np.where(s["heads"][:, None], s["normal"], np.nan),
            stats.norm(),
            given=lambda s: s["heads"],
        ),
        assorted,
        "direct",
    ),
}


@pytest.mark.parametrize("case", TRUE)
def test_a_true_claim_is_supported_and_its_default_control_fails(case):
    claim, process, route = TRUE[case]
    statement, control = judged(claim, process)
    assert (statement.verdict, statement.route) == ("supported", route), statement.reason
    assert control.verdict in ("contradicted", "unreached")


def spikes(s):
    """Bounds on an indicator that is 1 at each m with chance 1/m."""
    calm = s.noise("spikes").random(s["S"].shape) < np.roll(s.n, 1) / s.n
    return 0 * s["S"], 1.0 - calm


FALSE = {
    "a wrong centre": (shifted(lambda n: 0.3), walk, "unreached", "direct"),
    "one 0.01% off": (with_moments(lambda n: 1e-4 + 0 * n), walk, "contradicted", "constants"),
    "one that cancels a transient at the last rungs": (
        with_moments(lambda n: 0.1 * (n / 1e5) ** 0.05 - 0.1 * (n / 1e5) ** -0.05),
        walk,
        "contradicted",
        "constants",
    ),
    "moments of another process": (
        shifted(lambda n: 0, moments=lambda n: (0, 1 + 50 / n)),
        walk,
        "contradicted",
        "samples",
    ),
    "the right moments and a wrong shape": (
        bl.converges_in_law("x", lambda s: np.sign(s["normal"]), stats.norm(), moments=(0, 1)),
        assorted,
        "unreached",
        "moments",
    ),
    "a constant of its own that is beside the point": (
        bl.converges_in_law(
            "x",
            lambda s: 2 * z(s),
            stats.norm(),
            moments=(0, 4),
            constants=[bl.Constant("c", 0, lambda n: 0)],
        ),
        walk,
        "contradicted",
        "constants",
    ),
    "a discrete limit 3% off": (
        bl.converges_in_law("x", lambda s: s["rare"], stats.poisson(2.06), moments=lambda n: (2, 2 - 4 / n)),
        assorted,
        "contradicted",
        "constants",
    ),
    "99.9% that covers 99.1%": (
        bl.covers("x", lambda s: interval(s, 2.61), 0, 0.999),
        walk,
        "unreached",
        "direct",
    ),
    "a wrong exact law": (
        bl.has_law("x", lambda s: s["rare"], stats.poisson(2.15)),
        assorted,
        "contradicted",
        "exact",
    ),
    "a short interval": (bl.covers("x", lambda s: interval(s, 1.7), 0), walk, "unreached", "direct"),
    "in law but not stably": (
        bl.converges_in_law(
            "x", lambda s: s["fixed"], stats.norm(), stable_given={"scale": lambda s: s["scale"]}
        ),
        assorted,
        "unreached",
        "direct",
    ),
    "in probability but not almost surely": (
        bl.converges_to("x", lambda s: 0 * s["S"], 0, almost_surely=spikes),
        walk,
        "unreached",
        "direct",
    ),
}


@pytest.mark.parametrize("case", FALSE)
def test_a_false_claim_is_not_supported(case):
    claim, process, *expected = FALSE[case]
    statement, _ = judged(claim, process)
    assert [statement.verdict, statement.route] == expected, statement.reason


def survivors(n, replicates, rng):
    """The critical Galton-Watson process with geometric offspring, at each n by itself."""
    shape = (replicates, len(n))
    return {"Z": (rng.random(shape) < 1 / (n + 1)) * rng.geometric(1 / (n + 1), shape)}


RARE = {
    "a chance too small to show": bl.has_moments("x", lambda s: s["Z"] > 0, lambda n: 1 / (n + 1)),
    "a ceiling that is all but met": bl.has_moments(
        "x", lambda s: s["Z"] == 0, lambda n: n / (n + 1), at_most=True
    ),
    "moments that rare paths carry": bl.has_moments("x", lambda s: s["Z"], lambda n: (1, 2 * n)),
    "a limit that those moments miss": bl.converges_to(
        "x", lambda s: s["Z"], 0, moments=lambda n: (1, 2 * n)
    ),
}


@pytest.mark.parametrize("case", RARE)
def test_rare_paths_leave_a_true_claim_open(case):
    statement, _ = judged(RARE[case], survivors)
    assert statement.verdict == "undecided", statement.reason


def test_a_few_replicates_cannot_vouch_for_wrong_moments():
    claim = bl.converges_to("x", lambda s: 0.3 + z(s), 0, moments=lambda n: (0, 2 * n**-0.05))
    assert judged(claim, replicates=30)[0].verdict in ("undecided", "unreached")


def test_a_slow_limit_says_from_which_n_it_is_of_use():
    """The mean 2 n^(−0.05) reaches its tolerance of 0.1 at n = 20^20, which is 1e26."""
    statement, _ = judged(with_moments(lambda n: 2 * n**-0.05))
    assert 24 < np.log10(statement.holds_from) < 28


def test_an_open_verdict_names_replicates_that_do_settle_it():
    statement, _ = judged(CLT, replicates=1000)
    needed = float(statement.reason.split("about ")[1].split()[0])
    assert statement.verdict == "undecided"
    assert judged(CLT, replicates=int(needed))[0].verdict == "supported"


def test_one_rung_cannot_support_a_limit():
    for n in ([10**6], [10**6, 2 * 10**6]):
        statement, _ = judged(CLT, n=n)
        assert statement.verdict == "undecided" and "tenfold" in statement.reason


def test_a_control_that_passes_leaves_the_claim_open_and_fails_nothing():
    close = bl.converges_in_law("sd 1.001", z, stats.norm(0, 1.001))
    verdicts = bl.verify(
        walk, [bl.converges_in_law("x", z, stats.norm(), control=close)], RUNGS, rng=1
    ).verdicts
    assert verdicts.verdict.tolist() == ["undecided"] * 2 and "cannot tell" in verdicts.reason[0]
    assert not conclude(verdicts).failures and "passed" not in conclude(verdicts).line
    assert conclude(verdicts, strict=True).failures


def test_the_last_line_counts_and_says_passed_only_if_nothing_is_open():
    claims = [CLT, shifted(lambda n: 0.3), bl.has_law("y", z, stats.norm(1))]
    lines = [conclude(bl.verify(walk, claims[:k], RUNGS, rng=1).verdicts).line for k in (1, 2, 3)]
    assert lines[0].startswith("The study passed: 1 supported, 0 open, 0 contradicted")
    assert lines[1].startswith("The study is not settled: 1 supported, 1 open, 0 contradicted")
    assert lines[2].startswith("The study failed: 1 supported, 1 open, 1 contradicted")


def test_the_mode_is_the_one_that_was_tested():
    at_rungs = bl.converges_to("x", lambda s: s["S"] / s.n, 0, almost_surely=True)
    modes = [
        judged(claim)[0].mode for claim in (LLN, at_rungs, FALSE["in probability but not almost surely"][0])
    ]
    assert [mode.split(",")[0] for mode in modes] == ["in probability", "in probability", "almost surely"]


def test_own_tolerances_win_over_the_studys():
    loose = shifted(lambda n: 13 / np.sqrt(n), tolerances={"mean": 0.2, "ks": 0.08})
    assert judged(loose, tolerances={"mean": 0.01})[0].verdict == "supported"
    assert judged(CLT, tolerances={"ks": 0.001})[0].verdict == "undecided"


def test_numbers_depend_on_the_seed_and_not_on_workers_or_other_claims():
    def evidence(claims, **keywords):
        table = bl.verify(walk, claims, RUNGS, 2500, **keywords).evidence
        return table[table.claim == "ups"].estimate.tolist()

    assert evidence([UPS], rng=5) == evidence([COVERS, UPS], rng=5, workers=2) != evidence([UPS], rng=6)


def broken(n, replicates, rng):
    return 1 / 0


MISTAKES = {
    "a missing column": ({"claims": [bl.converges_to("mine", lambda s: s["T"], 0)]}, "'mine'.*'T'.*'S'"),
    "a wrong shape": ({"claims": [bl.converges_to("mine", lambda s: s["S"].T, 0)]}, "'mine'.*shape"),
    "a mean over the replicates": (
        {"claims": [bl.converges_to("mine", lambda s: s["S"].mean(0), 0)]},
        "'mine'.*shape",
    ),
    "NaNs": ({"claims": [bl.converges_to("mine", lambda s: np.log(s["S"]), 0)]}, "'mine'.*NaN"),
    "an exception": (
        {"claims": [bl.converges_to("mine", lambda s: s.m, 0)]},
        "'mine'.*AttributeError.*test_verify",
    ),
    "a law that is not frozen": ({"claims": [bl.converges_in_law("mine", z, stats.norm)]}, "'mine'.*frozen"),
    "an impossible law": ({"claims": [bl.converges_in_law("mine", z, stats.gamma(-1))]}, "'mine'.*NaN"),
    "wrong moments": ({"claims": [shifted(lambda n: 0, moments=lambda n: "one")]}, "'x'.*mean, variance"),
    "a change to the samples": (
        {"claims": [bl.converges_to("mine", lambda s: s["S"].__imul__(2), 0)]},
        "read-only",
    ),
    "one value a path": ({"claims": [bl.converges_to("mine", lambda s: s["S"][:, 0], 0)]}, "'mine'.*shape"),
    "swapped bounds": (
        {"claims": [bl.converges_to("mine", z, 0, almost_surely=lambda s: (z(s) + 1, z(s) - 1))]},
        "'mine'.*between",
    ),
    "rungs out of order": ({"n": [100, 10]}, "must increase"),
    "an exception in the process": ({"process": broken}, "broken.*ZeroDivisionError.*'clt'"),
    "a transposed column": ({"process": lambda n, r, rng: {"S": np.zeros((len(n), r))}}, "'S' has shape"),
    "no dict": ({"process": lambda n, r, rng: np.zeros((r, len(n)))}, "dict of named columns"),
    "an unknown parameter": ({"parameters": {"stpe": 2}}, "'stpe'.*step"),
    "an unknown tolerance": ({"tolerances": {"KS": 0.1}}, "'KS'"),
    "two claims with one name": ({"claims": [CLT, CLT]}, "two claims"),
    "no claim": ({"claims": [z]}, "not a claim"),
}


@pytest.mark.parametrize("case", MISTAKES)
def test_a_mistake_is_named_before_the_long_run(case):
    sizes = []

    def counted(n, replicates, rng, step=1.0):
        sizes.append(replicates)
        return walk(n, replicates, rng, step)

    changes, message = MISTAKES[case]
    with pytest.raises(bl.InputError, match=message):
        bl.verify(**{"process": counted, "claims": [CLT], "n": RUNGS, "replicates": 10**6} | changes)
    assert sum(sizes) < 100


def typed_walk(n: NDArray[np.int64], replicates: int, rng: Generator, step: not_installed.Step = 1.0):
    return walk(n, replicates, rng, step)


class TypedWalk:
    def __call__(self, n: NDArray[np.int64], replicates: int, rng: Generator, step: float = 1.0):
        return walk(n, replicates, rng, step)


@pytest.mark.parametrize("process", [typed_walk, partial(typed_walk, step=1.0), TypedWalk()])
def test_annotations_may_name_what_only_a_type_checker_imports(process):
    def moments(n: float, step: NDArray[np.float64]) -> tuple[NDArray, NDArray]:
        return 0, n * step**2

    claim = bl.has_moments("moments", lambda s: s["S"], moments)
    assert [row.verdict for row in judged(claim, process)] == ["supported", "contradicted"]


@pytest.mark.parametrize(
    ("step", "verdicts"), [(1.0, ["supported"] * 2), (1.2, ["undecided", "contradicted"])]
)
def test_a_process_brings_its_own_checks_and_a_faulty_one_supports_nothing(step, verdicts):
    @bl.process(checks=lambda: [variance, refusing])
    def checked(n, replicates, rng, needs):
        assert needs == {"sums"}
        return walk(n, replicates, rng, step)

    variance = bl.has_moments(
        "variance", lambda s: s["S"], lambda n: (0, n), checks_sampler=True, needs=["sums"]
    )
    refusing = bl.has_moments("refusing", lambda s: s["absent"], 0, refuses=lambda s: "another process")
    stated = [row for row in judged(LLN, checked) if row.role == "statement"]
    assert [(row.claim, row.verdict) for row in stated] == list(
        zip(["lln", "variance"], verdicts, strict=True)
    )


def with_checks(checks):
    return bl.process(checks=checks)(lambda n, replicates, rng: walk(n, replicates, rng))


def test_one_check_needs_no_list():
    assert {row.claim for row in judged(LLN, with_checks(UPS))} == {"lln", "ups"}


@pytest.mark.parametrize(
    ("checks", "cause"),
    [(["ups"], "'ups' is not a claim"), ([bl.has_moments("lln", z, 0)], "two claims are named 'lln'")],
)
def test_unusable_checks_are_named(checks, cause):
    with pytest.raises(bl.InputError, match=f"its checks cannot be used: {cause}"):
        judged(LLN, with_checks(checks))


def test_a_parameter_called_label_is_the_label():
    def labelled(n, replicates, rng, label):
        return walk(n, replicates, rng)

    result = bl.verify(labelled, [LLN], RUNGS, 100, rng=1, parameters={"label": "my walk"})
    assert result.tables.scenarios.label.tolist() == ["my walk"]


def test_a_grid_over_functions_and_laws_has_names_that_hold_no_address():
    def scaled(n, replicates, rng, step):
        return walk(n, replicates, rng)

    steps = [walk, np.sin, partial(walk, step=2), stats.t(3), stats.t(df=5), lambda: 1, lambda: 2]
    result = bl.verify(scaled, [LLN], RUNGS, 100, rng=1, grid={"step": steps})
    names = ["walk", "<ufunc 'sin'>", "walk(2)", "t(3)", "t(5)", "<lambda> #6", "<lambda> #7"]
    assert result.tables.scenarios.step.tolist() == names
    assert result.tables.scenarios.scenario.tolist() == [f"scaled[step={name}]" for name in names]


def test_a_result_keeps_its_grid_whatever_the_caller_does_to_it():
    steps = [1.0, 2.0]
    result = bl.verify(walk, [LLN], RUNGS, 100, rng=1, grid={"step": steps})
    steps.append(3.0)
    assert result.scenarios[0].grid == {"step": [1.0, 2.0]}
