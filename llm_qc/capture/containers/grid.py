"""Part of a table as text cells, whatever kind of file it came from."""

from collections.abc import Collection, Mapping
from typing import Protocol

import numpy as np
import pyarrow as pa

from llm_qc.capture.cells import Cells
from llm_qc.capture.columns import distinct
from llm_qc.capture.containers.headings import MESSAGE_COLUMNS
from llm_qc.capture.records import Array


class Grid(Protocol):
    lines: Array
    """Where each row is in its file."""

    @property
    def columns(self) -> Collection[str]: ...

    def cells(self, column: str, rows: Array) -> Cells:
        """Blank if there is no such column."""

    def changes(self) -> Array:
        """The first row, and at least those that differ in MESSAGE_COLUMNS from the row before."""


class ArrowGrid:
    """Each column's different values are spelled out once, so that one parser reads them all."""

    def __init__(self, columns: Mapping[str, pa.Array], lines: Array) -> None:
        self.lines = lines
        self.columns = {name: _spelled(column) for name, column in columns.items()}

    def cells(self, column: str, rows: Array) -> Cells:
        return self.columns[column].take(rows) if column in self.columns else Cells.blank(len(rows))

    def changes(self) -> Array:
        changed = np.arange(len(self.lines)) == 0
        for name in set(MESSAGE_COLUMNS) & set(self.columns):
            changed[1:] |= np.diff(self.columns[name].starts) != 0
        return np.flatnonzero(changed)


def _spelled(column: pa.Array) -> Cells:
    different, value_of = distinct(column)
    spelled = different.cast(pa.string()).to_pylist()
    nothing = (None, "nan") if pa.types.is_floating(column.type) else (None,)
    texts = [b"" if text in nothing else text.strip().encode() for text in spelled]
    lengths = np.array([len(text) for text in texts], "i4")
    ends = np.cumsum(lengths + 1, dtype="i4") - 1
    text = np.frombuffer(bytearray(b" ".join([*texts, b""])), "u1")
    return Cells(text, ends - lengths, ends).take(value_of)
