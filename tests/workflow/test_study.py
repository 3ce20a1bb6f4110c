"""Whole runs: the quick study, the exit status, and the reproduction check."""

import json
import os
import sys

import pandas as pd
import pytest
import yaml
from workflow.running import CHECKOUT, TINY, command, contents, jobs, run, shards, tables

from buffetlab.errors import InputError
from buffetlab.study.plan import Plan
from buffetlab.study.timing import PHASES, summary


def test_the_quick_study_runs_every_rule_and_leaves_the_checkout_alone(tmp_path):
    def committed():
        return [
            (CHECKOUT / "README.md").read_bytes(),
            *(contents(CHECKOUT / name) for name in ("results", "figures")),
        ]

    before, out = committed(), tmp_path / "it's $HOME {1}"
    verify = [sys.executable, "-c", "from buffetlab.cli import main; main()", "verify"]
    output = run([*verify, "--config", "quick", "--cores", "2", "--out", out.name], tmp_path)
    assert jobs(output).keys() == {"warm_up", "simulate", "judge", "fit", "manifest", "draw", "write_report"}
    assert committed() == before
    assert list(tmp_path.iterdir()) == [out]

    verdicts = pd.read_csv(out / "results/verdicts.csv")
    assert set(verdicts.role) == {"statement", "control"}
    assert {"supported", "contradicted"} <= set(verdicts.verdict)
    pictures = {suffix: {path.stem for path in out.glob(f"figures/*.{suffix}")} for suffix in ("pdf", "png")}
    assert pictures["pdf"] == pictures["png"] != set()
    assert list(out.glob("results/fits/*/report.json"))
    assert not [name for name, content in contents(out / "results").items() if bytes(CHECKOUT) in content]


def test_the_manifest_and_the_timings(finished):
    manifest = json.loads((finished / "out/results/manifest.json").read_text())
    assert manifest["config"]["scenarios"].keys() == {"growth", "sticks"}
    assert manifest["seed"] == manifest["config"]["seed"]
    assert manifest["versions"]["pandas"] == pd.__version__
    jobs_part, phases_part = summary(finished / "out/work").split("\n\n")
    assert "simulate growth 2000+2000" in jobs_part
    assert [line.split()[0] for line in phases_part.splitlines()[1:]] == [*PHASES, "all"]


def test_a_typo_is_refused_before_any_job(tmp_path):
    (tmp_path / "typo.yaml").write_text(TINY.read_text().replace("alpha:", "alhpa:"))
    output = run(command(config="typo.yaml"), tmp_path, fails=True)
    assert "scenarios.growth" in output
    assert "'alhpa'" in output
    assert "Traceback" not in output
    assert not (tmp_path / "out").exists()


def test_a_supported_control_fails_every_run_with_all_files_written(out, tmp_path):
    # Tolerances so wide that a wrong statement passes, and shards of another size to supersede the old.
    lax = {"tolerances": dict.fromkeys(("ks", "mean", "variance"), 100), "shard_size": 4000}
    (tmp_path / "lax.yaml").write_text(yaml.safe_dump(yaml.safe_load(TINY.read_text()) | lax))
    (out / "results/report.html").unlink()
    words, failure = command(config="lax.yaml"), "the control of dishes-clt is supported in growth"
    assert failure in run(words, tmp_path, fails=True)
    assert (out / "results/report.html").exists()
    assert [path.name for path in shards(out)] == ["0+4000.npz", "0+2000.npz"]

    written = contents(out / "results"), contents(out / "figures")
    again = run(words, tmp_path, fails=True)
    assert failure in again
    assert jobs(again) == {}
    assert (contents(out / "results"), contents(out / "figures")) == written


def test_reproduce_names_a_tampered_table_and_nothing_else(finished, out, tmp_path):
    verdicts = out / "results/verdicts.csv"
    verdicts.write_text(verdicts.read_text().replace("contradicted", "undecided", 1))
    tool, env = [sys.executable, "-m", "buffetlab.study"], os.environ | {"TMPDIR": str(tmp_path)}
    output = run([*tool, "reproduce", "out", "--config", TINY, "--cores", "8"], tmp_path, fails=True, env=env)
    (difference,) = [line for line in output.splitlines() if line.startswith("DIFFERS")]
    assert "results/verdicts.csv" in difference
    assert "verdict: committed 'undecided', now 'contradicted'" in difference

    (fresh,) = tmp_path.glob("buffetlab-reproduce-*")
    assert tables(fresh) == tables(finished / "out")
    assert "matches" in run([*tool, "compare", finished / "out", fresh], tmp_path)


def test_too_many_shards_are_refused():
    with pytest.raises(InputError, match=r"60,000 jobs.*Raise shard_size"):
        Plan(yaml.safe_load(TINY.read_text()) | {"shard_size": 1, "replicate_factor": 10})
