"""A column as spans of a file's text, read as numbers, times or words without copying it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from llm_qc.capture.clock import read_integers, read_times
from llm_qc.capture.decimals import Decimals, read_spans
from llm_qc.capture.records import MISSING, UNIQUE_TAG, Array
from llm_qc.core.compiled import compiled, inlined, signed, unsigned, word_at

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
def same_bytes(text: Array, a: int, b: int, length: int) -> bool:
    a, b, length, eight = unsigned(a), unsigned(b), unsigned(length), unsigned(8)
    different = i = unsigned(0)
    if length < eight:
        for i in range(length):
            different |= unsigned(text[a + i] ^ text[b + i])
        return different == 0
    while i + eight < length:
        different |= word_at(text, a + i) ^ word_at(text, b + i)
        i += eight
    return different | word_at(text, a + length - eight) ^ word_at(text, b + length - eight) == 0


@inlined
def _hash(text: Array, start: int, length: int) -> int:
    value = unsigned(0)
    for i in range(length):
        value = (value + unsigned(text[start + i])) * unsigned(0x9E3779B97F4A7C15)
    return value


@compiled
def _tags(text: Array, starts: Array, ends: Array, out: Array) -> None:
    for n in range(len(starts)):
        value = _hash(text, unsigned(starts[n]), unsigned(ends[n] - starts[n]))
        out[n] = signed(value >> unsigned(2)) | UNIQUE_TAG if ends[n] > starts[n] else MISSING


@inlined
def _same_span(text: Array, starts: Array, ends: Array, a: int, b: int) -> bool:
    length = ends[a] - starts[a]
    return bool(length == ends[b] - starts[b] and same_bytes(text, starts[a], starts[b], length))


@compiled
def _intern(
    text: Array, starts: Array, ends: Array, table: Array, codes: Array, firsts: Array
) -> int:
    """Numbers the different spans as they come, notes where each first does, and counts them."""
    mask, count = unsigned(len(table) - 1), 0
    for n in range(len(starts)):
        if n and _same_span(text, starts, ends, n, n - 1):
            codes[n] = codes[n - 1]
            continue
        at = _hash(text, unsigned(starts[n]), unsigned(ends[n] - starts[n])) >> unsigned(40) & mask
        while table[at] and not _same_span(text, starts, ends, n, signed(firsts[table[at] - 1])):
            at = at + unsigned(1) & mask
        if not table[at]:
            firsts[count], table[at] = n, count + 1
            count += 1
        codes[n] = table[at] - 1
    return count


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
        table = np.zeros(2 << len(self.starts).bit_length(), "i4")
        codes, firsts = np.empty(len(self.starts), "i8"), np.empty(len(self.starts), "i4")
        count = _intern(*self, table, codes, firsts)
        return Words(codes, [self.spelled(row) for row in firsts[:count].tolist()])
