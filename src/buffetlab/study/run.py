"""A run of the workflow: starting Snakemake, and what happens before its first job and after its last."""

import atexit
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import chdir, suppress
from pathlib import Path

from platformdirs import user_cache_path
lazy from filelock import FileLock, Timeout

from buffetlab.base.errors import InputError
from buffetlab.base.fingerprints import HOME
from buffetlab.base.writing import Outputs
from buffetlab.numerics.parallel import in_processes
from buffetlab.report.folder import FIGURES, FITS, RESULTS, WORK, read_table
from buffetlab.study.lookup import Entry, scenario_of
from buffetlab.study.plan import CALLER_FOLDER, Plan
lazy from buffetlab.engine.judging import conclude
lazy from buffetlab.engine.measuring import trial

# Running the Snakemake workflow from Python, in a checkout or from an installed package.

# Bytes: enough for Snakemake's own log and records.
LEAST_ROOM = 2**20


def config_file(name: str) -> Path:
    """The file `name`, or else the study of that name that ships with the package."""
    for path in (Path(name), HOME / "config" / f"{name}.yaml"):
        if path.is_file():
            return path.resolve()
    shipped = ", ".join(sorted(path.stem for path in (HOME / "config").glob("*.yaml")))
    raise InputError(f"{name} is neither a config file nor one of the studies {shipped}")


def run_study(
    out: Path,
    config: Path,
    cores: int,
    options: Sequence[str] = (),
    settings: Sequence[str] = (),
    env: Mapping[str, str] = os.environ,
) -> int:
    """Run the study of `config`, with KEY=VALUE `settings` over it, in `out`. Returns the exit status."""
    _require_room(out, "choose another --out")
    _require_room(user_cache_path("snakemake"), "it is Snakemake's cache, which XDG_CACHE_HOME moves")
    # Unless the profile is named, Snakemake takes any `default` or `profiles/default` of the caller's.
    profile = HOME / "profiles" / "default" / "config.yaml"
    command = [
        *(sys.executable, "-P", "-m", "snakemake", "--workflow-profile", str(profile), *options),
        *("--snakefile", str(HOME / "Snakefile"), "--directory", str(out.resolve())),
        *("--cores", str(cores), "--configfile", str(config), "--config", *settings, "outdir=."),
    ]
    snakemake = subprocess.Popen(command, env={**env, CALLER_FOLDER: os.getcwd()})
    # Ctrl-C reaches Snakemake too, which needs a moment to stop its jobs.
    with suppress(KeyboardInterrupt):
        snakemake.wait()
    return snakemake.wait()


def _require_room(folder: Path, advice: str) -> None:
    """Snakemake writes there before any rule can object, and would end in a traceback."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(LEAST_ROOM))
    except OSError as error:
        raise InputError(f"nothing can be written to {folder} ({error.strerror}); {advice}") from None


# What happens before a run's first job and after its last.

KEYED = re.compile(r"[0-9a-f]{16}(?![0-9a-z])")


class Run:
    def __init__(self, plan: Plan) -> None:
        """Refuses a folder in which a user's file would be lost. Changes nothing."""
        self.plan, self.folders, self.names, self.outputs = plan, plan.folders, plan.names, plan.outputs()
        self.outputs.check(self.names)
        self.is_whole = False

    def start(self, rules: Collection[str], scenarios: Collection[str], cores: int) -> None:
        """`rules` and `scenarios` are those that have a job to run."""
        self.is_whole = "all" in rules
        self._lock()
        self._try_out(scenarios, cores)
        self.outputs.check(self.names)
        for folder in (RESULTS, FIGURES, WORK):
            _remove((self.folders.out / folder).rglob(".partial-*"))
        # The files that an earlier key's benchmark vouches for are about to be replaced.
        current = {step.benchmark.with_suffix("") for step in self.plan.steps.values()}
        keyed = filter(_is_keyed, self.folders.work.glob("steps/*/*"))
        _remove(path for path in keyed if path.with_suffix("") not in current)
        self.plan.save()

    def fail(self) -> None:
        self.outputs.finish()

    def succeed(self) -> None:
        """Ends a whole study with its conclusion."""
        if not self.is_whole:
            self.outputs.finish()
            return
        self._prune()
        self.outputs.finish(self.names)
        line, failures = conclude(read_table(self.folders.results / "verdicts.csv"), self.plan.study.strict)
        written = f"The tables, figures and report are in {self.folders.out.resolve()}"
        # At exit, to come after Snakemake's own last words.
        ending = "\n".join([written, *(f"Failure: {failure}" for failure in failures), line])
        atexit.register(lambda: print(ending))
        if failures:
            sys.exit(1)

    def _lock(self) -> None:
        """The system frees this lock when its process dies, whereas Snakemake's own would need `--unlock`."""
        self.folders.work.mkdir(parents=True, exist_ok=True)
        self._held = FileLock(self.folders.work / ".buffetlab-lock")
        try:
            self._held.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"another run is writing to {self.folders.out.resolve()}. Wait, or choose another folder"
            ) from None

    def _try_out(self, scenarios: Collection[str], cores: int) -> None:
        """This also compiles the samplers, once for all jobs: so a process's scenarios stay together."""
        by_process: dict[str, list[Entry]] = {}
        for name, entry in self.plan.study.entries.items():
            if name in scenarios:
                by_process.setdefault(entry["process"], []).append(entry)
        # This is Snakemake's own process, which has threads.
        with chdir(self.plan.home):
            in_processes(_try_each, list(by_process.values()), cores, "spawn")

    def _prune(self) -> None:
        """Remove what this run has superseded. The shards of scenarios that it does not have are kept."""
        for work in self.plan.scenarios.values():
            shards, measured = work.shards[0].folder, work.measurements
            _remove(path for path in shards.parent.glob("*") if _is_keyed(path) and path != shards)
            current = {shard.path.stem for shard in work.shards}
            _remove(path for path in shards.glob("[0-9]*+[0-9]*.*") if path.stem not in current)
            _remove(
                path for path in measured.parent.glob("*") if _is_keyed(path) and path.stem != measured.stem
            )
        for record in (self.folders.out / FITS).glob("*/.buffetlab-fit.json"):
            name = record.parent.name
            if name not in self.plan.fit_inputs and (self.folders.work / "steps" / f"fit_{name}").is_dir():
                Outputs(record.parent, "fit").finish([])
                _remove([record, self.folders.work / "steps" / f"fit_{name}"])


def _try_each(entries: list[Entry]) -> None:
    for entry in entries:
        trial(scenario_of(entry))


def _is_keyed(path: Path) -> bool:
    return bool(KEYED.match(path.name))


def _remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)
