"""Times as files write them, to nanoseconds."""

import numpy as np

from llm_qc.capture.records import MISSING, Array
from llm_qc.core.compiled import compiled, helper, inlined, signed, unsigned, word_at
from llm_qc.core.times import SECOND

# 2001 to 2100. So narrow a range lets the size of a number tell its unit.
EARLIEST, LATEST = 1_000_000_000, 4_102_444_800
ZERO, POINT, PLUS, MINUS, COLON, SPACE, UPPER_T, UPPER_Z = b"0.+-: TZ"
ISO_SHAPE = np.array(list(b"-00-00T00:00:00"), "u1")
DAYS_BEFORE_MONTH = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])


@inlined
def _scaled(count: int) -> int:
    for unit in (1000, 1, 1_000_000, SECOND):
        if EARLIEST * unit <= count < LATEST * unit:
            return count * (SECOND // unit)
    return MISSING


@inlined
def _digits(text: Array, at: int, end: int) -> tuple[int, int]:
    """(next, value); the value is negative if it overflows."""
    value, i = 0, at
    while i + 8 <= end:  # Eight digits at a time, in the bytes of one word.
        eight = word_at(text, unsigned(i)) ^ unsigned(0x3030303030303030)
        if (eight | eight + unsigned(0x0606060606060606)) & unsigned(0xF0F0F0F0F0F0F0F0):
            break
        pairs = (signed(eight) * 10 + (signed(eight) >> 8)) & 0x00FF00FF00FF00FF
        fours = (pairs * 100 + (pairs >> 16)) & 0x0000FFFF0000FFFF
        value = value * 10**8 + ((fours * 10_000 + (fours >> 32)) & 0xFFFFFFFF)
        i += 8
    while i < end and np.uint8(text[unsigned(i)] - ZERO) < 10:
        value = value * 10 + (text[unsigned(i)] - ZERO)
        i += 1
    return i, value if i - at <= 19 else -1


@helper
def _fraction(text: Array, at: int, end: int) -> tuple[int, int]:
    if at >= end or text[at] != POINT:
        return at, 0
    nanoseconds, unit, i = 0, SECOND, at + 1
    while i < end and np.uint8(text[i] - ZERO) < 10:
        unit //= 10
        nanoseconds += (text[i] - ZERO) * unit
        i += 1
    return i, nanoseconds


@inlined
def _pair(text: Array, at: int) -> int:
    return (signed(text[at]) - ZERO) * 10 + signed(text[at + 1]) - ZERO


@helper
def _iso(text: Array, year: int, at: int, end: int) -> tuple[int, int]:
    """The rest of an ISO 8601 time after its year. It must state its zone."""
    i = at + len(ISO_SHAPE)
    if i > end:
        return at, MISSING
    for n, wanted in enumerate(ISO_SHAPE):
        byte = text[at + n]
        fits = np.uint8(byte - ZERO) < 10 if wanted == ZERO else byte == wanted
        if not (fits or (wanted == UPPER_T and byte == SPACE)):
            return at, MISSING
    month, day, hour = _pair(text, at + 1), _pair(text, at + 4), _pair(text, at + 7)
    minute, second = _pair(text, at + 10), _pair(text, at + 13)
    if not (1 <= month <= 12 and hour < 24 and minute < 60 and second <= 60):
        return at, MISSING
    leap_day = year % 4 == 0 and month == 2
    if not 1 <= day <= DAYS_BEFORE_MONTH[month] - DAYS_BEFORE_MONTH[month - 1] + leap_day:
        return at, MISSING
    i, nanoseconds = _fraction(text, i, end)
    if i + 3 <= end and (text[i] == PLUS or text[i] == MINUS):
        sign = 1 if text[i] == MINUS else -1
        stop, hours = _digits(text, i + 1, i + 3)
        last, minutes = _digits(text, stop + (stop < end and text[stop] == COLON), end)
        if stop != i + 3 or last - stop not in (0, 2, 3):
            return i, MISSING
        i, minute = last - 1, minute + sign * (hours * 60 + minutes)
    elif i >= end or text[i] != UPPER_Z:
        return i, MISSING
    leap_days = (year - 1969) // 4 + (year % 4 == 0 and month > 2)
    days = (year - 1970) * 365 + leap_days + DAYS_BEFORE_MONTH[month - 1] + day - 1
    seconds = ((days * 24 + hour) * 60 + minute) * 60 + second
    return i + 1, seconds * SECOND + nanoseconds if EARLIEST <= seconds < LATEST else MISSING


@inlined
def read_time(text: Array, at: int, end: int) -> tuple[int, int]:
    """(next, nanoseconds or MISSING) from a count in any unit, decimal seconds or ISO 8601."""
    i, count = _digits(text, at, end)
    if i == at + 4 and i < end and text[i] == MINUS:
        return _iso(text, count, i, end)
    whole = _scaled(count)
    if whole == MISSING or i == end or text[i] != POINT:
        return i, whole
    i, fraction = _fraction(text, i, end)
    return i, whole + fraction // (SECOND // (whole // count))


@compiled
def read_times(text: Array, starts: Array, ends: Array, out: Array) -> None:
    for n in range(len(starts)):
        stop, moment = read_time(text, signed(starts[n]), signed(ends[n]))
        out[n] = moment if stop == ends[n] else MISSING


@compiled
def read_integers(text: Array, starts: Array, ends: Array, absent: int, out: Array) -> None:
    """Whole numbers of up to 18 digits; `absent` for anything else."""
    for n in range(len(starts)):
        negative = starts[n] < ends[n] and text[starts[n]] == MINUS
        start = signed(starts[n]) + negative
        stop, value = _digits(text, start, signed(ends[n]))
        whole = stop == ends[n] and 0 < stop - start <= 18
        out[n] = (-value if negative else value) if whole else absent


@compiled
def _scale_all(counts: Array) -> None:
    for n in range(len(counts)):
        counts[n] = _scaled(counts[n])


def to_nanoseconds(counts: Array) -> Array:
    """Seconds, milliseconds, microseconds or nanoseconds; MISSING where outside 2001 to 2100."""
    nanoseconds = np.array(counts, "i8")
    _scale_all(nanoseconds)
    return nanoseconds
