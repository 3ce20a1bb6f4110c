"""Raw replicates on disk. A shard is an .npz file that holds a run of one scenario's replicates."""

import hashlib
import io
import sys
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from buffetlab.errors import InputError
from buffetlab.files import atomic

# A zip file's own checksums leave out its directory, so its comment, which ends it, holds one of the whole.
SEAL_LENGTH = 64


@dataclass(frozen=True)
class Shard:
    path: Path
    module: str
    spec: dict[str, Any]
    first: int
    count: int

    def simulate(self) -> None:
        arrays = import_module(self.module).simulate(self.spec, self.first, self.count)
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.comment = bytes(SEAL_LENGTH)
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
        content = packed.getbuffer()
        content[-SEAL_LENGTH:] = self._seal(content)
        with atomic(self.path) as partial:
            partial.write_bytes(content)

    def is_sound(self) -> bool:
        """Whether the file is whole, unchanged, and the shard that its name says."""
        content = memoryview(self.path.read_bytes())
        return content[-SEAL_LENGTH:] == self._seal(content)

    def names(self) -> list[str]:
        with zipfile.ZipFile(self.path) as archive:
            return [name.removesuffix(".npy") for name in archive.namelist()]

    def read(self, name: str) -> np.ndarray:
        with zipfile.ZipFile(self.path) as archive:
            return np.load(io.BytesIO(archive.read(f"{name}.npy")))

    def _seal(self, content: memoryview) -> bytes:
        seal = hashlib.sha256("/".join(self.path.parts[-2:]).encode())
        seal.update(content[:-SEAL_LENGTH])
        return seal.hexdigest().encode()


@dataclass(frozen=True)
class Column:
    """One array over all of a scenario's shards. A slice reads only the shards that it touches."""

    shards: Sequence[Shard]
    name: str

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self.shards[-1].first + self.shards[-1].count)
        parts = [
            shard.read(self.name)[max(start - shard.first, 0) : stop - shard.first]
            for shard in self.shards
            if shard.first < stop and start < shard.first + shard.count
        ]
        # One memory layout however the replicates were split: NumPy's sums round by layout.
        return np.ascontiguousarray(np.concatenate(parts))


class Samples(Mapping[str, Column]):
    """A scenario's columns by name. Each is read when it is sliced, and none is kept."""

    def __init__(self, shards: Sequence[Shard]) -> None:
        for shard in shards:
            if not shard.path.exists():
                raise InputError(f"{shard.path} is missing: the code or config changed mid-run. Run again")
            if not shard.is_sound():
                print(f"{shard.path} is damaged; simulating it again", file=sys.stderr)
                shard.simulate()
        self._shards = shards
        self._names = dict.fromkeys(shards[0].names())

    def __getitem__(self, name: str) -> Column:
        if name not in self:
            raise KeyError(name)
        return Column(self._shards, name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
