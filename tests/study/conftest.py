import os
import shutil

import pytest
from filelock import FileLock
from study.running import CHECKOUT, TINY, command, run


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A folder with tiny/ and its study in out/, run once for all test processes. Never write to it."""
    root = tmp_path_factory.getbasetemp()
    folder = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "tiny-study"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "out/results/report.html").exists():
            shutil.copytree(TINY, folder / "tiny", dirs_exist_ok=True)
            run(command(), folder)
    return folder


@pytest.fixture
def home(finished, tmp_path):
    """A copy of that folder, to run in."""
    return shutil.copytree(finished, tmp_path / "home")


@pytest.fixture
def blank(tmp_path):
    """A folder with tiny/, in which nothing has run."""
    return shutil.copytree(TINY, tmp_path / "blank/tiny").parent


@pytest.fixture
def clone(tmp_path):
    clone = tmp_path / "clone"
    for name in ("src", "workflow", "profiles", "config", "examples"):
        shutil.copytree(CHECKOUT / name, clone / name)
    shutil.copy(CHECKOUT / "Snakefile", clone)
    return clone
