"""A column as spans of a file's text, read as numbers, times or words without copying it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from llm_qc.capture.clock import read_integers, read_times
from llm_qc.capture.decimals import Decimals, read_spans
from llm_qc.capture.records import MISSING, UNIQUE_TAG, Array
from llm_qc.core.compiled import compiled, inlined, signed, unsigned

NOT_A_NUMBER = -(2**63)


class Words(NamedTuple):
    """A text column: each distinct text once, and a code per message. Absent is ""."""

    codes: Array
    texts: Sequence[str]

    def where(self, test: Callable[[str], object]) -> Array:
        return np.array([bool(test(text)) for text in self.texts], bool).take(self.codes)

    def among(self, *texts: str) -> Array:
        return self.where(texts.__contains__)


@inlined
def _word(text: Array, start: int, length: int, n: int) -> int:
    """Eight bytes of a span from its byte `n`; the last eight, or all, if fewer remain."""
    value = unsigned(0)
    if length < 8:
        for i in range(length):
            value = value << unsigned(8) | unsigned(text[start + i])
        return value
    at = start + min(n, length - unsigned(8))
    for i in range(8):  # The compiler makes this one load.
        value |= unsigned(text[at + unsigned(i)]) << unsigned(8 * i)
    return value


@inlined
def _hash(text: Array, start: int, length: int) -> int:
    value = length
    for n in range(unsigned(0), length, unsigned(8)):
        value = (value ^ _word(text, start, length, n)) * unsigned(0x9E3779B97F4A7C15)
        value ^= value >> unsigned(32)
    return value


@compiled
def _tags(text: Array, starts: Array, ends: Array, out: Array) -> None:
    for n in range(len(starts)):
        value = _hash(text, unsigned(starts[n]), unsigned(ends[n] - starts[n]))
        out[n] = signed(value >> unsigned(2)) | UNIQUE_TAG if ends[n] > starts[n] else MISSING


@compiled
def _intern(text: Array, starts: Array, ends: Array, table: Array, firsts: Array) -> None:
    """Gives each span, in `firsts`, the position of the first with the same bytes."""
    mask = unsigned(len(table) - 1)
    for n in range(len(starts)):
        start, length = unsigned(starts[n]), unsigned(ends[n] - starts[n])
        at = _hash(text, start, length) >> unsigned(40) & mask
        while table[at] >= 0:
            seen = table[at]
            same = ends[seen] - starts[seen] == ends[n] - starts[n]
            for i in range(unsigned(0), length if same else unsigned(0), unsigned(8)):
                same &= _word(text, start, length, i) == _word(
                    text, unsigned(starts[seen]), length, i
                )
            if same:
                break
            at = at + unsigned(1) & mask
        if table[at] < 0:
            table[at] = n
        firsts[n] = table[at]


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

    def digits(self, otherwise: int) -> Array:
        """Whole numbers that are written as such."""
        found = np.empty(len(self.starts), "i8")
        read_integers(*self, otherwise, found)
        return found

    def integers(self, blank: int = MISSING) -> Array:
        """NOT_A_NUMBER where a cell holds anything else."""
        found = self.digits(NOT_A_NUMBER)
        # pandas writes 7.0 for 7 in a column that has gaps.
        doubtful = np.flatnonzero((found == NOT_A_NUMBER) & self.filled)
        numbers = self.take(doubtful).decimals()
        whole = numbers.ok & (numbers.value % 1 == 0) & (numbers.value < 1e15) & (numbers.tail == 0)
        found[doubtful[whole]] = numbers.value[whole]
        return np.where(self.filled, found, blank)

    def tags(self) -> Array:
        """Numbers that stand for ids written as text."""
        tags = np.empty(len(self.starts), "i8")
        _tags(*self, tags)
        return tags

    def words(self) -> Words:
        table = np.full(2 << len(self.starts).bit_length(), -1, "i4")
        firsts = np.empty(len(self.starts), "i4")
        _intern(*self, table, firsts)
        different = np.sort(table[table >= 0])
        codes = np.empty(len(firsts), "i8")
        codes[different] = np.arange(len(different))
        return Words(codes.take(firsts), [self.spelled(row) for row in different])
