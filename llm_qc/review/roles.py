"""The two parts that rules or models play, and what passes between them."""

from typing import NamedTuple, Protocol

from llm_qc.audit.findings import Audit, Finding
from llm_qc.review.panel import Seat
from llm_qc.review.report import Quote, Version, Vote


class Case(NamedTuple):
    """All that the proposer knows: its own findings, and what dissenting judges handed over."""

    findings: list[Finding]
    quotes: list[Quote]
    last: Version | None
    votes: list[Vote]


class Ballot(NamedTuple):
    vote: Vote
    quotes: list[Quote]
    unread: str | None = None
    """What of its evidence the judge had no room for."""


class Player(Protocol):
    """One seat. Models raise `ModelFailed` rather than guess."""

    def propose(self, case: Case) -> Version: ...

    def judge(self, version: Version, own_last_vote: Vote | None) -> Ballot: ...


def findings_of(audit: Audit, seat: Seat) -> list[Finding]:
    return [finding for finding in audit.findings if finding.topic in seat.evidence]


def left_out_of(version: Version, findings: list[Finding]) -> list[Finding]:
    held = set(version.findings)
    return [finding for finding in findings if finding.id not in held]
