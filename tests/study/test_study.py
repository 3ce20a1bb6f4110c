"""Whole runs: the quick study, mistakes, the exit status, Snakemake's report and the reproduction check."""

import json
import os
import sys
import zipfile

import pandas as pd
import pytest
import yaml
from study.running import (
    CHECKOUT,
    CONFIG,
    TINY,
    VERIFY,
    command,
    contents,
    edit,
    jobs,
    run,
    shards,
    tables,
)
lazy from coins.process import heads
lazy from statements import EXACT

import buffetlab as bl
from buffetlab.base.errors import InputError
from buffetlab.cli.study import summary
from buffetlab.engine.judging import conclude
from buffetlab.report.folder import read_table, write_tables
from buffetlab.study.plan import make_plan


def test_the_quick_study_runs_every_rule_and_leaves_the_checkout_alone(tmp_path):
    def committed():
        return [
            (CHECKOUT / "README.md").read_bytes(),
            *(contents(CHECKOUT / name) for name in ("results", "figures")),
        ]

    before, out = committed(), tmp_path / "it's $HOME {1}"
    output = run([*VERIFY, "--config", "quick", "--out", out.name], tmp_path)
    rules = {rule.partition("_")[0] for rule in jobs(output)}
    assert rules == {"simulate", "measure", "judge", "fit", "figure", "draw", "write"}
    assert output.splitlines()[-1] == conclude(read_table(out / "results/verdicts.csv")).line
    assert committed() == before
    assert list(tmp_path.iterdir()) == [out]

    run([*VERIFY, "--config", "quick", "--out", out.name, "--report", "run.zip"], tmp_path)
    with zipfile.ZipFile(out / "run.zip") as archive:
        assert [name for name in archive.namelist() if name.endswith("beta-hat.pdf")]

    names = {kind: {path.stem for path in out.glob(f"fig*/*.{kind}")} for kind in ("pdf", "png")}
    assert names["pdf"] == names["png"] == {path.stem for path in out.glob("results/figure-data/*")} != set()
    assert list(out.glob("results/fits/*/report.json"))
    assert not [name for name, content in contents(out / "results").items() if bytes(CHECKOUT) in content]


def test_the_pipeline_and_verify_give_the_same_verdicts(finished, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(TINY)
    seed = json.loads((finished / "out/results/manifest.json").read_text())["seed"]
    write_tables(bl.verify(heads, [EXACT], [1000], 1000, rng=seed, name="long").tables, tmp_path)
    evidence = read_table(finished / "out/results/evidence.csv").query("scenario == 'long'")
    assert evidence.estimate.tolist() == read_table(tmp_path / "results/evidence.csv").estimate.tolist() != []


def test_the_manifest_and_the_timings(finished):
    manifest = json.loads((finished / "out/results/manifest.json").read_text())
    assert manifest["config"]["scenarios"].keys() == {"short", "long"}
    assert manifest["seed"] == manifest["config"]["seed"]
    assert manifest["command"] == "buffetlab verify --out DIR --config study.yaml"
    assert manifest["versions"].items() >= {"pandas": pd.__version__, "buffetlab": bl.__version__}.items()
    jobs_part, rules_part = summary(finished / "out/work").split("\n\n")
    assert "simulate short 1000+1000" in jobs_part
    assert rules_part.splitlines()[-1].split()[:2] == ["all", "9"]


def test_a_simulate_job_imports_no_claim(home):
    job = [sys.executable, "-X", "importtime", "-m", "buffetlab.study.jobs", "out/work/.buffetlab-plan"]
    imported = run([*job, "simulate", "long", "0", "1000"], home)
    assert "buffetlab.study.shards" in imported
    assert not [name for name in ("buffetlab.engine.claims", "scipy", "pandas", "yaml") if name in imported]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{p:", "{q:", "in the config at scenarios.short: 'q' has no meaning"),
        (
            "EXACT",
            "MISSPELT",
            "the claim 'heads-misspelt' failed in the scenario short[p=0.5]: it reads the column",
        ),
    ],
)
def test_a_mistake_is_one_message_before_any_job(blank, old, new, message):
    edit(blank / CONFIG, old, new)
    assert message in run(command(), blank, fails=True).splitlines()[-1]
    assert not (blank / "out/work/shards").exists()
    assert not (blank / "out/results").exists()


def test_a_false_statement_fails_every_run_with_all_files_written(home):
    # Shards of another size supersede the old, and so does the other claim's figure.
    edit(home / CONFIG, "EXACT", "FALSE")
    out, words = home / "out", command("shard_size=2000")
    output = run(words, home, fails=True)
    *_, failure, last = output.splitlines()
    assert "the statement of heads-false is contradicted in long" in failure
    assert last.startswith("The study failed: 0 supported, 0 open, 3 contradicted")
    assert "heads-false" in (out / "results/report.html").read_text()
    assert [path.name for path in shards(out)] == ["0+1000.npz", "0+2000.npz"]
    assert [path.name for path in (out / "figures").iterdir()] == ["heads-false.png"]

    written = contents(out / "results"), contents(out / "figures")
    again = run(words, home, fails=True)
    assert again.splitlines()[-2:] == [failure, last]
    assert jobs(again) == {}
    assert (contents(out / "results"), contents(out / "figures")) == written


def test_snakemakes_report_holds_the_figures(home):
    run(command("--report", "run.zip"), home)
    with zipfile.ZipFile(home / "run.zip") as archive:
        held = [archive.read(name) for name in archive.namelist() if name.endswith("heads-exact.png")]
    assert (home / "out/figures/heads-exact.png").read_bytes() in held


def test_reproduce_names_a_tampered_table_and_nothing_else(finished, home):
    verdicts = home / "out/results/verdicts.csv"
    verdicts.write_text(verdicts.read_text().replace("contradicted", "undecided", 1))
    tool, env = [sys.executable, "-m", "buffetlab.study"], os.environ | {"TMPDIR": str(home)}
    output = run([*tool, "reproduce", "out", "--config", CONFIG, "--cores", "8"], home, fails=True, env=env)
    (difference,) = [line for line in output.splitlines() if line.startswith("DIFFERS")]
    assert "results/verdicts.csv" in difference
    assert "verdict: committed 'undecided', now 'contradicted'" in difference

    (fresh,) = home.glob("buffetlab-reproduce-*")
    assert contents(fresh / "results") == contents(finished / "out/results")
    assert tables(fresh) != tables(home / "out")
    assert "matches" in run([*tool, "compare", finished / "out", fresh], home)


def test_too_many_shards_are_refused(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    config = yaml.safe_load((TINY / "study.yaml").read_text()) | {"shard_size": 1, "replicate_factor": 5000}
    config["scenarios"]["again"] = config["scenarios"]["short"]
    with pytest.raises(InputError, match=r"25,000 jobs.*Raise shard_size"):
        make_plan(config, [TINY / "study.yaml"])
