"""The depth stream on its own: ids, repeats, order and values. No book is needed here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from llm_qc.audit import faults
from llm_qc.audit.faults import Case, Ledger, at
from llm_qc.audit.ordering import Ordered
from llm_qc.capture.records import INVALID, MISSING, NO_CHECKSUM, SNAPSHOT, Array
from llm_qc.capture.settle import CLOCK_SLIP
from llm_qc.capture.venues.venue import Rule


class Links(NamedTuple):
    """By event."""

    prior_id: Array
    prior_time: Array
    interrupted: Array
    """Does not follow from the event before it."""
    damaged: Array
    """Its own content cannot be trusted."""


def last_lost(rows: Array) -> Array:
    """The id that each event says came before it."""
    return np.where(rows["previous"] != MISSING, rows["previous"], rows["first"] - 1)


class Chain:
    def __init__(self, ledger: Ledger, rule: Rule, provable: bool, last_id: int, time: int) -> None:
        self._ledger, self._rule, self._provable = ledger, rule, provable
        self.last_id, self.time = last_id, time

    def follow(self, ordered: Ordered, names: Sequence[str]) -> Links:
        rows = ordered.batch.rows
        times, ids = rows["time"], rows["last"]
        prior_id = np.r_[self.last_id, ids[:-1]]
        prior_time = np.r_[times[0] if self.time == MISSING else self.time, times[:-1]]
        self.last_id, self.time = int(ids[-1]), int(times[-1])
        broken, restarted = self._breaks(rows, prior_id)
        lost = last_lost(rows)

        def case(n: int, what: str, reason: str, lost_ids: tuple[int, int] | None = None) -> Case:
            name = f"The event at {at(times[n])}" if ids[n] == MISSING else f"Event {ids[n]}"
            return Case(
                names[rows["source"][n]], rows["line"][n], f"{name} {what}.", reason, lost_ids
            )

        def gap(n: int) -> Case:
            if ids[n] == MISSING:
                return case(n, "has no id, though others do", "an event without an id")
            if not (self._rule.names_lost_ids and lost[n] > prior_id[n]):
                return case(n, f"does not follow {prior_id[n]}, the last before it", "updates lost")
            missing = prior_id[n] + 1, lost[n]
            what = "follows {}, so update ids {} to {} are missing".format(prior_id[n], *missing)
            return case(n, what, "update ids missing", missing)

        def own(n: int, what: str, reason: str) -> Case:
            first = ids[n] if rows["first"][n] == MISSING else rows["first"][n]
            return case(n, what, reason, None if ids[n] == MISSING else (first, ids[n]))

        invalid = np.flatnonzero(rows["flags"] & INVALID)
        add = self._ledger.add_each
        add(faults.GAP, np.flatnonzero(broken), prior_time, times, gap)
        for fault, found, what, reason in (
            (faults.INVALID_LEVEL, invalid, _INVALID, "invalid value"),
            (faults.DEPTH_CONFLICT, ordered.conflicts, "came twice, differently", "two contents"),
            (faults.DEPTH_ORDER, ordered.late, "stands before the one it follows", "out of order"),
        ):
            add(fault, found, times, times, lambda n: own(n, what, reason))  # noqa: B023
        add(
            faults.CLOCK,
            np.flatnonzero(prior_time - times > CLOCK_SLIP),
            prior_time,
            times,
            lambda n: case(n, "is dated long before the one it follows", "time runs backwards"),
        )
        damaged = np.zeros(len(rows), bool)
        damaged[invalid] = damaged[ordered.conflicts] = True
        return Links(prior_id, prior_time, broken | restarted, damaged)

    def _breaks(self, rows: Array, prior: Array) -> tuple[Array, Array]:
        """Where updates were lost, and where the venue began a new chain."""
        first, last, previous = rows["first"], rows["last"], rows["previous"]
        snapshot = rows["flags"] & SNAPSHOT != 0
        counted = first != MISSING
        follows = np.where(previous != MISSING, previous == prior, counted & (first <= prior + 1))
        follows &= (previous != MISSING) | (last > prior)
        follows |= snapshot & (last == prior)
        restarted = snapshot & (last == self._rule.restart_id) & (prior != MISSING) & ~follows
        broken = (last != MISSING) & (prior != MISSING) & ~follows & ~restarted
        if self._provable:
            broken |= ~snapshot & (last == MISSING) & (rows["checksum"] == NO_CHECKSUM)
        return broken, restarted


_INVALID = "holds a negative, non-numeric or non-finite value, or a zero price"
