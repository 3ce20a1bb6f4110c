"""The decorators for inner loops: numba, with a disk cache that cannot go stale.

This is the only module that imports numba.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast, get_type_hints

import numba
import numpy as np
from numba.extending import overload
from numba.np.random import distributions, generator_core
from platformdirs import user_cache_path

from buffetlab.base.fingerprints import fingerprint

# All that buffetlab needs of numba beyond its documented interface.
#
# pyproject.toml bounds numba's version for the sake of this module, and tests/test_internals.py says which
# part has moved.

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


# The decorators.


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first call. It releases the GIL, and divides by zero as NumPy does."""
    # Left unsaid, the setting would be inherited from a lean kernel that happened to call this one first.
    return _compile(function, **reference_counts(True))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that is pasted into its callers, for the few lines at the heart of a loop."""
    return _compile(function, inline="always")


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that makes no array, and so can skip numba's atomic reference counts on its arguments.

    Without those counts a NumPy Generator from Python is never released, so it takes a `draws.Stream`.
    """
    if np.random.Generator in get_type_hints(function).values():
        raise TypeError(f"{function.__name__} would leak its Generator: use @kernel, or a draws.Stream")
    return _compile(function, **reference_counts(False))


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    # numba watches the kernel's own file alone and misses edits to a helper in another one,
    # so each state of the imported sources gets a folder to itself.
    folder = _cache_folder(function.__module__)
    with caching_in(folder):
        decorate = numba.njit(cache=folder is not None, nogil=True, error_model="numpy", **options)
        return cast(Function, decorate(function))


@cache
def _cache_folder(module: str) -> Path | None:
    """None if nothing can be written there: numba would fall back on a folder that does go stale."""
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("buffetlab")) / fingerprint(module)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
