"""Raw replicates on disk. A shard is an .npz file that holds a run of one scenario's replicates."""

import hashlib
import mmap
import sys
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from buffetlab.base.errors import InputError
from buffetlab.base.writing import atomic
from buffetlab.engine.scenario import Sampling, with_defaults
from buffetlab.numerics import Columns
from buffetlab.study.lookup import resolve
from buffetlab.study.plan import Code, Plan, PlannedScenario

# Raw replicates on disk. A shard is an .npz file that holds a run of one scenario's replicates.

# A zip file's own checksums leave out its directory, so its comment, which ends it, holds one of the whole.
SEAL_LENGTH = 64
SPECIMEN = "specimen:"


@dataclass(frozen=True)
class Shard:
    """`KEY/FIRST+COUNT.npz`. Its arrays are named `CASE/COLUMN`; the first shard also has the specimens."""

    path: Path

    def simulate(self, sampling: Sampling) -> None:
        first, count = map(int, self.path.stem.split("+"))
        with atomic(self.path) as partial:
            with zipfile.ZipFile(partial, "w") as archive:
                archive.comment = bytes(SEAL_LENGTH)
                for case in sampling.cases:
                    _store(archive, case, sampling.draw(case, first, count))
                    _store(archive, SPECIMEN + case, {} if first else sampling.specimen(case))
            with partial.open("r+b") as file:
                file.seek(-SEAL_LENGTH, 2)
                file.write(self._seals(partial)[1])

    def mend(self, sampling: Sampling) -> None:
        """Simulate it again unless the file is whole, unchanged, and the shard that its name says."""
        if self.path.stat().st_size <= SEAL_LENGTH or len(set(self._seals(self.path))) > 1:
            print(f"{self.path} is damaged; simulating it again", file=sys.stderr)
            self.simulate(sampling)

    def read(self, group: str) -> Columns:
        prefix = f"{group}/"
        with np.load(self.path) as arrays:
            return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}

    def _seals(self, path: Path) -> tuple[bytes, bytes]:
        """The one that the file bears, and the right one."""
        seal = hashlib.sha256("/".join(self.path.parts[-2:]).encode())
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            seal.update(memoryview(content)[:-SEAL_LENGTH])
            return content[-SEAL_LENGTH:], seal.hexdigest().encode()


def load(shards: Sequence[Shard], case: str) -> tuple[Columns, Columns]:
    """One case's columns over all of a scenario's shards, and its specimen."""
    parts = [shard.read(case) for shard in shards]
    if len({tuple((name, values.ndim) for name, values in part.items()) for part in parts}) > 1:
        raise InputError(f"the process must return the same columns from every call, and in {case} does not")
    columns = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    return columns, shards[0].read(SPECIMEN + case)


def _store(archive: zipfile.ZipFile, group: str, columns: Columns) -> None:
    for name, values in columns.items():
        with archive.open(f"{group}/{name}.npy", "w", force_zip64=True) as member:
            np.save(member, values, allow_pickle=False)


# The job that draws a shard. It imports the process, and no claim.


def simulate(plan: Plan, name: str, shard: str) -> None:
    planned = plan.scenarios[name]
    entry, process = planned.entry, resolve(planned.entry["simulate"])
    refuse_if_edited(planned, planned.sampling_code)
    cases = {case: with_defaults(process, given) for case, given in planned.cases.items()}
    Shard(Path(shard)).simulate(
        Sampling(process, tuple(entry["n"]), entry["seed"], cases, frozenset(planned.needs))
    )


def refuse_if_edited(planned: PlannedScenario, code: Code) -> None:
    """Or the new code's output would be filed under the old code's key."""
    if Code.of(*code.modules) != code:
        raise InputError(f"the code behind the scenario {planned.entry['name']} changed mid-run. Run again")
