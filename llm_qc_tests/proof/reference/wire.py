"""Wire messages to plain records. Times are nanoseconds; numbers stay as they were spelled."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal

MILLISECOND = 10**6
SECOND = 10**9


@dataclass(frozen=True)
class Depth:
    time: int | None
    bids: tuple
    asks: tuple
    is_snapshot: bool = False
    first: int | None = None
    last: int | None = None
    previous: int | None = None
    checksum: int | None = None
    limit: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Trade:
    time: int
    id: int | str | None
    price: str
    size: str
    is_buy: bool
    is_off_book: bool = False


@dataclass(frozen=True)
class Ticker:
    time: int | None
    id: int
    bid: str
    ask: str


def from_seconds(text):
    return int(Decimal(text) * SECOND)


def from_iso(text):
    since = datetime.fromisoformat(text) - datetime(1970, 1, 1, tzinfo=UTC)
    return since // timedelta(microseconds=1) * 1000


def _levels(rows):
    return tuple((str(row[0]), str(row[1])) for row in rows)


def binance(message):
    data = message.get("data", message)
    kind, time = data.get("e"), data["E"] * MILLISECOND if "E" in data else None
    if "lastUpdateId" in data:
        sides = _levels(data["bids"]), _levels(data["asks"])
        yield data.get("symbol"), Depth(time, *sides, True, last=data["lastUpdateId"])
    elif kind == "depthUpdate":
        ids = data["U"], data["u"], data.get("pu")
        yield data["s"], Depth(time, _levels(data["b"]), _levels(data["a"]), False, *ids)
    elif kind in ("trade", "aggTrade"):
        is_off_book = data.get("X") in ("NA", "ADL", "INSURANCE_FUND")
        number = data["t" if kind == "trade" else "a"]
        time = data["T"] * MILLISECOND
        yield data["s"], Trade(time, number, data["p"], data["q"], not data["m"], is_off_book)
    elif kind == "bookTicker" or (kind is None and "B" in data):
        yield data["s"], Ticker(time, data["u"], data["b"], data["a"])


def bybit(message):
    topic, data = message.get("topic", ""), message.get("data")
    if topic.startswith("orderbook."):
        sides, is_snapshot = (_levels(data["b"]), _levels(data["a"])), message["type"] == "snapshot"
        time, number = message["ts"] * MILLISECOND, data["u"]
        yield data["s"], Depth(time, *sides, is_snapshot, number, number)
    elif topic.startswith("publicTrade."):
        for row in data:
            time = row["T"] * MILLISECOND
            yield row["s"], Trade(time, row["i"], row["p"], row["v"], row["S"] == "Buy")


def okx(message):
    for row in message.get("data", []):
        channel, symbol = message["arg"]["channel"], message["arg"]["instId"]
        time = int(row["ts"]) * MILLISECOND
        if channel == "books":
            sides = _levels(row["bids"]), _levels(row["asks"])
            proof = row.get("seqId"), row.get("prevSeqId"), row.get("checksum") or None
            yield symbol, Depth(time, *sides, message["action"] == "snapshot", None, *proof)
        elif channel == "trades":
            is_buy = row["side"] == "buy"
            yield symbol, Trade(time, int(row["tradeId"]), row["px"], row["sz"], is_buy)


def kraken_v1(message):
    _, *parts, channel, symbol = message
    if channel == "trade":
        for price, size, time, side, *_ in parts[0]:
            yield symbol, Trade(from_seconds(time), None, price, size, side == "b")
    elif channel.startswith("book-"):
        body = {name: value for part in parts for name, value in part.items()}
        bids, asks = (body.get(name, body.get(f"{name}s", [])) for name in "ba")
        time = max(from_seconds(row[2]) for row in bids + asks)
        checksum, limit = int(body["c"]) if "c" in body else None, int(channel[5:])
        sides = _levels(bids), _levels(asks)
        yield symbol, Depth(time, *sides, "as" in body, checksum=checksum, limit=limit)


def kraken_v2(message, limit):
    for row in message.get("data", []):
        time = from_iso(row["timestamp"])
        if message["channel"] == "trade":
            values = row["trade_id"], str(row["price"]), str(row["qty"]), row["side"] == "buy"
            yield row["symbol"], Trade(time, *values)
        elif message["channel"] == "book":
            sides = (_levels((v["price"], v["qty"]) for v in row[s]) for s in ("bids", "asks"))
            is_snapshot = message["type"] == "snapshot"
            depth = Depth(time, *sides, is_snapshot, checksum=row["checksum"], limit=limit)
            yield row["symbol"], depth
