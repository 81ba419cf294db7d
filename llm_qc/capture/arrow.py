"""NumPy to Arrow and back without copies. pyarrow's own converters import pandas, which is slow."""

import numpy as np
import pyarrow as pa

from llm_qc.capture.records import Array

EXACT = pa.decimal128(38, 18)


def to_arrow(values: Array, kind: pa.DataType = None, valid: Array | None = None) -> pa.Array:
    kind = kind or pa.from_numpy_dtype(values.dtype)
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(kind, len(values), [None if valid is None else _bits(valid), data])


def to_numpy(array: pa.Array, kind: np.typing.DTypeLike) -> Array:
    """A read-only view of a fixed-width array's values."""
    if not len(array):
        return np.empty(0, kind)
    return np.frombuffer(array.buffers()[1], kind)[array.offset : array.offset + len(array)]


def _bits(values: Array) -> pa.Buffer:
    return pa.py_buffer(np.packbits(values, bitorder="little"))
