"""One stream of a partition, from all its files, in order and without repeats."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from llm_qc.capture.chunks import unpack
from llm_qc.capture.records import (
    EVENT,
    INVALID,
    MISSING,
    OFF_BOOK,
    SELL,
    SNAPSHOT,
    UNIQUE_TAG,
    Array,
    Batch,
    Stream,
    is_distinctive,
)
from llm_qc.capture.shares import Chunk, Share
from llm_qc.capture.venues import rule_for
from llm_qc.core.names import Instrument

Fetch = Callable[[str, Chunk], bytes]
"""Reads a chunk of the named blob."""

_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Inputs:
    """What the files hold for one instrument and interval."""

    instrument: Instrument
    shares: Sequence[Share]
    fetch: Fetch

    @classmethod
    def of(cls, instrument: Instrument, shares: Iterable[Share], fetch: Fetch) -> Self:
        """In an order that does not depend on when the files came."""

        def earliest(share: Share) -> tuple[int, str, str]:
            first = share.pieces.get(Stream.DEPTH) or next(iter(share.pieces.values()))
            return first.first_time, share.name, share.digest()

        return cls(instrument, sorted(shares, key=earliest), fetch)

    def holding(self, stream: Stream) -> list[int]:
        """The shares to read. Where some can be proven, those that cannot are left aside."""
        having = [n for n, share in enumerate(self.shares) if stream in share.pieces]
        return [n for n in having if self.shares[n].pieces[stream].provable] or having

    def provable(self, stream: Stream) -> bool:
        return any(self.shares[n].pieces[stream].provable for n in self.holding(stream))

    def order_key(self, stream: Stream) -> str:
        """Ids give the order where they only ever rise; elsewhere time does."""
        rise = stream is not Stream.DEPTH or rule_for(self.instrument.venue).side_snapshots
        return "last" if rise and self.provable(stream) else "time"

    def merged(self, stream: Stream) -> Iterator[Batch]:
        """In order, holding no more than the chunks that overlap. Equal keys stay together."""
        key = self.order_key(stream)
        chunks = [
            (chunk.first_id if key == "last" else chunk.first_time, n, chunk)
            for n in self.holding(stream)
            for chunk in self.shares[n].pieces[stream].chunks
        ]
        chunks.sort(key=lambda item: item[0])
        held: list[Batch] = []
        for position, (_, n, chunk) in enumerate(chunks):
            batch = unpack(self.fetch(self.shares[n].blob, chunk), self.instrument, stream)
            batch.rows["source"] = n
            batch = Batch.join([*held, batch])
            rows, held = batch.rows, []
            if len(rows) and ((np.diff(rows[key]) < 0).any() or (rows["source"] != n).any()):
                batch = batch.select(np.lexsort((rows["line"], rows["source"], rows[key])))
            if position + 1 < len(chunks):
                batch, rest = batch.split(np.searchsorted(batch.rows[key], chunks[position + 1][0]))
                held = [rest] if len(rest.rows) else []
            if len(batch.rows):
                yield batch


class Ordered(NamedTuple):
    batch: Batch
    conflicts: Array
    """Positions of messages whose id also came with another content."""
    late: Array
    """Positions of messages that their file holds before the one they follow."""


@dataclass
class Sequencer:
    """Drops repeats from ordered batches, and notices what came out of turn."""

    key: str
    repeats: int = 0
    _lines: dict[int, int] = field(default_factory=dict)

    def order(self, batch: Batch) -> Ordered:
        conflicted = np.zeros(len(batch.rows), bool)
        same = np.diff(batch.rows[self.key]) == 0
        if same.any():
            tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
            repeats, original, conflicted[tied] = self._repeats(batch.select(tied))
            if repeats.any():
                # An archive does not say which trades were off the book; a live capture does.
                flags = batch.rows["flags"]
                np.bitwise_or.at(flags, tied[original[repeats]], flags[tied[repeats]] & OFF_BOOK)
                kept = np.delete(np.arange(len(conflicted)), tied[repeats])
                self.repeats += len(conflicted) - len(kept) - int(conflicted.sum())
                batch, conflicted = batch.select(kept), conflicted[kept]
        return Ordered(batch, np.flatnonzero(conflicted), self._late(batch.rows))

    def _repeats(self, batch: Batch) -> tuple[Array, Array, Array]:
        """Which rows repeat an earlier one, which that is, and which recur with another content."""
        rows = batch.rows
        content = _content(batch)
        identity, has_id, distinctive = _identity(rows, content)
        if self.key == "last":
            identity[:] = 0
        order = np.lexsort((identity, rows[self.key]))
        opens = np.r_[True, (np.diff(rows[self.key][order]) != 0) | (np.diff(identity[order]) != 0)]
        original = np.empty(len(rows), "i8")
        original[order] = order[np.flatnonzero(opens)][np.cumsum(opens) - 1]
        again = original != np.arange(len(rows))
        # Look-alikes with nothing to tell them apart are real, unless another file holds them.
        repeats = again & (distinctive | (rows["source"] != rows["source"][original]))
        conflicted = np.zeros(len(rows), bool)
        conflicted[original[again & has_id & (content != content[original])]] = True
        return repeats, original, conflicted

    def _late(self, rows: Array) -> Array:
        sources = rows["source"]
        late = np.zeros(len(rows), bool)
        for source in [sources[0]] if (sources == sources[0]).all() else np.unique(sources):
            own = sources == source
            lines = rows["line"][own]
            late[own] = np.diff(lines, prepend=self._lines.get(source, 0)) < 0
            self._lines[source] = lines[-1]
        return np.flatnonzero(late)


def _mix(*columns: Array) -> Array:
    mixed = np.zeros(len(columns[0]), "u8")
    for column in columns:
        mixed = (
            mixed ^ (column.view("u8") if column.itemsize == 8 else column.astype("u8"))
        ) * _ODD
        mixed ^= mixed >> np.uint64(29)
    return mixed


def _content(batch: Batch) -> Array:
    rows = batch.rows
    flags = rows["flags"] & (SNAPSHOT | INVALID | SELL)
    if rows.dtype != EVENT:
        return _mix(rows["first"], rows["price"], rows["size"], rows["size_tail"], flags)
    sums = np.r_[np.uint64(0), np.cumsum(_mix(*batch.levels[:3]), dtype="u8")]
    levels = np.diff(sums[np.r_[0, np.cumsum(rows["levels"])]])
    return _mix(rows["first"], rows["previous"], rows["checksum"], flags, levels)


def _identity(rows: Array, content: Array) -> tuple[Array, Array, Array]:
    """What makes two rows the same message; whether that is an id; whether it is any evidence."""
    if rows.dtype == EVENT:
        has_id = rows["last"] != MISSING
        ids = _mix(rows["last"], rows["previous"] == rows["last"], rows["flags"] & SNAPSHOT)
        distinctive = has_id | is_distinctive(rows)
    else:
        has_id = (rows["last"] != MISSING) | (rows["first"] >= UNIQUE_TAG)
        ids, distinctive = _mix(rows["first"]), rows["first"] != MISSING
    return np.where(has_id, ids, content), has_id, distinctive
