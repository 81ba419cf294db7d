"""Everything that is settled before a model is asked."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from pydantic import BaseModel

from llm_qc.core.errors import InputError
from llm_qc.core.times import EPOCH, Time
from llm_qc.forecast.evidence import Source, precedes
from llm_qc.forecast.market import MarketBasis, read_market
from llm_qc.forecast.questions import Question
from llm_qc.forecast.settings import ForecastSettings

if TYPE_CHECKING:
    from llm_qc.store.reader import Store


class Brief(BaseModel, frozen=True):
    question: Question
    cutoff: Time
    documents: list[Source]
    """Those of the question's documents that are not dated after the cutoff."""
    market_data: list[Source] = []
    market: MarketBasis | None = None

    @property
    def withheld(self) -> int:
        return len(self.question.documents) - len(self.documents)

    def share(self, agent: int, settings: ForecastSettings) -> list[Source]:
        """What the agent with this index starts from."""
        split = settings.evidence == "split"
        mine = self.documents[agent :: settings.n_agents] if split else self.documents
        return [*self.market_data, *mine]

    def confirm(self, store: Store | None) -> None:
        """Raises NotAccepted if market data in this brief has since lost its acceptance."""
        if self.market:
            self.market.confirm(_required(store, self.question))


def prepare_brief(question: Question, settings: ForecastSettings, store: Store | None) -> Brief:
    """Raises NotAccepted if a market question reaches data that the gate withholds."""
    now = datetime.now(UTC)
    cutoff = min(question.cutoff or now, now)
    if question.cutoff is None and question.had_resolved_by(now):
        raise InputError(
            f"Question {question.id!r} has already resolved. Give it a cutoff from before then, "
            "or its answer will be among the evidence."
        )
    if question.instrument and question.cutoff is None:
        # The interval now running cannot be accepted until it has ended.
        cutoff -= (cutoff - EPOCH) % _required(store, question).length
    documents = [
        Source(id=f"D{number}", **dict(document))
        for number, document in enumerate(question.documents, 1)
        if document.published is None or precedes(document.published, cutoff)
    ]
    if not question.instrument:
        return Brief(question=question, cutoff=cutoff, documents=documents)
    sources, basis = read_market(question, cutoff, _required(store, question), settings)
    return Brief(
        question=question, cutoff=cutoff, documents=documents, market_data=sources, market=basis
    )


def _required(store: Store | None, question: Question) -> Store:
    if store is None:
        raise InputError(f"Question {question.id!r} is about market data; name a store (--store).")
    return store
