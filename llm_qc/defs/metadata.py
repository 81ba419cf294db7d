"""How audits and verdicts read in the UI."""

from datetime import datetime
from typing import TYPE_CHECKING, Any

import dagster as dg

from llm_qc.audit.findings import Audit, Topic
from llm_qc.core.text import one_line
from llm_qc.core.times import iso
from llm_qc.defs.markdown import bullets, table
from llm_qc.review.report import Report
from llm_qc.store.status import Status

MOST_LINES = 9
md = dg.MetadataValue.md

# mypy wants the type argument, and Dagster refuses it on an asset that has checks.
if TYPE_CHECKING:
    Result = dg.MaterializeResult[Any]
else:
    Result = dg.MaterializeResult


def audit_metadata(audit: Audit, topics: set[Topic]) -> dict[str, Any]:
    findings = [finding for finding in audit.findings if finding.topic in topics]
    rows = ((f.id, f.invariant, f.decision, f.source, f.evidence) for f in findings)
    return {
        "findings": len(findings),
        "faults": md(table(("id", "invariant", "floor", "source", "evidence"), rows)),
        "measured": md(bullets(n.text for n in audit.facts if n.topic in topics)),
        "not checked": md(bullets(n.text for n in audit.limitations if n.topic in topics)),
    }


def check_metadata(report: Report, status: Status) -> dict[str, Any]:
    """Why the check passed or failed. Plain text, because a check's markdown takes a click."""
    metadata = {
        "decision": str(report.decision),
        "decision path": " → ".join(report.decision_path),
        "panel": f"{report.panel}, settled by {report.settled_by.replace('_', ' ')}",
        "summary": one_line(report.summary),
    }
    for number, votes in enumerate(report.rounds, 1):
        for vote in votes:
            answer = "Accepts the report." if vote.accept else "Objects."
            metadata[f"vote {number}, {vote.judge}"] = f"{answer} {one_line(vote.critique)}"
    ranges = [
        f"{r.kind} {_end(r.first)} to {_end(r.last)}: {r.reason}" for r in report.affected_ranges
    ]
    metadata |= _numbered("range", ranges) | _numbered("remedy", report.recommended_actions)
    if status.override:
        metadata["override"] = one_line(status.reason)
    return metadata


def report_metadata(report: Report) -> dict[str, Any]:
    violations = (f"{v.invariant} ({v.source}): {v.evidence}" for v in report.violated_invariants)
    metadata = {
        "decision": str(report.decision),
        "summary": one_line(report.summary),
        "violated invariants": md(bullets(violations)),
        "not checked": md(bullets(report.evidence_limitations)),
        "report": dg.MetadataValue.json(report.model_dump(mode="json")),
    }
    if report.usage.calls:
        usage = report.usage.model_dump(exclude_none=True)
        metadata |= {f"model {name.replace('_', ' ')}": value for name, value in usage.items()}
    return metadata


def _numbered(name: str, lines: list[str]) -> dict[str, str]:
    shown = {f"{name} {n}": one_line(line) for n, line in enumerate(lines[:MOST_LINES], 1)}
    if len(lines) > MOST_LINES:
        shown[f"{name}, more"] = f"{len(lines) - MOST_LINES:,} more are in the asset's `report`."
    return shown


def _end(of_range: int | datetime) -> int | str:
    return iso(of_range) if isinstance(of_range, datetime) else of_range
