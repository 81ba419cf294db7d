"""Where the product's reports and tables differ from the reference."""

from decimal import Decimal

import llm_qc
from llm_qc.core.times import to_ns
from llm_qc_tests.proof.reference import judge

TOP = ["bid_price", "bid_size", "ask_price", "ask_size"]


def id_ranges(report, kind="update_id"):
    """The ids that the report calls missing. Its other ranges name damaged messages."""
    ranges = [r for r in report.affected_ranges if r.kind == kind and "missing" in r.reason]
    return sorted({(r.first, r.last) for r in ranges})


def merged(ranges):
    result = []
    for first, last in sorted(ranges):
        if result and first <= result[-1][1] + 1:
            result[-1] = result[-1][0], max(last, result[-1][1])
        else:
            result.append((first, last))
    return result


def judged_with_tops(capture):
    """The judgement, and the best bid and ask after the last message of each instant."""
    tops = {}

    def observe(message, book):
        if not message.is_snapshot:
            bid, ask = book.best()
            levels = book.bids.get(bid, ("NaN",) * 2) + book.asks.get(ask, ("NaN",) * 2)
            tops[message.time] = [float(Decimal(text)) for text in levels]

    return judge(capture, observe), tops


def _close(one, other):
    """Equal, to the 15 digits that a float64 is sure to hold."""
    return one == other or abs(one - other) < 1e-14 * abs(one) or (one != one and other != other)


def top_differences(store, report, tops):
    interval = report.interval
    top = llm_qc.Store(store).read(report.venue, report.symbol, interval.start, interval.end).top
    served = dict(zip(top.time.astype("int64"), top[TOP].to_numpy().tolist(), strict=True))
    for time, expected in tops.items():
        is_inside = to_ns(interval.start) <= time < to_ns(interval.end)
        if is_inside and not (time in served and all(map(_close, served[time], expected))):
            yield f"top of book at {time}: {served.get(time)}, not {expected}"


def range_differences(report, faults):
    for kind in ("update_id", "trade_id"):
        naming = [fault for fault in faults if fault.ids and fault.ids[0] == kind]
        expected = merged(fault.ids[1:] for fault in naming)
        certain = merged(fault.ids[1:] for fault in naming if not fault.is_vague)
        if merged(id_ranges(report, kind)) not in (expected, certain or expected):
            yield f"{kind} ranges {id_ranges(report, kind)}, not {expected}"
    windows = merged(
        (to_ns(r.first), to_ns(r.last)) for r in report.affected_ranges if r.kind == "time"
    )
    start, end = to_ns(report.interval.start), to_ns(report.interval.end)
    for fault in faults:
        first, last = max(start, fault.start), min(end - 1000, fault.end)
        is_covered = first > last or any(a <= first and last <= b for a, b in windows)
        if fault.what in ("gap", "trade ids missing") and not is_covered:
            yield f"no time range covers the {fault.what} from {fault.start} to {fault.end}"
