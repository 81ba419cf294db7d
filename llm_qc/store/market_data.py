"""Accepted Parquet files as tables for a backtester."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from llm_qc.core.times import Span
from llm_qc.store.schemas import SCHEMAS, shown_columns
from llm_qc.store.status import Status

if TYPE_CHECKING:
    import pandas as pd


def _within(rows: pa.Table, span: Span) -> pa.Table:
    times = rows["time"].cast(pa.int64())
    return rows.filter(pc.and_(pc.greater_equal(times, span.start), pc.less(times, span.end)))


def _groups(file: pq.ParquetFile, span: Span) -> list[int]:
    times = (file.metadata.row_group(n).column(0).statistics for n in range(file.num_row_groups))
    return [n for n, s in enumerate(times) if s.min_raw < span.end and s.max_raw >= span.start]


@dataclass(frozen=True)
class Part:
    """One partition's files, verified and still compressed."""

    span: Span
    files: dict[str, bytes] = field(repr=False)

    def read(self, table: str, span: Span) -> pa.Table:
        file = pq.ParquetFile(pa.BufferReader(self.files[table]))
        rows = file.read_row_groups(_groups(file, span), shown_columns(table))
        whole = span.start <= self.span.start and self.span.end <= span.end
        return rows if whole else _within(rows, span)

    def restated_book(self) -> pa.Table:
        """The opening book as snapshot rows, for depth that resumes after a skipped partition."""
        book = self.read("opening_book", Span(self.span.start, self.span.start + 1))
        columns = {name: book[name] for name in book.column_names}
        nothing = pa.nulls(len(book))
        columns |= {"received": nothing, "update_id": nothing, "is_snapshot": nothing.is_null()}
        schema = pa.schema(SCHEMAS["depth"].field(name) for name in shown_columns("depth"))
        return pa.table(columns).select(schema.names).cast(schema)

    def book_before(self, moment: int) -> "pd.DataFrame":
        """After every event earlier than `moment`; or the first proven book, if that is later."""
        import pandas as pd

        opening = self.read("opening_book", self.span).to_pandas()
        changes = self.read("depth", Span(self.span.start, moment)).to_pandas()
        if len(snapshots := changes[changes["is_snapshot"]]):
            same = snapshots[["time", "update_id"]].fillna({"update_id": -1})
            last = snapshots.index[(same == same.iloc[-1]).all(axis=1)]
            start = last[np.r_[True, np.diff(last) != 1]][-1]
            opening, changes = opening[:0], changes.loc[start:]
        book = pd.concat([opening, changes[opening.columns]]) if len(changes) else opening
        book = book.drop_duplicates(["is_bid", "price"], keep="last")
        book = book[book["size"] > 0]
        order = np.lexsort((book["price"].where(~book["is_bid"], -book["price"]), ~book["is_bid"]))
        return pd.DataFrame(book.iloc[order].reset_index(drop=True))


@dataclass(frozen=True)
class MarketData:
    """Accepted data over a range. Each table becomes a DataFrame when it is first used."""

    partitions: list[Status]
    """What the data comes from, with any override."""
    skipped: list[Status]
    span: Span
    parts: list[Part] = field(repr=False)

    @cached_property
    def depth(self) -> "pd.DataFrame":
        """A row for each level change. The rows of a snapshot replace the whole book."""
        return self._frame("depth")

    @cached_property
    def trades(self) -> "pd.DataFrame":
        return self._frame("trades")

    @cached_property
    def top(self) -> "pd.DataFrame":
        """The best bid and ask after each event."""
        return self._frame("top")

    @cached_property
    def opening_book(self) -> "pd.DataFrame":
        """The book that `depth` starts from, best first. `time` is from when each level holds."""
        return (
            self.parts[0].book_before(self.span.start)
            if self.parts
            else self._frame("opening_book")
        )

    def _frame(self, table: str) -> "pd.DataFrame":
        tables = []
        for n, part in enumerate(self.parts):
            if table == "depth" and n and self.parts[n - 1].span.end != part.span.start:
                tables.append(part.restated_book())
            tables.append(part.read(table, self.span))
        nothing = SCHEMAS[table].empty_table().select(shown_columns(table))
        frame: pd.DataFrame = (pa.concat_tables(tables) if tables else nothing).to_pandas()
        return frame


def exact_batches(stream: IO[bytes], table: str, span: Span) -> Iterator[pa.RecordBatch]:
    """With every price and size as a decimal."""
    # Imported late: it brings the compiler, which reading into pandas does not need.
    from llm_qc.capture.decimals import exact_array

    file = pq.ParquetFile(stream)
    for group in _groups(file, span):
        for rows in _within(file.read_row_group(group), span).to_batches():
            columns = {name: rows[name] for name in shown_columns(table)}
            for name, column in columns.items():
                if column.type == pa.float64():
                    columns[name] = exact_array(column.to_numpy(zero_copy_only=False))
                if f"{name}_exact" in rows.schema.names:
                    columns[name] = pc.coalesce(rows[f"{name}_exact"], columns[name])
            if len(rows):
                yield pa.record_batch(columns)
