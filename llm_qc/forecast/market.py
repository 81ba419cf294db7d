"""Evidence, a baseline and an outcome for a market question, all read through the gate."""

from __future__ import annotations

from datetime import datetime, timedelta
from decimal import Decimal
from math import log, sqrt
from statistics import NormalDist
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel

from llm_qc.core.errors import InputError, NotAccepted
from llm_qc.core.names import Instrument, Partition
from llm_qc.core.times import iso
from llm_qc.forecast.arithmetic import away_from_certainty
from llm_qc.forecast.evidence import Source
from llm_qc.forecast.questions import Question
from llm_qc.forecast.settings import ForecastSettings

if TYPE_CHECKING:
    from llm_qc.store.reader import Store

FRESH = timedelta(seconds=60)
"""A quote older than this does not stand for the price now."""
MIN_HISTORY = timedelta(seconds=30)
PATH_POINTS = 10


class MarketBasis(BaseModel, frozen=True):
    baseline: float
    partitions: dict[str, str | None]
    """The digest of each partition that was read, by key."""

    def confirm(self, store: Store) -> None:
        """Raises NotAccepted unless the gate still accepts the very data that was read."""
        reasons = {}
        for key, digest in self.partitions.items():
            status = store.status(Partition.from_key(key))
            if not status.accepted:
                reasons[key] = f"{status.state}: {status.reason}"
            elif status.digest != digest:
                reasons[key] = "judged again since the question's evidence was read"
        if reasons:
            raise NotAccepted(reasons)


class _Terms(NamedTuple):
    instrument: Instrument
    above: Decimal
    at: datetime

    @classmethod
    def of(cls, question: Question) -> _Terms:
        assert question.instrument and question.above and question.resolves_at
        return cls(Instrument.from_key(question.instrument), question.above, question.resolves_at)


def volatility_baseline(mids: pd.Series, above: float, horizon: timedelta) -> tuple[float, float]:
    """The chance that a driftless walk ends above a price, and its log volatility by then.

    `mids` holds one price for each second.
    """
    variance = float(np.mean(np.diff(np.log(mids)) ** 2))
    volatility = sqrt(variance * horizon.total_seconds())
    distance = log(mids.iloc[-1] / above)
    p = NormalDist().cdf(distance / volatility) if volatility else float(distance > 0)
    return p, volatility


def read_market(
    question: Question, cutoff: datetime, store: Store, settings: ForecastSettings
) -> tuple[list[Source], MarketBasis]:
    instrument, above, at = _Terms.of(question)
    start = cutoff - timedelta(minutes=settings.lookback_minutes)
    # The recording may be younger than the look-back. Once it has begun, every hole blocks.
    held = [s for s in store.statuses(start, cutoff, instrument) if s.state != "NO_DATA"]
    start = max(start, held[0].partition.start) if held else start
    data = store.read(*instrument, start, cutoff)
    quotes = _quotes(data.top)
    if quotes.empty or cutoff - quotes.index[-1] > FRESH or cutoff - quotes.index[0] < MIN_HISTORY:
        raise InputError(
            f"Question {question.id!r} needs quotes for {instrument} over at least "
            f"{MIN_HISTORY.seconds} s before its cutoff, {iso(cutoff)}, the last of them within "
            f"{FRESH.seconds} s of it. The store does not have them."
        )
    seconds = pd.date_range(
        end=cutoff, periods=int((cutoff - quotes.index[0]).total_seconds()) + 1, freq="s"
    )
    mids = ((quotes.bid_price + quotes.ask_price) / 2).reindex(seconds, method="ffill")
    p, volatility = volatility_baseline(mids, float(above), at - cutoff)
    baseline = away_from_certainty(p, settings.probability_floor)

    last = quotes.iloc[-1]
    path = mids.iloc[np.linspace(0, len(mids) - 1, PATH_POINTS).astype(int)]
    buys = data.trades.is_buy
    texts = {
        "Prices": f"The last bid is {last.bid_price:.12g} and the ask {last.ask_price:.12g}. "
        f"The mid ranged from {mids.min():.12g} to {mids.max():.12g}. Its path: "
        + "; ".join(f"{mid:.12g} at {time:%Y-%m-%d %H:%M:%S}" for time, mid in path.items()),
        "Order flow": f"In {len(data.trades)} trades since {iso(start)}, takers bought "
        f"{data.trades['size'][buys].sum():.6g} and sold {data.trades['size'][~buys].sum():.6g}. "
        f"At the cutoff {last.bid_size:.6g} rests at the bid and {last.ask_size:.6g} at the ask.",
        "Volatility baseline": f"The threshold is {log(float(above) / mids.iloc[-1]) * 1e4:+.2f} "
        f"basis points from the mid. Realized volatility, scaled to the "
        f"{(at - cutoff).total_seconds():.0f} s that remain, is {volatility * 1e4:.2f} basis "
        f"points. A random walk with no drift ends above it with probability {baseline:.3f}.",
    }
    sources = [
        Source(id=f"M{number}", title=f"{title} of {instrument}, from accepted data", text=text)
        for number, (title, text) in enumerate(texts.items(), 1)
    ]
    partitions = {status.partition.key: status.digest for status in data.partitions}
    return sources, MarketBasis(baseline=baseline, partitions=partitions)


def resolve(question: Question, store: Store) -> bool | None:
    """Whether the mid was above the price, or None until accepted data spans the moment."""
    instrument, above, at = _Terms.of(question)
    data = store.read(*instrument, at - FRESH, at + FRESH, skip_unaccepted=True)
    top = data.top
    before, after = top[top.time <= at], top[top.time > at]
    if before.empty or after.empty or _quotes(before.tail(1)).empty:
        return None
    last = before.iloc[-1]
    if any(last.time < status.partition.start <= after.time.iloc[0] for status in data.skipped):
        return None
    return (Decimal(str(last.bid_price)) + Decimal(str(last.ask_price))) / 2 > above


def _quotes(top: pd.DataFrame) -> pd.DataFrame:
    """The two-sided quotes that the replayed book vouches for: the last at each time."""
    known = top[top.in_known_range & (top.bid_price > 0) & (top.ask_price > 0)]
    return known.drop_duplicates("time", keep="last").set_index("time").sort_index()
