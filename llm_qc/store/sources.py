"""Which raw files have been decoded into the store, and what each contributed."""

import posixpath
from collections.abc import Iterable

import msgspec
import xxhash

from llm_qc.capture.files import RawFile
from llm_qc.capture.shares import Chunk, LogShare
from llm_qc.store.catalog import Damaged
from llm_qc.store.journal import Journal, Revised
from llm_qc.store.storage import Storage


class Manifest(Revised, frozen=True):
    url: str = ""
    version: str = ""
    complete: bool = True
    """False while a landing is under way, or after one died."""
    blobs: tuple[str, ...] = ()
    partitions: tuple[str, ...] = ()
    """Those that may refer to its blobs."""
    log_starts: tuple[int, ...] = ()
    held: tuple[str, ...] = ()
    """The partitions that the file has data for, even once it is superseded."""
    needs_siblings: bool = False
    landmarks: dict[str, bytes] = {}  # noqa: RUF012


def _hashed(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode(errors="surrogateescape"))


def key_of(url: str) -> str:
    """A file is known by where it lies. Files of one folder share the key's first half."""
    return f"{_hashed(posixpath.dirname(url))}/{_hashed(url)}"


class Sources:
    def __init__(self, storage: Storage, log_timezone: str | None) -> None:
        self._storage, self._zone = storage, log_timezone
        self._journal = Journal(storage, Manifest)

    def version_of(self, file: RawFile) -> str:
        return _hashed(f"{file.size} {file.modified} {file.stamp} {self._zone}")

    def manifest(self, key: str) -> Manifest:
        return self._journal.head(f"sources/{key}")

    def record(self, key: str, manifest: Manifest) -> Manifest | None:
        return self._journal.append(f"sources/{key}", manifest)

    def beside(self, key: str) -> list[Manifest]:
        folder = posixpath.dirname(key)
        keys = (f"{folder}/{name}" for name in self._storage.names(f"sources/{folder}"))
        return [self.manifest(other) for other in keys if other != key]

    # Empty marker files, so that one listing answers for any number of files.

    def mark_landed(self, key: str, version: str, landed: bool) -> None:
        self._mark(f"landed/{posixpath.basename(key)}-{version}", landed)

    def unlanded(self, files: Iterable[RawFile]) -> list[RawFile]:
        landed = set(self._storage.names("landed"))
        return [f for f in files if f"{_hashed(f.url)}-{self.version_of(f)}" not in landed]

    def mark_dependent(self, key: str, dependent: bool) -> None:
        self._mark(f"dependent/{key}", dependent)

    def dependents(self, folder: str) -> list[Manifest]:
        """The files there whose snapshots were placed by the others."""
        return [self.manifest(f"{folder}/{n}") for n in self._storage.names(f"dependent/{folder}")]

    def _mark(self, path: str, present: bool) -> None:
        if present:
            self._storage.write(path, b"")
        else:
            self._storage.delete(path)

    def fetch(self, blob: str, chunk: Chunk) -> bytes:
        data = self._storage.read(f"decoded/{blob}", chunk.offset, chunk.offset + chunk.length)
        if data is not None and xxhash.xxh3_64_hexdigest(data) == chunk.digest:
            return data
        key = blob.rpartition("-")[0]
        manifest = self.manifest(key)
        if manifest.complete and blob in manifest.blobs:
            self.mark_landed(key, manifest.version, False)
            self.record(key, msgspec.structs.replace(manifest, complete=False))
        raise Damaged(f"The store's decoded copy of {manifest.url} is damaged. Ingest it again.")

    def logs(self, start: int) -> dict[str, LogShare]:
        shares = {}
        for name in self._storage.names(f"logs/{start}"):
            path = f"logs/{start}/{name}"
            try:
                if (data := self._storage.read(path)) is not None:
                    shares[name] = msgspec.json.decode(data, type=LogShare)
            except msgspec.DecodeError as error:
                raise Damaged(f"{self._storage.url}/{path} is damaged: {error}.") from None
        return shares

    def log(self, start: int, key: str) -> LogShare | None:
        return self.logs(start).get(posixpath.basename(key))

    def set_log(self, start: int, key: str, share: LogShare | None) -> None:
        path = f"logs/{start}/{posixpath.basename(key)}"
        if share:
            self._storage.write(path, msgspec.json.encode(share))
        else:
            self._storage.delete(path)
