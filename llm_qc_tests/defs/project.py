"""A gate with one-minute partitions in a temporary folder, and real runs and ticks of it."""

from datetime import timedelta

import dagster as dg

from llm_qc import Store
from llm_qc.core.names import Instrument, Partition
from llm_qc.defs import build_gate, gate_partitions
from llm_qc.synthetic import START, generate

BTC = Instrument("binance-usdm", "BTCUSDT")
MINUTES = gate_partitions(start=START, every="1m")
NO_TELEMETRY = {"telemetry": {"enabled": False}}
QUIET = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}


def market(minutes, feed="binance-usdm", **shape):
    return generate(feed, seconds=60 * minutes, updates_per_second=2, **shape)


def minute(number, instrument=BTC, start=START):
    return Partition(instrument, start + timedelta(minutes=number))


def materialized(result):
    return {event.asset_key.path[-1] for event in result.get_asset_materialization_events()}


def metadata_of(result, name):
    [event] = [e for e in result.get_asset_materialization_events() if e.asset_key.path[-1] == name]
    return {key: entry.value for key, entry in event.materialization.metadata.items()}


def failure_of(result):
    [event] = result.get_step_failure_events()
    return event.step_failure_data.error.to_string()


class Project:
    def __init__(self, folder, instance, *assets, **options):
        self.landing, self.root, self.instance = folder / "landing", folder / "store", instance
        self.landing.mkdir(exist_ok=True)
        options = {"start": START, "every": "1m", "settle_seconds": 0} | options
        gate = build_gate(landing=self.landing, store=self.root, **options)
        self.defs = dg.Definitions.merge(gate, dg.Definitions(assets=assets))

    @property
    def store(self):
        return Store(self.root)

    def run(self, job, partition=None, config=None, **arguments):
        key = partition.key if isinstance(partition, Partition) else partition
        job = self.defs.resolve_job_def(f"llm_qc_{job}") if isinstance(job, str) else job
        return job.execute_in_process(
            partition_key=key,
            run_config=QUIET | (config or {}),
            instance=self.instance,
            raise_on_error=False,
            **arguments,
        )

    def land(self, *markets):
        for one in markets:
            one.write(self.landing / one.venue)
        result = self.run("land")
        assert result.success
        return result

    def materialize(self, *names, partition=None, **arguments):
        """As the UI's button and each run of a backfill do."""
        job = self.defs.resolve_implicit_global_asset_job_def()
        return self.run(job, partition, asset_selection=list(map(dg.AssetKey, names)), **arguments)

    def tick(self):
        context = dg.build_sensor_context(self.instance)
        return self.defs.resolve_sensor_def("llm_qc_new_data")(context)

    def due(self):
        return [r.partition_key for r in self.tick().run_requests or [] if r.partition_key]

    def scheduled(self, moment):
        # A schedule's context needs an instance on disk, where the runs would be slower.
        with dg.DagsterInstance.local_temp(overrides=NO_TELEMETRY) as instance:
            known = self.instance.get_dynamic_partitions("llm_qc_instruments")
            instance.add_dynamic_partitions("llm_qc_instruments", known)
            repository = self.defs.get_repository_def()
            with dg.build_schedule_context(instance, moment, repository_def=repository) as context:
                tick = repository.get_schedule_def("llm_qc_closed_intervals").evaluate_tick(context)
        return [request.partition_key for request in tick.run_requests]

    def automate(self, skip=("llm_qc_draw_coverage",)):
        """Ticks, and runs what each tick asks for, until nothing is left; returns the results."""
        results = []
        while requests := [r for r in self.tick().run_requests or [] if r.job_name not in skip]:
            assert len(results) < 30, "the sensor never comes to rest"
            for request in requests:
                job = self.defs.resolve_job_def(request.job_name)
                config, tags = request.run_config, request.tags
                results.append(self.run(job, request.partition_key, config, tags=tags))
        return results
