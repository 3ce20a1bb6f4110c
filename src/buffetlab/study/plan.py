"""A study as jobs: the files that the rules ask for, each named by the key of what it depends on."""

import json
import math
import os
import shutil
from functools import cached_property
from pathlib import Path
from typing import Any

from buffetlab.errors import InputError
from buffetlab.study import keys
from buffetlab.study.config import HOME, load_study
from buffetlab.study.folders import Folders
from buffetlab.study.launch import CALLER_FOLDER
from buffetlab.study.ledger import Ledger
from buffetlab.study.manifest import manifest
from buffetlab.study.shards import Shard

# Snakemake holds every job in memory, and each takes about a second to start.
MAX_SHARDS = 20_000


class Plan:
    def __init__(self, config: dict[str, Any]) -> None:
        self.study = study = load_study(config)
        self.folders = Folders.choose(study.name, study.outdir, study.is_default)
        count = sum(math.ceil(each.replicates / each.shard_size) for each in study.scenarios.values())
        if count > MAX_SHARDS:
            raise InputError(
                f"the study would take {count:,} jobs, and the limit is {MAX_SHARDS:,}. Raise shard_size"
            )

    @cached_property
    def shards(self) -> dict[str, list[Shard]]:
        return {name: self._split(name) for name in self.study.scenarios}

    def warm_stamp(self, scenario: str) -> Path:
        module = self.study.scenarios[scenario].module
        return self.folders.work / "warm" / module / keys.sampler_key(module) / "done"

    def sampling_order(self, scenario: str) -> str:
        """All that a simulate job needs, so that it loads neither the config nor the claims."""
        chosen = self.study.scenarios[scenario]
        code = keys.sampler_key(chosen.module)
        return json.dumps({"module": chosen.module, "spec": chosen.spec, "code": code})

    @cached_property
    def judge(self) -> Ledger:
        samples = [shard.path.parts[-3:] for shards in self.shards.values() for shard in shards]
        judged = {key: value for key, value in self.study.as_dict().items() if key != "fits"}
        code = keys.code_key("buffetlab.study.judge", "buffetlab.study.exhibits", "buffetlab.claims")
        return self._ledger("judge", code, samples, judged)

    @cached_property
    def fits(self) -> dict[str, Ledger]:
        code = [keys.code_key("buffetlab.inference.files"), keys.assets_key()]
        return {
            name: self._ledger(f"fits/{name}", code, entry, list(map(keys.checksum, self.fit_inputs(name))))
            for name, entry in self.study.fits.items()
        }

    @cached_property
    def manifest(self) -> Ledger:
        return self._ledger("manifest", manifest(self.study))

    @cached_property
    def draw(self) -> Ledger:
        return self._ledger(
            "draw", keys.code_key("buffetlab.study.figures"), keys.assets_key(), self.judge.key
        )

    @cached_property
    def report(self) -> Ledger:
        # The manifest's key covers every source file.
        return self._ledger(
            "report", self.manifest.key, self.draw.key, [fit.key for fit in self.fits.values()]
        )

    @property
    def ledgers(self) -> list[Ledger]:
        return [self.judge, *self.fits.values(), self.manifest, self.draw, self.report]

    def fit_folder(self, name: str) -> Path:
        """The folder that a fit's relative paths start from."""
        file = self.study.fits[name]["file"]
        for folder in (Path(os.environ.get(CALLER_FOLDER, ".")), HOME):
            if (folder / file).is_file():
                return folder
        raise InputError(f"fits.{name}.file: there is no file {file}")

    def fit_inputs(self, name: str) -> list[Path]:
        entry = self.study.fits[name]
        paths = {key: self.fit_folder(name) / entry[key] for key in ("file", "units") if entry.get(key)}
        for key, path in paths.items():
            if not path.is_file():
                raise InputError(f"fits.{name}.{key}: there is no file {path}")
        return list(paths.values())

    def prune(self) -> None:
        """Remove what this run has superseded. Shards of scenarios that it does not have are kept."""
        for shards in self.shards.values():
            folder = shards[0].path.parent
            _remove_other_keys(folder)
            current = {shard.path.stem for shard in shards}
            for path in folder.glob("*"):
                if path.stem not in current:
                    path.unlink(missing_ok=True)
        for stamp in {*map(self.warm_stamp, self.shards), *(ledger.stamp for ledger in self.ledgers)}:
            _remove_other_keys(stamp.parent)
        for folder in self.folders.work.glob("steps/fits/*"):
            if folder.name not in self.fits:
                self._ledger(f"fits/{folder.name}").withdraw()

    def _ledger(self, step: str, *depends_on: Any) -> Ledger:
        return Ledger(self.folders, step, keys.key_of(*depends_on))

    def _split(self, name: str) -> list[Shard]:
        scenario = self.study.scenarios[name]
        folder = (
            self.folders.work
            / "shards"
            / name
            / keys.key_of(scenario.spec, keys.sampler_key(scenario.module))
        )
        starts = range(0, scenario.replicates, scenario.shard_size)
        spans = [(first, min(scenario.shard_size, scenario.replicates - first)) for first in starts]
        return [
            Shard(folder / f"{first}+{count}.npz", scenario.module, scenario.spec, first, count)
            for first, count in spans
        ]


def _remove_other_keys(current: Path) -> None:
    for folder in current.parent.glob("[0-9a-f]" * len(current.name)):
        if folder != current:
            shutil.rmtree(folder, ignore_errors=True)
