"""Whatever a user's code loads or reads, a change to it reruns the job; and nothing else does."""

import py_compile
import shutil

import pytest
from study.running import JUDGING, VERIFY, jobs, run

# It has the name of a standard module.
PROCESS = """
import contextlib, importlib, pathlib, pkgutil, sqlite3, subprocess, sys, tempfile, time
from concurrent.futures import ThreadPoolExecutor
import numpy as np

sys.path.append("../elsewhere")
import far, compiled

def heads(n, replicates, rng):
    parts = [far.P, compiled.P, importlib.import_module("com" + "puted").P, np.loadtxt("data/p.txt")]
    parts += [float(path.read_text()) for path in pathlib.Path("parts").glob("*.txt")]
    parts.append(float(subprocess.check_output(["cat", "piped.txt"])))
    parts += ThreadPoolExecutor().map(np.loadtxt, ["".join(["thread", ".txt"]).lower()])
    parts.append(float(pkgutil.get_data("package", "DATA.TXT".lower())))
    parts.append(float(settings := pathlib.Path("settings.txt").read_text()))
    pathlib.Path("settings.txt").write_text(settings)
    # What follows is the job's own output, and must not rerun it.
    subprocess.run(["sh", "-c", 'date +%N > "$0"', "program.out"])
    pathlib.Path("program.out").read_text()
    pathlib.Path("kept", str(time.time_ns())).mkdir(parents=True)
    with contextlib.closing(sqlite3.connect("log.db")) as database:
        database.execute(f"create table t{time.time_ns()} (x)")
    parts.append(0.1 * pathlib.Path("optional.txt").exists())
    with tempfile.NamedTemporaryFile() as scratch, open("log.txt", "a") as log:
        print(scratch.name, pathlib.Path(scratch.name).read_text(), file=log)
    return {"H": rng.binomial(n, sum(parts), (replicates, len(n)))}
"""
CLAIMS = """
import pathlib
import matplotlib.figure
from scipy import stats
import buffetlab as bl

def chance():
    return float(pathlib.Path("stated.txt").read_text())

EXACT = bl.has_law("heads", lambda s: s["H"], lambda n: stats.binom(n, chance()))

def draw(data):
    figure = matplotlib.figure.Figure()
    figure.subplots().set_title(open("TITLE.TXT".lower()).read())
    return figure

PLOT = bl.Plot("heads", ["heads"], "A caption.", lambda results: results.verdicts, draw)
"""
STUDY = """
figures: {formats: [png], dpi: 50}
scenarios:
  coin: {simulate: "colorsys:heads", claims: ["stated:EXACT"], n: [100]}
"""
FILES = {
    "study/study.yaml": STUDY,
    "study/colorsys.py": PROCESS,
    "study/stated.py": CLAIMS,
    "study/computed.py": "P = 0.1",
    "elsewhere/far.py": "P = 0.1",
    "study/data/p.txt": "0.1",
    "study/parts/a.txt": "0.05",
    "study/piped.txt": "0.05",
    "study/thread.txt": "0",
    "study/package/__init__.py": "",
    "study/package/data.txt": "0",
    "study/settings.txt": "0",
    "study/stated.txt": "0.5",
    "study/title.txt": "Heads",
}
WORDS = [*VERIFY, "--config", "study/study.yaml", "--out", "study/out"]
EVERYTHING = {"simulate": 1, "measure": 1, **JUDGING}


def compile_to(folder, source):
    (folder / "source").write_text(source)
    py_compile.compile(folder / "source", folder / "study/compiled.pyc", "compiled.py")


@pytest.fixture(scope="module")
def passed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reads")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    compile_to(folder, "P = 0.1")
    assert "The study passed" in run(WORDS, folder)
    return folder


@pytest.fixture
def moved(passed, tmp_path):
    return shutil.copytree(passed, tmp_path / "moved")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("study/colorsys.py", EVERYTHING),
        ("study/computed.py", EVERYTHING),
        ("elsewhere/far.py", EVERYTHING),
        ("study/data/p.txt", EVERYTHING),
        ("study/parts/new.txt", EVERYTHING),
        ("study/piped.txt", EVERYTHING),
        ("study/optional.txt", EVERYTHING),
        ("study/thread.txt", EVERYTHING),
        ("study/package/data.txt", EVERYTHING),
        ("study/settings.txt", EVERYTHING),
        ("study/stated.txt", {"measure": 1, **JUDGING}),
        ("study/title.txt", {"draw": 1, "write_report": 1}),
        ("study/notes.txt", {}),
    ],
)
def test_a_change_reruns_the_jobs_that_read_it(moved, name, expected):
    with (moved / name).open("a") as file:
        file.write("\n")
    assert jobs(run([*WORDS, "--dry-run"], moved)) == expected


def test_a_compiled_module_that_changes_turns_the_verdict_even_with_the_shards_gone(moved):
    compile_to(moved, "P = 0.2")
    assert jobs(run([*WORDS, "--dry-run"], moved)) == EVERYTHING
    shutil.rmtree(moved / "study/out/work/shards")
    assert "1 contradicted" in run(WORDS, moved, fails=True)
    assert jobs(run([*WORDS, "--dry-run"], moved)) == {}
    assert len(list((moved / "study/out/work/measures").rglob("*.json"))) == 1
