"""Where a partition stands, as readers see it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from llm_qc.audit.findings import Audit
from llm_qc.core.names import Partition
from llm_qc.core.times import from_ns
from llm_qc.review.loop import Review
from llm_qc.review.report import Report
from llm_qc.store.entries import Entry

State = Literal["ACCEPT", "QUARANTINE", "REPAIR_REQUIRED", "PENDING", "VOID", "NO_DATA"]


@dataclass(frozen=True)
class Override:
    accept: bool
    reason: str
    by: str
    at: datetime

    def __str__(self) -> str:
        return f"{'Accepted' if self.accept else 'Revoked'} by {self.by}: {self.reason}"


@dataclass(frozen=True, slots=True)
class Status:
    partition: Partition
    state: State
    """The review's decision, or why there is none. An override does not change it."""
    accepted: bool
    reason: str
    digest: str | None
    """Of the verdict: the data, the policy and the settings."""
    override: Override | None
    revision: int
    at: datetime
    change: str
    """What made this revision, such as `landed`, `judged` or `voided`."""

    @classmethod
    def of(cls, partition: Partition, entry: Entry) -> Self:
        state: State
        if entry.verdict:
            state, reason = entry.verdict.decision.value, entry.verdict.reason
        elif not entry.exists:
            state, reason = "NO_DATA", "No data has been ingested for it."
        elif entry.void:
            state, reason = "VOID", f"It must be judged again, because {entry.void}."
        else:
            state, reason = "PENDING", "It has not been judged yet."
        override = None
        if standing := entry.standing_override:
            override = Override(standing.accept, standing.reason, standing.by, from_ns(standing.at))
        return cls(
            partition,
            state,
            entry.accepted,
            str(override or reason),
            entry.verdict.digest if entry.verdict else None,
            override,
            entry.revision,
            from_ns(entry.at),
            entry.change,
        )


@dataclass(frozen=True)
class Verdict:
    digest: str
    audit: Audit
    review: Review

    @property
    def report(self) -> Report:
        return self.review.report
