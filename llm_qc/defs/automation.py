"""The jobs, and the sensor and schedule that launch them. Ticks only look; runs do the work."""

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial
from warnings import catch_warnings

import dagster as dg

from llm_qc.capture.files import RawFile
from llm_qc.core.times import EPOCH
from llm_qc.defs.due import FINISHED, PATIENCE, due_runs, in_flight, silent_runs
from llm_qc.defs.landing import Landing
from llm_qc.defs.options import Options
from llm_qc.defs.partitions import cron
from llm_qc.defs.webhook import Webhook

BYTES_PER_LANDING_RUN = 256 * 2**20
FILES_PER_LANDING_RUN = 200
LANDING_RUNS_AT_ONCE = 32


def build_automation(options: Options) -> dg.Definitions:
    job = partial(dg.define_asset_job, executor_def=dg.in_process_executor)
    landed = dg.AssetSelection.assets(options.key("landed_files"))
    last = options.key("backtest" if options.backtest else "accepted_market_data")
    judged: dg.AssetSelection = dg.AssetSelection.assets(last).upstream() - landed
    if options.consumers:
        # The parser warns of a beta parameter that it passes to itself.
        with catch_warnings(action="ignore", category=dg.BetaWarning):
            judged |= dg.AssetSelection.from_string(options.consumers)
    coverage = dg.AssetSelection.assets(options.key("coverage"))
    land = job(options.name("land"), landed, description="Decodes new and changed files.")
    judge = job(options.name("judge"), judged, description="Judges and publishes one partition.")
    draw = job(options.name("draw_coverage"), coverage, description="Draws the heat map.")
    switch = "RUNNING" if options.automate else "STOPPED"

    @dg.sensor(
        name=options.name("new_data"),
        description="Lands finished files, adds instruments, and judges new or changed partitions.",
        jobs=[land, judge, draw],
        default_status=dg.DefaultSensorStatus[switch],
        minimum_interval_seconds=15,
    )
    def new_data(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        gate = options.open_gate()
        instance, now = context.instance, datetime.now(UTC)
        if options.webhook:
            Webhook(options.webhook, gate.store, context.log).retry(now)

        survey = Landing(gate, options.landing, options.settle_seconds).survey(now)
        busy = bool(in_flight(instance, land.name, now))
        requests = [] if busy else _landing_runs(options, survey.ready)
        requests += due_runs(gate, options, instance, now, landing=busy or bool(requests))
        if _coverage_is_stale(options, instance, now, busy=busy or bool(requests)):
            requests.append(dg.RunRequest(job_name=draw.name))

        new = options.new_instruments(gate, instance)
        if requests or new:
            additions = [options.instruments.build_add_request(new)] if new else []
            return dg.SensorResult(requests, dynamic_partitions_requests=additions)
        return dg.SensorResult(
            skip_reason=f"Nothing to launch. Files being written: {len(survey.being_written)}. "
            f"Files rejected: {len(survey.rejected)}."
        )

    @dg.schedule(
        name=options.name("closed_intervals"),
        description="As each interval closes, judges what is due and fails what has gone silent.",
        job=judge,
        cron_schedule=cron(options.every),
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus[switch],
    )
    def closed_intervals(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest]:
        gate = options.open_gate()
        instance, now = context.instance, context.scheduled_execution_time
        landing = bool(in_flight(instance, land.name, now))
        requests = due_runs(gate, options, instance, now, landing=landing)
        requests += [] if landing else silent_runs(gate, options, now)
        # A schedule cannot add partitions, and one unknown key would fail its whole tick.
        new = options.new_instruments(gate, instance)
        return [
            dg.RunRequest(run_key=r.partition_key, partition_key=r.partition_key, tags=r.tags)
            for r in requests
            if str(r.partition_key).partition("|")[0] not in new
        ]

    return dg.Definitions(
        jobs=[land, judge, draw], sensors=[new_data], schedules=[closed_intervals]
    )


def _landing_runs(options: Options, files: Iterable[RawFile]) -> list[dg.RunRequest]:
    """Small files share a run; large ones get their own, and so decode side by side."""
    batches: list[list[RawFile]] = []
    for file in files:
        last = batches[-1] if batches else []
        size = file.size + sum(earlier.size for earlier in last)
        if 0 < len(last) < FILES_PER_LANDING_RUN and size <= BYTES_PER_LANDING_RUN:
            last.append(file)
        elif len(batches) < LANDING_RUNS_AT_ONCE:
            batches.append([file])
        else:
            break
    step = options.key("landed_files").to_python_identifier()
    return [
        dg.RunRequest(
            job_name=options.name("land"),
            run_config={"ops": {step: {"config": {"only": [file.url for file in batch]}}}},
        )
        for batch in batches
    ]


def _coverage_is_stale(
    options: Options, instance: dg.DagsterInstance, now: datetime, *, busy: bool
) -> bool:
    drawings = instance.get_run_records(dg.RunsFilter(job_name=options.name("draw_coverage")), 1)
    drawn = drawings[0].create_timestamp if drawings else EPOCH
    judge = options.name("judge")
    if (busy or in_flight(instance, judge, now)) and now - drawn < PATIENCE:
        return False
    since = dg.RunsFilter(job_name=judge, statuses=FINISHED, updated_after=drawn)
    return bool(instance.get_run_records(since, 1))
