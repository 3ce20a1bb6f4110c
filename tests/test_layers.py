"""What import-linter cannot see of the layout: cycles, lazy imports, words and signatures."""

import ast
import inspect
import re
import subprocess
import sys
from annotationlib import Format
from graphlib import TopologicalSorter

import pytest

import buffetlab as bl
from buffetlab.base.fingerprints import HOME, PACKAGE, imported_files

ENGINE = ("engine", "report", "study")
# But for the Greek alphabet as a range, and the name that statsmodels gives to Clopper-Pearson bounds.
MODEL_WORDS = (
    r"(?<!\[)α|β|alpha|(?<!RISK, .)\bbeta\b|weights|"
    r"dish|customer|buffet(?!lab)|\bibp\b|kingman|pitman|\bsticks?\b|berti"
)
IMPORTS = {path: imported_files(path) - {path} for path in PACKAGE.rglob("*.py")}


def area(path):
    return path.relative_to(PACKAGE).parts[0]


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import buffetlab as bl; dir(bl); bl.InputError", {"numpy"}),
        ("import buffetlab.study.jobs", {"pandas", "scipy", "numba", "buffetlab.engine.claims"}),
        ("import buffetlab.report.pages", {"matplotlib", "numba"}),
        ("from buffetlab.study.plan import make_plan; make_plan({})", {"matplotlib", "statsmodels"}),
    ],
)
def test_what_is_imported_lazily_stays_unloaded(code, unwanted):
    """A dataclass or a default argument that names a lazy import loads it at once."""
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    assert not unwanted & set(subprocess.check_output(command, text=True).split())


def test_every_public_name_loads():
    assert [getattr(bl, name).__name__ for name in bl.__all__] == bl.__all__


def test_there_is_no_cycle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(IMPORTS)


def test_the_engine_names_no_model_in_code_schema_or_template():
    files = [path for path in PACKAGE.rglob("*") if area(path) in ENGINE] + list(
        (HOME / "workflow").rglob("*")
    )
    texts = {
        path: path.read_text("utf-8") for path in files if path.suffix in (".py", ".html", ".smk", ".yaml")
    }
    assert len(texts) > 30
    assert not [
        (path.name, word) for path, text in texts.items() for word in re.findall(MODEL_WORDS, text, re.I)
    ]


def test_no_module_lies_loose_and_each_opens_with_an_overview():
    assert [path.name for path in PACKAGE.glob("*.py")] == ["__init__.py"]
    assert not [path for path in IMPORTS if not ast.get_docstring(ast.parse(path.read_bytes()))]


@pytest.mark.parametrize(
    "name",
    [
        "read_incidence",
        "fit",
        "all_of",
        "converges_in_law",
        "converges_to",
        "covers",
        "has_law",
        "has_moments",
    ],
)
def test_a_public_signature_says_what_it_takes(name):
    signature = inspect.signature(getattr(bl, name), annotation_format=Format.STRING)
    for parameter in signature.parameters.values():
        assert not re.search(r"\bAny\b", parameter.annotation)
        assert parameter.kind is not parameter.VAR_KEYWORD or parameter.annotation.startswith("Unpack[")
