"""Delimited text to grids, in compiled code.

Rows of one message repeat its symbol and times, so where a line starts like the one before it,
only the rest is scanned.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from llm_qc.capture.cells import Cells, same_bytes
from llm_qc.capture.containers.assembly import Piece, assemble
from llm_qc.capture.containers.headings import MESSAGE_COLUMNS
from llm_qc.capture.containers.schema import Table
from llm_qc.capture.files import RawFile
from llm_qc.capture.lines.blocks import Block, read_blocks
from llm_qc.capture.records import Array, Batch, Mark, PassedOver
from llm_qc.core.compiled import compiled, inlined
from llm_qc.core.errors import InputError
from llm_qc.core.tables import Header, column_name, find_header
from llm_qc.core.threads import overlapped

HEADER_WITHIN_BYTES = 64 << 10
QUOTE, SPACE, COMMA, POINT = b'" ,.'
WHOLE, BLANK, RAGGED = range(3)


class _Split(NamedTuple):
    cuts: Array
    """[row, n] is where field n starts, and the next is one past its end."""
    repeats: Array
    """Whether the row's leading fields are those of the row before."""
    state: Array


@inlined
def _is_blank(text: Array, at: int, end: int, separator: int) -> bool:
    i = np.uint64(at)
    while np.int64(i) < end and (text[i] <= SPACE or text[i] == separator or text[i] == QUOTE):
        i += np.uint64(1)
    return bool(np.int64(i) >= end)


@inlined
def _cut(text: Array, end: int, separator: int, field: int, cuts: Array) -> int:
    """Cuts a line from the start of `field` on, and gives its state."""
    fields, quoted = len(cuts) - 1, False
    i, stop = np.uint64(cuts[field]), np.uint64(end)
    while i < stop and field < fields:
        byte = text[i]
        i += np.uint64(1)
        if byte == QUOTE:
            quoted = not quoted
        # Without a branch: where a field ends cannot be predicted.
        cuts[np.uint64(field + 1)] = i
        field += (byte == separator) & (not quoted)
    surplus = not _is_blank(text, int(i), end, separator)
    for unended in range(field + 1, fields + 1):
        cuts[unended] = end + 1
    if _is_blank(text, cuts[0], end, separator):
        return BLANK
    return RAGGED if field < fields - 1 or surplus or quoted else WHOLE


@compiled
def _split(text: Array, ends: Array, separator: int, leading: int, out: _Split) -> None:
    cuts, start, before = out.cuts, 0, 0
    for n in range(len(ends)):
        length = cuts[n - 1, leading] - before if n and out.state[n - 1] == WHOLE else 0
        repeats = 0 < length <= ends[n] - start and same_bytes(text, before, start, length)
        cuts[n, 0], known = start, leading * repeats
        for field in range(1, known + 1):
            cuts[n, field] = cuts[n - 1, field] + start - before
        out.repeats[n], out.state[n] = repeats, _cut(text, ends[n], separator, known, cuts[n])
        before, start = start, ends[n] + 1


@compiled
def _trim(text: Array, cuts: Array, rows: Array, field: int, starts: Array, ends: Array) -> None:
    for n in range(len(rows)):
        start, end = np.uint64(cuts[rows[n], field]), np.uint64(cuts[rows[n], field + 1] - 1)
        while start < end and (text[start] <= SPACE or text[start] == QUOTE):
            start += np.uint64(1)
        while start < end and (
            text[end - np.uint64(1)] <= SPACE or text[end - np.uint64(1)] == QUOTE
        ):
            end -= np.uint64(1)
        starts[n], ends[n] = start, end


class _TextGrid:
    """A block's rows, less blank ones and headers. A ragged row reads as all blank cells."""

    def __init__(self, block: Block, header: Header, names: Sequence[str]) -> None:
        self.columns = {name: field for field, name in enumerate(names) if name}
        self._text = text = block.text
        # Where an archive breaks off, even a line that looks whole may have lost digits.
        count = len(block.ends) - bool(block.damage and block.unfinished)
        fields = max(n for n, name in enumerate(header.columns, 1) if name)
        leading = 1 + max(self.columns.get(name, 0) for name in MESSAGE_COLUMNS)
        cuts, repeats, state = split = _Split(
            np.empty((count, fields + 1), "i4"), np.empty(count, bool), np.empty(count, "u1")
        )
        # The last field has no separator to close it, so it cannot be among the leading ones.
        _split(text, block.ends[:count], ord(header.separator), leading % fields, split)
        self._cuts, self._repeats = cuts, repeats
        self.lines = block.first_line + np.arange(count)
        state[: max(header.line - block.first_line + 1, 0)] = BLANK
        fresh = np.flatnonzero((~repeats | (np.roll(state, 1) == BLANK)) & (state == WHOLE))
        for row in fresh[text[self.cells("time", fresh).starts] >= ord("A")]:
            if all(
                column_name(self.cells(name, row[None]).spelled(0)) == header.columns[field]
                for name, field in self.columns.items()
            ):
                state[row] = BLANK
        if state.any():
            odd = np.flatnonzero(state)
            repeats[odd] = repeats[np.minimum(odd + 1, count - 1)] = False
            cuts[state == RAGGED] = np.arange(fields + 1)  # Every cell ends where it starts.
            kept = state != BLANK
            self._cuts, self._repeats, self.lines = cuts[kept], repeats[kept], self.lines[kept]
        if header.separator == ";":
            self._read_decimal_commas()

    def _read_decimal_commas(self) -> None:
        """Where commas mark decimals, points group thousands; swapped, those are then refused."""
        edges = np.zeros(len(self._text) + 1, "i4")
        for column in ("price", "size"):
            _, starts, ends = self.cells(column, np.arange(len(self.lines)))
            np.add.at(edges, starts, 1)
            np.add.at(edges, ends, -1)
        in_number = np.cumsum(edges[:-1], dtype="i4") > 0
        commas, points = (in_number & (self._text == mark) for mark in (COMMA, POINT))
        if commas.any():
            self._text[commas], self._text[points] = POINT, COMMA

    def cells(self, column: str, rows: Array) -> Cells:
        if column not in self.columns:
            return Cells.blank(len(rows))
        cells = Cells(self._text, np.empty(len(rows), "i4"), np.empty(len(rows), "i4"))
        _trim(self._text, self._cuts, rows, self.columns[column], cells.starts, cells.ends)
        return cells

    def changes(self) -> Array:
        return np.flatnonzero(~self._repeats)


def header_in(head: bytes, is_header: Callable[[list[str]], bool]) -> Header | None:
    text = head[:HEADER_WITHIN_BYTES].decode("utf-8-sig", errors="replace")
    return None if "{" in text[:200] else find_header(text, is_header)


def header_of(file: RawFile, is_header: Callable[[list[str]], bool]) -> Header:
    for block in islice(read_blocks(file), 1):
        head = block.text[: block.ends[-1] + 1 if len(block.ends) else 0].tobytes()
        if header := header_in(head, is_header):
            return header
    raise InputError(f"{file.url}: the file is cut off in its header, or is being rewritten.")


def read_delimited(
    file: RawFile, header: Header, names: Sequence[str], table: Table
) -> Iterator[Batch | Mark | PassedOver]:
    """`names` says which of the schema's columns each field is; "" for one that is not used."""

    def decode(block: Block) -> Piece:
        piece = table.decode(_TextGrid(block, header, names))
        return piece.ended(block.first_line + len(block.ends) - 1, block.unfinished, block.damage)

    return assemble(file, overlapped(decode, read_blocks(file)))
