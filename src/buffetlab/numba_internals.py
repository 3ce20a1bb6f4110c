"""All that buffetlab needs of numba beyond its documented interface.

pyproject.toml bounds numba's version for the sake of this module, and tests/test_internals.py says
which part has moved.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import overload
from numba.np.random import distributions, generator_core

_pasted: Any = numba.njit(forceinline=True, error_model="numpy")
# numba's copies of NumPy's algorithms. Each takes a source of bits: see `serve_bits`.
standard_exponential = _pasted(distributions.random_standard_exponential)
standard_normal = _pasted(distributions.random_standard_normal)
standard_gamma = _pasted(distributions.random_standard_gamma)


def serve_bits(state: np.dtype, word: Callable[[Any], np.uint64], uniform: Callable[[Any], float]) -> None:
    """Let those algorithms take a record of type `state` in place of a NumPy bit generator."""
    _serve(generator_core.next_uint64, state, word)
    _serve(generator_core.next_double, state, uniform)


def _serve(source: Callable[[Any], Any], state: np.dtype, draw: Callable[[Any], Any]) -> None:
    # numba wants the same signature here as in the lambda, annotations included.
    @overload(source, jit_options={"forceinline": True})
    def for_the_state(bitgen):  # type: ignore[no-untyped-def]
        return (lambda bitgen: draw(bitgen)) if bitgen == numba.from_dtype(state) else None


def reference_counts(kept: bool) -> dict[str, bool]:
    """The option of `njit` that says whether a function counts references, as it must to make an array."""
    return {"_nrt": kept}


@contextmanager
def caching_in(folder: Path | None) -> Iterator[None]:
    """The functions that are decorated in this block keep their compiled code in `folder`."""
    config: Any = numba.config
    users_setting, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        yield
    finally:
        config.CACHE_DIR = users_setting
