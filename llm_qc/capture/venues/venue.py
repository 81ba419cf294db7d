"""What a venue's file must provide."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from llm_qc.capture.lines.harvest import Harvest
from llm_qc.capture.lines.messages import Keys, Messages


class Dialect(NamedTuple):
    """One wire protocol: the keys to scan for, and how to turn them into rows."""

    keys: Keys
    read: Callable[[Messages, Harvest], None]


class Checksum(IntEnum):
    NONE = 0
    OKX = 1
    KRAKEN = 2


class Rule(NamedTuple):
    """How a venue's book is proven.

    The chain itself follows from the ids that an event carries: `previous` must equal the last
    id before it; without one, `first` may be at most one more than that id.
    """

    blind_spot: str
    """What this proof cannot see. Every report states it."""
    side_snapshots: bool = False
    """Snapshots are fetched apart, cover a limited range, and join by ids that only ever rise."""
    names_lost_ids: bool = True
    restart_id: int | None = None
    """A snapshot with this id starts a new chain, with nothing lost."""
    checksum: Checksum = Checksum.NONE
    depths: tuple[int, ...] = ()
    """The depths one can subscribe to, where the client must cut its own book to that depth."""
    replays_last_trade: bool = False
    """A subscription starts with the last trade before it, however old."""
