"""What an edit reruns, and who may write the committed results. All edits are made in a copy."""

import os
import shutil
import sys

import pytest
import yaml
from workflow.running import CHECKOUT, TINY, command, contents, jobs, run

from buffetlab.errors import InputError
from buffetlab.study.folders import Folders
from buffetlab.study.plan import Plan
from buffetlab.study.readme import END, START

DRAWING = {"draw": 1, "manifest": 1, "write_report": 1}
JUDGING = {"judge": 1, **DRAWING}


@pytest.fixture
def clone(tmp_path):
    clone = tmp_path / "clone"
    for name in ("src", "workflow", "profiles", "config", "examples"):
        shutil.copytree(CHECKOUT / name, clone / name)
    shutil.copy(CHECKOUT / "Snakefile", clone)
    return clone


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("ibp/model.py", {"warm_up": 1, "simulate": 2, **JUDGING}),
        ("kingman/sticks.py", {"warm_up": 1, "simulate": 1, **JUDGING}),
        ("claims/dishes.py", JUDGING),
        ("plots/style.py", DRAWING),
        ("plots/journal.mplstyle", DRAWING),
    ],
)
def test_an_edit_reruns_what_depends_on_it(clone, out, edited, expected):
    with (clone / "src/buffetlab" / edited).open("a") as source:
        source.write("# edited\n")
    assert jobs(run(command("--dry-run", checkout=clone), out.parent)) == expected


def test_a_scenario_added_or_edited_is_the_only_one_simulated(out, tmp_path):
    config = yaml.safe_load(TINY.read_text())
    config["scenarios"] = {"added": config["scenarios"]["sticks"].copy(), **config["scenarios"]}
    config["scenarios"]["sticks"]["n"] = [1, 3]
    (tmp_path / "edited.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    output = run(command("--dry-run", config="edited.yaml"), tmp_path)
    assert jobs(output) == {"simulate": 2, **JUDGING}
    assert "scenario=growth" not in output


def test_a_fit_follows_its_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = yaml.safe_load(TINY.read_text()) | {"fits": {"birds": {"file": "birds.csv"}}}
    with pytest.raises(InputError, match=r"fits\.birds\.file"):
        Plan(config).ledgers  # noqa: B018
    keys = []
    for text in ("a,b\n", "a,c\n"):
        (tmp_path / "birds.csv").write_text(text)
        keys.append({(ledger.step, ledger.key) for ledger in Plan(config).ledgers})
    assert {step for step, _ in keys[0] - keys[1]} == {"fits/birds", "report"}


def test_an_edited_helper_in_another_file_is_compiled_again(clone, tmp_path):
    package = clone / "src/buffetlab"
    header = "from buffetlab.compiled import kernel\n"
    (package / "outer.py").write_text(
        f"{header}from buffetlab.inner import helper\n@kernel\ndef caller(): return helper()\n"
    )
    env = os.environ | {"PYTHONPATH": str(clone / "src"), "NUMBA_CACHE_DIR": str(tmp_path / "compiled")}
    call = [sys.executable, "-B", "-c", "from buffetlab.outer import caller; print(caller())"]
    for value in (1, 2):
        (package / "inner.py").write_text(f"{header}@kernel\ndef helper(): return {value}\n")
        assert run(call, tmp_path, env=env) == f"{value}\n"
    assert list((tmp_path / "compiled").rglob("outer.caller*.nbc"))


def test_a_fresh_clone_simulates_but_can_redraw_without(clone, finished):
    tolerances = yaml.safe_load((clone / "config/default.yaml").read_text())["tolerances"]
    default = yaml.safe_load(TINY.read_text()) | {"seed": 0, "tolerances": tolerances}
    (clone / "config/default.yaml").write_text(yaml.safe_dump(default))
    for name in ("results", "figures"):
        shutil.copytree(finished / "out" / name, clone / name)
    plain = {"config": None, "out": None, "checkout": clone}
    assert jobs(run(command("--dry-run", **plain), clone)) == {"warm_up": 2, "simulate": 3, **JUDGING}

    (clone / "README.md").write_text(f"{START}\n{END}\n")
    shutil.rmtree(clone / "figures")
    assert jobs(run(command("redraw", **plain), clone)) == {"redraw": 1}
    assert contents(clone / "figures") == contents(finished / "out/figures") != {}
    assert contents(clone / "results") == contents(finished / "out/results")
    assert "dishes-clt" in (clone / "README.md").read_text()


def test_only_the_default_study_writes_in_a_checkout(clone, monkeypatch):
    monkeypatch.chdir(clone)
    assert Plan({}).folders.out.resolve() == clone
    assert Plan({"seed": 987}).folders.out.resolve() == clone / "runs/custom"
    assert Plan(yaml.safe_load(TINY.read_text())).folders.out.resolve() == clone / "runs/tiny"
    (clone.parent / "link").symlink_to(clone)
    for outdir in (".", "", str(clone), "../link", "runs/.."):
        assert Folders.choose("default", outdir, is_default=True).is_checkout
        with pytest.raises(InputError, match="committed results"):
            Folders.choose("default", outdir, is_default=False)
