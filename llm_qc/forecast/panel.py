"""Agents that research the question side by side, each without sight of the others."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Self

from pydantic import BaseModel

from llm_qc.core.errors import Undecided
from llm_qc.forecast import prompts
from llm_qc.forecast.desk import AGENT, Desk
from llm_qc.forecast.evidence import CheckedCitation, Source, check_citations, unique
from llm_qc.forecast.replies import Confidence, Estimate, Step
from llm_qc.forecast.search import Search
from llm_qc.llm import ModelFailed

CONCURRENT_AGENTS = 8


class Opinion(BaseModel, frozen=True):
    p_yes: float
    confidence: Confidence
    rationale: str
    citations: list[CheckedCitation]

    @classmethod
    def checked(cls, estimate: Estimate, shown: Sequence[Source]) -> Self:
        citations = check_citations(estimate.citations, estimate.rationale, shown)
        return cls(**dict(estimate) | {"citations": citations})


class Agent(BaseModel, frozen=True):
    role: str
    model: str
    sources: list[Source]
    """All that it was shown."""
    opinion: Opinion | None = None
    failure: str | None = None
    """Why it abstained."""


def run_panel(desk: Desk) -> list[Agent]:
    settings = desk.settings
    with ThreadPoolExecutor(CONCURRENT_AGENTS) as threads:
        panel = list(threads.map(partial(_research, desk), range(settings.n_agents)))
    if (answers := len(votes(panel))) < settings.min_agents:
        failure = next(agent.failure for agent in panel if agent.failure)
        raise Undecided(
            f"No forecast for {desk.brief.question.id!r}: {answers} of {len(panel)} agents "
            f"answered, and min_agents is {settings.min_agents}. {failure}"
        )
    return panel


def votes(panel: Sequence[Agent]) -> list[float]:
    return [agent.opinion.p_yes for agent in panel if agent.opinion]


def summaries(panel: Sequence[Agent]) -> list[dict[str, Any]]:
    return [{"agent": a.role, **a.opinion.model_dump()} for a in panel if a.opinion]


def common_sources(desk: Desk, panel: Sequence[Agent]) -> list[Source]:
    """For those who judge the panel: all that was supplied, and the search results it cited."""
    cited = {c.source for agent in panel if agent.opinion for c in agent.opinion.citations}
    found = [source for agent in panel for source in agent.sources if source.id in cited]
    return unique([*desk.brief.market_data, *desk.brief.documents, *found])


def _research(desk: Desk, index: int) -> Agent:
    settings = desk.settings
    role = f"{AGENT}-{index + 1}"
    model = settings.agent_models[index % len(settings.agent_models)]
    sources = desk.brief.share(index, settings)
    searches: list[Search] = []
    while True:
        left = settings.max_steps - 1 - len(searches) if desk.searcher else 0
        task = prompts.MAY_SEARCH.format(left=left) if left else prompts.MUST_FORECAST
        system = prompts.system(prompts.AGENT, number=index + 1, task=task)
        prompt = prompts.case_file(desk.brief, sources, searches=[s.summary for s in searches])
        try:
            if left:
                step = desk.ask(role, model, system, prompt, Step)
            else:
                step = Step(search=None, forecast=desk.ask(role, model, system, prompt, Estimate))
        except ModelFailed as error:
            return Agent(role=role, model=model, sources=sources, failure=str(error))
        if step.forecast:
            opinion = Opinion.checked(step.forecast, sources)
            return Agent(role=role, model=model, sources=sources, opinion=opinion)
        searches.append(desk.search(role, step.search or ""))
        sources = unique([*sources, *searches[-1].usable])
