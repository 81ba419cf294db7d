"""Writes an audit's cleaned data as Parquet, on another thread while the replay goes on."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import lru_cache
from types import TracebackType
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from llm_qc.audit.replay import IN_RANGE, Tops
from llm_qc.capture.arrow import EXACT, to_arrow
from llm_qc.capture.decimals import exact_array, nearest_floats
from llm_qc.capture.records import SELL, SNAPSHOT, Array, Batch, Levels
from llm_qc.store.schemas import SCHEMAS
from llm_qc.store.storage import Storage, digest_of

IN_FLIGHT = 6
# Times and ids come in long runs, which LZ4 folds for almost nothing; prices and sizes recur.
_DICTIONARY = ["price", "size"]


class TableWriter:
    def __init__(self, storage: Storage) -> None:
        self._storage, self._stack = storage, ExitStack()
        self._flying: deque[Future[None]] = deque()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._drafts = {table: stack.enter_context(self._storage.draft()) for table in SCHEMAS}
            self._writers = {
                table: stack.enter_context(_parquet_writer(self._drafts[table], schema))
                for table, schema in SCHEMAS.items()
            }
            self._thread = stack.enter_context(ThreadPoolExecutor(1))
            self._stack = stack.pop_all()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._stack.close()

    def keep(self, path_of: Callable[[str, str], str]) -> dict[str, str]:
        """Stores each table at the path for its name and digest, and returns the digests."""
        while self._flying:
            self._flying.popleft().result()
        digests = {}
        for table, draft in self._drafts.items():
            self._writers[table].close()
            with open(draft, "rb") as file:
                digests[table] = digest_of(file)
            self._storage.keep(draft, path_of(table, digests[table]))
        return digests

    def opening(self, time: int, levels: Levels) -> None:
        self._write("opening_book", {"time": np.full(len(levels.key), time), **_levels(levels)})

    def depth(self, events: Batch) -> None:
        rows, levels = _with_empty_snapshots(events)
        counts = rows["levels"].astype("i8")
        columns = _place(rows, "update_id") | {"is_snapshot": rows["flags"] & SNAPSHOT != 0}
        self._write(
            "depth", {n: np.repeat(c, counts) for n, c in columns.items()} | _levels(levels)
        )

    def top(self, events: Array, tops: Tops) -> None:
        columns = _place(events, "update_id") | {"in_known_range": tops.outcome & IN_RANGE != 0}
        columns |= {"bid_price": tops.bid_price, "ask_price": tops.ask_price}
        columns |= _sizes("bid_size", tops.bid_size, tops.bid_tail)
        self._write("top", columns | _sizes("ask_size", tops.ask_size, tops.ask_tail))

    def trades(self, rows: Array) -> None:
        columns = _place(rows, "trade_id") | {"is_buy": rows["flags"] & SELL == 0}
        columns |= {"price": rows["price"], **_sizes("size", rows["size"], rows["size_tail"])}
        self._write("trades", columns)

    def _write(self, table: str, columns: dict[str, Array | pa.Array]) -> None:
        arrays = [_column(columns[field.name], field) for field in SCHEMAS[table]]
        if len(arrays[0]):
            rows = pa.Table.from_arrays(arrays, schema=SCHEMAS[table])
            self._flying.append(self._thread.submit(self._writers[table].write_table, rows))
        while len(self._flying) > IN_FLIGHT:
            self._flying.popleft().result()


def _parquet_writer(path: str, schema: pa.Schema) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        path,
        schema,
        use_dictionary=_DICTIONARY,
        compression={name: "none" if name in _DICTIONARY else "lz4" for name in schema.names},
        write_statistics=["time"],
        write_batch_size=1 << 14,
        max_rows_per_page=1 << 16,
    )


def _place(rows: Array, id_name: str) -> dict[str, Array]:
    return {"time": rows["time"], "received": rows["received"], id_name: rows["last"]}


def _levels(levels: Levels) -> dict[str, Array | pa.Array]:
    sizes = _sizes("size", levels.size, levels.size_tail)
    return {"is_bid": levels.key > 0, "price": np.abs(levels.key), **sizes}


def _sizes(name: str, sizes: Array, tails: Array) -> dict[str, Array | pa.Array]:
    if not tails.any():
        return {name: sizes, f"{name}_exact": _nulls(len(sizes).bit_length())[: len(sizes)]}
    return {
        name: nearest_floats(sizes, tails),
        f"{name}_exact": exact_array(sizes, tails, tails != 0),
    }


@lru_cache(maxsize=20)
def _nulls(bits: int) -> pa.Array:
    return pa.nulls(1 << bits, EXACT)


def _column(values: Array | pa.Array, field: pa.Field) -> pa.Array:
    if isinstance(values, pa.Array):
        return values
    if not field.nullable:
        return to_arrow(values, field.type)
    values = np.ascontiguousarray(values)
    if values.min(initial=0) >= 0:
        return to_arrow(values, field.type)
    return to_arrow(values, field.type, values >= 0)  # Neither NaN nor MISSING is.


def _with_empty_snapshots(events: Batch) -> tuple[Array, Levels]:
    """A snapshot of an empty book gets one row of zeros, or a reader would never see it."""
    empty = (events.rows["levels"] == 0) & (events.rows["flags"] & SNAPSHOT != 0)
    if empty.any():
        events = events.with_deletions(np.flatnonzero(empty), np.zeros(empty.sum()))
    return events.rows, events.levels
