"""Which partitions are ready for a verdict, and which of them need a run."""

from collections import Counter
from datetime import datetime, timedelta

import dagster as dg

from llm_qc.core.names import Partition
from llm_qc.defs.halts import Halts
from llm_qc.defs.options import Options
from llm_qc.pipeline.gate import Gate

PARTITION_TAG = "dagster/partition"
REVISION_TAG = "llm_qc/revision"
MOST_RUNS_IN_FLIGHT = 200
RETRY_AFTER = timedelta(minutes=15)
"""Before a partition whose run ended without a verdict gets another."""
PATIENCE = timedelta(minutes=15)
"""How long work waits for a quiet moment, where files and runs never stop coming."""
ABANDONED_AFTER = timedelta(hours=6)
"""A run whose machine died stays unfinished for ever, unless run monitoring is on."""
UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
FINISHED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


def is_open(gate: Gate, partition: Partition, options: Options, now: datetime) -> bool:
    """Whether more of the interval's data is still to be expected.

    The clock alone cannot tell: a day's file holds the first second of the next day, whose own
    file is finished a day later.
    """
    end = partition.start + gate.store.length
    if now < end:
        return True
    if now >= end + timedelta(hours=options.wait_hours):
        return False
    if gate.inputs(partition._replace(start=end)).last_event is not None:
        return False
    last = gate.inputs(partition).last_event
    return last is None or end - last > timedelta(seconds=options.settings.edge_tolerance_seconds)


def runs(
    instance: dg.DagsterInstance, job: str, statuses: list[dg.DagsterRunStatus], since: datetime
) -> list[dg.DagsterRun]:
    found = instance.get_run_records(
        dg.RunsFilter(job_name=job, statuses=statuses, updated_after=since)
    )
    return [record.dagster_run for record in found]


def in_flight(instance: dg.DagsterInstance, job: str, now: datetime) -> list[dg.DagsterRun]:
    return runs(instance, job, UNFINISHED, now - ABANDONED_AFTER)


def due_runs(
    gate: Gate, options: Options, instance: dg.DagsterInstance, now: datetime, *, landing: bool
) -> list[dg.RunRequest]:
    """A run for each complete partition that awaits a verdict, oldest first.

    While files are `landing`, fresh partitions wait: their snapshot or trades may come next.
    """
    pending = [partition for partition in gate.store.pending() if options.covers(partition.start)]
    if not pending:
        return []
    job = options.name("judge")
    halted = {halt.instrument for halt in Halts(gate.store).all()}
    running = {run.tags.get(PARTITION_TAG, "") for run in in_flight(instance, job, now)}
    load = Counter(key.partition("|")[0] for key in running)
    tried = {
        (run.tags.get(PARTITION_TAG), run.tags.get(REVISION_TAG))
        for run in runs(instance, job, FINISHED, now - RETRY_AFTER)
    }

    requests = []
    for partition in pending:
        instrument = partition.instrument.key
        if load.total() >= MOST_RUNS_IN_FLIGHT:
            break
        # A halt would come too late if the instrument's whole backlog were queued already.
        full = options.halt_after is not None and load[instrument] >= options.halt_after
        if full or instrument in halted or partition.key in running:
            continue
        status = gate.store.status(partition)
        revision = str(status.revision)
        if (partition.key, revision) in tried or (landing and now - status.at < PATIENCE):
            continue
        if not is_open(gate, partition, options, now):
            load[instrument] += 1
            tags = {REVISION_TAG: revision}
            requests.append(dg.RunRequest(job_name=job, partition_key=partition.key, tags=tags))
    return requests


def silent_runs(gate: Gate, options: Options, now: datetime) -> list[dg.RunRequest]:
    """A run for each instrument whose data stopped in the interval that is awaited no longer."""
    store = gate.store
    deadline = now - timedelta(hours=options.wait_hours)
    start = options.start + ((deadline - options.start) // store.length - 1) * store.length
    if not options.covers(start):
        return []
    halted = {halt.instrument for halt in Halts(store).all()}
    return [
        dg.RunRequest(job_name=options.name("judge"), partition_key=Partition(i, start).key)
        for i in store.instruments()
        if i.key not in halted
        and store.status(Partition(i, start)).state == "NO_DATA"
        and gate.inputs(Partition(i, start - store.length)).last_event is not None
    ]
