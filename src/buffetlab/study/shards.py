"""Raw replicates on disk. A shard is an .npz file that holds a run of one scenario's replicates."""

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


@dataclass(frozen=True)
class Shard:
    path: Path
    module: str
    spec: dict[str, Any]
    first: int
    count: int

    def simulate(self) -> None:
        arrays = import_module(self.module).simulate(self.spec, self.first, self.count)
        with atomic(self.path) as partial, zipfile.ZipFile(partial, "w") as archive:
            archive.comment = self._label
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)

    def is_sound(self) -> bool:
        """Whether the file is whole, passes its checksums and is the shard that its name says."""
        try:
            with zipfile.ZipFile(self.path) as archive:
                return archive.comment == self._label and archive.testzip() is None
        # zipfile reports a damaged directory in all these ways.
        except (zipfile.BadZipFile, EOFError, OSError, RuntimeError, ValueError):
            return False

    def names(self) -> list[str]:
        with zipfile.ZipFile(self.path) as archive:
            return [name.removesuffix(".npy") for name in archive.namelist()]

    def read(self, name: str) -> np.ndarray:
        with zipfile.ZipFile(self.path) as archive:
            return np.load(io.BytesIO(archive.read(f"{name}.npy")))

    @property
    def _label(self) -> bytes:
        return "/".join(self.path.parts[-2:]).encode()


class Samples(Mapping[str, np.ndarray]):
    """A scenario's arrays, joined over its shards. Each is read when asked for, and none is kept."""

    def __init__(self, shards: Sequence[Shard]) -> None:
        for shard in shards:
            if not shard.path.exists():
                raise InputError(f"{shard.path} is missing: the code or config changed mid-run. Run again")
            if not shard.is_sound():
                print(f"{shard.path} is damaged; simulating it again", file=sys.stderr)
                shard.simulate()
        self._shards = shards
        self._names = dict.fromkeys(shards[0].names())

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise KeyError(name)
        # One memory layout however the replicates were split: NumPy's sums round by layout.
        return np.ascontiguousarray(np.concatenate([shard.read(name) for shard in self._shards]))

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
