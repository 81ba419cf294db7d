"""How collectors lay messages out. Each layout yields (file name, text) in order of writing."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from llm_qc.core.times import from_ns
from llm_qc.synthetic.feeds.base import Feed, epoch_seconds, rfc3339
from llm_qc.synthetic.feeds.binance import Binance
from llm_qc.synthetic.messages import Disconnect, Message, Snapshot, Text
from llm_qc.synthetic.recording import Recording

Pieces: TypeAlias = Iterator[tuple[str, str]]
Layout: TypeAlias = Callable[[Sequence[Recording]], Pieces]


def file_stem(feed: Feed) -> str:
    return feed.symbol.replace("/", "-")


def _merged(markets: Sequence[Recording]) -> Iterator[tuple[Feed, Message]]:
    streams = [[(market.feed, message) for message in market.messages] for market in markets]
    return heapq.merge(*streams, key=lambda pair: pair[1].received)


def _sent(markets: Sequence[Recording]) -> Iterator[tuple[Feed, Message]]:
    for market in markets:
        for message in market.messages:
            if not isinstance(message, Disconnect):
                yield market.feed, message


def _line(text: str, message: Message) -> str:
    return text if isinstance(message, Text) and not message.ends_line else text + "\n"


def hftbacktest(markets: Sequence[Recording]) -> Pieces:
    for feed, message in _sent(markets):
        name = f"{file_stem(feed).lower()}_{from_ns(message.received).date()}".replace("-", "")
        yield name, _line(f"{message.received} {feed.wire(message)}", message)


def jsonl(markets: Sequence[Recording]) -> Pieces:
    for feed, message in _sent(markets):
        yield f"{file_stem(feed)}.jsonl", _line(feed.wire(message), message)


def jsonl_bare(markets: Sequence[Recording]) -> Pieces:
    for feed, message in _sent(markets):
        assert isinstance(feed, Binance)
        text = message.text if isinstance(message, Text) else feed.payload(message)
        yield f"{file_stem(feed)}.jsonl", _line(text, message)


def jsonl_snapshot_beside(markets: Sequence[Recording]) -> Pieces:
    for feed, message in _sent(markets):
        ending = f"-snapshot-{message.last}.json" if isinstance(message, Snapshot) else ".jsonl"
        yield file_stem(feed) + ending, _line(feed.wire(message), message)


def cryptofeed(markets: Sequence[Recording]) -> Pieces:
    connected = set()
    for feed, message in _merged(markets):
        socket, time = f"{feed.cryptofeed_name}.ws.1.0", epoch_seconds(message.received)
        if socket not in connected:
            connected.add(socket)
            yield socket, f"{feed.url} <-> {time}\n"
        if isinstance(message, Disconnect):
            yield socket, f"{feed.url} <-> {epoch_seconds(message.received + message.lasted)}\n"
        elif isinstance(message, Snapshot) and isinstance(feed, Binance):
            request = f"{feed.rest_url}?symbol={feed.symbol}&limit={feed.shape.snapshot_levels}"
            yield f"{feed.cryptofeed_name}.http.0.0", f"{request} -> {time}: {feed.wire(message)}\n"
        else:
            yield socket, _line(f"{time}: {feed.wire(message)}", message)


def tardis_raw(markets: Sequence[Recording]) -> Pieces:
    for feed, message in _merged(markets):
        name = f"{feed.tardis_name}.ndjson"
        if isinstance(message, Disconnect):
            yield name, "\n"
            continue
        text = feed.wire(message)
        if isinstance(message, Snapshot) and isinstance(feed, Binance):
            text = f'{{"stream":"{feed.stream(message)}","generated":true,"data":{text}}}'
        yield name, _line(f"{rfc3339(message.received)[:-1]}0Z {text}", message)


def collector_log(markets: Sequence[Recording]) -> Pieces:
    """On the collector's own clock, like the receive times."""

    def entries(market: Recording) -> Iterator[tuple[int, str]]:
        symbol = market.symbol
        yield market.messages[0].received, f"INFO  {symbol} subscribed to depth and trades"
        for message in market.messages:
            if isinstance(message, Disconnect):
                yield message.received, f"WARN  {symbol} depth websocket disconnected code=1006"
                back = message.received + message.lasted
                yield back, f"INFO  {symbol} depth websocket reconnected"
            elif isinstance(message, Snapshot):
                yield message.received, f"INFO  {symbol} snapshot received"
        yield market.messages[-1].received, f"INFO  {symbol} flushed {len(market.messages)} lines"

    for time, text in sorted(entry for market in markets for entry in entries(market)):
        yield "collector.log", f"{rfc3339(time)[:-4]}Z {text}\n"
