"""Every fault that the audits can prove: the decision it forces, and what to do about it."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from llm_qc.audit.findings import Decision, Finding, Note, Range, Topic
from llm_qc.capture.records import Array
from llm_qc.core.times import Span, from_ns, iso

MOST_LISTED = 300


class Fault(NamedTuple):
    topic: Topic
    invariant: str
    decision: Decision
    remedy: str
    """`{range}` stands for the ids or the times affected."""


_QUARANTINE, _REPAIR = Decision.QUARANTINE, Decision.REPAIR_REQUIRED
_DOWNLOAD = "Download depth for {range} again, with a snapshot to rebuild the book from"
_FILL = (
    _DOWNLOAD
    + ". Where it has update ids, `llm-qc repair --with FILE` fills it from a second capture."
)
_REPLACE = _DOWNLOAD + ", and replace the damaged file."
_SORT = "Put the messages of {range} in order with `llm-qc repair`."
_FILL_TRADES = (
    "Download the trades for {range} (Binance has a public archive), and add them with "
    "`llm-qc repair --with FILE`."
)
_REPLACE_TRADES = "Download the trades for {range} again, and replace the damaged file."
_SUPPLY = "Ingest the file that holds {range}, or download that range again."

GAP = Fault("depth", "update_id_continuity", _QUARANTINE, _FILL)
DEPTH_CONFLICT = Fault("depth", "one_content_per_id", _QUARANTINE, _REPLACE)
INVALID_LEVEL = Fault("depth", "valid_values", _QUARANTINE, _REPLACE)
DEPTH_ORDER = Fault("depth", "message_order", _REPAIR, _SORT)
CLOCK = Fault("depth", "time_order", _REPAIR, _REPLACE)
UNCOVERED = Fault("depth", "interval_covered", _REPAIR, _SUPPLY)
UNREADABLE = Fault("depth", "readable_file", _REPAIR, _FILL)
CORRUPT = Fault("depth", "intact_archive", _REPAIR, _REPLACE)
TORN = Fault(
    "depth",
    "complete_file",
    _REPAIR,
    "If the file is still being written, wait. Otherwise `llm-qc repair` drops the torn tail "
    "where the next file proves that nothing was lost; if not, download {range} again.",
)
UNPROVABLE = Fault(
    "depth",
    "provable_format",
    _REPAIR,
    "Download {range} as raw messages, which keep their ids, or set accept_unproven to let this "
    "format pass, labelled unproven.",
)
BRIDGE = Fault("snapshot", "snapshot_bridge", _QUARANTINE, _FILL)
RESYNC = Fault("snapshot", "snapshot_agreement", _QUARANTINE, _REPLACE)
CROSSED_BOOK = Fault("snapshot", "book_not_crossed", _QUARANTINE, _REPLACE)
CHECKSUM = Fault("snapshot", "checksum", _QUARANTINE, _REPLACE)
TICKER = Fault("snapshot", "ticker_agreement", _QUARANTINE, _REPLACE)
INVALID_SIDE_VALUE = Fault("snapshot", "valid_values", _QUARANTINE, _REPLACE)
NO_BOOK = Fault(
    "snapshot",
    "book_available",
    _REPAIR,
    "Ingest the earlier file that holds the snapshot, or mend the fault that lost the book. "
    f"Failing that: {_DOWNLOAD[0].lower()}{_DOWNLOAD[1:]}.",
)
TRADE_GAP = Fault("trades", "trade_id_continuity", _REPAIR, _FILL_TRADES)
TRADE_CONFLICT = Fault("trades", "one_content_per_id", _QUARANTINE, _REPLACE_TRADES)
INVALID_TRADE = Fault("trades", "valid_values", _QUARANTINE, _REPLACE_TRADES)
EMPTY_TRADE = Fault("trades", "positive_trade_size", _REPAIR, _REPLACE_TRADES)
TRADE_ORDER = Fault("trades", "message_order", _REPAIR, _SORT)
TRADE_CLOCK = Fault("trades", "time_order", _REPAIR, _REPLACE_TRADES)
SILENCE = Fault("trades", "trades_not_silent", _REPAIR, _SUPPLY)
RECONNECT = Fault("log", "bridge_after_reconnect", _QUARANTINE, _FILL)


class Case(NamedTuple):
    """One occurrence of a fault."""

    source: str
    line: int | None
    evidence: str
    reason: str
    ids: tuple[int, int] | None = None


def at(ns: int) -> str:
    return iso(from_ns(ns))


class Ledger:
    """Collects the findings that touch an interval, and the notes on it."""

    def __init__(self, span: Span) -> None:
        self.span = span
        self.facts: list[Note] = []
        self.limitations: list[Note] = []
        self._cases: list[tuple[Fault, Case, int, int]] = []
        self._listed: Counter[Fault] = Counter()
        self._unlisted: dict[Fault, tuple[int, int, int, Case]] = {}

    def fact(self, topic: Topic, text: str) -> None:
        self.facts.append(Note(topic=topic, text=text))

    def limitation(self, topic: Topic, text: str) -> None:
        self.limitations.append(Note(topic=topic, text=text))

    def add(self, fault: Fault, start: int, end: int, case: Case) -> None:
        self.add_each(fault, np.zeros(1, "i8"), np.array([start]), np.array([end]), lambda _: case)

    def add_each(
        self, fault: Fault, rows: Array, starts: Array, ends: Array, case: Callable[[int], Case]
    ) -> None:
        """One case for each of `rows`, which index `starts` and `ends`, their time windows."""
        if not len(rows):
            return
        first, last = np.minimum(starts[rows], ends[rows]), np.maximum(starts[rows], ends[rows])
        touching = np.flatnonzero(first < self.span.end)  # Others are the next partition's alone.
        listed, rest = np.split(touching, [MOST_LISTED - self._listed[fault]])
        self._listed[fault] += len(listed)
        self._cases += [(fault, case(rows[n]), int(first[n]), int(last[n])) for n in listed]
        if len(rest):
            low, high = int(first[rest].min()), int(last[rest].max())
            count, start, end, sample = self._unlisted.get(
                fault, (0, low, high, case(rows[rest[0]]))
            )
            self._unlisted[fault] = count + len(rest), min(start, low), max(end, high), sample

    def has(self, *faults: Fault) -> bool:
        return any(self._listed[fault] for fault in faults)

    def findings(self) -> list[Finding]:
        cases = sorted(self._cases, key=lambda c: (c[0].decision is _REPAIR, c[0] is NO_BOOK, c[2]))
        for fault, (count, start, end, sample) in self._unlisted.items():
            evidence = f"{count:,} more faults of this kind, from {at(start)} to {at(end)}."
            cases.append((fault, sample._replace(evidence=evidence, ids=None), start, end))
        numbers: Counter[str] = Counter()
        findings = []
        for fault, case, start, end in cases:
            numbers[fault.topic] += 1
            findings.append(_finding(numbers[fault.topic], fault, case, start, end))
        return findings


def _finding(number: int, fault: Fault, case: Case, start: int, end: int) -> Finding:
    ranges: Sequence[Range] = [Range.of_time(start, end, case.reason)]
    extent = at(start) if start == end else f"{at(start)} to {at(end)}"
    if case.ids:
        first, last = map(int, case.ids)
        by_id = Range(
            kind="trade_id" if fault.topic == "trades" else "update_id",
            first=first,
            last=last,
            reason=case.reason,
        )
        ranges, extent = [by_id, *ranges], f"ids {first} to {last} ({extent})"
    return Finding(
        id=f"{fault.topic[0].upper()}{number}",
        topic=fault.topic,
        invariant=fault.invariant,
        decision=fault.decision,
        source=case.source,
        line=None if case.line is None else int(case.line),
        evidence=case.evidence,
        ranges=list(ranges),
        remedy=fault.remedy.format(range=extent),
    )
