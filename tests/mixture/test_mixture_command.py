import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from buffetlab import fit_mixture
from buffetlab.cli import main
from buffetlab.inference.mixture.saving import FILES

Y = np.random.default_rng(0).normal(np.repeat([0, 12], 15), 1).round(2)
NAME = r"cost $\oops$"


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "data.csv"
    pd.DataFrame({"site": "north", NAME: [*Y, np.nan]}).to_csv(path, index=False)
    return path


def run(*arguments):
    return CliRunner().invoke(
        main, ["mixture", *map(str, arguments), "--draws", "100"], catch_exceptions=False
    )


def test_json_matches_the_library(file):
    facts = json.loads(run(file, "--json", "--seed", 3).stdout)
    assert facts["n_clusters"]["mean"] == fit_mixture(Y, draws=100, rng=3).n_clusters.mean()
    assert (facts["column"], facts["values"], facts["missing"]) == (NAME, 30, 1)
    assert facts["labels"] == [0] * 15 + [1] * 15 + [-1]


def test_out_writes_every_file(file, tmp_path):
    assert "Point clustering: 2 clusters" in run(file, "--out", tmp_path / "fit").stdout
    assert sorted(path.name for path in (tmp_path / "fit").iterdir()) == sorted(FILES)
    labels = pd.read_csv(tmp_path / "fit" / "mixture-labels.csv")
    np.testing.assert_array_equal(labels["value"], [*Y, np.nan])
    np.testing.assert_array_equal(labels["cluster"], [0] * 15 + [1] * 15 + [np.nan])


def test_out_never_overwrites_the_input(file, tmp_path):
    source = file.rename(tmp_path / "mixture-labels.csv")
    before = source.read_bytes()
    assert "would overwrite" in run(source, "--out", tmp_path).stderr
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "prior"),
    [
        ("--theta 1", "pitman_yor(1)"),
        ("--prior inverse-gaussian --b 2", "inverse_gaussian(2)"),
        ("--b 2 --theta -1", "doubly_tilted(-1, 2)"),
        ("--mass 3 --sampler sticks", "fixed_mass(3)"),
    ],
)
def test_options_choose_the_prior(file, options, prior):
    assert json.loads(run(file, "--json", *options.split()).stdout)["prior"] == prior


def test_expect_sets_the_prior_mean(file):
    assert json.loads(run(file, "--json", "--expect", 3).stdout)["n_clusters"]["prior_mean"] == pytest.approx(
        3
    )


def test_a_narrow_tabulated_tilt_is_a_fixed_mass(file, tmp_path):
    (tmp_path / "h.csv").write_text("t,h\n2.9999,0\n3.0,1\n3.0001,0\n")
    tilted, fixed = (
        json.loads(run(file, "--json", *options).stdout)["n_clusters"]["prior_mean"]
        for options in (["--tilt", tmp_path / "h.csv"], ["--mass", 3])
    )
    assert tilted == pytest.approx(fixed)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--prior stable --theta 1", "make no prior"),
        ("--prior pitman-yor", "takes --theta"),
        ("--theta -1", "theta > -1/2"),
        ("--prior inverse-gaussian --expect 2", "at least"),
        ("--base 0 1 2 -1", "b0 must be positive"),
    ],
)
def test_bad_options_get_one_message(file, options, message):
    result = run(file, *options.split())
    assert result.exit_code == 1 and message in result.stderr
