"""Mends what can be mended without inventing data, into a new version that is judged afresh."""

import hashlib
import posixpath
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from os import PathLike, fspath
from pathlib import Path
from uuid import uuid4

from fsspec.core import url_to_fs

from llm_qc.capture.containers import repaired
from llm_qc.capture.decode import read_head
from llm_qc.capture.files import Location, RawFile, find_files, one_file
from llm_qc.core.errors import InputError
from llm_qc.core.names import escape
from llm_qc.core.times import SECOND, from_ns
from llm_qc.pipeline.api import check, judge_all
from llm_qc.pipeline.gate import Gate
from llm_qc.pipeline.settings import Settings
from llm_qc.repair.mending import Mending
from llm_qc.repair.sources import Sources
from llm_qc.review.report import Report

__all__ = ["Repair", "repair"]

FOLDER = "repaired"


@dataclass(frozen=True)
class Repair:
    files: list[str]
    """The new version, a file for each instrument. Empty if there was nothing to mend."""
    actions: list[str]
    reports: list[Report]
    """By partition if a store was given, otherwise by instrument."""


def repair(
    paths: Location | Iterable[Location],
    *,
    donors: Location | Iterable[Location] = (),
    store: Location | None = None,
    out: Location | None = None,
    settings: Settings | None = None,
    judge: bool = True,
) -> Repair:
    """Puts the messages in order, fills their gaps from `donors`, and judges the result.

    In a `store`, the result takes the place of `paths`. It is written to `out`, by default
    `repaired/` in the store or else in the working directory. Raises InputError, having changed
    nothing, where a donor disagrees with the capture. With `judge` off there are no reports, and
    a store's partitions are left pending.
    """
    files = _found(paths)
    settings = (settings or Settings()).with_policy_among(files)
    settings.reviewer()  # Bad settings should fail before a long decode, not after it.
    gate = None if store is None else Gate(store, settings=settings)
    if gate:  # It may lie inside the landing folder; an earlier repair in it can still be named.
        outside = set(gate.outside_the_store(files))
        files = [file for file in files if file.named or file in outside]
    folder = fspath(out or (f"{gate.store.storage.url}/{FOLDER}" if gate else FOLDER))
    length = gate.store.length // timedelta(seconds=1) * SECOND if gate else 1
    earlier = _earlier_repairs(folder, files) if gate else []
    files = [file for file in files if file not in earlier]

    with tempfile.TemporaryDirectory() as work, Path(work, "decoded").open("w+b") as scratch:
        sources = Sources(files, [file for file in _found(donors) if file not in files], scratch)
        if not sources.instruments:
            raise InputError("There is no depth or trades of a known venue to repair.")
        drafts, actions = [], []
        for instrument in sources.instruments:
            draft, done = _draft(Mending(sources, instrument, length), Path(work))
            drafts.append(draft)
            actions += [f"{instrument}: {action}" for action in done]
        written = [_keep(draft, folder) for draft in drafts] if actions or earlier else []

    current = [*(written or sources.captures), *sources.logs]
    if gate:
        replaced = [file for file in (*sources.captures, *earlier) if file not in current]
        partitions = gate.land(current, supersedes=replaced)
        reports = judge_all(gate, partitions) if judge else []
    else:
        reports = check([file.url for file in current], settings=settings) if judge else []
    return Repair([file.url for file in written], actions, reports)


def _found(locations: Location | Iterable[Location]) -> list[RawFile]:
    return find_files([locations] if isinstance(locations, str | PathLike) else locations)


def _earlier_repairs(folder: str, files: Sequence[RawFile]) -> list[RawFile]:
    """Those made from these same files, which would otherwise stay in the store beside the new."""
    fs, root = url_to_fs(folder)
    urls = {file.url for file in files}
    return [
        file
        for file in (find_files([folder]) if fs.exists(root) else [])
        if repaired.matches(file, read_head(file))
        and all(one.donor or one.url in urls for one in repaired.read_footer(file).origins)
    ]


def _draft(mending: Mending, work: Path) -> tuple[Path, list[str]]:
    """Named by its content, so that the same repair gives the same file."""
    with (draft := work / "draft").open("w+b") as sink:
        writer = repaired.Writer(sink, mending.instrument)
        with writer.parquet:
            for batch in mending.batches():
                writer.add(batch)
            actions, marks = mending.outcome()
            writer.describe([source.origin for source in mending.files], actions, marks)
        sink.seek(0)
        digest = hashlib.file_digest(sink, "sha256").hexdigest()[:12]
    venue, symbol = (escape(part)[:80] for part in mending.instrument)
    name = f"{venue}_{symbol}_{from_ns(mending.span.start):%Y%m%dT%H%M%S}_{digest}.repaired.parquet"
    return draft.rename(work / name), actions


def _keep(draft: Path, folder: str) -> RawFile:
    fs, root = url_to_fs(folder)
    target = posixpath.join(root, draft.name)
    if not fs.exists(target):
        fs.makedirs(root, exist_ok=True)
        hidden = posixpath.join(root, f".{uuid4().hex}")  # A sensor may be watching this folder.
        fs.put_file(str(draft), hidden)
        fs.mv(hidden, target)
    return one_file(fs.unstrip_protocol(target))
