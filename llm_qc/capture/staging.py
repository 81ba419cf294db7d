"""Decodes a file once into a blob of chunks, sorted out by instrument, interval and stream."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, TypeAlias

import numpy as np
import xxhash

from llm_qc.capture.chunks import pack
from llm_qc.capture.files import RawFile
from llm_qc.capture.limits import MAX_PARTITIONS_PER_FILE
from llm_qc.capture.records import (
    MISSING,
    NO_CHECKSUM,
    SNAPSHOT,
    Array,
    Batch,
    Mark,
    Stream,
)
from llm_qc.capture.shares import Chunk, Piece, Share
from llm_qc.capture.venues import rule_for
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument
from llm_qc.core.times import SECOND

Slot: TypeAlias = tuple[Instrument, int]
"""An instrument and the start of an interval in nanoseconds; 0 where nothing is partitioned."""

MARGIN = 60 * SECOND
"""Snapshots and log lines run on other clocks, so they also go to the intervals this near."""
CHUNK_BYTES = 1 << 20
HELD_BYTES = 96 << 20
MOST_MARKS = 50
FOREVER = 2**63 - 1


def slots_of(times: Array, length: int | None, margin: int = 0) -> Iterator[tuple[int, Array]]:
    """Each interval's start, with the positions of the times in it or within `margin` of it."""
    if length is None:
        yield 0, np.arange(len(times))
        return
    first = (times.min() - margin) // length
    if first == (times.max() + margin) // length:
        yield int(first * length), np.arange(len(times))
        return
    order = np.argsort(times, kind="stable")
    ordered = times[order]
    near = [(ordered + shift) // length * length for shift in {-margin, 0, margin}]
    for start in np.unique(np.concatenate(near)).tolist():
        low, high = np.searchsorted(ordered, [start - margin, start + length + margin])
        yield start, np.sort(order[low:high])


@dataclass
class _Growing:
    piece: Piece
    hashes: list[xxhash.xxh3_128] = field(default_factory=list)
    held: list[Batch] = field(default_factory=list)
    held_bytes: int = 0


class Stager:
    def __init__(self, file: RawFile, blob: IO[bytes], length: int | None) -> None:
        self._file, self._blob, self._length = file, blob, length
        self._slots: dict[Slot, dict[Stream, _Growing]] = defaultdict(dict)
        self._marks: dict[tuple[int, str], list[Mark]] = defaultdict(list)
        self._holding: dict[int, _Growing] = {}
        self._held_bytes = 0
        self.passed_over = 0

    def add(self, batch: Batch) -> None:
        times = batch.rows["time"]
        if self._length and (untimed := times == MISSING).any():
            self.passed_over += int(untimed.sum())
            if len(timed := np.flatnonzero(~untimed)):
                self.add(batch.select(timed))
            return
        margin = MARGIN * (batch.stream is Stream.SNAPSHOTS)
        for start, rows in slots_of(times, self._length, margin):
            self._hold(start, batch if len(rows) == len(times) else batch.select(rows))
        if len(self._slots) > MAX_PARTITIONS_PER_FILE:
            raise InputError(
                f"{self._file.url}: spans over {MAX_PARTITIONS_PER_FILE:,} partitions."
            )
        if self._held_bytes > HELD_BYTES:
            self._flush_all()

    def mark(self, mark: Mark) -> None:
        start = mark.start // self._length if self._length else 0
        marks = self._marks[start, mark.kind]
        if len(marks) == MOST_MARKS:  # The last one spans all the rest.
            mark = marks.pop()._replace(end=mark.end)
        marks.append(mark)

    def finish(self) -> dict[Slot, Share]:
        self._flush_all()
        marks = sorted((m for group in self._marks.values() for m in group), key=lambda m: m.line)
        lows, highs = (
            np.array([mark.reach or (0, FOREVER) for mark in marks], "i8").reshape(-1, 2).T
        )
        shares = {}
        for (instrument, start), streams in self._slots.items():
            for growing in streams.values():
                digests = b"".join(hashed.digest() for hashed in growing.hashes)
                growing.piece.digest = xxhash.xxh3_128_hexdigest(digests)
            end = start + self._length if self._length else FOREVER
            shares[instrument, start] = Share(
                self._file.name,
                self._file.url,
                {stream: streams[stream].piece for stream in sorted(streams)},
                [marks[n] for n in np.flatnonzero((lows < end) & (highs >= start))],
                self.passed_over,
            )
        return shares

    def _hold(self, start: int, batch: Batch) -> None:
        streams = self._slots[batch.instrument, start]
        if batch.stream not in streams:
            piece = Piece([], "", 0, 0, MISSING, MISSING, MISSING, MISSING, provable=False)
            streams[batch.stream] = _Growing(piece, [xxhash.xxh3_128() for _ in range(5)])
        growing = streams[batch.stream]
        size = batch.rows.nbytes + sum(column.nbytes for column in batch.levels)
        growing.held_bytes += size
        self._held_bytes += size
        if growing.held_bytes >= CHUNK_BYTES:
            growing.held.append(batch)
            self._flush(growing)
        else:
            # A copy, or a few messages would keep their whole block's buffers alive.
            growing.held.append(batch.copy())
            self._holding[id(growing)] = growing

    def _flush_all(self) -> None:
        for growing in list(self._holding.values()):
            self._flush(growing)

    def _flush(self, growing: _Growing) -> None:
        batch, piece = Batch.join(growing.held), growing.piece
        self._holding.pop(id(growing), None)
        self._held_bytes -= growing.held_bytes
        growing.held, growing.held_bytes = [], 0
        for hashed, column in zip(growing.hashes, (batch.rows, *batch.levels), strict=True):
            hashed.update(np.ascontiguousarray(column).view("u1").data)
        times, ids = batch.rows["time"], batch.rows["last"]
        chunk = Chunk.append(self._blob, pack(batch), int(times.min()), int(ids.min()))
        piece.first_time = (
            min(piece.first_time, chunk.first_time) if piece.rows else chunk.first_time
        )
        piece.first_id = min(piece.first_id, chunk.first_id) if piece.rows else chunk.first_id
        piece.last_time = max(piece.last_time, int(times.max()))
        piece.last_id = max(piece.last_id, int(ids.max()))
        piece.chunks.append(chunk)
        piece.rows += len(times)
        piece.levels += len(batch.levels.key)
        piece.provable |= piece.last_id != MISSING or _has_checksums(batch)


def _has_checksums(batch: Batch) -> bool:
    if batch.stream is not Stream.DEPTH:
        return False
    # Kraken v1 sends none with a snapshot, which may be all that a quiet interval holds.
    stated = rule_for(batch.instrument.venue).depths and batch.depth_limit
    only_snapshots = stated and (batch.rows["flags"] & SNAPSHOT).all()
    return bool(only_snapshots or (batch.rows["checksum"] != NO_CHECKSUM).any())
