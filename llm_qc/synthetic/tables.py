"""Layouts that keep fields in place of wire messages: CSV files and the bundle."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from llm_qc.core.times import from_ns, iso
from llm_qc.synthetic.feeds.binance import Binance
from llm_qc.synthetic.layouts import Pieces, file_stem
from llm_qc.synthetic.messages import MICROSECOND, MILLISECOND, Depth, Snapshot, Trade
from llm_qc.synthetic.recording import Recording

POLICY = """\
# Data-quality policy (synthetic example)

- Accept an interval only when its snapshot bridges to the stream and no update id is missing.
- Quarantine it when ids are proven lost, or when the collector reconnected during trading and no
  bridge was verified afterwards.
- Ask for a repair when the evidence is incomplete but could be completed.
- Every refusal names the range, the file that proves it and the remedy.
"""


def _in_book_order(market: Recording) -> Iterator[Depth]:
    """As a normalising vendor has them: each snapshot, then the updates that follow it."""
    depth = market.select(Depth)
    if not isinstance(market.feed, Binance):
        yield from depth
        return
    depth.sort(key=lambda message: (message.last, isinstance(message, Snapshot)))
    has_book = not market.select(Snapshot)
    for message in depth:
        if isinstance(message, Snapshot):
            has_book = True
            yield replace(message, received=market.feed.stamp(message.time)[1] - MICROSECOND)
        elif has_book:
            yield message


def tardis_csv(markets: Sequence[Recording]) -> Pieces:
    for market in markets:
        feed = market.feed
        name = f"{feed.tardis_name}_{{}}_{market.start.date()}_{file_stem(feed)}.csv"
        book, trades = name.format("incremental_book_L2"), name.format("trades")
        header, names = (
            "exchange,symbol,timestamp,local_timestamp",
            f"{feed.tardis_name},{feed.symbol}",
        )
        yield book, f"{header},is_snapshot,side,price,amount\n"
        for message in _in_book_order(market):
            head = f"{names},{message.time // MICROSECOND},{message.received // MICROSECOND}"
            head += ",true" if isinstance(message, Snapshot) else ",false"
            for side, levels in (("bid", message.bids), ("ask", message.asks)):
                yield book, "".join(f"{head},{side},{price},{size}\n" for price, size in levels)
        yield trades, f"{header},id,side,price,amount\n"
        for trade in market.trades:
            head = f"{names},{trade.time // MICROSECOND},{trade.received // MICROSECOND}"
            side = "buy" if trade.is_buy else "sell"
            yield trades, f"{head},{trade.id},{side},{trade.price},{trade.size}\n"


def binance_archive(markets: Sequence[Recording]) -> Pieces:
    for market in markets:
        feed = market.feed
        assert isinstance(feed, Binance)
        kind = "aggTrades" if feed.shape.aggregate else "trades"
        days = set()
        for trade in market.trades:
            day = from_ns(trade.time).date()
            name = f"{feed.symbol}-{kind}-{day}.csv"
            if feed.is_futures and day not in days:
                days.add(day)
                yield name, _archive_header(feed)
            yield name, _archive_row(feed, trade, in_microseconds=day.year >= 2025)


def _archive_header(feed: Binance) -> str:
    if feed.shape.aggregate:
        columns = "agg_trade_id,price,quantity,first_trade_id,last_trade_id,transact_time"
    else:
        columns = f"id,price,qty,{'base' if feed.venue == 'binance-coinm' else 'quote'}_qty,time"
    return f"{columns},is_buyer_maker\n"


def _archive_row(feed: Binance, trade: Trade, in_microseconds: bool) -> str:
    if feed.shape.aggregate:
        middle = ",".join(map(str, feed.aggregated_ids(trade)))
    else:
        middle = f"{Decimal(trade.price) * Decimal(trade.size):.8f}"
    head = f"{trade.id},{trade.price},{trade.size},{middle}"
    if feed.is_futures:
        return f"{head},{trade.time // MILLISECOND},{str(not trade.is_buy).lower()}\n"
    unit = MICROSECOND if in_microseconds else MILLISECOND
    return f"{head},{trade.time // unit},{not trade.is_buy},True\n"


def bundle(markets: Sequence[Recording]) -> Pieces:
    """Keeps no tickers or receive times, and only the best level of the last snapshot."""
    (market,) = markets

    def document(**content: object) -> str:
        label = {"classification": "SYNTHETIC"}
        return json.dumps({"fixture": label, "symbol": market.symbol, **content}, indent=1) + "\n"

    events = [
        {
            "event_time": iso(from_ns(update.time)),
            "first_update_id": update.first,
            "final_update_id": update.last,
            "bids": update.bids,
            "asks": update.asks,
        }
        for update in market.updates
    ]
    interval = {"start": iso(market.start), "end": iso(market.end)}
    yield "depth-updates.json", document(capture_interval=interval, events=events)
    trades = [
        {
            "aggregate_trade_id": trade.id,
            "event_time": iso(from_ns(trade.time)),
            "price": trade.price,
            "quantity": trade.size,
            "buyer_was_maker": not trade.is_buy,
        }
        for trade in market.trades
    ]
    yield "aggregate-trades.json", document(trades=trades)
    for snapshot in market.select(Snapshot)[-1:]:
        metadata = {
            "captured_at": iso(from_ns(snapshot.time)),
            "last_update_id": snapshot.last,
            "best_bid": snapshot.bids[0],
            "best_ask": snapshot.asks[0],
        }
        yield "snapshot.json", document(snapshot=metadata)
    yield "data-quality-policy.md", POLICY
