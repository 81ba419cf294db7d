"""A record and its whole history, as numbered files that are never rewritten.

A change is made by creating the next number. Only one writer can, so no lock is needed, and a
writer that dies leaves either its whole change or none of it.
"""

from typing import Generic, TypeVar

import msgspec

from llm_qc.core.errors import InputError
from llm_qc.store.storage import Storage


class Revised(msgspec.Struct, frozen=True, omit_defaults=True):
    revision: int = 0


R = TypeVar("R", bound=Revised)


class Journal(Generic[R]):
    def __init__(self, storage: Storage, kind: type[R]) -> None:
        self._storage, self._kind, self._decoder = storage, kind, msgspec.json.Decoder(kind)

    def head(self, folder: str) -> R:
        names = self._names(folder)
        return self._read(f"{folder}/{names[-1]}") if names else self._kind()

    def history(self, folder: str) -> list[R]:
        return [self._read(f"{folder}/{name}") for name in self._names(folder)]

    def append(self, folder: str, changed: R) -> R | None:
        """`changed` still has the revision that it was made from. None if that is not the head."""
        record = msgspec.structs.replace(changed, revision=changed.revision + 1)
        path = f"{folder}/{record.revision:08}.json"
        return record if self._storage.create(path, msgspec.json.encode(record)) else None

    def _names(self, folder: str) -> list[str]:
        return [name for name in self._storage.names(folder) if name[:8].isdecimal()]

    def _read(self, path: str) -> R:
        try:
            return self._decoder.decode(self._storage.read(path) or b"")
        except msgspec.DecodeError as error:
            raise InputError(f"{self._storage.url}/{path} is damaged: {error}.") from None
