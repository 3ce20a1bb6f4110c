"""Raw replicates on disk. A shard is an .npz file that holds a run of one scenario's replicates."""

import hashlib
import mmap
import sys
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from buffetlab.base.writing import atomic
from buffetlab.engine.scenario import Scenario
from buffetlab.numerics import Columns

# A zip file's own checksums leave out its directory, so its comment, which ends it, holds one of the whole.
SEAL_LENGTH = 64
SPECIMEN = "specimen:"


@dataclass(frozen=True)
class Shard:
    """`KEY/FIRST+COUNT.npz`. Its arrays are named `CASE/COLUMN`; the first shard also has the specimens."""

    folder: Path
    first: int
    count: int
    case: str | None = None
    """A later look has a shard for each case that needs it, in a folder of the case's own."""

    @property
    def path(self) -> Path:
        own = f"more-{hashlib.sha256(self.case.encode()).hexdigest()[:16]}" if self.case else ""
        return self.folder / own / f"{self.first}+{self.count}.npz"

    def simulate(self, scenario: Scenario) -> None:
        with atomic(self.path) as partial:
            with zipfile.ZipFile(partial, "w") as archive:
                archive.comment = bytes(SEAL_LENGTH)
                for case in [self.case] if self.case else scenario.cases:
                    _store(archive, case, scenario.draw(case, self.first, self.count))
                    _store(archive, SPECIMEN + case, {} if self.first else scenario.specimen(case))
            with partial.open("r+b") as file:
                file.seek(-SEAL_LENGTH, 2)
                file.write(self._seals(partial)[1])

    def mend(self, scenario: Scenario) -> None:
        """Simulate it again unless the file is whole, unchanged, and the shard that its name says."""
        if self.path.stat().st_size <= SEAL_LENGTH or len(set(self._seals(self.path))) > 1:
            print(f"{self.path} is damaged; simulating it again", file=sys.stderr)
            self.simulate(scenario)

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


def load(scenario: Scenario, shards: Sequence[Shard], case: str, first: int, count: int) -> Columns:
    """One look's new replicates of a case. `shards` hold the first look; a later one is drawn here, once."""
    if first:
        shards = [Shard(shards[0].folder, first, count, case)]
        (shards[0].mend if shards[0].path.exists() else shards[0].simulate)(scenario)
    return scenario.joined(case, [shard.read(case) for shard in shards])


def specimen(shards: Sequence[Shard], case: str) -> Columns:
    return shards[0].read(SPECIMEN + case)


def _store(archive: zipfile.ZipFile, group: str, columns: Columns) -> None:
    for name, values in columns.items():
        with archive.open(f"{group}/{name}.npy", "w", force_zip64=True) as member:
            np.save(member, values, allow_pickle=False)
