"""Raw files, local or at any fsspec URL, plain or compressed. They are only ever read."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from os import PathLike, fspath
from typing import IO, Any, TypeAlias, cast

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs

from llm_qc.capture.inflate import CORRUPT, DECOMPRESSORS, Inflating
from llm_qc.core.errors import InputError

Location: TypeAlias = str | PathLike[str]

DAMAGED_ARCHIVE = (EOFError, zipfile.BadZipFile, zlib.error, *CORRUPT)
"""What a read raises when a compressed file is cut off (EOFError) or corrupt."""


@dataclass(frozen=True)
class RawFile:
    fs: AbstractFileSystem = field(compare=False, repr=False)
    path: str
    size: int
    modified: float
    named: bool = field(default=True, compare=False)
    """Asked for by name, not merely found in a folder."""

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def url(self) -> str:
        return cast(str, self.fs.unstrip_protocol(self.path)).removeprefix("file://")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's content, decompressed."""
        with ExitStack() as stack:
            stream = stack.enter_context(self.fs.open(self.path, "rb"))
            magic = stream.read(4)
            stream.seek(0)
            if decompressor := DECOMPRESSORS.get(magic) or DECOMPRESSORS.get(magic[:2]):
                stream = io.BufferedReader(Inflating(stream, decompressor))
            elif magic == b"PK\x03\x04":
                stream = stack.enter_context(self._only_member(zipfile.ZipFile(stream)))
            yield stream

    def _only_member(self, archive: zipfile.ZipFile) -> IO[bytes]:
        members = [m for m in archive.infolist() if not m.is_dir() and _visible(m.filename)]
        if len(members) != 1:
            raise InputError(f"{self.url}: holds {len(members)} files, not one. Unzip it first.")
        return archive.open(members[0])


def _visible(relative_path: str) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in relative_path.split("/"))


def find_files(locations: Iterable[Location]) -> list[RawFile]:
    """The files at these locations, folders searched to any depth, in a stable order."""
    found: dict[str, RawFile] = {}
    for location in locations:
        fs, root = url_to_fs(fspath(location), use_listings_cache=False)
        if not fs.exists(root):
            raise InputError(f"{location}: no such file or folder.")
        for path, info in fs.find(root, detail=True).items():
            if path == root or _visible(path[len(root) :]):
                found[path] = RawFile(fs, path, info["size"], _modified(info), path == root)
    return [found[path] for path in sorted(found)]


def _modified(info: dict[str, Any]) -> float:
    moment = info.get("mtime") or info.get("LastModified") or info.get("created") or 0
    return float(moment.timestamp() if hasattr(moment, "timestamp") else moment)
