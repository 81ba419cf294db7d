"""What a partition's verdict rests on beyond its own data, and voiding it when that changes."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from itertools import count, islice, takewhile

import xxhash
from msgspec.structs import replace

from llm_qc.audit.carry import Closing, Neighbours, Next
from llm_qc.audit.findings import Decision
from llm_qc.audit.market import MarketAudit
from llm_qc.audit.ordering import Fetch, Inputs
from llm_qc.capture.chunks import pack
from llm_qc.capture.records import TRADE_STREAMS, Stream
from llm_qc.core.names import Partition
from llm_qc.core.times import Span
from llm_qc.store.catalog import Catalog
from llm_qc.store.entries import Entry

LONGEST_HOLE = timedelta(hours=1)
"""Data this near, or one partition apart, is one recording: the chain must hold across."""
FARTHEST_LOOK = 100

Changes = Mapping[Partition, frozenset[Stream]]
"""The streams that changed in each partition."""


def voided(entry: Entry, why: str, *, keep_closing: bool = False) -> Entry:
    return replace(
        entry,
        closing=entry.closing if keep_closing else None,
        audit=None,
        verdict=None,
        void=why if entry.verdict else entry.void,
    )


def digests(following: Mapping[Stream, Next]) -> dict[Stream, str]:
    return {s: xxhash.xxh3_64_hexdigest(pack(first.batch)) for s, first in following.items()}


class Neighbourhood:
    def __init__(self, catalog: Catalog, fetch: Fetch) -> None:
        self._catalog, self._fetch = catalog, fetch

    def _run(self, partition: Partition, step: int) -> Iterable[tuple[Partition, Entry]]:
        """The partitions after or before this one, for as long as they exist."""
        others = (self._catalog.beside(partition, n) for n in count(step, step))
        return takewhile(lambda item: item[1].exists, ((p, self._catalog.head(p)) for p in others))

    def unclosed_before(self, partition: Partition) -> list[Partition]:
        """Those to audit first, oldest first, for this one to have its opening book."""
        run = takewhile(lambda item: item[1].closing is None, self._run(partition, -1))
        return [earlier for earlier, _ in run][::-1]

    def closing_before(self, partition: Partition) -> Closing | None:
        """None if the partition before has yet to be audited."""
        for earlier, entry in self._run(partition, -1):
            return (
                Closing.decode(self._catalog.get(earlier, entry.closing)) if entry.closing else None
            )
        return Closing()

    def following(
        self, partition: Partition, trade_streams: Iterable[Stream]
    ) -> dict[Stream, Next]:
        wanted, found = {Stream.DEPTH, *trade_streams}, {}
        for _, entry in islice(self._run(partition, 1), FARTHEST_LOOK):
            for stream in filter(entry.holds, sorted(wanted)):
                inputs = Inputs.of(partition.instrument, entry.shares.values(), self._fetch)
                first = next(inputs.merged(stream)).split(1)[0]
                name = inputs.shares[first.rows["source"][0]].name
                first.rows["source"] = 0
                found[stream] = Next(name, first, inputs.provable(stream))
            if not (wanted := wanted - found.keys()):
                break
        return found

    def holes_beside(self, changed: Iterable[Partition]) -> list[Partition]:
        """Intervals with no data between two that have some: quiet, or lost."""
        farthest = max(LONGEST_HOLE // self._catalog.length, 1) + 1
        heads = {partition: self._catalog.head(partition) for partition in changed}
        holes: set[Partition] = set()
        for partition, entry in list(heads.items()):
            for step in (1, -1):
                between = [] if entry.exists else [partition]
                for n in range(1, farthest + 1):
                    other = self._catalog.beside(partition, step * n)
                    head = heads[other] = heads.get(other) or self._catalog.head(other)
                    if head.holds_data:
                        behind = heads.get(self._catalog.beside(partition, -step))
                        behind = behind or self._catalog.head(
                            self._catalog.beside(partition, -step)
                        )
                        holes.update(between if entry.holds_data or behind.holds_data else ())
                        break
                    between += [] if head.exists else [other]
        return sorted(holes)

    def void_later(self, changes: Changes, *, changed_too: bool) -> None:
        """Voids whatever opened with a book, or a trade id, that these changes may alter.

        It goes forward, and also touches the partition after each one that it voids. An audit of
        that one which is under way then fails to commit, and starts again.
        """
        flowing: set[Stream] = set()
        reached = None
        for partition in sorted(changes):
            entry = self._catalog.head(partition)
            flowing = flowing & entry.inherits if partition == reached else set()
            flowing |= {
                Stream.TRADES if s in TRADE_STREAMS else Stream.DEPTH for s in changes[partition]
            }
            if changed_too and entry.closing:
                self._void(partition, "a file that it rests on changed")
            touch = not changed_too
            for reached, entry in self._run(partition, 1):
                if reached in changes or not flowing:
                    break
                if touch or entry.closing:
                    self._void(reached, "an earlier partition that it rests on changed")
                touch = entry.closing is not None
                flowing &= entry.inherits

    def recheck_earlier(self, changes: Changes) -> None:
        """Looks again across the end of each partition that could see these changes."""
        seen = set(changes)
        for partition, streams in changes.items():
            visible = streams & {Stream.DEPTH, *TRADE_STREAMS}
            for earlier, entry in islice(self._run(partition, -1), FARTHEST_LOOK):
                if not visible:
                    break
                if earlier not in seen and not self._still_holds(earlier, entry):
                    self._void(earlier, "the data after it changed", keep_closing=True)
                seen.add(earlier)
                visible = frozenset(stream for stream in visible if not entry.holds(stream))

    def _still_holds(self, partition: Partition, entry: Entry) -> bool:
        """An accepted hour is not withdrawn merely because the next, which continues it, came."""
        if not (entry.audit and entry.closing):
            return False
        closing = Closing.decode(self._catalog.get(partition, entry.closing))
        following = self.following(partition, closing.trades)
        if digests(following) == entry.audit.following:
            return True
        if entry.audit.floor is not Decision.ACCEPT or entry.audit.following.keys() - following:
            return False
        edge = self._catalog.span_of(partition).end
        nothing = Inputs(partition.instrument, [], self._fetch)
        terms, neighbours = entry.audit.terms, Neighbours(closing, following)
        if MarketAudit(nothing, Span(edge, edge), terms, neighbours).run().audit.findings:
            return False
        audit = replace(entry.audit, following=digests(following))
        return bool(
            self._catalog.commit(partition, entry, replace(entry, audit=audit), "continued")
        )

    def _void(self, partition: Partition, why: str, *, keep_closing: bool = False) -> None:
        self._catalog.update(
            partition, "voided", lambda e: voided(e, why, keep_closing=keep_closing)
        )
