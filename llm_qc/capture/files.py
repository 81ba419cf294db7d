"""Raw files, local or at any fsspec URL, plain or compressed. They are only ever read."""

import io
import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import IO, Any, TypeAlias, cast

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem
from fsspec.spec import AbstractBufferedFile

from llm_qc.capture.inflate import CORRUPT, DECOMPRESSORS, Inflating, refuse_bombs
from llm_qc.core.errors import InputError

Location: TypeAlias = str | PathLike[str]

POLICY_NAME = re.compile(r"(?i)policy.*\.(md|txt)$")
DAMAGED_ARCHIVE: tuple[type[Exception], ...] = (EOFError, zipfile.BadZipFile, zlib.error, *CORRUPT)
"""What a read raises when a compressed file is cut off (EOFError) or corrupt."""


@dataclass(frozen=True)
class RawFile:
    fs: AbstractFileSystem = field(compare=False, repr=False)
    path: str
    size: int
    modified: float
    named: bool = field(default=True, compare=False)
    """Asked for by name, not merely found in a folder."""
    stamp: str = ""
    """Whatever else the file system changes when the content does."""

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
            if isinstance(stream, AbstractBufferedFile):  # A remote file, which lacks `read1`.
                stream = io.BufferedReader(stream)
            magic = stream.read(4)
            stream.seek(0)
            if decompressor := DECOMPRESSORS.get(magic) or DECOMPRESSORS.get(magic[:2]):
                stream = io.BufferedReader(Inflating(stream, decompressor, self.url))
            elif magic == b"PK\x03\x04":
                stream = stack.enter_context(self._only_member(zipfile.ZipFile(stream)))
            yield stream

    def text(self, most_bytes: int = 64 << 20) -> str:
        """The whole of a small file."""
        try:
            with self.open() as stream:
                content = stream.read(most_bytes + 1)
            if len(content) > most_bytes:
                raise InputError(f"{self.url}: larger than the limit of {most_bytes >> 20} MB.")
            return content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{self.url}, line {line}: not UTF-8 text. Save it as UTF-8."
            ) from None
        except DAMAGED_ARCHIVE as error:
            raise InputError(f"{self.url}: a damaged archive ({error}).") from None

    def _only_member(self, archive: zipfile.ZipFile) -> IO[bytes]:
        members = [m for m in archive.infolist() if not m.is_dir() and _visible(m.filename)]
        if len(members) != 1:
            raise InputError(f"{self.url}: holds {len(members)} files, not one. Unzip it first.")
        refuse_bombs(self.url, self.size, members[0].file_size)
        try:
            return archive.open(members[0])
        except RuntimeError as error:  # Encrypted, or packed by a method that Python lacks.
            raise InputError(f"{self.url}: {error}. Unzip it first.") from None


def _visible(relative_path: str) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in relative_path.split("/"))


def resolve(location: Location) -> tuple[AbstractFileSystem, str]:
    """One spelling for each place, since a store knows a file by where it lies."""
    fs, path = url_to_fs(fspath(location), use_listings_cache=False)
    if not isinstance(fs, LocalFileSystem):
        return fs, path
    folder, name = (path, "") if os.path.isdir(path) else posixpath.split(path)
    return fs, Path(folder).resolve().joinpath(name).as_posix()


def find_files(locations: Iterable[Location]) -> list[RawFile]:
    """The files at these locations, folders searched to any depth, in a stable order."""
    found: dict[str, RawFile] = {}
    for location in locations:
        fs, root = resolve(location)
        if not fs.exists(root):
            raise InputError(f"{location}: no such file or folder.")
        for path, info in fs.find(root, detail=True).items():
            if path == root or _visible(path[len(root) :]):
                stamp = str(info.get("ETag") or info.get("created") or "")
                size = fs.size(path) if info.get("islink") else info["size"]
                found[path] = RawFile(fs, path, size, _modified(info), path == root, stamp)
    return [found[path] for path in sorted(found)]


def one_file(location: Location) -> RawFile:
    files = find_files([location])
    if len(files) != 1 or not files[0].named:
        raise InputError(f"{location}: is a folder, and one file is needed.")
    return files[0]


def gone(location: Location) -> RawFile:
    """Stands for a file that is no longer there."""
    fs, path = resolve(location)
    return RawFile(fs, path, size=0, modified=0)


def _modified(info: dict[str, Any]) -> float:
    moment = info.get("mtime") or info.get("LastModified") or info.get("created") or 0
    return float(moment.timestamp() if hasattr(moment, "timestamp") else moment)
