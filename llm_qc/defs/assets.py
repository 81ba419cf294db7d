"""The partitioned assets. They pass nothing to each other: all state is in the store."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from warnings import catch_warnings

import dagster as dg

from llm_qc.audit.findings import Decision, Topic
from llm_qc.backtest.imbalance import Strategy, run_backtest
from llm_qc.capture.records import Stream
from llm_qc.core.errors import Undecided
from llm_qc.core.names import Partition
from llm_qc.core.text import one_line
from llm_qc.defs import pictures
from llm_qc.defs.due import is_open
from llm_qc.defs.halts import Halts
from llm_qc.defs.markdown import bullets, image
from llm_qc.defs.metadata import Result, audit_metadata, check_metadata, md, report_metadata
from llm_qc.defs.options import Options
from llm_qc.defs.partitions import partition_of
from llm_qc.defs.webhook import Webhook
from llm_qc.review.report import Report
from llm_qc.store.market_data import MarketData
from llm_qc.store.status import Status

CHECK = "judge_quorum"
STREAMS = {
    "l2_depth": (Stream.DEPTH, Stream.TICKERS),
    "trades": (Stream.TRADES, Stream.AGGREGATES),
    "snapshot_metadata": (Stream.SNAPSHOTS,),
}
TOPICS: dict[str, set[Topic]] = {"depth_audit": {"depth", "snapshot"}, "trade_audit": {"trades"}}


class StrategyConfig(dg.Config, Strategy):
    pass


def partitioned_assets(options: Options) -> list[dg.AssetsDefinition]:
    steps = [_inputs, _audits, _integrity_report, _accepted_market_data]
    return [step(options) for step in ([*steps, _backtest] if options.backtest else steps)]


def _inputs(options: Options) -> dg.AssetsDefinition:
    @options.assets(
        "inputs",
        l2_depth=("Depth events and tickers.", "landed_files"),
        trades=("Trades and aggregate trades.", "landed_files"),
        snapshot_metadata=("Snapshots that were fetched on the side.", "landed_files"),
        collector_logs=("The collectors' logs, redacted.", "landed_files"),
    )
    def inputs(context: dg.AssetExecutionContext) -> Iterator[Result]:
        gate, partition = options.gate(context), partition_of(context)
        if is_open(gate, partition, options, datetime.now(UTC)):
            context.log.info(f"{partition.key} is still open, so it is not judged yet.")
            return
        landed = gate.inputs(partition)
        for key in sorted(context.selected_asset_keys):
            streams = STREAMS.get(key.path[-1], ())
            files = {file for stream in streams for file in landed.sources[stream]}
            counts = {f"{stream} messages": landed.rows[stream] for stream in streams}
            listing = md(bullets(sorted(files) if streams else landed.logs))
            yield dg.MaterializeResult(asset_key=key, metadata={**counts, "files": listing})

    return inputs


def _audits(options: Options) -> dg.AssetsDefinition:
    @options.assets(
        "audits",
        depth_audit=("The id chain, snapshot bridges and the replayed book.", "l2_depth"),
        trade_audit=("Trade ids, values and silences.", "trades"),
    )
    def audits(context: dg.AssetExecutionContext) -> Iterator[Result]:
        audit = options.gate(context).audit(partition_of(context))
        for key in sorted(context.selected_asset_keys):
            metadata = audit_metadata(audit, TOPICS[key.path[-1]])
            yield dg.MaterializeResult(asset_key=key, metadata=metadata)

    return audits


def _integrity_report(options: Options) -> dg.AssetsDefinition:
    # Inline, partitioned and blocking, on an asset that cannot be subset: no selection drops it.
    with catch_warnings(action="ignore", category=dg.PreviewWarning):
        check = dg.AssetCheckSpec(
            CHECK,
            asset=options.key("integrity_report"),
            description="A quorum of judges stands behind a report that accepts the data.",
            blocking=True,
            partitions_def=options.partitions,
        )

    @options.asset(
        "integrity_report",
        "The proposer's report, as the judges left it.",
        *("depth_audit", "trade_audit", "snapshot_metadata", "collector_logs"),
        check_specs=[check],
        pool=options.pool,
    )
    def integrity_report(context: dg.AssetExecutionContext) -> Result:
        gate, partition = options.gate(context), partition_of(context)
        if is_open(gate, partition, options, datetime.now(UTC)):
            raise dg.Failure(f"{partition.key} is still open: no verdict yet.", allow_retries=False)
        try:
            verdict = gate.review(partition)
        except Undecided as error:
            raise dg.Failure(
                f"UNDECIDED, not quarantined; a retry is safe. {one_line(str(error))}",
                metadata={"decision": "UNDECIDED"},
            ) from None

        status = gate.store.status(partition)
        if not status.accepted:
            _react(context, options, partition, verdict.report, status)
        metadata = report_metadata(verdict.report)
        if series := gate.store.timeline(partition):
            picture = image(pictures.timeline(series, verdict.audit), "timeline")
            metadata = {"timeline": md(picture), **metadata}
        result = dg.AssetCheckResult(
            check_name=CHECK,
            passed=status.accepted,
            severity=dg.AssetCheckSeverity.ERROR,
            metadata=check_metadata(verdict.report, status),
        )
        return dg.MaterializeResult(
            metadata=metadata, check_results=[result], data_version=dg.DataVersion(verdict.digest)
        )

    return integrity_report


def _react(
    context: dg.AssetExecutionContext,
    options: Options,
    partition: Partition,
    report: Report,
    status: Status,
) -> None:
    store = options.gate(context).store
    if options.halt_after and Halts(store).count_failure(partition, options.halt_after):
        key = partition.instrument.key
        context.log.error(f"{key} is halted. To go on: llm-qc resume {key} --store STORE")
    if options.webhook and report.decision == Decision.QUARANTINE and not status.override:
        Webhook(options.webhook, store, context.log).announce(partition, report)


def _accepted_market_data(options: Options) -> dg.AssetsDefinition:
    @options.asset(
        "accepted_market_data",
        "Depth, trades, top of book and opening book. Only accepted partitions can be loaded.",
        "integrity_report",
        output_required=False,
        io_manager_key=options.name("io_manager"),
        kinds={"parquet"},
    )
    def accepted_market_data(context: dg.AssetExecutionContext) -> Iterator[Result]:
        gate, partition = options.gate(context), partition_of(context)
        published = gate.publish(partition)
        status = gate.store.status(partition)
        if published:
            yield dg.MaterializeResult(
                metadata={"verdict": status.digest, "reason": one_line(status.reason)},
                data_version=dg.DataVersion(str(status.digest)),
            )
        else:
            context.log.warning(f"{partition.key} is withheld: {one_line(status.reason)}")

    return accepted_market_data


def _backtest(options: Options) -> dg.AssetsDefinition:
    @options.asset(
        "backtest",
        "An example strategy: follows book imbalance, crosses the spread and pays fees.",
        ins={"data": dg.AssetIn(options.key("accepted_market_data"))},
    )
    def backtest(config: StrategyConfig, data: MarketData) -> Result:
        result = run_backtest(data.top, config)
        metadata: dict[str, Any] = {
            "pnl": round(result.pnl, 6),
            "fees": round(result.fees, 6),
            "max drawdown": round(result.max_drawdown, 6),
            "fills": len(result.fills),
        }
        if len(result.equity):
            metadata["equity curve"] = md(
                image(pictures.equity_curve(result.equity), "equity curve")
            )
        return dg.MaterializeResult(metadata=metadata)

    return backtest
