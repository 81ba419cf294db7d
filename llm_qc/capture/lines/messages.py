"""Scanned messages as columns, which is how a venue reads them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from llm_qc.capture import limits
from llm_qc.capture.clock import read_integers, read_times
from llm_qc.capture.decimals import TOO_LONG_MESSAGE, Decimals, read_spans
from llm_qc.capture.lines import scanner
from llm_qc.capture.lines.blocks import Block
from llm_qc.capture.lines.framing import Frames
from llm_qc.capture.records import INVALID, MISSING, UNIQUE_TAG, Array, Levels
from llm_qc.core.compiled import compiled, inlined, signed, unsigned

SHORTEST_LEVEL = len("[1,1]")
REFUSALS = {
    scanner.TOO_DEEP: f"JSON is nested more than {limits.MAX_NESTING} deep",
    scanner.TOO_MANY_LEVELS: f"a message has over {limits.MAX_LEVELS_PER_MESSAGE:,} levels",
    scanner.TOO_MANY_RECORDS: f"a message has over {limits.MAX_RECORDS_PER_MESSAGE:,} records",
    scanner.NUMBER_TOO_LONG: TOO_LONG_MESSAGE,
}


class Refusal(Exception):
    """A limit was passed. Its arguments are the file's line and the reason."""


class Keys:
    """The JSON keys that a venue wants, at whatever depth they stand."""

    def __init__(self, values: str, *, bids: str, asks: str, timed_levels: bool = False) -> None:
        self.names = list(dict.fromkeys(f"{values} {bids} {asks}".split()))
        self.table = scanner.key_table(self.names, bids.split(), asks.split(), timed_levels)


class Words(NamedTuple):
    """A text column: each distinct text once, and a code per message. Absent is ""."""

    codes: Array
    texts: Sequence[str]

    def where(self, test: Callable[[str], object]) -> Array:
        return np.array([bool(test(text)) for text in self.texts], bool).take(self.codes)

    def among(self, *texts: str) -> Array:
        return self.where(texts.__contains__)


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
            for i in range(length if same else unsigned(0)):
                same &= text[start + i] == text[unsigned(starts[seen]) + i]
            if same:
                break
            at = at + unsigned(1) & mask
        if table[at] < 0:
            table[at] = n
        firsts[n] = table[at]


@compiled
def _gather(spans: Array, rows: Array, slot: int, starts: Array, ends: Array) -> None:
    for n in range(len(rows)):
        starts[n], ends[n] = spans[rows[n], 2 * slot], spans[rows[n], 2 * slot + 1]


@dataclass(frozen=True)
class Messages:
    """Some of a block's records."""

    block: Block
    frames: Frames
    keys: Keys
    scan: scanner.Scan
    rows: Array

    @classmethod
    def read(cls, block: Block, frames: Frames, lines: Array, keys: Keys) -> Self:
        room = 2 * len(lines) + 16
        levels = Levels.empty(len(block.text) // SHORTEST_LEVEL + 1)
        while True:
            scan = scanner.Scan(
                records=np.empty(room, scanner.RECORD),
                spans=np.empty((room, 2 * len(keys.names)), "i4"),
                levels=levels,
                used=np.zeros(2, "i8"),
                stack=np.empty((limits.MAX_NESTING, 3), "i8"),
            )
            stop, line = scanner.scan_lines(
                block.text, frames.starts, frames.ends, lines, keys.table, scan
            )
            if stop in REFUSALS:
                raise Refusal(block.first_line + line, REFUSALS[stop])
            if stop != scanner.FULL:
                return cls(block, frames, keys, scan, np.arange(scan.used[0]))
            room *= 4

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, selection: Array) -> Self:
        return replace(self, rows=self.rows[selection])

    def field(self, name: str) -> Array:
        return np.asarray(self.scan.records[name][self.rows])

    @property
    def root(self) -> Self:
        """For each record, the whole message that it is part of."""
        return replace(self, rows=self.field("root").astype("i8"))

    def following(self, steps: Array | int) -> Self:
        """The records so many places on; the record itself where that is another message's."""
        ahead = replace(self, rows=np.minimum(self.rows + steps, self.scan.used[0] - 1))
        same = ahead.field("root") == self.field("root")
        return replace(self, rows=np.where(same, ahead.rows, self.rows))

    @property
    def invalid(self) -> Array:
        return np.asarray(self.field("flags") & INVALID)

    @property
    def has_both_sides(self) -> Array:
        both = scanner.HAS_BIDS | scanner.HAS_ASKS
        return np.asarray(self.field("flags") & both == both)

    @property
    def has_levels(self) -> Array:
        return np.asarray(self.field("flags") & (scanner.HAS_BIDS | scanner.HAS_ASKS) != 0)

    def _spans(self, key: str) -> tuple[Array, Array]:
        starts, ends = np.empty(len(self), "i4"), np.empty(len(self), "i4")
        _gather(self.scan.spans, self.rows, self.keys.names.index(key), starts, ends)
        return starts, ends

    def has(self, key: str) -> Array:
        return np.asarray(self._spans(key)[1] > 0)

    def integer(self, key: str, absent: int = MISSING) -> Array:
        values = np.empty(len(self), "i8")
        read_integers(self.block.text, *self._spans(key), absent, values)
        return values

    def time(self, key: str) -> Array:
        values = np.empty(len(self), "i8")
        read_times(self.block.text, *self._spans(key), values)
        return values

    def tag(self, key: str) -> Array:
        """A number that stands for an id written as text."""
        values = np.empty(len(self), "i8")
        _tags(self.block.text, *self._spans(key), values)
        return values

    def decimal(self, key: str, *, is_price: bool = False) -> Decimals:
        values = read_spans(self.block.text, *self._spans(key))
        too_long = values.too_long | (is_price & (values.tail != 0))
        if too_long.any():
            line = self.block.first_line + self[too_long].field("line")[0]
            raise Refusal(line, TOO_LONG_MESSAGE)
        return values

    def words(self, key: str, unless: tuple[Array, str] | None = None) -> Words:
        """`unless` is a mask and the key to read instead where it holds."""
        starts, ends = self._spans(key)
        if unless:
            other_starts, other_ends = self._spans(unless[1])
            np.putmask(starts, unless[0], other_starts)
            np.putmask(ends, unless[0], other_ends)
        table = np.full(2 << len(self).bit_length(), -1, "i4")
        firsts = np.empty(len(self), "i4")
        _intern(self.block.text, starts, ends, table, firsts)
        distinct = np.sort(table[table >= 0])
        codes = np.empty(len(self), "i8")
        codes[distinct] = np.arange(len(distinct))
        texts = [_unescape(self.block.text[starts[n] : ends[n]].tobytes()) for n in distinct]
        return Words(codes.take(firsts), texts)


def _unescape(raw: bytes) -> str:
    try:
        text: str = json.loads(b'"%s"' % raw)
        return text.encode().decode()
    except ValueError:
        return ""
