import numpy as np
import pytest
from scipy import special, stats
from statsmodels.stats.multitest import multipletests

from buffetlab.engine import measures
from buffetlab.engine.claims.by_moments import Moments, moment_tests
from buffetlab.engine.measures import Family, same_law
from buffetlab.numerics.laws import Law

TOLERANCES = measures.DEFAULTS | {"effect": 0.1}


@pytest.mark.parametrize("power", [0.8, 1, 1.3])
def test_ks_against_scipy(power):
    values = np.random.default_rng(0).random(3000) ** power
    ours, theirs = measures.uniformity(values, 0.04), stats.kstest(values, "uniform", method="asymp")
    assert (ours.distance, ours.p_value) == pytest.approx((theirs.statistic, theirs.pvalue))


def test_coverage_against_scipy():
    ours = measures.coverage(np.arange(1000) < 910, 0.015, 0.95).bounded(0.01)
    interval = stats.binomtest(910, 1000).proportion_ci(0.99, "exact")
    assert (ours.lower, ours.upper) == pytest.approx((0.95 - interval.high, 0.95 - interval.low))


def test_bounds_hold_the_true_distance_99_times_in_100():
    missed = []
    for values in np.random.default_rng(1).normal(0.2, 1, (300, 2000)):
        found = {
            2 * stats.norm.cdf(0.1) - 1: measures.uniformity(special.ndtr(values), 1),
            0.0: measures.variance(values, 1),
            0.2: measures.average(values, 1, "mean"),
        }
        bounded = {true: m.bounded(0.01) for true, m in found.items()}
        missed += [not m.lower <= true <= m.upper < 1 for true, m in bounded.items()]
    assert stats.binomtest(sum(missed), len(missed), 0.01, "greater").pvalue > 0.001


def test_two_sample_p_value_against_scipy():
    first, second = np.random.default_rng(3).normal([[0], [0.05]], 1, (2, 5000))
    expected = stats.ks_2samp(first, second, method="exact").pvalue
    assert same_law(first, second, 0.04).p_value == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    "law",
    [
        stats.poisson(0.3),
        stats.poisson(1e7),
        stats.poisson(np.linspace(0.1, 9, 20_000)),
        stats.rv_discrete(values=([0.5, 0.75, 4], [0.2, 0.5, 0.3]))(),
        stats.cauchy(3),
        stats.norm(np.arange(20_000), 2),
    ],
)
def test_the_transform_of_any_law_is_uniform(law):
    rng = np.random.default_rng(2)
    scores = Law(law).scores(np.asarray(law.ppf(rng.random(20_000)), dtype=float), rng)
    assert stats.kstest(scores, "norm").pvalue > 0.001


@pytest.mark.parametrize(
    "law", [stats.Binomial(n=7, p=0.3), stats.Uniform(a=1, b=2), stats.Normal(mu=1, sigma=2)]
)
def test_so_is_that_of_scipys_newer_laws(law):
    rng = np.random.default_rng(2)
    assert stats.kstest(Law(law).scores(law.sample(20_000, rng=rng), rng), "norm").pvalue > 0.001


@pytest.mark.parametrize(
    ("law", "spacing"),
    [
        (stats.Binomial(n=10**15, p=0.5), 1),
        (stats.Binomial(n=np.arange(1, 9), p=1e-12), 1),
        (stats.make_distribution(stats.zipf)(a=2), 1),
        (stats.Normal(mu=1, sigma=1e-300), 0),
        (stats.Mixture([stats.Normal(), stats.Uniform(a=0, b=1)]), 0),
        # Each of these has an infinite density at its median.
        (stats.truncate(stats.make_distribution(stats.dgamma)(a=0.5), -0.1, 0.1), 0),
        (stats.make_distribution(stats.beta)(a=1, b=1e-4), 0),
    ],
)
def test_a_newer_law_is_known_for_discrete_or_continuous(law, spacing):
    assert Law(law).spacing == spacing


@pytest.mark.parametrize("jump", [0.0, 1.0])
@pytest.mark.parametrize("chance", [0.0002, 0.002, 0.02, 0.5])
def test_the_p_value_of_a_rare_event_holds_deep_in_the_tail_by_enumeration(chance, jump):
    """The exact chance of a p-value below 1e-5 is at most that. A normal p-value fails this by far."""
    size, level = 1000, 1e-5
    moments = Moments(chance, chance * (1 - chance), jump=jump)
    counts = np.arange(size + 1)
    tests = [moment_tests((np.arange(size) < count) * 1.0, moments, TOLERANCES, [1]) for count in counts]
    for p_values in np.array([[test.p_value for test in each] for each in tests]).T:
        assert stats.binom.pmf(counts, size, chance)[p_values < level].sum() <= level
    assert tests[int(size * chance) + 150][0].p_value < level


def test_stated_power_against_simulation():
    rng, family = np.random.default_rng(4), Family(1000, -1.0)
    tests = [moment_tests(rng.normal(0.1, 1, 3000), Moments(0, 1), TOLERANCES, [1])[0] for _ in range(400)]
    rejected = np.mean([test.p_value < measures.RISK / family.size for test in tests])
    assert 0.3 < rejected < 0.9
    assert np.mean([family.power(test) for test in tests]) == pytest.approx(rejected, abs=0.07)


@pytest.mark.parametrize("size", [1, 5, 200])
def test_holms_correction_against_statsmodels(size):
    for p_values in 10 ** np.random.default_rng(size).uniform(-6, -1.5, (10, size)):
        tests = [measures.Measure("p", 100, 0.1, p_value=p, kind="exact") for p in p_values]
        family = measures.Family.of(tests)
        assert list(map(family.rejects, tests)) == multipletests(p_values, 0.01, "holm")[0].tolist()
    assert measures.Family.of([]) == measures.Family(1, -1.0)
