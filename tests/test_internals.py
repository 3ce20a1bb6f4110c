"""Each thing that we take from numba's or Snakemake's internals. Run these before raising either bound."""

import json
import re
import tomllib

import numba
import numpy as np
import pytest
from packaging.requirements import Requirement
from study.running import CHECKOUT, command, run

from buffetlab.base.fingerprints import PACKAGE
lazy from buffetlab.numerics import draws
lazy from buffetlab.numerics.compiled import caching_in, reference_counts, standard_gamma

PROBE = """
import json
from buffetlab.study.snakemake_internals import Invocation

invocation = Invocation(workflow)
invocation.limit("seats", 1)

def answer(name):
    try:
        return getattr(invocation, name)()
    except Exception as error:
        return repr(error)

onstart:
    with open("answers.json", "w") as file:
        json.dump({name: answer(name) for name in dir(Invocation) if name[0] != "_"}, file, default=str)

rule all:
    input: "a.txt", "b.txt", "done.txt"

rule sit:
    output: "{name}.txt"
    resources: seats=1
    shell: "mkdir seat; sleep 0.3; rmdir seat; touch {output}"
"""


def moved(what):
    return f"{what} has moved. Mend the module of internals, then raise the bound in pyproject.toml"


def test_both_libraries_have_an_upper_bound():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    required = map(Requirement, project["dependencies"] + project["optional-dependencies"]["workflow"])
    bounded = {each.name for each in required if "<" in str(each.specifier)}
    assert bounded == {"numba", "snakemake"}


def test_no_other_module_reaches_into_them():
    inside = {
        "compiled.py": r"numba\.(np|core|config)\b|_nrt\b",
        "snakemake_internals.py": r"\bworkflow\.(?!basedir\b)\w",
    }
    files = [*PACKAGE.rglob("*.py"), *CHECKOUT.glob("workflow/rules/*.smk"), CHECKOUT / "Snakefile"]
    for module, pattern in inside.items():
        assert [path.name for path in files if re.search(pattern, path.read_text("utf-8"))] == [module]


def test_numba_runs_numpys_algorithms_on_our_bits():
    rng = draws.compiled_stream(np.random.SeedSequence(1))
    bits = np.random.SFC64()
    bits.state = bits.state | {"state": {"state": np.array(rng.item()[:4], np.uint64)}}
    try:
        ours = standard_gamma(rng, 2.0)
    except numba.TypingError:
        pytest.fail(moved("numba.np.random's next_uint64 or next_double"))
    assert ours == pytest.approx(np.random.Generator(bits).standard_gamma(2.0)), moved("numba's gamma")


@pytest.mark.parametrize("kept", [True, False])
def test_numba_counts_references_only_if_told_to(kept):
    compiled = numba.njit(**reference_counts(kept))(lambda values: values[1:].sum())
    assert compiled(np.ones(3)) == 2
    (code,) = compiled.inspect_llvm().values()
    assert ("NRT_adapt_ndarray_from_python" in code) == kept, moved("numba's option _nrt")


def one():
    return 1


def test_numba_caches_in_the_folder_that_was_set_when_it_decorated(tmp_path):
    before = numba.config.CACHE_DIR
    with caching_in(tmp_path):
        compiled = numba.njit(cache=True)(one)
    assert (compiled(), numba.config.CACHE_DIR) == (1, before)
    assert list(tmp_path.rglob("*.nbc")), moved("numba.config.CACHE_DIR")


def test_snakemake_says_how_it_was_started_and_keeps_to_a_limit(tmp_path):
    (tmp_path / "Snakefile").write_text(PROBE)
    (tmp_path / "study.yaml").write_text("from_file: 1")
    (tmp_path / "done.txt").touch()
    # Two jobs that took the seat at once would fail.
    run(command("seed=2", config="study.yaml", out=None, checkout=tmp_path), tmp_path)
    answers = json.loads((tmp_path / "answers.json").read_text())
    answers["pending_jobs"] = sorted(answers["pending_jobs"], key=str)
    expected = {
        "is_main": True,
        "is_local": True,
        "cores": 2,
        "config_files": [str(tmp_path / "study.yaml")],
        "settings": {"seed": 2},
        "pending_jobs": [["all", {}], ["sit", {"name": "a"}], ["sit", {"name": "b"}]],
    }
    for name, value in expected.items():
        assert answers[name] == value, moved(f"What Invocation.{name} reads of Snakemake")
