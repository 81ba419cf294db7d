"""Audits a stored partition, and keeps the result with its candidate tables."""

from functools import partial

import xxhash
from msgspec.structs import replace

from llm_qc.audit.carry import Closing, Neighbours
from llm_qc.audit.findings import Audit, Terms
from llm_qc.audit.market import MarketAudit
from llm_qc.audit.ordering import Inputs
from llm_qc.capture.records import TRADE_STREAMS
from llm_qc.core.names import Partition
from llm_qc.pipeline.neighbours import Neighbourhood, digests
from llm_qc.store.catalog import Catalog, Damaged, candidate_path
from llm_qc.store.entries import AuditRef, Entry
from llm_qc.store.sources import Sources
from llm_qc.store.writer import TableWriter


class Auditor:
    def __init__(self, catalog: Catalog, sources: Sources, neighbourhood: Neighbourhood) -> None:
        self._catalog, self._sources, self._neighbourhood = catalog, sources, neighbourhood

    def audit(self, partition: Partition, terms: Terms) -> None:
        """Tries once. It changes nothing if another writer gets in between."""
        for earlier in self._neighbourhood.unclosed_before(partition):
            if self._catalog.head(earlier).closing is None:
                self._try(earlier, terms)
        self._try(partition, terms)

    def _try(self, partition: Partition, terms: Terms) -> None:
        # Its own state is read before its neighbours': whoever changes those touches it afterwards.
        entry = self._catalog.head(partition)
        before = self._neighbourhood.closing_before(partition)
        if before is None or not entry.exists:
            return
        try:
            self._audit(partition, entry, before, terms)
        except Damaged:
            if self._catalog.head(partition) == entry:
                raise

    def _audit(self, partition: Partition, entry: Entry, before: Closing, terms: Terms) -> None:
        catalog, span = self._catalog, self._catalog.span_of(partition)
        inputs = Inputs.of(partition.instrument, entry.shares.values(), self._sources.fetch)
        trades = [
            stream for stream in TRADE_STREAMS if entry.holds(stream) or stream in before.trades
        ]
        following = self._neighbourhood.following(partition, trades)
        logs = list(self._sources.logs(span.start).values())
        with TableWriter(catalog.storage) as tables:
            done = MarketAudit(
                inputs, span, terms, Neighbours(before, following), logs, tables
            ).run()
            # These wait for the disk, so they go while the last tables are still being written.
            record = catalog.put(partition, "audit", done.audit.model_dump_json().encode())
            timeline = catalog.put(partition, "timeline", done.timeline.model_dump_json().encode())
            closing = catalog.put(partition, "closing", done.closing.encode())
            table_digests = tables.keep(partial(candidate_path, partition))
        audit = AuditRef(
            data=_data_digest(inputs, before, done.audit),
            terms=terms,
            record=record,
            timeline=timeline,
            floor=done.audit.floor,
            following=digests(following),
            tables=table_digests,
        )
        same = entry.audit and (entry.audit.data, entry.audit.record) == (audit.data, audit.record)
        audited = replace(
            entry,
            closing=closing,
            inherits=frozenset(done.inherits),
            audit=audit,
            verdict=entry.verdict if same else None,
            override=entry.override
            if entry.override and entry.override.data == audit.data
            else None,
        )
        if not catalog.commit(partition, entry, audited, "audited"):
            catalog.discard_candidates(partition, audit, but=catalog.head(partition).audit)


def _data_digest(inputs: Inputs, before: Closing, audit: Audit) -> str:
    hashed = xxhash.xxh3_128(before.encode())
    for part in [share.digest() for share in inputs.shares]:
        hashed.update(part.encode())
    for finding in audit.findings:
        hashed.update(finding.model_dump_json().encode())
    return hashed.hexdigest()
