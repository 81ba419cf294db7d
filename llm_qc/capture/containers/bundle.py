"""A bundle's JSON documents: depth events, aggregate trades and snapshot metadata.

Only what the venue sent is read. Rebuilt best prices, bridges and gaps are the audit's to work out.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from llm_qc.capture.columns import strings
from llm_qc.capture.containers.assembly import Piece, assemble
from llm_qc.capture.containers.grid import ArrowGrid
from llm_qc.capture.containers.headings import instrument_named
from llm_qc.capture.containers.schema import Table
from llm_qc.capture.files import RawFile
from llm_qc.capture.limits import MAX_LINE_BYTES
from llm_qc.capture.records import Batch, Mark, PassedOver, Stream
from llm_qc.capture.venues.binance import market
from llm_qc.core.errors import InputError

_SIGNS = [
    (r'"events"\s*:\s*\[', r'"(?:first|final)_update_id"\s*:'),
    (r'"trades"\s*:\s*\[', r'"aggregate_trade_id"\s*:'),
    (r'"snapshot"\s*:\s*\{', r'"(?:last_update_id|best_bid|best_ask|bids|asks)"\s*:'),
    (r'"(?:events|trades)"\s*:\s*\[\s*\]', r'"symbol"\s*:'),
]
_JSON_LINES = re.compile(r"\}[ \t\r]*\n\s*\{")
_PREVIOUS = ("previous_final_update_id", "previous_update_id", "pu")
_ABSENT = "(absent)"

Row = dict[str, str]


def matches(file: RawFile, head: bytes) -> bool:
    text = head.decode("utf-8-sig", errors="replace").lstrip()
    if not text.startswith("{") or _JSON_LINES.search(text):
        return False
    return any(all(re.search(sign, text) for sign in signs) for signs in _SIGNS)


def read(file: RawFile) -> Iterator[Batch | Mark | PassedOver]:
    text, document = _load(file)
    events, trades = (_objects(document.get(key, [])) for key in ("events", "trades"))
    snapshots = _objects([document["snapshot"]] if "snapshot" in document else [])
    symbol = _text(document.get("symbol", ""))
    futures = any(event.get(key) for event in events for key in _PREVIOUS)
    venue = _text(document.get("venue") or market(symbol.upper(), futures))
    if not (instrument := instrument_named(venue, symbol)):
        raise InputError(f'{file.url}: the document needs a "symbol", such as "BTCUSDT".')
    table = Table(file, instrument, Stream.AGGREGATES)
    pieces = []
    for key, messages in (
        ("last_update_id", [_snapshot(file, snapshot) for snapshot in snapshots]),
        ("final_update_id", [_event(event) for event in events]),
        ("aggregate_trade_id", [[_trade(trade)] for trade in trades]),
    ):
        if messages:
            pieces.append(_piece(table, messages, _lines(text, key, len(messages))))
    return assemble(file, pieces)


def _load(file: RawFile) -> tuple[str, dict[str, Any]]:
    with file.open() as stream:
        content = stream.read(MAX_LINE_BYTES + 1)
    if len(content) > MAX_LINE_BYTES:
        raise InputError(f"{file.url}: a JSON document is longer than {MAX_LINE_BYTES >> 20} MiB.")
    text = content.decode("utf-8-sig", errors="replace")
    try:
        # Numbers stay as they were written, to be read exactly.
        return text, json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise InputError(f"{file.url}, line {error.lineno}: not JSON ({error.msg}).") from None
    except RecursionError:
        raise InputError(f"{file.url}: the JSON is nested too deeply.") from None


def _objects(items: Any) -> list[dict[str, Any]]:
    """Whatever is not an object stays, as an empty one, to be reported as unreadable."""
    return [i if isinstance(i, dict) else {} for i in (items if isinstance(items, list) else [{}])]


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value)
    return value.encode(errors="replace").decode() if isinstance(value, str) else _ABSENT


def _lines(text: str, key: str, count: int) -> list[int]:
    """The line of each message's id; its position in the list where those do not pair up."""
    pieces = text.split(f'"{key}"')[:-1]
    lines = 1 + np.cumsum([piece.count("\n") for piece in pieces])
    return lines.tolist() if len(lines) == count else list(range(1, count + 1))


def _piece(table: Table, messages: list[list[Row]], lines: list[int]) -> Piece:
    rows = [row | {"message": str(n)} for n, message in enumerate(messages) for row in message]
    columns = {name: strings([row[name] for row in rows]) for name in rows[0]}
    return table.decode(ArrowGrid(columns, np.repeat(lines, [len(one) for one in messages])))


def _with_levels(head: Row, bids: Any, asks: Any) -> list[Row]:
    rows = [head | {"side": "", "price": "", "size": ""}]
    for side, levels in (("bid", bids), ("ask", asks)):
        for level in levels if isinstance(levels, list) else [None]:
            price, size, *_ = [*level, None, None] if isinstance(level, list) else [None, None]
            rows.append(head | {"side": side, "price": _text(price), "size": _text(size)})
    return rows


def _event(event: dict[str, Any]) -> list[Row]:
    head = {
        "time": _text(event.get("event_time")),
        "first_update_id": _text(event.get("first_update_id") or None),
        "update_id": _text(event.get("final_update_id") or None),
        "previous_update_id": next((_text(event[key]) for key in _PREVIOUS if event.get(key)), ""),
    }
    return _with_levels(head, event.get("bids"), event.get("asks"))


def _snapshot(file: RawFile, snapshot: dict[str, Any]) -> list[Row]:
    head = {
        "time": _text(snapshot.get("captured_at")),
        "update_id": _text(snapshot.get("last_update_id") or None),
        "is_snapshot": "true",
    }
    for side in ("bid", "ask"):
        if f"{side}s" not in snapshot and f"best_{side}" not in snapshot:
            raise InputError(f'{file.url}: the snapshot has neither "{side}s" nor "best_{side}".')
    bids, asks = (snapshot.get(f"{s}s", [snapshot.get(f"best_{s}")]) for s in ("bid", "ask"))
    return _with_levels(head, bids, asks)


def _trade(trade: dict[str, Any]) -> Row:
    return {
        "time": _text(trade.get("trade_time", trade.get("event_time"))),
        "trade_id": _text(trade.get("aggregate_trade_id")),
        "price": _text(trade.get("price")),
        "size": _text(trade.get("quantity")),
        "is_buyer_maker": _text(trade.get("buyer_was_maker")),
    }
