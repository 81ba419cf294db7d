"""A generated market, and the things that can go wrong in recording it."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from llm_qc.core.times import SECOND
from llm_qc.synthetic import containers
from llm_qc.synthetic.feeds import FEEDS
from llm_qc.synthetic.feeds.binance import Binance, BinanceCoinM
from llm_qc.synthetic.messages import (
    MICROSECOND,
    MILLISECOND,
    Depth,
    Disconnect,
    Message,
    Snapshot,
    Text,
    Ticker,
    Trade,
    Update,
)
from llm_qc.synthetic.recording import Recording
from llm_qc.synthetic.simulation import Shape


def generate(feed: str = "binance-usdm", **shape: Any) -> "Market":
    """A healthy market. `feed` is one of FEEDS; the keywords are the fields of Shape."""
    source = FEEDS[feed](Shape(**shape))
    opening, messages = source.record()
    updates = [message for message in messages if isinstance(message, Update)]
    market = Market(source, messages, [opening, *updates])
    if isinstance(source, Binance):
        bridge = updates[min(2, len(updates) - 1)]
        at = (bridge.time - opening.time) / SECOND
        return market.snapshot(at, lag=-1 if source.shape.seed % 2 else 2)
    answer = Text(opening.time, opening.received - 9 * MILLISECOND, source.acknowledgement())
    return replace(market, messages=[answer, opening, *messages])


class Market(Recording):
    """Methods return a new market. Their docstrings end with the right decision about it."""

    def write(
        self,
        folder: str | PathLike[str],
        container: str = "jsonl",
        *,
        compress: str | None = None,
        log: bool = False,
    ) -> list[Path]:
        return containers.write([self], folder, container, compress=compress, log=log)

    def between(self, first: float, last: float) -> Self:
        """Only what happened from one second until another; for splitting into files."""
        start, end = self.time(first), self.time(last)
        return replace(self, messages=[m for m in self.messages if start <= m.time < end])

    def snapshot(self, at: float, *, lag: int = 0, inside: bool = True) -> Self:
        """One more snapshot, which `update_at(at)` bridges. ACCEPT; it resyncs after a gap.

        On Binance it arrives `lag` updates late (or early), and its id lies `inside` that update's
        ids or else is the last id before them.
        """
        bridge = self.update_at(at)
        book = self._book_before(bridge.time)
        if not isinstance(self.feed, Binance):
            time, received = self.feed.stamp(max(book.time, bridge.time - MILLISECOND))
            return self.insert(replace(book, time=time, received=received + MICROSECOND))
        updates = self.updates
        follower = updates[min(max(0, updates.index(bridge) + lag), len(updates) - 1)]
        bids, asks = (side[: self.feed.shape.snapshot_levels] for side in (book.bids, book.asks))
        if isinstance(self.feed, BinanceCoinM):
            bids[0] = bids[0][0], self.feed.size(1)
        last = bridge.first if inside else book.last
        snapshot = Snapshot(bridge.time, follower.received - MICROSECOND, bids, asks, last, last)
        return self.edit(follower, snapshot, follower)

    def lose_snapshots(self) -> Self:
        """REPAIR_REQUIRED, unless the partition before leaves a verified book."""
        return self.without(self.select(Snapshot))

    def lose_updates(self, at: float, count: int = 1) -> Self:
        """QUARANTINE; on a feed without ids, only if a checksum notices."""
        changing = [update for update in self.select(Update, at) if update.bids or update.asks]
        return self.without(changing[:count])

    def lose_bridge(self) -> Self:
        """The first snapshot is older than the first update. QUARANTINE."""
        snapshot = self.select(Snapshot)[0]
        bridge = next(update for update in self.updates if update.last > snapshot.last)
        return self.without(update for update in self.updates if update.time <= bridge.time)

    def disconnect(self, at: float, seconds: float = 0.3) -> Self:
        """A reconnect, in the log and wherever the container marks one, losing nothing. ACCEPT."""
        return self.insert(Disconnect(*self.feed.stamp(self.time(at)), round(seconds * SECOND)))

    def outage(self, at: float, seconds: float = 2, *, resync: bool = True) -> Self:
        """The depth connection drops while trades go on; then a new snapshot. QUARANTINE."""
        window = self.between(at, at + seconds)
        market = self.without([*window.updates, *window.select(Ticker)]).disconnect(at, seconds)
        return market.snapshot(at + seconds) if resync else market

    def restart(self, at: float) -> Self:
        """Bybit's service restarts: a snapshot numbered 1, and ids go on from there. ACCEPT."""
        market = self.snapshot(at)
        bridge = self.update_at(at)
        return market._renumber(bridge.time - MILLISECOND, bridge.previous - 1)

    def lower_sequence(self, at: float) -> Self:
        """OKX maintenance lowers the sequence, in an update that still chains. ACCEPT."""
        original = self.update_at(at)
        market = self._renumber(original.time, original.previous - 3)
        lowered = market.update_at(at)
        return market.edit(lowered, replace(lowered, previous=original.previous))

    def _renumber(self, since: int, by: int) -> Self:
        def lower(message: Any) -> Any:
            if not isinstance(message, Depth) or message.time < since:
                return message
            ids = {name: getattr(message, name) - by for name in ("first", "last", "previous")}
            return replace(message, **ids)

        messages, truth = list(map(lower, self.messages)), list(map(lower, self.truth))
        return replace(self, messages=messages, truth=truth)

    def repeat(self, at: float, kind: type[Message] = Update) -> Self:
        """One message twice. ACCEPT."""
        message = self.select(kind, at)[0]
        return self.edit(message, message, replace(message, received=message.received + 1000))

    def swap(self, at: float, kind: type[Message] = Update) -> Self:
        """Two neighbours arrive in the wrong order. REPAIR_REQUIRED where ids show it."""
        one, other = self.select(kind, at)[:2]
        market = self.edit(one, replace(other, received=one.received))
        return market.edit(other, replace(one, received=other.received))

    def conflict(self, at: float) -> Self:
        """One update twice, with different sizes. QUARANTINE."""
        update = self.update_at(at)
        other = replace(self._resized(update), received=update.received + MICROSECOND)
        return self.edit(update, update, other)

    def alter(self, at: float) -> Self:
        """A wrong size near the top. QUARANTINE under a checksum; otherwise nothing reveals it."""
        update = self.update_at(at)
        return self.edit(update, self._resized(update))

    def _resized(self, update: Update) -> Update:
        price, _ = self._book_before(update.time + 1).bids[0]
        bids = dict(update.bids) | {price: self.feed.size(10**9 + 7)}
        return replace(update, bids=list(bids.items()))

    def cross(self, at: float, *, locked: bool = False) -> Self:
        """For one update a bid stands above the best ask, or on it. QUARANTINE."""
        update = self.update_at(at)
        following = next(other for other in self.updates if other.time > update.time)
        price, size = self._book_before(update.time + 1).asks[0 if locked else 1]
        withdrawn = {price: self.feed.size(0)} | dict(following.bids)
        bids = dict(update.bids) | {price: size}
        market = self.edit(update, replace(update, bids=list(bids.items())))
        return market.edit(following, replace(following, bids=list(withdrawn.items())))

    def spoil(self, at: float, *, price: str | None = None, size: str = "-1") -> Self:
        """One more level, spelled as given: try "NaN", "abc" or a price of "0". QUARANTINE."""
        update = self.update_at(at)
        level = self.feed.price(1) if price is None else price, size
        return self.edit(update, replace(update, bids=[*update.bids, level]))

    def wrong_ticker(self, at: float) -> Self:
        """A Binance ticker with an update's id and another best bid. QUARANTINE."""
        update = self.update_at(at)
        book = self._book_before(update.time + 1)
        market = self.without(ticker for ticker in self.select(Ticker) if ticker.id == update.last)
        ticker = Ticker(update.time, update.received, update.last, book.bids[1], book.asks[0])
        return market.edit(update, update, ticker)

    def lose_trades(self, at: float, count: int = 1) -> Self:
        """REPAIR_REQUIRED where trades are numbered."""
        return self.without(self.select(Trade, at)[:count])

    def silence_trades(self, at: float) -> Self:
        """Trades stop for good while depth goes on. REPAIR_REQUIRED, if for long."""
        return self.without(self.select(Trade, at))

    def empty_trade(self, at: float) -> Self:
        """An ordinary trade of zero size. REPAIR_REQUIRED."""
        trade = self.select(Trade, at)[0]
        return self.edit(trade, replace(trade, size=self.feed.size(0)))

    def off_book_trade(self, at: float, kind: str = "INSURANCE_FUND") -> Self:
        """A Binance futures trade of kind ADL or INSURANCE_FUND, or NA with zeros. ACCEPT."""
        trade = self.select(Trade, at)[0]
        price, size = ("0", "0") if kind == "NA" else (trade.price, trade.size)
        return self.edit(trade, replace(trade, kind=kind, price=price, size=size))

    def garble(self, at: float) -> Self:
        """One more line, which is half a message. REPAIR_REQUIRED."""
        update = self.update_at(at)
        return self.edit(update, self._half_of(update, ends_line=True), update)

    def tear(self) -> Self:
        """The last line stops half-way. REPAIR_REQUIRED."""
        last = self.messages[-1]
        return self.edit(last, self._half_of(last, ends_line=False))

    def _half_of(self, message: Message, ends_line: bool) -> Text:
        text = self.feed.wire(message)
        return Text(message.time, message.received, text[: len(text) // 2], ends_line)
