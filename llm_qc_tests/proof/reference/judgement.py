"""Faults and proven windows, and the decision that follows for any interval."""

from dataclasses import dataclass, field
from typing import NamedTuple

from llm_qc_tests.proof.reference.wire import SECOND

ACCEPT, REPAIR, QUARANTINE = DECISIONS = "ACCEPT", "REPAIR_REQUIRED", "QUARANTINE"
TOLERANCE = 5 * SECOND
WAIT_FOR_FIRST_SNAPSHOT = 30 * SECOND


class Fault(NamedTuple):
    decision: str
    what: str
    start: int
    end: int
    ids: tuple | None = None
    """("update_id" or "trade_id", first, last)"""
    is_vague: bool = False
    """It lies somewhere in the window, and the rules do not say where."""


@dataclass
class Judgement:
    faults: list = field(default_factory=list)
    proven: list = field(default_factory=list)
    """[start, end] of each stretch in which the book is proven."""
    span: tuple = (0, 0)
    """The times of the first and last message of the depth stream."""

    def add(self, decision, what, *times, ids=None, is_vague=False):
        known = [time for time in times if time is not None] or self.span
        self.faults.append(Fault(decision, what, min(known), max(known), ids, is_vague))

    def touching(self, start=None, end=None):
        """The faults of a partition, or with no arguments those of the whole capture."""
        if start is None:
            faults, (start, end) = list(self.faults), self.span
            # A collector buffers updates until its first snapshot comes.
            if self.proven and self.proven[0][0] - start <= WAIT_FOR_FIRST_SNAPSHOT:
                start = self.proven[0][0]
        else:
            faults = [fault for fault in self.faults if fault.start < end and fault.end >= start]
        proven = [(first, last) for first, last in self.proven if first <= end and last >= start]
        edges = [start, *(time for window in proven for time in window), end]
        stretches = zip(edges[::2], edges[1::2], strict=True)
        if not proven or any(last - first > TOLERANCE for first, last in stretches):
            faults.append(Fault(REPAIR, "no proven book", start, end))
        return faults

    def decision(self, start=None, end=None):
        return _strictest(self.touching(start, end))

    def most_lenient(self, start=None, end=None):
        """The decision if every vague fault that reaches beyond the partition lies beyond it."""
        return _strictest(
            fault
            for fault in self.touching(start, end)
            if start is None or not fault.is_vague or start <= fault.start <= fault.end < end
        )


def _strictest(faults):
    return max((fault.decision for fault in faults), key=DECISIONS.index, default=ACCEPT)
