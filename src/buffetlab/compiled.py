"""The decorator for inner loops: numba with a disk cache that cannot go stale."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast, get_type_hints

import numba
import numpy as np
from platformdirs import user_cache_path

from buffetlab.numba_internals import caching_in, reference_counts
from buffetlab.sources import fingerprint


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
