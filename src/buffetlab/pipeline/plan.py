"""A study as the rules and jobs see it. It is plain data, which a job loads without the config or a claim."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from buffetlab.base.fingerprints import PACKAGE, fingerprint
from buffetlab.base.writing import atomic
from buffetlab.study.folders import Folders

# Tells the Snakemake of a cluster job where the plan is.
PLAN_VARIABLE = "BUFFETLAB_PLAN"
# A process that calls `bl.fit` reaches its plots, and they decide no number.
DRAWING = (PACKAGE / "plots", PACKAGE / "report")


@dataclass(frozen=True)
class Code:
    """Modules that simulate or measure, and their fingerprint when the run began."""

    modules: tuple[str, ...]
    fingerprint: str

    @classmethod
    def of(cls, *modules: str) -> Code:
        distinct = tuple(sorted(set(modules)))
        return cls(distinct, fingerprint(*distinct, without=DRAWING))


@dataclass(frozen=True)
class PlannedScenario:
    """Its files are named by a hash of all that they depend on, so a stale one is never found."""

    entry: dict[str, Any]
    cases: dict[str, dict[str, Any]]
    """Each case's parameters as the config gives them, without the process's defaults."""
    needs: tuple[str, ...]
    sampling_code: Code
    measuring_code: Code
    shards: list[Path]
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
    study: dict[str, Any]
    """The fields of the `Study`."""
    module_folders: list[str]
    scenarios: dict[str, PlannedScenario]
    steps: dict[str, Step]
    fit_inputs: dict[str, list[Path]]
    fit_folders: dict[str, Path]
    """Where each fit's relative paths start."""
    manifest: str
    force: bool

    @property
    def path(self) -> Path:
        return self.folders.work / ".buffetlab-plan"

    def save(self) -> None:
        # JSON would turn a parameter's numeric keys into text.
        with atomic(self.path) as partial:
            partial.write_bytes(pickle.dumps(self))

    @staticmethod
    def load(path: Path) -> Plan:
        """Only ever a file that the same run has just saved."""
        plan: Plan = pickle.loads(path.read_bytes())
        return plan
