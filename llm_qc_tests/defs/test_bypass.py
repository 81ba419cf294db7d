"""Every known way around a blocking check. None may bring unaccepted data to a backtest."""

import warnings

import dagster as dg
import pytest

from llm_qc import MarketData
from llm_qc.backtest.ledger import stale_reads
from llm_qc.defs import gate_partitions
from llm_qc.pipeline.gate import Gate
from llm_qc.synthetic import START
from llm_qc_tests.defs.project import (
    BTC,
    Project,
    failure_of,
    market,
    materialized,
    minute,
)

GOOD, BAD, ALSO_GOOD, UNJUDGED = (minute(n) for n in (0, 1, 2, 5))
END = minute(10).start
MINUTES_TO_END = gate_partitions(start=START, every="1m", end=END)
CAPTURE = market(10).lose_updates(at=70).snapshot(at=80)
BY_INSTRUMENT = dg.DynamicPartitionsDefinition(name="llm_qc_instruments")
CHECK = dg.AssetCheckKey(dg.AssetKey("integrity_report"), "judge_quorum")


def consumer(name, partitions, mapping=None, condition=None):
    @dg.asset(
        name=name,
        partitions_def=partitions,
        ins={"data": dg.AssetIn("accepted_market_data", partition_mapping=mapping)},
        automation_condition=condition,
    )
    def strategy(data: MarketData) -> dg.MaterializeResult:
        return dg.MaterializeResult(metadata={"rows": len(data.top)})

    return strategy


def consumers():
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        by_time = dg.DimensionPartitionMapping("time", dg.TimeWindowPartitionMapping())
        same = dg.DimensionPartitionMapping("instrument", dg.IdentityPartitionMapping())
        roll_up = dg.MultiPartitionMapping({"time": by_time, "instrument": same})
    condition = dg.AutomationCondition
    return [
        consumer("roll_up", gate_partitions(start=START, every="5m"), roll_up),
        consumer("per_instrument", BY_INSTRUMENT),
        consumer("unpartitioned", None),
        consumer("eager", MINUTES_TO_END, condition=condition.eager()),
        consumer("checked", MINUTES_TO_END, condition=condition.all_deps_blocking_checks_passed()),
    ]


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """Shared: its tests leave every verdict as it is."""
    with dg.DagsterInstance.ephemeral() as instance:
        gate = Project(tmp_path_factory.mktemp("bypass"), instance, *consumers(), end=END)
        gate.land(CAPTURE)
        gate.results = {p: gate.run("judge", p) for p in (GOOD, BAD)}
        for number in (2, 3, 4):
            Gate(gate.root).judge(minute(number))
        yield gate


@pytest.fixture
def own(project):
    """Two judged minutes that a test may change."""
    gate = project()
    gate.land(market(2).lose_updates(at=70).snapshot(at=80))
    assert "backtest" in materialized(gate.run("judge", GOOD))
    return gate


def assert_refused(result, partition):
    assert not result.success
    assert not materialized(result)
    assert partition.key in failure_of(result)


def test_an_accepted_partition_reaches_the_backtest(judged):
    assert "backtest" in materialized(judged.results[GOOD])
    assert materialized(judged.materialize("backtest", partition=GOOD)) == {"backtest"}


def test_a_failed_check_blocks_its_own_run(judged):
    result = judged.results[BAD]
    [check] = result.get_asset_check_evaluations()
    assert (check.passed, check.partition) == (False, BAD.key)
    assert check.severity == dg.AssetCheckSeverity.ERROR
    assert not {"accepted_market_data", "backtest"} & materialized(result)


@pytest.mark.parametrize("partition", [BAD, UNJUDGED, minute(0, BTC._replace(symbol="NONE"))])
def test_only_the_downstream_asset(judged, partition):
    judged.instance.add_dynamic_partitions("llm_qc_instruments", [partition.instrument.key])
    assert_refused(judged.materialize("backtest", partition=partition), partition)
    judged.instance.delete_dynamic_partition("llm_qc_instruments", "binance-usdm:NONE")


@pytest.mark.parametrize("partition", [BAD, UNJUDGED])
def test_the_report_left_out_of_the_selection(judged, partition):
    result = judged.materialize("accepted_market_data", "backtest", partition=partition)
    assert not materialized(result)


def test_the_published_asset_left_out_of_the_selection(judged):
    result = judged.materialize("integrity_report", "backtest", partition=BAD)
    assert materialized(result) == {"integrity_report"}


def test_a_roll_up_over_several_intervals(judged):
    assert_refused(judged.materialize("roll_up", partition=GOOD), BAD)


def test_a_downstream_that_is_partitioned_differently(judged):
    assert_refused(judged.materialize("per_instrument", partition=BTC.key), BAD)
    assert_refused(judged.materialize("unpartitioned"), BAD)


@pytest.mark.parametrize("name", ["eager", "checked"])
def test_whatever_an_automation_condition_requests(judged, name):
    # Dagster's view can be wrong: here it believes that the withheld minutes were published.
    last = minute(9)
    selection = dg.AssetSelection.assets(name)
    before = dg.evaluate_automation_conditions(judged.defs, judged.instance, selection)
    for partition in (BAD, last):
        event = dg.AssetMaterialization("accepted_market_data", partition=partition.key)
        judged.instance.report_runless_asset_event(event)
    after = dg.evaluate_automation_conditions(
        judged.defs, judged.instance, selection, cursor=before.cursor
    )
    requested = after.get_requested_partitions(dg.AssetKey(name))
    withheld = [partition for partition in (BAD, last) if partition.key in requested]
    assert withheld
    for partition in withheld:
        assert_refused(judged.materialize(name, partition=partition), partition)


def test_deselecting_the_check(judged):
    selection = dg.AssetSelection.assets("integrity_report", "accepted_market_data", "backtest")
    job = dg.define_asset_job("unchecked", selection.without_checks())
    defs = dg.Definitions.merge(judged.defs, dg.Definitions(jobs=[job]))
    with pytest.raises(dg.DagsterInvalidDefinitionError):
        defs.resolve_job_def("unchecked")


@pytest.mark.parametrize("weakness", ["warns", "emits nothing"])
def test_a_report_whose_check_does_not_block(judged, weakness):
    """The gate's own check is neither, so this swaps in one that is."""

    @dg.multi_asset(
        specs=[dg.AssetSpec("integrity_report", partitions_def=MINUTES_TO_END)],
        check_specs=[dg.AssetCheckSpec(CHECK.name, asset=CHECK.asset_key, blocking=True)],
        can_subset=True,
    )
    def weak_report():
        yield dg.MaterializeResult(asset_key="integrity_report")
        if weakness == "warns":
            yield dg.AssetCheckResult(passed=False, severity=dg.AssetCheckSeverity.WARN)

    rest = [a for a in judged.defs.assets if a.op.name in ("accepted_market_data", "backtest")]
    result = dg.materialize(
        [weak_report, *rest],
        resources=judged.defs.resources,
        instance=judged.instance,
        partition_key=BAD.key,
    )
    assert materialized(result) == {"integrity_report"}


def test_a_range_in_one_run(judged):
    tags = {
        "dagster/asset_partition_range_start": GOOD.key,
        "dagster/asset_partition_range_end": ALSO_GOOD.key,
    }
    assert_refused(judged.materialize("backtest", tags=tags), BAD)
    assert "one partition per run" in failure_of(judged.materialize("integrity_report", tags=tags))


def test_raw_data_rewritten_after_a_pass(own):
    assert not stale_reads(own.store)
    own.land(market(2).lose_updates(at=20).snapshot(at=30))

    assert_refused(own.materialize("backtest", partition=GOOD), GOOD)
    [entry] = stale_reads(own.store)
    assert (entry.read.consumer, list(entry.reasons)) == (f"backtest {GOOD.key}", [GOOD.key])
    assert "backtest" not in materialized(own.run("judge", GOOD))


def test_a_revoked_partition(own):
    Gate(own.root).override(GOOD, accept=False, reason="the venue was halted", by="desk")
    assert_refused(own.materialize("backtest", partition=GOOD), GOOD)

    again = own.run("judge", GOOD)
    [check] = again.get_asset_check_evaluations()
    assert not check.passed
    assert "the venue was halted" in check.metadata["override"].value
    assert "backtest" not in materialized(again)
