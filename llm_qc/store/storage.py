"""Objects under a root, local or at any fsspec URL. Each appears whole or not at all."""

import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import xxhash
from fsspec.implementations.local import LocalFileSystem

from llm_qc.capture.files import Location, resolve
from llm_qc.core.threads import overlapped

A = TypeVar("A")
B = TypeVar("B")

DRAFT = ".llm_qc-draft"
ABANDONED_SECONDS = 86_400
REQUESTS_AT_ONCE = 8


def digest_of(stream: IO[bytes]) -> str:
    hashed = xxhash.xxh3_128()
    while block := stream.read(1 << 20):
        hashed.update(block)
    stream.seek(0)
    return hashed.hexdigest()


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Storage:
    """For object stores, where a put is atomic and can be made conditional. Nothing is renamed."""

    def __init__(self, fs: Any, root: str) -> None:
        self._fs, self.root = fs, root.rstrip("/")
        self.url = cast(str, fs.unstrip_protocol(self.root)).removeprefix("file://")

    @staticmethod
    def at(location: Location) -> "Storage":
        fs, root = resolve(location)
        return (LocalStorage if isinstance(fs, LocalFileSystem) else Storage)(fs, root)

    def each(self, work: Callable[[A], B], items: Iterable[A]) -> list[B]:
        """`map`, for work that mostly waits for this storage."""
        return list(overlapped(work, items, REQUESTS_AT_ONCE))

    def read(self, path: str, start: int | None = None, end: int | None = None) -> bytes | None:
        try:
            return cast(bytes, self._fs.cat_file(f"{self.root}/{path}", start=start, end=end))
        except FileNotFoundError:
            return None

    def write(self, path: str, content: bytes) -> None:
        self._fs.pipe_file(f"{self.root}/{path}", content)

    def create(self, path: str, content: bytes) -> bool:
        """Writes only if nothing is there. Of several who try at once, one succeeds."""
        try:
            self._fs.pipe_file(f"{self.root}/{path}", content, mode="create")
        except OSError as error:
            # s3fs reports a lost race as a bare OSError.
            if isinstance(error, FileExistsError) or self.read(path) is not None:
                return False
            raise
        return True

    def names(self, folder: str) -> list[str]:
        try:
            paths = self._fs.ls(f"{self.root}/{folder}".rstrip("/"), detail=False)
        except FileNotFoundError:
            return []
        return sorted(path.rstrip("/").rpartition("/")[2] for path in paths)

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.rm_file(f"{self.root}/{path}")

    def copy(self, source: str, target: str) -> None:
        self._fs.cp_file(f"{self.root}/{source}", f"{self.root}/{target}")

    def open(self, path: str) -> IO[bytes]:
        """The object as it is now; replacing it later does not change what this reads."""
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            with self._fs.open(f"{self.root}/{path}", "rb") as source:
                shutil.copyfileobj(source, copy, 8 << 20)
        except BaseException:
            copy.close()
            raise
        copy.seek(0)
        return copy

    @contextmanager
    def draft(self) -> Iterator[str]:
        """The name of a local file to write and then `keep`. It is gone afterwards."""
        name = os.path.join(self._drafts(), uuid.uuid4().hex + DRAFT)
        try:
            yield name
        finally:
            with suppress(FileNotFoundError):
                os.unlink(name)

    def keep(self, draft: str, path: str) -> None:
        self._fs.put_file(draft, f"{self.root}/{path}")

    def sweep(self) -> None:
        """Removes drafts that a killed process left long ago."""
        for draft in Path(self._drafts()).glob(f"*{DRAFT}"):
            with suppress(OSError):
                if time.time() - draft.stat().st_ctime > ABANDONED_SECONDS:
                    draft.unlink()

    def _drafts(self) -> str:
        return tempfile.gettempdir()


class LocalStorage(Storage):
    """A local write is not atomic, so it goes to a draft that is then linked or renamed.

    Records are synced, since a power cut could leave a name on an empty file. Tables and chunks
    are not: a reader checks their digests, and they can be made again.
    """

    def each(self, work: Callable[[A], B], items: Iterable[A]) -> list[B]:
        return list(map(work, items))

    def read(self, path: str, start: int | None = None, end: int | None = None) -> bytes | None:
        try:
            with open(f"{self.root}/{path}", "rb", buffering=0) as file:
                if start is None or end is None:
                    return file.read()
                file.seek(start)
                return file.read(end - start)
        except FileNotFoundError:
            return None

    def write(self, path: str, content: bytes) -> None:
        with self._drafted(content) as draft:
            self.keep(draft, path)

    def create(self, path: str, content: bytes) -> bool:
        with self._drafted(content) as draft:
            try:
                os.link(draft, target := self._target(path))
            except FileExistsError:
                return False
        _sync(os.path.dirname(target))
        return True

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(f"{self.root}/{folder}"))
        except FileNotFoundError:
            return []

    def copy(self, source: str, target: str) -> None:
        with self.draft() as draft:
            os.link(f"{self.root}/{source}", draft)
            self.keep(draft, target)

    def open(self, path: str) -> IO[bytes]:
        return open(f"{self.root}/{path}", "rb")

    def keep(self, draft: str, path: str) -> None:
        os.replace(draft, self._target(path))

    def _drafts(self) -> str:
        return self._target("drafts/")

    def _target(self, path: str) -> str:
        target = f"{self.root}/{path}"
        if not os.path.isdir(folder := os.path.dirname(target)):
            os.makedirs(folder, exist_ok=True)
        return target

    @contextmanager
    def _drafted(self, content: bytes) -> Iterator[str]:
        with self.draft() as draft:
            with open(draft, "wb") as file:
                file.write(content)
            if content:
                _sync(draft)
            yield draft
