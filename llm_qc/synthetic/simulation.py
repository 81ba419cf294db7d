"""The venue-neutral market: a book and its trades, in whole ticks and lots."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from random import Random
from typing import NamedTuple, TypeAlias

from llm_qc.core.times import SECOND, to_ns
from llm_qc.synthetic.messages import MILLISECOND

START = datetime(2025, 3, 4, 12, tzinfo=UTC)

Side: TypeAlias = dict[int, int]
"""Lots by tick."""


class Coin(NamedTuple):
    name: str
    ticks: int
    """The opening price."""
    price_places: int
    lots: int
    """A typical size."""
    size_places: int


BTC = Coin("BTC", 618_000, 1, 150, 3)
MEME = Coin("PEPE", 812, 8, 3 * 10**19, 8)
"""Priced at 0.00000812, with sizes of about twenty digits."""


@dataclass(frozen=True, kw_only=True)
class Shape:
    seed: int = 0
    start: datetime = START
    seconds: float = 60
    coin: Coin = BTC
    symbol: str | None = None
    """By default, the coin as the venue would name it."""
    updates_per_second: float = 5
    changes_per_update: int = 8
    trades_per_second: float = 2
    tickers_per_second: float = 4
    aggregate: bool = False
    """Binance sends aggTrade in place of trade."""
    depth: int = 60
    """About how many levels a side holds."""
    snapshot_levels: int = 1000
    """Levels a side in a Binance snapshot."""
    volatility: float = 0.8
    """The most ticks by which the price jumps at random in one update."""
    drift: float = 0
    """Ticks a second by which the price leaves its opening."""
    quiet: tuple[float, float] = (0, 0)
    """From and until which second nothing at all happens."""
    clock_offset: float = -1.27
    """The collector's clock less the venue's, in seconds."""


class Fill(NamedTuple):
    time: int
    tick: int
    lots: int
    is_buy: bool


class Step(NamedTuple):
    """What happened since the step before."""

    time: int
    bids: Side
    asks: Side
    fills: list[Fill]


def occurrences(random: Random, mean: float) -> int:
    return int(random.random() * 2 * mean + random.random())


class Simulation:
    """Iterate for its steps; the attributes are the book after the latest one."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.random = random = Random(shape.seed)
        self.best_bid = shape.coin.ticks
        self.best_ask = self.best_bid + 1
        # Drawing from pools is several times quicker than drawing each number afresh.
        self.sizes = [1 + int(shape.coin.lots * random.lognormvariate(0, 1.5)) for _ in range(2000)]
        self.sizes = [size + random.randrange(1 + size // 1000) for size in self.sizes]
        self.distances = [1 + int(shape.depth * random.random() ** 2) for _ in range(4000)]
        near = range(shape.depth)
        bids = [self.best_bid - distance for distance in near] + [self.best_bid // 110]
        asks = [self.best_ask + distance for distance in near] + [self.best_ask * 10]
        self.bids: Side = {tick: random.choice(self.sizes) for tick in bids if tick > 0}
        self.asks: Side = {tick: random.choice(self.sizes) for tick in asks}

    def __iter__(self) -> Iterator[Step]:
        shape, start = self.shape, to_ns(self.shape.start)
        period = max(2, round(1000 / shape.updates_per_second))
        before = start
        for slot in range(0, round(shape.seconds * 1000) - period + 1, period):
            time = start + (slot + 1 + self.random.randrange(period // 2)) * MILLISECOND
            if not shape.quiet[0] <= (time - start) / SECOND < shape.quiet[1]:
                yield self._step(before, time, (time - start) / SECOND)
            before = time

    def _step(self, before: int, time: int, elapsed: float) -> Step:
        random, shape = self.random, self.shape
        old_bid, old_ask = self.best_bid, self.best_ask
        pull = (shape.coin.ticks + shape.drift * elapsed - old_bid) / 40
        self.best_bid = max(2, old_bid + round(pull + (random.random() * 2 - 1) * shape.volatility))
        self.best_ask = self.best_bid + (2 if random.random() < 0.05 else 1)
        bids = self._change(self.bids, self.best_bid, old_bid, away=-1)
        asks = self._change(self.asks, self.best_ask, old_ask, away=1)

        count = occurrences(random, shape.trades_per_second / shape.updates_per_second)
        moments = sorted(random.randrange((time - before) // MILLISECOND) for _ in range(count))
        fills = []
        for moment in moments:
            is_buy = random.random() < 0.5 + (self.best_bid - old_bid) / 4
            through = random.randrange(2)
            tick = old_ask + through if is_buy else old_bid - through
            lots = 1 + random.choice(self.sizes) // 8
            fills.append(Fill(before + (moment + 1) * MILLISECOND, tick, lots, is_buy))
        return Step(time, bids, asks, fills)

    def _change(self, side: Side, best: int, old_best: int, away: int) -> Side:
        """Applies and returns one side's changes, best first. Zero deletes."""
        random = self.random
        count = occurrences(random, max(0, self.shape.changes_per_update / 2 - 1))
        ticks = [best + away * distance for distance in random.choices(self.distances, k=count)]
        sizes = random.choices(self.sizes, k=count)
        deleted = occurrences(random, count / 7.5) + occurrences(random, count / 7.5)
        changes = dict(zip(ticks, ([0] * deleted + sizes)[:count], strict=True))
        changes.update({tick: 0 for tick in range(old_best, best, away) if tick in side})
        changes[best] = random.choice(self.sizes)
        changes = {tick: changes[tick] for tick in sorted(changes, reverse=away < 0) if tick > 0}
        for tick, lots in changes.items():
            if lots:
                side[tick] = lots
            else:
                side.pop(tick, None)
        return changes
