"""The rounds of proposal and vote, the same whoever plays the roles."""

from concurrent.futures import ThreadPoolExecutor

from llm_qc.audit.findings import Audit, Decision
from llm_qc.llm import ModelFailed, Session
from llm_qc.review.models import ModelPlayer
from llm_qc.review.panel import Panel, Seat
from llm_qc.review.report import Quote, SettledBy, Version, Vote
from llm_qc.review.roles import Ballot, Case, Player, findings_of
from llm_qc.review.rules import RulesPlayer
from llm_qc.review.settings import RULES


class Hearing:
    def __init__(self, audit: Audit, panel: Panel, session: Session) -> None:
        self.audit = audit
        self.panel = panel
        self.session = session
        self.versions: list[Version] = []
        self.rounds: list[list[Vote]] = []
        self.failures: list[str] = []
        self.unread: dict[str, str] = {}
        self._disclosed = {finding.id for finding in findings_of(audit, panel.proposer)}
        self._objections: dict[str, list[Quote]] = {}

    @property
    def quotes(self) -> list[Quote]:
        """The lines and clauses behind the objections that stand."""
        return list(dict.fromkeys(q for quotes in self._objections.values() for q in quotes))

    def run(self) -> SettledBy:
        for _ in range(self.panel.rounds):
            try:
                version = self._player(self.panel.proposer).propose(self._case())
            except ModelFailed as failure:
                self.failures.append(str(failure))
                return "unreviewed"
            self.versions.append(version)
            votes = self._poll(version)
            if len(votes) < self.panel.quorum:
                return "unreviewed"
            # The others cannot see an objector's evidence, so they cannot outvote it into ACCEPT.
            case = self._case()
            vetoed = version.decision == Decision.ACCEPT and (case.findings or case.quotes)
            if sum(vote.accept for vote in votes) >= self.panel.quorum and not vetoed:
                return "quorum"
        return "no_quorum"

    def _player(self, seat: Seat) -> Player:
        if seat.model == RULES:
            return RulesPlayer(self.audit, seat)
        return ModelPlayer(self.audit, seat, self.panel.proposer, self.session)

    def _case(self) -> Case:
        return Case(
            findings=[finding for finding in self.audit.findings if finding.id in self._disclosed],
            quotes=self.quotes,
            last=self.versions[-1] if self.versions else None,
            votes=self.rounds[-1] if self.rounds else [],
        )

    def _poll(self, version: Version) -> list[Vote]:
        last_votes = {vote.judge: vote for votes in self.rounds for vote in votes}

        def ask(seat: Seat) -> Ballot | ModelFailed:
            try:
                return self._player(seat).judge(version, last_votes.get(seat.role))
            except ModelFailed as failure:
                return failure

        judges = self.panel.judges
        if all(seat.model == RULES for seat in judges):
            answers = list(map(ask, judges))
        else:
            with ThreadPoolExecutor(len(judges)) as pool:
                answers = list(pool.map(ask, judges))

        votes = []
        for seat, answer in zip(judges, answers, strict=True):
            if isinstance(answer, ModelFailed):
                self.failures.append(str(answer))
            else:
                self._count(seat, answer, version)
                votes.append(answer.vote)
        if votes:
            self.rounds.append(votes)
        return votes

    def _count(self, seat: Seat, ballot: Ballot, version: Version) -> None:
        if ballot.unread:
            self.unread[seat.role] = ballot.unread
        if not ballot.vote.accept:
            self._disclosed.update(finding.id for finding in findings_of(self.audit, seat))
            if version.decision != Decision.QUARANTINE:
                self._objections.setdefault(seat.role, []).extend(ballot.quotes)
        elif version.decision == Decision.ACCEPT:
            self._objections.pop(seat.role, None)
