"""Part of a table as text cells, whatever kind of file it came from."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from llm_qc.capture.clock import read_integers, read_times
from llm_qc.capture.columns import distinct
from llm_qc.capture.decimals import Decimals, read_spans
from llm_qc.capture.lines.messages import Words, _intern, _tags
from llm_qc.capture.records import MISSING, Array

NOT_A_NUMBER = -(2**63)


class Cells(NamedTuple):
    """Some rows of one column, as spans of text."""

    text: Array
    starts: Array
    ends: Array

    @classmethod
    def blank(cls, count: int) -> "Cells":
        return cls(np.zeros(1, "u1"), np.zeros(count, "i4"), np.zeros(count, "i4"))

    def take(self, rows: Array) -> "Cells":
        return Cells(self.text, self.starts.take(rows), self.ends.take(rows))

    def spelled(self, row: int | np.intp) -> str:
        return self.text[self.starts[row] : self.ends[row]].tobytes().decode(errors="replace")

    @property
    def filled(self) -> Array:
        return np.asarray(self.ends > self.starts)

    def decimals(self) -> Decimals:
        return read_spans(*self)

    def times(self) -> Array:
        times = np.empty(len(self.starts), "i8")
        read_times(*self, times)
        return times

    def integers(self, blank: int = MISSING) -> Array:
        """NOT_A_NUMBER where a cell holds anything else."""
        found = np.empty(len(self.starts), "i8")
        read_integers(*self, NOT_A_NUMBER, found)
        # pandas writes 7.0 for 7 in a column that has gaps.
        doubtful = np.flatnonzero((found == NOT_A_NUMBER) & self.filled)
        numbers = self.take(doubtful).decimals()
        whole = numbers.ok & (numbers.value % 1 == 0) & (numbers.value < 1e15) & (numbers.tail == 0)
        found[doubtful[whole]] = numbers.value[whole]
        return np.where(self.filled, found, blank)

    def tags(self) -> Array:
        tags = np.empty(len(self.starts), "i8")
        _tags(*self, tags)
        return tags

    def words(self) -> Words:
        table = np.full(2 << len(self.starts).bit_length(), -1, "i4")
        firsts = np.empty(len(self.starts), "i4")
        _intern(*self, table, firsts)
        different = table[table >= 0]
        codes = np.empty(len(firsts), "i8")
        codes[different] = np.arange(len(different))
        return Words(codes.take(firsts), [self.spelled(row) for row in different])


class Grid(Protocol):
    lines: Array
    """Where each row is in its file."""

    @property
    def columns(self) -> Collection[str]: ...

    def cells(self, column: str, rows: Array) -> Cells:
        """Blank if there is no such column."""

    def changes(self, columns: Iterable[str]) -> Array:
        """The first row, and at least those that differ in these columns from the row before."""


class ArrowGrid:
    """Each column's different values are spelled out once, so that one parser reads them all."""

    def __init__(self, columns: Mapping[str, pa.Array], lines: Array) -> None:
        self.lines = lines
        self.columns = {name: _spelled(column) for name, column in columns.items()}

    def cells(self, column: str, rows: Array) -> Cells:
        return self.columns[column].take(rows) if column in self.columns else Cells.blank(len(rows))

    def changes(self, columns: Iterable[str]) -> Array:
        changed = np.arange(len(self.lines)) == 0
        for name in set(columns) & set(self.columns):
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
