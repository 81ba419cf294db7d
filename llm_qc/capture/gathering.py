"""Joins blocks that many instruments share, so that the cost is not blocks times instruments."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from llm_qc.capture.records import Batch

Block = TypeVar("Block")

INSTRUMENTS_PER_BLOCK = 16
"""With more, the fixed cost of each instrument's batches would outweigh reading the block."""
MOST_GATHERED = 16


def gathered(
    blocks: Iterable[Block], batches_of: Callable[[Block], Iterable[Batch]]
) -> Iterator[list[Block]]:
    held: list[Block] = []
    for block in blocks:
        held.append(block)
        instruments = len({batch.instrument for batch in batches_of(block)})
        if len(held) >= min(instruments / INSTRUMENTS_PER_BLOCK, MOST_GATHERED):
            yield held
            held = []
    if held:
        yield held


def one_per_stream(batches: Iterable[Batch]) -> list[Batch]:
    streams = defaultdict(list)
    for batch in batches:
        streams[batch.instrument, batch.stream].append(batch)
    return list(map(Batch.join, streams.values()))
