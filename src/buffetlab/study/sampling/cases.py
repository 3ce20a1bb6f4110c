"""What all kinds of scenario share: a stream for each case, and replicates that any shard can reach."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from buffetlab.streams import branch, root_sequence

Settings = Mapping[str, Any]
Columns = dict[str, NDArray[Any]]


def case_root(seed: int, case: str) -> np.random.SeedSequence:
    """Keyed by name, so that adding or moving a scenario changes no other's samples."""
    return branch(root_sequence(seed), case)


def over_cases(spec: Settings, draw: Callable[[Settings, np.random.SeedSequence], Columns]) -> Columns:
    return {
        f"{case}/{column}": values
        for case, settings in spec["cases"].items()
        for column, values in draw(settings, case_root(spec["seed"], case)).items()
    }


def in_blocks(
    draw: Callable[[np.random.SeedSequence], Columns],
    root: np.random.SeedSequence,
    size: int,
    first: int,
    count: int,
) -> Columns:
    """Replicates first, …, first + count − 1, cut from whole blocks of `size` with a stream each."""
    blocks = [
        draw(branch(root, "block", index)) for index in range(first // size, (first + count - 1) // size + 1)
    ]
    wanted = slice(first % size, first % size + count)
    return {column: np.concatenate([block[column] for block in blocks])[wanted] for column in blocks[0]}
