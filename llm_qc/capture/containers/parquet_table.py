"""Parquet files with the schema's columns. A row's number stands in for its line."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pyarrow as pa

from llm_qc.capture.containers.assembly import Piece, assemble
from llm_qc.capture.containers.grid import ArrowGrid
from llm_qc.capture.containers.headings import check_names, looks_like_market_data, schema_names
from llm_qc.capture.containers.schema import Table
from llm_qc.capture.files import RawFile
from llm_qc.capture.records import Batch, Mark, PassedOver
from llm_qc.core.errors import InputError
from llm_qc.core.threads import overlapped

MAGIC = b"PAR1"
BATCH_ROWS = 1 << 17


@contextmanager
def opened(file: RawFile) -> Iterator[Any]:
    import pyarrow.parquet as pq

    try:
        with file.fs.open(file.path, "rb") as stream:
            yield pq.ParquetFile(stream, page_checksum_verification=True, buffer_size=1 << 20)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{file.url}: not a readable Parquet table ({error}).") from None


def matches(file: RawFile, head: bytes) -> bool:
    if not head.startswith(MAGIC):
        return False
    # One that was asked for, or is broken, is claimed so that `read` can say what is wrong.
    with suppress(InputError), opened(file) as parquet:
        return file.named or looks_like_market_data(parquet.schema_arrow.names)
    return True


def read(file: RawFile) -> Iterator[Batch | Mark | PassedOver]:
    table = Table(file)

    def decode(part: tuple[int, pa.RecordBatch]) -> Piece:
        first, rows = part
        names = schema_names(rows.schema.names)
        columns = {
            n: _plain(file, n, column) for n, column in zip(names, rows.columns, strict=True)
        }
        piece = table.decode(ArrowGrid(columns, first + np.arange(len(rows))))
        if piece.complaint:  # No recording accident leaves a bad row in a sound Parquet file.
            raise InputError(piece.complaint)
        return piece

    with opened(file) as parquet:
        headings = parquet.schema_arrow.names
        names = schema_names(headings)
        check_names(names, file.url)
        used = [heading for heading, name in zip(headings, names, strict=True) if name]
        yield from assemble(file, overlapped(decode, _numbered(parquet, used)))


def _numbered(parquet: Any, columns: list[str]) -> Iterator[tuple[int, pa.RecordBatch]]:
    first = 1
    for rows in parquet.iter_batches(BATCH_ROWS, columns=columns):
        yield first, rows
        first += len(rows)


def _plain(file: RawFile, name: str, column: pa.Array) -> pa.Array:
    """As a type whose text is what a CSV file would hold."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_timestamp(column.type):
        if column.type.tz is None:
            raise InputError(
                f"{file.url}: {name} has no time zone. If it is UTC, say so, as with pandas' "
                ".dt.tz_localize('UTC')."
            )
        return column.cast(pa.int64())
    return column
