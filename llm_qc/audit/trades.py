"""One trade stream: ids, repeats, order, values, and silence."""

from collections.abc import Iterator, Sequence

import numpy as np

from llm_qc.audit import faults
from llm_qc.audit.carry import LastTrade, Next
from llm_qc.audit.faults import Case, Ledger, at
from llm_qc.audit.ordering import Inputs, Ordered, Sequencer
from llm_qc.capture.records import INVALID, MISSING, OFF_BOOK, Array, Stream
from llm_qc.capture.settle import CLOCK_SLIP
from llm_qc.core.times import SECOND, Span

# A pause is suspicious when it is longer than all three of these.
SHORTEST_SILENCE = 30 * SECOND
TIMES_THE_LONGEST_PAUSE = 4
TIMES_THE_MEAN_PAUSE = 20

FEWEST_ACTIVE_SECONDS = 8
FORGOTTEN_AFTER = 86_400 * SECOND
"""A stream silent for this long is taken to be no longer recorded."""


class TradeAudit:
    def __init__(self, inputs: Inputs, stream: Stream, ledger: Ledger, before: LastTrade) -> None:
        self._inputs, self._stream, self._ledger, self._before = inputs, stream, ledger, before
        self._sequencer = Sequencer(inputs.order_key(stream))
        self._names = [share.name for share in inputs.shares]
        self._id, self._time = before.id, before.time
        self._first_time = MISSING
        self._longest_pause = self._active_seconds = 0
        self.kept = self.off_book = 0

    @property
    def repeats(self) -> int:
        return self._sequencer.repeats

    @property
    def sets_own_pace(self) -> bool:
        """Whether there were enough trades here to tell what is usual."""
        return self._active_seconds >= FEWEST_ACTIVE_SECONDS

    def run(self) -> Iterator[Array]:
        """The trades that happened on the book."""
        for batch in self._inputs.merged(self._stream):
            ordered = self._sequencer.order(batch)
            rows = ordered.batch.rows
            times = np.ascontiguousarray(rows["time"])
            opening = self._first_time == MISSING
            since = times[0] if opening else self._time
            self._first_time = int(times[0]) if opening else self._first_time
            self._longest_pause = max(self._longest_pause, int(np.diff(times, prepend=since).max()))
            seconds = np.diff(times // SECOND, prepend=since // SECOND)
            self._active_seconds += int(np.count_nonzero(seconds)) + opening
            self._follow(ordered, self._names)
            self.off_book += int(np.count_nonzero(rows["flags"] & OFF_BOOK))
            served = rows["flags"] & (OFF_BOOK | INVALID) == 0
            self.kept += int(served.sum())
            yield rows if served.all() else rows[served]

    def _follow(self, ordered: Ordered, names: Sequence[str]) -> None:
        rows = ordered.batch.rows
        times, first, ids = rows["time"], rows["first"], rows["last"]
        prior_id = np.r_[self._id, ids[:-1]]
        prior_time = np.r_[times[0] if self._time == MISSING else self._time, times[:-1]]
        self._id, self._time = int(ids[-1]), int(times[-1])

        def case(n: int, what: str, reason: str, lost: tuple[int, int] | None = None) -> Case:
            name = f"The trade at {at(times[n])}" if ids[n] == MISSING else f"Trade {ids[n]}"
            own = None if ids[n] == MISSING else (first[n], ids[n])
            return Case(
                names[rows["source"][n]], rows["line"][n], f"{name} {what}.", reason, lost or own
            )

        def gap(n: int) -> Case:
            lost = prior_id[n] + 1, first[n] - 1
            what = "follows {}, so trade ids {} to {} are missing".format(prior_id[n], *lost)
            return case(n, what, "trade ids missing", lost)

        counted = (ids != MISSING) & (prior_id != MISSING)
        ordinary = rows["flags"] & (OFF_BOOK | INVALID) == 0
        invalid = (rows["flags"] & INVALID != 0) | (ordinary & (rows["price"] == 0))
        backwards = (prior_time - times > CLOCK_SLIP) | (counted & (first <= prior_id))
        add = self._ledger.add_each
        add(
            faults.TRADE_GAP,
            np.flatnonzero(counted & (first > prior_id + 1)),
            prior_time,
            times,
            gap,
        )
        for fault, found, what, reason in (
            (
                faults.INVALID_TRADE,
                np.flatnonzero(invalid),
                "has an invalid value",
                "invalid value",
            ),
            (
                faults.EMPTY_TRADE,
                np.flatnonzero(ordinary & (rows["size"] == 0)),
                "has no size",
                "zero size",
            ),
            (faults.TRADE_CONFLICT, ordered.conflicts, "came twice, differently", "two contents"),
            (faults.TRADE_ORDER, ordered.late, "stands before the one it follows", "out of order"),
        ):
            add(fault, found, times, times, lambda n: case(n, what, reason))  # noqa: B023
        add(
            faults.TRADE_CLOCK,
            np.flatnonzero(backwards),
            prior_time,
            times,
            lambda n: case(
                n, "disagrees in id and time with the one before", "time runs backwards"
            ),
        )

    def closing(self) -> LastTrade | None:
        if self._time == MISSING or self._ledger.span.end - self._time > FORGOTTEN_AFTER:
            return None
        usual = self._before.usual_silence
        if self.sets_own_pace:
            mean = (self._time - self._first_time) // (self._active_seconds - 1)
            longest = TIMES_THE_LONGEST_PAUSE * self._longest_pause
            usual = max(SHORTEST_SILENCE, longest, TIMES_THE_MEAN_PAUSE * mean)
        return LastTrade(self._id, self._time, usual)

    def look_at_the_edges(self, following: Next | None, depth: Span | None, source: str) -> None:
        """`depth` is when depth events came, if this stream must keep up with them."""
        last = self.closing()
        silences = []
        if last and depth and self._before.time == MISSING:
            silences.append(Span(depth.start, self._first_time))
        if last and depth and not following:
            silences.append(Span(last.time, depth.end))
        for start, end in silences:
            if last and 0 < last.usual_silence < end - start and end >= self._ledger.span.start:
                evidence = (
                    f"No trade from {at(start)} to {at(end)} while depth goes on; a pause of over "
                    f"{last.usual_silence / SECOND:.0f} s is unusual here. A trade id on the far "
                    "side of the pause would settle whether any were lost."
                )
                self._ledger.add(
                    faults.SILENCE, start, end, Case(source, None, evidence, "no trades")
                )
        if last and following:
            nothing = np.empty(0, "i8")
            self._follow(Ordered(following.batch, nothing, nothing), [following.name])
