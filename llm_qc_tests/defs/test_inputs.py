"""The forms in which a user's asset takes accepted data."""

import json
from decimal import Decimal

import dagster as dg
import pandas as pd
import pyarrow as pa
import pytest
from typer.testing import CliRunner

from llm_qc import MarketData
from llm_qc.cli import app
from llm_qc_tests.defs.project import BTC, MINUTES, failure_of, market, materialized, minute


def table(name):
    return dg.AssetIn("accepted_market_data", metadata={"table": name})


def research(name, form, chosen, seen):
    @dg.asset(name=name, group_name="research", partitions_def=MINUTES, ins={"data": table(chosen)})
    def asset(data: form) -> None:
        seen[name] = data.read_all() if form is pa.RecordBatchReader else data

    return asset


def test_the_annotation_chooses_the_form(project):
    forms = {
        "whole": (MarketData, "depth"),
        "frame": (pd.DataFrame, "top"),
        "exact": (pa.Table, "depth"),
        "streamed": (pa.RecordBatchReader, "depth"),
        "empty": (pa.Table, "trades"),
        "several": (dict[str, pd.DataFrame], "top"),
    }
    seen = {}
    assets = [research(name, *form, seen) for name, form in forms.items()]
    gate, capture = project(*assets, consumers="group:research", backtest=False), market(1)
    gate.land(capture.without(capture.trades))
    assert materialized(gate.run("judge", minute(0))) >= forms.keys()

    whole = seen["whole"]
    assert len(whole.top) > 100
    assert seen["frame"].equals(whole.top)
    assert seen["several"][BTC.key].equals(whole.top)
    assert seen["exact"].num_rows == len(whole.depth)
    assert seen["exact"]["price"][0].as_py() == Decimal(str(whole.depth["price"][0]))
    assert seen["streamed"].equals(seen["exact"])
    assert (seen["empty"].num_rows, seen["empty"].column_names) == (0, list(whole.trades.columns))


@pytest.mark.parametrize(
    ("form", "message"),
    [(pa.Table, "Not accepted"), (pa.RecordBatchReader, "Not accepted"), (list, "Annotate `data`")],
)
def test_other_forms_are_refused_before_the_asset_starts(project, form, message):
    gate = project(research("research", form, "depth", seen={}))
    gate.land(market(1))
    assert message in failure_of(gate.materialize("research", partition=minute(0)))


def test_backtests_on_void_verdicts_are_listed_until_they_run_again(project):
    gate, capture = project(), market(1)

    def stale(*options):
        result = CliRunner().invoke(app, ["stale", "--store", str(gate.root), *options])
        return result.exit_code, result.output

    gate.land(capture)
    first = gate.run("judge", minute(0))
    assert stale() == (0, "No backtest rests on a void verdict.\n")

    gate.land(capture.alter(at=30))
    code, listing = stale()
    assert code == 1
    assert f"backtest {minute(0).key} (run {first.run_id}" in listing

    assert gate.run("judge", minute(0)).success
    assert stale()[0] == 0
    [old] = json.loads(stale("--all", "--json")[1])
    assert (old["run"], old["read_again"]) == (first.run_id, True)
