"""What passes between neighbouring partitions."""

from dataclasses import dataclass, field

import msgspec
import numpy as np

from llm_qc.audit.checksums import AS_WRITTEN
from llm_qc.capture.chunks import pack, unpack
from llm_qc.capture.records import MISSING, Batch, Levels, Stream
from llm_qc.core.names import Instrument


class LastTrade(msgspec.Struct, frozen=True):
    id: int = MISSING
    time: int = MISSING
    usual_silence: int = 0
    """The longest pause that is not suspicious; 0 if there were too few trades to tell."""


class ProvenBook(msgspec.Struct, frozen=True):
    columns: list[bytes]
    floors: tuple[float, float] = (-np.inf, -np.inf)
    places: int = AS_WRITTEN
    depth_limit: int = 0

    @property
    def levels(self) -> Levels:
        pairs = zip(self.columns, Levels.empty(), strict=True)
        return Levels(*(np.frombuffer(data, like.dtype).copy() for data, like in pairs))


class Closing(msgspec.Struct, frozen=True):
    """How a partition ended. The default is a cold start, with nothing known."""

    last_id: int = MISSING
    time: int = MISSING
    """Of the last depth event."""
    provable: bool = True
    book: ProvenBook | None = None
    snapshot: tuple[str, bytes] | None = None
    """One that no event has reached yet, with its file's name."""
    trades: dict[Stream, LastTrade] = {}

    def encode(self) -> bytes:
        return msgspec.msgpack.encode(self)

    @classmethod
    def decode(cls, data: bytes) -> "Closing":
        return msgspec.msgpack.decode(data, type=cls)


def held_snapshot(name: str, snapshot: Batch) -> tuple[str, bytes]:
    return name, pack(snapshot).to_pybytes()


def snapshot_held(closing: Closing, instrument: Instrument) -> Batch | None:
    return unpack(closing.snapshot[1], instrument, Stream.SNAPSHOTS) if closing.snapshot else None


@dataclass(frozen=True)
class Next:
    """The first message of a stream after a partition."""

    name: str
    batch: Batch
    provable: bool


@dataclass(frozen=True)
class Neighbours:
    before: Closing = field(default_factory=Closing)
    after: dict[Stream, Next] = field(default_factory=dict)
