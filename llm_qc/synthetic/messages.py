"""What a collector records, before it is spelled as JSON. Times are nanoseconds."""

from dataclasses import dataclass
from typing import TypeAlias

MICROSECOND = 1_000
MILLISECOND = 1_000_000

Level: TypeAlias = tuple[str, str]
"""A price and a size, as the venue spells them."""


@dataclass(frozen=True, slots=True)
class Message:
    time: int
    received: int


@dataclass(frozen=True, slots=True)
class Depth(Message):
    bids: list[Level]
    asks: list[Level]
    first: int = 0
    last: int = 0
    previous: int = 0
    checksum: int = 0


@dataclass(frozen=True, slots=True)
class Update(Depth):
    pass


@dataclass(frozen=True, slots=True)
class Snapshot(Depth):
    pass


@dataclass(frozen=True, slots=True)
class Trade(Message):
    id: int
    price: str
    size: str
    is_buy: bool
    kind: str = "MARKET"
    """The `X` of Binance futures."""


@dataclass(frozen=True, slots=True)
class Ticker(Message):
    id: int
    bid: Level
    ask: Level


@dataclass(frozen=True, slots=True)
class Disconnect(Message):
    lasted: int


@dataclass(frozen=True, slots=True)
class Text(Message):
    """A line written as it stands: an acknowledgement, or damage."""

    text: str
    ends_line: bool = True
