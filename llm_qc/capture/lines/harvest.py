"""Where a venue puts what it has read from a block."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from llm_qc.capture import records
from llm_qc.capture.cells import Words
from llm_qc.capture.limits import MAX_SYMBOL_BYTES
from llm_qc.capture.lines.messages import Messages
from llm_qc.capture.records import INVALID, MISSING, OFF_BOOK, Array, Batch, Levels, Stream
from llm_qc.core.names import Instrument

Column = Array | int


class Owners(NamedTuple):
    """The instrument of each message; None where its symbol is unusable."""

    codes: Array
    instruments: list[Instrument | None]

    @classmethod
    def of(cls, venue: str, symbols: Words) -> "Owners":
        return cls(symbols.codes, [named(venue, symbol) for symbol in symbols.texts])


def named(venue: str, symbol: str) -> Instrument | None:
    usable = 0 < len(symbol.encode()) <= MAX_SYMBOL_BYTES and symbol != "null"
    return Instrument(venue, symbol) if usable else None


class Harvest:
    """A venue first claims lines, then hands over their content.

    A message handed over with `complete` false is recorded as an unreadable line.
    """

    def __init__(self, lines: int) -> None:
        self.claimed = np.zeros(lines, bool)
        self.used = np.zeros(lines, bool)
        self.unreadable = np.zeros(lines, bool)
        self.batches: list[Batch] = []
        self.depth_limits: dict[Instrument, int] = {}
        """Subscribed depths that the block states."""

    def claim(self, messages: Messages) -> None:
        self.claimed[messages.field("line")] = True

    def events(
        self,
        messages: Messages,
        owners: Owners,
        complete: Array,
        stream: Stream = Stream.DEPTH,
        **columns: Column,
    ) -> None:
        columns = {"checksum": records.NO_CHECKSUM, "levels": messages.field("levels"), **columns}
        rows = self._rows(messages, records.EVENT, columns)
        rows["flags"] |= messages.invalid
        self._add(messages, owners, complete, stream, rows)

    def trades(
        self,
        messages: Messages,
        owners: Owners,
        complete: Array,
        keys: tuple[str, str],
        stream: Stream = Stream.TRADES,
        off_book_if_empty: Array | bool = False,
        **columns: Column,
    ) -> None:
        """`keys` name the price and the size."""
        price, size = messages.decimal(keys[0], is_price=True), messages.decimal(keys[1])
        values = {"price": price.value, "size": size.value, "size_tail": size.tail}
        rows = self._rows(messages, records.TRADE, columns | values)
        rows["flags"] |= INVALID * ~(price.ok & size.ok)
        rows["flags"] |= OFF_BOOK * (off_book_if_empty & (price.value == 0) & (size.value == 0))
        complete = complete & messages.has(keys[0]) & messages.has(keys[1])
        self._add(messages, owners, complete & (rows["time"] != MISSING), stream, rows)

    def tickers(
        self, messages: Messages, owners: Owners, keys: tuple[str, ...], **columns: Column
    ) -> None:
        """`keys` name the bid, the ask, and then their sizes."""
        bid, ask, *sizes = (messages.decimal(key) for key in keys)
        rows = self._rows(messages, records.TICKER, columns | {"bid": bid.value, "ask": ask.value})
        rows["flags"] |= INVALID * ~np.logical_and.reduce([n.ok for n in (bid, ask, *sizes)])
        complete = np.logical_and.reduce([rows["last"] >= 0, *map(messages.has, keys)])
        self._add(messages, owners, complete, Stream.TICKERS, rows)

    def _add(
        self, messages: Messages, owners: Owners, complete: Array, stream: Stream, rows: Array
    ) -> None:
        """Sorts them by owner once, so that each of hundreds of instruments costs only a slice."""
        lines = messages.field("line")
        self.claimed[lines] = self.used[lines] = True
        distinct = {owner: n for n, owner in enumerate(dict.fromkeys([None, *owners.instruments]))}
        codes = np.array([distinct[owner] for owner in owners.instruments], "i4")
        codes = codes.take(owners.codes) * complete
        self.unreadable[lines[codes == 0]] = True
        order = np.argsort(codes, kind="stable")[len(codes) - np.count_nonzero(codes) :]
        edges = np.searchsorted(codes.take(order), np.arange(len(distinct)), "right")
        rows = rows if len(distinct) == 2 and len(order) == len(rows) else rows.take(order)
        levels, level_edges = Levels.empty(), np.zeros_like(edges)
        if rows.dtype == records.EVENT:
            counts = rows["levels"].astype("i8")
            starts = messages[order].field("first_level").astype("i8")
            levels = messages.scan.levels.runs(starts, counts)
            level_edges = np.r_[0, np.cumsum(counts)][edges]
        parts = zip(pairwise(edges.tolist()), pairwise(level_edges.tolist()), strict=True)
        self.batches += [
            Batch(instrument, stream, rows[start:end], levels.select(slice(*own_levels)))
            for instrument, ((start, end), own_levels) in zip(
                filter(None, distinct), parts, strict=True
            )
            if start < end
        ]

    @staticmethod
    def _rows(messages: Messages, kind: np.dtype[np.void], columns: dict[str, Column]) -> Array:
        lines = messages.field("line")
        defaults: dict[str, Column] = {
            "line": lines + np.int64(messages.block.first_line),
            "received": messages.frames.received.take(lines),
            "flags": 0,
            "source": 0,
        }
        rows = np.empty(len(messages), kind)
        for name in kind.names or ():
            rows[name] = columns.get(name, defaults.get(name, MISSING))
        return rows
