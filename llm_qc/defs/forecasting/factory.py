"""The one call that adds forecasting to a Dagster project."""

from collections.abc import Sequence
from os import fspath
from typing import TYPE_CHECKING

import dagster as dg

from llm_qc.capture.files import Location
from llm_qc.core.errors import InputError
from llm_qc.core.names import escape
from llm_qc.defs.partitions import scoped_name

if TYPE_CHECKING:
    from llm_qc.forecast import ForecastSettings, Trace


def build_forecast_definitions(
    *,
    traces: Location,
    questions: Location | None = None,
    replay: Sequence["Trace"] = (),
    settings: "ForecastSettings | None" = None,
    store: Location | None = None,
    key_prefix: str | None = None,
    pool: str = "llm_qc_models",
) -> dg.Definitions:
    """The `forecasting` group, with a partition for each question, and a job that runs it.

    Args:
        traces: The folder or fsspec URL for traces, and for the records between stages.
        questions: A YAML, JSON or CSV file, read when the definitions load.
        replay: Traces whose questions are answered from the record, with no model.
        settings: How to forecast. A run's configuration of `question` can change them.
        store: The gate's store, for market questions. The group then hangs below the gate's
            `accepted_market_data`.
        key_prefix: The gate's. It goes before every asset key, and into every other name.
        pool: The concurrency pool of the steps that call models.
    """
    # Imported late: each run of a gate that has no forecasting would load them for nothing.
    from upath import UPath

    from llm_qc.defs.forecasting.assets import forecast_assets
    from llm_qc.defs.forecasting.workshop import RecordIOManager, Workshop
    from llm_qc.forecast import ForecastSettings, read_questions
    from llm_qc.forecast.trace import TraceFolder

    asked = {escape(q.id): q for q in read_questions(questions)} if questions else {}
    replays = {escape(trace.brief.question.id): trace for trace in replay}
    if not (asked or replays):
        raise InputError("Forecasting needs `questions` or a trace to `replay`.")
    if len(asked | replays) < len(asked) + len(replay):
        raise InputError("A trace in `replay` has the id of another trace, or of a question.")
    workshop = Workshop(
        asked,
        replays,
        settings or ForecastSettings(),
        TraceFolder(traces),
        fspath(store) if store else None,
    )
    prefix = key_prefix.split("/") if key_prefix else []
    # For lineage only. What blocks a question is the store, which every stage asks.
    gate = dg.AssetDep(
        [*prefix, "accepted_market_data"], partition_mapping=dg.AllPartitionMapping()
    )
    io_manager_key = scoped_name(key_prefix, "forecast_records")
    assets = forecast_assets(
        workshop,
        prefix=prefix,
        upstream=[gate] if store else [],
        io_manager_key=io_manager_key,
        pool=pool,
    )
    job = dg.define_asset_job(
        scoped_name(key_prefix, "forecast"), assets, executor_def=dg.in_process_executor
    )
    records = RecordIOManager(UPath(fspath(traces)) / ".stages")
    return dg.Definitions(assets=assets, jobs=[job], resources={io_manager_key: records})
