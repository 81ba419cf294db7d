"""Binance: numbered diffs, tickers, and snapshots fetched on the side."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import ClassVar

from llm_qc.synthetic.feeds.base import TICKER_LATENCY, Feed, decimal, pairs
from llm_qc.synthetic.messages import MILLISECOND, Level, Message, Snapshot, Ticker, Trade, Update
from llm_qc.synthetic.simulation import Simulation, Step, occurrences


class Binance(Feed):
    symbol_pattern = "{}USDT"
    rest_url: ClassVar[str]
    is_futures: ClassVar[bool] = True

    def open(self, simulation: Simulation, opening: Snapshot) -> Snapshot:
        self._id = 5_000_000_000_000 if self.is_futures else 70_000_000_000
        self._top = self._quote(simulation)
        self._time = opening.time
        return replace(opening, last=self._id)

    def _quote(self, simulation: Simulation) -> list[Level]:
        bid, ask = simulation.best_bid, simulation.best_ask
        return self.levels([(bid, simulation.bids[bid]), (ask, simulation.asks[ask])])

    def publish(self, simulation: Simulation, step: Step, random: Random) -> Iterator[Message]:
        shape, top = self.shape, self._quote(simulation)
        tickers = occurrences(random, shape.tickers_per_second / shape.updates_per_second)
        # All futures symbols draw on one counter, so one symbol's ids have holes.
        first = self._id + (random.randrange(2, 90) if self.is_futures else 1)
        last = first + len(step.bids) + len(step.asks) + tickers
        pause = min(step.time - self._time, 50 * MILLISECOND) // MILLISECOND
        for index in range(tickers):
            if index == tickers - 1 and random.random() < 0.3:
                yield Ticker(*self.stamp(step.time, TICKER_LATENCY), last, *top)
            else:
                time = step.time - pause * (tickers - index) // (tickers + 1) * MILLISECOND
                yield Ticker(*self.stamp(time, TICKER_LATENCY), first + index, *self._top)
        bids, asks = self.levels(step.bids.items()), self.levels(step.asks.items())
        if self.is_futures:
            bids.reverse()  # Futures list both sides by rising price.
        yield Update(*self.stamp(step.time), bids, asks, first, last, self._id)
        self._time, self._id, self._top = step.time, last, top

    def acknowledgement(self) -> str:
        return '{"result":null,"id":1}'

    def stream(self, message: Message) -> str:
        trades = "aggTrade" if self.shape.aggregate else "trade"
        names = {Update: "depth@100ms", Snapshot: "depthSnapshot", Ticker: "bookTicker"}
        return f"{self.symbol.lower()}@{names.get(type(message), trades)}"

    def _wire(self, message: Message) -> str:
        if isinstance(message, Snapshot):
            return self.payload(message)
        return f'{{"stream":"{self.stream(message)}","data":{self.payload(message)}}}'

    def payload(self, message: Message) -> str:
        """The message without the combined stream's wrapper."""
        time = message.time // MILLISECOND
        times = f'"E":{time},"T":{time}'
        match message:
            case Update():
                ids = f'"U":{message.first},"u":{message.last}'
                if self.is_futures:
                    head = f'{times},{self._names()},{ids},"pu":{message.previous}'
                else:
                    head = f'"E":{time},{self._names()},{ids}'
                sides = f'"b":{pairs(message.bids)},"a":{pairs(message.asks)}'
                return f'{{"e":"depthUpdate",{head},{sides}}}'
            case Ticker(bid=(bid, bid_size), ask=(ask, ask_size)):
                quote = f'"b":"{bid}","B":"{bid_size}","a":"{ask}","A":"{ask_size}"'
                body = f'"u":{message.id},{self._names()},{quote}'
                if self.is_futures:
                    return f'{{"e":"bookTicker",{body},"T":{time},"E":{time}}}'
                return f"{{{body}}}"
            case Trade():
                return self._trade(message, time)
        assert isinstance(message, Snapshot)
        head = f"{times},{self._snapshot_names()}" if self.is_futures else ""
        sides = f'"bids":{pairs(message.bids)},"asks":{pairs(message.asks)}'
        return f'{{"lastUpdateId":{message.last},{head}{sides}}}'

    def _trade(self, trade: Trade, time: int) -> str:
        symbol, values = f'"s":"{self.symbol}"', f'"p":"{trade.price}","q":"{trade.size}"'
        maker = f'"m":{"false" if trade.is_buy else "true"}'
        maker += "" if self.is_futures else ',"M":true'
        if self.shape.aggregate:
            first, last = self.aggregated_ids(trade)
            head = f'"e":"aggTrade","E":{time},{symbol},"a":{trade.id}'
            return f'{{{head},{values},"f":{first},"l":{last},"T":{time},{maker}}}'
        if self.is_futures:
            head = f'"e":"trade","E":{time},"T":{time},{symbol},"t":{trade.id}'
            return f'{{{head},{values},"X":"{trade.kind}",{maker}}}'
        return f'{{"e":"trade","E":{time},{symbol},"t":{trade.id},{values},"T":{time},{maker}}}'

    def aggregated_ids(self, trade: Trade) -> tuple[int, int]:
        """The trades that an aggregate stands for. On futures some ids belong to none."""
        has_hole = self.is_futures and trade.id % 7 == 0
        return 3 * trade.id, 3 * trade.id + (1 if has_hole else 2)

    def _names(self) -> str:
        return f'"s":"{self.symbol}"'

    def _snapshot_names(self) -> str:
        return ""


class BinanceSpot(Binance):
    venue = "binance-spot"
    url = "wss://stream.binance.com:9443/stream"
    rest_url = "https://api.binance.com/api/v3/depth"
    cryptofeed_name = "BINANCE"
    tardis_name = "binance"
    is_futures = False

    def _price(self, tick: int) -> str:
        return decimal(tick * 10 ** (8 - self.shape.coin.price_places), 8)

    def _size(self, lots: int) -> str:
        return decimal(lots * 10 ** (8 - self.shape.coin.size_places), 8)


class BinanceUsdM(Binance):
    venue = "binance-usdm"
    url = "wss://fstream.binance.com/stream"
    rest_url = "https://fapi.binance.com/fapi/v1/depth"
    cryptofeed_name = "BINANCE_FUTURES"
    tardis_name = "binance-futures"


class BinanceCoinM(Binance):
    venue = "binance-coinm"
    symbol_pattern = "{}USD_PERP"
    url = "wss://dstream.binance.com/stream"
    rest_url = "https://dapi.binance.com/dapi/v1/depth"
    cryptofeed_name = "BINANCE_DELIVERY"
    tardis_name = "binance-delivery"

    def _size(self, lots: int) -> str:
        return str(min(lots, 1 + lots % 10**7))  # Whole contracts, whatever the coin's price.

    def _names(self) -> str:
        return f'"s":"{self.symbol}","ps":"{self.symbol.partition("_")[0]}"'

    def _snapshot_names(self) -> str:
        return f'"symbol":"{self.symbol}","pair":"{self.symbol.partition("_")[0]}",'
