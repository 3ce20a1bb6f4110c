"""`make` says what is missing in one sentence, and every route names the same Python and the same pins."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from study.running import CHECKOUT


def text_of(name):
    return (CHECKOUT / name).read_text(encoding="utf-8")


@pytest.fixture
def refusal(tmp_path):
    (tmp_path / "workflow").mkdir()
    for name in ("Makefile", "requirements.txt", ".python-version", "workflow/prerequisites.py"):
        shutil.copy(CHECKOUT / name, tmp_path / name)

    def refusal(**environment):
        words = ["make", "--silent", "setup", f"PYTHON={sys.executable}"]
        env = {"PATH": os.environ["PATH"]} | environment
        done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode and not (tmp_path / ".venv/bin").exists()
        sentence, _makes_own = done.stderr.splitlines()
        return sentence

    return refusal


def test_a_missing_compiler_is_named(refusal):
    assert "needs a C compiler, and no-such-cc was not found: install gcc" in refusal(CC="no-such-cc -O2")


def test_too_old_a_python_is_named(refusal, tmp_path):
    (tmp_path / ".python-version").write_text("3.100\n")
    assert refusal().startswith("Python 3.100 is needed")


def test_the_environment_of_another_python_is_refused_and_kept(refusal, tmp_path):
    (tmp_path / ".venv/lib/python3.11").mkdir(parents=True)
    assert "remove that folder" in refusal()
    assert (tmp_path / ".venv/lib/python3.11").is_dir()


def test_every_route_asks_for_the_same_python():
    wanted = text_of(".python-version").strip()
    assert tomllib.loads(text_of("pyproject.toml"))["project"]["requires-python"] == f">={wanted}"
    assert f"python={wanted}" in yaml.safe_load(text_of("environment.yml"))["dependencies"]


def test_every_requirement_has_a_pin_that_meets_it():
    pins = dict(re.findall(r"^(\S+)==(\S+)$", text_of("requirements.txt"), re.M))
    file = tomllib.loads(text_of("pyproject.toml"))
    project = file["project"]
    lists = (
        project["dependencies"],
        *project["optional-dependencies"].values(),
        *file["dependency-groups"].values(),
    )
    required = [Requirement(line) for lines in lists for line in lines if not line.startswith("buffetlab")]
    assert not [each for each in required if pins[each.name] not in each.specifier]
