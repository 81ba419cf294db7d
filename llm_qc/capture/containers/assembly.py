"""Joins the pieces of a table into whole messages, and times the rows that could not be read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from llm_qc.capture.files import RawFile
from llm_qc.capture.gathering import gathered, one_per_stream
from llm_qc.capture.limits import MAX_LEVELS_PER_MESSAGE
from llm_qc.capture.records import MISSING, SNAPSHOT, Array, Batch, Mark, PassedOver, Stream
from llm_qc.capture.venues import rule_for
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument
from llm_qc.core.times import SECOND

LONGEST_SNAPSHOT = SECOND
"""Snapshot rows stamped further apart than this are two snapshots."""


class Fragments(NamedTuple):
    """Runs of one instrument's rows, as events. Neighbours may be parts of one message."""

    batch: Batch
    messages: Array


@dataclass
class Piece:
    """What some consecutive rows of a table hold."""

    depth: list[Fragments] = field(default_factory=list)
    trades: list[Batch] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    """With MISSING for a neighbour that lies in another piece."""
    first_time: int = MISSING
    last_time: int = MISSING
    complaint: str = ""
    """The line and the cause of the first unreadable row."""

    def batches(self) -> list[Batch]:
        return [*(fragments.batch for fragments in self.depth), *self.trades]

    def ended(self, last_line: int, unfinished: bool, damage: str | None) -> "Piece":
        if damage:
            self.marks.append(Mark(damage, last_line + (not unfinished), self.last_time, MISSING))
        elif unfinished and self.marks and self.marks[-1].line == last_line:
            self.marks[-1] = self.marks[-1]._replace(kind="torn")
        return self


def assemble(file: RawFile, pieces: Iterable[Piece]) -> Iterator[Batch | Mark | PassedOver]:
    unfinished: dict[Instrument, list[Fragments]] = defaultdict(list)
    waiting: list[Mark] = []
    latest = MISSING
    for group in gathered(pieces, Piece.batches):
        for piece in group:
            if piece.complaint and latest == piece.last_time == MISSING:
                raise InputError(piece.complaint)
            for fragments in piece.depth:
                unfinished[fragments.batch.instrument].append(fragments)
            if piece.first_time != MISSING:
                yield from (mark._replace(end=piece.first_time) for mark in waiting)
                waiting = []
            for mark in piece.marks:
                mark = mark._replace(start=latest) if mark.start == MISSING else mark
                if mark.end == MISSING:
                    waiting.append(mark)
                else:
                    yield mark
            latest = latest if piece.last_time == MISSING else piece.last_time
        yield from one_per_stream(trades for piece in group for trades in piece.trades)
        for instrument in dict.fromkeys(f.batch.instrument for p in group for f in p.depth):
            whole, rest = _joined(file, unfinished[instrument])
            unfinished[instrument] = [rest]
            yield from _by_stream(whole)
    last = sorted((one.batch for [one] in unfinished.values()), key=lambda one: one.rows["line"][0])
    # The message before a tear may have lost rows, so it goes with the tail.
    for batch in last[:-1] if any(mark.kind == "torn" for mark in waiting) else last:
        yield from _by_stream(batch)
    yield from waiting
    if latest == MISSING and not waiting:
        yield PassedOver(1)  # Only a header: a day without data, which is no error.


def _joined(file: RawFile, parts: list[Fragments]) -> tuple[Batch, Fragments]:
    """The whole messages, and the last one, which later rows may continue."""
    batch = Batch.join([part.batch for part in parts])
    messages = np.concatenate([part.messages for part in parts])
    rows = batch.rows
    snapshot = rows["flags"] & SNAPSHOT
    elapsed = np.abs(np.diff(np.where(rows["received"] == MISSING, rows["time"], rows["received"])))
    opens = elapsed > LONGEST_SNAPSHOT * (snapshot[1:] != 0)
    for column in (
        messages,
        snapshot,
        *(rows[n] for n in ("first", "last", "previous", "checksum")),
    ):
        opens |= column[1:] != column[:-1]
    starts = np.flatnonzero(np.r_[True, opens])
    events = rows.take(starts)
    events["time"] = np.maximum.reduceat(rows["time"], starts)
    events["flags"] = np.bitwise_or.reduceat(rows["flags"], starts)
    events["levels"] = np.add.reduceat(rows["levels"], starts)
    for line in events["line"][events["levels"] > MAX_LEVELS_PER_MESSAGE]:
        raise InputError(
            f"{file.url}, line {line}: a message has over {MAX_LEVELS_PER_MESSAGE:,} levels."
        )
    cut = len(batch.levels.key) - events["levels"][-1]
    # Copied, so that it does not keep the whole piece in memory.
    last = replace(
        batch,
        rows=events[-1:].copy(),
        levels=batch.levels.select(np.arange(cut, len(batch.levels.key))),
    )
    whole = replace(batch, rows=events[:-1], levels=batch.levels.select(slice(cut)))
    return whole, Fragments(last, messages[-1:].copy())


def _by_stream(batch: Batch) -> Iterator[Batch]:
    rows = batch.rows
    apart = (rows["flags"] & SNAPSHOT != 0) & (rows["last"] != MISSING)
    if apart.any() and rule_for(batch.instrument.venue).side_snapshots:
        yield replace(batch.select(np.flatnonzero(apart)), stream=Stream.SNAPSHOTS)
        batch = batch.select(np.flatnonzero(~apart))
    if len(batch.rows):
        yield batch
