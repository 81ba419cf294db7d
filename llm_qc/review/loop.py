"""The way in: an audit goes in, and a report comes out with the record of how it was reached."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import BaseModel

from llm_qc.audit.findings import Audit
from llm_qc.llm import Call, Client, ModelSettings, Session
from llm_qc.review.evidence import is_alarming
from llm_qc.review.hearing import Hearing
from llm_qc.review.panel import Panel
from llm_qc.review.policy import Policy
from llm_qc.review.report import Report
from llm_qc.review.ruling import rule
from llm_qc.review.settings import ReviewSettings


class Review(BaseModel, frozen=True):
    """With its audit, this is all that a replay needs."""

    report: Report
    calls: list[Call]
    panel: Panel
    format: Literal[1] = 1


class Reviewer:
    """One a run, because it holds the run's token budget. Threads may share it."""

    def __init__(self, settings: ReviewSettings, policy: Policy | None = None) -> None:
        self._panel = Panel.of(settings, policy)
        self._client = Client(settings)
        terms = self._panel.model_dump_json() + (policy.model_dump_json() if policy else "")
        self.fingerprint = hashlib.sha256(terms.encode()).hexdigest()[:32]
        """A digest of the policy and of every setting that can change a verdict."""

    def review(
        self,
        audit: Audit,
        earlier: Sequence[Call] = (),
        on_call: Callable[[Call], None] | None = None,
    ) -> Review:
        """Raises `Undecided` if the models fail and no fault is proven.

        `on_call` gets each new call as it ends. Pass those back as `earlier` after a failure, and
        the answers among them are reused, so that a retry cannot re-roll a judge.
        """
        return _hold(audit, self._panel, self._client.session(earlier=earlier, on_call=on_call))


def replay(audit: Audit, review: Review) -> Review:
    """Reaches the verdict again through the same code, from the recorded calls alone."""
    session = Client(ModelSettings()).session(earlier=review.calls, offline=True)
    return _hold(audit, review.panel, session)


def _hold(audit: Audit, panel: Panel, session: Session) -> Review:
    quiet = panel.escalate and not (audit.findings or any(map(is_alarming, audit.log.lines)))
    hearing = Hearing(audit, panel.played_by_rules() if quiet else panel, session)
    report = rule(hearing, hearing.run())
    return Review(report=report, calls=session.calls, panel=panel)
