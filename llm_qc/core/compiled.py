"""The one way this package compiles code."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import xxhash

F = TypeVar("F", bound=Callable[..., Any])

signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint64)
"""An unsigned index spares a kernel the test for a negative one."""

# No reference counting: it costs more than the loops themselves. So kernels never allocate.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy"}


def compiled(function: F) -> F:
    """A kernel that Python calls. Its machine code is cached on disk."""
    # numba watches only the kernel's own file, so an edit to one it calls would go unnoticed.
    files = _files_called(function, set()) - {function.__code__.co_filename}
    configured = numba.config.CACHE_DIR
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    numba.config.CACHE_DIR = os.path.join(configured or home, "llm_qc", _stamp(*sorted(files)))
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = configured


def helper(function: F) -> F:
    """A function that only kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """A helper in a hot loop."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def _files_called(function: Callable[..., Any], found: set[str]) -> set[str]:
    for value in function.__globals__.values():
        is_compiled = isinstance(value, numba.core.dispatcher.Dispatcher)
        if is_compiled and value.py_func.__code__.co_filename not in found:
            found.add(value.py_func.__code__.co_filename)
            _files_called(value.py_func, found)
    return found


@cache
def _stamp(*files: str) -> str:
    sources = b"".join(Path(file).read_bytes() for file in files)
    return xxhash.xxh3_64_hexdigest(sources + str(numba.config.BOUNDSCHECK).encode())


@inlined
def word_at(text: Any, at: int) -> int:
    """Eight bytes as one unsigned number, the first lowest. The compiler makes this one load."""
    value = unsigned(0)
    for i in range(8):
        value |= unsigned(text[at + unsigned(i)]) << unsigned(8 * i)
    return value
