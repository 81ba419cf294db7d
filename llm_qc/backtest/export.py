"""Accepted data in hftbacktest's format.

hftbacktest replays two timelines from one array: rows flagged EXCHANGE in order of exchange time,
and rows flagged LOCAL in order of receive time. A row that fits both carries both flags.
"""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from llm_qc.capture.records import MISSING, Array
from llm_qc.core.errors import InputError
from llm_qc.core.times import SECOND, Span
from llm_qc.store.market_data import MarketData

DEPTH, TRADE, CLEAR, SNAPSHOT = 1, 2, 3, 4
EXCHANGE, LOCAL, BUY, SELL = 1 << 31, 1 << 30, 1 << 29, 1 << 28
EVENT = np.dtype(
    {
        "names": ["ev", "exch_ts", "local_ts", "px", "qty", "order_id", "ival", "fval"],
        "formats": ["u8", "i8", "i8", "f8", "f8", "u8", "i8", "f8"],
    }
)
WINDOW = 300 * SECOND
"""How much is in memory at a time."""


class Export(NamedTuple):
    events: Path
    snapshot: Path
    rows: int
    shift_ns: int
    """Added to every receive time."""


def to_hftbacktest(
    data: MarketData, path: str | PathLike[str], *, base_latency_ns: int = 0
) -> Export:
    """Writes the events to `path`, and the book they start from to `<name>_snapshot.npz`."""
    if data.skipped:
        raise InputError("A range with partitions left out cannot be replayed; export each part.")
    stem = Path(str(path).removesuffix(".npz"))
    events, snapshot = (stem.with_name(stem.name + end) for end in (".npz", "_snapshot.npz"))
    clock = _Clock.of(data, base_latency_ns)
    book = data.opening_book
    opening = np.zeros(len(book), EVENT)
    opening["ev"] = EXCHANGE | LOCAL | SNAPSHOT | np.where(book["is_bid"], BUY, SELL)
    opening["exch_ts"] = opening["local_ts"] = data.span.start
    opening["px"], opening["qty"] = book["price"], book["size"]
    rows = _save(events, _events(data, clock))
    _save(snapshot, [opening])
    return Export(events, snapshot, rows, clock.shift)


def _integers(table: pa.Table, column: str) -> Array:
    return np.asarray(table[column].cast(pa.int64()).fill_null(MISSING))


class _Clock(NamedTuple):
    shift: int
    """A collector's clock may run behind, and nothing may be received before it happened."""
    usual_latency: int
    """For messages with no receive time."""

    @classmethod
    def of(cls, data: MarketData, base_latency: int) -> "_Clock":
        least, medians = 0, []
        for part in data.parts:
            for table in (part.read(name, data.span) for name in ("top", "trades")):
                received = _integers(table, "received")
                if len(latencies := (received - _integers(table, "time"))[received != MISSING]):
                    least = min(least, int(latencies.min()))
                    medians.append(np.median(latencies))
        return cls(base_latency - least, int(np.median(medians)) if medians else 0)

    def rows(self, table: pa.Table, kind: Array | int, is_buy: str) -> Array:
        rows = np.zeros(len(table), EVENT)
        rows["ev"] = kind | np.where(np.asarray(table[is_buy]), BUY, SELL)
        rows["px"], rows["qty"] = table["price"], table["size"]
        time, received = _integers(table, "time"), _integers(table, "received")
        received = np.where(received == MISSING, time + self.usual_latency, received)
        rows["exch_ts"], rows["local_ts"] = time, np.maximum(received + self.shift, time)
        return rows


def _depth(table: pa.Table, clock: _Clock) -> Array:
    """With both sides cleared before each snapshot."""
    is_snapshot = np.asarray(table["is_snapshot"])
    rows = clock.rows(table, np.where(is_snapshot, SNAPSHOT, DEPTH), "is_bid")
    continues = np.zeros(len(rows), bool)
    continues[1:] = is_snapshot[:-1] & (np.diff(rows["exch_ts"]) == 0)
    continues[1:] &= np.diff(_integers(table, "update_id")) == 0
    starts = np.flatnonzero(is_snapshot & ~continues).repeat(2)
    clears = rows[starts]
    clears["ev"] = CLEAR | np.tile([BUY, SELL], len(starts) // 2)
    clears["px"], clears["qty"] = np.nan, 0  # With no price, the whole side goes.
    return np.insert(rows, starts, clears) if len(starts) else rows


def _events(data: MarketData, clock: _Clock) -> Iterator[Array]:
    late, depth_seen = np.empty(0, EVENT), 0
    for part in data.parts:
        end = min(part.span.end, data.span.end)
        for start in range(max(part.span.start, data.span.start), end, WINDOW):
            window = Span(start, min(start + WINDOW, end))
            depth = _depth(part.read("depth", window), clock)
            if len(depth):  # Changes to a book mean nothing out of their order.
                depth["exch_ts"] = np.maximum.accumulate(depth["exch_ts"])
                seen = np.maximum(depth["local_ts"], np.maximum(depth["exch_ts"], depth_seen))
                depth["local_ts"] = np.maximum.accumulate(seen)
                depth_seen = depth["local_ts"][-1]
            # A trade goes before the depth change it caused, or a queue would shrink twice.
            rows = np.concatenate([clock.rows(part.read("trades", window), TRADE, "is_buy"), depth])
            rows, late = _interleaved(
                rows[np.argsort(rows["exch_ts"], kind="stable")], late, window
            )
            yield rows
    yield late


def _interleaved(rows: Array, late: Array, window: Span) -> tuple[Array, Array]:
    """The rows on both timelines, and the LOCAL copies that fall after the window."""
    local = rows["local_ts"]
    in_turn = (local == np.minimum.accumulate(local[::-1])[::-1]) & (local < window.end)
    copies = rows[~in_turn]
    copies["ev"] |= LOCAL
    rows["ev"] |= np.where(in_turn, EXCHANGE | LOCAL, EXCHANGE).astype("u8")
    late = np.concatenate([late, copies])
    late = late[np.argsort(late["local_ts"], kind="stable")]
    due, later = np.split(late, [np.searchsorted(late["local_ts"], window.end)])
    places = np.r_[np.flatnonzero(in_turn), len(rows)]
    return np.insert(rows, places[np.searchsorted(local[in_turn], due["local_ts"])], due), later


def _save(path: Path, parts: Iterable[Array]) -> int:
    """Like `np.savez_compressed(path, data=...)`, without holding the array. Returns its length."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as work:
        draft, count = Path(work, "draft"), 0
        with Path(work, "rows").open("w+b") as body:
            for rows in parts:
                body.write(rows.data)
                count += len(rows)
            body.seek(0)
            header = {"descr": EVENT.descr, "fortran_order": False, "shape": (count,)}
            with (
                zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
                archive.open("data.npy", "w", force_zip64=True) as member,
            ):
                np.lib.format.write_array_header_1_0(member, header)
                shutil.copyfileobj(body, member, 1 << 20)
        draft.replace(path)
    return count
