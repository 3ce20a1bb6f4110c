"""Imports run one way, and what is tested never imports what it is tested against."""

import re
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

import buffetlab as bl
from buffetlab.base.fingerprints import HOME, PACKAGE, imported_files

LAYERS = [
    "commands",
    "pipeline",
    "papers",
    "verification.py",
    "report",
    "study",
    "claims",
    "evidence",
    "summaries inference",
    "ibp kingman",
    "theory",
]
ENGINE = ("verification.py", "report", "study", "claims", "evidence")
MODELS = ("papers", "summaries", "inference", "ibp", "kingman", "theory")
# But for the Greek alphabet as a range, and the name that statsmodels gives to Clopper-Pearson bounds.
MODEL_WORDS = (
    r"(?<!\[)α|β|alpha|(?<!RISK, .)\bbeta\b|weights|"
    r"dish|customer|buffet(?!lab)|\bibp\b|kingman|pitman|\bsticks?\b|berti"
)
IMPORTS = {path: imported_files(path) - {path} for path in PACKAGE.rglob("*.py")}
# The exact moments need these, and nothing else of the samplers.
LAWS = {PACKAGE / "ibp" / name for name in ("__init__.py", "weights.py", "transforms.py")}


def area(path):
    return path.relative_to(PACKAGE).parts[0]


def depth(path):
    if area(path) in ("cli.py", "__init__.py"):
        return -1
    return next((k for k, names in enumerate(LAYERS) if area(path) in names.split()), len(LAYERS))


def test_no_import_runs_upwards():
    assert not [(a, b) for a, needs in IMPORTS.items() for b in needs - LAWS if depth(b) < depth(a)]


def test_the_laws_of_the_weights_bring_no_sampler_with_them():
    assert not [b for a in LAWS for b in IMPORTS[a] - LAWS if depth(b) < len(LAYERS)]


def test_samplers_import_no_theory():
    samplers = [path for path in IMPORTS if area(path) in ("ibp", "kingman")]
    assert samplers
    assert not [(a, b) for a in samplers for b in IMPORTS[a] if area(b) in ("theory", "evidence")]


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import buffetlab as bl; dir(bl); bl.InputError", {"numpy"}),
        ("import buffetlab.pipeline.simulating", {"pandas", "scipy", "buffetlab.claims"}),
        ("import buffetlab.pipeline.publishing", {"matplotlib", "numba"}),
        ("from buffetlab.pipeline.planning import make_plan; make_plan({})", {"matplotlib", "statsmodels"}),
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


def test_the_engine_imports_no_model():
    assert not [
        (a, b) for a, needs in IMPORTS.items() for b in needs if area(a) in ENGINE and area(b) in MODELS
    ]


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
