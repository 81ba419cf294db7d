"""The pictures in the UI. Layouts are fixed, because fitting one would double the drawing time."""

# matplotlib.dates has no annotations.
# mypy: allow-untyped-calls

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from llm_qc.audit.findings import Audit
from llm_qc.audit.timeline import Timeline
from llm_qc.core.text import one_line, shorten
from llm_qc.core.times import Interval
from llm_qc.store.status import Status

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
WIDTH = 8.0
MOST_POINTS = 2000


def timeline(series: Timeline, audit: Audit) -> Figure:
    """Mid price, verified and lost windows, disconnects and trades over one partition."""
    figure = Figure(figsize=(WIDTH, 3.2))
    price, trades = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    figure.subplots_adjust(left=0.11, right=0.97, top=0.89, bottom=0.15, hspace=0.08)

    lost = [
        Interval(start=r.first, end=r.last)
        for finding in audit.findings
        for r in finding.ranges
        if isinstance(r.first, datetime) and isinstance(r.last, datetime)
    ]
    _shade(price, audit.verified, GREEN, 0.15, "verified")
    _shade(price, lost, RED, 0.45, "lost or faulty")
    _shade(trades, series.outages, PURPLE, 0.8, "disconnected")
    times = date2num(series.times)
    price.plot(times, series.mid, color="black", linewidth=1, label="mid price")
    price.ticklabel_format(axis="y", useOffset=False)
    price.locator_params(axis="y", nbins=4)
    trades.fill_between(times, series.trades, step="post", color=BLUE, linewidth=0, label="trades")
    trades.locator_params(axis="y", nbins=2, integer=True)
    trades.set_ylim(bottom=0)
    _time_axis(trades, audit.interval.start, audit.interval.end)
    figure.legend(loc="upper center", ncols=5, frameon=False)
    return figure


def equity_curve(equity: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(WIDTH, 2.6))
    axes = figure.subplots()
    figure.subplots_adjust(left=0.11, right=0.97, top=0.87, bottom=0.18)
    shown = equity.iloc[np.linspace(0, len(equity) - 1, min(len(equity), MOST_POINTS), dtype=int)]
    times = date2num(shown["time"].to_numpy("datetime64[us]"))
    axes.axhline(0, color=GREY, linewidth=0.5)
    axes.plot(times, shown["before_fees"], color=GREY, linewidth=1, label="before fees")
    axes.plot(times, shown["after_fees"], color=BLUE, linewidth=1.5, label="after fees")
    axes.set_ylabel("P&L, quote currency")
    axes.locator_params(axis="y", nbins=4)
    _time_axis(axes, equity["time"].min(), equity["time"].max())
    figure.legend(loc="upper center", ncols=2, frameon=False)
    return figure


def heat_map(rows: Sequence[Sequence[Status]], length: timedelta) -> Figure:
    """One row of consecutive statuses for each instrument, all over the same intervals."""
    height = 0.9 + 0.22 * len(rows)
    figure = Figure(figsize=(WIDTH + 2, height))
    axes = figure.subplots()
    figure.subplots_adjust(left=0.24, right=0.97, top=1 - 0.4 / height, bottom=0.5 / height)
    start, end = rows[0][0].partition.start, rows[0][-1].partition.start + length
    axes.pcolormesh(
        np.linspace(date2num(start), date2num(end), len(rows[0]) + 1),
        np.arange(len(rows) + 1) - 0.5,
        [[to_rgb(COVERAGE[coverage_label(status)]) for status in row] for row in rows],
        edgecolors="white",
        linewidth=0.3,
    )
    names = [shorten(one_line(str(row[0].partition.instrument)), 28) for row in rows]
    axes.set_yticks(range(len(rows)), names, parse_math=False)
    axes.invert_yaxis()
    _time_axis(axes, start, end)
    legend = [Patch(color=colour, label=label) for label, colour in COVERAGE.items()]
    figure.legend(handles=legend, loc="upper center", ncols=len(legend), frameon=False)
    return figure


def coverage_label(status: Status) -> str:
    if status.accepted:
        return "overridden" if status.override else "accepted"
    if status.override or status.state == "QUARANTINE":
        return "quarantined"
    labels = {"REPAIR_REQUIRED": "repair required", "NO_DATA": "no data"}
    return labels.get(status.state, "awaiting a verdict")


def _shade(axes: Axes, windows: Sequence[Interval], colour: str, alpha: float, label: str) -> None:
    bars = [(date2num(w.start), (w.end - w.start) / timedelta(days=1)) for w in windows]
    # The outline keeps a window of a few milliseconds visible.
    axes.broken_barh(
        bars, (0, 1), transform=axes.get_xaxis_transform(), color=colour, alpha=alpha, label=label
    )


def _time_axis(axes: Axes, start: datetime, end: datetime) -> None:
    locator = AutoDateLocator(minticks=3, maxticks=7)
    axes.set_xlim(date2num(start), date2num(max(end, start + timedelta(seconds=5))))
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.set_xlabel("UTC", labelpad=2)
