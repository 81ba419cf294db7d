"""Bybit, OKX and Kraken: a book of limited depth, whose snapshot comes in the same stream."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest
from random import Random
from typing import ClassVar
from uuid import UUID

from llm_qc.core.times import SECOND, to_ns
from llm_qc.synthetic.feeds.base import Feed, decimal, epoch_seconds, pairs, rfc3339
from llm_qc.synthetic.messages import MILLISECOND, Depth, Level, Message, Snapshot, Trade, Update
from llm_qc.synthetic.simulation import Side, Simulation, Step


class InBand(Feed):
    deletes_what_falls_out: ClassVar[bool] = True
    largest_id_step: ClassVar[int] = 1

    def open(self, simulation: Simulation, opening: Snapshot) -> Snapshot:
        self._id = 20_000_000
        self._bids = self.best_first(simulation.bids, is_bid=True)
        self._asks = self.best_first(simulation.asks, is_bid=False)
        return replace(opening, first=self._id, last=self._id, checksum=self._checksum())

    def publish(self, simulation: Simulation, step: Step, random: Random) -> Iterator[Message]:
        bids = self.best_first(simulation.bids, is_bid=True)
        asks = self.best_first(simulation.asks, is_bid=False)
        bid_changes = self._difference(self._bids, bids, simulation.bids)
        ask_changes = self._difference(self._asks, asks, simulation.asks)
        self._bids, self._asks = bids, asks
        if bid_changes or ask_changes:
            previous = self._id
            self._id += random.randint(1, self.largest_id_step)
            ids = self._id, self._id, previous
            yield Update(*self.stamp(step.time), bid_changes, ask_changes, *ids, self._checksum())

    def _difference(self, old: Side, new: Side, whole: Side) -> list[Level]:
        kept = new if self.deletes_what_falls_out else whole
        deleted = [(tick, 0) for tick in old if tick not in kept]
        return self.levels([(t, lots) for t, lots in new.items() if old.get(t) != lots] + deleted)

    def _top(self, count: int) -> tuple[list[Level], list[Level]]:
        bids, asks = (self.levels(islice(s.items(), count)) for s in (self._bids, self._asks))
        return bids, asks

    def _checksum(self) -> int:
        return 0


class Bybit(InBand):
    venue = "bybit"
    symbol_pattern = "{}USDT"
    url = "wss://stream.bybit.com/v5/public/linear"
    cryptofeed_name = "BYBIT"
    tardis_name = "bybit"
    subscribed_depth = 200

    def _size(self, lots: int) -> str:
        return super()._size(lots) if lots else "0"

    def acknowledgement(self) -> str:
        return '{"success":true,"ret_msg":"","conn_id":"synthetic","req_id":"","op":"subscribe"}'

    def _wire(self, message: Message) -> str:
        time, symbol = message.time // MILLISECOND, f'"s":"{self.symbol}"'
        if isinstance(message, Trade):
            trade = (
                f'"T":{time},{symbol},"S":"{"Buy" if message.is_buy else "Sell"}",'
                f'"v":"{message.size}","p":"{message.price}","L":"ZeroPlusTick",'
                f'"i":"{UUID(int=message.id**7 % 2**128, version=5)}","BT":false'
            )
            head = f'"topic":"publicTrade.{self.symbol}","type":"snapshot","ts":{time}'
            return f'{{{head},"data":[{{{trade}}}]}}'
        assert isinstance(message, Depth)
        kind = "snapshot" if isinstance(message, Snapshot) else "delta"
        head = f'"topic":"orderbook.{self.subscribed_depth}.{self.symbol}","type":"{kind}"'
        sides = f'"b":{pairs(message.bids)},"a":{pairs(message.asks)}'
        book = f'{symbol},{sides},"u":{message.last},"seq":{time % 10**11}'
        return f'{{{head},"ts":{time},"data":{{{book}}},"cts":{time}}}'


def _shortest(number: str) -> str:
    return number.rstrip("0").rstrip(".") if "." in number else number


class Okx(InBand):
    """With both sequence ids and checksums."""

    venue = "okx"
    symbol_pattern = "{}-USDT"
    url = "wss://ws.okx.com:8443/ws/v5/public"
    cryptofeed_name = "OKX"
    tardis_name = "okex"
    subscribed_depth = 400
    largest_id_step = 40
    has_sequence: ClassVar[bool] = True

    def _price(self, tick: int) -> str:
        return _shortest(super()._price(tick))

    def _size(self, lots: int) -> str:
        return _shortest(super()._size(lots))

    def publish(self, simulation: Simulation, step: Step, random: Random) -> Iterator[Message]:
        yield from super().publish(simulation, step, random)
        if random.random() < 0.02 and self.has_sequence and self.shape.updates_per_second < 200:
            ids = self._id, self._id, self._id
            yield Update(*self.stamp(step.time + MILLISECOND), [], [], *ids, self._checksum())

    def _checksum(self) -> int:
        levels = filter(None, chain.from_iterable(zip_longest(*self._top(25))))
        unsigned = zlib.crc32(":".join(chain.from_iterable(levels)).encode())
        return unsigned - 2**32 if unsigned >= 2**31 else unsigned

    def _argument(self, channel: str) -> str:
        return f'"arg":{{"channel":"{channel}","instId":"{self.symbol}"}}'

    def acknowledgement(self) -> str:
        return f'{{"event":"subscribe",{self._argument("books")}}}'

    def _wire(self, message: Message) -> str:
        time = f'"ts":"{message.time // MILLISECOND}"'
        if isinstance(message, Trade):
            trade = (
                f'"instId":"{self.symbol}","tradeId":"{message.id}","px":"{message.price}",'
                f'"sz":"{message.size}","side":"{"buy" if message.is_buy else "sell"}",{time}'
            )
            count = ',"count":"1"' if self.has_sequence else ""
            return f'{{{self._argument("trades")},"data":[{{{trade}{count}}}]}}'
        assert isinstance(message, Depth)
        is_snapshot = isinstance(message, Snapshot)
        asks, bids = (
            ",".join(f'["{price}","{size}","0","{int(size != "0")}"]' for price, size in side)
            for side in (message.asks, message.bids)
        )
        book = f'"asks":[{asks}],"bids":[{bids}],{time},"checksum":{message.checksum}'
        if self.has_sequence:
            book += f',"prevSeqId":{-1 if is_snapshot else message.previous},"seqId":{message.last}'
        action = "snapshot" if is_snapshot else "update"
        return f'{{{self._argument("books")},"action":"{action}","data":[{{{book}}}]}}'


class OkxChecksum(Okx):
    """Older data: checksums alone."""

    has_sequence = False


class OkxSequence(Okx):
    """Newer data: the checksum is always 0."""

    def _checksum(self) -> int:
        return 0


class Kraken(InBand):
    venue = "kraken"
    symbol_pattern = "{}/USD"
    cryptofeed_name = "KRAKEN"
    tardis_name = "kraken"
    subscribed_depth = 25
    deletes_what_falls_out = False

    def _size(self, lots: int) -> str:
        return decimal(lots * 10 ** (8 - self.shape.coin.size_places), 8)

    def _checksum(self) -> int:
        bids, asks = self._top(10)
        numbers = chain.from_iterable(asks + bids)
        return zlib.crc32("".join(n.replace(".", "").lstrip("0") for n in numbers).encode())


class KrakenV1(Kraken):
    url = "wss://ws.kraken.com"

    def _price(self, tick: int) -> str:
        places = self.shape.coin.price_places
        padding = max(0, 5 - places)
        return decimal(tick * 10**padding, places + padding)

    def acknowledgement(self) -> str:
        return (
            f'{{"channelID":336,"channelName":"book-{self.subscribed_depth}",'
            f'"event":"subscriptionStatus","pair":"{self.symbol}","status":"subscribed",'
            f'"subscription":{{"depth":{self.subscribed_depth},"name":"book"}}}}'
        )

    def _wire(self, message: Message) -> str:
        time = epoch_seconds(message.time)
        if isinstance(message, Trade):
            side = "b" if message.is_buy else "s"
            trade = f'"{message.price}","{message.size}","{time}","{side}","l",""'
            return f'[337,[[{trade}]],"trade","{self.symbol}"]'
        assert isinstance(message, Depth)
        if isinstance(message, Snapshot):
            # A snapshot's levels carry the time at which each last changed.
            asks, bids = (
                ",".join(
                    f'["{price}","{size}","{epoch_seconds(message.time - rank * 97 * SECOND)}"]'
                    for rank, (price, size) in enumerate(side)
                )
                for side in (message.asks, message.bids)
            )
            body = f'"as":[{asks}],"bs":[{bids}]'
        else:
            sides = [
                f'"{name}":[' + ",".join(f'["{p}","{size}","{time}"]' for p, size in side) + "]"
                for name, side in (("a", message.asks), ("b", message.bids))
                if side
            ]
            body = "},{".join(sides) + f',"c":"{message.checksum}"'
        return f'[336,{{{body}}},"book-{self.subscribed_depth}","{self.symbol}"]'


class KrakenV2(Kraken):
    url = "wss://ws.kraken.com/v2"

    def acknowledgement(self) -> str:
        time = rfc3339(to_ns(self.shape.start))
        return (
            f'{{"method":"subscribe","result":{{"channel":"book","depth":{self.subscribed_depth},'
            f'"snapshot":true,"symbol":"{self.symbol}"}},"success":true,'
            f'"time_in":"{time}","time_out":"{time}"}}'
        )

    def _wire(self, message: Message) -> str:
        symbol, time = f'"symbol":"{self.symbol}"', f'"timestamp":"{rfc3339(message.time)}"'
        if isinstance(message, Trade):
            trade = (
                f'{symbol},"side":"{"buy" if message.is_buy else "sell"}","price":{message.price},'
                f'"qty":{message.size},"ord_type":"limit","trade_id":{message.id},{time}'
            )
            return f'{{"channel":"trade","type":"update","data":[{{{trade}}}]}}'
        assert isinstance(message, Depth)
        bids, asks = (
            ",".join(f'{{"price":{price},"qty":{size}}}' for price, size in side)
            for side in (message.bids, message.asks)
        )
        book = f'{symbol},"bids":[{bids}],"asks":[{asks}],"checksum":{message.checksum},{time}'
        kind = "snapshot" if isinstance(message, Snapshot) else "update"
        return f'{{"channel":"book","type":"{kind}","data":[{{{book}}}]}}'
