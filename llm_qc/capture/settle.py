"""Gives every message of a file the time by which it is partitioned."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from llm_qc.capture.files import RawFile
from llm_qc.capture.landmarks import landmarks_of, place
from llm_qc.capture.records import MISSING, Array, Batch, Stream, is_distinctive
from llm_qc.capture.venues import rule_for
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument
from llm_qc.core.times import SECOND

CLOCK_SLIP = 5 * SECOND
"""A message stamped up to this much before the one it follows takes that one's time."""


class Settler:
    def __init__(self, file: RawFile) -> None:
        self._file = file
        self._last: dict[tuple[Instrument, Stream], np.void] = {}
        self._depth: dict[Instrument, Array] = {}
        self._landmarks: dict[Instrument, list[Array]] = defaultdict(list)
        self._waiting: list[Batch] = []
        self._untimed: dict[Instrument, Batch] = {}

    def settle(self, batch: Batch) -> Iterator[Batch]:
        if batch.stream is Stream.SNAPSHOTS:
            self._waiting.append(batch)
        elif batch.stream is Stream.TICKERS:
            yield self._time_tickers(batch)
        elif batch.stream is not Stream.DEPTH:
            yield self._smooth(batch)
        elif timed := self._time_snapshots(batch):
            yield self._smooth(timed)
            if rule_for(batch.instrument.venue).side_snapshots and timed.rows["last"][0] >= 0:
                self._depth[batch.instrument] = timed.rows
                self._landmarks[batch.instrument].append(landmarks_of(timed))

    @property
    def landmarks(self) -> dict[Instrument, Array]:
        """Of the depth so far, for each instrument whose snapshots are fetched on the side."""
        for parts in self._landmarks.values():
            parts[:] = [np.concatenate(parts)] if len(parts) > 1 else parts
        return {instrument: parts[0] for instrument, parts in self._landmarks.items()}

    def place_snapshots(self, *, final: bool) -> Iterator[Batch]:
        """At the end, those that this file cannot place come out with what they have."""
        waiting, self._waiting = self._waiting, []
        known = self.landmarks if waiting else {}
        for batch in waiting:
            complete, rest = _apart_if_complete(batch)
            placed, rest = place(rest, self._file, known, final=final)
            if rest.instrument.symbol and rest.instrument not in known:
                rest.rows["time"] = rest.rows["received"]
            by_receipt, rest = _apart_if_complete(rest)
            yield from (part for part in (complete, *placed, by_receipt) if len(part.rows))
            if len(rest.rows):
                self._waiting.append(rest)
        if final:
            yield from self._waiting
        if final and self._untimed:
            line = next(iter(self._untimed.values())).rows["line"][0]
            if not self._last:
                raise InputError(f"{self._file.url}, line {line}: no message here has a time.")
            for batch in self._untimed.values():
                batch.rows["time"] = max(row["time"] for row in self._last.values())
                yield batch

    def _time_snapshots(self, batch: Batch) -> Batch | None:
        """An in-band snapshot with no time takes that of the event after it."""
        if held := self._untimed.pop(batch.instrument, None):
            batch = Batch.join([held, batch])
        times = batch.rows["time"]
        timed = np.flatnonzero(times != MISSING)
        if len(timed) == len(times):
            return batch
        end = timed[-1] + 1 if len(timed) else 0
        if end < len(times):
            self._untimed[batch.instrument] = batch.select(np.arange(end, len(times)))
        times[:end] = times[timed[np.searchsorted(timed, np.arange(end))]]
        return batch.select(np.arange(end)) if end else None

    def _smooth(self, batch: Batch) -> Batch:
        """Keeps a message that follows another from falling into an earlier partition."""
        rows, key = batch.rows, (batch.instrument, batch.stream)
        before = self._last.get(key, rows[0])
        times = rows["time"]
        if (np.diff(times, prepend=before["time"]) < 0).any():
            if rows["last"].max() != MISSING:
                _smooth_chained(rows, before)
            elif batch.stream is Stream.DEPTH:
                _smooth_in_file_order(rows, before["time"])
        self._last[key] = rows[-1].copy()
        return batch

    def _time_tickers(self, batch: Batch) -> Batch:
        """Spot tickers have no time. They take that of the depth event that includes them."""
        times = batch.rows["time"]
        untimed = times < 0
        depth = self._depth.get(batch.instrument)
        if depth is None or not untimed.any():
            np.copyto(times, batch.rows["received"], where=untimed)
            return batch
        ids = np.maximum.accumulate(depth["last"])
        including = np.searchsorted(ids, batch.rows["last"])
        borrowed = depth["time"][np.minimum(including, len(ids) - 1)]
        if depth["received"][-1] != MISSING:
            since = np.maximum(batch.rows["received"] - depth["received"][-1], 0)
            borrowed += since * (including == len(ids))
        np.copyto(times, borrowed, where=untimed)
        return batch


def _apart_if_complete(snapshots: Batch) -> tuple[Batch, Batch]:
    """Those that have a symbol and a time, and the rest."""
    complete = (snapshots.rows["time"] != MISSING) & bool(snapshots.instrument.symbol)
    return snapshots.select(np.flatnonzero(complete)), snapshots.select(np.flatnonzero(~complete))


def _smooth_chained(rows: Array, before: np.void) -> None:
    times = rows["time"]
    prior = np.concatenate([[before["last"]], rows["last"][:-1]])
    follows = rows["first"] == prior + 1
    if "previous" in (rows.dtype.names or ()):
        follows |= rows["previous"] == prior
    for start in np.flatnonzero(np.diff(times, prepend=before["time"]) < 0):
        n, floor = start, times[start - 1] if start else before["time"]
        while n < len(times) and follows[n] and 0 < floor - times[n] <= CLOCK_SLIP:
            times[n] = floor
            n += 1


def _smooth_in_file_order(rows: Array, floor: int) -> None:
    """With no ids the file's order is the only order. A repeat keeps its time, to be found by."""
    times = rows["time"]
    signature = times ^ (rows["checksum"] << 31) ^ rows["levels"]
    repeat = is_distinctive(rows)
    repeat[np.unique(signature, return_index=True)[1]] = False
    np.copyto(times, np.maximum(np.maximum.accumulate(times), floor), where=~repeat)
