"""The final report. Code writes its findings, ranges and remedies, and holds it to the floor."""

from collections.abc import Iterable

from llm_qc.audit.findings import Audit, Decision, Range, strictest
from llm_qc.core.errors import Undecided
from llm_qc.llm import Usage
from llm_qc.review import wording
from llm_qc.review.hearing import Hearing
from llm_qc.review.report import Quote, Report, SettledBy, Version, Violation
from llm_qc.review.roles import left_out_of
from llm_qc.review.settings import RULES

_WHY_IT_ENDED: dict[SettledBy, str] = {
    "quorum": "",
    "floor": "The judges accepted a more lenient report; proof overrules them.",
    "no_quorum": "No quorum: the judges did not agree on a report.",
    "unreviewed": "The models could not review this partition; proof alone decides it.",
}
_INVARIANTS = {"log": "collector_log_objection", "policy": "policy_clause"}
_CHECK_THE_QUOTES = (
    "Check what the judge cites. If it is right, replace the interval's data; "
    "if not, release it with `llm-qc override`."
)


def rule(hearing: Hearing, settled_by: SettledBy) -> Report:
    audit, quotes = hearing.audit, hearing.quotes
    if settled_by == "unreviewed" and audit.floor == Decision.ACCEPT:
        raise Undecided(
            f"{audit.venue} {audit.symbol}, {audit.interval}, is undecided, not quarantined; "
            f"a retry is safe. {hearing.failures[-1]}"
        )
    versions = list(hearing.versions)
    proposed = [version.decision for version in versions[-1:]]
    objected = [Decision.QUARANTINE] if settled_by == "no_quorum" else []
    decision = strictest([audit.floor, *proposed, *objected])
    if settled_by == "quorum" and proposed != [decision]:
        settled_by = "floor"

    own_summary = wording.summary(audit, audit.findings, quotes)
    if proposed != [decision]:
        versions.append(
            Version(
                author="llm-qc",
                decision=decision,
                summary=own_summary,
                findings=[finding.id for finding in audit.findings],
                quotes=quotes,
                revision_notes=[_WHY_IT_ENDED[settled_by]],
            )
        )
    final = versions[-1]
    summary = own_summary if left_out_of(final, audit.findings) else final.summary
    # Quotes are violations only where the decision rests on them; beside proof they are support.
    decisive, supporting = (quotes, []) if decision != audit.floor else ([], quotes)
    return Report(
        venue=audit.venue,
        symbol=audit.symbol,
        interval=audit.interval,
        decision=decision,
        decision_path=[version.decision for version in versions],
        settled_by=settled_by,
        summary=f"{_WHY_IT_ENDED[settled_by]} {summary}".strip(),
        violated_invariants=_violations(audit, decisive),
        affected_ranges=_ranges(audit, decisive),
        recommended_actions=_distinct(
            (finding.remedy for finding in audit.findings),
            [_CHECK_THE_QUOTES] if decisive else [],
            final.recommended_actions,
        ),
        supporting_evidence=_distinct((note.text for note in audit.facts), map(str, supporting)),
        evidence_limitations=_limitations(hearing),
        verified_windows=audit.verified,
        unproven=audit.unproven,
        counts=audit.counts,
        panel=_who_decided(hearing),
        rounds=hearing.rounds,
        revision_notes=_distinct(*(version.revision_notes for version in versions)),
        versions=versions,
        usage=Usage.of(hearing.session.calls),
    )


def _distinct(*groups: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(text for group in groups for text in group))


def _violations(audit: Audit, quotes: list[Quote]) -> list[Violation]:
    proven = [
        Violation(invariant=f.invariant, source=f.source, line=f.line, evidence=f.evidence)
        for f in audit.findings
    ]
    return proven + [
        Violation(
            invariant=_INVARIANTS[q.kind],
            source=q.source,
            line=q.line,
            evidence=q.text,
            proven=False,
        )
        for q in quotes
    ]


def _ranges(audit: Audit, quotes: list[Quote]) -> list[Range]:
    ranges = [span for finding in audit.findings for span in finding.ranges]
    for quote in quotes:
        if quote.time:
            reason = f"line {quote.line} of {quote.source}"
            ranges.append(Range(kind="time", first=quote.time, last=quote.time, reason=reason))
    if quotes:
        start, end = audit.interval.start, audit.interval.end
        reason = "withheld whole, on a judge's objection"
        ranges.append(Range(kind="time", first=start, last=end, reason=reason))
    return list(dict.fromkeys(ranges))


def _limitations(hearing: Hearing) -> list[str]:
    audit, panel = hearing.audit, hearing.panel
    voters = {vote.judge for votes in hearing.rounds for vote in votes}
    read = {
        source
        for seat in panel.judges
        if seat.model != RULES and seat.role in voters
        for source in seat.evidence
    }
    who = "The rules panel" if _who_decided(hearing) == RULES else "The panel"
    unread = []
    if panel.escalate and not (hearing.session.calls or audit.findings):
        unread.append("No model was asked: `escalate` is set, and nothing showed.")
    if panel.policy and "policy" not in read:
        unread.append(f"{who} did not read the prose policy, {panel.policy}; that takes a model.")
    if audit.log.lines and "log" not in read:
        unread.append(f"{who} knows the log's disconnects, but did not read its wording.")
    if audit.log.left_out and "log" in read:
        unread.append(f"The log was read as a digest. {audit.log.left_out}")
    notes = (note.text for note in audit.limitations)
    return _distinct(notes, unread, hearing.unread.values(), hearing.failures)


def _who_decided(hearing: Hearing) -> str:
    calls = hearing.session.calls
    models = sorted({c.model for c in calls if c.error is None} or {c.model for c in calls})
    by_rules = any(seat.model == RULES for seat in hearing.panel.seats)
    return ", ".join([*models, RULES] if by_rules else models)
