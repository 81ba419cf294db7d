"""Panels over one time axis. Every run draws some, and loading matplotlib would outlast the run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from io import BytesIO
from math import ceil, floor, log10

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from llm_qc.capture.records import Array

FINE = 2
"""Pillow does not smooth lines, so they are drawn this much larger and then reduced."""
TOP, BOTTOM, RIGHT, GAP = (FINE * pixels for pixels in (34, 46, 30, 10))
MINUTE, HOUR, DAY = 60, 3600, 86_400
TIME_STEPS = (1, 5, 15, MINUTE, 5 * MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR, 4 * HOUR, 12 * HOUR)
MOST_TIME_TICKS = 7


class Chart:
    """Sizes are in pixels, and times in seconds since 1970."""

    def __init__(
        self, start: float, end: float, heights: Sequence[int], width: int = 800, left: int = 100
    ) -> None:
        self._times = start, max(end, start + 5)
        self.edges = FINE * left, FINE * width - RIGHT
        self.panels, top = [], TOP
        for height in heights:
            self.panels.append(Panel(self, top, top + FINE * height))
            top += FINE * height + GAP
        self._image = Image.new("RGB", (FINE * width, top - GAP + BOTTOM), "white")
        self._font = ImageFont.load_default(FINE * 14)
        self.draw = ImageDraw.Draw(self._image, "RGBA")

    def x(self, times: Array | Sequence[float]) -> list[float]:
        return [float(x) for x in np.interp(times, self._times, self.edges)]

    def text(self, x: float, y: float, text: str, anchor: str) -> None:
        self.draw.text((x, y), text, "black", self._font, anchor)

    def png(self, legend: dict[str, str]) -> bytes:
        """`legend` gives each label its colour."""
        for panel in self.panels:
            frame = self.edges[0], panel.top, self.edges[1], panel.bottom
            self.draw.rectangle(frame, outline="black", width=FINE)
        self._time_axis(self.panels[-1].bottom)
        widths = [self._font.getlength(label) + 4.5 * GAP for label in legend]
        x, y = (self._image.width - sum(widths)) / 2 + GAP, TOP / 2
        for (label, colour), width in zip(legend.items(), widths, strict=True):
            self.draw.rectangle((x, y - GAP / 2, x + 2 * GAP, y + GAP / 2), colour)
            self.text(x + 2.5 * GAP, y, label, "lm")
            x += width
        png = BytesIO()
        self._image.reduce(FINE).save(png, "png")
        return png.getvalue()

    def _time_axis(self, y: int) -> None:
        start, end = self._times
        least = (end - start) / MOST_TIME_TICKS
        step = next((step for step in TIME_STEPS if step >= least), ceil(least / DAY) * DAY)
        spelling = "%H:%M:%S" if step < MINUTE else "%H:%M" if step < DAY else "%b %d"
        ticks = _multiples(step, start, end)
        for tick, x in zip(ticks, self.x(ticks), strict=True):
            self.draw.line((x, y, x, y + GAP / 2), "black", FINE)
            midnight = tick % DAY == 0
            moment = datetime.fromtimestamp(tick, UTC)
            self.text(x, y + GAP / 2, moment.strftime("%b %d" if midnight else spelling), "ma")
        day = datetime.fromtimestamp(start, UTC).date()
        self.text(sum(self.edges) / 2, y + BOTTOM / 2, f"UTC, from {day}", "ma")


@dataclass
class Panel:
    chart: Chart
    top: int
    bottom: int
    values: tuple[float, float] = (0, 1)
    """At its bottom and at its top."""

    def scale(self, values: Array, ticks: int, least_step: float = 0) -> None:
        """Fits the panel to these values, and marks round ones: at most about `ticks`."""
        values = values[np.isfinite(values)]
        if not len(values):
            return
        low, high = float(values.min()), float(values.max())
        spread = high - low or abs(high) / 1000 or 1
        self.values = low - spread / 20 * (low != 0), high + spread / 20
        least = max(spread / ticks, least_step)
        unit = 10.0 ** floor(log10(least))
        step = next(n * unit for n in (1, 2, 5, 10) if n * unit >= least)
        places = max(-floor(log10(step)), 0)
        for tick in _multiples(step, *self.values):
            self.label(tick, f"{tick:.{places}f}")

    def label(self, value: float, text: str) -> None:
        x, [y] = self.chart.edges[0], self._y([value])
        self.chart.draw.line((x - GAP / 2, y, x, y), "black", FINE)
        self.chart.text(x - GAP, y, text, "rm")

    def line(self, times: Array, values: Array, colour: str, width: float = 1.5) -> None:
        """Broken wherever a value is NaN."""
        points = np.column_stack([self.chart.x(times), self._y(values)])
        for run in np.split(points, np.flatnonzero(np.isnan(values))):
            drawn = run[~np.isnan(run[:, 1])]
            if len(drawn) > 1:
                self.chart.draw.line(drawn.ravel().tolist(), colour, round(FINE * width))

    def box(self, times: Sequence[float], values: Sequence[float], colour: str) -> None:
        (left, right), (top, bottom) = sorted(self.chart.x(times)), sorted(self._y(values))
        # A window of a few milliseconds stays visible.
        corners = left, top, max(right, left + FINE), bottom
        self.chart.draw.rectangle(corners, colour)

    def shade(self, windows: Iterable[Sequence[float]], colour: str) -> None:
        for window in windows:
            self.box(window, self.values, colour)

    def _y(self, values: Array | Sequence[float]) -> list[float]:
        return [float(y) for y in np.interp(values, self.values, (self.bottom, self.top))]


def _multiples(step: float, low: float, high: float) -> list[float]:
    return [n * step for n in range(ceil(low / step), floor(high / step) + 1)]
