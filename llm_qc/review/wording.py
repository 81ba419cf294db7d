"""Sentences that code writes about evidence."""

from collections.abc import Iterable
from datetime import datetime

from llm_qc.audit.findings import Audit, Finding, Range
from llm_qc.core.times import iso
from llm_qc.review.report import Quote

MOST_NAMED = 3


def range_text(span: Range) -> str:
    first, last = (iso(e) if isinstance(e, datetime) else e for e in (span.first, span.last))
    return f"{span.kind} {first} to {last}"


def finding_text(finding: Finding) -> str:
    place = finding.source if finding.line is None else f"{finding.source}, line {finding.line}"
    ranges = "".join(f"; {range_text(span)}" for span in finding.ranges[:MOST_NAMED])
    return f"{finding.invariant} ({place}{ranges}): {sentence(finding.evidence)}"


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "…")) else f"{text}."


def first_few(sentences: Iterable[str]) -> str:
    every = list(sentences)
    rest = [f"And {len(every) - MOST_NAMED:,} more."] if len(every) > MOST_NAMED else []
    return " ".join(every[:MOST_NAMED] + rest)


def summary(audit: Audit, findings: list[Finding], quotes: list[Quote]) -> str:
    if findings:
        first_of_each = {f.invariant: f for f in reversed(findings)}
        told = (sentence(f.evidence) for f in findings if first_of_each[f.invariant] is f)
        faults = "1 proven fault" if len(findings) == 1 else f"{len(findings):,} proven faults"
        return f"{faults}. {first_few(told)}"
    if quotes:
        return f"No fault is proven, but a judge objects on {first_few(f'{q}.' for q in quotes)}"
    counts = f"{audit.counts.depth_events:,} depth events and {audit.counts.trades:,} trades"
    caveat = " The format has no ids or checksums, so continuity is unproven."
    return f"No fault found in {counts}.{caveat if audit.unproven else ''}"
