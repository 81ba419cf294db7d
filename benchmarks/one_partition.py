"""Judges one landed minute: `python -m benchmarks.one_partition STORE KEY [DAGSTER_HOME]`."""

import sys
from pathlib import Path

from llm_qc.core.names import Partition
from llm_qc.pipeline.gate import Gate


def dagster_home(folder: Path, instruments: list[str]) -> Path:
    """A Dagster instance on SQLite, as `dagster dev` keeps one, which knows these instruments."""
    import dagster as dg

    folder.mkdir(parents=True)
    (folder / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    with dg.DagsterInstance.from_config(str(folder)) as instance:
        instance.add_dynamic_partitions("llm_qc_instruments", instruments)
    return folder


def judge_directly(store: Path, key: str) -> None:
    Gate(store).judge(Partition.from_key(key))


def judge_in_dagster(store: Path, key: str, home: Path) -> None:
    import dagster as dg

    from llm_qc.defs.factory import build_gate

    start = Partition.from_key(key).start
    gate = build_gate(landing=store, store=store, start=start, every="1m", backtest=False)
    quiet = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}
    with dg.DagsterInstance.from_config(str(home)) as instance:
        job = gate.resolve_job_def("llm_qc_judge")
        job.execute_in_process(quiet, instance=instance, partition_key=key)


if __name__ == "__main__":
    store, key, *home = sys.argv[1:]
    if home:
        judge_in_dagster(Path(store), key, Path(home[0]))
    else:
        judge_directly(Path(store), key)
