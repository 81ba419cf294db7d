"""A seat played by a model, held to the evidence that it was shown."""

from llm_qc.audit.findings import Audit, Decision, strictest
from llm_qc.core.text import one_line, shorten
from llm_qc.llm import InvalidReply, Session
from llm_qc.review import evidence, prompts, wording
from llm_qc.review.briefing import brief
from llm_qc.review.grounding import check_text, cited_quotes
from llm_qc.review.panel import Seat
from llm_qc.review.prompts import Judgement, Proposal
from llm_qc.review.report import Version, Vote
from llm_qc.review.roles import Ballot, Case, findings_of, left_out_of

MOST_CHARACTERS = 1200
MOST_LISTED = 6


class ModelPlayer:
    def __init__(self, audit: Audit, seat: Seat, proposer: Seat, session: Session) -> None:
        self._audit = audit
        self._seat = seat
        self._proposer = proposer
        self._session = session

    def propose(self, case: Case) -> Version:
        seat = self._seat
        sections = evidence.for_proposer(self._audit, seat, case)
        briefing = brief(prompts.proposer_system(seat), sections, prompts.PROPOSER_QUESTION)

        def check(reply: Proposal) -> None:
            check_text([reply.summary, *reply.recommended_actions, *reply.revision_notes], briefing)
            if reply.decision != Decision.ACCEPT and not (case.findings or case.quotes):
                raise InvalidReply(f"it decides {reply.decision}, but there is no finding")

        reply = self._session.ask(
            seat.role, briefing.system, briefing.prompt, Proposal, model=seat.model, check=check
        )
        floor = strictest(finding.decision for finding in case.findings)
        decision = strictest([floor, reply.decision]) if case.quotes else floor
        quotes = [] if decision == Decision.ACCEPT else case.quotes
        if decision != reply.decision:
            overruled = f"The proposer wrote {reply.decision}; its evidence means {decision}."
            reply = Proposal(summary="", decision=decision, revision_notes=[overruled])
        return Version(
            author=seat.role,
            decision=decision,
            summary=_tidy(reply.summary) or wording.summary(self._audit, case.findings, quotes),
            findings=[finding.id for finding in case.findings],
            quotes=quotes,
            recommended_actions=_tidy_all(reply.recommended_actions),
            revision_notes=_tidy_all(reply.revision_notes),
        )

    def judge(self, version: Version, own_last_vote: Vote | None) -> Ballot:
        audit, seat = self._audit, self._seat
        sections = evidence.for_judge(audit, seat, self._proposer, version, own_last_vote)
        briefing = brief(prompts.judge_system(seat), sections, prompts.JUDGE_QUESTION)
        own = evidence.quotable(audit, seat)

        def check(reply: Judgement) -> None:
            check_text([reply.critique], briefing)
            grounds = cited_quotes(reply.cites, briefing, own)
            proof = left_out_of(version, findings_of(audit, seat))
            if not (reply.accept or grounds or proof) and version.decision == Decision.ACCEPT:
                raise InvalidReply("it rejects an ACCEPT without citing any evidence")

        reply = self._session.ask(
            seat.role, briefing.system, briefing.prompt, Judgement, model=seat.model, check=check
        )
        unread = briefing.left_out.get("log")
        return Ballot(
            Vote(judge=seat.role, accept=reply.accept, critique=_tidy(reply.critique)),
            cited_quotes(reply.cites, briefing, own),
            f"{seat.role} had no room for {unread} lines of the log digest." if unread else None,
        )


def _tidy(text: str) -> str:
    return shorten(one_line(text), MOST_CHARACTERS)


def _tidy_all(texts: list[str]) -> list[str]:
    return list(filter(None, map(_tidy, texts)))[:MOST_LISTED]
