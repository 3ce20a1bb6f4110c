"""A study as the rules and jobs see it: which files it makes, and the keys that say when to make them again.

Making a plan writes nothing, so a dry run changes no file. A plan is plain data, which a job loads without
the config or a claim.
"""

import hashlib
import json
import math
import os
import pickle
import shlex
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from buffetlab.base.errors import InputError
from buffetlab.base.fingerprints import HOME, PACKAGE, digest, fingerprint
from buffetlab.base.writing import Outputs, atomic
from buffetlab.engine.scenario import Scenario
from buffetlab.report.folder import (
    FITS,
    LIBRARIES,
    MANIFEST,
    Folders,
    manifest,
    package_files,
    table_files,
    versions,
)
from buffetlab.study import reads
from buffetlab.study.config import DEFAULT, TEXT_KEYS, WITHOUT_EFFECT, Study, load_study, modules_of
from buffetlab.study.lookup import paper_modules
from buffetlab.study.shards import Shard
lazy from buffetlab.report.contents import PAGES, Contents

# Tells the Snakemake of a cluster job where the plan is.
PLAN_VARIABLE = "BUFFETLAB_PLAN"
# Snakemake is moved into the out folder; this variable says where the user's relative paths start.
CALLER_FOLDER = "BUFFETLAB_CALLER_FOLDER"
# A process that calls `bl.fit` reaches its plots, and they decide no number.
DRAWING = (PACKAGE / "plots", PACKAGE / "report", *PACKAGE.glob("inference/*/plots.py"))
# A process names its checks, and they decide no sample.
CLAIMS = (PACKAGE / "engine" / "claims", *PACKAGE.glob("papers/*/claims*"))


@dataclass(frozen=True)
class Code:
    """Modules that simulate or measure, and their fingerprint when the run began."""

    modules: tuple[str, ...]
    simulates: bool
    fingerprint: str

    @classmethod
    def of(cls, *modules: str, simulates: bool) -> Code:
        distinct, without = tuple(sorted(set(modules))), DRAWING + CLAIMS if simulates else DRAWING
        return cls(distinct, simulates, fingerprint(*distinct, without=without))

    def refuse_if_edited(self, scenario: str) -> None:
        """Or the new code's output would be filed under the old code's key."""
        if Code.of(*self.modules, simulates=self.simulates) != self:
            raise InputError(f"the code behind the scenario {scenario} changed mid-run. Run again")


@dataclass(frozen=True)
class Work:
    """A scenario's files in work/. Each is named by a hash of all that it depends on, so none goes stale."""

    needs: frozenset[str]
    cases: int
    sampling_code: Code
    measuring_code: Code
    shards: list[Shard]
    measurements: Path


@dataclass(frozen=True)
class Step:
    """A job that writes into results/ or figures/, where names cannot carry a hash. Its benchmark's does."""

    files: list[Path]
    benchmark: Path

    @property
    def key(self) -> str:
        return self.benchmark.stem

    @property
    def log(self) -> Path:
        return self.benchmark.with_suffix(".log")


@dataclass(frozen=True)
class Plan:
    folders: Folders
    study: Study
    module_folders: list[str]
    scenarios: dict[str, Work]
    steps: dict[str, Step]
    fit_inputs: dict[str, list[Path]]
    fit_folders: dict[str, Path]
    """Where each fit's relative paths start."""
    manifest: str
    force: bool

    @property
    def path(self) -> Path:
        return self.folders.work / ".buffetlab-plan"

    @property
    def home(self) -> Path:
        """The config's folder, in which users' code runs."""
        return Path(self.module_folders[0])

    @property
    def names(self) -> list[Path]:
        """Every step's files, below the out folder."""
        return [file.relative_to(self.folders.out) for step in self.steps.values() for file in step.files]

    def outputs(self) -> Outputs:
        inputs = [path.absolute() for paths in self.fit_inputs.values() for path in paths]
        flag = "--force" if CALLER_FOLDER in os.environ else "--config force=True"
        # By its full path in messages, since `verify` runs Snakemake inside the folder.
        return Outputs(self.folders.out.absolute(), "verify", self.force, inputs, flag)

    def anchored(self) -> Plan:
        """With paths that stay right when a job moves into `home`."""
        here = Path.cwd()
        scenarios = {
            name: replace(
                work,
                shards=[replace(shard, folder=here / shard.folder) for shard in work.shards],
                measurements=here / work.measurements,
            )
            for name, work in self.scenarios.items()
        }
        steps = {
            name: Step([here / file for file in step.files], here / step.benchmark)
            for name, step in self.steps.items()
        }
        return replace(
            self,
            folders=Folders(here / self.folders.out),
            scenarios=scenarios,
            steps=steps,
            fit_inputs={name: [here / path for path in paths] for name, paths in self.fit_inputs.items()},
            fit_folders={name: here / folder for name, folder in self.fit_folders.items()},
        )

    def save(self) -> None:
        # JSON would turn a parameter's numeric keys into text.
        with atomic(self.path) as partial:
            partial.write_bytes(pickle.dumps(self))

    @staticmethod
    def load(path: Path) -> Plan:
        """Only ever a file that the same run has just saved."""
        plan: Plan = pickle.loads(path.read_bytes())
        return plan


# Snakemake holds every job in memory, and each takes about a second to start.
MAX_SHARDS = 20_000
FIT_FILES = ("report.txt", "report.json", "curve.csv", "fit.pdf", "fit.png")
SAMPLING_LIBRARIES = ("numba", "numpy", "scipy")
MEASURING_LIBRARIES = (*SAMPLING_LIBRARIES, "pandas", "statsmodels")


def make_plan(
    config: Mapping[str, Any], files: Sequence[Path] = (), settings: Mapping[str, Any] | None = None
) -> Plan:
    """`config` is what Snakemake made of the config `files` and of the `settings` on its command line."""
    typed = set(settings or ()) - set(TEXT_KEYS)
    given = {key: _parsed(value) if key in typed else value for key, value in config.items()}
    if not isinstance(force := given.pop("force", False), bool):
        raise InputError(f"force must be True or False, not {force!r}")
    module_folders = [str(Path(file).absolute().parent) for file in reversed(files or [DEFAULT])]
    sys.path[:0] = module_folders
    with chdir(home := Path(module_folders[0])):
        study = load_study(given)
        contents, loaded = study.contents(), study.scenarios()
        needs = {scenario.name: scenario.needs for scenario in loaded}
    outdir = str(study.config["outdir"]) if "outdir" in study.config else None
    folders = Folders.choose(study.config["name"], outdir, study.is_default)
    count = sum(
        math.ceil(each["replicates"] / study.shard_size(name)) for name, each in study.entries.items()
    )
    if count > MAX_SHARDS:
        raise InputError(
            f"the study would take {count:,} jobs, and the limit is {MAX_SHARDS:,}. Raise shard_size"
        )
    scenarios = {each.name: _work(study, each, needs[each.name], folders.work, home) for each in loaded}
    fit_folders = {name: _fit_folder(name, entry, module_folders) for name, entry in study.fits.items()}
    fit_inputs = {name: _fit_inputs(name, entry, fit_folders[name]) for name, entry in study.fits.items()}
    command = _command(files, settings or {})
    made_from = manifest(study.config["seed"], command, study.as_dict(), (*LIBRARIES, "snakemake"))
    steps = {
        name: _step(folders, name, names, _key(depends_on, _versions(LIBRARIES)), force, home)
        for name, (names, depends_on) in _steps(study, contents, scenarios, fit_inputs, made_from).items()
    }
    # A checkout's results are in git, and there to be replaced.
    force = force or folders.is_checkout
    return Plan(folders, study, module_folders, scenarios, steps, fit_inputs, fit_folders, made_from, force)


def _parsed(value: Any) -> Any:
    """Snakemake leaves the values in `strict=true` and `figures={width: 3.4}` as text."""
    if isinstance(value, Mapping):
        return {key: _parsed(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_parsed, value))
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value


def _work(study: Study, scenario: Scenario, needs: frozenset[str], folder: Path, home: Path) -> Work:
    entry, size = study.entries[name := scenario.name], study.shard_size(name)
    process, *claims = modules_of(entry)
    sampling = _code(process, "buffetlab.study.lookup", "buffetlab.study.shards", simulates=True)
    measuring = _code(
        process, *claims, "buffetlab.study.lookup", "buffetlab.engine.measuring", simulates=False
    )
    drawn = [entry[key] for key in ("process", "n", "seed", "parameters", "grid")], sorted(needs)
    samples = _key(drawn, sampling, _jobs(), _versions(SAMPLING_LIBRARIES))
    logs = (folder / "shards" / name).glob(f"{samples}*/*{reads.SUFFIX}")
    samples = _unspoilt(samples, {log: log.parent.name for log in logs}, home)
    shards = [
        Shard(folder / "shards" / name / samples, first, min(size, scenario.replicates - first))
        for first in range(0, scenario.replicates, size)
    ]
    measured = _key(samples, entry, measuring, _versions(MEASURING_LIBRARIES))
    logs = (folder / "measures" / name).glob(f"{measured}*{reads.SUFFIX}")
    measured = _unspoilt(measured, {log: log.stem for log in logs}, home)
    measurements = folder / "measures" / name / f"{measured}.json"
    return Work(needs, len(scenario.cases), sampling, measuring, shards, measurements)


def _unspoilt(key: str, logs: dict[Path, str], home: Path) -> str:
    """The name for work of this key: an earlier one, if all that its jobs read is unchanged; or a new one."""
    spoilt = {name for log, name in logs.items() if not reads.holds(log, home)}
    return max({*logs.values()} - spoilt, default=_renewed(key) if spoilt else key)


def _renewed(key: str) -> str:
    return f"{key}-{time.time_ns():x}"


def _steps(
    study: Study,
    contents: Contents,
    scenarios: dict[str, Work],
    fit_inputs: dict[str, list[Path]],
    made_from: str,
) -> dict[str, tuple[Sequence[Any], Any]]:
    """Each step's files below the out folder, and all that they depend on."""
    jobs = _jobs()
    styles = digest(path for path in package_files() if path.suffix == ".mplstyle")
    measured = [each.measurements.name for each in scenarios.values()]
    tables = measured, fingerprint("buffetlab.report.folder"), jobs
    declaring = [*study.users_modules, *(paper_modules("figures") if contents.bundled else [])]
    data = tables, contents.names, contents.tags, fingerprint("buffetlab.report.contents", *declaring)
    figures = data, contents.look, styles
    fitting = (fingerprint("buffetlab.inference.files"), styles, jobs) if study.fits else ()
    fits = {
        f"fit_{name}": (
            [FITS / name / file for file in FIT_FILES],
            (entry, digest(fit_inputs[name]), fitting),
        )
        for name, entry in study.fits.items()
    }
    return fits | {
        "judge": (table_files(), tables),
        "figure_data": (contents.data_files, data),
        "draw": (contents.figure_files(), figures),
        # The manifest covers every file of the package.
        "write_report": ([MANIFEST, *PAGES], (figures, fits, made_from)),
    }


def _step(folders: Folders, name: str, names: Iterable[Any], key: str, force: bool, home: Path) -> Step:
    """`all` asks for the benchmark, so the step runs unless one of this key was written after its files.

    Snakemake alone would trust a file that was edited since, or that came with a clone.
    """
    files, kept = [folders.out / each for each in names], folders.work / "steps" / name
    newest = max((file.stat().st_mtime_ns for file in files if file.exists()), default=0)
    done = [path for path in kept.glob(f"{key}-*.tsv") if path.stat().st_mtime_ns >= newest and not force]
    is_spoilt = not all(reads.holds(log, home) for log in kept.glob(f"{key}-*{reads.SUFFIX}"))
    return Step(files, max(done) if done and not is_spoilt else kept / f"{_renewed(key)}.tsv")


def _fit_folder(name: str, entry: Mapping[str, Any], beside_config: Sequence[str]) -> Path:
    for folder in (os.environ.get(CALLER_FOLDER, "."), *beside_config, str(HOME)):
        if Path(folder, entry["file"]).is_file():
            return Path(folder)
    raise InputError(f"fits.{name}.file: there is no file {entry['file']}")


def _fit_inputs(name: str, entry: Mapping[str, Any], folder: Path) -> list[Path]:
    if entry.get("units") and not (folder / entry["units"]).is_file():
        raise InputError(f"fits.{name}.units: there is no file {folder / entry['units']}")
    return [folder / entry[key] for key in ("file", "units") if entry.get(key)]


def _command(files: Sequence[Path], settings: Mapping[str, Any]) -> str:
    """One that makes the same results, spelt alike however and wherever this run was started."""
    path = Path(files[-1] if files else DEFAULT)
    shipped = path.resolve().parent == DEFAULT.resolve().parent
    words = ["buffetlab", "verify", "--out", "DIR", "--config", path.stem if shipped else path.name]
    for key, value in settings.items():
        if key not in (*WITHOUT_EFFECT, "force"):
            words += ["--set", f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
    return shlex.join(words)


@cache
def _jobs() -> str:
    """The file alone: it imports all that any job needs."""
    return digest([PACKAGE / "study" / "jobs.py"])


def _key(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


_code, _versions = cache(Code.of), cache(versions)
