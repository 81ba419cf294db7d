"""Takes raw files into the store. A file that changed replaces what it had contributed."""

import posixpath
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

import msgspec
import numpy as np
import xxhash
from msgspec.structs import replace

from llm_qc.capture.files import RawFile, one_file
from llm_qc.capture.intake import Intake, Others, Reading, joined, reading_order
from llm_qc.capture.landmarks import LANDMARK
from llm_qc.capture.records import Array, Stream
from llm_qc.capture.shares import Share
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument, Partition
from llm_qc.core.times import from_ns, to_ns
from llm_qc.pipeline.neighbours import Neighbourhood, voided
from llm_qc.store.entries import Entry
from llm_qc.store.reader import Store
from llm_qc.store.sources import Manifest, Sources, key_of

EVERYTHING = frozenset(Stream)


class Landing:
    def __init__(
        self, store: Store, sources: Sources, neighbourhood: Neighbourhood, reading: Reading
    ) -> None:
        self._store, self._catalog, self._sources = store, store.catalog, sources
        self._neighbourhood, self._reading = neighbourhood, reading

    def land(self, files: Iterable[RawFile], supersedes: Iterable[RawFile]) -> list[Partition]:
        superseded = {file.url: file for file in supersedes}
        files = [file for file in reading_order(files) if file.url not in superseded]
        self._store.storage.sweep()
        folders = {posixpath.dirname(key_of(f.url)) for f in files if self._land(f)}
        for file in superseded.values():
            self._land(file, again=True, withdraw=True)
        for folder in folders:
            for dependent in self._sources.dependents(folder):
                # One that has since been archived, or broken, keeps what it had.
                with suppress(InputError):
                    self._land(one_file(dependent.url), again=True)
        manifests = [self._sources.manifest(key_of(file.url)) for file in files]
        return sorted({Partition.from_key(key) for m in manifests for key in m.held})

    def expect(self, partitions: list[Partition]) -> None:
        """Makes partitions of intervals that have no data, so that they get a verdict."""
        for partition in partitions:
            self._catalog.update(
                partition, "expected", lambda e: None if e.exists else replace(e, expected=True)
            )
        between = [
            partition
            for partition in partitions
            if all(self._catalog.head(self._catalog.beside(partition, n)).exists for n in (-1, 1))
        ]
        self._neighbourhood.void_later(dict.fromkeys(between, EVERYTHING), changed_too=False)
        self._neighbourhood.recheck_earlier(dict.fromkeys(between[:1], EVERYTHING))

    def _land(self, file: RawFile, *, again: bool = False, withdraw: bool = False) -> bool:
        """Whether anything was done.

        The manifest is opened first and completed last. So a landing that died is repeated in
        full, and one that raced with another finds out and starts over.
        """
        key = key_of(file.url)
        while True:
            old, version = self._sources.manifest(key), self._sources.version_of(file)
            if old.complete and old.version == version and not again:
                self._sources.mark_landed(key, version, True)
                return False
            intake, blob = (Intake(), "") if withdraw else self._decode(file, key)
            shares = {Partition(i, from_ns(start)): s for (i, start), s in intake.shares.items()}
            held = tuple(partition.key for partition, s in shares.items() if s.holds_data)
            new = Manifest(
                url=file.url,
                version=version,
                blobs=(blob,) if blob else (),
                partitions=tuple(partition.key for partition in shares),
                log_starts=tuple(intake.logs),
                held=old.held if withdraw else held,
                needs_siblings=intake.needs_siblings,
                landmarks={i.key: marks.tobytes() for i, marks in intake.landmarks.items()},
            )
            if replace(new, revision=old.revision) == old:
                return False
            self._sources.mark_landed(key, old.version, False)
            if opened := self._sources.record(key, _union(old, new)):
                self._link_shares(key, file.name, opened, shares, recovering=not old.complete)
                self._link_logs(key, opened, intake, recovering=not old.complete)
                self._sources.mark_dependent(key, intake.needs_siblings)
                if self._complete(key, opened, new):
                    return True
            file, again = file if withdraw else one_file(file.url), withdraw

    def _complete(self, key: str, opened: Manifest, new: Manifest) -> bool:
        head = self._sources.manifest(key)
        # Another writer that landed the same bytes did no harm.
        twin = head.version == new.version and set(head.blobs) <= set(opened.blobs)
        if not (twin and set(new.blobs) <= set(head.blobs)):
            self._sources.record(key, _union(head, opened))
            return False
        if not head.complete and not self._sources.record(
            key, replace(new, revision=head.revision)
        ):
            return self._complete(key, opened, new)
        self._sources.mark_landed(key, new.version, True)
        for blob in set(opened.blobs) - set(new.blobs):
            self._store.storage.delete(f"decoded/{blob}")
        return True

    def _decode(self, file: RawFile, key: str) -> tuple[Intake, str]:
        others = Others(partial(self._landmarks_beside, key), self._latest_time)
        with self._store.storage.draft() as draft:
            with open(draft, "wb") as sink:
                intake = self._reading.take(file, sink, others)
            if not (intake.shares or intake.logs):
                return intake, ""
            index = msgspec.msgpack.encode([*intake.shares.values(), *intake.logs.values()])
            blob = f"{key}-{xxhash.xxh3_64_hexdigest(index)}"
            self._store.storage.keep(draft, f"decoded/{blob}")
        intake.name_blob(blob)
        return intake, blob

    def _landmarks_beside(self, key: str) -> dict[Instrument, Array]:
        return joined(
            {
                Instrument.from_key(i): np.frombuffer(data, LANDMARK)
                for i, data in m.landmarks.items()
            }
            for m in self._sources.beside(key)
        )

    def _latest_time(self) -> int | None:
        span = self._store.span()
        return to_ns(span.end) if span else None

    def _link_shares(
        self,
        key: str,
        name: str,
        opened: Manifest,
        shares: dict[Partition, Share],
        recovering: bool,
    ) -> None:
        partitions = sorted(map(Partition.from_key, opened.partitions))
        changes = {}
        for partition in partitions:
            old, new = self._catalog.head(partition).shares.get(key), shares.get(partition)
            if recovering or _digest(old) != _digest(new):
                differ = (s for s in Stream if recovering or _digest(old, s) != _digest(new, s))
                changes[partition] = frozenset(differ)

        def link(partition: Partition, entry: Entry) -> Entry | None:
            old, new = entry.shares.get(key), shares.get(partition)
            if old == new and partition not in changes:
                return None
            others = {source: share for source, share in entry.shares.items() if source != key}
            entry = replace(entry, shares=others | {key: new} if new else others)
            if partition in changes or _digest(old) != _digest(new):
                return voided(entry, f"{name} {'changed' if old else 'arrived'}")
            return entry

        self._neighbourhood.void_later(changes, changed_too=True)
        for partition in partitions:
            self._catalog.update(partition, "landed", partial(link, partition))
        self._neighbourhood.void_later(changes, changed_too=False)
        self.expect(self._neighbourhood.holes_beside(changes))
        self._neighbourhood.recheck_earlier(changes)

    def _link_logs(self, key: str, opened: Manifest, intake: Intake, recovering: bool) -> None:
        instruments = self._store.instruments() if opened.log_starts else []

        def void(start: int, *, always: bool) -> None:
            def edit(entry: Entry) -> Entry | None:
                due = entry.audit or (always and entry.exists)
                return voided(entry, "a collector log changed", keep_closing=True) if due else None

            for instrument in self._store.instruments() if always else instruments:
                self._catalog.update(Partition(instrument, from_ns(start)), "voided", edit)

        for start in opened.log_starts:
            old, new = self._sources.log(start, key), intake.logs.get(start)
            changed = recovering or (old and old.digest) != (new and new.digest)
            if changed:
                void(start, always=False)
            if old != new:
                self._sources.set_log(start, key, new)
            if changed:
                void(start, always=True)


def _digest(share: Share | None, *streams: Stream) -> str | None:
    return share.digest(*streams) if share and (not streams or streams[0] in share.pieces) else None


def _union(old: Manifest, new: Manifest) -> Manifest:
    """Names everything that either version may have touched."""
    return replace(
        new,
        revision=old.revision,
        complete=False,
        blobs=tuple(sorted({*old.blobs, *new.blobs})),
        partitions=tuple(sorted({*old.partitions, *new.partitions})),
        log_starts=tuple(sorted({*old.log_starts, *new.log_starts})),
    )
