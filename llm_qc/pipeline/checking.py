"""Audits files as one capture, keeping nothing."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence

from llm_qc.audit.findings import Audit, Terms
from llm_qc.audit.market import MarketAudit
from llm_qc.audit.ordering import Inputs
from llm_qc.capture.files import RawFile
from llm_qc.capture.intake import Intake, Others, Reading, joined, reading_order
from llm_qc.capture.records import MISSING, TRADE_STREAMS, Stream
from llm_qc.capture.shares import Chunk, Share
from llm_qc.capture.venues import rule_for
from llm_qc.core.names import Instrument
from llm_qc.core.times import SECOND, Span

LEAD_IN = 30 * SECOND
"""A collector that starts many symbols fetches their snapshots in turn, while events run."""


def audit_capture(files: Sequence[RawFile], reading: Reading, terms: Terms) -> Iterator[Audit]:
    """One audit for each instrument, over the span of its own messages."""
    intakes: dict[RawFile, Intake] = {}

    def latest_time() -> int | None:
        shares = (share for intake in intakes.values() for share in intake.shares.values())
        return max((piece.last_time for s in shares for piece in s.pieces.values()), default=None)

    with tempfile.TemporaryFile() as blob:

        def fetch(_: str, chunk: Chunk) -> bytes:
            blob.seek(chunk.offset)
            return blob.read(chunk.length)

        others = Others(
            lambda: joined(intake.landmarks for intake in intakes.values()), latest_time
        )
        for file in reading_order(files):
            intakes[file] = reading.take(file, blob, others)
        for file in [file for file, intake in intakes.items() if intake.needs_siblings]:
            intakes[file] = reading.take(file, blob, others)

        shares: dict[Instrument, list[Share]] = defaultdict(list)
        for intake in intakes.values():
            for (instrument, _), share in intake.shares.items():
                shares[instrument].append(share)
        logs = [log for intake in intakes.values() for log in intake.logs.values()]
        for instrument, own in sorted(shares.items()):
            if any(share.holds_data for share in own):
                inputs = Inputs.of(instrument, own, fetch)
                yield (
                    MarketAudit(inputs, _span(inputs), terms, logs=logs, lead_in=LEAD_IN)
                    .run()
                    .audit
                )


def _span(inputs: Inputs) -> Span:
    pieces = [
        (stream, piece)
        for share in inputs.shares
        for stream, piece in share.pieces.items()
        if stream is not Stream.SNAPSHOTS and piece.first_time != MISSING
    ]
    replayed = rule_for(inputs.instrument.venue).replays_last_trade and inputs.holding(Stream.DEPTH)
    start = min(p.first_time for stream, p in pieces if not (replayed and stream in TRADE_STREAMS))
    return Span(start, max(piece.last_time for _, piece in pieces) + 1)
