"""What the collector's logs say about one instrument over one interval."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from llm_qc.audit.findings import Finding, LogDigest, Note, Outage
from llm_qc.audit.log_digest import LogSample
from llm_qc.audit.notes import NO_LOG
from llm_qc.capture.arrow import to_arrow
from llm_qc.capture.columns import distinct, values
from llm_qc.capture.logs.stamps import Caveat
from llm_qc.capture.logs.wording import Event, names_symbol, names_venue
from llm_qc.capture.records import MISSING, Array
from llm_qc.core.names import Instrument
from llm_qc.core.times import SECOND, Span

OUTAGE_MARGIN = 60 * SECOND
LINE_MARGIN = 5 * SECOND
"""Logs run on the collector's clock, and intervals on the exchange's."""
MOST_OUTAGES = 500
MOST_NAMED = 3

_CAVEATS = {
    Caveat.ZONE_ASSUMED: "Times in {} name no zone and were taken as UTC. If the collector writes "
    "local time, these are another interval's lines: set log_timezone.",
    Caveat.HOUR_AMBIGUOUS: "Times in {} fall in an hour that the clocks repeated or skipped, and "
    "may be an hour out.",
    Caveat.CUT_OFF: "{} is cut off here; its later lines are lost.",
}
_MISSING_FEED = "missing depth feed"


class LogReading:
    """Reads the rows once, keeping a bounded sample of them."""

    def __init__(
        self,
        logs: Iterable[tuple[str, Iterable[pa.RecordBatch]]],
        instrument: Instrument,
        span: Span,
    ) -> None:
        self._instrument, self._span = instrument, span
        self._sample = LogSample(span)
        self._sources: dict[Caveat, set[str]] = {}
        self._down: dict[str, Outage] = {}
        self._lines = self._others = self._ended = 0
        self._warns_of_missing_feed = False
        self.outages: list[Outage] = []
        for source, batches in logs:
            for batch in batches:
                self._read(source, batch)
        self.outages = sorted([*self.outages, *self._down.values()], key=lambda one: one.start)

    def _read(self, source: str, rows: pa.RecordBatch) -> None:
        rows = rows.filter(to_arrow(self._within(rows, OUTAGE_MARGIN)))
        if not len(rows):
            return
        for caveat in np.unique(values(rows["caveat"])):
            self._sources.setdefault(Caveat(caveat), set()).add(source)
        repeats = values(rows["repeats"])
        ours, inside = self._ours(rows) & (repeats > 0), self._within(rows, LINE_MARGIN)
        is_event = values(rows["event"]) != Event.NONE
        self._others += int(repeats[inside & ~ours].sum())
        self._lines += int(repeats[inside & ours].sum())
        self._follow_connection(source, rows.filter(to_arrow(ours & is_event)))
        if len(rows := rows.filter(to_arrow(ours & (inside | is_event)))):
            self._sample.add(source, rows)
            warned = values(pc.match_substring(rows["text"], _MISSING_FEED))
            self._warns_of_missing_feed |= bool(warned.any())

    def _within(self, rows: pa.RecordBatch, margin: int) -> Array:
        time = values(rows["time"])
        return (time >= self._span.start - margin) & (time <= self._span.end + margin)

    def _ours(self, rows: pa.RecordBatch) -> Array:
        def admitted(column: str, names: Callable[[str, Instrument], bool]) -> Array:
            named, named_of = distinct(rows[column])
            return np.array([names(one, self._instrument) for one in named.to_pylist()])[named_of]

        # Our symbol may be of a form that is not recognised as one, beside another that is.
        spelled = rf"(?i)(?:^|\W)\Q{self._instrument.symbol.replace(chr(92), '')}\E(?:$|[^\w-])"
        named = values(pc.match_substring_regex(rows["text"], spelled))
        return admitted("venues", names_venue) & (admitted("symbols", names_symbol) | named)

    def _follow_connection(self, source: str, rows: pa.RecordBatch) -> None:
        columns = (values(rows[name]).tolist() for name in ("event", "line", "time"))
        for event, line, time in zip(*columns, strict=True):
            outage = Outage(source, line, time, MISSING)
            if event == Event.DISCONNECT:
                self._down.setdefault(source, outage)
            elif source in self._down or event == Event.RECONNECT:
                outage = self._down.pop(source, outage)
                self._ended += 1
                if len(self.outages) == MOST_OUTAGES:  # The last one spans all the rest.
                    last = self.outages.pop()
                    outage = min(last, outage, key=lambda one: one.start)
                    time = max(time, last.end)
                self.outages.append(outage._replace(end=max(time, outage.start)))

    def digest(self, findings: list[Finding]) -> LogDigest:
        return self._sample.digest(findings, self._others)

    @property
    def facts(self) -> list[Note]:
        if not self._sources:
            return []
        texts = [
            f"Log lines that may concern this instrument and interval: {self._lines:,}. "
            f"Lost connections in or within a minute of it: {self._ended + len(self._down):,}."
        ]
        if self._warns_of_missing_feed:
            texts.append(
                f"hftbacktest's collector writes '{_MISSING_FEED}' at every start as well as "
                "after a gap, so that line alone shows no loss. The update ids settle it."
            )
        return [Note(topic="log", text=text) for text in texts]

    @property
    def limitations(self) -> list[Note]:
        texts = [
            text.format(", ".join(sorted(self._sources[caveat])[:MOST_NAMED]))
            for caveat, text in _CAVEATS.items()
            if caveat in self._sources
        ]
        return [Note(topic="log", text=text) for text in texts] if self._sources else [NO_LOG]
