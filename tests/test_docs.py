"""The examples in the README, the docs and the docstrings run as written, and their links lead somewhere."""

import doctest
import re
import shlex
import shutil
import sys
from importlib import import_module
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from studies import statements, tables_of

from buffetlab.base.fingerprints import PACKAGE
from buffetlab.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / name for name in ("README.md", "CONTRIBUTING.md", "examples/README.md")]
PAGES += sorted((ROOT / "docs").glob("*.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def pages_with(language):
    chosen = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def beside_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pages_with("python")
def test_python_examples_run(page, beside_examples):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    assert len(names) > 1


@pytest.mark.parametrize(
    "module",
    [
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        for path in sorted(PACKAGE.rglob("*.py"))
        if ">>>" in path.read_text(encoding="utf-8")
    ],
)
def test_docstrings_print_what_they_show(module, beside_examples):
    results = doctest.testmod(import_module(module))
    assert results.attempted and not results.failed and not results.skipped


@pages_with("sh")
def test_commands_run(page, beside_examples):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if line.startswith("buffetlab "):
            result = CliRunner().invoke(main, shlex.split(line, comments=True)[1:])
            assert result.exit_code == 0, f"{line}\n{result.output}"


def test_the_worked_scenario_gets_its_verdicts():
    config = yaml.safe_load(blocks(ROOT / "docs" / "study.md", "yaml")[0])
    assert set(statements(tables_of(config)).verdict) == {"supported"}


def test_a_config_finds_the_worked_theorem_in_its_module(tmp_path, monkeypatch):
    page = ROOT / "docs" / "theorems.md"
    (tmp_path / "mine.py").write_text(blocks(page, "python")[0].split("\nresult = ")[0], encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    assert statements(tables_of(yaml.safe_load(blocks(page, "yaml")[0]))).verdict.tolist() == ["supported"]


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            if not target.exists():
                broken.append((page.name, file))
            elif anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
                if anchor not in {re.sub(r"[^\w\- ]", "", h.lower()).replace(" ", "-") for h in headings}:
                    broken.append((page.name, file, anchor))
    assert not broken
