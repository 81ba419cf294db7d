"""Instants are integer nanoseconds in columns, and aware UTC datetimes everywhere else."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, NamedTuple

from pydantic import AwareDatetime, BaseModel, PlainSerializer

from llm_qc.core.errors import InputError

SECOND = 1_000_000_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LENGTHS = {"1m": 60, "5m": 300, "15m": 900, "1h": 3600, "1d": 86400}


def to_ns(moment: datetime) -> int:
    if moment.utcoffset() is None:
        raise InputError(f"{moment} has no time zone; give an aware time, such as one in UTC.")
    return (moment - EPOCH) // timedelta(microseconds=1) * 1000


def from_ns(ns: int) -> datetime:
    return EPOCH + timedelta(microseconds=int(ns) // 1000)


def iso(moment: datetime) -> str:
    """ISO 8601 in UTC, to the millisecond unless the time is finer."""
    unit = "microseconds" if moment.microsecond % 1000 else "milliseconds"
    return moment.astimezone(UTC).isoformat(timespec=unit).replace("+00:00", "Z")


def partition_length(every: str) -> timedelta:
    if every not in LENGTHS:
        raise InputError(f"Partition length {every!r} is not one of {', '.join(LENGTHS)}.")
    return timedelta(seconds=LENGTHS[every])


Time = Annotated[AwareDatetime, PlainSerializer(iso, when_used="json")]


class Interval(BaseModel, frozen=True):
    start: Time
    end: Time

    def __str__(self) -> str:
        return f"{iso(self.start)} to {iso(self.end)}"


class Span(NamedTuple):
    """An interval in nanoseconds."""

    start: int
    end: int

    @property
    def interval(self) -> Interval:
        return Interval(start=from_ns(self.start), end=from_ns(self.end))
