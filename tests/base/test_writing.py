"""What an earlier run wrote may be replaced, and nothing else."""

import csv
import io
import json
import shutil

import pandas as pd
import pytest

from buffetlab.base.errors import InputError
from buffetlab.base.writing import Outputs, csv_text, write_text


def write(outputs, text, *names, **options):
    with outputs.writing(**options) as scratch:
        for name in names:
            write_text(scratch / name, text)


def contents(folder, pattern="[!.]*"):
    files = [path for path in folder.rglob(pattern) if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_rerun_replaces_its_files_and_removes_those_it_no_longer_makes(tmp_path):
    write(Outputs(tmp_path, "fit"), "old", "a", "gone/deep/b", "shared/c", "edited")
    write(Outputs(tmp_path, "mixture"), "other", "m")
    (tmp_path / "shared/mine").write_text("mine")
    (tmp_path / "edited").write_text("mine")
    write(Outputs(tmp_path, "fit"), "new", "a")
    assert contents(tmp_path) == {"a": "new", "m": "other", "shared/mine": "mine", "edited": "mine"}
    assert not (tmp_path / "gone").exists()


def test_a_partial_write_removes_nothing(tmp_path):
    write(Outputs(tmp_path, "fit"), "old", "a", "b")
    write(Outputs(tmp_path, "fit"), "new", "a", complete=False)
    assert contents(tmp_path) == {"a": "new", "b": "old"}


def test_files_of_the_users_are_all_named_and_nothing_changes(tmp_path):
    write(Outputs(tmp_path, "fit"), "old", "a", "edited")
    for name in ("edited", "own"):
        (tmp_path / name).write_text("mine")
    before = contents(tmp_path, "*")
    with pytest.raises(InputError, match=r"edited, .*own would be lost.*--force"):
        write(Outputs(tmp_path, "fit"), "new", "a", "edited", "own")
    assert contents(tmp_path, "*") == before
    write(Outputs(tmp_path, "fit", force=True), "new", "a", "edited", "own")
    assert set(contents(tmp_path).values()) == {"new"}


def test_force_never_costs_an_input_a_folder_or_a_links_target(tmp_path):
    write(Outputs(tmp_path, "fit"), "old", "input")
    (tmp_path / "folder").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "input")
    with pytest.raises(InputError, match="link would be lost"):
        Outputs(tmp_path, "fit").check(["link"])
    forced = Outputs(tmp_path, "fit", force=True, inputs=[tmp_path / "input"])
    for name, cause in [("input", "input file"), ("folder", "ordinary"), ("input/a", "not a folder")]:
        with pytest.raises(InputError, match=cause):
            forced.check([name])
    write(forced, "new", "a")
    assert (tmp_path / "input").read_text() == "old"


def test_a_check_makes_no_folder(tmp_path):
    Outputs(tmp_path / "new", "verify").check(["results/a"])
    assert not list(tmp_path.iterdir())


def test_a_killed_run_resumes_and_what_the_user_wrote_since_is_theirs(tmp_path):
    outputs, names = Outputs(tmp_path, "verify"), ["a", "edited", "never"]
    with outputs.recording(names):
        for name in ("a", "edited", "unlisted"):
            write_text(tmp_path / name, "ours")
    with (tmp_path / ".buffetlab-verify.journal").open("a") as journal:
        journal.write('\n{"files": {"cut short')
    for name in ("edited", "never"):
        (tmp_path / name).write_text("mine")
        with outputs.recording(names), pytest.raises(InputError, match=f"{name} would be lost"):
            write_text(tmp_path / name, "ours")
    with outputs.recording(names):
        write_text(tmp_path / "a", "ours again")
    outputs.finish([])
    assert contents(tmp_path) == {"edited": "mine", "never": "mine", "unlisted": "ours"}


def test_a_run_that_dies_while_it_moves_files_leaves_all_on_record(tmp_path, monkeypatch):
    outputs, copy = Outputs(tmp_path, "fit"), shutil.copyfile
    write(outputs, "old", "a", "b")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            shutil, "copyfile", lambda source, to: copy(source, to) if source.name == "a" else 1 / 0
        )
        write(outputs, "new", "a", "b")
    assert contents(tmp_path) == {"a": "new", "b": "old"}
    write(outputs, "newer", "a", "b")
    assert contents(tmp_path) == {"a": "newer", "b": "newer"}


@pytest.mark.parametrize("record", ["{", "[]", json.dumps({"files": {"../mine": ["claimed"]}})])
def test_a_damaged_record_costs_no_file(tmp_path, record):
    write_text(tmp_path / "out/.buffetlab-fit.json", record)
    write_text(tmp_path / "mine", "mine")
    write(Outputs(tmp_path / "out", "fit"), "new", "a")
    assert contents(tmp_path) == {"mine": "mine", "out/a": "new"}


def test_text_in_a_csv_is_never_a_formula():
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "a\r=1", "-1.5e3", "-", "oak", None]
    table = pd.DataFrame({"=head": cells, "x": -1.5, "kind": pd.Categorical(["=k"] * len(cells))})
    head, *rows = csv.reader(io.StringIO(csv_text(table), newline=""))
    assert head == ["'=head", "x", "kind"]
    assert [row[0] for row in rows] == [*(f"'{cell}" for cell in cells[:5]), "a\n=1", *cells[6:9], ""]
    assert {tuple(row[1:]) for row in rows} == {("-1.5", "'=k")}
    assert table.iloc[0, 0] == "=1+1"
