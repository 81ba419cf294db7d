"""What a review produces."""

from typing import Literal

from pydantic import BaseModel

from llm_qc.audit.findings import Counts, Decision, Range
from llm_qc.core.times import Interval, Time
from llm_qc.llm import Usage

SettledBy = Literal["quorum", "floor", "no_quorum", "unreviewed"]
"""`floor`: the judges agreed on a report more lenient than proof allows. `unreviewed`: the models
failed, and a proven fault decided."""


class Quote(BaseModel, frozen=True):
    """A log line or a clause that a judge may cite. Code copies it; models only name it."""

    id: str
    kind: Literal["log", "policy"]
    source: str
    line: int | None
    text: str
    time: Time | None = None

    def __str__(self) -> str:
        place = self.source if self.line is None else f"{self.source}, line {self.line}"
        return f'{place}: "{self.text}"'


class Version(BaseModel, frozen=True):
    """One draft of the report."""

    author: str
    decision: Decision
    summary: str
    findings: list[str]
    """The ids of the proven findings that it holds."""
    quotes: list[Quote] = []
    recommended_actions: list[str] = []
    revision_notes: list[str] = []


class Vote(BaseModel, frozen=True):
    """A judge's answer about a version of the report, not about the data."""

    judge: str
    accept: bool
    critique: str


class Violation(BaseModel, frozen=True):
    invariant: str
    source: str
    evidence: str
    line: int | None = None
    proven: bool = True
    """False where a model read it from a log line or a clause."""


class Report(BaseModel, frozen=True):
    venue: str
    symbol: str
    interval: Interval
    decision: Decision
    decision_path: list[Decision]
    settled_by: SettledBy
    summary: str
    violated_invariants: list[Violation]
    affected_ranges: list[Range]
    recommended_actions: list[str]
    supporting_evidence: list[str]
    evidence_limitations: list[str]
    verified_windows: list[Interval]
    unproven: bool
    """The format carries no ids or checksums, and a setting let it pass."""
    counts: Counts
    panel: str
    """`rules`, or the models that took part."""
    rounds: list[list[Vote]]
    revision_notes: list[str]
    versions: list[Version]
    usage: Usage
