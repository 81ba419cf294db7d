"""Scores for every stage of recorded forecasts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from llm_qc.core.errors import InputError, NotAccepted
from llm_qc.forecast.desk import AGENT, DEBATERS, SUPERVISOR
from llm_qc.forecast.market import resolve
from llm_qc.forecast.questions import Question
from llm_qc.forecast.scoring import Method, Score, calibrated, score_methods
from llm_qc.forecast.settings import ForecastSettings, Recipe
from llm_qc.forecast.trace import Trace

if TYPE_CHECKING:
    from llm_qc.store.reader import Store


class Scoreboard(NamedTuple):
    scores: list[Score]
    left_out: dict[str, str]
    """Why each question that has a forecast has no score, by id."""


def score_traces(
    traces: Iterable[Trace],
    *,
    questions: Iterable[Question] = (),
    store: Store | None = None,
    by: Sequence[str] = (),
    bins: int = 10,
) -> Scoreboard:
    """Scores each question's latest forecast within each group. `by` names settings.

    `questions` supplies outcomes that became known later.
    """
    if unknown := [name for name in by if name not in ForecastSettings.model_fields]:
        raise InputError(f"Traces are grouped by a setting, and {unknown[0]!r} is not one.")
    current = {question.id: question for question in questions}
    groups: dict[tuple[str, ...], dict[str, Trace]] = defaultdict(dict)
    for trace in sorted(traces, key=lambda trace: trace.made_at):
        question = current.get(trace.brief.question.id, trace.brief.question)
        values = (_spelled(getattr(trace.settings, name)) for name in by)
        groups[_timing(trace, question), *values][question.id] = trace

    board = Scoreboard([], {})
    for key, latest in sorted(groups.items()):
        outcomes = {}
        for id, trace in latest.items():
            outcome = _outcome(trace, current.get(id, trace.brief.question), store)
            if isinstance(outcome, bool):
                outcomes[id] = outcome
            else:
                board.left_out[id] = outcome
        group = dict(zip(["made", *by], key, strict=True))
        methods = _methods({id: latest[id] for id in outcomes}, outcomes)
        board.scores.extend(score_methods(methods, outcomes, group, bins))
    return board


def _spelled(setting: object) -> str:
    return " ".join(setting) if isinstance(setting, tuple) else str(setting)


def _timing(trace: Trace, question: Question) -> str:
    """A model may simply know what has already happened, so those forecasts stand apart."""
    if trace.mode == "scripted":
        return "by script"
    late = trace.hindsight or question.had_resolved_by(trace.made_at)
    return "after resolution" if late else "before resolution"


def _outcome(trace: Trace, question: Question, store: Store | None) -> bool | str:
    """The outcome, or why there is none to score against."""
    if not question.asks_the_same_as(trace.brief.question):
        return "the question was reworded after its forecast"
    try:
        trace.brief.confirm(store)
    except NotAccepted as error:
        return f"its evidence is no longer accepted: {', '.join(error.reasons)}"
    if store and question.instrument:
        outcome = resolve(question, store)
        return "accepted data does not settle it" if outcome is None else outcome
    return "not resolved yet" if question.outcome is None else question.outcome


def _methods(traces: dict[str, Trace], outcomes: dict[str, bool]) -> list[Method]:
    def method(
        name: str, p: Callable[[Trace], float | None], builds_on: str | None = None, *roles: str
    ) -> Method:
        forecasts = {id: value for id, t in traces.items() if (value := p(t)) is not None}
        spent = [trace.usage(*roles) for trace in traces.values() if roles]
        tokens = fmean(u.input_tokens + u.output_tokens for u in spent) if spent else None
        return Method(name, forecasts, builds_on, tokens)

    def chain(recipe: Recipe) -> list[Method]:
        debated = f"{recipe}+debate"
        return [
            method(debated, lambda t: t.forecast.chains[recipe].blend, recipe, *DEBATERS),
            method(
                f"{debated}+supervisor",
                lambda t: t.forecast.chains[recipe].supervised,
                debated,
                SUPERVISOR,
            ),
        ]

    forecast = method("forecast", lambda t: t.forecast.p_yes, "mean")
    return [
        method("mean", lambda t: t.pooled["mean"], None, AGENT),
        *chain("mean"),
        method("median", lambda t: t.pooled["median"], "mean"),
        method("extremized", lambda t: t.pooled["extremized"], "mean"),
        *chain("extremized"),
        forecast,
        calibrated(forecast, outcomes),
        method("market", lambda t: t.brief.question.market_p),
        method("baseline", lambda t: t.brief.market.baseline if t.brief.market else None),
    ]
