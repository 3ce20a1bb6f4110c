"""`verify` replaces only what an earlier run wrote, and takes nothing else from the caller's folder."""

import os
import resource

import pytest
from study.running import CONFIG, JUDGING, VERIFY, command, contents, jobs, run, tables

import buffetlab as bl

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


def test_saving_from_python_takes_nothing_of_the_studys_and_is_never_taken_for_it(home):
    claim, out = bl.has_moments("other", lambda s: s["U"], 0.5), home / "out"
    result = bl.verify(lambda n, replicates, rng: {"U": rng.random(replicates)}, claim, [1], 100, rng=1)
    before = contents(out / "figures")
    with pytest.raises(bl.InputError, match="would be lost"):
        result.save(out)
    result.save(out, force=True, formats=["png"], dpi=50)
    assert before.items() < contents(out / "figures").items()
    assert "would be lost" in run(WORDS, home, fails=True)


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
    assert "XDG_CACHE_HOME" in output


def test_an_out_folder_with_no_room_is_named(blank):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    assert "nothing can be written to out" in run(WORDS, blank, fails=True, preexec_fn=fill_disk)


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
