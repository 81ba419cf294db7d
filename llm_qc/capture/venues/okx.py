"""OKX v5: the incremental `books` channels and `trades`."""

import numpy as np

from llm_qc.capture.lines.harvest import Harvest, Owners
from llm_qc.capture.lines.messages import Keys, Messages
from llm_qc.capture.records import MISSING, NO_CHECKSUM, SELL, SNAPSHOT, Stream
from llm_qc.capture.venues.venue import Checksum, Dialect, Rule

VENUE = "okx"

RULES = {
    VENUE: Rule(
        "OKX's checksum, where it is sent, covers the best 25 levels a side, and its sequence ids, "
        "where they are sent, prove only that no message is missing. With checksums alone, a lost "
        "or altered deeper level shows only when it rises into those 25.",
        names_lost_ids=False,
        checksum=Checksum.OKX,
        replays_last_trade=True,
    )
}


def _read(messages: Messages, out: Harvest) -> None:
    messages = messages[messages.root.has("channel") & messages.root.has("instId")]
    out.claim(messages)
    messages = messages[messages.field("depth") == 2]
    channel = messages.root.words("channel")
    if book := messages[channel.among("books", "books-l2-tbt", "books50-l2-tbt")]:
        _book(book, out)
    for name, stream in (("trades", Stream.AGGREGATES), ("trades-all", Stream.TRADES)):
        if trades := messages[channel.among(name)]:
            _trades(trades, out, stream)


def _book(book: Messages, out: Harvest) -> None:
    time, action = book.time("ts"), book.root.words("action")
    last, previous = book.integer("seqId"), book.integer("prevSeqId")
    checksum, snapshot = book.integer("checksum", NO_CHECKSUM), action.among("snapshot")
    summed = (checksum != NO_CHECKSUM) & (checksum != 0)
    provable = np.where(book.has("seqId"), (last >= 0) & (snapshot | (previous >= 0)), summed)
    whole = (time != MISSING) & action.among("snapshot", "update") & book.has_both_sides
    out.events(
        book,
        Owners.of(VENUE, book.root.words("instId")),
        whole & provable & (book.has("checksum") == (checksum != NO_CHECKSUM)),
        time=time,
        last=last,
        previous=previous,
        checksum=np.where(summed, checksum % 2**32, NO_CHECKSUM),
        flags=SNAPSHOT * snapshot,
    )


def _trades(trades: Messages, out: Harvest, stream: Stream) -> None:
    last, side = trades.integer("tradeId"), trades.words("side")
    # One message stands for `count` fills, and carries the id of the last.
    count = np.maximum(trades.integer("count"), 1)
    out.trades(
        trades,
        Owners.of(VENUE, trades.root.words("instId")),
        (last >= count - 1) & side.among("buy", "sell"),
        ("px", "sz"),
        stream,
        time=trades.time("ts"),
        first=last - count + 1,
        last=last,
        flags=SELL * side.among("sell"),
    )


_KEYS = "channel instId action ts checksum seqId prevSeqId tradeId px sz side count"
DIALECT = Dialect(Keys(_KEYS, bids="bids", asks="asks"), _read)
