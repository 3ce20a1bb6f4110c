import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from buffetlab.study.exhibits.curves import histogram, normal_quantiles
from buffetlab.study.results import Results

MEAN = {"simulate": "paths", "alpha": 2, "beta": 0.25, "c": 1, "n": [10, 100], "replicates": 2000}
CONFIG = {"scenarios": {"mean": MEAN | {"claims": ["dishes-lln", "mean-clt", "interval-coverage"]}}}


@pytest.fixture(scope="module")
def results(tabulate, tmp_path_factory):
    return Results(tabulate(CONFIG, tmp_path_factory.mktemp("mean")))


def test_a_lattice_has_no_teeth_in_its_histogram():
    edges, density = histogram(np.tile(np.arange(100) * 0.37, 50))
    assert density[:-1] == pytest.approx(1 / 37)
    assert np.diff(edges) @ density[:-1] == pytest.approx(1)


def test_curves_of_a_normal_sample_against_its_law():
    values = np.random.default_rng(0).normal(1, 2, 400_000)
    edges, density = histogram(values)
    assert density[:-1] == pytest.approx(np.diff(stats.norm(1, 2).cdf(edges)) / np.diff(edges), abs=0.004)
    scores, quantiles = normal_quantiles(values)
    assert quantiles == pytest.approx(1 + 2 * scores, abs=0.1)


def test_the_zip_plot_misses_as_often_as_the_evidence_says(results):
    _, n, errors, scales = results.exhibits("intervals")[0]["error and scale"]
    for level in (0.8, 0.95):
        rows = results.measured("interval-coverage", f"coverage {level}")
        covered = np.abs(errors) <= stats.norm.ppf((1 + level) / 2) * scales
        assert covered.mean() == pytest.approx(rows.estimate[rows.n == n].item(), abs=1 / errors.size)


def test_a_second_run_writes_the_same_bytes(results, tabulate, tmp_path):
    tabulate(CONFIG, tmp_path)
    for name in ("exhibits/curves.csv", "exhibits/points.csv"):
        assert (tmp_path / name).read_bytes() == (results.folder / name).read_bytes()


def test_the_tables_stay_small(every_claim):
    assert 10_000 < sum(path.stat().st_size for path in (every_claim / "exhibits").iterdir()) < 300_000


@pytest.mark.parametrize(
    ("module", "apart"),
    [("exhibits", ("matplotlib", "buffetlab.study.figures")), ("report", ("numba", "buffetlab.claims"))],
)
def test_drawing_and_judging_load_none_of_each_other(module, apart):
    code = f"import sys, buffetlab.study.{module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not set(apart) & set(loaded.split())
