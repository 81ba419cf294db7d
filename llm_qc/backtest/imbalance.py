"""A small, real strategy: follow the imbalance at the top of the book, crossing the spread."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel, Field

from llm_qc.capture.records import Array

if TYPE_CHECKING:
    import pandas as pd


class Strategy(BaseModel, frozen=True, extra="forbid"):
    threshold: float = Field(0.6, gt=0, lt=1)
    """Long above it, short below its negative: (bid size - ask size) / (bid size + ask size)."""
    decide_every_ms: int = Field(5000, gt=0)
    latency_ms: int = Field(50, gt=0)
    """An order meets the first book published at least this long after the decision."""
    notional: float = Field(1000, gt=0)
    """A position's worth at the first mid price, in the quote currency."""
    fee_bps: float = Field(2, ge=0)


@dataclass(frozen=True)
class Backtest:
    fills: "pd.DataFrame"
    """time, quantity (negative sells), price, fee"""
    equity: "pd.DataFrame"
    """time, before_fees, after_fees: marked to the mid price, after each book event"""

    @property
    def fees(self) -> float:
        return float(self.fills["fee"].sum())

    @property
    def pnl(self) -> float:
        """After fees, with the position closed at the last book."""
        return float(self.equity["after_fees"].iloc[-1]) if len(self.equity) else 0.0

    @property
    def max_drawdown(self) -> float:
        curve = np.append(0.0, self.equity["after_fees"])
        return float((np.maximum.accumulate(curve) - curve).max())


def run_backtest(top: "pd.DataFrame", strategy: Strategy) -> Backtest:
    """Trades on `MarketData.top`, starting and ending flat. Orders fill whole at the best price."""
    import pandas as pd

    # Outside the snapshot's range the rebuilt best price may be wrong, so it is never traded.
    top = top[top["in_known_range"] & (top["bid_size"] > 0) & (top["ask_size"] > 0)]
    bid, ask = top["bid_price"].to_numpy(), top["ask_price"].to_numpy()
    mid = (bid + ask) / 2

    position = _sides(top, strategy) * strategy.notional / mid[:1]
    quantity = np.diff(position, prepend=0.0)
    price = np.where(quantity > 0, ask, bid)
    fee = np.abs(quantity) * price * strategy.fee_bps / 10_000
    before_fees = position * mid - np.cumsum(quantity * price)

    time = top["time"].array
    orders = pd.DataFrame({"time": time, "quantity": quantity, "price": price, "fee": fee})
    curves = {"before_fees": before_fees, "after_fees": before_fees - np.cumsum(fee)}
    return Backtest(
        fills=orders[quantity != 0].reset_index(drop=True),
        equity=pd.DataFrame({"time": time, **curves}),
    )


def _sides(top: "pd.DataFrame", strategy: Strategy) -> Array:
    """The side held after each row: 1, -1 or 0."""
    # A venue's clock may step back; an order must still never meet an earlier book.
    ms = np.maximum.accumulate(top["time"].to_numpy("datetime64[ms]").astype("i8"))
    bids, asks = top["bid_size"].to_numpy(), top["ask_size"].to_numpy()
    imbalance = (bids - asks) / (bids + asks)

    first_of_period = np.diff(ms // strategy.decide_every_ms, prepend=-1) > 0
    decided = np.flatnonzero(first_of_period & (np.abs(imbalance) > strategy.threshold))
    filled = np.searchsorted(ms, ms[decided] + strategy.latency_ms)

    fills_so_far = np.searchsorted(filled, np.arange(len(top)), side="right")
    sides = np.append(0.0, np.sign(imbalance[decided]))[fills_so_far]
    sides[-1:] = 0
    return sides
