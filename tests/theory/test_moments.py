"""The exact moments against the law of the 0/1 columns, published integrals, and the theorems' constants."""

import math
from itertools import product

import mpmath
import numpy as np
import pytest
from models.ibp.references import pattern_means, rates
from scipy import special, stats

import buffetlab as bl
from buffetlab.base.errors import InputError
from buffetlab.models.ibp.limit import expected_unborn
from buffetlab.models.ibp.rates import parameters
from buffetlab.models.weights import Constant, Discrete, Drifting, Given, ShiftedGamma, Uniform, as_law
from buffetlab.theory import moments
from buffetlab.theory.limit_theorems import Parameters
from buffetlab.theory.moments import Exact

INF = math.inf
TWO = Discrete([1, 5], [0.5, 0.5])
RARE = Discrete([1, 20], [0.95, 0.05])


def statistics_given(exact, weights, n):
    """Means and variances given the weights: each statistic is linear in the Poisson counts of columns."""
    beta, m = exact.beta, weights.size
    means = pattern_means(exact, weights)
    columns, counts = np.array(list(means), dtype=float), np.array(list(means.values()))
    new, totals = rates(exact, weights)
    seen = columns[:, :n].any(axis=1) * 1.0
    mean, chance = columns[:, :n].mean(axis=1), seen * (columns[:, :n] @ weights[:n] - beta) / totals[n]
    later = (columns @ weights - beta) / totals[m]
    unborn = expected_unborn(parameters(exact.alpha, beta, exact.c), exact.law, m, totals[m:])[0]
    bias = seen * max(beta, 0) * (1 / weights[:n].mean() - 1) / (n * (1 - beta))
    linear = {
        "dishes": (seen, 0),
        "between": (seen - columns[:, 0], 0),
        "mean": (mean, 0),
        "gap": (mean - chance, -new[n]),
        "corrected_gap": (mean - chance - (1 - beta) * bias, -new[n]),
        "error": (mean - later, -unborn),
        "forecast_error": (chance - later, new[n] - unborn),
        "corrected_error": (mean - bias - later, -unborn),
    }
    found = {name: (counts @ per + shift, counts @ per**2) for name, (per, shift) in linear.items()}
    tastings = counts @ columns[:, :n]
    spread = np.mean(tastings + tastings**2) - found["mean"][0] ** 2 - found["mean"][1]
    kappa = np.mean(weights[:n] ** 2) / weights[:n].mean() ** 2
    dishes = np.arange(1, 200)
    chances = stats.poisson.pmf(dishes, counts @ seen)
    plain = {
        "spread": spread,
        "weighted_spread": kappa * spread,
        "rate": new[n],
        "empty": np.exp(-counts @ seen),
    }
    plain |= {"undecided_mass": counts @ (chance * (1 - chance)), "limit": counts @ later + unborn}
    return found, plain, [chances @ np.log(dishes) ** power for power in range(3)]


def assert_close(found, mean, variance):
    assert abs(found.mean - mean) <= found.mean_error + 1e-9 < 1e-3
    assert abs(found.variance - variance) <= found.variance_error + 1e-9 < 2e-3 * variance + 1e-4


@pytest.mark.parametrize("model", [(2, -2, 2.01), (1, 0, 1), (2, 0.5, -0.49), (3, 0.95, 200)])
@pytest.mark.parametrize(
    "law", [Constant(2), RARE, Drifting(TWO, 2, 0.3), Given([3, 1, 1.5, 7, 2])], ids=type
)
@pytest.mark.parametrize(("n", "m"), [(1, 1), (2, 5), (4, 4)])
def test_against_enumeration(model, law, n, m):
    exact, base = Exact(*model, law), getattr(law, "base", law)
    if isinstance(base, Discrete):
        drift = law.amplitude * np.arange(1, m + 1) ** -law.decay if isinstance(law, Drifting) else 0
        paths = np.array(list(product(base.values, repeat=m))) + drift
        chances = np.prod(list(product(base.probabilities, repeat=m)), axis=1)
    else:
        paths, chances = [law.values[:m] if isinstance(law, Given) else np.full(m, law.value)], np.ones(1)
    linear, plain, logs = zip(*(statistics_given(exact, path, n) for path in paths), strict=True)
    for name in linear[0]:
        means, variances = np.array([given[name] for given in linear]).T
        if name == "between":
            found = exact.dishes_between(1, n)
        else:
            found = getattr(exact, name)(*((n, m) if "error" in name else (n,)))
        assert_close(found, chances @ means, chances @ (variances + (means - chances @ means) ** 2))
    for name in plain[0]:
        found = exact.limit() if name == "limit" else getattr(exact, name)(n)
        assert abs(found.value - chances @ [given[name] for given in plain]) <= found.error + 1e-9 < 1e-3, (
            name
        )
    some, first, second = chances @ np.array(logs)
    assert_close(exact.log_dishes(n), first / some, second / some - (first / some) ** 2)


@pytest.mark.parametrize(("beta", "n"), [(-2, 1e3), (-0.01, INF), (0, 1e300), (0.1, 1e18), (0.95, 1e300)])
def test_the_mean_count_with_unit_weights(beta, n):
    with mpmath.workdps(340):
        b = mpmath.mpf(beta)
        if beta == 0:
            expected = 6 * (mpmath.digamma(3 + mpmath.mpf(n)) - mpmath.digamma(3))
        else:
            last = 0 if n == INF else mpmath.rf(3 + mpmath.mpf(n), b)
            expected = 6 / b * (last / mpmath.rf(3, b) - 1)
    # Weights that are random in name only go through the Laplace transform.
    for law in Constant(1), Uniform(1 - 1e-9, 1 + 1e-9):
        found = Exact(2, beta, 3, law).dishes_gained(0, n)
        assert abs(found.value - expected) <= found.error < 1e-9 * expected


def test_against_separately_computed_integrals():
    exact, theory = Exact(2, 0.6, 1, TWO), Parameters(2, 0.6, 1, 3)
    assert exact.dishes(1e4).mean / theory.limit / 1e4**0.6 == pytest.approx(1.00016, abs=5e-6)
    assert exact.error(1e4, INF).mean / exact.rate(1e4).value * -0.6 == pytest.approx(0.9975, abs=5e-5)
    assert 1 + exact.error(1e12, INF).mean / exact.rate(1e12).value * 0.6 == pytest.approx(4e-8, abs=5e-9)


LAWS = [Constant(2), RARE, ShiftedGamma(1, 1, 2), Drifting(TWO, 1, 0.1), as_law(stats.pareto(2.5))]


@pytest.mark.parametrize("beta", [-2, 0, 0.1, 0.5, 0.95])
@pytest.mark.parametrize("law", LAWS, ids=type)
def test_the_constants_at_the_largest_n(beta, law):
    exact, theory, n = Exact(2, beta, 3, law), Parameters(2, beta, 3, law.mean), 1e300
    kappa, spread = law.second_moment / law.mean**2, exact.spread(INF).value
    factors = [
        (exact.error(n, INF), 2 * kappa - 1),
        (exact.corrected_error(n, 2 * n), 1.5 * kappa - 1),
        (exact.gap(n), kappa - 1),
        (exact.forecast_error(n, INF), kappa),
    ]
    for found, factor in factors:
        assert n * found.variance / spread == pytest.approx(factor, rel=1e-5, abs=1e-9)
        assert n * found.variance_error / spread < 2e-3 * kappa
    assert exact.weighted_spread(n).value == pytest.approx(kappa * spread, rel=1e-4)
    if beta >= 0:
        gained = exact.dishes_between(n, 10 * n)
        assert gained.mean / np.diff(theory.norming([n, 10 * n]))[0] == pytest.approx(theory.limit, rel=1e-10)
        assert gained.variance == pytest.approx(gained.mean, rel=1e-9)
        bias = (1 - law.mean) / (law.mean * (1 - beta))
        drift = exact.forecast_error(n, INF).mean / exact.rate(n).value
        assert drift == pytest.approx(beta * bias, abs=1e-8)
    if beta > 0:
        assert exact.error(n, INF).mean / exact.rate(n).value == pytest.approx(bias, rel=1e-8)
        assert exact.log_dishes(n).variance * exact.dishes(n).mean == pytest.approx(1, rel=1e-6)


def everything(exact, n):
    single = [exact.dishes, exact.log_dishes, exact.mean, exact.gap, exact.corrected_gap, exact.spread]
    single += [exact.weighted_spread, exact.undecided_mass, exact.empty]
    double = [exact.error, exact.forecast_error, exact.corrected_error]
    found = [f(n) for f in single] + [f(n, m) for f in double for m in (n, 2 * n, INF)]
    found += [exact.dishes_between(n // 2, n), exact.limit(), exact.spread(INF)]
    return np.hstack([np.reshape(part, (2, -1)) for part in found])


@pytest.mark.parametrize(
    ("model", "law"),
    [
        *product([(2, -0.5, 1), (2, 0.95, 200)], LAWS),
        ((8, -0.001, 0.02), Discrete([0.3, 1.5], [0.5, 0.5])),
        ((2, 0.5, -0.4), RARE),
        ((2, 0.95, 200), as_law(stats.pareto(1.5))),
    ],
)
def test_the_stated_errors_cover_an_expansion_begun_too_soon(model, law, monkeypatch):
    exact = Exact(*model, law)
    found = []
    for steps in 256, 3000:
        monkeypatch.setattr(moments, "_steps", lambda _, steps=steps: steps)
        found.append(np.hstack([everything(exact, n) for n in (300, 1500)]))
    (rough, rough_error), (fine, fine_error) = found
    assert np.isnan(rough).sum() == (0 if math.isfinite(law.second_moment) else 2)
    assert not np.any(abs(rough - fine) > rough_error + fine_error)


@pytest.mark.parametrize("law", [Uniform(0.76, 3), Drifting(ShiftedGamma(1, 0.5, 4), 1, 0.4)], ids=type)
def test_against_the_sampler(law):
    exact, size = Exact(1, 0.6, 1, law), 4000
    table = bl.WeightedIBP(1, 0.6, 1, law).simulate(3000, replicates=size, rng=1)
    for column, found in ("L", exact.dishes(3000)), ("K_mean", exact.mean(3000)), ("V", exact.gap(3000)):
        for values, expected in (
            (table[column], found.mean),
            ((table[column] - found.mean) ** 2, found.variance),
        ):
            assert abs(values.mean() - expected) < 4.5 * values.std() / math.sqrt(size)


def test_a_long_array_agrees_with_its_constant():
    given, constant = (Exact(2, 0.5, 1, law) for law in (Given(np.full(20_000, 2.0)), Constant(2)))
    (first, first_error), (second, second_error) = everything(given, 9000), everything(constant, 9000)
    assert np.all(abs(first - second) <= first_error + second_error)


def test_what_cannot_be_had_is_nan_with_an_infinite_error():
    exact = Exact(2, 0.5, 1, as_law(stats.pareto(0.8)))
    assert math.isnan(exact.error(10, INF).mean)
    assert exact.error(10, INF).mean_error == exact.dishes(1e6).variance_error == INF
    assert exact.dishes(1e6).mean_error < 1e-6
    assert exact.gap(10).variance_error < 1e-4


def test_one_rare_huge_weight_leaves_the_limit_where_it_is():
    # At β = 0 the K_n have one mean, whatever the weights.
    found = Exact(2, 0, 1, Discrete([1, 1e4], [0.999, 0.001])).limit()
    assert abs(found.value - 2) <= found.error < 1e-3


def test_the_chance_of_an_empty_buffet():
    assert Exact(1, -1, 2, Constant(1)).empty(INF).value == pytest.approx(math.exp(-2), rel=1e-9)
    assert Exact(1, 0, 2, TWO).empty(INF) == (0, 0)
    exact = Exact(1, -1, 2, TWO)
    assert math.exp(-exact.dishes(INF).mean) < exact.empty(INF).value < exact.empty(1000).value


@pytest.mark.parametrize(("n", "m"), [(0, 1), (2.5, 3), (3, 2), (math.nan, 2), (1e305, INF)])
def test_a_bad_number_of_customers_is_refused(n, m):
    with pytest.raises(InputError, match="customers"):
        Exact(1, 0, 1, TWO).error(n, m)


@pytest.mark.parametrize("law", [Constant(2), TWO, RARE])
@pytest.mark.parametrize(("beta", "size"), [(-1, 1), (0, 2), (0.5, 3)])
def test_bursts_against_the_binomial_law_of_the_weights(law, beta, size):
    n, chance = 600, (law.mean - law.low) / (law.high - law.low or 1)
    total = 0.0
    for j in range(n):
        heavy = np.arange(j + 1)
        totals = 2 + law.low * j + (law.high - law.low) * heavy
        new = 0.5 * special.poch(2 + beta, 1 - beta) / special.poch(totals + beta, 1 - beta)
        total += stats.binom.pmf(heavy, j, chance) @ stats.poisson.sf(size - 1, new)
    value, error = Exact(0.5, beta, 2, law).bursts(n, size)
    assert abs(value - total) <= error < 0.002 * total


@pytest.mark.parametrize("index", [0.7, 1.8])
def test_bursts_and_damped_weights_under_a_power_tail_against_drawn_weights(index):
    law, n, size = stats.pareto(index), 400, 4000
    exact = Exact(2, 0.5, 1, Drifting(law, 3, 0.5))
    weights = law.rvs((size, n), random_state=1) + 3 / np.sqrt(np.arange(1, n + 1))
    totals = 1 + np.c_[np.zeros(size), weights.cumsum(axis=1)[:, :-1]]
    new = 2 * special.poch(1.5, 0.5) / special.poch(totals + 0.5, 0.5)
    pairs = [(exact.bursts(n, 2), special.gammainc(2, new).sum(axis=1))]
    for power in (1, 2):
        damped = np.exp(-(weights**power).mean(axis=1) / exact.usual_weight(n, power))
        pairs.append((exact.damped_weight(n, power), damped))
    for (value, error), drawn in pairs:
        assert error < stats.sem(drawn) and 0.1 < value == pytest.approx(
            drawn.mean(), abs=4 * stats.sem(drawn)
        )


def test_damped_weights_against_the_laplace_transform_of_the_gamma_law():
    exact, n = Exact(2, 0.5, 1, ShiftedGamma(1, 0.5, 2)), 10**6
    z = 1 / (n * exact.usual_weight(n, 1))
    value, error = exact.damped_weight(n, 1)
    assert value == pytest.approx(math.exp(-n * (z + 0.5 * math.log1p(2 * z))), abs=error)


def test_the_moments_of_the_weights_and_of_a_first_dish_by_enumeration():
    exact = Exact(2, 0.5, 1, Drifting(TWO, 3, 0.5))
    weights = np.array(list(product([1, 5], repeat=4))) + 3 / np.sqrt([1, 2, 3, 4])
    assert exact.mean_weight(4)[:2] == pytest.approx([weights.mean(), weights.mean(axis=1).var()])
    assert exact.mean_square_weight(4).value == pytest.approx(np.mean(weights**2))
    assert exact.first_chance().value == pytest.approx(np.mean((weights[:, 0] - 0.5) / (weights[:, 0] + 1)))
    given = Exact(2, 0.5, 1, Given(weights[5]))
    assert given.mean_square_weight(2).value == pytest.approx(np.mean(weights[5, :2] ** 2))
