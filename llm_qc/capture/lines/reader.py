"""Decodes a line-framed file, a block to a thread."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from llm_qc.capture.files import RawFile
from llm_qc.capture.gathering import gathered, one_per_stream
from llm_qc.capture.lines.blocks import Block, read_blocks
from llm_qc.capture.lines.framing import TARDIS, frame
from llm_qc.capture.lines.harvest import Harvest
from llm_qc.capture.lines.messages import Messages, Refusal
from llm_qc.capture.records import MISSING, Array, Batch, Mark, PassedOver, Stream
from llm_qc.capture.venues import DIALECTS
from llm_qc.capture.venues.venue import Dialect
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument
from llm_qc.core.threads import overlapped


class Decoded(NamedTuple):
    batches: list[Batch]
    depth_limits: dict[Instrument, int]
    marked: list[tuple[int, str]]
    """Lines of the file, each with the kind of Mark that it gets."""
    passed_over: int


def read(file: RawFile, head: bytes) -> Iterator[Batch | Mark | PassedOver]:
    opening = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    pretty = opening.partition(b"\n")[0].strip() in (b"{", b"[")
    blocks = read_blocks(file, one_document=pretty)
    return decode_blocks(file, blocks, list(DIALECTS), tardis=bool(TARDIS.match(opening)))


def decode_blocks(
    file: RawFile, blocks: Iterable[Block], dialects: list[Dialect], *, tardis: bool = False
) -> Iterator[Batch | Mark | PassedOver]:
    """`dialects` is kept with the one that reads most of the file first."""

    def decode(block: Block) -> Decoded:
        try:
            return _decode_block(block, dialects, tardis)
        except Refusal as refusal:
            raise InputError("{}, line {}: {}.".format(file.url, *refusal.args)) from None

    limits: dict[Instrument, int] = {}
    marks = _MarkTimer()
    for decoded in map(_joined, gathered(overlapped(decode, blocks), lambda one: one.batches)):
        limits |= decoded.depth_limits
        for batch in decoded.batches:
            batch.depth_limit = limits.get(batch.instrument, 0)
        # Depth first: snapshots and tickers that carry no time borrow one from it.
        yield from sorted(decoded.batches, key=lambda b: b.stream is not Stream.DEPTH)
        yield from marks.time(decoded)
        yield PassedOver(decoded.passed_over)
    yield from marks.waiting


def _joined(blocks: list[Decoded]) -> Decoded:
    if len(blocks) == 1:
        return blocks[0]
    return Decoded(
        one_per_stream(batch for block in blocks for batch in block.batches),
        {name: limit for block in blocks for name, limit in block.depth_limits.items()},
        [line for block in blocks for line in block.marked],
        sum(block.passed_over for block in blocks),
    )


def _decode_block(block: Block, dialects: list[Dialect], tardis: bool) -> Decoded:
    frames = frame(block, tardis=tardis)
    harvest = Harvest(len(block.ends))
    harvest.unreadable[frames.unreadable] = True
    lines = np.flatnonzero(frames.is_message)
    tried = list(dialects)
    for dialect in tried:
        if not len(lines):
            break
        messages = Messages.read(block, frames, lines, dialect.keys)
        scanned = np.zeros(len(block.ends), bool)
        scanned[messages.field("line")] = True
        harvest.unreadable[lines] = ~scanned[lines]
        dialect.read(messages, harvest)
        if 2 * harvest.used[lines].sum() > len(lines) and dialect is not tried[0]:
            dialects[:] = [dialect, *(other for other in tried if other is not dialect)]
        lines = lines[scanned[lines] & ~harvest.claimed[lines]]

    marked = dict.fromkeys(frames.disconnects, "disconnect")
    marked |= dict.fromkeys(np.flatnonzero(harvest.unreadable).tolist(), "unreadable")
    last = len(block.ends) - 1
    if block.unfinished and harvest.unreadable[last]:
        marked[last] = "torn"
    if block.damage:
        marked[last if marked.get(last) == block.damage else last + 1] = block.damage
    unused = frames.is_message & ~harvest.used & ~harvest.unreadable
    in_order = [(block.first_line + line, marked[line]) for line in sorted(marked)]
    passed_over = frames.passed_over + int(unused.sum())
    return Decoded(harvest.batches, harvest.depth_limits, in_order, passed_over)


class _MarkTimer:
    """Gives each marked line the times of the messages around it."""

    def __init__(self) -> None:
        self.waiting: list[Mark] = []
        self._latest = MISSING

    def time(self, decoded: Decoded) -> Iterator[Mark]:
        timed = [b.rows for b in decoded.batches if b.rows["time"][-1] != MISSING]
        if decoded.marked or self.waiting:
            lines, times = (_column(timed, name) for name in ("line", "time"))
            order = np.argsort(lines, kind="stable")
            lines, times = lines[order], np.array([self._latest, *times[order], MISSING])
            marks = [mark._replace(end=int(times[1])) for mark in self.waiting]
            places = np.searchsorted(lines, [line for line, _ in decoded.marked])
            for n, (line, kind) in enumerate(decoded.marked):
                # A run of bad lines, however long, is one mark.
                if not (n and places[n - 1] == places[n] and decoded.marked[n - 1][1] == kind):
                    marks.append(Mark(kind, line, *map(int, times[places[n] : places[n] + 2])))
            self.waiting = [mark for mark in marks if mark.end == MISSING]
            yield from (mark for mark in marks if mark.end != MISSING)
        if timed:
            self._latest = int(max(timed, key=lambda rows: rows["line"][-1])["time"][-1])


def _column(parts: list[Array], name: str) -> Array:
    return np.concatenate([np.empty(0, "i8"), *(rows[name] for rows in parts)])
