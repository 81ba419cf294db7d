"""What an audit hands to the review. Plain data: importing this loads no compiled code."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel

from llm_qc.core.times import Interval, Time, from_ns


class Decision(StrEnum):
    """From most lenient to strictest."""

    ACCEPT = "ACCEPT"
    REPAIR_REQUIRED = "REPAIR_REQUIRED"
    QUARANTINE = "QUARANTINE"


def strictest(decisions: Iterable[Decision]) -> Decision:
    return max(decisions, key=list(Decision).index, default=Decision.ACCEPT)


Topic = Literal["depth", "trades", "snapshot", "log"]
"""Which body of evidence something belongs to, and so which role may see it."""


class Range(BaseModel, frozen=True):
    """Ids or times, both ends included."""

    kind: Literal["update_id", "trade_id", "time"]
    first: int | Time
    last: int | Time
    reason: str

    @classmethod
    def of_time(cls, first_ns: int, last_ns: int, reason: str) -> Self:
        return cls(kind="time", first=from_ns(first_ns), last=from_ns(last_ns), reason=reason)


class Finding(BaseModel, frozen=True):
    """A proven fault. Its decision is a floor that no review can lower."""

    id: str
    """Counted within its topic (D1, T1, S1, L1), so it betrays nothing of the other topics."""
    topic: Topic
    invariant: str
    decision: Decision
    source: str
    """The file's name."""
    line: int | None = None
    evidence: str
    ranges: list[Range]
    remedy: str


class Note(BaseModel, frozen=True):
    """Something measured that is not a fault, or something that could not be checked."""

    topic: Topic
    text: str


class Counts(BaseModel, frozen=True):
    """Messages as read, stale and repeated ones included."""

    depth_events: int = 0
    level_changes: int = 0
    trades: int = 0
    tickers: int = 0


class LogLine(BaseModel, frozen=True):
    """One line of a collector log, redacted, standing for `repeats` lines like it."""

    source: str
    line: int
    time: Time
    text: str
    repeats: int = 1


class LogDigest(BaseModel, frozen=True):
    """A log of any size, cut down to what a judge can read."""

    lines: list[LogLine] = []
    left_out: str = ""


class Terms(NamedTuple):
    """The settings that bear on an audit."""

    tolerance: int
    """How long, in nanoseconds, an interval's edge may go without a proven book."""
    accept_unproven: bool


class Outage(NamedTuple):
    """A lost connection. Times are nanoseconds; `end` is -1 if no reconnect is known."""

    source: str
    line: int
    start: int
    end: int


class Audit(BaseModel, frozen=True):
    """Everything that code established about one instrument over one interval."""

    venue: str
    symbol: str
    interval: Interval
    counts: Counts
    findings: list[Finding]
    """Bounded: past a few hundred of one kind, one last finding spans the rest."""
    facts: list[Note]
    limitations: list[Note]
    verified: list[Interval]
    """The windows in which the rebuilt book is proven."""
    unproven: bool = False
    """The format carries no ids or checksums, and a setting lets it pass."""
    log: LogDigest = LogDigest()

    @property
    def floor(self) -> Decision:
        return strictest(finding.decision for finding in self.findings)
