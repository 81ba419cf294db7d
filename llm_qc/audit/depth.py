"""Follows the depth stream through the chain, the snapshots and the book."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from llm_qc.audit import faults
from llm_qc.audit import replay as r
from llm_qc.audit.carry import Closing, Next
from llm_qc.audit.chain import Chain
from llm_qc.audit.coverage import Coverage
from llm_qc.audit.faults import Case, Fault, Ledger, at
from llm_qc.audit.ordering import Inputs, Ordered, Sequencer
from llm_qc.audit.rebuilder import Rebuilder
from llm_qc.audit.side_streams import Bridged, Snapshots, Tickers
from llm_qc.capture.records import MISSING, NO_CHECKSUM, SNAPSHOT, Array, Batch, Stream
from llm_qc.capture.venues import rule_for


class Replayed(NamedTuple):
    """A batch of events, side snapshots among them, and the book after each."""

    batch: Batch
    tops: r.Tops
    is_event: Array


class _Course(NamedTuple):
    """A column each, for the events and the snapshots placed among them."""

    orders: Array
    prior_time: Array
    interrupted: Array
    is_event: Array
    stood_before: Array
    """A snapshot with no id of its bridging event in it: the book since the event before."""


class DepthAudit:
    def __init__(
        self, inputs: Inputs, ledger: Ledger, before: Closing, provable: bool, tolerance: int
    ) -> None:
        self._inputs, self._ledger, self._provable = inputs, ledger, provable
        rule = rule_for(inputs.instrument.venue)
        self._chain = Chain(ledger, rule, provable, before.last_id, before.time)
        self._sequencer = Sequencer(inputs.order_key(Stream.DEPTH))
        self.snapshots = Snapshots(inputs, ledger, before)
        self.tickers = Tickers(inputs, ledger)
        self.book = Rebuilder(rule, before.book, provable)
        self.coverage = Coverage(ledger, before, tolerance)
        self.proven = self.out_of_range = self.stale = self.checksums = 0

    @property
    def repeats(self) -> int:
        return self._sequencer.repeats

    def run(self) -> Iterator[Replayed]:
        for batch in self._inputs.merged(Stream.DEPTH):
            replayed = self._step(self._sequencer.order(batch), self.snapshots.names, own=True)
            outcome, rows = replayed.tops.outcome[replayed.is_event], replayed.batch.rows
            proven = outcome & r.PROVEN != 0
            self.proven += int(proven.sum())
            self.out_of_range += int((proven & (outcome & r.IN_RANGE == 0)).sum())
            self.stale += int((outcome == 0).sum())
            self.checksums += int(
                (proven & (rows["checksum"] != NO_CHECKSUM)[replayed.is_event]).sum()
            )
            yield replayed
        self.tickers.finish()

    def closing(self) -> Closing:
        book = self.book.proven_book()
        return Closing(
            last_id=self._chain.last_id,
            time=self._chain.time,
            provable=self._provable,
            book=book,
            snapshot=None if book else self.snapshots.unreached(),
        )

    def look_across_the_edge(self, following: Next) -> None:
        """Applies the next partition's first event, since a fault there may reach back here."""
        nothing = np.empty(0, "i8")
        self._step(Ordered(following.batch, nothing, nothing), [following.name], own=False)

    def _step(self, ordered: Ordered, names: Sequence[str], *, own: bool) -> Replayed:
        batch, links = ordered.batch, self._chain.follow(ordered, names)
        snapshot = batch.rows["flags"] & SNAPSHOT != 0
        # With no id to go by, only the book itself can say whether a new snapshot hides a loss.
        compared = snapshot & (batch.rows["last"] == MISSING) & self._provable
        orders = r.BREAKS * (links.damaged | (links.interrupted & ~snapshot))
        orders |= r.COMPARE_ALL * compared
        is_event = np.ones(len(orders), bool)
        course = _Course(orders, links.prior_time, links.interrupted, is_event, ~is_event)
        if own and (bridged := self.snapshots.bridge(batch.rows, links)):
            orders[bridged.before] = r.BREAKS * links.damaged[bridged.before]
            batch, course = _with_snapshots(batch, course, bridged)
        rows = batch.rows
        tickers = self.tickers.at_or_before(rows["last"]) if own else None
        quotes = np.zeros((2, len(rows)))
        if tickers is not None:
            exact = course.is_event & (tickers["last"] == rows["last"])
            quotes[:] = tickers["bid"] * exact, tickers["ask"] * exact
        batch, tops = self.book.apply(batch, r.Steps(course.orders.astype("u1"), *quotes))
        if tickers is not None:
            self.tickers.tally(tickers, rows["last"], tops, course.is_event)
        self._record(rows, tops, quotes, course.prior_time, names)
        interrupted = course.interrupted | (tops.outcome & r.SNAPSHOT_DIFFERS != 0)
        since = np.where(course.stood_before & ~interrupted, course.prior_time, rows["time"])
        self.coverage.extend(rows["time"], tops.outcome & r.PROVEN != 0, interrupted, since)
        return Replayed(batch, tops, course.is_event)

    def _record(
        self, rows: Array, tops: r.Tops, quotes: Array, prior_time: Array, names: Sequence[str]
    ) -> None:
        times, ids = rows["time"], rows["last"]

        def record(fault: Fault, bit: int, starts: Array, what: str, reason: str) -> None:
            def case(n: int) -> Case:
                kind = "snapshot" if rows["flags"][n] & SNAPSHOT else "event"
                name = f"{kind} {ids[n]}" if ids[n] != MISSING else f"the {kind} at {at(times[n])}"
                book = f"bid {tops.bid_price[n]:.15g}, ask {tops.ask_price[n]:.15g}"
                ticker = f"bid {quotes[0, n]:.15g}, ask {quotes[1, n]:.15g}"
                evidence = what.format(name=name, book=book, ticker=ticker)
                own = None if ids[n] == MISSING else (ids[n], ids[n])
                return Case(names[rows["source"][n]], rows["line"][n], evidence, reason, own)

            self._ledger.add_each(fault, np.flatnonzero(tops.outcome & bit), starts, times, case)

        record(faults.CROSSED_BOOK, r.CROSSED, times, _CROSSED, "book crossed or locked")
        record(faults.TICKER, r.TICKER_DIFFERS, times, _TICKER, "book differs from the ticker")
        record(faults.CHECKSUM, r.BAD_CHECKSUM, prior_time, _CHECKSUM, "checksum mismatch")
        record(faults.RESYNC, r.SNAPSHOT_DIFFERS, prior_time, _RESYNC, "book differs from snapshot")


_CROSSED = "After {name} the book is crossed or locked: {book}."
_TICKER = "After {name} the book has {book}, but the ticker with that id has {ticker}."
_CHECKSUM = "After {name} the book does not have the venue's checksum: data was lost or altered."
_RESYNC = "The book rebuilt up to {name} differs from it: updates were lost or altered."


def _with_snapshots(batch: Batch, course: _Course, bridged: Bridged) -> tuple[Batch, _Course]:
    """Each snapshot takes the time of the event it precedes, so no reader sees it too early."""
    before, rows = bridged.before, bridged.snapshots.rows.copy()
    rows["time"] = batch.rows["time"][before]
    rows["received"] = np.maximum(rows["received"], batch.rows["received"][before])
    count = len(batch.rows)
    positions = np.insert(np.arange(count), before, count + np.arange(len(rows)))
    merged = Batch.join([batch, replace(bridged.snapshots, rows=rows)]).select(positions)
    interrupted = course.interrupted.copy()
    interrupted[before] = False
    return merged, _Course(
        np.insert(course.orders, before, bridged.orders),
        np.insert(course.prior_time, before, course.prior_time[before]),
        np.insert(interrupted, before, course.interrupted[before]),
        np.insert(course.is_event, before, False),
        np.insert(course.stood_before, before, rows["last"] < batch.rows["first"][before]),
    )
