"""Decimal text to exact columns and back. `records` explains the representation."""

from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from llm_qc.capture.arrow import EXACT, to_arrow, to_numpy
from llm_qc.capture.records import Array
from llm_qc.core.compiled import compiled, helper, inlined, signed, unsigned

HEAD_DIGITS = 15
TAIL_DIGITS = 9
MAX_PLACES = EXACT.scale
FINITE_DIGITS = 309
TOO_LONG_MESSAGE = (
    f"a number is too long to hold exactly (the limits are {HEAD_DIGITS} significant digits for "
    f"a price, {HEAD_DIGITS + TAIL_DIGITS} for a size, and {MAX_PLACES} on each side of the point)"
)

OK, BAD, TOO_LONG = range(3)
POWERS = 10 ** np.arange(19, dtype=np.int64)
FLOAT_POWERS = POWERS.astype(np.float64)
ZERO, POINT, PLUS, MINUS, LOWER_E = b"0.+-e"


class Decimals(NamedTuple):
    value: Array
    tail: Array
    places: Array
    status: Array

    @property
    def ok(self) -> Array:
        """False where negative, non-numeric, non-finite or too long."""
        return np.asarray(self.status == OK)

    @property
    def too_long(self) -> Array:
        """A valid number that cannot be held exactly: refuse it, with TOO_LONG_MESSAGE."""
        return np.asarray(self.status == TOO_LONG)


@inlined
def read_plain(text: Array, at: int, end: int) -> tuple[int, float, int]:
    """The common case, a short run of digits with at most one point: (next, value, places).

    `places` is -1 for anything else. The byte at `end` must exist and not be a digit or a point.
    """
    i = unsigned(at)
    one = unsigned(1)
    mantissa = 0
    while np.uint8(text[i] - ZERO) < 10:
        mantissa = mantissa * 10 + (text[i] - ZERO)
        i += one
    digits = int(i) - at
    places = 0
    if text[i] == POINT:
        i += one
        while np.uint8(text[i] - ZERO) < 10:
            mantissa = mantissa * 10 + (text[i] - ZERO)
            i += one
        places = int(i) - at - digits - 1
    if digits == 0 or digits + places > HEAD_DIGITS or int(i) > end:
        return int(i), 0.0, -1
    return int(i), mantissa / FLOAT_POWERS[unsigned(places)], places


@helper
def read_decimal(text: Array, start: int, end: int) -> tuple[float, int, int, int]:
    """Any decimal that fills the span: (value, tail, places, status)."""
    head = tail = significant = last_nonzero = digits = places = 0
    after_point = False
    i = start + (start < end and text[start] == PLUS)
    while i < end:
        digit = signed(text[i]) - ZERO
        if 0 <= digit <= 9:
            digits += 1
            places += after_point
            significant += significant > 0 or digit > 0
            if digit:
                last_nonzero = significant
            if significant <= HEAD_DIGITS:
                head = head * 10 + digit
            elif significant <= HEAD_DIGITS + TAIL_DIGITS:
                tail += digit * POWERS[HEAD_DIGITS + TAIL_DIGITS - significant]
        elif text[i] == POINT and not after_point:
            after_point = True
        else:
            break
        i += 1
    if i + 1 < end and text[i] | 32 == LOWER_E:
        sign = -1 if text[i + 1] == MINUS else 1
        i += 2 if i + 2 < end and (text[i + 1] == MINUS or text[i + 1] == PLUS) else 1
        exponent = 0
        while i < end and 0 <= signed(text[i]) - ZERO <= 9:
            exponent = min(exponent * 10 + text[i] - ZERO, 10**9)
            i += 1
        places -= sign * exponent
    whole_digits = significant - places
    if i < end or digits == 0 or (significant and whole_digits > FINITE_DIGITS):
        return 0.0, 0, 0, BAD
    written = min(max(places, 0), MAX_PLACES)
    if not significant:
        return 0.0, 0, written, OK
    widest = max(whole_digits, last_nonzero - whole_digits)
    if last_nonzero > HEAD_DIGITS + TAIL_DIGITS or widest > MAX_PLACES:
        return 0.0, 0, 0, TOO_LONG
    kept = min(last_nonzero, HEAD_DIGITS)
    head //= POWERS[min(significant, HEAD_DIGITS) - kept]
    scale = kept - whole_digits
    value = head / FLOAT_POWERS[scale] if scale >= 0 else head * FLOAT_POWERS[-scale]
    return value, tail, written, OK


@helper
def split(value: float, tail: int) -> tuple[int, int]:
    """The whole part, and the fraction in units of the last possible place."""
    scale = MAX_PLACES
    while scale > 0 and value * FLOAT_POWERS[scale] >= FLOAT_POWERS[HEAD_DIGITS] - 0.5:
        scale -= 1
    while scale <= 0 and value >= FLOAT_POWERS[HEAD_DIGITS - scale]:
        scale -= 1
    if scale >= 0:
        head = signed(np.rint(value * FLOAT_POWERS[scale]))
        whole, fraction = head // POWERS[scale], head % POWERS[scale] * POWERS[MAX_PLACES - scale]
    else:
        whole, fraction = signed(np.rint(value / FLOAT_POWERS[-scale])) * POWERS[-scale], 0
    scale += TAIL_DIGITS
    if scale > MAX_PLACES:
        return int(whole), int(fraction + tail // POWERS[scale - MAX_PLACES])
    fraction += tail % POWERS[scale] * POWERS[MAX_PLACES - scale]
    return int(whole + tail // POWERS[scale]), int(fraction)


@compiled
def _read_spans(text: Array, starts: Array, ends: Array, out: Decimals) -> None:
    for n in range(len(starts)):
        stop, value, places = read_plain(text, starts[n], ends[n])
        tail, status = 0, OK
        if places < 0 or stop != ends[n]:
            value, tail, places, status = read_decimal(text, starts[n], ends[n])
        out.value[n], out.tail[n], out.places[n], out.status[n] = value, tail, places, status


def read_spans(text: Array, starts: Array, ends: Array) -> Decimals:
    """Spans are int32, and each is followed by a byte that cannot be part of a number."""
    out = Decimals(*(np.empty(len(starts), kind) for kind in ("f8", "i4", "u1", "u1")))
    _read_spans(text, starts, ends, out)
    return out


@compiled
def _space_out(packed: Array, offsets: Array, text: Array) -> None:
    for n in range(len(offsets) - 1):
        shift = n - offsets[0]
        for i in range(offsets[n], offsets[n + 1]):
            text[unsigned(i + shift)] = packed[unsigned(i)]


def parse_decimals(strings: pa.Array) -> Decimals:
    """An Arrow string array to exact columns. Nulls are not numbers."""
    strings = strings.cast(pa.string())
    if strings.null_count:
        strings = strings.fill_null("")
    count = len(strings)
    if not count:
        return read_spans(np.zeros(1, "u1"), np.empty(0, "i4"), np.empty(0, "i4"))
    offsets = np.frombuffer(strings.buffers()[1], "i4")[strings.offset :][: count + 1].copy()
    packed = np.frombuffer(strings.buffers()[2] or b"", "u1")
    packed.flags.writeable = False
    text = np.zeros(offsets[-1] - offsets[0] + count, "u1")
    _space_out(packed, offsets, text)
    shift = np.arange(count, dtype="i4") - offsets[0]
    return read_spans(text, offsets[:-1] + shift, offsets[1:] + shift)


@compiled
def _widen(values: Array, tails: Array, words: Array) -> None:
    """whole * 10**18 + fraction as two 64-bit words, by long multiplication in 32-bit halves."""
    half, mask = unsigned(32), unsigned(2**32 - 1)
    unit = unsigned(POWERS[MAX_PLACES])
    for n in range(len(values)):
        signed_whole, signed_fraction = split(values[n], tails[n])
        whole, fraction = unsigned(signed_whole), unsigned(signed_fraction)
        low = (whole & mask) * (unit & mask)
        middle = (whole >> half) * (unit & mask) + (whole & mask) * (unit >> half) + (low >> half)
        words[n, 0] = (middle << half | low & mask) + fraction
        carry = unsigned(words[n, 0] < fraction)
        words[n, 1] = (whole >> half) * (unit >> half) + (middle >> half) + carry


def exact_array(values: Array, tails: Array | None = None, valid: Array | None = None) -> pa.Array:
    """Non-negative values as Arrow decimals, null where `valid` is false or the value is NaN."""
    known = ~np.isnan(values) if valid is None else valid
    words = np.empty((len(values), 2), "u8")
    tails = np.zeros(len(values), "i4") if tails is None else np.array(tails, "i4")
    _widen(np.where(known, values, 0.0), tails, words)
    return to_arrow(words, EXACT, None if known.all() else known)


def nearest_floats(values: Array, tails: Array) -> Array:
    """The closest float64 to each whole number, tail included."""
    long = np.flatnonzero(tails)
    floats = values.copy()
    text = exact_array(values[long], tails[long]).cast(pa.string())
    floats[long] = to_numpy(text.cast(pa.float64()), "f8")
    return floats


def to_decimal(value: float, tail: int = 0) -> Decimal:
    head = Decimal(f"{value:.{HEAD_DIGITS}g}")
    if not tail:
        return head
    return head + Decimal(int(tail)).scaleb(head.adjusted() + 1 - HEAD_DIGITS - TAIL_DIGITS)
