"""Kills, damage, a full disk and a second run: the tables come out right, or not at all."""

import os
import resource
import signal
import subprocess
import time

from study.running import CONFIG, VERIFY, command, contents, edit, jobs, run, shards, tables


def started(words, folder, until):
    """The command in a process group of its own, with Ctrl-C working even if pytest ignores it."""
    process = subprocess.Popen(
        words,
        cwd=folder,
        text=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not until():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    return process


def test_a_second_run_is_refused_and_a_killed_one_resumes(finished, blank):
    # Other cores and shards than the finished study had, so equal tables also show that neither matters.
    words, out = command("tables", "shard_size=1600", cores=1), blank / "out"
    first = started(words, blank, until=lambda: len(shards(out)) >= 1)
    try:
        os.killpg(first.pid, signal.SIGSTOP)
        assert "another run is writing" in run(words, blank, fails=True)
    finally:
        os.killpg(first.pid, signal.SIGKILL)
        first.communicate()
    assert not (out / "results").exists()

    kept = {path: path.stat().st_mtime_ns for path in shards(out)}
    half_written = shards(out)[0].with_name(".partial-1-0+2000.npz")
    half_written.touch()
    assert jobs(run(words, blank))["simulate"] == 2 - len(kept) > 0
    assert [path.stem for path in shards(out)] == ["0+1000", "0+2000"]
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert not half_written.exists()
    assert tables(out) == tables(finished / "out")


def test_a_table_edited_after_a_kill_is_not_replaced(home):
    words, out = [*VERIFY, "--config", CONFIG, "--out", "out"], home / "out"
    (out / "results/verdicts.csv").unlink()
    process = started(words, home, until=(out / "results/verdicts.csv").exists)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert "draw" in jobs(run([*words, "--dry-run"], home))
    (out / "results/verdicts.csv").write_text("my remarks")
    assert "results/verdicts.csv would be lost" in run(words, home, fails=True)


def test_ctrl_c_while_the_tables_are_rewritten_keeps_the_old_ones(finished, home):
    words = [*VERIFY, "--config", CONFIG, "--out", "out", "--force"]
    backup = home / "out/.snakemake/backups/results/required_n.csv"
    process = started(words, home, until=backup.exists)
    os.killpg(process.pid, signal.SIGINT)
    said = process.communicate(timeout=120)[1]
    assert process.returncode != 0
    assert tables(home / "out") == tables(finished / "out"), said


def test_a_truncated_shard_is_made_again(finished, home):
    shard = shards(home / "out")[0]
    whole = shard.read_bytes()
    shard.write_bytes(whole[: len(whole) // 2])
    assert "is damaged; simulating it again" in run(command("tables"), home)
    assert shard.read_bytes() == whole
    assert tables(home / "out") == tables(finished / "out")


def test_a_failed_write_is_named_and_spoils_nothing(finished, home):
    out = home / "out"
    shard = max(shards(out), key=lambda path: path.stat().st_size)
    room = shard.stat().st_size - 1

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    words = command("tables", "--forcerun", str(shard.relative_to(home)))
    assert "Error: [Errno 27] File too large" in run(words, home, fails=True, preexec_fn=fill_disk)
    assert not shard.exists()
    assert not list(out.rglob(".partial-*"))
    assert contents(out / "results") == contents(finished / "out/results")


def test_code_edited_during_a_run_is_not_filed_under_the_old_key(blank):
    # The trial comes after the plan is made, and before the first job.
    tamper = "    with open(__file__, 'a') as source:\n        source.write('#')\n    return"
    edit(blank / "tiny/coins/gaps.py", "    return", tamper)
    assert "changed mid-run" in run(command("tables", cores=1), blank, fails=True)
    assert not shards(blank / "out")


def test_a_failed_figure_leaves_the_old_ones(finished, home):
    with (home / "tiny/statements.py").open("a") as source:
        source.write(
            "BROKEN = bl.Plot('heads-exact', ['heads-exact'], '', lambda r: r.verdicts, lambda d: 1 / 0)"
        )
    output = run(command("out/figures/heads-exact.png", "--allowed-rules", "draw"), home, fails=True)
    assert "the figure 'heads-exact' failed: ZeroDivisionError" in output
    assert contents(home / "out/figures") == contents(finished / "out/figures")
