"""`buffetlab fit` and `buffetlab simulate`, against the library calls that they stand for."""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import buffetlab as bl
from buffetlab.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
MODEL = ["--alpha", 2, "--beta", 0.4, "--c", 3, "--seed", 0]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


def estimates(report):
    return [report[key] for key in ("alpha", "beta", "c")]


def test_help_imports_no_numerical_library():
    code = "import sys, buffetlab.cli; sys.exit(bool({'numpy', 'pandas', 'numba'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("spelling", "law"),
    [
        ("1", 1),
        ("2.5", 2.5),
        ("uniform:1,3", bl.Uniform(1, 3)),
        ("gamma:1,2,0.5", bl.ShiftedGamma(1, 2, 0.5)),
        ("discrete:1=0.25,4=0.75", bl.Discrete([1, 4], [0.25, 0.75])),
    ],
)
def test_simulate_writes_the_librarys_sample(spelling, law):
    run("simulate", *MODEL, "-n", "3e2", "--weights", spelling, "--out", "data.csv")
    expected = bl.WeightedIBP(2, 0.4, 3, law).sample(300, rng=0)
    data = bl.read_incidence("data.csv", weight=None if law == 1 else "weight")
    np.testing.assert_array_equal(data.matrix.toarray(), expected.matrix.toarray())
    np.testing.assert_array_equal(1 if law == 1 else data.weights, expected.weights)


def test_simulate_writes_the_librarys_statistics():
    text = run("simulate", *MODEL, "-n", 1000, "-n", 10, "--statistics", "--replicates", 3, "--limit")
    expected = bl.WeightedIBP(2, 0.4, 3).simulate([10, 1000], 3, limit=True, rng=0)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(text)), expected, check_dtype=False)


def test_simulate_replaces_a_file_only_when_forced():
    Path("mine.csv").write_text("precious")
    assert "--force" in run("simulate", "-n", 5, "--out", "mine.csv", status=1)
    assert Path("mine.csv").read_text() == "precious"
    run("simulate", "-n", 5, "--out", "mine.csv", "--force")
    assert bl.read_incidence("mine.csv").units == 5


def test_fit_of_a_simulated_file_is_the_librarys_fit():
    run("simulate", *MODEL, "-n", 300, "--weights", "uniform:1,3", "--out", "data.csv")
    data = bl.WeightedIBP(2, 0.4, 3, bl.Uniform(1, 3)).sample(300, rng=0)
    assert (data.matrix.sum(axis=1) == 0).any()
    report, fit = json.loads(run("fit", "data.csv", "--weight", "weight", "--json")), bl.fit(data)
    assert (report["units"], report["features"]) == (300, data.features)
    assert estimates(report) == pytest.approx([fit.alpha, fit.beta, fit.c])


def test_the_example_is_reported_with_what_was_read_first():
    text = run("fit", EXAMPLES / "aircraft.csv", "--forecast", 365)
    opening = text[: len(text) // 3]
    for part in ("Long layout", "365 units", "761 features", "singleton", "doubleton"):
        assert part in opening


def test_groups_are_fitted_alone_and_their_names_are_not_paths():
    days = pd.read_csv(EXAMPLES / "aircraft_days.csv")
    days["half"] = days["half"].replace({"Jan-Jun": "../../up", "Jul-Dec": "up"})
    days.loc[len(days)] = ["2014-01-01", 1, "lonely"]
    days.to_csv("days.csv", index=False)
    options = ["--units", "days.csv", "--group", "half", "--json", "--out", "a/out"]
    report = json.loads(run("fit", EXAMPLES / "aircraft.csv", *options))

    pairs = pd.read_csv(EXAMPLES / "aircraft.csv").query("date < '2013-07'")
    alone = bl.fit(pd.crosstab(pairs["date"], pairs["aircraft"]))
    assert estimates(report["groups"]["../../up"]) == pytest.approx([alone.alpha, alone.beta, alone.c])
    assert (report["units"], report["groups"]["up"]["units"]) == (366, 184)
    assert list(report["groups"]["lonely"]) == ["error"]
    assert json.loads(Path("a/out/report.json").read_text()) == report
    folders = {str(path.parent) for path in Path().rglob("*.png")}
    assert folders == {"a/out", "a/out/groups/1-up", "a/out/groups/2-up"}


@pytest.mark.parametrize("name", ["report.txt", "report.json", "fit.pdf", "fit.png"])
def test_fit_never_overwrites_a_report_that_is_not_its_own(name):
    Path(name).write_text("precious")
    assert f"{name} would be lost" in run("fit", EXAMPLES / "aircraft.csv", "--out", ".", status=1)
    assert Path(name).read_text() == "precious"


def test_a_new_report_leaves_no_plots_of_earlier_groups():
    options = ["--units", EXAMPLES / "aircraft_days.csv", "--out", "out"]
    run("fit", EXAMPLES / "aircraft.csv", *options, "--group", "half")
    Path("out/groups/1-Jan-Jun/mine.txt").touch()
    text = run("fit", EXAMPLES / "aircraft.csv", *options, "--forecast", "1e3", "--target", 5)
    assert "1,000 more units" in text and "that many have been seen" in text
    assert sorted(path.name for path in Path("out/groups").rglob("*")) == ["1-Jan-Jun", "mine.txt"]


def test_fit_never_overwrites_its_input():
    shutil.copy(EXAMPLES / "aircraft.csv", "report.txt")
    assert "input file" in run("fit", "report.txt", "--out", ".", status=1)
    assert Path("report.txt").read_bytes() == (EXAMPLES / "aircraft.csv").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit", "empty.csv"], "empty"),
        (["fit", "nothing.csv"], "feature"),
        (["fit", "weights.csv", "--weight", "w"], "unit 'b' has weight 0"),
        (["simulate", "-n", 5, "--beta", 1], "beta < 1"),
        (["simulate", "-n", 5, "--weights", "uniform:1"], "uniform:LOW,HIGH"),
        (["simulate", "-n", 5, "--replicates", 2], "--statistics"),
        (["simulate", "-n", "1e12"], "--statistics"),
    ],
)
def test_an_error_is_one_message(arguments, cause):
    Path("empty.csv").touch()
    Path("nothing.csv").write_text("site,oak,elm\na,0,0\nb,0,0\nc,0,0\n")
    Path("weights.csv").write_text("site,species,w\na,oak,1\nb,oak,0\n")
    (line,) = run(*arguments, status=1).splitlines()
    assert cause in line


def test_a_folder_with_no_record_is_refused_until_it_is_forced():
    options = [EXAMPLES / "aircraft.csv", "--units", EXAMPLES / "aircraft_days.csv", "--out", "out"]
    run("fit", *options)
    Path("out/.buffetlab-fit.json").unlink()
    Path("out/fit.pdf").write_text("precious")
    message = run("fit", *options, status=1)
    assert all(words in message for words in ("report.txt", "fit.pdf", "would be lost", "--force"))
    assert Path("out/fit.pdf").read_text() == "precious"
    run("fit", *options, "--force")
    assert Path("out/fit.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    "arguments",
    [
        ["simulate", "-n", 5, "--alpha", 1, "--alpha=2"],
        ["fit", EXAMPLES / "aircraft.csv", "--weight", "a", "--weight", "b"],
        ["fit", EXAMPLES / "aircraft.csv", "--header", "--no-header"],
        ["mixture", EXAMPLES / "penguins.csv", "--theta", 1, "--theta", 2],
        ["verify", "--out", "a", "--dry-run", "--out", "b"],
        ["verify", "--out", "a", "--config", "quick", "--configfile", "quick"],
        ["mixture", EXAMPLES / "penguins.csv", "--base", 0, 1, 1, 1, "--base", -1, 1, 1, 1],
    ],
)
def test_a_repeated_flag_is_never_dropped(arguments):
    assert "was given 2 times" in run(*arguments, status=2)


def test_what_only_looks_like_a_repeat_is_taken():
    run("simulate", "-n", 5, "-n", 6, "--statistics", "--statistics", "--out", "--out")
    assert pd.read_csv("--out").n.tolist() == [5, 6]


def test_a_report_is_utf8_whatever_the_encoding_of_the_output():
    result = CliRunner(charset="cp1252").invoke(main, ["fit", str(EXAMPLES / "aircraft.csv")])
    assert result.exit_code == 0 and "β" in result.stdout_bytes.decode()


def test_reading_flags_reach_the_reader():
    files = Path(__file__).parents[1] / "tables" / "files"
    keys = ["--unit-column", "member", "--unit-column", "date", "--feature-column", "item"]
    for name, flags, units in [
        ("two_keys.csv", keys, 6),
        ("genes.Rtab", [], 4),
        ("genes.Rtab", ["--no-transpose"], 7),
        ("basket_ragged.csv", ["--layout", "baskets"], 5),
        ("utf16.txt", ["--encoding", "utf-16"], 4),
    ]:
        assert json.loads(run("fit", files / name, *flags, "--json"))["units"] == units
