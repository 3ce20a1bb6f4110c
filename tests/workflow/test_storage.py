"""Shards and published files under damage."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from buffetlab.errors import InputError
from buffetlab.study.folders import Folders
from buffetlab.study.ledger import Ledger
from buffetlab.study.shards import Samples, Shard


def counting(spec, first, count):
    index = np.arange(first, first + count)
    return {"L/n=10,100": np.array([index, 2 * index]).T, "file": index / 2}


@pytest.fixture
def shards(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "counting", SimpleNamespace(simulate=counting))
    shards = [Shard(tmp_path / f"{first}+3.npz", "counting", {}, first, 3) for first in (0, 3)]
    for shard in shards:
        shard.simulate()
    return shards


def assert_whole(samples):
    expected = counting({}, 0, 6)
    assert list(samples) == list(expected)
    for name, array in expected.items():
        np.testing.assert_array_equal(samples[name][:], array, strict=True)


def test_shards_join_in_order_and_numpy_reads_them(shards):
    assert_whole(Samples(shards))
    assert Samples(shards).get("absent") is None
    with np.load(shards[1].path) as archive:
        assert archive["file"].tolist() == [1.5, 2, 2.5]


def test_no_damaged_byte_and_no_truncation_gives_wrong_samples(shards):
    path = shards[0].path
    whole = path.read_bytes()
    for place in range(len(whole)):
        flipped = bytearray(whole)
        flipped[place] ^= 1 << place % 8
        for damaged in (flipped, whole[:place]):
            path.write_bytes(damaged)
            assert_whole(Samples(shards))


def test_a_shard_copied_over_another_is_simulated_again(shards, capsys):
    shards[1].path.write_bytes(shards[0].path.read_bytes())
    assert_whole(Samples(shards))
    assert "3+3.npz is damaged" in capsys.readouterr().err


def test_a_missing_shard_is_an_error(shards):
    shards[1].path.unlink()
    with pytest.raises(InputError, match="missing"):
        Samples(shards)


def publish(out, key, **tables):
    ledger = Ledger(Folders(out), "judge", key)
    with ledger.publishing() as draft:
        for name, text in tables.items():
            (draft.results / name).write_text(text)
    ledger.stamp.parent.mkdir(exist_ok=True)
    ledger.stamp.touch()
    return ledger


def contents(out):
    return {path.name: path.read_text() for path in (out / "results").iterdir()}


def test_a_failed_step_changes_nothing(tmp_path):
    ledger = publish(tmp_path, "1", a="old", b="old")
    with pytest.raises(OSError, match="full"), ledger.publishing() as draft:
        (draft.results / "a").write_text("new")
        raise OSError("full")
    assert contents(tmp_path) == {"a": "old", "b": "old"}


def test_a_step_removes_its_own_obsolete_files_only(tmp_path):
    publish(tmp_path, "1", kept="old", obsolete="old", annotated="old")
    (tmp_path / "results/annotated").write_text("mine")
    (tmp_path / "results/notes").write_text("mine")
    publish(tmp_path, "2", kept="new")
    assert contents(tmp_path) == {"kept": "new", "annotated": "mine", "notes": "mine"}


@pytest.mark.parametrize(
    ("change", "stands"),
    [
        (lambda out: (out / "results/a").touch(), True),
        (lambda out: (out / "results/a").write_text("tampered"), False),
        (lambda out: (out / "results/a").unlink(), False),
        (lambda out: (out / "work/steps/judge/ledger.json").write_text("{"), False),
        (lambda out: publish(out, "2", a="of another config"), False),
    ],
)
def test_a_stamp_stands_only_while_its_files_do(tmp_path, change, stands):
    ledger = publish(tmp_path, "1", a="old")
    change(tmp_path)
    ledger.revoke_if_stale()
    assert ledger.stamp.exists() == stands


def test_a_slice_crosses_shards(shards):
    assert Samples(shards)["file"][2:5].tolist() == [1, 1.5, 2]
