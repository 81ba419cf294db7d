"""deploy/ as it stands: PostgreSQL, Redis, S3 and two Celery workers that share no folder."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest

import llm_qc
from llm_qc.pipeline.gate import Gate
from llm_qc_tests.conftest import ROOT
from llm_qc_tests.defs.processes import BIN, free_port, kill, running, until
from llm_qc_tests.defs.project import market

pytestmark = [
    pytest.mark.opt_in,
    # s3fs leaves its connections for the end of the process to close.
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
]
# Recent, because a backfill lists every minute from the start until now.
START = (datetime.now(UTC) - timedelta(hours=1)).replace(second=0, microsecond=0)
DEPLOY = ROOT / "deploy"
BACKFILL = """mutation($p: LaunchBackfillParams!) {
    launchPartitionBackfill(backfillParams: $p) { __typename }
}"""
WORKSPACE = ("--workspace", DEPLOY / "workspace.yaml")


@pytest.fixture
def servers(monkeypatch):
    # Not tmp_path: as root, the script runs PostgreSQL as another user, who must get in.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        port = free_port(range(15432, 15532, 10))
        subprocess.run([DEPLOY / "servers.sh", "start", folder, str(port)], check=True)
        try:
            for setting in shlex.split(Path(folder, "env").read_text())[1::2]:
                monkeypatch.setenv(*setting.split("=", 1))
            monkeypatch.setenv("LLM_QC_START", START.isoformat())
            monkeypatch.setenv("LLM_QC_EVERY", "1m")
            yield
        finally:
            subprocess.run([DEPLOY / "servers.sh", "stop", folder], check=True)


def machine(folder):
    """Arguments for a process with a home, working folder and temporary folder of its own."""
    folder.mkdir()
    for name in ("dagster.yaml", "dagster_celery_config.py"):
        shutil.copy(DEPLOY / name, folder)
    own = dict.fromkeys(("DAGSTER_HOME", "PYTHONPATH", "TMPDIR"), str(folder))
    return {"cwd": folder, "env": os.environ | own}


def test_a_backfill_over_two_workers_equals_the_embedded_run_though_one_is_killed(
    servers, tmp_path
):
    import fsspec

    raw = tmp_path / "raw"
    market(4, start=START).outage(at=70).write(raw / "usdm", "hftbacktest")
    market(4, "binance-spot", start=START).lose_trades(at=150).write(raw / "spot", "hftbacktest")
    llm_qc.ingest([raw], store=tmp_path / "embedded", every="1m")
    embedded = llm_qc.Store(tmp_path / "embedded")
    expected = [status for status in embedded.statuses() if status.state != "NO_DATA"]
    assert {status.state for status in expected} == {"ACCEPT", "QUARANTINE", "REPAIR_REQUIRED"}
    fsspec.filesystem("s3").put(f"{raw}/", os.environ["LLM_QC_LANDING"], recursive=True)

    head = machine(tmp_path / "head")

    def command(program, *arguments):
        return subprocess.check_output([BIN / program, *arguments, *WORKSPACE], text=True, **head)

    with ExitStack() as stack:
        instance = stack.enter_context(dg.DagsterInstance.from_config(str(head["cwd"])))
        stack.enter_context(
            running("dagster-daemon", "run", *WORKSPACE, log=tmp_path / "daemon.log", **head)
        )
        workers = {
            name: stack.enter_context(
                running(
                    *("celery", "--app", "dagster_celery.app", "worker", "--queues", "dagster"),
                    *("--concurrency", 1, "--hostname", name),
                    log=tmp_path / f"{name}.log",
                    **machine(tmp_path / name),
                )
            )
            for name in ("one", "two")
        }

        def runs(job, *statuses):
            found = instance.get_run_records(dg.RunsFilter(job_name=job, statuses=list(statuses)))
            return [record.dagster_run for record in found]

        command("dagster", "job", "launch", "--job", "llm_qc_land")
        until(lambda: runs("llm_qc_land", dg.DagsterRunStatus.SUCCESS))
        assert not Gate(os.environ["LLM_QC_STORE"]).unlanded([os.environ["LLM_QC_LANDING"]])
        # As the UI asks for one. Runs of `dagster job backfill` are never retried.
        repository = {"repositoryLocationName": "llm_qc", "repositoryName": "__repository__"}
        backfill = {
            "selector": {
                "partitionSetName": "llm_qc_judge_partition_set",
                "repositorySelector": repository,
            },
            "partitionNames": [status.partition.key for status in expected],
            "tags": [{"key": "dagster/max_runtime", "value": "45"}],
        }
        assert "LaunchBackfillSuccess" in command(
            "dagster-graphql", "--text", BACKFILL, "--variables", json.dumps({"p": backfill})
        )

        def worker_of(run):
            logs = {name: (tmp_path / f"{name}.log").read_text() for name in workers}
            return next(workers[name] for name, log in logs.items() if run.run_id in log)

        def judging():
            for run in runs("llm_qc_judge", dg.DagsterRunStatus.STARTED):
                starts = instance.all_logs(run.run_id, dg.DagsterEventType.STEP_START)
                if starts and starts[-1].step_key == "llm_qc_audits":
                    return run
            return None

        until(lambda: len(runs("llm_qc_judge", dg.DagsterRunStatus.SUCCESS)) >= 2)
        victim = until(judging, pause=0.01)
        kill(worker_of(victim))

        def retried():
            return [r for r in runs("llm_qc_judge") if r.parent_run_id == victim.run_id]

        until(retried)
        until(lambda: all(run.is_finished for run in runs("llm_qc_judge")))
        backtests = instance.get_materialized_partitions(dg.AssetKey("backtest"))

    for name in workers:
        assert "Started execution of run" in (tmp_path / f"{name}.log").read_text()
    assert backtests == {status.partition.key for status in expected if status.accepted}
    cluster = llm_qc.Store(os.environ["LLM_QC_STORE"])
    for status in expected:
        partition, there = status.partition, cluster.status(status.partition)
        assert (there.state, there.digest) == (status.state, status.digest)
        assert cluster.verdict(partition).report == embedded.verdict(partition).report
        if status.accepted:
            where = (*partition.instrument, partition.start, partition.start + embedded.length)
            ours, theirs = embedded.read(*where), cluster.read(*where)
            for table in ("depth", "trades", "top", "opening_book"):
                pd.testing.assert_frame_equal(getattr(theirs, table), getattr(ours, table))
