"""`verify` replaces only what an earlier run wrote, and takes nothing else from the caller's folder."""

import os

from study.running import CONFIG, JUDGING, VERIFY, command, contents, jobs, run, tables

from buffetlab.base.writing import Outputs
from buffetlab.report.folder import RECORD

WORDS = [*VERIFY, "--config", CONFIG, "--out", "out"]


def test_a_changed_table_stops_the_run_until_it_is_forced(finished, home):
    out = home / "out"
    (out / "results/verdicts.csv").write_text("my remarks\n")
    (out / "results/notes.txt").write_text("mine")
    (out / "work/steps/judge/notes.txt").write_text("mine")
    before = contents(out / "results")
    refusal = run(WORDS, home, fails=True)
    assert "results/verdicts.csv would be lost" in refusal
    assert "pass --force to" in refusal
    assert "--config force=True" in run(command(), home, fails=True)
    assert contents(out / "results") == before

    assert jobs(run([*WORDS, "--force"], home)) == JUDGING
    assert tables(out) == tables(finished / "out")
    assert list(contents(out, "notes.txt").values()) == [b"mine", b"mine"]


def test_files_saved_from_python_are_replaced_and_never_taken_for_the_studys(home):
    with Outputs(home / "out", RECORD).writing(complete=False) as scratch:
        (scratch / "results").mkdir()
        (scratch / "results/verdicts.csv").write_text("of another study\n")
    assert jobs(run([*WORDS, "--dry-run"], home)) == JUDGING


def test_a_folder_with_no_record_is_refused_until_it_is_forced(blank):
    (blank / "out/results").mkdir(parents=True)
    (blank / "out/results/verdicts.csv").write_bytes(b"old")
    refusal = run(WORDS, blank, fails=True)
    assert f"Error: {blank}/out/results/verdicts.csv would be lost" in refusal and "--force" in refusal
    assert jobs(run([*WORDS, "--force", "--dry-run"], blank)) == {"simulate": 3, "measure": 2, **JUDGING}


def test_the_callers_profiles_are_not_used(home):
    for name in ("default", "profiles/default"):
        (home / name).mkdir(parents=True)
        (home / name / "config.yaml").write_text("forceall: true\n")
    assert jobs(run([*WORDS, "--dry-run"], home)) == {}


def test_an_unusable_cache_folder_is_named(blank):
    (blank / "cache").touch()
    output = run(WORDS, blank, fails=True, env=os.environ | {"XDG_CACHE_HOME": str(blank / "cache")})
    assert "Set XDG_CACHE_HOME" in output


def test_a_fit_that_leaves_the_config_takes_its_own_files_with_it(home):
    study = (home / CONFIG).read_text()
    (home / CONFIG).write_text(study + "fits: {planes: {file: examples/aircraft.csv}}\n")
    fitted = home / "out/results/fits/planes"
    assert jobs(run(command(), home)) == {"fit_planes": 1, "write_report": 1}
    assert (fitted / "report.json").exists()
    (fitted / "notes.txt").write_text("mine")
    (home / CONFIG).write_text(study)
    assert jobs(run(command(), home)) == {"write_report": 1}
    assert [path.name for path in fitted.iterdir()] == ["notes.txt"]
