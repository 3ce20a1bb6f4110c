import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from buffetlab import fit_mixture
from buffetlab.cli import main
from buffetlab.cli.fitting import FILES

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
    assert sorted(path.name for path in (tmp_path / "fit").glob("[!.]*")) == sorted(FILES)
    labels = pd.read_csv(tmp_path / "fit" / "mixture-labels.csv")
    np.testing.assert_array_equal(labels["value"], [*Y, np.nan])
    np.testing.assert_array_equal(labels["cluster"], [0] * 15 + [1] * 15 + [np.nan])


def test_out_replaces_only_its_own_files(file, tmp_path, monkeypatch):
    out = tmp_path / "fit"
    assert run(file, "--out", out).exit_code == 0
    assert run(file, "--out", out).exit_code == 0
    (out / "mixture.txt").write_text("my notes")
    with monkeypatch.context() as patch:
        patch.delattr("buffetlab.inference.mixture.fitting.as_points")
        assert "--force" in run(file, "--out", out).stderr
    assert (out / "mixture.txt").read_text() == "my notes"
    assert run(file, "--out", out, "--force").exit_code == 0
    assert (out / "mixture.txt").read_text().startswith("Gaussian")


def test_repeated_columns_are_fitted_together(tmp_path):
    path, mass = tmp_path / "two.csv", np.exp(np.random.default_rng(1).normal(np.tile([0, 12], 15)))
    pd.DataFrame({"=length": Y, "site": "north", "cluster": mass}).to_csv(path, index=False)
    result = run(path, "--column", "=length", "--column", 3, "--log-column", 3, "--json", "--out", tmp_path)
    facts = json.loads(result.stdout)
    assert (facts["columns"], facts["log"]) == (["=length", "cluster"], ["cluster"])
    assert (
        facts["labels"] == fit_mixture(np.column_stack([Y, mass]), log=[1], draws=100, rng=0).labels.tolist()
    )
    assert len(facts["clusters"]) == 4
    headings = list(pd.read_csv(tmp_path / "mixture-labels.csv"))
    assert headings == ["'=length", "cluster (value)", "cluster", "row"]


def test_columns_with_no_headings_are_told_apart(tmp_path):
    np.savetxt(tmp_path / "bare.tsv", np.column_stack([Y, Y[::-1] ** 2]), delimiter="\t")
    assert "30 rows of 2 columns" in run(tmp_path / "bare.tsv", "--column", 1, "--column", 2).stdout


def test_out_never_overwrites_the_input(file, tmp_path):
    source = file.rename(tmp_path / "mixture-labels.csv")
    before = source.read_bytes()
    assert "is an input file" in run(source, "--out", tmp_path, "--force").stderr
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
        ("--column 1 --column 2 --base 0 1 2 1", "--base is for one column"),
        ("--log", "needs positive values"),
        ("--log-column site", "not a column fitted"),
        ("--resolution 1 --resolution 2", "one for each"),
    ],
)
def test_bad_options_get_one_message(file, options, message):
    result = run(file, *options.split())
    assert result.exit_code == 1 and message in result.stderr
