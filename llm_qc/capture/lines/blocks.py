"""A file as blocks of whole lines."""

from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from llm_qc.capture.files import DAMAGED_ARCHIVE, RawFile
from llm_qc.capture.limits import MAX_LINE_BYTES
from llm_qc.capture.records import Array
from llm_qc.core.compiled import compiled, unsigned, word_at
from llm_qc.core.errors import InputError

BLOCK_BYTES = 4 << 20
NEWLINE = ord("\n")
BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Block(NamedTuple):
    text: Array
    ends: Array
    """Where each line's newline is. The scanners rely on it being there."""
    first_line: int
    unfinished: bool = False
    """The file's last line had no newline of its own."""
    damage: str | None = None
    """The kind of Mark to leave if decompression failed after this block."""


def read_blocks(file: RawFile, *, one_document: bool = False) -> Iterator[Block]:
    """`one_document` reads a pretty-printed file as if it were a single line."""
    with file.open() as stream:
        rest, line, finished = np.empty(0, "u1"), 1, False
        while not finished:
            if len(rest) > MAX_LINE_BYTES:
                what = "JSON document" if one_document else "line"
                limit = MAX_LINE_BYTES >> 20
                raise InputError(f"{file.url}, line {line}: a {what} is longer than {limit} MiB.")
            text = np.empty(max(BLOCK_BYTES, 2 * len(rest)) + 1, "u1")
            text[: len(rest)] = rest
            size, damage = _fill(stream, text[:-1], len(rest))
            finished = size < len(text) - 1
            if line == 1 and text[: min(size, 3)].tobytes() == BYTE_ORDER_MARK:
                text[:3] = ord(" ")
            unfinished = bool(finished and size and (one_document or text[size - 1] != NEWLINE))
            if unfinished:
                text[size] = NEWLINE
                size += 1
            ends = np.empty(size + 1, "i4")
            ends = ends[: _find_newlines(text[:size], ends)].copy()
            if one_document:
                ends = ends[-1:] if finished else ends[:0]
            rest = text[ends[-1] + 1 if len(ends) else 0 : size]
            if len(ends) or damage:
                yield Block(text, ends, line, unfinished, damage)
            line += len(ends)


@compiled
def _find_newlines(text: Array, ends: Array) -> int:
    ones, count, whole = unsigned(0x0101010101010101), unsigned(0), len(text) // 8 * 8
    for at in range(0, whole, 8):
        # A byte that was a newline is now zero, and borrows when one is subtracted.
        word = word_at(text, unsigned(at)) ^ ones * unsigned(NEWLINE)
        if (word - ones) & ~word & ones << unsigned(7):
            for i in range(8):
                ends[count] = at + i
                count += unsigned(text[unsigned(at + i)] == NEWLINE)
    for at in range(whole, len(text)):
        ends[count] = at
        count += unsigned(text[at] == NEWLINE)
    return count


def _fill(stream: IO[bytes], text: Array, size: int) -> tuple[int, str | None]:
    try:
        while size < len(text) and (got := stream.readinto1(text[size:].data)):  # type: ignore[attr-defined]
            size += got
    except DAMAGED_ARCHIVE as error:
        return size, "torn" if isinstance(error, EOFError) else "corrupt"
    return size, None
