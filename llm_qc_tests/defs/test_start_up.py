"""By default each run is a new process, so what it loads is much of what it costs."""

import subprocess
import sys

import dagster as dg

from llm_qc_tests.defs.project import market, minute

JUDGE = """
import gc, sys
import dagster as dg
from llm_qc.defs import build_gate

landing, store, key = sys.argv[1:]
gate = build_gate(
    landing=landing, store=store, start="2025-03-04", every="1m", backtest=False, settle_seconds=0
)
with dg.DagsterInstance.ephemeral() as instance:
    gate.resolve_job_def("llm_qc_land").execute_in_process(instance=instance)
    run = gate.resolve_job_def("llm_qc_judge").execute_in_process(None, instance, key)
assert "timeline" in run.asset_materializations_for_node("integrity_report")[0].metadata
assert gc.isenabled()
print(*sys.modules)
"""


def test_judging_a_partition_loads_nothing_that_it_does_not_use(tmp_path):
    market(1).write(tmp_path / "landing")
    arguments = tmp_path / "landing", tmp_path / "store", minute(0).key
    done = subprocess.run([sys.executable, "-c", JUDGE, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    unused = {"pandas", "matplotlib", "anthropic", "openai", "llm_qc.forecast"}
    assert unused.isdisjoint(done.stdout.split())


def test_a_run_does_not_look_up_its_instrument_for_every_asset(project, monkeypatch):
    gate, asked = project(backtest=False), []
    gate.land(market(2))
    look_up = dg.DagsterInstance.has_dynamic_partition

    def counted(instance, *args, **kwargs):
        asked.append(args)
        return look_up(instance, *args, **kwargs)

    monkeypatch.setattr(dg.DagsterInstance, "has_dynamic_partition", counted)
    for partition in minute(0), minute(1):
        asked.clear()
        events = gate.run("judge", partition).get_asset_materialization_events()
        assert [event.partition for event in events] == [partition.key] * 8
        assert 0 < len(asked) < len(events)
