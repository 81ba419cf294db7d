"""Kraken v1 and v2: `book` and `trade`. Neither has update ids; checksums are the proof."""

import numpy as np

from llm_qc.capture.lines.harvest import Harvest, Owners
from llm_qc.capture.lines.messages import Keys, Messages
from llm_qc.capture.records import MISSING, NO_CHECKSUM, SELL, SNAPSHOT, Array
from llm_qc.capture.venues.venue import Checksum, Dialect, Rule

VENUE = "kraken"

RULES = {
    VENUE: Rule(
        "Kraken sends no update ids, and its checksum covers the best 10 levels a side. A lost or "
        "altered message shows only if it changes those 10 before it is overwritten.",
        names_lost_ids=False,
        checksum=Checksum.KRAKEN,
        depths=(10, 25, 100, 500, 1000),
    )
}


def _state_limits(out: Harvest, owners: Owners, depths: Array) -> None:
    for code, depth in set(zip(owners.codes.tolist(), depths.tolist(), strict=True)):
        if (instrument := owners.instruments[code]) and depth > 0:
            out.depth_limits[instrument] = depth


def _read_v1(messages: Messages, out: Harvest) -> None:
    """`[id, payload, name, pair]`; a book message may have a second payload before its name."""
    out.claim(messages[messages.has("event") & ~messages.has("channel")])
    whole = messages[(messages.field("depth") == 0) & messages.has("0") & messages.has("3")]
    out.claim(whole)
    double = whole.has("4")
    names = whole.words("2", unless=(double, "3"))
    is_book = names.where(lambda name: name.startswith("book-") and name[5:9].isdecimal())
    if book := whole[is_book]:
        owners = Owners.of(VENUE, book.words("3", unless=(double[is_book], "4")))
        depths = [int(n[5:9]) if n[5:9].isdecimal() else 0 for n in names.texts]
        _state_limits(out, owners, np.array(depths)[names.codes[is_book]])
        _v1_book(book, owners, double[is_book], out)
    fills = messages[messages.field("depth") == 2]
    if trades := fills[fills.root.words("2").among("trade")]:
        side = trades.words("3")
        out.trades(
            trades,
            Owners.of(VENUE, trades.root.words("3")),
            side.among("b", "s"),
            ("0", "1"),
            time=trades.time("2"),
            first=trades.rows - trades.root.rows,
            flags=SELL * side.among("s"),
        )


def _v1_book(book: Messages, owners: Owners, double: Array, out: Harvest) -> None:
    first, second = book.following(1), book.following(1 + double)
    checksum = second.integer("c", NO_CHECKSUM)
    snapshot = first.has("as") | first.has("bs")
    out.events(
        first,
        owners,
        first.has_levels & second.has_levels & (snapshot | (checksum >= 0)),
        time=np.maximum(first.field("level_time"), second.field("level_time")),
        checksum=checksum,
        levels=first.field("levels") + double * second.field("levels"),
        flags=SNAPSHOT * snapshot | second.invalid,
    )


def _read_v2(messages: Messages, out: Harvest) -> None:
    messages = messages[messages.root.has("channel") & ~messages.root.has("instId")]
    out.claim(messages)
    channel, kind = messages.root.words("channel"), messages.root.words("type")
    if acks := messages[channel.among("book") & messages.has("depth") & messages.has("symbol")]:
        _state_limits(out, Owners.of(VENUE, acks.words("symbol")), acks.integer("depth"))
    entry = (messages.field("depth") == 2) & messages.root.has("type")
    if book := messages[entry & channel.among("book")]:
        time, checksum = book.time("timestamp"), book.integer("checksum", NO_CHECKSUM)
        action = book.root.words("type")
        snapshot = action.among("snapshot")
        timed = snapshot | (action.among("update") & (time != MISSING))
        out.events(
            book,
            Owners.of(VENUE, book.words("symbol")),
            timed & (checksum >= 0) & book.has_levels,
            time=time,
            checksum=checksum,
            flags=SNAPSHOT * snapshot,
        )
    # A trade "snapshot" repeats trades from before the subscription.
    if trades := messages[entry & channel.among("trade") & kind.among("update")]:
        ids, side = trades.integer("trade_id"), trades.words("side")
        out.trades(
            trades,
            Owners.of(VENUE, trades.words("symbol")),
            (ids >= 0) & side.among("buy", "sell"),
            ("price", "qty"),
            time=trades.time("timestamp"),
            first=ids,
            last=ids,
            flags=SELL * side.among("sell"),
        )


V1 = Dialect(
    Keys("event channel c 0 1 2 3 4", bids="b bs", asks="a as", timed_levels=True), _read_v1
)
_V2_KEYS = "channel instId type symbol depth timestamp checksum trade_id side price qty"
V2 = Dialect(Keys(_V2_KEYS, bids="bids", asks="asks"), _read_v2)
