"""Shards give back what the process drew, whatever has happened to their files."""

import numpy as np
import pytest

import buffetlab as bl
from buffetlab.engine.scenario import BLOCK, Scenario
from buffetlab.study.shards import Shard, load, specimen


@bl.process(specimen=lambda n, rng, p: {"path": rng.random((2, 2))})
def coins(n, replicates, rng, p):
    return {"H/n": rng.random((replicates, len(n))) < p, "file": rng.integers(9, size=replicates, dtype="i1")}


SCENARIO = Scenario("a/b", coins, (1, 2), 1, BLOCK + 3, grid={"p": [0.5, 1]})


@pytest.fixture
def shards(tmp_path):
    shards = [Shard(tmp_path, 0, BLOCK), Shard(tmp_path, BLOCK, 3)]
    for shard in shards:
        shard.simulate(SCENARIO)
    return shards


def test_shards_join_in_order_and_numpy_reads_them(shards):
    for case in SCENARIO.cases:
        drawn = SCENARIO.draw(case, 0, BLOCK + 3), SCENARIO.specimen(case)
        np.testing.assert_equal(
            (load(SCENARIO, shards, case, 0, BLOCK + 3), specimen(shards, case)), drawn, strict=False
        )
    with np.load(shards[1].path) as archive:
        assert archive["a/b[p=1]/H/n"].tolist() == [[True, True]] * 3
        assert not [name for name in archive if "path" in name]


def test_a_later_look_is_drawn_once_for_its_own_case(shards, tmp_path):
    case, first = "a/b[p=0.5]", BLOCK + 3
    np.testing.assert_equal(load(SCENARIO, shards, case, first, 50), SCENARIO.draw(case, first, 50))
    (kept,) = tmp_path.glob("*/*.npz")
    written = kept.stat().st_mtime_ns
    load(SCENARIO, shards, case, first, 50)
    assert kept.stat().st_mtime_ns == written
    with np.load(kept) as archive:
        assert sorted(archive) == [f"{case}/H/n", f"{case}/file"]


def test_a_sound_shard_is_left_and_any_damage_is_mended(shards, capsys):
    shard = shards[1]
    whole = shard.path.read_bytes()
    shard.mend(SCENARIO)
    assert not capsys.readouterr().err
    damaged = [shards[0].path.read_bytes()]
    for place in range(0, len(whole), 7):
        flipped = bytearray(whole)
        flipped[place] ^= 1 << place % 8
        damaged += [flipped, whole[:place]]
    for content in damaged:
        shard.path.write_bytes(content)
        shard.mend(SCENARIO)
        assert shard.path.read_bytes() == whole
    assert capsys.readouterr().err.count("is damaged") == len(damaged)
