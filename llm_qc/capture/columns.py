"""Small operations on Arrow columns that, like those in `arrow`, avoid importing pandas."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from llm_qc.capture.arrow import to_numpy
from llm_qc.capture.records import Array


def values(column: pa.Array) -> Array:
    """A read-only view of a column of numbers or booleans that has no nulls."""
    if pa.types.is_boolean(column.type):
        return to_numpy(column.cast(pa.uint8()), bool)
    return to_numpy(column, "f8" if column.type == pa.float64() else str(column.type))


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    return sliced(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))


def sliced(data: bytes, offsets: Array) -> pa.Array:
    """The strings that lie between consecutive offsets into UTF-8 data."""
    buffers = [None, pa.py_buffer(offsets.astype("i4")), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def distinct(column: pa.Array) -> tuple[pa.Array, Array]:
    """A column's different values, null among them, and each row's index into those."""
    coded = column.dictionary_encode(null_encoding="encode")
    return coded.dictionary, values(coded.indices)
