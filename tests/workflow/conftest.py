import os
import shutil

import pytest
from filelock import FileLock
from workflow.running import command, run


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A folder whose out/ holds the tiny study, run once for all test processes. Never write to it."""
    root = tmp_path_factory.getbasetemp()
    folder = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "tiny-study"
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "out/results/report.html").exists():
            run(command(), folder)
    return folder


@pytest.fixture
def out(finished, tmp_path):
    """A copy of the finished study, at tmp_path/out."""
    return shutil.copytree(finished / "out", tmp_path / "out")
