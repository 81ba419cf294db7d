"""The columns that every container and venue decodes to.

Numbers are exact. A decimal of up to 15 significant digits maps one-to-one, and in order, onto a
float64, so that is how prices are held. Sizes may be longer: `size` holds their first 15 digits
and `size_tail` the next 9. `llm_qc.capture.decimals` converts both ways.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from llm_qc.core.names import Instrument

Array: TypeAlias = NDArray[Any]

MISSING = -1
"""An id or a time that the message does not carry."""
NO_CHECKSUM = -(2**40)

UNIQUE_TAG = 2**62
"""Set in a trade's tag when it stands for an id, so that two contents under it are a fault."""

# Bits of `flags`.
SNAPSHOT = 1
INVALID = 2
"""Held a negative, non-numeric or non-finite value, or a zero price."""
SELL = 4
"""The taker sold."""
OFF_BOOK = 8
"""A trade whose id counts but which did not happen on the book."""

_PLACE = [("time", "i8"), ("received", "i8"), ("line", "i8")]

EVENT = np.dtype(
    [
        *_PLACE,
        ("first", "i8"),
        ("last", "i8"),
        ("previous", "i8"),
        ("checksum", "i8"),
        ("levels", "i4"),  # How many rows of Levels are this event's; they follow in order.
        ("flags", "i2"),
        ("source", "i2"),  # Set by the audit: which of a partition's files it came from.
    ]
)
TRADE = np.dtype(
    [
        *_PLACE,
        # `first` equals `last` unless one message stands for several ids. Where ids do not count
        # up, `last` is MISSING and `first` may hold a tag that tells repeats from look-alikes.
        ("first", "i8"),
        ("last", "i8"),
        ("price", "f8"),
        ("size", "f8"),
        ("size_tail", "i4"),
        ("flags", "i2"),
        ("source", "i2"),
    ]
)
TICKER = np.dtype(
    [
        *_PLACE,
        ("last", "i8"),
        ("bid", "f8"),
        ("ask", "f8"),
        ("flags", "i2"),
        ("source", "i2"),
    ]
)


class Levels(NamedTuple):
    """Price levels, a column each."""

    key: Array
    """float64: the price of a bid, minus the price of an ask. On both sides, higher is better."""
    size: Array
    """float64; zero deletes the level."""
    size_tail: Array
    """int32"""
    places: Array
    """uint16: decimal places as written, the price's times 256 plus the size's. For checksums."""

    @classmethod
    def empty(cls, length: int = 0) -> "Levels":
        return cls(*(np.empty(length, kind) for kind in ("f8", "f8", "i4", "u2")))

    def select(self, rows: Array | slice) -> "Levels":
        return Levels(*(column[rows] for column in self))

    def runs(self, starts: Array, counts: Array) -> "Levels":
        """The runs of rows that begin at `starts`, one after another."""
        ends = np.cumsum(counts)
        shifts = starts - (ends - counts)
        if len(counts) and (shifts == shifts[0]).all():
            return self.select(slice(shifts[0], shifts[0] + ends[-1]))
        return self.select(np.repeat(shifts, counts) + np.arange(counts.sum()))


class Stream(StrEnum):
    DEPTH = "depth"
    """Depth events, with the snapshots that a venue sends in the same stream."""
    SNAPSHOTS = "snapshots"
    """Snapshots fetched on the side, to be joined by id."""
    TRADES = "trades"
    AGGREGATES = "aggregates"
    """Trades as the venue bundles them. Served only where there are no single trades."""
    TICKERS = "tickers"


TRADE_STREAMS = (Stream.TRADES, Stream.AGGREGATES)


@dataclass
class Batch:
    """Consecutive messages of one instrument and stream, in the order of their file."""

    instrument: Instrument
    stream: Stream
    rows: Array
    """EVENT, TRADE or TICKER records. Times are nanoseconds."""
    levels: Levels = field(default_factory=Levels.empty)
    depth_limit: int = 0
    """The subscribed depth, where the client must cut the book to it."""

    def select(self, rows: Array) -> "Batch":
        """The messages at these positions, with their levels."""
        levels = self.levels
        if self.rows.dtype == EVENT:
            counts = self.rows["levels"].astype("i8")
            levels = levels.runs((np.cumsum(counts) - counts)[rows], counts[rows])
        return replace(self, rows=self.rows.take(rows), levels=levels)

    def copy(self) -> "Batch":
        rows = self.rows.view(f"V{self.rows.itemsize}").copy().view(self.rows.dtype)
        return replace(self, rows=rows, levels=Levels(*(column.copy() for column in self.levels)))

    def split(self, at: int | np.integer[Any]) -> tuple["Batch", "Batch"]:
        cut = self.rows["levels"][:at].sum() if self.rows.dtype == EVENT else 0
        return (
            replace(self, rows=self.rows[:at], levels=self.levels.select(slice(cut))),
            replace(self, rows=self.rows[at:], levels=self.levels.select(slice(cut, None))),
        )

    def with_deletions(self, events: Array, keys: Array) -> "Batch":
        """Each of these events, given in order, ends by deleting one more level."""
        rows = self.rows.copy()
        after = np.cumsum(rows["levels"])[events]
        added: tuple[Any, ...] = (keys, 0, 0, 0)
        columns = zip(self.levels, added, strict=True)
        rows["levels"] += np.bincount(events, minlength=len(rows)).astype("i4")
        return replace(
            self, rows=rows, levels=Levels(*(np.insert(c, after, v) for c, v in columns))
        )

    @classmethod
    def join(cls, batches: Sequence["Batch"]) -> "Batch":
        if len(batches) == 1:
            return batches[0]
        # As plain bytes: NumPy copies structured records a field at a time.
        kind = batches[0].rows.dtype
        rows = np.concatenate([b.rows.view(f"V{kind.itemsize}") for b in batches]).view(kind)
        levels = Levels(*map(np.concatenate, zip(*(b.levels for b in batches), strict=True)))
        limit = next((b.depth_limit for b in reversed(batches) if b.depth_limit), 0)
        return replace(batches[0], rows=rows, levels=levels, depth_limit=limit)


class Mark(NamedTuple):
    """Something in a file, other than a message, that bears on all its instruments."""

    kind: str
    """`unreadable`, `torn` (the file ends part-way), `corrupt` (its compression failed a check, so
    none of it can be trusted) or `disconnect`."""
    line: int
    start: int
    """The time of the message before it, or MISSING."""
    end: int
    """The time of the message after it, or MISSING."""

    @property
    def reach(self) -> tuple[int, int] | None:
        """The times that it bears on; None for all of them."""
        times = [time for time in (self.start, self.end) if time != MISSING]
        return (min(times), max(times)) if times and self.kind != "corrupt" else None


class PassedOver(NamedTuple):
    """Well-formed messages of streams that are not used, such as candles and acknowledgements."""

    messages: int


def is_distinctive(events: Array) -> Array:
    """Whether, ids aside, an event's twin can only be a repeat: it fixes the state of the book."""
    return np.asarray((events["checksum"] != NO_CHECKSUM) | (events["flags"] & SNAPSHOT != 0))
