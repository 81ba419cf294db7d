"""Takes files from the landing folder into the store, so that no bad one holds up the rest."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from logging import Logger
from typing import NamedTuple

from pydantic import BaseModel

from llm_qc.capture.files import RawFile
from llm_qc.capture.intake import reading_order
from llm_qc.core.errors import InputError
from llm_qc.core.names import Partition
from llm_qc.core.redact import redact
from llm_qc.core.text import one_line
from llm_qc.core.times import Time
from llm_qc.defs.records import Records
from llm_qc.pipeline.gate import Gate

UNFINISHED_SUFFIXES = (".part", ".partial", ".tmp", ".filepart", ".crdownload")
FIRST_RETRY = timedelta(minutes=2)
LONGEST_RETRY = timedelta(days=1)


class Rejection(BaseModel, frozen=True):
    url: str
    size: int
    modified: float
    reason: str
    attempts: int
    retry_at: Time | None
    """None if the fault is the file's own: then only a change to it brings another attempt."""


class Survey(NamedTuple):
    """The files that the store does not hold as they are now."""

    ready: list[RawFile]
    being_written: list[RawFile]
    rejected: list[Rejection]


class Landing:
    def __init__(self, gate: Gate, folder: str, settle_seconds: float) -> None:
        self._gate = gate
        self._folder = folder
        self._settle_seconds = settle_seconds
        self._rejections = Records(gate.store, "rejected", Rejection)

    def survey(self, now: datetime, *, retry_rejected: bool = False) -> Survey:
        """Lists; never opens a raw file."""
        survey = Survey([], [], [])
        rejections = {} if retry_rejected else {r.url: r for r in self._rejections.all()}
        for file in self._gate.unlanded([self._folder]):
            rejection = _if_current(rejections.get(file.url), file)
            # A time far in the future comes from a wrong clock, and must not hide the file.
            age = abs(now.timestamp() - file.modified)
            if age < self._settle_seconds or file.name.lower().endswith(UNFINISHED_SUFFIXES):
                survey.being_written.append(file)
            elif rejection and (rejection.retry_at is None or now < rejection.retry_at):
                survey.rejected.append(rejection)
            else:
                survey.ready.append(file)
        return survey

    def land(self, files: Iterable[RawFile], log: Logger) -> dict[str, list[Partition]]:
        """The partitions of each file that could be landed, by URL."""
        landed = {}
        for file in reading_order(files):
            earlier = _if_current(self._rejections.get(file.url), file)
            attempts = earlier.attempts + 1 if earlier else 1
            # Written first, so that even a file that kills the process is not tried at every tick.
            self._reject(file, attempts, "Being decoded, or its run ended part-way.", retry=True)
            try:
                landed[file.url] = self._gate.land([file])
            except InputError as error:
                log.warning(one_line(redact(str(error))))
                self._reject(file, attempts, str(error), retry=False)
            except Exception as error:
                log.exception(f"Could not land {one_line(file.url)}.")
                self._reject(file, attempts, f"{type(error).__name__}: {error}", retry=True)
            else:
                self._rejections.remove(file.url)
        return landed

    def _reject(self, file: RawFile, attempts: int, reason: str, *, retry: bool) -> None:
        wait = min(FIRST_RETRY * 2 ** min(attempts - 1, 16), LONGEST_RETRY)
        rejection = Rejection(
            url=file.url,
            size=file.size,
            modified=file.modified,
            reason=redact(reason),
            attempts=attempts,
            retry_at=datetime.now(UTC) + wait if retry else None,
        )
        self._rejections.put(file.url, rejection)


def _if_current(rejection: Rejection | None, file: RawFile) -> Rejection | None:
    unchanged = rejection and (rejection.size, rejection.modified) == (file.size, file.modified)
    return rejection if unchanged else None
