"""Evidence, a baseline and an outcome for a market question, all read through the gate."""

from __future__ import annotations

from datetime import datetime, timedelta
from decimal import Decimal
from hashlib import sha256
from itertools import dropwhile
from math import log, sqrt
from statistics import NormalDist
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel

from llm_qc.core.errors import InputError, NotAccepted
from llm_qc.core.names import Instrument, Partition
from llm_qc.core.times import Interval, iso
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
    window: Interval
    prices: str
    """A digest of the prices that were read."""
    partitions: dict[str, str | None]
    """The digest of each partition's verdict, by key."""

    def confirm(self, store: Store) -> None:
        """Raises NotAccepted unless the gate still serves the prices that were read."""
        statuses = [store.status(Partition.from_key(key)) for key in self.partitions]
        if all(s.accepted and s.digest == self.partitions[s.partition.key] for s in statuses):
            return
        # A new verdict may mean no more than a new policy, or a late log.
        data = store.read(*statuses[0].partition.instrument, self.window.start, self.window.end)
        if _digest(_quotes(data.top)) != self.prices:
            reason = "Its prices have changed since the question's evidence was read."
            raise NotAccepted(dict.fromkeys(self.partitions, reason))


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
    start = _window_start(
        store, instrument, cutoff - timedelta(minutes=settings.lookback_minutes), cutoff
    )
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

    texts = {
        "Prices": _prices(quotes, mids),
        "Order flow": _order_flow(quotes, data.trades),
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
    return sources, MarketBasis(
        baseline=baseline,
        window=Interval(start=start, end=cutoff),
        prices=_digest(quotes),
        partitions=partitions,
    )


def resolve(question: Question, store: Store) -> bool | None:
    """Whether the mid was above the price, or None if accepted data does not settle it."""
    instrument, above, at = _Terms.of(question)
    data = store.read(*instrument, at - FRESH, at + FRESH, skip_unaccepted=True)
    top = data.top
    before, after = top[top.time <= at], top[top.time > at]
    if before.empty or after.empty or _quotes(before.tail(1)).empty:
        return None
    last = before.iloc[-1]
    if any(last.time < status.partition.start <= after.time.iloc[0] for status in data.skipped):
        return None
    bid, ask = Decimal(str(last.bid_price)), Decimal(str(last.ask_price))
    # Beyond the snapshot's range unseen levels may lie inside the spread, but so does the mid.
    if not last.in_known_range and bid < above < ask:
        return None
    return (bid + ask) / 2 > above


def _window_start(
    store: Store, instrument: Instrument, wanted: datetime, cutoff: datetime
) -> datetime:
    """The recording may be younger than the look-back. Once it has begun, every hole blocks."""
    statuses = store.statuses(wanted - store.length, cutoff, instrument)
    held = list(dropwhile(lambda status: status.state == "NO_DATA", statuses))
    # The interval in which it began is incomplete, which is no fault of the data that follows.
    if 1 < len(held) < len(statuses) and held[0].state == "REPAIR_REQUIRED":
        held = held if held[0].accepted else held[1:]
    return max(wanted, held[0].partition.start) if held else cutoff - FRESH


def _prices(quotes: pd.DataFrame, mids: pd.Series) -> str:
    last = quotes.iloc[-1]
    path = mids.iloc[np.linspace(0, len(mids) - 1, PATH_POINTS).astype(int)]
    return (
        f"The last bid is {last.bid_price:.12g} and the ask {last.ask_price:.12g}. "
        f"The mid ranged from {mids.min():.12g} to {mids.max():.12g}. Its path, in UTC: "
        + "; ".join(f"{mid:.12g} at {time:%Y-%m-%d %H:%M:%S}" for time, mid in path.items())
    )


def _order_flow(quotes: pd.DataFrame, trades: pd.DataFrame) -> str:
    last = quotes.iloc[-1]
    bought, sold = (trades["size"][trades.is_buy == side].sum() for side in (True, False))
    return (
        f"In {len(trades)} recorded trades over that path, takers bought {bought:.6g} and sold "
        f"{sold:.6g}. Now {last.bid_size:.6g} rests at the bid and {last.ask_size:.6g} at the ask."
    )


def _quotes(top: pd.DataFrame) -> pd.DataFrame:
    """The last two-sided quote at each time."""
    both = top[(top.bid_price > 0) & (top.ask_price > 0)]
    return both.drop_duplicates("time", keep="last").set_index("time").sort_index()


def _digest(quotes: pd.DataFrame) -> str:
    prices = quotes[["bid_price", "ask_price"]].to_numpy("<f8")
    return sha256(prices.tobytes()).hexdigest()[:24]
