"""The whole audit of one instrument over one interval."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

import msgspec
import pyarrow as pa

from llm_qc.audit import faults, notes
from llm_qc.audit.book import book_of, levels_of
from llm_qc.audit.carry import Closing, LastTrade, Neighbours
from llm_qc.audit.depth import DepthAudit, Replayed
from llm_qc.audit.faults import Case, Ledger
from llm_qc.audit.findings import Audit, Counts, LogDigest, Outage, Terms
from llm_qc.audit.ordering import Inputs
from llm_qc.audit.outages import Outages
from llm_qc.audit.replay import PROVEN, Tops
from llm_qc.audit.timeline import Sampler, Timeline
from llm_qc.audit.trades import TradeAudit
from llm_qc.capture.records import MISSING, TRADE_STREAMS, Array, Batch, Levels, Stream
from llm_qc.capture.shares import LogShare
from llm_qc.core.times import Span

if TYPE_CHECKING:
    from llm_qc.audit.logs import LogReading

MOST_WINDOWS = 1000


class Sink(Protocol):
    """Takes the cleaned data, in order. It is not accepted yet."""

    def opening(self, time: int, levels: Levels) -> None: ...

    def depth(self, events: Batch) -> None: ...

    def top(self, events: Array, tops: Tops) -> None: ...

    def trades(self, rows: Array) -> None: ...


class Audited(NamedTuple):
    audit: Audit
    closing: Closing
    timeline: Timeline
    inherits: list[Stream]
    """The streams for which the closing still depends on the partition before."""


@dataclass
class MarketAudit:
    inputs: Inputs
    span: Span
    terms: Terms
    neighbours: Neighbours = field(default_factory=Neighbours)
    logs: Sequence[LogShare] = ()
    sink: Sink | None = None
    lead_in: int = 0

    def run(self) -> Audited:
        self._ledger, self._sampler = Ledger(self.span), Sampler(self.span)
        reading = self._read_logs() if self.logs else None
        self._outages = Outages(self._marks() + (reading.outages if reading else []), self._ledger)
        depth, closing, inherits_book = self._depth()
        verified = depth.coverage.finish(self._source(Stream.DEPTH), self.lead_in)
        trades, own_pace = self._trades(closing.time)
        outages = self._outages.finish(
            verified,
            depth.coverage.holes,
            self.terms.tolerance,
            goes_on=Stream.DEPTH in self.neighbours.after,
        )
        notes.on_depth(self._ledger, self.inputs, depth, closing.provable)
        findings = self._ledger.findings()
        audit = Audit(
            venue=self.inputs.instrument.venue,
            symbol=self.inputs.instrument.symbol,
            interval=self.span.interval,
            counts=self._counts(),
            findings=findings,
            facts=self._ledger.facts + (reading.facts if reading else []),
            limitations=self._ledger.limitations
            + (reading.limitations if reading else [notes.NO_LOG]),
            verified=[window.interval for window in verified[:MOST_WINDOWS] if closing.provable],
            unproven=not closing.provable and self.terms.accept_unproven,
            log=reading.digest(findings) if reading else LogDigest(),
        )
        inherits = [Stream.DEPTH] * inherits_book + [Stream.TRADES] * (not own_pace)
        closing = msgspec.structs.replace(closing, trades=trades)
        return Audited(audit, closing, self._sampler.timeline(verified, outages), inherits)

    def _read_logs(self) -> "LogReading":
        # Imported late: they bring Arrow's compute functions, which most runs never need.
        from llm_qc.audit.logs import LogReading
        from llm_qc.capture.logs import LOG_SCHEMA

        def rows(log: LogShare) -> Iterator[pa.RecordBatch]:
            for chunk in log.chunks:
                data = pa.py_buffer(self.inputs.fetch(log.blob, chunk))
                yield pa.ipc.read_record_batch(data, LOG_SCHEMA)

        logs = sorted(self.logs, key=lambda log: (log.name, log.digest))
        return LogReading(
            [(log.name, rows(log)) for log in logs], self.inputs.instrument, self.span
        )

    def _depth(self) -> tuple[DepthAudit, Closing, bool]:
        before = self.neighbours.before
        has_depth = self.inputs.holding(Stream.DEPTH)
        provable = self.inputs.provable(Stream.DEPTH) if has_depth else before.provable
        before = before if before.provable == provable else Closing()
        depth = DepthAudit(self.inputs, self._ledger, before, provable, self.terms.tolerance)
        self._opened = before.book is not None
        if before.book:
            self._ledger.fact(
                "snapshot", "The opening book is the previous partition's closing book."
            )
            if self.sink:
                self.sink.opening(self.span.start, before.book.levels)
        for replayed in depth.run():
            self._pass_on(replayed)
        closing = depth.closing()
        # Kraken's precision and depth are learnt once and may outlast a snapshot.
        fresh = depth.book.was_reset and closing.book and not closing.book.depth_limit
        following = self.neighbours.after.get(Stream.DEPTH)
        if following and following.provable == provable:
            depth.look_across_the_edge(following)
        if not provable and not self.terms.accept_unproven:
            evidence = "This format has no ids or checksums, so nothing shows that it is complete."
            case = Case(self._source(Stream.DEPTH), None, evidence, "cannot be proven")
            self._ledger.add(faults.UNPROVABLE, *self.span, case)
        return depth, closing, not fresh

    def _pass_on(self, replayed: Replayed) -> None:
        batch, tops, is_event = replayed
        times = batch.rows["time"]
        self._outages.see_depth(times)
        proven = tops.outcome & PROVEN != 0
        self._sampler.mids(times[proven], ((tops.bid_price + tops.ask_price) / 2)[proven])
        applied = tops.outcome != 0
        if not (self.sink and applied.any()):
            return
        # Once there is a book every event is applied, so the others are all at the start.
        served = batch.split(applied.argmax())[1]
        if not self._opened:
            self._opened = True
            snapshot = levels_of(book_of(served.split(1)[0].levels))
            self.sink.opening(int(served.rows["time"][0]), snapshot)
        self.sink.depth(served)
        if not (shown := applied & is_event).all():
            self.sink.top(batch.rows[shown], Tops(*(column[shown] for column in tops)))
        else:
            self.sink.top(batch.rows, tops)

    def _trades(self, depth_end: int) -> tuple[dict[Stream, LastTrade], bool]:
        before, closings, own_pace = self.neighbours.before.trades, {}, True
        present = [stream for stream in TRADE_STREAMS if self.inputs.holding(stream)]
        streams = [stream for stream in TRADE_STREAMS if stream in present or stream in before]
        served = next(iter(present or streams), None)
        depth_starts = [
            self.inputs.shares[n].pieces[Stream.DEPTH].first_time
            for n in self.inputs.holding(Stream.DEPTH)
        ]
        flowing = Span(min(depth_starts, default=depth_end), depth_end)
        for stream in streams:
            trades = TradeAudit(self.inputs, stream, self._ledger, before.get(stream, LastTrade()))
            for rows in trades.run():
                if stream is served and len(rows):
                    self._outages.see_trades(rows["time"])
                    self._sampler.trades(rows["time"])
                    if self.sink:
                        self.sink.trades(rows)
            if last := trades.closing():
                closings[stream] = last
            own_pace &= trades.sets_own_pace
            keeps_up_with = flowing if stream is served and depth_end != MISSING else None
            trades.look_at_the_edges(
                self.neighbours.after.get(stream), keeps_up_with, self._source(stream)
            )
            notes.on_trades(self._ledger, self.inputs, stream, trades, served=stream is served)
        if not streams:
            self._ledger.limitation(
                "trades", "There is no trade stream, so trades were not checked."
            )
        return closings, own_pace and bool(streams)

    def _marks(self) -> list[Outage]:
        """Records damage to the files, and returns the disconnects marked in them."""
        outages = []
        for share in self.inputs.shares:
            for mark in share.marks:
                if mark.kind != "disconnect":
                    # Damage beside an instrument's first or last message may have been its own.
                    start, end = mark.reach or self.span
                    fault, evidence = notes.DAMAGE[mark.kind]
                    case = Case(share.name, mark.line, evidence.format(mark.line), mark.kind)
                    self._ledger.add(fault, min(start, self.span.end - 1), end, case)
                elif mark.start != MISSING:
                    outages.append(Outage(share.name, mark.line, mark.start, mark.end))
        return outages

    def _source(self, stream: Stream) -> str:
        holders = self.inputs.holding(stream) or range(len(self.inputs.shares))
        return self.inputs.shares[holders[-1]].name if holders else "no file"

    def _counts(self) -> Counts:
        pieces = [item for share in self.inputs.shares for item in share.pieces.items()]

        def rows(*streams: Stream) -> int:
            return sum(piece.rows for stream, piece in pieces if stream in streams)

        return Counts(
            depth_events=rows(Stream.DEPTH),
            level_changes=sum(piece.levels for stream, piece in pieces if stream is Stream.DEPTH),
            trades=rows(*TRADE_STREAMS),
            tickers=rows(Stream.TICKERS),
        )
