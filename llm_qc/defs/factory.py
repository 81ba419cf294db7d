"""The one call that adds the gate to a Dagster project."""

from datetime import date
from os import fspath

import dagster as dg
from pydantic import ValidationError

from llm_qc.capture.files import Location
from llm_qc.core.errors import InputError, explain
from llm_qc.defs.assets import partitioned_assets
from llm_qc.defs.automation import build_automation
from llm_qc.defs.io_manager import accepted_data_io_manager
from llm_qc.defs.options import Options
from llm_qc.defs.partitions import boundary
from llm_qc.defs.repair import repair_job
from llm_qc.defs.store_assets import coverage_asset, landed_files_asset
from llm_qc.pipeline.settings import Settings


def build_gate(
    *,
    landing: Location,
    store: Location,
    start: str | date,
    every: str = "1h",
    end: str | date | None = None,
    key_prefix: str | None = None,
    policy: Location | None = None,
    model: str | None = None,
    settings: Settings | None = None,
    consumers: str | None = None,
    backtest: bool = True,
    automate: bool = True,
    settle_seconds: float = 60,
    wait_hours: float = 26,
    halt_after: int | None = None,
    webhook: str | None = None,
    pool: str = "llm_qc_models",
) -> dg.Definitions:
    """The gate's assets, checks, jobs, sensor and schedule. Merge them with your own.

    Args:
        landing: The folder or fsspec URL in which raw files arrive. It is only ever read.
        store: The folder or fsspec URL for verdicts and accepted data.
        start: The first date or time to judge; UTC unless it has a zone.
        every: The length of a partition: 1m, 5m, 15m, 1h or 1d.
        end: Where the partitions stop, if they do.
        key_prefix: Goes before every asset key, and into every other name.
        policy: The file that holds the team's data-quality policy.
        model: Such as `anthropic:claude-sonnet-4-6`. Unset: $LLM_QC_MODEL, or else rules.
        settings: All other settings of the audits and the review.
        consumers: An asset selection: your assets that run with each partition, after the gate.
        backtest: Whether to include the example `backtest` asset.
        automate: Whether the sensor and the schedule start switched on.
        settle_seconds: How long a file must lie unchanged before it is read.
        wait_hours: How long after an interval's end its last data is still awaited.
        halt_after: Stop scheduling an instrument after this many failed intervals in a row.
        webhook: A URL that gets one JSON POST for each quarantine.
        pool: The concurrency pool of the step that calls models.
    """
    try:
        options = Options(
            landing=fspath(landing),
            store=fspath(store),
            every=every,
            start=boundary(start, every),
            end=boundary(end, every) if end else None,
            key_prefix=key_prefix,
            settings=(settings or Settings()).changed(policy=policy, model=model),
            consumers=consumers,
            backtest=backtest,
            automate=automate,
            settle_seconds=settle_seconds,
            wait_hours=wait_hours,
            halt_after=halt_after,
            webhook=webhook or None,
            pool=pool,
        )
    except ValidationError as error:
        raise InputError(f"The gate cannot be built. {explain(error)}") from None

    assets = [landed_files_asset(options), *partitioned_assets(options), coverage_asset(options)]
    resources = {
        options.name("gate"): options.gate_resource(),
        options.name("io_manager"): accepted_data_io_manager(options.store),
    }
    own = dg.Definitions(assets=assets, jobs=[repair_job(options)], resources=resources)
    return dg.Definitions.merge(own, build_automation(options))
