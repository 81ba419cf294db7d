"""The steps from raw files to accepted data. Each can be repeated, and run beside any other."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import count

import xxhash
from msgspec.structs import replace

from llm_qc.audit.findings import Audit
from llm_qc.capture.files import Location, RawFile, find_files, gone, one_file
from llm_qc.capture.intake import Reading
from llm_qc.capture.records import Stream
from llm_qc.core.errors import InputError, NotAccepted
from llm_qc.core.names import Partition
from llm_qc.core.text import shorten
from llm_qc.core.times import SECOND, from_ns
from llm_qc.llm import Call
from llm_qc.pipeline.auditing import Auditor
from llm_qc.pipeline.landing import Landing
from llm_qc.pipeline.neighbours import Neighbourhood
from llm_qc.pipeline.settings import Settings
from llm_qc.review.loop import Review, Reviewer
from llm_qc.store.catalog import Catalog, accepted_path, calls_folder, candidate_path
from llm_qc.store.entries import AuditRef, Entry, OverrideRef, VerdictRef
from llm_qc.store.reader import Store
from llm_qc.store.sources import Sources, key_of
from llm_qc.store.status import Verdict

LONGEST_REASON = 300


@dataclass(frozen=True)
class Landed:
    """What the files hold for a partition, known without decoding anything."""

    rows: dict[Stream, int]
    sources: dict[Stream, list[str]]
    logs: list[str]
    last_event: datetime | None


class Gate:
    def __init__(
        self,
        store: Location,
        *,
        every: str | None = None,
        settings: Settings | None = None,
        progress: Callable[[RawFile, int], None] | None = None,
    ) -> None:
        Catalog(store).establish(every)
        self.store, self.settings = Store(store), settings or Settings()
        self._catalog, self._storage = self.store.catalog, self.store.storage
        self._sources = Sources(self._storage, self.settings.log_timezone)
        neighbourhood = Neighbourhood(self._catalog, self._sources.fetch)
        length = self.store.length // timedelta(seconds=1) * SECOND
        reading = Reading(length, self.settings.log_timezone, progress)
        self._landing = Landing(self.store, self._sources, neighbourhood, reading)
        self._auditor = Auditor(self._catalog, self._sources, neighbourhood)

    @cached_property
    def reviewer(self) -> Reviewer:
        return self.settings.reviewer()

    def outside_the_store(self, files: Iterable[RawFile]) -> list[RawFile]:
        """The store may lie inside the landing folder."""
        return [file for file in files if not file.path.startswith(f"{self._storage.root}/")]

    def unlanded(self, locations: Iterable[Location]) -> list[RawFile]:
        """The files there that are new or have changed."""
        return self._sources.unlanded(self.outside_the_store(find_files(locations)))

    def landed_at(self, location: Location) -> list[RawFile]:
        """The files there that were landed. One that has since gone is known by its exact path."""
        try:
            files = find_files([location])
        except InputError:
            files = [gone(location)]
        return [file for file in files if self._sources.manifest(key_of(file.url)).revision]

    def land(self, files: Iterable[RawFile], supersedes: Iterable[RawFile] = ()) -> list[Partition]:
        """Decodes what is new, and returns the partitions that the files hold.

        What `supersedes` contributed is withdrawn, until such a file changes.
        """
        return self._landing.land(files, supersedes)

    def contributes(self, file: RawFile) -> bool:
        """Whether a landed file held anything of use."""
        manifest = self._sources.manifest(key_of(file.url))
        return bool(manifest.blobs or manifest.held or manifest.needs_siblings)

    def inputs(self, partition: Partition) -> Landed:
        shares = self._catalog.head(partition).shares.values()
        pieces = {s: [(h.name, h.pieces[s]) for h in shares if s in h.pieces] for s in Stream}
        last = max((piece.last_time for _, piece in pieces[Stream.DEPTH]), default=None)
        logs = self._sources.logs(self._catalog.span_of(partition).start)
        return Landed(
            rows={stream: sum(piece.rows for _, piece in own) for stream, own in pieces.items()},
            sources={stream: sorted(name for name, _ in own) for stream, own in pieces.items()},
            logs=sorted(log.name for log in logs.values()),
            last_event=None if last is None else from_ns(last),
        )

    def sources(self, partition: Partition) -> list[RawFile]:
        urls = sorted(share.url for share in self._catalog.head(partition).shares.values())
        return [one_file(url) for url in urls]

    def audit(self, partition: Partition) -> Audit:
        record = self._audited(partition)[1].record
        return Audit.model_validate_json(self._catalog.get(partition, record))

    def review(self, partition: Partition) -> Verdict:
        """Raises Undecided if a model fails. The same evidence is never judged twice."""
        while True:
            entry, audited = self._audited(partition)
            basis = f"{audited.data} {audited.record} {self.reviewer.fingerprint}"
            digest = xxhash.xxh3_128_hexdigest(basis.encode())
            audit = Audit.model_validate_json(self._catalog.get(partition, audited.record))
            past = (e.verdict for e in self._catalog.history(partition) if e.verdict)
            if verdict := next((v for v in past if v.digest == digest), None):
                review = Review.model_validate_json(self._catalog.get(partition, verdict.review))
            else:
                review = self._hold_review(partition, audit, digest)
                record = self._catalog.put(partition, "review", review.model_dump_json().encode())
                verdict = VerdictRef(
                    digest, audited.record, record, review.report.decision, _why(review)
                )
            judged = replace(entry, verdict=verdict, void="")
            if judged == entry or self._catalog.commit(partition, entry, judged, "judged"):
                if not judged.accepted:
                    self._catalog.discard_candidates(partition, audited)
                return Verdict(digest, audit, review)

    def publish(self, partition: Partition) -> bool:
        """Whether the partition is accepted, and so now readable. It mends damaged files too."""
        while True:
            entry = self._catalog.head(partition)
            if not (entry.accepted and entry.audit):
                self._catalog.withdraw(partition)
                if self._catalog.head(partition) == entry:
                    return False
            elif not self._place_tables(partition, entry, entry.audit):
                self._auditor.audit(partition, entry.audit.terms)
            elif (
                entry.published and self._catalog.head(partition) == entry
            ) or self._catalog.commit(
                partition, entry, replace(entry, published=True), "published"
            ):
                self._catalog.discard_candidates(partition, entry.audit)
                return True

    def judge(self, partition: Partition) -> Verdict:
        verdict = self.review(partition)
        self.publish(partition)
        return verdict

    def override(self, partition: Partition, *, accept: bool, reason: str, by: str) -> None:
        """Sets the verdict aside, in either direction, for as long as the data stays the same."""
        if not reason.strip():
            raise InputError("An override needs a reason.")
        while True:
            entry = self._catalog.head(partition)
            if not entry.exists:
                raise InputError(f"{partition.key} has no data to override.")
            if not entry.audit:
                self._audited(partition)
                continue
            override = OverrideRef(accept, reason.strip(), by, time.time_ns(), entry.audit.data)
            if self._catalog.commit(
                partition, entry, replace(entry, override=override), "overridden"
            ):
                self.publish(partition)
                return

    def _audited(self, partition: Partition) -> tuple[Entry, AuditRef]:
        terms = self.settings.terms
        while True:
            entry = self._catalog.head(partition)
            if entry.audit and entry.audit.terms == terms:
                return entry, entry.audit
            if not entry.exists:
                self._landing.expect([partition])
            self._auditor.audit(partition, terms)

    def _hold_review(self, partition: Partition, audit: Audit, digest: str) -> Review:
        """Each call is stored as it ends, so that a retry repeats none that was answered."""
        folder, earlier = calls_folder(partition, digest), self.store.calls(partition, digest)
        numbers = count(len(earlier))

        def keep(call: Call) -> None:
            content = call.model_dump_json().encode()
            while not self._storage.create(f"{folder}/{next(numbers):05}.json", content):
                pass

        return self.reviewer.review(audit, earlier, keep)

    def _place_tables(self, partition: Partition, entry: Entry, audit: AuditRef) -> bool:
        """False if a table is neither in place nor among the candidates."""
        for table, digest in audit.tables.items():
            try:
                source = candidate_path(partition, table, digest)
                self._storage.copy(source, accepted_path(partition, table))
            except FileNotFoundError:
                try:
                    self.store.open_table(partition, entry, table).close()
                except NotAccepted:
                    return False
        return True


def _why(review: Review) -> str:
    violations = review.report.violated_invariants
    if not violations:
        return shorten(review.report.summary, LONGEST_REASON)
    first = f"{violations[0].invariant} in {violations[0].source}: {violations[0].evidence}"
    return shorten(first, LONGEST_REASON) + f" And {len(violations) - 1} more." * (
        len(violations) > 1
    )
