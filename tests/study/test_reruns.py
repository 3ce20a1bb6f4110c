"""What an edit reruns, and who may write the committed results. All edits are made in a copy."""

import shutil
import sys

import pytest
import yaml
from study.running import CHECKOUT, CONFIG, DRAWING, JUDGING, command, contents, edit, jobs, run

from buffetlab.base.errors import InputError
from buffetlab.report.folder import Folders
from buffetlab.study.plan import make_plan

MEASURING = {"measure": 2, **JUDGING}
EVERYTHING = {"simulate": 3, **MEASURING}


def append_comment(path):
    with path.open("a") as source:
        source.write("# edited\n")


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("home/tiny/coins/gaps.py", EVERYTHING),
        ("home/tiny/statements.py", MEASURING),
        ("clone/src/buffetlab/engine/claims/finite.py", MEASURING),
        ("clone/src/buffetlab/engine/judging.py", JUDGING),
        ("clone/src/buffetlab/report/drawing.py", DRAWING),
        ("clone/src/buffetlab/plots/journal.mplstyle", {"draw": 1, "write_report": 1}),
        ("clone/src/buffetlab/inference/mixture/chains.py", {"write_report": 1}),
    ],
)
def test_an_edit_reruns_what_depends_on_it_and_a_dry_run_changes_no_file(clone, home, edited, expected):
    append_comment(home.parent / edited)
    before = contents(home)
    assert jobs(run(command("--dry-run", checkout=clone), home)) == expected
    shutil.rmtree(home / ".snakemake/iocache")
    assert contents(home) == before


def test_a_tolerance_reruns_no_shard(home):
    assert jobs(run(command("--dry-run", "tolerances={ks: 0.03}", "strict=true"), home)) == MEASURING


def test_a_scenario_added_or_edited_is_the_only_one_simulated_and_measured(home):
    config = yaml.safe_load((home / CONFIG).read_text())
    config["scenarios"] = {"added": config["scenarios"]["long"].copy(), **config["scenarios"]}
    config["scenarios"]["long"]["n"] = [500]
    (home / CONFIG).write_text(yaml.safe_dump(config, sort_keys=False))
    output = run(command("--dry-run"), home)
    assert jobs(output) == {"simulate": 2, **MEASURING}
    assert "scenario=short" not in output


def test_a_figure_is_a_target_and_follows_its_scenario(finished, home):
    figure = "out/figures/heads-exact.png"
    (home / figure).unlink()
    assert jobs(run(command(figure), home)) == {"draw": 1}
    assert (home / figure).read_bytes() == (finished / figure).read_bytes()
    edit(home / CONFIG, "1e3", "2e3")
    assert jobs(run(command(figure, "--dry-run"), home))["simulate"] == 1


def test_a_fit_follows_its_file(blank, monkeypatch):
    monkeypatch.chdir(blank)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    config = yaml.safe_load((blank / CONFIG).read_text()) | {"fits": {"birds": {"file": "birds.csv"}}}
    with pytest.raises(InputError, match=r"fits\.birds\.file"):
        make_plan(config, [CONFIG])
    keys = []
    for text in ("a,b\n", "a,c\n"):
        (blank / "birds.csv").write_text(text)
        keys.append(
            {(name, step.key.split("-")[0]) for name, step in make_plan(config, [CONFIG]).steps.items()}
        )
    assert {name for name, _ in keys[0] - keys[1]} == {"fit_birds", "write_report"}


def test_a_fresh_clone_redraws_without_simulating_and_then_replaces_its_results(clone, finished):
    shutil.copytree(finished / "tiny", clone / "config", dirs_exist_ok=True)
    seed = yaml.safe_load((CHECKOUT / "config/default.yaml").read_text())["seed"]
    (clone / "config/default.yaml").write_text(f"seed: {seed}\n{(finished / CONFIG).read_text()}")
    shutil.copytree(finished / "out/results", clone / "results")
    (clone / "README.md").write_text("<!-- verdicts:start -->\n<!-- verdicts:end -->\n")
    plain = {"config": None, "out": None, "checkout": clone}
    assert jobs(run(command("redraw", **plain), clone)) == {"redraw": 1}
    assert contents(clone / "figures") == contents(finished / "out/figures") != {}
    assert contents(clone / "results") == contents(finished / "out/results")
    assert "supported" in (clone / "README.md").read_text()

    (clone / ".buffetlab-verify.json").unlink()
    assert jobs(run(command(**plain), clone)) == EVERYTHING
    assert contents(clone / "results", "*.csv") == contents(finished / "out/results", "*.csv")
    append_comment(clone / "results/verdicts.csv")
    assert jobs(run(command("--dry-run", **plain), clone)) == JUDGING


def test_only_the_default_study_writes_in_a_checkout(clone, monkeypatch):
    monkeypatch.chdir(clone)
    assert Folders.choose("default", None, is_default=True).out.resolve() == clone
    assert Folders.choose("custom", None, is_default=False).out.resolve() == clone / "runs/custom"
    (clone.parent / "link").symlink_to(clone)
    for outdir in (".", "", str(clone), "../link", "runs/.."):
        assert Folders.choose("default", outdir, is_default=True).is_checkout
        with pytest.raises(InputError, match="committed results"):
            Folders.choose("default", outdir, is_default=False)
