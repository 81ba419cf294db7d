"""A last reader who names the disagreements, looks into them and gives a view."""

from collections.abc import Sequence

from pydantic import BaseModel

from llm_qc.forecast import prompts
from llm_qc.forecast.debate import Debate
from llm_qc.forecast.desk import SUPERVISOR, Desk
from llm_qc.forecast.evidence import unique
from llm_qc.forecast.panel import Agent, Opinion, common_sources, summaries
from llm_qc.forecast.replies import Disagreements, Estimate
from llm_qc.llm import ModelFailed


class Supervision(BaseModel, frozen=True):
    disagreements: list[str] = []
    opinion: Opinion | None = None
    failure: str | None = None
    """Why it abstained."""


def run_supervisor(desk: Desk, panel: Sequence[Agent], debate: Debate) -> Supervision:
    """It is not shown the running forecast, so that one opinion serves both recipes."""
    model = desk.settings.supervisor_model
    allowed = desk.settings.supervisor_searches if desk.searcher else 0
    sources = common_sources(desk, panel)
    record = {"panel": summaries(panel), "debate": debate.transcript}
    disagreements: list[str] = []
    try:
        system = prompts.system(prompts.SUPERVISOR_PLAN, searches=allowed)
        prompt = prompts.case_file(desk.brief, sources, **record)
        plan = desk.ask(SUPERVISOR, model, system, prompt, Disagreements)
        disagreements = plan.disagreements

        queries = list(dict.fromkeys(filter(str.strip, plan.searches)))[:allowed]
        searches = [desk.search(SUPERVISOR, query) for query in queries]
        sources = unique([*sources, *(found for search in searches for found in search.usable)])

        prompt = prompts.case_file(
            desk.brief,
            sources,
            **record,
            disagreements=disagreements,
            searches=[search.summary for search in searches],
        )
        estimate = desk.ask(
            SUPERVISOR, model, prompts.system(prompts.SUPERVISOR_RULING), prompt, Estimate
        )
    except ModelFailed as error:
        return Supervision(disagreements=disagreements, failure=str(error))
    return Supervision(disagreements=disagreements, opinion=Opinion.checked(estimate, sources))
