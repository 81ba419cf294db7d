"""Bybit v5: `orderbook.N` and `publicTrade`."""

import re

from llm_qc.capture.lines.harvest import Harvest, Owners
from llm_qc.capture.lines.messages import Keys, Messages
from llm_qc.capture.records import MISSING, OFF_BOOK, SELL, SNAPSHOT
from llm_qc.capture.venues.venue import Dialect, Rule

VENUE = "bybit"
# Depth 1 is a best-quote feed with ids of its own.
BOOK = re.compile(r"orderbook\.(?!1\.)\d+\.")

RULES = {
    VENUE: Rule(
        "Bybit sends no checksum, and that its update id rises by one is observed, not promised. "
        "An altered level shows only if it crosses the book.",
        restart_id=1,
    )
}


def _read(messages: Messages, out: Harvest) -> None:
    out.claim(messages[messages.has("topic") | messages.has("ret_msg")])
    topic, whole = messages.root.words("topic"), messages.field("depth") == 0
    if book := messages[whole & topic.where(BOOK.match)]:
        time, ids, kind = book.time("ts"), book.integer("u"), book.words("type")
        out.events(
            book,
            Owners.of(VENUE, book.words("s")),
            (time != MISSING) & (ids >= 0) & kind.among("snapshot", "delta") & book.has_both_sides,
            time=time,
            first=ids,
            last=ids,
            flags=SNAPSHOT * kind.among("snapshot"),
        )
    if trades := messages[~whole & topic.where(lambda name: name.startswith("publicTrade."))]:
        side = trades.words("S")
        out.trades(
            trades,
            Owners.of(VENUE, trades.words("s")),
            side.among("Buy", "Sell"),
            ("p", "v"),
            time=trades.time("T"),
            first=trades.tag("i"),
            flags=SELL * side.among("Sell") | OFF_BOOK * trades.words("BT").among("true"),
        )


DIALECT = Dialect(Keys("topic ret_msg type ts s u T S p v i BT", bids="b", asks="a"), _read)
