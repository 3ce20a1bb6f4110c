"""Which edits change a fingerprint."""

import os
import sys
from importlib import invalidate_caches

import pytest
from study.running import run

from buffetlab.base.fingerprints import PACKAGE, _release, dependencies, fingerprint, imported_files
from buffetlab.study.plan import CLAIMS, DRAWING, make_plan


@pytest.fixture
def changes(tmp_path, monkeypatch):
    """The files, of those given, whose edit changes the fingerprint of `module`."""

    def fresh(module):
        invalidate_caches()
        imported_files.cache_clear()
        _release.cache_clear()
        return fingerprint(module)

    def changes(module, files, folder="mine"):
        root = tmp_path / folder
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        monkeypatch.syspath_prepend(root)
        found = set()
        for name, text in files.items():
            before = fresh(module)
            (root / name).write_text(f"{text}\n# edited")
            found |= {name} if fresh(module) != before else set()
        return found

    return changes


def test_a_users_imports_are_followed_of_every_kind(changes):
    reached = {
        "pack/__init__.py": "",
        "pack/inner/__init__.py": "",
        "pack/inner/top.py": "from ..above import x\nfrom . import beside\ndef f(): import late, space.part",
        "pack/above.py": "import pack.inner.top\nlazy import idle\nlazy from .idler import x",
        "idle.py": "",
        "pack/idler.py": "",
        "pack/inner/beside.py": "if typing.TYPE_CHECKING: import typed\nelse: import run",
        "late.py": "import not_installed\nimport broken",
        "broken.py": "def (",
        "space/part.py": "",
        "run.py": "",
    }
    assert changes("pack.inner.top", reached | {"typed.py": "", "pack/unused.py": ""}) == reached.keys()


def test_an_installed_package_is_followed_only_if_the_config_names_it(changes):
    reached = {
        "named/__init__.py": "from named import helper\nimport library, single",
        "named/helper.py": "",
        "single.py": "",
        "library/__init__.py": "from library import inside",
    }
    assert changes("named", reached | {"library/inside.py": ""}, "site-packages") == reached.keys()


def test_a_librarys_version_counts(changes, tmp_path):
    changes("user", {"user.py": "import library", "library/__init__.py": ""}, "site-packages")
    before = fingerprint("user")
    (tmp_path / "site-packages/library-2.dist-info").mkdir()
    (tmp_path / "site-packages/library-2.dist-info/METADATA").write_text("Name: library\nVersion: 2\n")
    invalidate_caches()
    _release.cache_clear()
    assert fingerprint("user") != before


@pytest.mark.parametrize(
    "text",
    [
        "import buffetlab as lab\nlab.WeightedIBP(1, 0, 1)",
        "import buffetlab\nbuffetlab.WeightedIBP",
        "from buffetlab import WeightedIBP",
        "lazy from buffetlab import WeightedIBP",
    ],
)
def test_a_public_name_leads_to_its_module_alone(tmp_path, text):
    (tmp_path / "user.py").write_text(text)
    assert imported_files(tmp_path / "user.py") == {PACKAGE / "models/ibp/model.py"}


def test_an_edited_helper_in_another_file_is_compiled_again(clone, tmp_path):
    package = clone / "src/buffetlab"
    header = "from buffetlab.numerics.compiled import kernel\n"
    (package / "outer.py").write_text(
        f"{header}from buffetlab.inner import helper\n@kernel\ndef caller(): return helper()\n"
    )
    env = os.environ | {"PYTHONPATH": str(clone / "src"), "NUMBA_CACHE_DIR": str(tmp_path / "compiled")}
    call = [sys.executable, "-B", "-c", "from buffetlab.outer import caller; print(caller())"]
    for value in (1, 2):
        (package / "inner.py").write_text(f"{header}@kernel\ndef helper(): return {value}\n")
        assert run(call, tmp_path, env=env) == f"{value}\n"
    assert list((tmp_path / "compiled").rglob("outer.caller*.nbc"))


def test_no_paper_simulates_with_a_claim_or_measures_with_a_plot():
    def names_behind(part):
        codes = [getattr(work, part) for work in make_plan({}).scenarios.values()]
        files = set()
        for code in set(codes):
            files |= dependencies(*code.modules, without=DRAWING + CLAIMS * code.simulates)[0]
        return {name for path in files for name in path.relative_to(PACKAGE).parts}

    drawing = {"figures", "figures.py", "plots", "plots.py", "report"}
    simulating, measuring = names_behind("sampling_code"), names_behind("measuring_code")
    assert {"ibp", "kingman", "scenario.py"} <= simulating
    assert not simulating & {"claims", "claims.py", "measures.py", "measuring.py", *drawing}
    assert {"measures.py", "rule.py", "checks.py"} <= measuring
    assert not measuring & {"judging.py", *drawing}
