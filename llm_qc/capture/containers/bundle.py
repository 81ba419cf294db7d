"""A bundle's JSON documents: depth events, aggregate trades and snapshot metadata.

Only what the venue sent is read. Rebuilt best prices, bridges and gaps are the audit's to work out.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial

import msgspec
import numpy as np
from msgspec import Raw

from llm_qc.capture.containers.headings import instrument_named
from llm_qc.capture.files import RawFile
from llm_qc.capture.limits import MAX_LINE_BYTES
from llm_qc.capture.lines.blocks import Block
from llm_qc.capture.lines.harvest import Harvest, Owners
from llm_qc.capture.lines.messages import Keys, Messages
from llm_qc.capture.lines.reader import decode_blocks
from llm_qc.capture.records import MISSING, SELL, SNAPSHOT, Array, Batch, Mark, PassedOver, Stream
from llm_qc.capture.venues.binance import is_chained, market
from llm_qc.capture.venues.venue import Dialect
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument

_SIGNS = [
    (r'"events"\s*:\s*\[', r'"(?:first|final)_update_id"\s*:'),
    (r'"trades"\s*:\s*\[', r'"aggregate_trade_id"\s*:'),
    (r'"snapshot"\s*:\s*\{', r'"(?:last_update_id|best_bid|best_ask|bids|asks)"\s*:'),
    (r'"(?:events|trades)"\s*:\s*\[\s*\]', r'"symbol"\s*:'),
]
_JSON_LINES = re.compile(r"\}[ \t\r]*\n\s*\{")
_PREVIOUS = "previous_final_update_id"
_FUTURES = re.compile(rb'"previous_final_update_id"\s*:\s*"?\d')
_KEYS = Keys(
    f"event_time first_update_id final_update_id {_PREVIOUS} captured_at last_update_id "
    "trade_time aggregate_trade_id price quantity buyer_was_maker",
    bids="bids",
    asks="asks",
)
_MESSAGES_A_BLOCK = 2000
_ON_ONE_LINE = bytes.maketrans(b"\n", b" ")


class _Document(msgspec.Struct):
    symbol: str = ""
    venue: str = ""
    events: list[Raw] = []
    trades: list[Raw] = []
    snapshot: dict[str, Raw] | None = None


def matches(file: RawFile, head: bytes) -> bool:
    text = head.decode("utf-8-sig", errors="replace").lstrip()
    if not text.startswith("{") or _JSON_LINES.search(text):
        return False
    return any(all(re.search(sign, text) for sign in signs) for signs in _SIGNS)


def read(file: RawFile) -> Iterator[Batch | Mark | PassedOver]:
    """Each message is laid on a line of its own, for the scanner that reads all the others."""
    content = file.text(MAX_LINE_BYTES).encode()
    document = _parse(file, content)
    futures = any(_FUTURES.search(event) for event in document.events[:1])
    venue = document.venue or market(document.symbol.upper(), futures)
    if not (instrument := instrument_named(venue, document.symbol)):
        raise InputError(f'{file.url}: the document needs a "symbol", such as "BTCUSDT".')
    snapshots = [] if document.snapshot is None else [_with_sides(file, document.snapshot)]
    for key, messages, take in (
        ("last_update_id", snapshots, _snapshots),
        ("final_update_id", document.events, _events),
        ("aggregate_trade_id", document.trades, _trades),
    ):
        lines = _lines(content, key, len(messages))
        dialect = Dialect(_KEYS, partial(_read, instrument, take))
        for item in decode_blocks(file, _blocks(messages), [dialect]):
            if isinstance(item, Batch):
                item.rows["line"] = lines[item.rows["line"] - 1]
            yield item._replace(line=int(lines[item.line - 1])) if isinstance(item, Mark) else item
    if not (snapshots or document.events or document.trades):
        yield PassedOver(1)  # An interval without data, which is no error.


def _parse(file: RawFile, content: bytes) -> _Document:
    try:
        return msgspec.json.decode(content.translate(_ON_ONE_LINE), type=_Document)
    except msgspec.ValidationError as error:
        raise InputError(f"{file.url}: not a bundle's document ({error}).") from None
    except msgspec.DecodeError as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        line = 1 + content.count(b"\n", 0, int(byte[1]) if byte else None)
        raise InputError(f"{file.url}, line {line}: not JSON ({error}).") from None
    except RecursionError:
        raise InputError(f"{file.url}: the JSON is nested too deeply.") from None


def _with_sides(file: RawFile, snapshot: dict[str, Raw]) -> Raw:
    for side in ("bid", "ask"):
        if f"{side}s" not in snapshot and f"best_{side}" not in snapshot:
            raise InputError(f'{file.url}: the snapshot has neither "{side}s" nor "best_{side}".')
    best = {f"{side}s": [snapshot.get(f"best_{side}")] for side in ("bid", "ask")}
    return Raw(msgspec.json.encode({**best, **snapshot}))


def _lines(content: bytes, key: str, count: int) -> Array:
    """The line of each message's id; its position in the list where those do not pair up."""
    pieces = content.split(f'"{key}"'.encode())[:-1] if count else []
    if len(pieces) != count:
        return np.arange(1, count + 1)
    return np.asarray(1 + np.cumsum([piece.count(b"\n") for piece in pieces]))


def _blocks(messages: list[Raw]) -> Iterator[Block]:
    for start in range(0, len(messages), _MESSAGES_A_BLOCK):
        some = messages[start : start + _MESSAGES_A_BLOCK]
        ends = np.cumsum([len(message) + 1 for message in some], dtype="i4") - 1
        yield Block(np.frombuffer(bytearray(b"\n").join([*some, b""]), "u1"), ends, start + 1)


def _read(
    instrument: Instrument,
    take: Callable[[Messages, Owners, Harvest], None],
    messages: Messages,
    out: Harvest,
) -> None:
    whole = messages[messages.field("depth") == 0]
    take(whole, Owners(np.zeros(len(whole), "i8"), [instrument]), out)


def _events(events: Messages, owners: Owners, out: Harvest) -> None:
    time, previous = events.time("event_time"), events.integer(_PREVIOUS)
    first, last = events.integer("first_update_id"), events.integer("final_update_id")
    complete = is_chained(first, last, previous) & (time != MISSING) & events.has_both_sides
    out.events(events, owners, complete, time=time, first=first, last=last, previous=previous)


def _snapshots(snapshots: Messages, owners: Owners, out: Harvest) -> None:
    time, last = snapshots.time("captured_at"), snapshots.integer("last_update_id")
    complete = (last >= 0) & snapshots.has_both_sides
    out.events(snapshots, owners, complete, Stream.SNAPSHOTS, time=time, last=last, flags=SNAPSHOT)


def _trades(trades: Messages, owners: Owners, out: Harvest) -> None:
    ids, maker = trades.integer("aggregate_trade_id"), trades.words("buyer_was_maker")
    out.trades(
        trades,
        owners,
        (ids >= 0) & maker.among("true", "false"),
        ("price", "quantity"),
        Stream.AGGREGATES,
        time=trades.time("event_time", unless=(trades.has("trade_time"), "trade_time")),
        first=ids,
        last=ids,
        flags=SELL * maker.among("true"),
    )
