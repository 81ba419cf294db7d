"""What an audit says beside its findings: what it verified, and what it could not."""

from llm_qc.audit import faults
from llm_qc.audit.depth import DepthAudit
from llm_qc.audit.faults import Ledger
from llm_qc.audit.findings import Note
from llm_qc.audit.ordering import Inputs
from llm_qc.audit.trades import TradeAudit
from llm_qc.capture.records import Stream
from llm_qc.capture.venues import rule_for

NO_LOG = Note(
    topic="log",
    text="No collector log covers this interval, so a disconnect shows only if it lost data. If a "
    "log was given, check its dates: times that name no zone are in log_timezone, by default UTC.",
)
DAMAGE = {
    "unreadable": (faults.UNREADABLE, "Line {} is not a message that can be read."),
    "torn": (faults.TORN, "The file breaks off at line {}."),
    "corrupt": (faults.CORRUPT, "Decompression fails at line {}, so none of the file is trusted."),
}


def on_depth(ledger: Ledger, inputs: Inputs, depth: DepthAudit, provable: bool) -> None:
    rule = rule_for(inputs.instrument.venue)
    pieces = [inputs.shares[n].pieces[Stream.DEPTH] for n in inputs.holding(Stream.DEPTH)]
    if any(piece.last_id >= 0 for piece in pieces) and not ledger.has(faults.GAP):
        ledger.fact(
            "depth", "Each depth event follows the one before it; no id between is missing."
        )
    if pieces and not ledger.has(faults.INVALID_LEVEL):
        ledger.fact("depth", "Every price and size in the depth events is valid.")
    if depth.repeats:
        ledger.fact("depth", f"Exact repeats of depth events, dropped: {depth.repeats:,}.")
    if passed_over := sum(share.passed_over for share in inputs.shares):
        ledger.fact("depth", f"Messages of unused streams in these files: {passed_over:,}.")
    if len(pieces) < sum(Stream.DEPTH in share.pieces for share in inputs.shares):
        ledger.limitation("depth", "Depth without ids was left aside, since other files have them.")
    unprovable = "The depth has no ids or checksums: lost or altered messages leave no trace."
    ledger.limitation("depth", rule.blind_spot if provable else unprovable)
    _on_the_book(ledger, depth)
    if rule.side_snapshots and provable:
        _on_tickers(ledger, inputs, depth)


def _on_the_book(ledger: Ledger, depth: DepthAudit) -> None:
    if first := depth.snapshots.first_bridge:
        more = f" Bridged in all: {depth.snapshots.bridges:,}." * (depth.snapshots.bridges > 1)
        ledger.fact("snapshot", "In {}, snapshot {} is bridged by event {}.".format(*first) + more)
    if depth.proven:
        ledger.fact(
            "snapshot", f"The book was rebuilt and is uncrossed after {depth.proven:,} events."
        )
    if depth.proven and depth.stale:
        ledger.fact(
            "snapshot", f"Events from before the first snapshot, not served: {depth.stale:,}."
        )
    if depth.checksums:
        ledger.fact("snapshot", f"Checksums that match the rebuilt book: {depth.checksums:,}.")
    if depth.out_of_range:
        ledger.limitation(
            "snapshot",
            f"After {depth.out_of_range:,} events ({depth.out_of_range / depth.proven:.1%}) a best "
            "price lay beyond the snapshot's range, where levels that never changed are unknown. "
            "Those rows have in_known_range false.",
        )


def _on_tickers(ledger: Ledger, inputs: Inputs, depth: DepthAudit) -> None:
    tickers = depth.tickers
    if not inputs.holding(Stream.TICKERS):
        ledger.limitation("snapshot", "There is no ticker stream to compare the best prices with.")
    elif tickers.near:
        ledger.fact(
            "snapshot",
            f"Best prices equal the ticker's at {tickers.compared:,} equal ids. They equal the "
            f"latest ticker's after {tickers.agreeing / tickers.near:.1%} of {tickers.near:,} "
            "events, which is a statistic and not proof, since tickers have no chain.",
        )


def on_trades(
    ledger: Ledger, inputs: Inputs, stream: Stream, trades: TradeAudit, served: bool
) -> None:
    name = "trades" if stream is Stream.TRADES else "aggregate trades"
    if not inputs.holding(stream):
        ledger.fact("trades", f"There are no {name} in this interval.")
        return
    if not inputs.provable(stream):
        ledger.limitation(
            "trades", "These trades have no ids that count up; a lost one goes unseen."
        )
    elif not ledger.has(faults.TRADE_GAP):
        ledger.fact(
            "trades", f"No id is missing among the {trades.kept + trades.off_book:,} {name}."
        )
    if trades.repeats:
        ledger.fact("trades", f"Exact repeats of {name}, dropped: {trades.repeats:,}.")
    if trades.off_book:
        ledger.fact("trades", f"Off-book {name}, counted but not served: {trades.off_book:,}.")
    if not served:
        ledger.fact("trades", "Single trades are served; the aggregates were only checked.")
