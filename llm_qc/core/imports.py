"""Importing the large libraries without paying for the cycle collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """What is loaded by its end is never searched for cycles again, so use it once, at start-up.

    Searching numba's and Dagster's objects, while they load and at exit, is a quarter of a run.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if collecting:
            gc.enable()
