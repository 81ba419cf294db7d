"""What a repair writes: one instrument's decoded messages as Parquet, with where each came from.

A row is a message, and a row group holds one stream. `origin` and `origin_line` point into the
files that the footer lists.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import msgspec
import numpy as np
import pyarrow as pa

from llm_qc.capture.arrow import to_arrow, to_numpy
from llm_qc.capture.chunks import KINDS
from llm_qc.capture.clock import EARLIEST, LATEST
from llm_qc.capture.containers.parquet_table import MAGIC, opened
from llm_qc.capture.files import RawFile
from llm_qc.capture.records import EVENT, MISSING, TICKER, TRADE, Batch, Levels, Mark, Stream
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument
from llm_qc.core.times import SECOND

VERSION = 1
KEY = b"llm_qc.repair"

_RENAMED = {"source": "origin", "line": "origin_line"}
_FIELDS = {name: kind[name] for kind in (EVENT, TRADE, TICKER) for name in kind.names or ()}
_LEVELS = {f"level_{name}": column.dtype for name, column in Levels.empty()._asdict().items()}
SCHEMA = pa.schema(
    [(_RENAMED.get(name, name), pa.from_numpy_dtype(kind)) for name, kind in _FIELDS.items()]
    + [(name, pa.list_(pa.from_numpy_dtype(kind))) for name, kind in _LEVELS.items()]
)


class Origin(msgspec.Struct):
    url: str
    sha256: str
    donor: bool


class _Versioned(msgspec.Struct):
    version: int


class Footer(_Versioned):
    instrument: Instrument
    origins: list[Origin]
    actions: list[str]
    marks: list[Mark]
    """Damage that the repair could not clear, and disconnects. Their lines are the origins'."""
    groups: list[tuple[Stream, int]]
    """Each row group's stream and subscribed depth."""


class Writer:
    def __init__(self, sink: IO[bytes], instrument: Instrument) -> None:
        import pyarrow.parquet as pq

        self._instrument = instrument
        self._groups: list[tuple[Stream, int]] = []
        self.parquet = pq.ParquetWriter(sink, SCHEMA, compression="zstd", write_page_checksum=True)

    def add(self, batch: Batch) -> None:
        rows = batch.rows
        columns = {_RENAMED.get(n, n): to_arrow(rows[n]) for n in rows.dtype.names or ()}
        if rows.dtype == EVENT:
            offsets = to_arrow(np.r_[0, np.cumsum(rows["levels"])].astype("i4"))
            for name, column in zip(_LEVELS, batch.levels, strict=True):
                columns[name] = pa.ListArray.from_arrays(offsets, to_arrow(column))
        arrays = [columns.get(field.name) or pa.nulls(len(rows), field.type) for field in SCHEMA]
        self.parquet.write_batch(pa.record_batch(arrays, schema=SCHEMA), row_group_size=len(rows))
        self._groups.append((batch.stream, batch.depth_limit))

    def describe(self, origins: list[Origin], actions: list[str], marks: list[Mark]) -> None:
        footer = Footer(VERSION, self._instrument, origins, actions, marks, self._groups)
        self.parquet.add_key_value_metadata({KEY: msgspec.json.encode(footer)})


def matches(file: RawFile, head: bytes) -> bool:
    if head.startswith(MAGIC):
        with suppress(InputError), opened(file) as parquet:
            return KEY in (parquet.metadata.metadata or {})
    return False


def read_footer(file: RawFile) -> Footer:
    with opened(file) as parquet:
        text, groups = parquet.metadata.metadata[KEY], parquet.num_row_groups
        if (version := _decoded(file, text, _Versioned).version) != VERSION:
            raise InputError(f"{file.url}: repair format {version} needs a newer llm-qc.")
        footer: Footer = _decoded(file, text, Footer)
        if len(footer.groups) != groups or parquet.schema_arrow.types != SCHEMA.types:
            raise _altered(file)
        return footer


def read(file: RawFile) -> Iterator[Batch | Mark]:
    footer, line = read_footer(file), 1
    with opened(file) as parquet:
        for group, (stream, depth_limit) in enumerate(footer.groups):
            table = parquet.read_row_group(group).rename_columns([*_FIELDS, *_LEVELS])
            rows, levels = np.zeros(len(table), KINDS.get(stream, EVENT)), Levels.empty()
            for name in rows.dtype.names or ():
                rows[name] = to_numpy(table[name].combine_chunks(), _FIELDS[name])
            rows["source"], rows["line"] = 0, line + np.arange(len(rows))
            line += len(rows)
            if rows.dtype == EVENT:
                flat = (table[name].combine_chunks().flatten() for name in _LEVELS)
                levels = Levels(*map(np.array, map(to_numpy, flat, _LEVELS.values())))
            batch = Batch(footer.instrument, stream, rows, levels, depth_limit)
            if not _is_sound(batch):
                raise _altered(file)
            yield batch
    yield from footer.marks


def _is_sound(batch: Batch) -> bool:
    """The compiled audits trust their input to be as a decoder leaves it."""
    rows, (key, size, *_) = batch.rows, batch.levels
    counts = rows["levels"] if rows.dtype == EVENT else np.zeros(1, "i4")
    timed = (rows["time"] >= EARLIEST * SECOND) & (rows["time"] < LATEST * SECOND)
    return bool(
        (timed | ((rows["time"] == MISSING) & (batch.stream is Stream.TICKERS))).all()
        and (counts >= 0).all()
        and all(len(column) == counts.sum() for column in batch.levels)
        and (np.isfinite(key) & np.isfinite(size) & (key != 0) & (size >= 0)).all()
    )


def _decoded(file: RawFile, text: bytes, kind: type[_Versioned]) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise _altered(file) from None


def _altered(file: RawFile) -> InputError:
    return InputError(f"{file.url}: this repaired file was altered. Run the repair again.")
