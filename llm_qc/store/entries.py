"""One state of one partition, as its journal holds it."""

from msgspec import Struct

from llm_qc.audit.findings import Decision, Terms
from llm_qc.capture.records import Stream
from llm_qc.capture.shares import Share
from llm_qc.store.journal import Revised


class AuditRef(Struct, frozen=True):
    data: str
    """A digest of the data, the opening book and the findings."""
    terms: Terms
    record: str
    timeline: str
    floor: Decision
    following: dict[Stream, str]
    """Digests of the next partition's messages that it looked at."""
    tables: dict[str, str]
    """The digest of each Parquet file."""


class VerdictRef(Struct, frozen=True):
    digest: str
    """Of the data, the audit, the policy and the settings."""
    audit: str
    review: str
    decision: Decision
    reason: str


class OverrideRef(Struct, frozen=True):
    accept: bool
    reason: str
    by: str
    at: int
    data: str


class Entry(Revised, frozen=True, omit_defaults=True):
    at: int = 0
    change: str = ""
    shares: dict[str, Share] = {}  # noqa: RUF012
    """By source file."""
    expected: bool = False
    """Counts as a partition though no file holds data for it."""
    closing: str | None = None
    inherits: frozenset[Stream] = frozenset({Stream.DEPTH, Stream.TRADES})
    audit: AuditRef | None = None
    verdict: VerdictRef | None = None
    override: OverrideRef | None = None
    published: bool = False
    void: str = ""
    """Why an earlier verdict no longer holds."""

    @property
    def exists(self) -> bool:
        return self.expected or self.holds_data

    @property
    def holds_data(self) -> bool:
        return any(share.holds_data for share in self.shares.values())

    @property
    def standing_override(self) -> OverrideRef | None:
        holds = self.override and self.audit and self.override.data == self.audit.data
        return self.override if holds else None

    @property
    def accepted(self) -> bool:
        if override := self.standing_override:
            return override.accept
        return self.verdict is not None and self.verdict.decision is Decision.ACCEPT

    @property
    def settled(self) -> bool:
        """Nothing is left to do."""
        return not self.exists or (self.verdict is not None and self.published == self.accepted)

    def holds(self, stream: Stream) -> bool:
        return any(stream in share.pieces for share in self.shares.values())
