"""Snapshots and tickers, which come apart from the depth stream and join it by id."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from llm_qc.audit import faults
from llm_qc.audit.carry import Closing, held_snapshot, snapshot_held
from llm_qc.audit.chain import Links, last_lost
from llm_qc.audit.faults import Case, Ledger, at
from llm_qc.audit.ordering import Inputs
from llm_qc.audit.replay import BREAKS, COMPARE_BEST, IN_RANGE, Tops
from llm_qc.capture.records import INVALID, MISSING, Array, Batch, Stream


class Cursor:
    """Hands out a stream's messages, in id order, as the depth stream reaches them."""

    def __init__(self, inputs: Inputs, stream: Stream) -> None:
        self._batches = inputs.merged(stream)
        self.held: Batch | None = None

    def through(self, last_id: int) -> Batch | None:
        taken = []
        while batch := self.held or next(self._batches, None):
            reached, rest = batch.split(np.searchsorted(batch.rows["last"], last_id, "right"))
            taken += [reached] if len(reached.rows) else []
            self.held = rest if len(rest.rows) else None
            if self.held:
                break
        return Batch.join(taken) if taken else None


class Bridged(NamedTuple):
    """Snapshots, each with the position of the event that it goes before."""

    snapshots: Batch
    before: Array
    orders: Array


class Snapshots:
    def __init__(self, inputs: Inputs, ledger: Ledger, before: Closing) -> None:
        self._cursor, self._ledger = Cursor(inputs, Stream.SNAPSHOTS), ledger
        self.names = [share.name for share in inputs.shares]
        self._carried = snapshot_held(before, inputs.instrument)
        if self._carried and before.snapshot:
            self._carried.rows["source"] = len(self.names)
            self.names.append(before.snapshot[0])
        self.bridges = 0
        self.first_bridge: tuple[str, int, int] | None = None

    def bridge(self, rows: Array, links: Links) -> Bridged | None:
        # Spot drops the event whose id equals the snapshot's; futures apply it.
        spot = int(rows["previous"][0] == MISSING)
        snapshots = self._due(rows["last"][-1] - spot)
        if snapshots is None:
            return None
        ids = snapshots.rows["last"]
        before = np.searchsorted(rows["last"], ids + spot)
        wanted = np.flatnonzero(ids + spot > links.prior_id[before])
        if not len(wanted):
            return None
        snapshots, before = snapshots.select(wanted), before[wanted]
        return Bridged(snapshots, before, self._judge(snapshots.rows, rows[before], links, before))

    def _due(self, last_id: int) -> Batch | None:
        snapshots = self._cursor.through(last_id)
        if self._carried and self._carried.rows["last"][0] <= last_id:
            snapshots = Batch.join([self._carried, *([snapshots] if snapshots else [])])
            snapshots = snapshots.select(np.unique(snapshots.rows["last"], return_index=True)[1])
            self._carried = None
        return snapshots

    def _judge(self, rows: Array, events: Array, links: Links, before: Array) -> Array:
        ids, times, lost = rows["last"], events["time"], last_lost(events)
        unbridged, invalid = lost > ids, rows["flags"] & INVALID != 0

        def case(n: int, what: str, reason: str, missing: tuple[int, int] | None = None) -> Case:
            source = self.names[rows["source"][n]]
            return Case(source, rows["line"][n], f"Snapshot {ids[n]} {what}.", reason, missing)

        def no_bridge(n: int) -> Case:
            what = (
                f"is not bridged: the first event after it starts at {events['first'][n]}, so "
                f"update ids {ids[n] + 1} to {lost[n]} are missing"
            )
            return case(n, what, "update ids missing after the snapshot", (ids[n] + 1, lost[n]))

        earliest = np.where(links.prior_id[before] == MISSING, 0, links.prior_time[before])
        taken = np.clip(np.where(rows["time"] == MISSING, times, rows["time"]), earliest, times)
        self._ledger.add_each(faults.BRIDGE, np.flatnonzero(unbridged), taken, times, no_bridge)
        self._ledger.add_each(
            faults.INVALID_SIDE_VALUE,
            np.flatnonzero(invalid),
            times,
            times,
            lambda n: case(n, "holds an invalid price or size", "invalid value"),
        )
        if len(good := np.flatnonzero(~unbridged)):
            self.bridges += len(good)
            first = self.names[rows["source"][good[0]]], ids[good[0]], events["last"][good[0]]
            self.first_bridge = self.first_bridge or first
        same_id = (ids == links.prior_id[before]) & ~links.interrupted[before]
        return np.asarray(BREAKS * (unbridged | invalid) | COMPARE_BEST * same_id)

    def unreached(self) -> tuple[str, bytes] | None:
        """A snapshot taken by now that no event has reached. A quiet book may need it later."""
        if rest := self._cursor.through(np.iinfo("i8").max):
            taken = np.flatnonzero(rest.rows["time"] < self._ledger.span.end)
            self._carried = rest.select(taken[-1:]) if len(taken) else self._carried
        if self._carried is None:
            return None
        name = self.names[self._carried.rows["source"][0]]
        self._carried.rows["source"] = 0
        return held_snapshot(name, self._carried)


class Tickers:
    def __init__(self, inputs: Inputs, ledger: Ledger) -> None:
        self._cursor, self._ledger = Cursor(inputs, Stream.TICKERS), ledger
        self._names: Sequence[str] = [share.name for share in inputs.shares]
        self._latest: Batch | None = None
        self.compared = self.near = self.agreeing = 0

    def at_or_before(self, ids: Array) -> Array | None:
        """The last ticker at or before each id. One with a `last` above the id means none."""
        reached = self._reach(ids.max())
        if reached is None:
            return None
        places = np.searchsorted(np.ascontiguousarray(reached["last"]), ids, "right") - 1
        return np.asarray(reached.take(np.maximum(places, 0)))

    def _reach(self, last_id: int) -> Array | None:
        fresh = self._cursor.through(last_id)
        if fresh is None:
            return self._latest.rows if self._latest else None
        rows = fresh.rows
        times = np.clip(rows["time"], self._ledger.span.start, self._ledger.span.end - 1)

        def case(n: int) -> Case:
            evidence = f"Ticker {rows['last'][n]} at {at(times[n])} holds an invalid price or size."
            return Case(self._names[rows["source"][n]], rows["line"][n], evidence, "invalid value")

        invalid = np.flatnonzero(rows["flags"] & INVALID)
        self._ledger.add_each(faults.INVALID_SIDE_VALUE, invalid, times, times, case)
        reached = Batch.join([self._latest, fresh]) if self._latest else fresh
        self._latest = fresh.select(np.array([-1]))
        return reached.rows

    def finish(self) -> None:
        self._reach(np.iinfo("i8").max)

    def tally(self, tickers: Array, ids: Array, tops: Tops, is_event: Array) -> None:
        usable = is_event & (tops.outcome & IN_RANGE != 0) & (tickers["last"] <= ids)
        same = (tickers["bid"] == tops.bid_price) & (tickers["ask"] == tops.ask_price)
        self.compared += int((usable & (tickers["last"] == ids)).sum())
        self.near += int(usable.sum())
        self.agreeing += int((usable & same).sum())
