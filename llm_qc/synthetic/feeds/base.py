"""What all feeds share: spelling numbers, stamping times, and trades."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count
from random import Random
from typing import ClassVar

from llm_qc.core.times import SECOND, from_ns, to_ns
from llm_qc.synthetic.messages import MICROSECOND, Level, Message, Snapshot, Text, Trade
from llm_qc.synthetic.simulation import Shape, Side, Simulation, Step

# Streams differ in latency, so exchange time runs backwards between them.
DEPTH_LATENCY = 9_137 * MICROSECOND
TICKER_LATENCY = 3_411 * MICROSECOND
TRADE_LATENCY = 1_259 * MICROSECOND


def decimal(units: int, places: int) -> str:
    whole, fraction = divmod(units, 10**places)
    return f"{whole}.{fraction:0{places}}" if places else str(whole)


def rfc3339(time: int) -> str:
    return f"{from_ns(time):%Y-%m-%dT%H:%M:%S.%f}Z"


def epoch_seconds(time: int) -> str:
    return decimal(time // MICROSECOND, 6)


def pairs(levels: list[Level]) -> str:
    return '[["' + '"],["'.join(map('","'.join, levels)) + '"]]' if levels else "[]"


class Feed(ABC):
    venue: ClassVar[str]
    symbol_pattern: ClassVar[str]
    url: ClassVar[str]
    cryptofeed_name: ClassVar[str]
    tardis_name: ClassVar[str]
    subscribed_depth: ClassVar[int | None] = None

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.symbol = shape.symbol or self.symbol_pattern.format(shape.coin.name)
        self.clock_offset = round(shape.clock_offset * SECOND)
        self.price = cache(self._price)
        self.size = cache(self._size)

    def _price(self, tick: int) -> str:
        return decimal(tick, self.shape.coin.price_places)

    def _size(self, lots: int) -> str:
        return decimal(lots, self.shape.coin.size_places)

    def levels(self, side: Iterable[tuple[int, int]]) -> list[Level]:
        price, size = self.price, self.size
        return [(price(tick), size(lots)) for tick, lots in side]

    def best_first(self, side: Side, *, is_bid: bool) -> Side:
        return {tick: side[tick] for tick in sorted(side, reverse=is_bid)[: self.subscribed_depth]}

    def stamp(self, time: int, latency: int = DEPTH_LATENCY) -> tuple[int, int]:
        return time, time + self.clock_offset + latency

    def record(self) -> tuple[Snapshot, list[Message]]:
        """The opening book, and every message after it in order of arrival."""
        simulation = Simulation(self.shape)
        opening = Snapshot(
            *self.stamp(to_ns(self.shape.start)),
            self.levels(self.best_first(simulation.bids, is_bid=True).items()),
            self.levels(self.best_first(simulation.asks, is_bid=False).items()),
        )
        opening = self.open(simulation, opening)
        random = Random(f"ids {self.shape.seed}")
        trade_ids = count(4_000_001)
        messages: list[Message] = []
        for step in simulation:
            for time, tick, lots, is_buy in step.fills:
                stamp = self.stamp(time, TRADE_LATENCY)
                trade = Trade(*stamp, next(trade_ids), self.price(tick), self.size(lots), is_buy)
                messages.append(trade)
            messages.extend(self.publish(simulation, step, random))
        return opening, sorted(messages, key=lambda message: message.received)

    @abstractmethod
    def open(self, simulation: Simulation, opening: Snapshot) -> Snapshot:
        """Starts the feed's numbering, and gives the opening book its id and checksum."""

    @abstractmethod
    def publish(self, simulation: Simulation, step: Step, random: Random) -> Iterator[Message]:
        """The messages, other than trades, that tell of one step."""

    @abstractmethod
    def acknowledgement(self) -> str:
        """What the venue answers to a subscription."""

    def wire(self, message: Message) -> str:
        """The message as the venue sends it."""
        return message.text if isinstance(message, Text) else self._wire(message)

    @abstractmethod
    def _wire(self, message: Message) -> str: ...
