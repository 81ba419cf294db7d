"""The automation's small records. They live in the store, so every worker sees the same."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Generic, TypeVar

from pydantic import BaseModel

from llm_qc.store.reader import Store

Record = TypeVar("Record", bound=BaseModel)


@dataclass(frozen=True)
class Records(Generic[Record]):
    """One folder of JSON records of one kind, each under any key."""

    store: Store
    folder: str
    kind: type[Record]

    def get(self, key: str) -> Record | None:
        return self._read(self._path(key))

    def all(self) -> list[Record]:
        folder = f"automation/{self.folder}"
        found = (self._read(f"{folder}/{name}") for name in self.store.storage.names(folder))
        return [record for record in found if record is not None]

    def put(self, key: str, record: Record) -> None:
        self.store.storage.write(self._path(key), record.model_dump_json().encode())

    def add(self, key: str, record: Record) -> bool:
        """Only if there is none: of several writers, one gets True."""
        return self.store.storage.create(self._path(key), record.model_dump_json().encode())

    def remove(self, key: str) -> None:
        self.store.storage.delete(self._path(key))

    def _read(self, path: str) -> Record | None:
        content = self.store.storage.read(path)
        return None if content is None else self.kind.model_validate_json(content)

    def _path(self, key: str) -> str:
        name = sha256(key.encode(errors="surrogatepass")).hexdigest()[:32]
        return f"automation/{self.folder}/{name}.json"
