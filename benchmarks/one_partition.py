"""Judges one partition: `python -m benchmarks.one_partition [STORE KEY] [DAGSTER_HOME]`."""

import sys
from pathlib import Path

from llm_qc.core.imports import lasting_imports

QUIET = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}


def dagster_home(folder: Path, instruments: list[str]) -> Path:
    """A Dagster instance on SQLite, as `dagster dev` keeps one, which knows these instruments."""
    import dagster as dg

    folder.mkdir(parents=True)
    (folder / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    with dg.DagsterInstance.from_config(str(folder)) as instance:
        instance.add_dynamic_partitions("llm_qc_instruments", instruments)
    return folder


def judge_directly(store: Path, key: str) -> None:
    from llm_qc.core.names import Partition
    from llm_qc.pipeline.gate import Gate

    Gate(store).judge(Partition.from_key(key))


def judge_in_dagster(store: Path, key: str, home: Path) -> None:
    """Opens the instance and then loads the definitions, as Dagster's run worker does."""
    import dagster as dg

    with dg.DagsterInstance.from_config(str(home)) as instance:
        from llm_qc.core.names import Partition
        from llm_qc.defs import build_gate
        from llm_qc.store.reader import Store

        start, every = Partition.from_key(key).start, Store(store).every
        gate = build_gate(landing=store, store=store, start=start, every=every, backtest=False)
        job = gate.resolve_job_def("llm_qc_judge")
        job.execute_in_process(QUIET, instance=instance, partition_key=key)


def empty_run(home: Path) -> None:
    """Dagster's own cost: one asset that does nothing, with no llm_qc in it."""
    import dagster as dg

    @dg.asset
    def nothing() -> None:
        pass

    with dg.DagsterInstance.from_config(str(home)) as instance:
        dg.materialize([nothing], QUIET, instance)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [home]:
            empty_run(Path(home))
        case [store, key, home]:
            judge_in_dagster(Path(store), key, Path(home))
        case [store, key]:
            # The definitions spare their process the collector, so the baseline does too.
            with lasting_imports():
                import llm_qc.pipeline.gate  # noqa: F401
            judge_directly(Path(store), key)
