"""When the rebuilt book was proven, and whether that covers the interval."""

import numpy as np

from llm_qc.audit import faults
from llm_qc.audit.carry import Closing
from llm_qc.audit.faults import Case, Ledger, at
from llm_qc.capture.records import MISSING, Array
from llm_qc.core.times import Span


class Coverage:
    def __init__(self, ledger: Ledger, before: Closing, tolerance: int) -> None:
        self._ledger, self._tolerance = ledger, tolerance
        self.proven = before.book is not None
        self._starts = [min(ledger.span.start, before.time)] if self.proven else []
        self._ends = [before.time] if self.proven else []
        self._first_event, self._last_event = before.time, before.time
        self.holes: list[Span] = []
        """Stretches with no proven book that the tolerance does not excuse."""

    def extend(self, times: Array, proven: Array, interrupted: Array, since: Array) -> None:
        """`since` is from when a window that opens at each event counts."""
        continues = proven & np.r_[self.proven, proven[:-1]] & ~interrupted
        closing = times[proven & ~np.r_[continues[1:], False]].tolist()
        if continues[0]:
            self._ends.pop()
        self._starts += since[proven & ~continues].tolist()
        self._ends += closing
        self.proven = bool(proven[-1])
        self._first_event = int(times[0]) if self._first_event == MISSING else self._first_event
        self._last_event = int(times[-1])

    def finish(self, source: str, lead_in: int) -> list[Span]:
        """Records what is not covered, and returns the windows that are.

        Events may run for `lead_in` before the first snapshot, if they start in time.
        """
        span = self._ledger.span
        windows = [
            Span(start, end)
            for start, end in zip(self._starts, self._ends, strict=True)
            if start < span.end
        ]
        if (
            windows
            and self._last_event < span.end <= windows[-1].end + self._tolerance
            and self.proven
        ):
            windows[-1] = windows[-1]._replace(end=span.end)
        opens = [span.start, *(window.end for window in windows)]
        closes = [*(window.start for window in windows), span.end]
        prompt = self._first_event - span.start <= self._tolerance
        if windows and prompt and self._tolerance < closes[0] - span.start <= lead_in:
            text = f"Events before {at(closes[0])} precede the first snapshot and give no book."
            self._ledger.limitation("snapshot", text)
            opens[0] = closes[0]
        for start, end in zip(opens, closes, strict=True):
            if end - start > self._tolerance or not windows:
                self._uncovered(Span(start, end), source)
        clipped = [Span(max(w.start, span.start), min(w.end, span.end)) for w in windows]
        return [window for window in clipped if window.start <= window.end]

    def _uncovered(self, hole: Span, source: str) -> None:
        self.holes.append(hole)
        start, end = hole
        silent = [hole]
        if self._first_event != MISSING:
            start = min(max(start, self._first_event), end)
            end = max(min(end, self._last_event), start)
            ends = Span(hole.start, start), Span(end, hole.end)
            silent = [part for part in ends if part.end - part.start > self._tolerance]
        # The interval's end is exclusive, and the ledger's windows are not.
        last = max(self._ledger.span.end - 1, self._ledger.span.start)
        for part in silent:
            evidence = (
                f"No depth event, and no chain across, from {at(part.start)} to {at(part.end)}."
            )
            case = Case(source, None, evidence, "not covered")
            self._ledger.add(faults.UNCOVERED, min(part.start, last), part.end, case)
        if self._first_event != MISSING and (not silent or end - start > self._tolerance):
            evidence = (
                f"From {at(start)} to {at(end)} there is no proven book: none reaches these "
                "events intact, and no snapshot bridges them."
            )
            case = Case(source, None, evidence, "no proven book")
            self._ledger.add(
                faults.NO_BOOK, min(start, last), max(end, self._ledger.span.start), case
            )
