"""Reading gzip and zstd so that every byte before a cut is delivered, and then the cut is told."""

import io
import sys
from collections.abc import Callable
from typing import IO, Any

from isal import igzip_lib

from llm_qc.capture.limits import INFLATION_ALLOWANCE, MAX_INFLATION
from llm_qc.core.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CORRUPT: tuple[Any, ...] = (igzip_lib.IsalError, zstd.ZstdError)
DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"\x1f\x8b": lambda: igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP),
    b"\x28\xb5\x2f\xfd": zstd.ZstdDecompressor,
}
STEP = 1 << 20


class Inflating(io.RawIOBase):
    """The libraries' own file objects drop the data of the read that meets the cut."""

    def __init__(self, source: IO[bytes], decompressor: Callable[[], Any], name: str) -> None:
        self._source, self._new, self._member = source, decompressor, decompressor()
        self._name, self._inflated = name, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            packed = b""
            if self._member.eof:
                packed = self._member.unused_data.lstrip(b"\0")
                while not packed and (more := self._source.read(STEP)):
                    packed = more.lstrip(b"\0")
                if not packed:
                    return 0
                self._member = self._new()
            elif self._member.needs_input and not (packed := self._source.read(STEP // 8)):
                raise EOFError("the compressed data is cut off")
            if data := self._member.decompress(packed, min(len(buffer), STEP)):
                memoryview(buffer)[: len(data)] = data
                self._inflated += len(data)
                refuse_bombs(self._name, self._source.tell(), self._inflated)
                return len(data)


def refuse_bombs(name: str, packed: int, inflated: int) -> None:
    if inflated > max(INFLATION_ALLOWANCE, MAX_INFLATION * packed):
        raise InputError(f"{name}: inflates more than {MAX_INFLATION} times, as no capture does.")
