"""`llm_qc.check` and `llm_qc.ingest`."""

from collections.abc import Callable, Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from llm_qc.capture.files import Location, RawFile, find_files
from llm_qc.capture.intake import Reading
from llm_qc.core.errors import InputError, Undecided
from llm_qc.core.names import Partition
from llm_qc.pipeline.checking import audit_capture
from llm_qc.pipeline.settings import Settings
from llm_qc.review.report import Report

if TYPE_CHECKING:
    import pandas as pd

    from llm_qc.pipeline.gate import Gate

Captures: TypeAlias = "Location | pd.DataFrame | Iterable[Location | pd.DataFrame]"
Progress: TypeAlias = Callable[[RawFile, int], None]


def check(
    paths: Captures,
    *,
    model: str | None = None,
    policy: Location | None = None,
    settings: Settings | None = None,
    progress: Progress | None = None,
) -> list[Report]:
    """Judges files, folders or DataFrames as one capture, with a report for each instrument.

    Nothing is stored. Raises InputError on unusable input, and Undecided if a model fails.
    """
    files = _files(paths)
    settings = (settings or Settings()).changed(model=model, policy=policy).with_policy_among(files)
    reviewer = settings.reviewer()
    audits = audit_capture(files, Reading(None, settings.log_timezone, progress), settings.terms)
    reports = [reviewer.review(audit).report for audit in audits]
    if not reports:
        raise _nothing_in(files)
    return reports


def ingest(
    paths: Captures,
    store: Location,
    *,
    every: str | None = None,
    model: str | None = None,
    policy: Location | None = None,
    settings: Settings | None = None,
    progress: Progress | None = None,
) -> list[Report]:
    """Partitions, judges and publishes, with a report for each partition.

    Those are the partitions that the files hold, and any others that now need judging again.
    `every` is the store's own length, or `1h` for a new store.
    """
    # Imported late: `check` does without the store.
    from llm_qc.pipeline.gate import Gate

    files = _files(paths)
    settings = (settings or Settings()).changed(model=model, policy=policy).with_policy_among(files)
    gate = Gate(store, every=every, settings=settings, progress=progress)
    gate.reviewer  # noqa: B018 - bad settings should fail before a long decode, not after it
    held = gate.land(gate.outside_the_store(files))
    if not any(map(gate.contributes, files)):
        raise _nothing_in(files)
    return judge_all(gate, held)


def judge_all(gate: "Gate", partitions: Iterable[Partition]) -> list[Report]:
    """Judges these and whatever is pending of their instruments; with none, all that is pending.

    A partition that stays undecided does not stop the others.
    """
    due = set(partitions)
    instruments = {partition.instrument for partition in due}
    due.update(p for p in gate.store.pending() if p.instrument in instruments or not instruments)
    reports, undecided = [], []
    for partition in sorted(due):
        try:
            reports.append(gate.judge(partition).report)
        except Undecided as error:
            undecided.append(f"{partition.key}: {error}")
    if undecided:
        raise Undecided(f"{len(undecided)} of {len(due)} partitions are undecided. {undecided[0]}")
    return reports


def _files(paths: Captures) -> list[RawFile]:
    single = isinstance(paths, str | PathLike) or hasattr(paths, "columns")
    given: list[Any] = [paths] if single else list(cast(Iterable[Any], paths))
    locations = [item for item in given if isinstance(item, str | PathLike)]
    files = find_files(locations)
    if len(locations) < len(given):
        from llm_qc.capture.containers.frames import as_file

        files += [as_file(item) for item in given if not isinstance(item, str | PathLike)]
    if not files:
        raise InputError(
            f"{', '.join(map(str, locations)) or 'The list of paths'}: holds no files."
        )
    return files


def _nothing_in(files: list[RawFile]) -> InputError:
    more = f" and {len(files) - 1} more" * (len(files) > 1)
    return InputError(f"{files[0].url}{more}: no depth or trades of a known venue.")
