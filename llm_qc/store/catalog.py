"""The store's layout, and the one way a partition's state changes. docs/store.md describes it."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cached_property, lru_cache
from urllib.parse import unquote

import xxhash
from msgspec.structs import replace

from llm_qc.capture.files import Location
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument, Partition, escape
from llm_qc.core.times import EPOCH, Span, partition_length, to_ns
from llm_qc.store.entries import AuditRef, Entry
from llm_qc.store.journal import Journal
from llm_qc.store.storage import Storage

FORMAT = 1
DESCRIPTION = "store.json"
DEFAULT_EVERY = "1h"
CALLS = "calls-"
TABLES = ("depth", "trades", "top", "opening_book")


class Damaged(InputError):
    """A stored object is missing, or is not what was written."""


@lru_cache(maxsize=4096)
def _instrument_folder(instrument: Instrument) -> str:
    return f"partitions/{escape(instrument.venue)}/{escape(instrument.symbol)}"


def _day_and_minute(partition: Partition) -> str:
    start = partition.start.astimezone(UTC)
    return f"{start.date()}/{start.hour:02}{start.minute:02}"


def folder_of(partition: Partition) -> str:
    return f"{_instrument_folder(partition.instrument)}/{_day_and_minute(partition)}"


def accepted_path(partition: Partition, table: str) -> str:
    venue, symbol = map(escape, partition.instrument)
    return (
        f"accepted/{table}/venue={venue}/symbol={symbol}/date={_day_and_minute(partition)}.parquet"
    )


def candidate_path(partition: Partition, table: str, digest: str) -> str:
    """Not named .parquet, so that no glob of the whole store finds unaccepted data."""
    return f"{folder_of(partition)}/{table}-{digest}.candidate"


def calls_folder(partition: Partition, digest: str) -> str:
    """Holds the model calls made towards the verdict with this digest."""
    return f"{folder_of(partition)}/{CALLS}{digest}"


def _pending_path(partition: Partition) -> str:
    return "pending/" + folder_of(partition).removeprefix("partitions/").replace("/", "+")


def _partition_at(instrument: Instrument, day: str, minute: str) -> Partition:
    return Partition(instrument, datetime.fromisoformat(f"{day}T{minute}Z"))


class Catalog:
    def __init__(self, root: Location) -> None:
        self.storage = Storage.at(root)
        self._journal = Journal(self.storage, Entry)

    def establish(self, every: str | None) -> None:
        """Makes the store if there is none, and otherwise checks that `every` suits it."""
        partition_length(every or DEFAULT_EVERY)
        if self.storage.read(DESCRIPTION) is None:
            description = {"format": FORMAT, "every": every or DEFAULT_EVERY}
            self.storage.create(DESCRIPTION, json.dumps(description).encode())
        if (every or self.every) != self.every:
            raise InputError(
                f"{self.storage.url} is partitioned every {self.every}, not {every}. Use another "
                "store for another length."
            )

    @cached_property
    def every(self) -> str:
        content = self.storage.read(DESCRIPTION)
        if content is None:
            raise InputError(f"{self.storage.url} is not a store: nothing was ingested into it.")
        try:
            description = json.loads(content)
            if description["format"] == FORMAT:
                return str(description["every"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.storage.url}/{DESCRIPTION} is damaged.") from None
        raise InputError(
            f"{self.storage.url} has store format {description['format']}, and this release reads "
            f"format {FORMAT}. Upgrade llm_qc."
        )

    @cached_property
    def length(self) -> timedelta:
        return partition_length(self.every)

    def containing(self, instrument: Instrument, moment: datetime) -> Partition:
        to_ns(moment)
        return Partition(instrument, EPOCH + (moment - EPOCH) // self.length * self.length)

    def beside(self, partition: Partition, steps: int) -> Partition:
        return partition._replace(start=partition.start + steps * self.length)

    def span_of(self, partition: Partition) -> Span:
        return Span(to_ns(partition.start), to_ns(partition.start + self.length))

    def head(self, partition: Partition) -> Entry:
        if (partition.start - EPOCH) % self.length:
            raise InputError(f"{partition.key} does not start a partition of {self.every}.")
        return self._journal.head(folder_of(partition))

    def heads(self, partitions: Sequence[Partition]) -> dict[Partition, Entry]:
        return dict(zip(partitions, self.storage.each(self.head, partitions), strict=True))

    def history(self, partition: Partition) -> list[Entry]:
        return self._journal.history(folder_of(partition))

    def commit(self, partition: Partition, old: Entry, new: Entry, change: str) -> Entry | None:
        """None if another writer came first.

        Accepted files go before the change that revokes them, and the pending mark comes before
        the change that needs it, so that a crash between the steps errs on the safe side.
        """
        same_tables = old.audit and new.audit and old.audit.tables == new.audit.tables
        if new.published and not (new.accepted and same_tables):
            new = replace(new, published=False)
        if old.accepted and not new.published:
            self.withdraw(partition)
        if old.settled and not new.settled:
            self.storage.write(_pending_path(partition), b"")
        made = self._journal.append(
            folder_of(partition), replace(new, at=time.time_ns(), change=change)
        )
        if made and old.audit and not same_tables:
            self.discard_candidates(partition, old.audit, but=new.audit)
        if made and made.settled:
            self._clear_pending(partition)
        elif made and change != "audited":
            self.storage.write(_pending_path(partition), b"")
        return made

    def update(
        self, partition: Partition, change: str, edit: Callable[[Entry], Entry | None]
    ) -> None:
        """Applies `edit` to the head, again if another writer came first. None means no change."""
        while (new := edit(old := self.head(partition))) is not None:
            if self.commit(partition, old, new, change):
                return

    def withdraw(self, partition: Partition) -> None:
        for table in TABLES:
            self.storage.delete(accepted_path(partition, table))

    def discard_candidates(
        self, partition: Partition, audit: AuditRef, but: AuditRef | None = None
    ) -> None:
        for table, digest in audit.tables.items() - (but.tables.items() if but else set()):
            self.storage.delete(candidate_path(partition, table, digest))

    def _clear_pending(self, partition: Partition) -> None:
        self.storage.delete(_pending_path(partition))
        if not self.head(partition).settled:
            self.storage.write(_pending_path(partition), b"")

    def pending(self) -> list[Partition]:
        fields = (name.split("+") for name in self.storage.names("pending") if name.count("+") == 3)
        marked = [
            _partition_at(Instrument(unquote(v), unquote(s)), *when) for v, s, *when in fields
        ]
        due = [partition for partition, entry in self.heads(marked).items() if not entry.settled]
        return sorted(due, key=lambda partition: (partition.start, partition.instrument))

    def instruments(self) -> list[Instrument]:
        return sorted(
            Instrument(unquote(venue), unquote(symbol))
            for venue in self._folders("partitions")
            for symbol in self._folders(f"partitions/{venue}")
        )

    def days(self, instrument: Instrument) -> list[date]:
        return [date.fromisoformat(day) for day in self._folders(_instrument_folder(instrument))]

    def on_day(self, instrument: Instrument, day: date) -> Iterator[Partition]:
        for minute in self._folders(f"{_instrument_folder(instrument)}/{day}"):
            if minute.isdecimal():
                yield _partition_at(instrument, str(day), minute)

    def _folders(self, parent: str) -> list[str]:
        return [name for name in self.storage.names(parent) if "." not in name]

    def put(self, partition: Partition, kind: str, content: bytes) -> str:
        """Keeps an object under a name that proves its content, and returns the name."""
        name = f"{kind}-{xxhash.xxh3_128_hexdigest(content)}"
        self.storage.write(f"{folder_of(partition)}/{name}", content)
        return name

    def get(self, partition: Partition, name: str) -> bytes:
        path = f"{folder_of(partition)}/{name}"
        content = self.storage.read(path)
        if content is None or not name.endswith(xxhash.xxh3_128_hexdigest(content)):
            raise Damaged(f"{self.storage.url}/{path} is missing or was changed.")
        return content
