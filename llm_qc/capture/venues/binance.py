"""Binance spot, USD-M and COIN-M: diff depth, trades, book tickers and REST snapshots."""

import re
from functools import lru_cache
from urllib.parse import parse_qs

import numpy as np

from llm_qc.capture.cells import Words
from llm_qc.capture.lines.harvest import Harvest, Owners, named
from llm_qc.capture.lines.messages import Keys, Messages
from llm_qc.capture.records import MISSING, OFF_BOOK, SELL, SNAPSHOT, Array, Stream
from llm_qc.capture.venues.venue import Dialect, Rule
from llm_qc.core.names import Instrument

SPOT, USDM, COINM = "binance-spot", "binance-usdm", "binance-coinm"
COIN_MARGINED = re.compile(r"USD_(PERP|\d{6})$")
# These look like the diff stream or a snapshot, but are another view of the book.
OTHER_DEPTH = re.compile(r"@(depth\d+|rpiDepth)(@|$)")

RULES = dict.fromkeys(
    (SPOT, USDM, COINM),
    Rule(
        "Binance sends no checksum. Ids prove that no event is missing, but an altered level shows "
        "only if it crosses the book or moves a best price that a ticker contradicts.",
        side_snapshots=True,
    ),
)


def market(symbol: str, futures: bool) -> str:
    return COINM if COIN_MARGINED.search(symbol) else USDM if futures else SPOT


def is_chained(first: Array, last: Array, previous: Array) -> Array:
    """Whether an event's ids make sense together."""
    return np.asarray((first >= 0) & (first <= last) & (previous < last))


def _owners(symbols: Words, futures: Array) -> Owners:
    instruments = [named(market(s, f), s) for s in symbols.texts for f in (False, True)]
    return Owners(2 * symbols.codes + futures, instruments)


def _read(messages: Messages, out: Harvest) -> None:
    out.claim(messages[messages.has("e") | messages.has("stream")])
    kind = messages.words("e")
    if depth := _of_the_whole_book(messages[kind.among("depthUpdate")]):
        _depth(depth, out)
    if trades := messages[kind.among("trade")]:
        _trades(trades, out, Stream.TRADES, "t")
    if aggregates := messages[kind.among("aggTrade")]:
        _trades(aggregates, out, Stream.AGGREGATES, "a")
    spot_ticker = kind.among("") & messages.has("u") & messages.has("B") & messages.has("A")
    if tickers := messages[spot_ticker | kind.among("bookTicker")]:
        owners = _owners(tickers.words("s"), tickers.has("e"))
        keys = ("b", "a", "B", "A")
        out.tickers(tickers, owners, keys, time=tickers.time("E"), last=tickers.integer("u"))
    if snapshots := _of_the_whole_book(messages[messages.has("lastUpdateId")]):
        _snapshots(snapshots, out)


def _of_the_whole_book(messages: Messages) -> Messages:
    return messages[~messages.words("stream").where(OTHER_DEPTH.search)] if messages else messages


def _depth(depth: Messages, out: Harvest) -> None:
    time, futures = depth.time("E"), depth.has("pu")
    first, last, previous = depth.integer("U"), depth.integer("u"), depth.integer("pu")
    chained = is_chained(first, last, previous) & (futures == (previous >= 0))
    complete = chained & (time != MISSING) & depth.has_both_sides
    owners = _owners(depth.words("s"), futures)
    out.events(depth, owners, complete, time=time, first=first, last=last, previous=previous)


def _trades(trades: Messages, out: Harvest, stream: Stream, id_key: str) -> None:
    symbols, ids, maker = trades.words("s"), trades.integer(id_key), trades.words("m")
    # Only spot sends "M". A collector that strips it is told apart by the depth beside it.
    books = {batch.instrument for batch in out.batches if batch.stream is Stream.DEPTH}
    only_spot = symbols.where(lambda s: (SPOT, s) in books and (USDM, s) not in books)
    futures = ~trades.has("M") & (trades.has("X") | ~only_spot)
    off_book = trades.words("X").among("NA", "ADL", "INSURANCE_FUND")
    out.trades(
        trades,
        _owners(symbols, futures),
        (ids >= 0) & maker.among("true", "false"),
        ("p", "q"),
        stream,
        off_book_if_empty=futures,
        time=trades.time("T", unless=(~trades.has("T"), "E")),
        first=ids,
        last=ids,
        flags=SELL * maker.among("true") | OFF_BOOK * off_book,
    )


def _snapshots(snapshots: Messages, out: Harvest) -> None:
    """A symbol may stay empty here, to be settled from the events around it."""
    time, last = snapshots.time("E"), snapshots.integer("lastUpdateId")
    urls = [snapshots.frames.urls.get(line, "") for line in snapshots.field("line").tolist()]
    words = (snapshots.words(key) for key in ("symbol", "s", "stream"))
    names = ([texts[code] for code in codes.tolist()] for codes, texts in words)
    instruments = list(map(_snapshot_owner, *names, urls, (time != MISSING).tolist()))
    owners = Owners(np.arange(len(snapshots)), instruments)
    complete = (last >= 0) & snapshots.has_both_sides
    out.events(snapshots, owners, complete, Stream.SNAPSHOTS, time=time, last=last, flags=SNAPSHOT)


@lru_cache(maxsize=1024)
def _snapshot_owner(
    symbol: str, short: str, stream: str, url: str, timed: bool
) -> Instrument | None:
    asked = parse_qs(url.partition("?")[2]).get("symbol", [""])[0]
    symbol = symbol or short or stream.partition("@")[0].upper() or asked
    venue = market(symbol, timed or "/fapi/" in url)
    return named(venue, symbol) if symbol else Instrument(venue, "")


_KEYS = "stream e E T s U u pu t p q m M X B A lastUpdateId symbol"
DIALECT = Dialect(Keys(_KEYS, bids="b bids", asks="a asks"), _read)
