"""Tells what a raw file is, and decodes it to its shares."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import IO, NamedTuple

import numpy as np
import xxhash

from llm_qc.capture.arrow import to_arrow, to_numpy
from llm_qc.capture.decode import decode, read_head
from llm_qc.capture.files import POLICY_NAME, RawFile
from llm_qc.capture.landmarks import place
from llm_qc.capture.records import MISSING, Array, Batch, Mark, Stream
from llm_qc.capture.settle import Settler
from llm_qc.capture.shares import Chunk, LogShare, Share
from llm_qc.capture.staging import MARGIN, Slot, Stager, slots_of
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument

DOCUMENT = re.compile(
    r"(?i)(\.(md|rst|ya?ml|toml|py|ipynb|png|pdf|checksum)|^(licen[sc]e|readme).*)$"
)
DATA = re.compile(r"(?i)\.(gz|zst|zip|jsonl?|ndjson|csv|parquet|data|html?)$|\.(ws|http)\.")
FRAMED = re.compile(rb"\W*((wss?|https?)://|[\d.]+:? \{)")
LOG = re.compile(r"(?i)(\b|_)logs?(\b|_)")


class Others(NamedTuple):
    """What other files can tell about this one. Asked only when needed."""

    landmarks: Callable[[], Mapping[Instrument, Array]]
    latest_time: Callable[[], int | None]
    """For logs that name no year."""


def reading_order(files: Iterable[RawFile]) -> list[RawFile]:
    """Files that may lean on others come after them."""
    return sorted(files, key=lambda file: bool(LOG.search(file.name) or "snapshot" in file.name))


def joined(landmarks: Iterable[Mapping[Instrument, Array]]) -> dict[Instrument, Array]:
    parts = defaultdict(list)
    for of_file in landmarks:
        for instrument, marks in of_file.items():
            parts[instrument].append(marks)
    return {instrument: np.concatenate(own) for instrument, own in parts.items()}


@dataclass
class Intake:
    shares: dict[Slot, Share] = field(default_factory=dict)
    logs: dict[int, LogShare] = field(default_factory=dict)
    landmarks: dict[Instrument, Array] = field(default_factory=dict)
    """For placing other files' snapshots: the first and last depth event of each interval."""
    needs_siblings: bool = False
    """Holds a snapshot that only other files can place, so it must be read again if they change."""

    def name_blob(self, blob: str) -> None:
        for share in self.shares.values():
            share.blob = blob
        for log in self.logs.values():
            log.blob = blob


@dataclass(frozen=True)
class Reading:
    """How files are to be read."""

    length: int | None
    """Of an interval, in nanoseconds; None keeps each instrument whole."""
    log_timezone: str | None = None
    progress: Callable[[RawFile, int], None] | None = None
    """Told, now and then, how many lines of a file have been read."""

    def take(self, file: RawFile, blob: IO[bytes], others: Others) -> Intake:
        if POLICY_NAME.search(file.name) or (DOCUMENT.search(file.name) and not file.named):
            return Intake()
        intake, stager = Intake(), Stager(file, blob, self.length)
        settler = Settler(file)
        loose: list[Batch] = []
        recognised = log_ruled_out = False
        for item in decode(file, settler):
            if isinstance(item, Batch):
                recognised = True
                unplaced = not item.instrument.symbol or item.rows["time"][0] == MISSING
                if item.stream is Stream.SNAPSHOTS and unplaced:
                    loose.append(item)
                else:
                    stager.add(item)
                if self.progress:
                    self.progress(file, int(item.rows["line"][-1]))
            elif isinstance(item, Mark):
                stager.mark(item)
            else:
                stager.passed_over += item.messages
                if not (recognised or log_ruled_out) and self._is_log(file):
                    return Intake(logs=self._take_log(file, blob, others.latest_time()))
                log_ruled_out = True
        if not recognised:
            _refuse_unless_harmless(file, stager.passed_over)
        intake.needs_siblings = bool(loose)
        known = others.landmarks() if loose else {}
        for snapshots in loose:
            for placed in place(snapshots, file, known, final=True, of_other_files=True)[0]:
                stager.add(placed)
        intake.shares = stager.finish()
        intake.landmarks = {name: self._thinned(own) for name, own in settler.landmarks.items()}
        return intake

    def _thinned(self, marks: Array) -> Array:
        ends = [rows[[0, -1]] for _, rows in slots_of(marks["time"], self.length)]
        return np.asarray(marks[np.unique(np.concatenate(ends))])

    @staticmethod
    def _is_log(file: RawFile) -> bool:
        head = read_head(file)
        if FRAMED.match(head):  # A capture of streams that are not used can read like a JSON log.
            return False
        # Imported late: it brings Arrow's compute functions, which most runs never need.
        from llm_qc.capture.logs import is_log

        return is_log(head)

    def _take_log(self, file: RawFile, blob: IO[bytes], near: int | None) -> dict[int, LogShare]:
        from llm_qc.capture.logs import read_log

        chunks: dict[int, list[Chunk]] = defaultdict(list)
        for rows in read_log(file, self.log_timezone, near):
            for start, part in slots_of(to_numpy(rows["time"], "i8"), self.length, MARGIN):
                chunks[start].append(Chunk.append(blob, rows.take(to_arrow(part)).serialize()))
        return {
            start: LogShare(
                file.name, own, xxhash.xxh3_128_hexdigest(b"".join(c.digest.encode() for c in own))
            )
            for start, own in chunks.items()
        }


def _refuse_unless_harmless(file: RawFile, passed_over: int) -> None:
    """A file with no market message is an error, unless it plainly never was a capture."""
    head = read_head(file).removeprefix(b"\xef\xbb\xbf").strip()
    is_html = head[:15].lower().startswith((b"<!doctype", b"<html", b"<?xml"))
    if not head and LOG.search(file.name):
        return
    if not is_html and (passed_over or not (file.named or DATA.search(file.name))):
        return
    if is_html:
        cause = "is a web page, not market data. A download probably failed"
    elif not head:
        cause = "is empty" if file.size < 100 else "is an archive too damaged to open"
    elif head.startswith((b"\xff\xfe", b"\xfe\xff")):
        cause = "is UTF-16. Save it as UTF-8"
    else:
        cause = "line 1: neither market data in a known format nor a dated collector log"
    raise InputError(f"{file.url}{',' if cause.startswith('line') else ':'} {cause}.")
