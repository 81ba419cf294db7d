"""The pictures in the UI, as PNG."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import numpy as np

from llm_qc.audit.findings import Audit
from llm_qc.audit.timeline import Timeline
from llm_qc.core.text import one_line, shorten
from llm_qc.core.times import Interval
from llm_qc.defs.chart import Chart
from llm_qc.store.status import Status

if TYPE_CHECKING:
    import pandas as pd

# Told apart by readers with colour blindness too.
GREEN, RED, AMBER, BLUE, PURPLE = "#009e73", "#d55e00", "#f0c43c", "#0072b2", "#cc79a7"
GREY, PALE = "#8a8a8a", "#eeeeee"
COVERAGE = {
    "accepted": GREEN,
    "overridden": BLUE,
    "quarantined": RED,
    "repair required": AMBER,
    "awaiting a verdict": GREY,
    "no data": PALE,
}
VERIFIED, LOST = "#d9f0ea", "#e8a673"
MOST_POINTS = 2000
ROW_PIXELS = 22


def timeline(series: Timeline, audit: Audit) -> bytes:
    """Mid price, verified and lost windows, disconnects and trades over one partition."""
    chart = Chart(*_seconds([audit.interval])[0], heights=[170, 58])
    price, trades = chart.panels
    times, mid = np.array([time.timestamp() for time in series.times]), np.array(series.mid)
    price.scale(mid, ticks=5)
    trades.scale(np.array([0, *series.trades]), ticks=3, least_step=1)
    lost = [
        (r.first.timestamp(), r.last.timestamp())
        for finding in audit.findings
        for r in finding.ranges
        if isinstance(r.first, datetime) and isinstance(r.last, datetime)
    ]
    price.shade(_seconds(audit.verified), VERIFIED)
    price.shade(lost, LOST)
    price.line(times, mid, "black")
    trades.shade(_seconds(series.outages), PURPLE)
    for time, count in zip(times, series.trades, strict=True):
        if count:
            trades.box((time, time + series.step.total_seconds()), (0, count), BLUE)
    windows = {"verified": VERIFIED, "lost or faulty": LOST, "disconnected": PURPLE}
    return chart.png(windows | {"mid price": "black", "trades": BLUE})


def equity_curve(equity: "pd.DataFrame") -> bytes:
    shown = equity.iloc[np.linspace(0, len(equity) - 1, min(len(equity), MOST_POINTS), dtype=int)]
    times = shown["time"].to_numpy("datetime64[us]").astype("i8") / 1e6
    before, after = shown["before_fees"].to_numpy(), shown["after_fees"].to_numpy()
    chart = Chart(times.min(), times.max(), heights=[180])
    [panel] = chart.panels
    panel.scale(np.r_[0, before, after], ticks=5)
    panel.line(times[[0, -1]], np.zeros(2), GREY, width=0.5)
    panel.line(times, before, GREY)
    panel.line(times, after, BLUE, width=2)
    return chart.png({"P&L in the quote currency, before fees": GREY, "after fees": BLUE})


def heat_map(rows: Sequence[Sequence[Status]], length: timedelta) -> bytes:
    """One row of consecutive statuses for each instrument, all over the same intervals."""
    step, start = length.total_seconds(), rows[0][0].partition.start.timestamp()
    end = start + len(rows[0]) * step
    chart = Chart(start, end, heights=[ROW_PIXELS * len(rows)], width=1000, left=240)
    [panel] = chart.panels
    panel.values, seam = (0, len(rows)), min(step / 10, (end - start) / 1500)
    for height, row in enumerate(reversed(rows)):
        panel.label(height + 0.5, shorten(one_line(str(row[0].partition.instrument)), 28))
        for n, status in enumerate(row):
            times = start + n * step + seam, start + (n + 1) * step - seam
            panel.box(times, (height + 0.03, height + 0.97), COVERAGE[coverage_label(status)])
    return chart.png(COVERAGE)


def coverage_label(status: Status) -> str:
    if status.accepted:
        return "overridden" if status.override else "accepted"
    if status.override or status.state == "QUARANTINE":
        return "quarantined"
    labels = {"REPAIR_REQUIRED": "repair required", "NO_DATA": "no data"}
    return labels.get(status.state, "awaiting a verdict")


def _seconds(windows: Iterable[Interval]) -> list[tuple[float, float]]:
    return [(window.start.timestamp(), window.end.timestamp()) for window in windows]
