"""The panel that needs no model: each role acts on the proven findings that it holds."""

from llm_qc.audit.findings import Audit, Decision, strictest
from llm_qc.review import wording
from llm_qc.review.panel import Seat
from llm_qc.review.report import Version, Vote
from llm_qc.review.roles import Ballot, Case, findings_of, left_out_of
from llm_qc.review.settings import RULES


class RulesPlayer:
    def __init__(self, audit: Audit, seat: Seat) -> None:
        self._audit = audit
        self._seat = seat

    def propose(self, case: Case) -> Version:
        # Rules cannot weigh what a model judge quotes, so they defer to it.
        decision = (
            Decision.QUARANTINE if case.quotes else strictest(f.decision for f in case.findings)
        )
        notes = []
        if case.last:
            dissenters = " and ".join(vote.judge for vote in case.votes if not vote.accept)
            notes = [f"Added the evidence of {dissenters}: {case.last.decision} is now {decision}."]
            if decision == case.last.decision:
                notes = [f"Added the evidence of {dissenters}; the decision stays {decision}."]
        return Version(
            author=RULES,
            decision=decision,
            summary=wording.summary(self._audit, case.findings, case.quotes),
            findings=[finding.id for finding in case.findings],
            quotes=case.quotes,
            revision_notes=notes,
        )

    def judge(self, version: Version, own_last_vote: Vote | None) -> Ballot:
        own = findings_of(self._audit, self._seat)
        topic = self._seat.evidence[0]
        if missing := left_out_of(version, own):
            critique = f"The report omits {wording.first_few(map(wording.finding_text, missing))}"
        elif own:
            critique = f"The report holds every fault that the {topic} evidence proves."
        else:
            critique = f"No {topic} evidence proves a fault."
        return Ballot(Vote(judge=self._seat.role, accept=not missing, critique=critique), [])
