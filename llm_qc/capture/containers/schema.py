"""What a table's columns mean: one row for each level change, or for each trade."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from llm_qc.capture import records
from llm_qc.capture.cells import NOT_A_NUMBER
from llm_qc.capture.containers.assembly import Fragments, Piece
from llm_qc.capture.containers.grid import Grid
from llm_qc.capture.containers.headings import holds_depth, instrument_named
from llm_qc.capture.decimals import TOO_LONG_MESSAGE, Decimals
from llm_qc.capture.files import RawFile
from llm_qc.capture.records import MISSING, NO_CHECKSUM, Array, Batch, Levels, Mark, Stream
from llm_qc.capture.venues import binance
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument
from llm_qc.core.text import shorten

_TRUTH = dict.fromkeys(("true", "t", "yes", "1"), 1) | dict.fromkeys(("false", "f", "no", "0"), -1)
_SIDES = {"bid": 1, "bids": 1, "buy": 1, "ask": -1, "asks": -1, "sell": -1}
_TAKERS = {"buy": 1, "sell": -1}
_FORMATTED = re.compile(r"\d[,\s']\d|\d\.\d{3}\.\d|[$€£¥]")
_TIME = "a count since 1970, or an ISO 8601 time with its zone"
_NEEDED_IDS = {
    binance.SPOT: ("first_update_id",),
    binance.USDM: ("first_update_id", "previous_update_id"),
    binance.COINM: ("first_update_id", "previous_update_id"),
    "okx": ("previous_update_id",),
}


@dataclass(frozen=True)
class Table:
    file: RawFile
    instrument: Instrument | None = None
    """Given when the table has no venue and symbol columns."""
    trade_stream: Stream = Stream.TRADES

    def decode(self, grid: Grid) -> Piece:
        if not len(grid.lines):
            return Piece()
        if holds_depth(grid.columns):
            return _depth(_Rows(self, grid, grid.changes()))
        return _trades(_Rows(self, grid, np.arange(len(grid.lines))))


class _Rows:
    """The rows that start a message, and which of them can be read."""

    def __init__(self, table: Table, grid: Grid, rows: Array) -> None:
        self.table, self.grid, self.rows = table, grid, rows
        self.lines = grid.lines.take(rows)
        self.readable = np.ones(len(rows), bool)
        self._complaint = ""
        self.time, received = grid.cells("time", rows).times(), grid.cells("received", rows)
        self.received = received.times()
        self.require(self.time != MISSING, "time", _TIME)
        self.require((self.received != MISSING) | ~received.filled, "received", _TIME)
        self.instruments: list[Instrument | None] = [table.instrument]
        self.owner = np.zeros(len(rows), "i8")
        if table.instrument is None:
            self._find_owners()

    def _find_owners(self) -> None:
        venues, symbols = (self.grid.cells(name, self.rows).words() for name in ("venue", "symbol"))
        pairs, pair_of = np.unique(
            venues.codes * len(symbols.texts) + symbols.codes, return_inverse=True
        )
        named = [
            instrument_named(venues.texts[venue], symbols.texts[symbol])
            for venue, symbol in zip(*np.divmod(pairs, len(symbols.texts)), strict=True)
        ]
        codes = {instrument: n for n, instrument in enumerate(dict.fromkeys([None, *named]))}
        self.instruments = list(codes)
        self.owner = np.array([codes[instrument] for instrument in named]).take(pair_of)
        self.require(self.owner != 0, "symbol", "a short name, with a venue beside it")

    def of_venues(self, venues: Collection[str]) -> Array:
        found = [one is not None and one.venue in venues for one in self.instruments]
        return np.array(found).take(self.owner)

    def require(self, holds: Array, column: str, expected: str) -> None:
        if not self._complaint and not holds.all():
            row = self.rows[holds.argmin()]
            found = shorten(self.grid.cells(column, row[None]).spelled(0), 60)
            self._complaint = self._at(row, f"{column} is {found!r}; it must be {expected}")
            if not self.grid.cells("time", row[None]).filled[0]:
                self._complaint = self._at(row, "the row has no time, or too few or too many cells")
        self.readable &= holds

    def _at(self, row: int, problem: str) -> str:
        return f"{self.table.file.url}, line {self.grid.lines[row]}: {problem}."

    def integers(self, column: str) -> Array:
        found = self.grid.cells(column, self.rows).integers()
        self.require(found >= MISSING, column, "a whole number")
        return found

    def signs(self, column: str, meanings: dict[str, int], rows: Array) -> Array:
        """1 or -1 for each row; 0 for a word that means neither."""
        words = self.grid.cells(column, rows).words()
        return np.array([meanings.get(w.lower(), 0) for w in words.texts], "i1").take(words.codes)

    def numbers(self, rows: Array) -> tuple[Decimals, Decimals]:
        cells = [self.grid.cells(column, rows) for column in ("price", "size")]
        price, size = (column.decimals() for column in cells)
        if (too_long := price.too_long | size.too_long | (price.tail != 0)).any():
            hint = "If it came from arithmetic on floats, round it"
            raise InputError(self._at(rows[too_long.argmax()], f"{TOO_LONG_MESSAGE}. {hint}"))
        for column, number in zip(cells, (price, size), strict=True):
            if not number.ok.all():
                row = (~number.ok & column.filled).argmax()
                if _FORMATTED.search(column.spelled(row)):
                    problem = "a number has a separator or a symbol in it; write it as 1234.5"
                    raise InputError(self._at(rows[row], problem))
        return price, size

    def records(self, kind: np.dtype[np.void], **columns: Array | int) -> Array:
        rows = np.zeros(len(self.rows), kind)
        rows["time"], rows["received"], rows["line"] = self.time, self.received, self.lines
        for name, column in columns.items():
            rows[name] = column
        return rows

    def by_owner(self) -> Iterator[tuple[Instrument, Array]]:
        readable = np.flatnonzero(self.readable)
        order = readable[np.argsort(self.owner[readable], kind="stable")]
        edges = np.searchsorted(self.owner[order], np.arange(len(self.instruments) + 1))
        for n, instrument in enumerate(self.instruments):
            if instrument and edges[n] < edges[n + 1]:
                yield instrument, order[edges[n] : edges[n + 1]]

    def piece(self) -> Piece:
        """With a mark for each run of unreadable rows."""
        times = np.r_[MISSING, self.time[self.readable], MISSING]
        runs = np.flatnonzero(~self.readable & np.r_[True, self.readable[:-1]])
        before = np.cumsum(self.readable)[runs]
        marks = [
            Mark("unreadable", int(line), int(times[n]), int(times[n + 1]))
            for line, n in zip(self.lines[runs], before, strict=True)
        ]
        return Piece([], [], marks, int(times[1]), int(times[-2]), self._complaint)


def _depth(heads: _Rows) -> Piece:
    grid, every = heads.grid, np.arange(len(heads.grid.lines))
    snapshot = heads.signs("is_snapshot", _TRUTH | {"": -1}, heads.rows)
    heads.require(snapshot != 0, "is_snapshot", "true or false")
    ids = _update_ids(heads, snapshot > 0)
    messages, limits = heads.integers("message"), heads.integers("depth_limit")
    checksum = grid.cells("checksum", heads.rows).integers(blank=NO_CHECKSUM)
    heads.require(checksum != NOT_A_NUMBER, "checksum", "a whole number")
    unsent = (checksum == NO_CHECKSUM) | ((checksum == 0) & heads.of_venues(["okx"]))

    side_column, meanings = ("is_bid", _TRUTH) if "is_bid" in grid.columns else ("side", _SIDES)
    side = heads.signs(side_column, meanings, every)
    price, size = heads.numbers(every)
    places = price.places.astype("u2") << 8 | size.places
    levels = Levels(price.value * side, size.value, size.tail, places)
    valid = price.ok & size.ok & (levels.key != 0)
    counts, flags = np.diff(heads.rows, append=len(every)), records.SNAPSHOT * (snapshot > 0)
    if not valid.all():
        # A row with no level at all carries the ids of a message that changed nothing.
        filled = [grid.cells(name, every).filled for name in (side_column, "price", "size")]
        invalid = ~valid & np.logical_or.reduce(filled)
        flags |= records.INVALID * np.logical_or.reduceat(invalid, heads.rows)
        counts, levels = np.add.reduceat(valid.astype("i8"), heads.rows), levels.select(valid)

    checksum = np.where(unsent, NO_CHECKSUM, checksum % 2**32)
    events = heads.records(records.EVENT, checksum=checksum, levels=counts, flags=flags, **ids)
    piece, starts = heads.piece(), np.cumsum(counts) - counts
    for instrument, part in heads.by_owner():
        own = levels.runs(starts[part], counts[part])
        batch = Batch(
            instrument, Stream.DEPTH, events.take(part), own, max(int(limits[part[-1]]), 0)
        )
        piece.depth.append(Fragments(batch, messages[part]))
    return piece


def _update_ids(heads: _Rows, snapshot: Array) -> dict[str, Array]:
    names: Sequence[str] = ("first_update_id", "update_id", "previous_update_id")
    ids = {name: heads.integers(name) for name in names}
    first, last, previous = ids.values()
    chained = (last != MISSING) & ~snapshot
    for venue, needed in _NEEDED_IDS.items():
        for name in needed:
            absent = chained & heads.of_venues([venue]) & (ids[name] == MISSING)
            heads.require(
                ~absent, name, f"given with update_id, which alone proves nothing on {venue}"
            )
    orphan = (last == MISSING) & ((first != MISSING) | (previous != MISSING))
    heads.require(~orphan & (first <= last), "update_id", "the message's last id")
    counts_up = (first == MISSING) & (previous == MISSING) & ~heads.of_venues(_NEEDED_IDS)
    return {"first": np.where(counts_up, last, first), "last": last, "previous": previous}


def _trades(rows: _Rows) -> Piece:
    grid = rows.grid
    column = next(name for name in ("is_buy", "is_buyer_maker", "side") if name in grid.columns)
    sign = rows.signs(column, _TAKERS if column == "side" else _TRUTH, rows.rows)
    rows.require(sign != 0, column, "buy or sell" if column == "side" else "true or false")
    sells = (sign > 0) if column == "is_buyer_maker" else (sign < 0)
    price, size = rows.numbers(rows.rows)

    cells = grid.cells("trade_id" if "trade_id" in grid.columns else "id", rows.rows)
    ids = cells.integers()
    counted = ids >= 0
    if rows.table.instrument:
        rows.require(counted, "trade_id", "a whole number")
    elif "trade_id" not in grid.columns:
        # Tardis leaves out off-book trades and bundles fills, so only on spot do its ids count up.
        counted &= rows.of_venues([binance.SPOT])
    valid = price.ok & size.ok
    empty = valid & (price.value == 0) & (size.value == 0)
    off_book = empty & rows.of_venues([binance.USDM, binance.COINM])
    trades = rows.records(
        records.TRADE,
        first=np.where(counted | (ids == MISSING), ids, cells.tags()),
        last=np.where(counted, ids, MISSING),
        price=price.value,
        size=size.value,
        size_tail=size.tail,
        flags=records.SELL * sells | records.INVALID * ~valid | records.OFF_BOOK * off_book,
    )
    piece = rows.piece()
    stream = rows.table.trade_stream
    piece.trades = [Batch(owner, stream, trades.take(part)) for owner, part in rows.by_owner()]
    return piece
