"""Disconnects, from logs and from marks in the capture, held against the market's activity."""

import numpy as np

from llm_qc.audit import faults
from llm_qc.audit.faults import Case, Ledger, at
from llm_qc.audit.findings import Outage
from llm_qc.capture.records import MISSING, Array
from llm_qc.core.times import Span

MOST_DESCRIBED = 5


class Outages:
    """Feed it all the depth times first, and then the trade times."""

    def __init__(self, outages: list[Outage], ledger: Ledger) -> None:
        self._outages, self._ledger = sorted(outages, key=lambda outage: outage.start), ledger
        self._starts = np.array([outage.start for outage in self._outages], "i8")
        self._back = np.array([max(outage.start + 1, outage.end) for outage in self._outages], "i8")
        self._resumed = np.full(len(outages), MISSING)
        self._trades = np.zeros(len(outages), "i8")

    def see_depth(self, times: Array) -> None:
        """An outage lasts until the first event after the reconnect."""
        due = (self._resumed == MISSING) & (self._back <= times[-1])
        if due.any():
            rising = np.maximum.accumulate(times)
            self._resumed[due] = rising[np.searchsorted(rising, self._back[due])]

    @property
    def _ends(self) -> Array:
        unended = np.maximum(self._back, self._ledger.span.end)
        return np.where(self._resumed == MISSING, unended, self._resumed)

    def see_trades(self, times: Array) -> None:
        if self._outages:
            times = np.sort(times)
            self._trades += np.searchsorted(times, self._ends, "right")
            self._trades -= np.searchsorted(times, self._starts)

    def finish(
        self, verified: list[Span], holes: list[Span], tolerance: int, *, goes_on: bool
    ) -> list[Span]:
        """An outage is a fault only where the book is in doubt: a log's clock cannot make one.

        `goes_on` says that there is depth after this interval.
        """
        span, windows = self._ledger.span, []
        for outage, end, trades in zip(
            self._outages, self._ends.tolist(), self._trades, strict=True
        ):
            if outage.start >= span.end or end < span.start:
                continue
            windows.append(Span(outage.start, end))
            when = f"Disconnected at {at(outage.start)}; no depth until {at(end)}"
            bridged = any(w.start - tolerance <= end <= w.end for w in verified)
            in_doubt = any(h.start - tolerance <= end and outage.start <= h.end for h in holes)
            never_resumed = outage.end != MISSING and end >= span.end and not goes_on
            if trades and (never_resumed or (in_doubt and not bridged)):
                evidence = f"{when}. Trades meanwhile: {trades:,}. No verified bridge follows."
                case = Case(
                    outage.source, outage.line, evidence, "disconnected while trading went on"
                )
                self._ledger.add(faults.RECONNECT, outage.start, end, case)
            elif len(windows) <= MOST_DESCRIBED:
                state = "is proven again after it" if bridged else "is not proven after it"
                self._ledger.fact(
                    "log", f"{when} ({outage.source}, line {outage.line}). The book {state}."
                )
        return windows
