"""A DataFrame as a Parquet file in memory, so that it takes the same road as any other file."""

import io
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.implementations.memory import MemoryFileSystem
from xxhash import xxh3_128_hexdigest

from llm_qc.capture.containers.headings import schema_names
from llm_qc.capture.files import RawFile
from llm_qc.core.errors import InputError


def as_file(frame: Any) -> RawFile:
    """Takes a pandas or polars DataFrame or an Arrow table. The name is a digest of the content."""
    content = io.BytesIO()
    try:
        table = pa.table(frame).replace_schema_metadata()
        used = [n for n, name in enumerate(schema_names(table.column_names)) if name]
        pq.write_table(table.select(used).combine_chunks(), content)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise InputError(f"The DataFrame cannot be read as a table: {error}") from None
    path = f"/dataframe-{xxh3_128_hexdigest(content.getbuffer())}.parquet"
    memory = MemoryFileSystem(skip_instance_cache=True)
    memory.store = {}  # Its own, not the process-wide one: the bytes go when the RawFile does.
    memory.pipe_file(path, content.getvalue())
    return RawFile(memory, path, content.tell(), 0.0)
