"""Kills, damage, a full disk and a second run: the tables come out right, or not at all."""

import os
import resource
import signal
import subprocess
import time

from workflow.running import command, contents, jobs, run, shards, tables


def test_a_second_run_is_refused_and_a_killed_one_resumes(finished, tmp_path):
    # Other cores and shards than the finished study had, so equal tables also show that neither matters.
    words, out = command("tables", "shard_size=1300", cores=1), tmp_path / "out"
    first = subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.DEVNULL, start_new_session=True)
    try:
        while len(shards(out)) < 2:
            assert first.poll() is None
            time.sleep(0.02)
        os.killpg(first.pid, signal.SIGSTOP)
        refusal = run(words, tmp_path, fails=True)
    finally:
        os.killpg(first.pid, signal.SIGKILL)
        first.wait()
    assert "another run is writing" in refusal
    assert "Traceback" not in refusal
    assert not (out / "results").exists()

    kept = {path: path.stat().st_mtime_ns for path in shards(out)}
    half_written = shards(out)[0].with_name(".partial-1-0+1300.npz")
    half_written.touch()
    assert jobs(run(words, tmp_path))["simulate"] == 6 - len(kept) > 0
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert not half_written.exists()
    assert tables(out) == tables(finished / "out")


def test_a_truncated_shard_and_a_tampered_table_are_made_again(finished, out):
    shard = shards(out)[0]
    whole = shard.read_bytes()
    shard.write_bytes(whole[: len(whole) // 2])
    (out / "results/verdicts.csv").write_text("tampered\n")
    assert "is damaged; simulating it again" in run(command("tables"), out.parent)
    assert shard.read_bytes() == whole
    assert tables(out) == tables(finished / "out")


def test_a_failed_write_is_named_and_spoils_nothing(finished, out):
    shard = max(shards(out), key=lambda path: path.stat().st_size)
    room = shard.stat().st_size - 1
    shard.unlink()

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    words = command("tables", "--forcerun", "judge")
    output = run(words, out.parent, fails=True, preexec_fn=fill_disk)
    assert "Error: [Errno 27] File too large" in output
    assert "Traceback" not in output
    assert not shard.exists()
    assert not list(out.rglob(".partial-*"))
    assert contents(out / "results") == contents(finished / "out/results")

    assert jobs(run(words, out.parent))["simulate"] == 1
    assert tables(out) == tables(finished / "out")
