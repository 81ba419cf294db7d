"""One instrument's messages in order, with what it lacks taken from donors.

Nothing here decides that data is sound. Every fault that is not mended stays in the result, where
the audits find it again.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec
import numpy as np

from llm_qc.audit.faults import at
from llm_qc.audit.ordering import Sequencer
from llm_qc.capture.records import (
    INVALID,
    MISSING,
    SNAPSHOT,
    TRADE_STREAMS,
    UNIQUE_TAG,
    Array,
    Batch,
    Mark,
    Stream,
)
from llm_qc.capture.shares import Piece, Share
from llm_qc.capture.venues import rule_for
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument
from llm_qc.core.times import Span
from llm_qc.repair.sources import Sources

SIDE_STREAMS = {Stream.SNAPSHOTS, Stream.TICKERS}
NOUNS = {Stream.DEPTH: "depth events", Stream.AGGREGATES: "aggregate trades"}
DAMAGE = {"torn": "torn tail", "unreadable": "unreadable line"}


@dataclass
class _Extent:
    """The lowest and the highest value seen."""

    low: float = np.inf
    high: float = -np.inf

    def see(self, values: Array) -> None:
        if len(values):
            self.low, self.high = (
                min(self.low, int(values.min())),
                max(self.high, int(values.max())),
            )


@dataclass
class _Tally:
    """What was done to one stream, and how far it reaches."""

    late: int = 0
    added: Counter[int] = field(default_factory=Counter)
    """By source, as is `lines`."""
    lines: dict[int, _Extent] = field(default_factory=dict)
    ids: _Extent = field(default_factory=_Extent)
    restarts: _Extent = field(default_factory=_Extent)


class Mending:
    """`length` is that of a store's partitions, to whose edges donors may then extend the data."""

    def __init__(self, sources: Sources, instrument: Instrument, length: int = 1) -> None:
        self._sources, self.instrument = sources, instrument
        self.files = sources.of(instrument)
        self._shares = [source.share(instrument) for source in self.files]
        self._own = sum(not source.is_donor for source in self.files)
        self._tallies: dict[Stream, _Tally] = {}
        self.span = self._span(self._pieces(self._shares[: self._own]))
        self._window = self._donor_window(length)

    @staticmethod
    def _pieces(shares: list[Share], *streams: Stream) -> list[Piece]:
        return [p for share in shares for s, p in share.pieces.items() if s in (streams or Stream)]

    @staticmethod
    def _span(pieces: list[Piece]) -> Span:
        times = [t for p in pieces for t in (p.first_time, p.last_time) if t != MISSING]
        return Span(min(times, default=0), max(times, default=0))

    def _donor_window(self, length: int) -> Span:
        own, donors = self._shares[: self._own], self._shares[self._own :]
        start, end = self.span
        if any(mark.kind == "torn" for share in own for mark in share.marks):
            # Nothing tells where a torn capture should end, so it goes on as far as a donor does.
            if self._pieces(own, Stream.DEPTH):  # Not as far as a whole day's trade archive.
                donors = [share for share in donors if Stream.DEPTH in share.pieces]
            end = max(end, self._span(self._pieces(donors)).end)
        return Span(start // length * length, end // length * length + length - 1)

    def batches(self) -> Iterator[Batch]:
        for stream in Stream:
            inputs = self._sources.inputs(self.instrument, self._holding(stream))
            if not inputs.holding(stream):
                continue
            tally = self._tallies[stream] = _Tally()
            sequencer = Sequencer(inputs.order_key(stream))
            for batch in inputs.merged(stream):
                for n in range(self._own):
                    lines = batch.rows["line"][batch.rows["source"] == n]
                    tally.lines.setdefault(n, _Extent()).see(lines)
                batch = self._wanted(batch)
                if len(batch.rows):
                    side = stream in SIDE_STREAMS
                    batch = self._unique(batch) if side else self._joined(batch, sequencer, tally)
                    self._count(batch, tally)
                    yield batch

    def _holding(self, stream: Stream) -> list[Share]:
        """The shares, with this stream taken out of the donors whose copy cannot be joined."""
        own = self._pieces(self._shares[: self._own], stream)
        if len({piece.provable for piece in own}) > 1:
            raise InputError(
                f"{self.instrument}: some files hold {NOUNS.get(stream, stream)} with ids and some "
                "without. Repair them apart."
            )
        has_trades = self._pieces(self._shares[: self._own], *TRADE_STREAMS)
        wanted = own or stream is Stream.SNAPSHOTS or (stream in TRADE_STREAMS and not has_trades)

        def joinable(piece: Piece) -> bool:
            # Checksums are not enough: without ids, one message may be taken for two.
            has_ids = piece.last_id != MISSING
            alike = all((other.last_id != MISSING) == has_ids for other in own)
            return bool(wanted) and alike and (has_ids or stream in TRADE_STREAMS)

        return [
            share
            if n < self._own or stream not in share.pieces or joinable(share.pieces[stream])
            else msgspec.structs.replace(share, pieces={})
            for n, share in enumerate(self._shares)
        ]

    def _wanted(self, batch: Batch) -> Batch:
        rows = batch.rows
        useful = (rows["time"] >= self._window.start) & (rows["time"] <= self._window.end)
        snapshots = self._pieces(self._shares[: self._own], Stream.SNAPSHOTS)
        if batch.stream is Stream.DEPTH and snapshots:  # The bridge may lie before the capture.
            bridging = rows["last"] >= min(piece.first_id for piece in snapshots)
            useful |= bridging & (rows["time"] < self._window.start)
        if batch.stream in TRADE_STREAMS:
            useful &= (rows["last"] != MISSING) | (rows["first"] >= UNIQUE_TAG)
        kept = (rows["source"] < self._own) | (useful & (rows["flags"] & INVALID == 0))
        return batch if kept.all() else batch.select(np.flatnonzero(kept))

    def _unique(self, batch: Batch) -> Batch:
        """All of our own snapshots or tickers, and a donor's where we have none with that id."""
        rows = batch.rows
        fresh = np.diff(rows["last"], prepend=MISSING - 1) != 0
        return batch.select(np.flatnonzero(fresh | (rows["source"] < self._own)))

    def _joined(self, batch: Batch, sequencer: Sequencer, tally: _Tally) -> Batch:
        key = sequencer.key
        joined, conflicts, late = sequencer.order(batch)
        tally.late += int((joined.rows["source"][late] < self._own).sum())
        if len(conflicts):  # Both contents stay: nothing tells which is right.
            keys = joined.rows[key][conflicts]
            self._refuse_disagreement(batch, keys, key)
            rest = joined.select(np.flatnonzero(~np.isin(joined.rows[key], keys)))
            both = batch.select(np.flatnonzero(np.isin(batch.rows[key], keys)))
            joined = Batch.join([rest, both])
        rows = joined.rows
        # Among messages of one instant, two collectors' are told apart only by id.
        donated = (rows["source"] >= self._own).any()
        ties = (rows["flags"] & SNAPSHOT, rows["last"]) if donated else ()
        return (
            joined.select(np.lexsort((*ties, rows[key]))) if donated or len(conflicts) else joined
        )

    def _refuse_disagreement(self, batch: Batch, keys: Array, key: str) -> None:
        tied = batch.select(np.flatnonzero(np.isin(batch.rows[key], keys)))
        own = tied.select(np.flatnonzero(tied.rows["source"] < self._own))
        if len(own.rows):
            ordered = Sequencer(key).order(own)
            keys = np.setdiff1d(keys, ordered.batch.rows[key][ordered.conflicts])
        for disputed in keys:
            rows = tied.rows[tied.rows[key] == disputed]
            ours, theirs = (
                f"{self.files[r['source']].file.url}, line {r['line']}" for r in rows[[0, -1]]
            )
            what = f"id {disputed}" if key == "last" else f"the message at {at(disputed)}"
            raise InputError(
                f"{ours} and {theirs} disagree about {what} of {self.instrument}'s "
                f"{NOUNS.get(batch.stream, batch.stream)}. Nothing was repaired."
            )

    def _count(self, batch: Batch, tally: _Tally) -> None:
        rows = batch.rows
        donors, counts = np.unique(rows["source"][rows["source"] >= self._own], return_counts=True)
        tally.added.update(dict(zip(donors.tolist(), counts.tolist(), strict=True)))
        tally.ids.see(rows["last"][rows["last"] != MISSING])
        if batch.stream is Stream.DEPTH:
            tally.restarts.see(
                rows["time"][rows["last"] == rule_for(self.instrument.venue).restart_id]
            )

    def outcome(self) -> tuple[list[str], list[Mark]]:
        """What was done, and the marks that stay. For use once `batches` is exhausted."""
        actions, marks = [], []
        for stream, tally in self._tallies.items():
            noun = NOUNS.get(stream, stream)
            if tally.late:
                actions.append(f"Put {noun} in order: {tally.late:,} out of place.")
            for n, count in sorted(tally.added.items()):
                actions.append(f"Added {noun} from {self.files[n].file.name}: {count:,}.")
        for n, share in enumerate(self._shares[: self._own]):
            for mark in share.marks:
                if mark.kind in DAMAGE and self._is_enclosed(n, mark):
                    actions.append(
                        f"Dropped the {DAMAGE[mark.kind]} at {share.name}, line {mark.line}."
                    )
                else:
                    marks.append(mark)
        return actions, marks

    def _is_enclosed(self, n: int, mark: Mark) -> bool:
        """Whether ids stand on both sides of the damage in every stream that the file holds.

        Then whatever was lost there shows as a gap, and the mark has nothing more to say.
        """
        pieces = self._shares[n].pieces
        if self.files[n].is_tainted_by(self._shares[n], mark):
            return False
        for stream in pieces.keys() - SIDE_STREAMS:
            piece, tally = pieces[stream], self._tallies[stream]
            lines = tally.lines[n]
            before = lines.low < mark.line or mark.kind == "torn" or tally.ids.low < piece.first_id
            within = MISSING < mark.end <= piece.last_time and lines.high > mark.line
            after = within or tally.ids.high > piece.last_id
            if (
                not (piece.last_id != MISSING and before and after)
                or tally.restarts.high >= mark.start
            ):
                return False
        return True
