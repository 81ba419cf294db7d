"""What one decoded file contributes to one partition, and where in its blob that lies."""

from typing import IO

import xxhash
from msgspec import Struct

from llm_qc.capture.records import Mark, Stream


class Chunk(Struct, array_like=True, frozen=True):
    offset: int
    length: int
    digest: str
    first_time: int = 0
    first_id: int = 0

    @classmethod
    def append(
        cls, blob: IO[bytes], data: bytes, first_time: int = 0, first_id: int = 0
    ) -> "Chunk":
        chunk = cls(blob.tell(), len(data), xxhash.xxh3_64_hexdigest(data), first_time, first_id)
        blob.write(data)
        return chunk


class Piece(Struct):
    """One stream of a share."""

    chunks: list[Chunk]
    digest: str
    """Of the content alone, however it was cut into chunks."""
    rows: int
    levels: int
    first_time: int
    last_time: int
    first_id: int
    last_id: int
    provable: bool
    """Carries ids or checksums."""


class Share(Struct):
    name: str
    url: str
    pieces: dict[Stream, Piece]
    marks: list[Mark]
    passed_over: int
    """In the whole file."""
    blob: str = ""

    @property
    def holds_data(self) -> bool:
        """Snapshots and tickers only bear on other data; they make no partition of their own."""
        return bool(self.pieces.keys() - {Stream.SNAPSHOTS, Stream.TICKERS})

    def digest(self, *streams: Stream) -> str:
        """Of these streams, or of the whole share."""
        pieces = [(s.value, p.digest) for s, p in self.pieces.items() if s in (streams or Stream)]
        marks = [] if streams else [tuple(mark) for mark in self.marks]
        return xxhash.xxh3_128_hexdigest(repr((sorted(pieces), marks)).encode())


class LogShare(Struct):
    """A log's rows for one interval and a margin around it, for every instrument."""

    name: str
    chunks: list[Chunk]
    digest: str
    blob: str = ""
