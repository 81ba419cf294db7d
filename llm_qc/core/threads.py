"""Overlapping work whose heavy part runs outside the interpreter lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")


def overlapped(work: Callable[[A], B], items: Iterable[A], workers: int = 2) -> Iterator[B]:
    """`map`, with a few items in flight on other threads. Memory stays bounded."""
    with ThreadPoolExecutor(workers) as pool:
        flying: deque[Future[B]] = deque()
        for item in items:
            flying.append(pool.submit(work, item))
            while flying and (flying[0].done() or len(flying) > workers + 1):
                yield flying.popleft().result()
        while flying:
            yield flying.popleft().result()
