"""What a stage works with: the question, the settings, the models and the search."""

from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import BaseModel

from llm_qc.forecast.brief import Brief
from llm_qc.forecast.search import Search, Searcher
from llm_qc.forecast.settings import ForecastSettings
from llm_qc.llm import Session

Reply = TypeVar("Reply", bound=BaseModel)

AGENT = "agent"
DEBATERS = ("bull", "bear")
SUPERVISOR = "supervisor"


@dataclass(frozen=True)
class Desk:
    brief: Brief
    settings: ForecastSettings
    """With the models spelled out."""
    session: Session
    searcher: Searcher | None
    searches: list[Search] = field(default_factory=list)

    def ask(
        self, role: str, model: str | None, system: str, prompt: str, reply_type: type[Reply]
    ) -> Reply:
        assert model, "with_models() names one for every role in use"
        return self.session.ask(role, system, prompt, reply_type, model=model)

    def search(self, role: str, query: str) -> Search:
        assert self.searcher, "no role is offered a search without one"
        self.searches.append(search := self.searcher(role, query, self.brief.cutoff))
        return search
