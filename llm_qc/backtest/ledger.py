"""Which verdicts each backtest read, so that those built on void ones can be found."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple
from uuid import uuid4

from pydantic import BaseModel

from llm_qc.core.names import Partition
from llm_qc.core.times import Time
from llm_qc.store.reader import Store
from llm_qc.store.status import Status

FOLDER = "reads"


class Read(BaseModel, frozen=True):
    consumer: str
    """What read the data, such as an asset and its partition."""
    run: str
    at: Time
    digests: dict[str, str | None]
    """The verdict on each partition that was read, by partition key."""


class StaleRead(NamedTuple):
    read: Read
    reasons: dict[str, str]
    """What has become of each verdict that no longer stands, by partition key."""
    read_again: bool
    """A later run of the same consumer has read the store since."""


def record_read(store: Store, consumer: str, run: str, partitions: Iterable[Status]) -> None:
    digests = {status.partition.key: status.digest for status in partitions}
    read = Read(consumer=consumer, run=run, at=datetime.now(UTC), digests=digests)
    path = f"{FOLDER}/{read.at:%Y-%m-%d}/{uuid4().hex}.json"
    store.storage.write(path, read.model_dump_json().encode())


def stale_reads(store: Store) -> list[StaleRead]:
    """Every recorded read that rests on a verdict since voided, replaced or revoked."""
    reads = sorted(_reads(store), key=lambda read: read.at)
    last_run = {read.consumer: read.run for read in reads}
    keys = {key for read in reads for key in read.digests}
    now = {key: store.status(Partition.from_key(key)) for key in keys}

    # One run reads once for each of its instruments, and is listed once.
    stale: dict[tuple[str, str], StaleRead] = {}
    for read in reads:
        for key, digest in read.digests.items():
            if not now[key].accepted or now[key].digest != digest:
                first = StaleRead(read, {}, last_run[read.consumer] != read.run)
                entry = stale.setdefault((read.consumer, read.run), first)
                entry.reasons[key] = "judged again since" if now[key].accepted else now[key].reason
    return list(stale.values())


def _reads(store: Store) -> Iterator[Read]:
    for day in store.storage.names(FOLDER):
        for name in store.storage.names(f"{FOLDER}/{day}"):
            if content := store.storage.read(f"{FOLDER}/{day}/{name}"):
                yield Read.model_validate_json(content)
