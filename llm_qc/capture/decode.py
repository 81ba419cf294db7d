"""Any market file to batches."""

from collections.abc import Iterator
from contextlib import suppress

from llm_qc.capture import limits
from llm_qc.capture.containers import TABLES
from llm_qc.capture.files import DAMAGED_ARCHIVE, RawFile
from llm_qc.capture.lines import reader
from llm_qc.capture.records import Batch, Mark, PassedOver
from llm_qc.capture.settle import Settler
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument

HEAD_BYTES = 64 << 10


def read_head(file: RawFile) -> bytes:
    head = b""
    with suppress(*DAMAGED_ARCHIVE), file.open() as stream:
        while len(head) < HEAD_BYTES and (more := stream.read1(HEAD_BYTES - len(head))):  # type: ignore[attr-defined]
            head += more
    return head


def decode(file: RawFile, settler: Settler) -> Iterator[Batch | Mark | PassedOver]:
    """Every message has a time, but for tickers and snapshots that the file cannot place.

    Such a snapshot may also have an empty symbol; `landmarks.place` settles it from other files.
    """
    head = read_head(file)
    table = next((container for container in TABLES if container.matches(file, head)), None)
    instruments: set[Instrument] = set()
    try:
        for item in table.read(file) if table else reader.read(file, head):
            if not isinstance(item, Batch):
                yield from settler.place_snapshots(final=False)
                yield item
            elif len(item.rows):
                instruments.add(item.instrument)
                if len(instruments) > limits.MAX_INSTRUMENTS_PER_FILE:
                    raise InputError(
                        f"{file.url}, line {item.rows['line'][0]}: more than "
                        f"{limits.MAX_INSTRUMENTS_PER_FILE:,} instruments in one file."
                    )
                yield from settler.settle(item)
    except DAMAGED_ARCHIVE as error:
        raise InputError(f"{file.url}: the archive cannot be opened ({error}).") from error
    yield from settler.place_snapshots(final=True)
