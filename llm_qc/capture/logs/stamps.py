"""The times at which log lines were written.

Patterns run on a line's *shape*, in which every digit is 0. A log has few shapes, so they run
seldom, and the digits are then picked from the lines by position.
"""

import re
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from llm_qc.capture.arrow import to_arrow
from llm_qc.capture.clock import EARLIEST, LATEST
from llm_qc.capture.columns import distinct, values
from llm_qc.capture.records import MISSING, Array
from llm_qc.core.errors import InputError
from llm_qc.core.times import SECOND, from_ns


class Caveat(IntEnum):
    """What is uncertain about a row."""

    NONE = 0
    ZONE_ASSUMED = 1
    ZONE_GIVEN = 2
    HOUR_AMBIGUOUS = 3
    CUT_OFF = 4


_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAMED = rf"(?P<name>(?i:{'|'.join(_MONTHS)}))"
_CLOCK = r"(?P<hour>00?):(?P<minute>00):(?P<second>00)(?:[.,](?P<fraction>0+))?"
_ZONE = r"(?P<zone>Z| ?(?:UTC|GMT)?(?P<sign>[-+])(?P<east>00)(?::?(?P<rest>00))?\b| ?UTC| ?GMT)?"
_CALENDARS = [
    rf"(?P<year>0000)[-/.]?(?P<month>00)[-/.]?(?P<day>00)(?:[T_-]|,? +){_CLOCK}{_ZONE}",
    rf"(?P<day>00?)\.(?P<month>00?)\.(?P<year>0000),? {_CLOCK}{_ZONE}",
    rf"(?P<day>00?)[-/ ]{_NAMED}[-/ ](?P<year>0000)[: ]{_CLOCK}{_ZONE}",
    rf"{_NAMED} +(?P<day>00?),? (?P<year>0000) {_CLOCK}{_ZONE}",
    rf"{_NAMED} +(?P<day>00?) {_CLOCK}(?: (?P<year>0000)\b)?",  # syslog, ctime
    rf"\b[IWEF](?P<month>00)(?P<day>00) {_CLOCK}",  # glog
    rf"(?P<either>00?[-/]00?[-/]00(?:00)?),? {_CLOCK}",
]
_EPOCH = r"(?P<epoch>0{10})\.?(?P<fraction>0*)"
_STYLES = [re.compile(style) for style in (*_CALENDARS, _EPOCH)]

_KEY = r'(?i:"(?:@?timestamp|@t|ts?|time|asctime|date(?:time)?|created|__realtime_timestamp)")'
_PLACES = [
    (rf'\s*\{{.*?{_KEY}\s*:\s*"?', [*_CALENDARS, _EPOCH]),
    (r"\s*(?:\S{1,40}\s+){0,2}?\S{0,40}?", _CALENDARS),
    (r"\[?(?:ts=|time=)?", [_EPOCH]),
]
_FINDERS = [
    "^(?P<before>{})(?P<stamp>{})".format(place, re.sub(r"\?P<\w+>", "?:", "|".join(styles)))
    for place, styles in _PLACES
]


class Stamps(NamedTuple):
    time: Array
    """Nanoseconds; MISSING where the line has no time."""
    naive: Array
    """The line names no zone, so `time` is its wall clock."""
    ambiguous: Array
    """The date could be day first or month first."""


def read_stamps(data: bytes, starts: Array, shapes: pa.Array, shape_of: Array, near: int) -> Stamps:
    """`near` is a time close to the log's, which settles the year where lines give none."""
    found = Stamps(np.full(len(starts), MISSING), *np.zeros((2, len(starts)), bool))
    digits = np.frombuffer(data, "u1")
    unread = np.arange(len(shapes))
    for finder in _FINDERS:
        parts = pc.extract_regex(shapes.take(to_arrow(unread)), finder)
        matched = values(parts.is_valid())
        before, stamp = parts.drop_null().flatten()
        layouts, layout_of = distinct(stamp)
        layout, offset = np.full((2, len(shapes)), -1)
        layout[unread[matched]] = layout_of
        offset[unread[matched]] = values(pc.binary_length(before))
        for index, text in enumerate(layouts.to_pylist()):
            lines = np.flatnonzero(layout[shape_of] == index)
            match = next(filter(None, (style.fullmatch(text) for style in _STYLES)))
            fields = _Fields(match, digits, starts[lines] + offset[shape_of[lines]])
            found.time[lines] = fields.time(near)
            found.naive[lines] = not (fields.text("zone") or fields.text("epoch"))
            found.ambiguous[lines] = bool(fields.text("either"))
        unread = unread[~matched]
    return found


class _Fields(NamedTuple):
    """The stamps of many lines that share one layout."""

    layout: re.Match[str]
    digits: Array
    starts: Array

    def text(self, name: str) -> str:
        return self.layout.groupdict().get(name) or ""

    def number(self, name: str, most_digits: int = 10) -> Array:
        value = np.zeros(len(self.starts), "i8")
        for place in range(min(len(self.text(name)), most_digits)):
            value = value * 10 + self.digits[self.starts + self.layout.start(name) + place] - 48
        return value

    def time(self, near: int) -> Array:
        if self.text("epoch"):
            seconds = self.number("epoch")
        elif self.text("year"):
            seconds = self._seconds(self.number("year"))
        else:
            year = from_ns(near).year
            options = np.stack([self._seconds(year + shift) for shift in (-1, 0, 1)])
            # Logs describe the past: a time more than a month ahead is last year's.
            seconds = np.where(options > near // SECOND + 31 * 86400, MISSING, options).max(axis=0)
        fraction = self.number("fraction", 9) * 10 ** max(9 - len(self.text("fraction")), 0)
        plausible = (seconds >= EARLIEST) & (seconds < LATEST)
        return np.where(plausible, seconds * SECOND + fraction, MISSING)

    def _seconds(self, year: Array | int) -> Array:
        name = self.text("name").lower()
        month = self.number("month") + (_MONTHS.index(name) + 1 if name else 0)
        day, hour, minute, second = map(self.number, ("day", "hour", "minute", "second"))
        months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
        dates = months.astype("M8[D]") + (day - 1).astype("m8[D]")
        real = (month >= 1) & (month <= 12) & (dates.astype("M8[M]") == months)
        real &= (hour < 24) & (minute < 60) & (second <= 60)
        east = self.number("east") * 3600 + self.number("rest") * 60
        clock = hour * 3600 + minute * 60 + second - (-east if self.text("sign") == "-" else east)
        return np.where(real, dates.astype("i8") * 86400 + clock, MISSING)


def in_utc(stamps: Stamps, zone: str | None) -> tuple[Array, Array]:
    """Each line's time, and its Caveat."""
    naive = stamps.naive & (stamps.time != MISSING)
    caveat = np.where(naive, Caveat.ZONE_GIVEN if zone else Caveat.ZONE_ASSUMED, Caveat.NONE)
    if not zone:
        return stamps.time, caveat
    wall = to_arrow(stamps.time[naive]).cast(pa.timestamp("ns"))
    try:
        early, late = (
            values(pc.assume_timezone(wall, zone, ambiguous=end, nonexistent=end).cast("int64"))
            for end in ("earliest", "latest")
        )
    except pa.ArrowInvalid:
        raise InputError(f"log_timezone {zone!r} is not a zone such as Europe/London.") from None
    time = stamps.time.copy()
    time[naive] = early
    caveat[np.flatnonzero(naive)[early != late]] = Caveat.HOUR_AMBIGUOUS
    return time, caveat
