"""One asset for each stage. Each hands on the whole record so far."""

from collections.abc import Callable, Sequence
from typing import Any

import dagster as dg
from pydantic import Field

from llm_qc.defs.forecasting.pages import page
from llm_qc.defs.forecasting.workshop import Workshop, as_failure
from llm_qc.forecast.desk import AGENT, DEBATERS, SUPERVISOR
from llm_qc.forecast.panel import votes
from llm_qc.forecast.run import Stages
from llm_qc.forecast.trace import Aggregated, Briefed, Debated, Researched, Supervised, Trace
from llm_qc.forecast.views import scores as score_views
from llm_qc.forecast.views import stages as views

GROUP = "forecasting"


class QuestionConfig(dg.Config):
    settings: dict[str, Any] = Field(
        default={}, description="Forecast settings to change, such as model or recipe."
    )


def forecast_assets(
    workshop: Workshop,
    *,
    prefix: Sequence[str],
    upstream: Sequence[dg.AssetDep],
    io_manager_key: str,
    pool: str,
) -> list[dg.AssetsDefinition]:
    partitions = dg.StaticPartitionsDefinition([*workshop.questions, *workshop.replays])

    def stage(
        after: dg.AssetsDefinition | None, pool: str | None = None
    ) -> Callable[[Callable[..., Any]], dg.AssetsDefinition]:
        return dg.asset(
            key_prefix=prefix or None,
            group_name=GROUP,
            partitions_def=partitions,
            ins={"record": dg.AssetIn(after.key)} if after else None,
            deps=None if after else upstream,
            io_manager_key=io_manager_key,
            pool=pool,
        )

    @stage(None)
    def question(context: dg.AssetExecutionContext, config: QuestionConfig) -> Briefed:
        """The question, its settings, and the evidence from before its cutoff."""
        with as_failure():
            record = workshop.brief(context.partition_key, config.settings)
        describe(context, record, question=page(views.question(record)))
        return record

    @stage(question, pool=pool)
    def research_panel(context: dg.AssetExecutionContext, record: Briefed) -> Researched:
        """Agents research the question independently. One that fails abstains."""
        with as_failure():
            result = workshop.stages(context.partition_key, record).research(record)
        describe(
            context,
            result,
            AGENT,
            answered=len(votes(result.panel)),
            panel=page(views.panel(result)),
        )
        return result

    @stage(research_panel)
    def aggregate(context: dg.AssetExecutionContext, record: Researched) -> Aggregated:
        """The panel's mean, median and extremized probability."""
        result = Stages.aggregate(record)
        describe(context, result, **result.pooled)
        return result

    @stage(aggregate, pool=pool)
    def debate(context: dg.AssetExecutionContext, record: Aggregated) -> Debated:
        """A bull and a bear argue until they agree or the rounds run out."""
        with as_failure():
            result = workshop.stages(context.partition_key, record).debate(record)
        describe(
            context,
            result,
            *DEBATERS,
            debate=page(views.debate(result)),
            transcript=page(views.transcript(result)),
            consensus_reached=result.debate.consensus_reached,
            panel_disagreed=result.debate.panel_disagreed,
            gap_closed=result.debate.gap_closed,
        )
        return result

    @stage(debate, pool=pool)
    def supervisor(context: dg.AssetExecutionContext, record: Debated) -> Supervised:
        """Names the disagreements, looks into them, and gives a view with a confidence."""
        with as_failure():
            result = workshop.stages(context.partition_key, record).supervise(record)
        describe(context, result, SUPERVISOR, supervisor=page(views.supervisor(result)))
        return result

    @stage(supervisor)
    def forecast(context: dg.AssetExecutionContext, record: Supervised) -> Trace:
        """The probability, and the trace from which it can be replayed."""
        with as_failure():
            trace = workshop.stages(context.partition_key, record).finish(record)
        describe(
            context,
            trace,
            AGENT,
            *DEBATERS,
            SUPERVISOR,
            p_yes=trace.forecast.p_yes,
            headline=views.headline(trace),
            open_gap=trace.forecast.open_gap,
            report=page(views.whole(trace)),
            trace=dg.MetadataValue.path(workshop.traces.save(trace)),
        )
        return trace

    @dg.asset(key_prefix=prefix or None, group_name=GROUP, deps=[forecast])
    def scoreboard() -> dg.MaterializeResult[Any]:
        """Every stage of every resolved forecast, scored against the stage before it."""
        with as_failure():
            scores, left_out = workshop.scoreboard()
        metadata: dict[str, Any] = {
            "scored": sum(score.n for score in scores if score.method == "forecast"),
            "not_scored": len(left_out),
            "scores": page(score_views.tables(scores, left_out)),
        }
        if scores:
            metadata["reliability"] = page([score_views.reliability(scores)])
        return dg.MaterializeResult(metadata=metadata)

    def describe(
        context: dg.AssetExecutionContext, record: Briefed, /, *roles: str, **facts: Any
    ) -> None:
        replayed = "replay of a trace; " if context.partition_key in workshop.replays else ""
        facts = {"mode": replayed + views.mode(record), **facts}
        if roles:
            usage = record.usage(*roles)
            facts |= {"calls": usage.calls, "tokens": usage.input_tokens + usage.output_tokens}
        context.add_output_metadata(facts)

    return [question, research_panel, aggregate, debate, supervisor, forecast, scoreboard]
