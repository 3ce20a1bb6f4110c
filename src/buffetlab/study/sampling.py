"""Drawing a scenario's replicates in fixed blocks, so that no number depends on how the work is split."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from buffetlab.base.errors import InputError
from buffetlab.numerics import Columns
from buffetlab.numerics.seeds import branch, root_sequence, stream
from buffetlab.study.process import Process, blamed_on, call, declared

# Replicates to a call of the process and to a random stream: enough that a Python loop over n, vectorised
# over the replicates, runs near NumPy's speed. Changing it changes every seeded result.
BLOCK = 1000


@dataclass(frozen=True)
class Sampling:
    """All that a scenario's samples depend on."""

    process: Process
    n: tuple[int, ...]
    seed: int
    cases: Mapping[str, Mapping[str, Any]]
    """The parameters of each cell of the scenario's grid, by its name."""
    needs: frozenset[str]

    def root(self, case: str) -> np.random.SeedSequence:
        """Keyed by name, so that adding or moving a scenario changes no other's samples."""
        return branch(root_sequence(self.seed), case)

    def draw(self, case: str, first: int, count: int) -> Columns:
        """Replicates first, …, first + count − 1, where `first` is a multiple of BLOCK."""
        starts = range(first, first + count, BLOCK)
        blocks = [self.block(case, start // BLOCK, min(BLOCK, first + count - start)) for start in starts]
        return self.joined(case, blocks)

    def joined(self, case: str, blocks: list[Columns]) -> Columns:
        if len({tuple((name, values.ndim) for name, values in block.items()) for block in blocks}) > 1:
            raise InputError(f"{self._culprit(case)}: it must return the same columns from every call")
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def block(self, case: str, key: int | str, size: int) -> Columns:
        with blamed_on(self._culprit(case)):
            drawn = self._call(self.process, case, size, stream(self.root(case), "block", key))
            if not hasattr(drawn, "items") or not len(drawn):
                raise InputError(f"it must return a dict of named columns, not {drawn!r:.60}")
            return {str(name): _column(name, values, (size, len(self.n))) for name, values in drawn.items()}

    def specimen(self, case: str) -> Columns:
        if (draw := declared(self.process).specimen) is None:
            return {}
        with blamed_on(self._culprit(case)):
            drawn = self._call(draw, case, stream(self.root(case), "specimen"))
            return {name: np.asarray(values) for name, values in drawn.items()}

    def described(self, case: str) -> dict[str, Any]:
        if (describe := declared(self.process).describe) is None:
            return {}
        with blamed_on(case):
            return dict(self._call(describe, case))

    def _call(self, function: Any, case: str, *arguments: Any) -> Any:
        rungs = np.array(self.n, dtype=np.int64 if self.n[-1] < 2**63 else float)
        shared = branch(self.root(case), "shared")
        return call(function, rungs, *arguments, parameters=self.cases[case], needs=self.needs, shared=shared)

    def _culprit(self, case: str) -> str:
        return f"the process {declared(self.process).name} failed in the scenario {case}"


def _column(name: str, values: Any, shape: tuple[int, int]) -> NDArray[Any]:
    column = np.array(values, order="C")
    if column.dtype.kind not in "biuf":
        raise InputError(f"the column {name!r} must hold numbers, not {column.dtype}")
    if column.shape not in (shape, shape[:1]):
        raise InputError(
            f"the column {name!r} has shape {column.shape}, not (replicates, rungs) = {shape} or {shape[:1]}"
        )
    return column
