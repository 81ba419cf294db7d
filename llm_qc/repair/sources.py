"""The files of a repair, decoded once to a scratch file."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import numpy as np

from llm_qc.audit.ordering import Inputs
from llm_qc.capture.containers import TABLES
from llm_qc.capture.containers.repaired import Origin
from llm_qc.capture.decode import read_head
from llm_qc.capture.files import RawFile
from llm_qc.capture.intake import Intake, Others, Reading
from llm_qc.capture.landmarks import landmarks_of
from llm_qc.capture.records import Array, Mark, Stream
from llm_qc.capture.shares import Chunk, Share
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument


@dataclass
class Source:
    file: RawFile
    is_donor: bool
    intake: Intake

    def share(self, instrument: Instrument) -> Share:
        return self.intake.shares[instrument, 0]

    @cached_property
    def origin(self) -> Origin:
        with self.file.fs.open(self.file.path, "rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        return Origin(self.file.url, digest, self.is_donor)

    def is_tainted_by(self, share: Share, mark: Mark) -> bool:
        """Whether the damage may have altered messages, not just lost whole ones."""
        # A table's row is only part of a depth message.
        lost_a_row = mark.kind == "unreadable" and Stream.DEPTH in share.pieces and self._is_table
        return mark.kind == "corrupt" or lost_a_row

    @cached_property
    def _is_table(self) -> bool:
        head = read_head(self.file)
        return any(container.matches(self.file, head) for container in TABLES)


class Sources:
    """Those to be repaired come first, so that their copy of a message is the one kept."""

    def __init__(self, files: Sequence[RawFile], donors: Sequence[RawFile], scratch: IO[bytes]):
        self._scratch = scratch
        reading, alone = Reading(length=None), Others(dict, lambda: None)
        self._all = [
            Source(file, n >= len(files), reading.take(file, scratch, alone))
            for n, file in enumerate([*files, *donors])
        ]
        if loose := [source for source in self._all if source.intake.needs_siblings]:
            others = alone._replace(landmarks=self._landmarks().copy)
            for source in loose:
                source.intake = reading.take(source.file, scratch, others)
        for source in self._all[len(files) :]:
            for share in source.intake.shares.values():
                if any(source.is_tainted_by(share, mark) for mark in share.marks):
                    raise InputError(
                        f"{source.file.url}: is damaged in a way that ids cannot locate, so it "
                        "cannot be a donor."
                    )

    @property
    def instruments(self) -> list[Instrument]:
        own = (source for source in self._all if not source.is_donor)
        return sorted({instrument for source in own for instrument, _ in source.intake.shares})

    @property
    def captures(self) -> list[RawFile]:
        """The files that the result replaces."""
        return [one.file for one in self._all if one.intake.shares and not one.is_donor]

    @property
    def logs(self) -> list[RawFile]:
        return [one.file for one in self._all if one.intake.logs and not one.is_donor]

    def of(self, instrument: Instrument) -> list[Source]:
        return [source for source in self._all if (instrument, 0) in source.intake.shares]

    def inputs(self, instrument: Instrument, shares: Sequence[Share]) -> Inputs:
        return Inputs(instrument, shares, self._fetch)

    def _fetch(self, _blob: str, chunk: Chunk) -> bytes:
        self._scratch.seek(chunk.offset)
        return self._scratch.read(chunk.length)

    def _landmarks(self) -> dict[Instrument, Array]:
        """Denser than an intake's, since the result must suit partitions of any length."""
        known = {}
        for instrument in {name for source in self._all for name in source.intake.landmarks}:
            shares = [source.share(instrument) for source in self.of(instrument)]
            depth = self.inputs(instrument, shares).merged(Stream.DEPTH)
            known[instrument] = np.concatenate([landmarks_of(batch) for batch in depth])
        self._scratch.seek(0, 2)
        return known
