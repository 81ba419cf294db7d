"""The gate at the read: only data whose current verdict is an acceptance gets through."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import IO, TYPE_CHECKING

import pyarrow as pa

from llm_qc.audit.findings import Audit
from llm_qc.audit.timeline import Timeline
from llm_qc.capture.files import Location
from llm_qc.core.errors import InputError, NotAccepted
from llm_qc.core.names import Instrument, Partition
from llm_qc.core.times import Interval, Span, to_ns
from llm_qc.llm import Call
from llm_qc.review.loop import Review
from llm_qc.store.catalog import CALLS, TABLES, Catalog, accepted_path, calls_folder, folder_of
from llm_qc.store.entries import Entry
from llm_qc.store.market_data import MarketData, Part, exact_batches
from llm_qc.store.status import Status, Verdict
from llm_qc.store.storage import digest_of

if TYPE_CHECKING:
    import pandas as pd

MOST_PARTITIONS = 600_000
"""In one range: over a year of minutes."""


class Store:
    def __init__(self, root: Location) -> None:
        self.catalog = Catalog(root)
        self.storage = self.catalog.storage
        self.every: str = self.catalog.every
        self.length: timedelta = self.catalog.length

    def read(
        self,
        venue: str,
        symbol: str,
        start: datetime,
        end: datetime,
        *,
        skip_unaccepted: bool = False,
    ) -> MarketData:
        """Data from `start` up to `end`. Raises NotAccepted unless all of it is accepted.

        With `skip_unaccepted`, what is not accepted is left out and listed in `.skipped`.
        """
        entries = self._entries(Instrument(venue, symbol), start, end)
        if not skip_unaccepted:
            self._require(entries)
        served = [partition for partition, entry in entries.items() if entry.published]

        def part(partition: Partition) -> Part:
            files = {}
            for table in TABLES:
                with self.open_table(partition, entries[partition], table) as stream:
                    files[table] = stream.read()
            return Part(self.catalog.span_of(partition), files)

        parts = self.storage.each(part, served)
        self.storage.each(lambda partition: self._confirm(partition, entries[partition]), served)
        return MarketData(
            [Status.of(partition, entries[partition]) for partition in served],
            [Status.of(p, entry) for p, entry in entries.items() if not entry.published],
            Span(to_ns(start), to_ns(end)),
            parts,
        )

    def batches(
        self, venue: str, symbol: str, start: datetime, end: datetime, table: str = "depth"
    ) -> Iterator[pa.RecordBatch]:
        """The same rows with exact decimals, a little at a time. Refuses before the first."""
        if table not in TABLES:
            raise InputError(f"There is no table {table!r}; choose from {', '.join(TABLES)}.")
        entries = self._entries(Instrument(venue, symbol), start, end)
        self._require(entries)

        def read() -> Iterator[pa.RecordBatch]:
            for partition, entry in entries.items():
                with self.open_table(partition, entry, table) as stream:
                    self._confirm(partition, entry)
                    yield from exact_batches(stream, table, Span(to_ns(start), to_ns(end)))

        return read()

    def book_at(self, venue: str, symbol: str, moment: datetime) -> "pd.DataFrame":
        """The book after every event up to and including `moment`, best prices first."""
        part = self.read(venue, symbol, moment, moment + timedelta(microseconds=1)).parts[0]
        book = part.book_before(to_ns(moment) + 1000)
        if len(book) and (first := book["time"].min()) > moment:
            key = self.catalog.containing(Instrument(venue, symbol), moment).key
            raise NotAccepted({key: f"Its book is proven only from {first.isoformat()}."})
        return book

    def status(self, partition: Partition) -> Status:
        return Status.of(partition, self.catalog.head(partition))

    def history(self, partition: Partition) -> list[Status]:
        return [Status.of(partition, entry) for entry in self.catalog.history(partition)]

    def calls(self, partition: Partition, digest: str) -> list[Call]:
        """Every model call made towards the verdict with this digest, reached or not."""
        folder = calls_folder(partition, digest)
        stored = (self.storage.read(f"{folder}/{name}") for name in self.storage.names(folder))
        return [Call.model_validate_json(call) for call in stored if call]

    def undecided_calls(self, partition: Partition) -> list[Call]:
        """Those of the reviews that ended in no verdict."""
        names = self.storage.names(folder_of(partition))
        begun = {name.removeprefix(CALLS) for name in names if name.startswith(CALLS)}
        ended = {entry.verdict.digest for entry in self.catalog.history(partition) if entry.verdict}
        return [call for digest in sorted(begun - ended) for call in self.calls(partition, digest)]

    def statuses(
        self,
        start: datetime | None = None,
        end: datetime | None = None,
        instrument: Instrument | None = None,
    ) -> list[Status]:
        """By instrument and time. Given both ends, intervals with no data are included."""
        found = []
        for one in [instrument] if instrument else self.instruments():
            entries = (
                self._entries(one, start, end) if start and end else self._held(one, start, end)
            )
            found += [Status.of(partition, entry) for partition, entry in entries.items()]
        return found

    def instruments(self) -> list[Instrument]:
        return self.catalog.instruments()

    def pending(self) -> list[Partition]:
        """Those that await a verdict or publishing, oldest first."""
        return self.catalog.pending()

    def span(self) -> Interval | None:
        """From the first partition's start to the last one's end."""
        starts = [
            start
            for instrument in self.instruments()
            for step in (1, -1)
            if (start := self._outermost(instrument, step))
        ]
        return Interval(start=min(starts), end=max(starts) + self.length) if starts else None

    def verdict(self, partition: Partition, revision: int | None = None) -> Verdict | None:
        """The current one, or the one that stood at a revision of the history."""
        history = self.catalog.history(partition) if revision else []
        entry = history[revision - 1] if revision else self.catalog.head(partition)
        if entry.verdict is None:
            return None
        audit = Audit.model_validate_json(self.catalog.get(partition, entry.verdict.audit))
        review = Review.model_validate_json(self.catalog.get(partition, entry.verdict.review))
        return Verdict(entry.verdict.digest, audit, review)

    def timeline(self, partition: Partition) -> Timeline | None:
        audit = self.catalog.head(partition).audit
        if audit is None:
            return None
        return Timeline.model_validate_json(self.catalog.get(partition, audit.timeline))

    def open_table(self, partition: Partition, entry: Entry, table: str) -> IO[bytes]:
        """An accepted file, if it is the very one that `entry` was judged with."""
        try:
            stream = self.storage.open(accepted_path(partition, table))
        except FileNotFoundError:
            problem = "is missing"
        else:
            if entry.audit and digest_of(stream) == entry.audit.tables[table]:
                return stream
            stream.close()
            problem = "is not the one that was judged"
        self._confirm(partition, entry)
        raise NotAccepted({partition.key: f"Its {table} file {problem}. Ingest its files again."})

    def _confirm(self, partition: Partition, entry: Entry) -> None:
        now = self.catalog.head(partition)
        same = now.audit and entry.audit and now.audit.tables == entry.audit.tables
        if reason := _refusal(partition, now) or (not same and "It changed during the read."):
            raise NotAccepted({partition.key: reason})

    @staticmethod
    def _require(entries: dict[Partition, Entry]) -> None:
        reasons = {p.key: why for p, entry in entries.items() if (why := _refusal(p, entry))}
        if reasons:
            raise NotAccepted(reasons)

    def _entries(
        self, instrument: Instrument, start: datetime, end: datetime
    ) -> dict[Partition, Entry]:
        if to_ns(end) <= to_ns(start):
            raise InputError(f"The range from {start} to {end} is empty.")
        first = self.catalog.containing(instrument, start)
        count = -((first.start - end) // self.length)
        if count > MOST_PARTITIONS:
            raise InputError(f"{start} to {end} is over {MOST_PARTITIONS:,} partitions.")
        partitions = [self.catalog.beside(first, n) for n in range(count)]
        if count == 1:
            return {first: self.catalog.head(first)}
        # One listing a day spares a request for each interval that has nothing.
        days = sorted({partition.start.date() for partition in partitions})
        listed = {p for day in days for p in self.catalog.on_day(instrument, day)}
        heads, nothing = self.catalog.heads([p for p in partitions if p in listed]), Entry()
        return {partition: heads.get(partition, nothing) for partition in partitions}

    def _held(
        self, instrument: Instrument, start: datetime | None, end: datetime | None
    ) -> dict[Partition, Entry]:
        low = (
            self.catalog.containing(instrument, start).start
            if start
            else datetime.min.replace(tzinfo=UTC)
        )
        days = (day for day in self.catalog.days(instrument) if day >= low.date())
        partitions = (p for day in days for p in self.catalog.on_day(instrument, day))
        wanted = [p for p in partitions if low <= p.start and (end is None or p.start < end)]
        return {p: entry for p, entry in self.catalog.heads(wanted).items() if entry.exists}

    def _outermost(self, instrument: Instrument, step: int) -> datetime | None:
        for day in self.catalog.days(instrument)[::step]:
            for partition in list(self.catalog.on_day(instrument, day))[::step]:
                if self.catalog.head(partition).exists:
                    return partition.start
        return None


def _refusal(partition: Partition, entry: Entry) -> str | None:
    if entry.published:
        return None
    status = Status.of(partition, entry)
    if status.accepted:
        return "It is accepted but not yet published."
    return status.reason if status.override else f"{status.state}. {status.reason}"
