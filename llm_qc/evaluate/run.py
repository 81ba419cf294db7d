"""Puts each case through the real audits and a panel, and counts the panel's mistakes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, get_args

from pydantic import BaseModel

from llm_qc.audit.findings import Audit, Decision, Terms
from llm_qc.capture.files import find_files
from llm_qc.capture.intake import Reading
from llm_qc.core.errors import Undecided
from llm_qc.evaluate.cases import POLICY, Case, Group
from llm_qc.llm import Call, Usage
from llm_qc.pipeline.checking import audit_capture
from llm_qc.pipeline.settings import Settings
from llm_qc.review.loop import Reviewer
from llm_qc.review.report import SettledBy
from llm_qc.review.settings import RULES

Mark = Literal["right", "false_accept", "false_quarantine", "misgraded", "undecided"]
"""`false_quarantine` is healthy data withheld in either way. `misgraded` is bad data withheld, but
as QUARANTINE where REPAIR_REQUIRED was right, or the reverse."""


class Outcome(BaseModel, frozen=True):
    case: str
    group: Group
    expected: Decision
    decision: Decision | None
    settled_by: SettledBy | None
    mark: Mark
    explanation: str
    """The report's summary, or why there is no report."""
    usage: Usage


class Evaluation(BaseModel, frozen=True):
    panel: str
    marks: dict[Group, dict[Mark, int]]
    false_accepts: int
    false_quarantines: int
    undecided: int
    unreviewed: int
    """Proven faults on which the models failed. They are marked right, by no merit of theirs."""
    usage: Usage
    outcomes: list[Outcome]


class Trial:
    """One panel on trial. The cases share a run's token budget."""

    def __init__(self, settings: Settings) -> None:
        self._reviewer = Reviewer(settings, POLICY)
        self._terms = settings.terms
        self._calls: list[Call] = []
        self._outcomes: list[Outcome] = []

    def run(self, cases: Iterable[Case]) -> Iterator[Outcome]:
        for case in cases:
            self._outcomes.append(self._judge(case))
            yield self._outcomes[-1]

    def _judge(self, case: Case) -> Outcome:
        audit, already = audit_of(case, self._terms), len(self._calls)
        try:
            report = self._reviewer.review(audit, on_call=self._calls.append).report
            decision, settled_by, explanation = report.decision, report.settled_by, report.summary
        except Undecided as error:
            if not any(call.input_tokens for call in self._calls):
                raise  # nothing ever answered: a wrong key or address, not a bad model
            decision, settled_by, explanation = None, None, str(error)
        return Outcome(
            case=case.name,
            group=case.group,
            expected=case.expected,
            decision=decision,
            settled_by=settled_by,
            mark=_mark(case.expected, decision),
            explanation=explanation,
            usage=Usage.of(self._calls[already:]),
        )

    def evaluation(self) -> Evaluation:
        marked = [(outcome.group, outcome.mark) for outcome in self._outcomes]
        marks = [mark for _, mark in marked]
        return Evaluation(
            panel=", ".join(sorted({call.model for call in self._calls})) or RULES,
            marks={
                group: {mark: marked.count((group, mark)) for mark in get_args(Mark)}
                for group in get_args(Group)
            },
            false_accepts=marks.count("false_accept"),
            false_quarantines=marks.count("false_quarantine"),
            undecided=marks.count("undecided"),
            unreviewed=sum(outcome.settled_by == "unreviewed" for outcome in self._outcomes),
            usage=Usage.of(self._calls),
            outcomes=self._outcomes,
        )


def audit_of(case: Case, terms: Terms) -> Audit:
    with TemporaryDirectory() as folder:
        case.write(Path(folder))
        (audit,) = audit_capture(find_files([folder]), Reading(None, None, None), terms)
    return audit


def _mark(expected: Decision, decision: Decision | None) -> Mark:
    if decision is None:
        return "undecided"
    if decision == expected:
        return "right"
    if decision == Decision.ACCEPT:
        return "false_accept"
    return "false_quarantine" if expected == Decision.ACCEPT else "misgraded"
