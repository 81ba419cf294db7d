"""What each seat is shown. Nothing reaches a prompt except through here."""

import re
from collections import Counter

from llm_qc.audit.findings import Audit, Finding, LogLine
from llm_qc.core.log_levels import CODED_WARNING
from llm_qc.core.redact import redact
from llm_qc.core.times import iso
from llm_qc.review import wording
from llm_qc.review.briefing import Item, Section
from llm_qc.review.panel import Seat
from llm_qc.review.report import Quote, Version, Vote
from llm_qc.review.roles import Case, findings_of

_ALARMING = re.compile(
    r"warn|\berr|error|crit|fatal|severe|panic|alert|exception|traceback|fail|drop|discard|skip"
    r"|lost|miss|gap\b|stale|overflow|timeout|timed out|disconnect|reconnect|corrupt|truncat",
    re.IGNORECASE,
)
_CODED_WARNING = re.compile(CODED_WARNING)


def is_alarming(line: LogLine) -> bool:
    return bool(_CODED_WARNING.search(line.text) or _ALARMING.search(line.text))


def for_proposer(audit: Audit, seat: Seat, case: Case) -> list[Section]:
    return [
        _partition(audit),
        Section("findings", _finding_items(case.findings)),
        Section("measurements", _note_items(audit, seat)),
        Section("last_report", _version_items(case.last) if case.last else []),
        Section("critiques", [_vote_item(vote) for vote in case.votes]),
        Section("cited_by_judges", [Item(str(quote), quote.id) for quote in case.quotes]),
    ]


def for_judge(
    audit: Audit, seat: Seat, proposer: Seat, version: Version, own_last_vote: Vote | None
) -> list[Section]:
    held = set(version.findings)
    report = [
        *_version_items(version),
        *_finding_items([finding for finding in audit.findings if finding.id in held]),
        *(Item(str(quote), quote.id) for quote in version.quotes),
        *(item._replace(rank=1) for item in _note_items(audit, proposer)),
    ]
    omitted = [finding for finding in findings_of(audit, seat) if finding.id not in held]
    return [
        _partition(audit),
        Section("report", report),
        Section("your_last_vote", [_vote_item(own_last_vote)] if own_last_vote else []),
        Section("findings_not_in_report", _finding_items(omitted)),
        Section("measurements", _note_items(audit, seat)),
        Section("log", _log_items(audit) if "log" in seat.evidence else []),
        Section("clauses", [Item(clause.text, clause.id) for clause in seat.clauses], whole=True),
    ]


def quotable(audit: Audit, seat: Seat) -> list[Quote]:
    """What a judge can rest an objection on, other than proven findings."""
    quotes = [*(_log_quotes(audit) if "log" in seat.evidence else []), *seat.clauses]
    if seat.instructions:
        own = f"{seat.role}:instructions"
        text = " ".join(seat.instructions.split())
        quotes.append(Quote(id=own, kind="policy", source=seat.role, line=None, text=text))
    return quotes


def _partition(audit: Audit) -> Section:
    counts = audit.counts
    texts = [
        f"{audit.venue} {audit.symbol}, {audit.interval}",
        f"{counts.depth_events} depth events, {counts.level_changes} level changes, "
        f"{counts.trades} trades",
    ]
    if audit.unproven:
        texts.append(
            "The format has no ids or checksums; the team's settings let it pass unproven."
        )
    return Section("partition", [Item(text) for text in texts])


def _finding_items(findings: list[Finding]) -> list[Item]:
    """Ranked so that every kind of fault is shown once before any is shown twice."""
    seen: Counter[str] = Counter()
    items = []
    for finding in findings:
        text = f"{finding.decision}: {wording.finding_text(finding)} Remedy: {finding.remedy}"
        items.append(Item(text, finding.id, rank=seen[finding.invariant]))
        seen[finding.invariant] += 1
    return items


def _note_items(audit: Audit, seat: Seat) -> list[Item]:
    items = [Item(note.text) for note in audit.facts if note.topic in seat.evidence]
    items += [Item(f"Limit: {n.text}") for n in audit.limitations if n.topic in seat.evidence]
    if "snapshot" in seat.evidence:
        items += [Item(f"The rebuilt book is proven from {w}", rank=1) for w in audit.verified]
    return items


def _version_items(version: Version) -> list[Item]:
    return [
        Item(f"Decision: {version.decision}", rank=-2),
        Item(f"Summary: {version.summary}", rank=-1),
        Item(f"Proven findings attached: {len(version.findings)}", rank=-2),
        *(Item(f"Revision note: {note}") for note in version.revision_notes),
        *(Item(f"Action: {action}", rank=1) for action in version.recommended_actions),
    ]


def _vote_item(vote: Vote) -> Item:
    stance = "accepts" if vote.accept else "rejects"
    return Item(f"{vote.judge} {stance} the report: {vote.critique}", rank=vote.accept)


def _log_labels(audit: Audit) -> dict[str, str]:
    """Short, because a dated file name on every line would cost more than the line."""
    sources = dict.fromkeys(line.source for line in audit.log.lines)
    return {source: f"log{n if n > 1 else ''}" for n, source in enumerate(sources, start=1)}


def _log_quotes(audit: Audit) -> list[Quote]:
    labels = _log_labels(audit)
    return [
        Quote(
            id=f"{labels[line.source]}:{line.line}",
            kind="log",
            source=line.source,
            line=line.line,
            text=redact(line.text),
            time=line.time,
        )
        for line in audit.log.lines
    ]


def _log_items(audit: Audit) -> list[Item]:
    items = [
        Item(f"Ids {label}:N are lines of {source}", rank=-1 if label == "log" else 1)
        for source, label in _log_labels(audit).items()
    ]
    for line, quote in zip(audit.log.lines, _log_quotes(audit), strict=True):
        moment = iso(line.time)
        stamp = "" if moment[11:19] in quote.text else f"(at {moment}) "
        repeats = f"({line.repeats} like this) " if line.repeats > 1 else ""
        rank = 2 * (not is_alarming(line)) + (line.repeats > 1)
        items.append(Item(f"{stamp}{repeats}{quote.text}", quote.id, rank))
    if audit.log.left_out:
        items.append(Item(audit.log.left_out, rank=-1))
    return items
