"""An interval in a few hundred steps, for drawing."""

from datetime import datetime, timedelta

import numpy as np
from pydantic import BaseModel

from llm_qc.capture.records import Array
from llm_qc.core.times import Interval, Span, Time, from_ns

BUCKETS = 300


class Timeline(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    start: Time
    step: timedelta
    mid: list[float]
    """NaN where the book is not proven."""
    trades: list[int]
    outages: list[Interval]

    @property
    def times(self) -> list[datetime]:
        return [self.start + n * self.step for n in range(len(self.mid))]


class Sampler:
    def __init__(self, span: Span) -> None:
        self._start, self._step = span.start, max(-((span.start - span.end) // BUCKETS), 1)
        self._mid = np.full(BUCKETS, np.nan)
        self._trades = np.zeros(BUCKETS, "i8")

    def _buckets(self, times: Array) -> Array:
        return np.asarray(np.clip((times - self._start) // self._step, 0, BUCKETS - 1))

    def mids(self, times: Array, mids: Array) -> None:
        self._mid[self._buckets(times)] = mids

    def trades(self, times: Array) -> None:
        self._trades += np.bincount(self._buckets(times), minlength=BUCKETS)

    def timeline(self, verified: list[Span], outages: list[Span]) -> Timeline:
        latest = np.maximum.accumulate(np.where(np.isnan(self._mid), 0, np.arange(BUCKETS)))
        proven = np.zeros(BUCKETS, bool)
        for first, last in self._buckets(np.array(verified, "i8").reshape(-1, 2)):
            proven[first : last + 1] = True
        return Timeline(
            start=from_ns(self._start),
            step=timedelta(microseconds=self._step // 1000),
            mid=np.where(proven, self._mid[latest], np.nan).tolist(),
            trades=self._trades.tolist(),
            outages=[outage.interval for outage in outages],
        )
