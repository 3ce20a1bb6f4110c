"""Growth beside a core, against the β, the core and the pool that made the data."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import sparse, special

import buffetlab as bl
from buffetlab.cli import main
from buffetlab.inference.features.likelihood import HistoryLikelihood, SpectrumLikelihood, log_intensities
from buffetlab.inference.features.sample import Sample

PRESENCE = {"hard": 1.0, "mostly hard": np.tile([1, 1, 0.98], 200), "soft": 0.9}


def with_core(matrix, rng, presence=1.0, size=600):
    return sparse.hstack([matrix, sparse.csc_array(rng.random((matrix.shape[0], size)) < presence)])


def closed_pangenome(rng):
    """2,000 core genes and 1,000 with Beta(1, 9) frequencies, which is β = −1, in 30 genomes."""
    return rng.random((30, 3000)) < np.concatenate([np.ones(1300), np.full(700, 0.98), rng.beta(1, 9, 1000)])


@pytest.mark.parametrize(
    ("beta", "c", "units", "core", "weights"),
    [
        (-1, 10, 20, "mostly hard", 1),
        (-1, 10, 200, "soft", 1),
        (0, 2, 50, "hard", 1),
        (0.6, 1, 20, "soft", 1),
        (-0.5, 5, 30, "mostly hard", bl.Uniform(1, 3)),
    ],
)
def test_the_interval_covers_beta_and_the_core_has_its_size(beta, c, units, core, weights):
    model, rng, hits = bl.WeightedIBP(100, beta, c, weights), np.random.default_rng(0), []
    for _ in range(80):
        data = model.sample(units, rng)
        fit = bl.fit(with_core(data.matrix, rng, PRESENCE[core]), data.weights)
        assert fit.core.size == pytest.approx(600, rel=0.08)
        assert fit.core.presence == pytest.approx(np.mean(PRESENCE[core]), abs=0.02)
        hits.append(fit.test_beta(beta).pvalue > 0.05)
    assert np.mean(hits) >= 0.875  # three standard errors below 0.95


def test_a_closed_pangenome_is_closed_and_its_forecast_stays_within_the_pool():
    rng, hits, ratios = np.random.default_rng(0), 0, []
    for _ in range(20):
        table = closed_pangenome(rng)
        fit, left = bl.fit(table), np.count_nonzero(~table.any(axis=0))
        assert fit.growth() == "closed"
        # Given no sighting in 30 genomes, a frequency is Beta(1, 39), and 100 more miss it 39 times in 139.
        ratios.append(fit.forecast(100).mean / (left * 100 / 139))
        hits += fit.richness().low <= 3000 <= fit.richness().high
        assert bl.fit(table, core=False).beta > fit.beta + 0.5
    assert hits >= 17
    assert np.mean(ratios) == pytest.approx(1, abs=0.15)


def test_the_checks_pass_a_core_that_is_fitted_and_fail_one_that_is_not():
    table = closed_pangenome(np.random.default_rng(1))
    assert all(check.passed for check in bl.fit(table).checks().all().values())
    assert bl.fit(table, core=False).checks().spectrum.passed is False


def test_the_flag_gives_plain_maximum_likelihood(tmp_path):
    table = closed_pangenome(np.random.default_rng(1))
    path = tmp_path / "genes.csv"
    path.write_text("genome,gene\n" + "".join(f"s{i},g{j}\n" for i, j in np.argwhere(table)))

    def run(*flags):
        return CliRunner().invoke(main, ["fit", str(path), *flags], catch_exceptions=False).stdout

    fitted, plain = (json.loads(run("--json", *flags)) for flags in ([], ["--no-core", "--no-robust"]))
    assert (fitted["growth"], plain["core"]) == ("closed", None)
    assert fitted["core"]["size"] == pytest.approx(2000, abs=5)
    assert plain["beta"] == pytest.approx(bl.fit(table, core=False).beta, abs=1e-5)
    assert set(plain["variance_factors"].values()) == {1}
    assert "Core: about 2,00" in run() and "Growth: closed" in run()


@pytest.mark.parametrize("parameters", [(100, 0.3, 0.2), (60, -0.5, 1.5), (60, 0.2, 1, bl.Uniform(1, 3))])
def test_the_models_own_common_features_are_no_core(parameters):
    model, rng = bl.WeightedIBP(*parameters), np.random.default_rng(0)
    for _ in range(30):
        data = model.sample(40, rng)
        fit, plain = bl.fit(data), bl.fit(data, core=False)
        assert (fit.core, fit.beta, fit.forecast(100)) == (None, plain.beta, plain.forecast(100))


def test_a_small_core_is_in_doubt_and_the_interval_spans_both_fits():
    rng = np.random.default_rng(0)
    table = with_core(bl.WeightedIBP(100, -1, 10).sample(20, rng).matrix, rng, size=15)
    fit = bl.fit(table)
    low, high = fit.conf_int().loc["beta"]
    assert fit.core.size == 15 and "in doubt" in fit.summary()
    assert low < fit.beta < bl.fit(table, core=False).beta < high
    assert [fit.test_beta(end).pvalue for end in (low, high)] == pytest.approx([0.05, 0.05], abs=1e-3)


@pytest.mark.parametrize(
    ("beta", "units", "growth"), [(0.5, 200, "open"), (-1, 200, "closed"), (0, 200, "cannot tell")]
)
def test_growth_on_data_from_the_model(beta, units, growth):
    model, rng = bl.WeightedIBP(50, beta, 5), np.random.default_rng(0)
    assert sum(bl.fit(model.sample(units, rng)).growth() == growth for _ in range(20)) >= 17


@pytest.mark.parametrize("alpha", [2.0, 900.0])
def test_the_truncated_likelihood_against_poisson_counts(alpha):
    """The larger α expects more common features than there are, which leaves no room for a core."""
    n, cut, beta, theta = 12, 6, 0.2, 1.5
    sample = Sample(bl.WeightedIBP(30, 0.3, 1).sample(n, rng=0).matrix)
    k, found = np.arange(1, n + 1), sample.spectrum[1:]
    each = alpha * special.beta(k - beta, n - k + theta) / special.beta(1 - beta, theta)
    means, aside = each * special.comb(n, k), found[cut:].sum()
    lumped = max(means[cut:].sum(), aside)
    literal = (
        found[:cut] @ np.log(each[:cut]) - means[:cut].sum() + aside * np.log(lumped / aside) + aside - lumped
    )
    likelihood = SpectrumLikelihood(sample, cut)
    value, *slopes = likelihood(beta, theta, alpha)
    assert value == pytest.approx(literal)
    for slope, step in zip(slopes, 1e-6 * np.eye(2), strict=True):
        ahead, behind = (likelihood(*([beta, theta] + side * step), alpha)[0] for side in (1, -1))
        assert slope == pytest.approx((ahead - behind) / 2e-6, rel=1e-4)


def test_the_likelihood_of_late_features_is_the_whole_less_the_early_ones():
    data = bl.WeightedIBP(30, 0.3, 1, bl.Uniform(1, 3)).sample(300, rng=0)
    sample, beta, theta = Sample(data.matrix, data.weights), 0.2, 1.5
    whole, late = (HistoryLikelihood(sample, skipped).terms(beta, theta) for skipped in (0, 3))
    early = log_intensities(sample, np.flatnonzero(sample.first < 3), beta, theta).sum()
    assert late.histories[0] + early == pytest.approx(whole.histories[0])
    assert late.kept + late.aside == pytest.approx(whole.kept)


@pytest.mark.parametrize("weights", [None, 2])
@pytest.mark.parametrize("units", [3, 4, 5, 7, 30])
@pytest.mark.parametrize("others", [[1], [2], [1] * 50, [3, 3, 3], [1, 1, 1, 2, 2, 3]])
def test_a_core_beside_next_to_nothing_gives_a_strict_ordered_report(units, others, weights):
    counts = np.array([units] * 200 + others)
    table = (np.arange(units)[:, None] + np.arange(len(counts))) % units < counts
    if table.all():
        return
    report = bl.fit(table, weights).report(forecast=50)
    json.dumps(report.to_dict(), allow_nan=False)
    assert "nan" not in report.text()
    assert report.forecast.low <= report.forecast.mean <= report.forecast.high
