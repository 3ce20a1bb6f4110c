"""Random streams addressed by a key, so that results do not depend on how work is split."""

import hashlib

import numpy as np

from buffetlab.base.errors import InputError

type Seed = int | np.integer | np.random.SeedSequence | np.random.Generator | None


def root_sequence(rng: Seed) -> np.random.SeedSequence:
    """The root of a call's streams. A Generator is advanced, as in SciPy; None takes fresh entropy."""
    if isinstance(rng, np.random.SeedSequence):
        return rng
    if isinstance(rng, np.random.Generator):
        return np.random.SeedSequence(rng.integers(2**63, size=4).tolist())
    if rng is None:
        return np.random.SeedSequence()
    if not isinstance(rng, int | np.integer) or rng < 0:
        raise InputError(f"rng must be a seed (a whole number ≥ 0) or a NumPy Generator, not {rng!r}")
    return np.random.SeedSequence(int(rng))


def branch(root: np.random.SeedSequence, *key: int | str) -> np.random.SeedSequence:
    """The descendant of `root` at `key`, independent of those at all other keys."""
    words = tuple(_as_number(part) for part in key)
    return np.random.SeedSequence(root.entropy, spawn_key=(*root.spawn_key, *words))


def stream(root: np.random.SeedSequence, *key: int | str) -> np.random.Generator:
    """A generator on the branch at `key`. SFC64 is the fastest of NumPy's bit generators."""
    return np.random.Generator(np.random.SFC64(branch(root, *key)))


def _as_number(part: int | str) -> int:
    if isinstance(part, str):
        return int.from_bytes(hashlib.sha256(part.encode()).digest()[:16])
    return int(part)
