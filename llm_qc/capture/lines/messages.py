"""Scanned messages as columns, which is how a venue reads them."""

from dataclasses import dataclass, replace
from typing import Self

import msgspec
import numpy as np

from llm_qc.capture import limits
from llm_qc.capture.cells import Cells, Words
from llm_qc.capture.decimals import TOO_LONG_MESSAGE, Decimals
from llm_qc.capture.lines import scanner
from llm_qc.capture.lines.blocks import Block
from llm_qc.capture.lines.framing import Frames
from llm_qc.capture.records import INVALID, MISSING, Array, Levels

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
        self.records_per_line = 1
        """Learnt as files are read, so that a block is seldom scanned twice for want of room."""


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
        room = keys.records_per_line * len(lines) + 1000
        levels = Levels.empty(len(block.text) // SHORTEST_LEVEL + 1)
        while True:
            scan = scanner.Scan(
                records=np.empty(room, scanner.RECORD),
                spans=np.zeros((len(keys.names), room), "i8"),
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
            room *= 2
            keys.records_per_line = min(room // len(lines), 8)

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

    def _spans(self, key: str) -> Array:
        return np.asarray(self.scan.spans[self.keys.names.index(key)].take(self.rows))

    def _cells(self, key: str, unless: tuple[Array, str] | None = None) -> Cells:
        """`unless` is a mask and the key to read instead where it holds."""
        spans = self._spans(key)
        if unless:
            np.putmask(spans, unless[0], self._spans(unless[1]))
        return Cells(self.block.text, spans.astype("i4"), (spans >> 32).astype("i4"))

    def has(self, key: str) -> Array:
        return np.asarray(self._spans(key) != 0)

    def integer(self, key: str, absent: int = MISSING) -> Array:
        return self._cells(key).digits(absent)

    def time(self, key: str, unless: tuple[Array, str] | None = None) -> Array:
        return self._cells(key, unless).times()

    def tag(self, key: str) -> Array:
        return self._cells(key).tags()

    def decimal(self, key: str, *, is_price: bool = False) -> Decimals:
        values = self._cells(key).decimals()
        too_long = values.too_long | (is_price & (values.tail != 0))
        if too_long.any():
            line = self.block.first_line + self[too_long].field("line")[0]
            raise Refusal(line, TOO_LONG_MESSAGE)
        return values

    def words(self, key: str, unless: tuple[Array, str] | None = None) -> Words:
        codes, texts = self._cells(key, unless).words()
        return Words(codes, [_unescape(text) for text in texts])


def _unescape(raw: str) -> str:
    """Empty if it is not text: a bad escape, half a surrogate pair, or bytes that are not UTF-8."""
    try:
        text = msgspec.json.decode(f'"{raw}"', type=str)
    except msgspec.DecodeError:
        return ""
    return "" if "\ufffd" in text else text
