"""The stages of a forecast, which the command line and the Dagster assets both call."""

from __future__ import annotations

from abc import ABC, abstractmethod
from datetime import UTC, datetime
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from llm_qc.forecast.arithmetic import pool
from llm_qc.forecast.brief import prepare_brief
from llm_qc.forecast.debate import run_debate
from llm_qc.forecast.desk import Desk
from llm_qc.forecast.panel import run_panel, votes
from llm_qc.forecast.questions import Question
from llm_qc.forecast.recipes import conclude
from llm_qc.forecast.search import Search, Tavily
from llm_qc.forecast.settings import ForecastSettings
from llm_qc.forecast.supervisor import run_supervisor
from llm_qc.forecast.trace import Aggregated, Briefed, Debated, Researched, Supervised, Trace
from llm_qc.llm import Client, NotRecorded

if TYPE_CHECKING:
    from llm_qc.store.reader import Store

_ROLE = attrgetter("role")


class Stages(ABC):
    """The method itself. A subclass says where replies and search results come from."""

    @abstractmethod
    def _desk(self, record: Briefed) -> Desk: ...

    @abstractmethod
    def _now(self) -> datetime: ...

    def research(self, record: Briefed) -> Researched:
        desk = self._desk(record)
        panel = run_panel(desk)
        return Researched(**_extended(record, desk), panel=panel)

    @staticmethod
    def aggregate(record: Researched) -> Aggregated:
        return Aggregated(**dict(record), pooled=pool(votes(record.panel), record.settings))

    def debate(self, record: Aggregated) -> Debated:
        desk = self._desk(record)
        debate = run_debate(desk, record.panel)
        return Debated(**_extended(record, desk), debate=debate)

    def supervise(self, record: Debated) -> Supervised:
        desk = self._desk(record)
        wanted = record.settings.supervisor
        supervision = run_supervisor(desk, record.panel, record.debate) if wanted else None
        return Supervised(**_extended(record, desk), supervision=supervision)

    def finish(self, record: Supervised) -> Trace:
        market_p = record.brief.question.market_p
        forecast = conclude(
            record.pooled, record.debate, record.supervision, market_p, record.settings
        )
        return Trace(**dict(record), forecast=forecast, made_at=self._now())

    def _run(self, record: Briefed) -> Trace:
        return self.finish(self.supervise(self.debate(self.aggregate(self.research(record)))))


def _extended(record: Briefed, desk: Desk) -> dict[str, Any]:
    calls, searches = desk.session.calls, desk.searches
    if not isinstance(record, Researched):
        # Agents finish in any order; the record must not depend on it.
        calls, searches = sorted(calls, key=_ROLE), sorted(searches, key=_ROLE)
    return dict(record) | {"calls": record.calls + calls, "searches": record.searches + searches}


class Forecaster(Stages):
    """Asks the configured models. One for each run: it holds the run's token budget."""

    def __init__(
        self, settings: ForecastSettings | None = None, store: Store | None = None
    ) -> None:
        self._settings = settings = (settings or ForecastSettings()).with_models()
        self._store = store
        self._client = Client(settings)
        self._searcher = Tavily(settings.search_results) if settings.search == "tavily" else None

    def run(self, question: Question) -> Trace:
        """Raises NotAccepted if the gate withholds its data, Undecided if too few agents answer."""
        return self._run(self.brief(question))

    def brief(self, question: Question) -> Briefed:
        brief = prepare_brief(question, self._settings, self._store)
        return Briefed(settings=self._settings, brief=brief)

    def finish(self, record: Supervised) -> Trace:
        record.brief.confirm(self._store)
        return super().finish(record)

    def _desk(self, record: Briefed) -> Desk:
        record.brief.confirm(self._store)
        return Desk(record.brief, record.settings, self._client.session(), self._searcher)

    def _now(self) -> datetime:
        return datetime.now(UTC)


class Replay(Stages):
    """Runs the same code on a trace's recorded replies and search results. Sends nothing."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    def run(self) -> Trace:
        return self._run(self.brief())

    def brief(self) -> Briefed:
        return Briefed(
            mode=self._trace.mode, settings=self._trace.settings, brief=self._trace.brief
        )

    def finish(self, record: Supervised) -> Trace:
        trace = super().finish(record)
        if differing := [name for name, part in trace if part != getattr(self._trace, name)]:
            raise NotRecorded(f"The replay differs from the trace in: {', '.join(differing)}.")
        return trace

    def _desk(self, record: Briefed) -> Desk:
        waiting: dict[tuple[str, str, datetime], list[Search]] = {}
        for search in self._trace.searches:
            waiting.setdefault((search.role, search.query, search.cutoff), []).append(search)

        def recorded_search(role: str, query: str, cutoff: datetime) -> Search:
            if not waiting.get((role, query, cutoff)):
                raise NotRecorded(f"The record holds no search by {role} for {query!r}.")
            return waiting[role, query, cutoff].pop(0)

        session = Client(record.settings).session(earlier=self._trace.calls, offline=True)
        searcher = None if record.settings.search == "none" else recorded_search
        return Desk(record.brief, record.settings, session, searcher)

    def _now(self) -> datetime:
        return self._trace.made_at


def replay(trace: Trace) -> Trace:
    """Raises NotRecorded unless every prompt and every result comes out as recorded."""
    return Replay(trace).run()
