"""Stops scheduling an instrument that keeps failing, until someone resumes it."""

from datetime import UTC, datetime
from itertools import groupby

from pydantic import BaseModel

from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument, Partition
from llm_qc.core.times import EPOCH, Time
from llm_qc.defs.records import Records
from llm_qc.store.reader import Store
from llm_qc.store.status import Status


class Halt(BaseModel, frozen=True):
    instrument: str
    at: Time
    failures: list[str]
    """The keys of the partitions that failed in a row."""


class Resumption(BaseModel, frozen=True):
    at: Time


class Halts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._halts = Records(store, "halts", Halt)
        self._resumptions = Records(store, "resumptions", Resumption)

    def all(self) -> list[Halt]:
        return sorted(self._halts.all(), key=lambda halt: halt.instrument)

    def count_failure(self, partition: Partition, halt_after: int) -> bool:
        """Halts the instrument if this failure completes a row, and says whether it did.

        The row is read from the verdicts, in the order of the intervals, so neither a repeated run
        nor the order in which runs finish can change it.
        """
        key, length = partition.instrument.key, self._store.length
        resumption = self._resumptions.get(key)
        since = resumption.at if resumption else EPOCH

        def failed(status: Status) -> bool:
            judged = status.state in ("QUARANTINE", "REPAIR_REQUIRED")
            return judged and not status.accepted and status.at > since

        around = range(1 - halt_after, halt_after)
        neighbours = (partition._replace(start=partition.start + n * length) for n in around)
        for is_failure, statuses in groupby(map(self._store.status, neighbours), failed):
            row = [status.partition.key for status in statuses]
            if is_failure and len(row) >= halt_after:
                self._halts.add(key, Halt(instrument=key, at=datetime.now(UTC), failures=row))
                return True
        return False

    def resume(self, instrument: Instrument) -> None:
        """Earlier failures no longer count."""
        if self._halts.get(instrument.key) is None:
            raise InputError(f"{instrument.key} is not halted.")
        self._resumptions.put(instrument.key, Resumption(at=datetime.now(UTC)))
        self._halts.remove(instrument.key)
