"""One compiled pass over JSON messages, whatever the venue.

It checks the syntax, notes where the values of the wanted keys lie, and parses price levels on
the spot. A message becomes one record, and so does each object or array inside one of its
arrays; nested objects share their parent's record. Items of arrays take the keys "0", "1"...

Every message is followed by a newline, which stops the inner loops without a bounds test.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from llm_qc.capture.clock import read_time
from llm_qc.capture.decimals import BAD, OK, TOO_LONG, read_decimal, read_plain
from llm_qc.capture.limits import (
    MAX_LEVELS_PER_MESSAGE,
    MAX_NESTING,
    MAX_RECORDS_PER_MESSAGE,
)
from llm_qc.capture.lines.framing import skip_space
from llm_qc.capture.records import INVALID, MISSING, Array, Levels
from llm_qc.core.compiled import compiled, helper, inlined, signed, unsigned

QUOTE, BACKSLASH, COMMA, COLON, SPACE, OPEN, CLOSE, OPEN_ARRAY, CLOSE_ARRAY = b'"\\,: {}[]'
IN_LITERAL = np.array([chr(c).isalnum() or chr(c) in "+-." for c in range(128)] + [False] * 128)
TABLE_SIZE = 256

# Bits of a record's flags, beside INVALID.
HAS_BIDS, HAS_ASKS = 256, 512

# What stops a scan. Positions are never negative, so these travel in their place.
UNREADABLE, FULL, TOO_DEEP, TOO_MANY_LEVELS, TOO_MANY_RECORDS, NUMBER_TOO_LONG = range(-1, -7, -1)

RECORD = np.dtype(
    [
        ("level_time", "i8"),  # The latest time among its levels, where levels carry one.
        ("line", "i4"),
        ("root", "i4"),
        ("first_level", "i4"),
        ("levels", "i4"),
        ("flags", "i4"),
        ("depth", "i4"),
    ]
)


def hash_key(key: str) -> int:
    value = 0
    for byte in key.encode():
        value = (value * 257 + byte) % 2**64
    return value


PRICE_KEY, SIZE_KEY = hash_key("price"), hash_key("qty")


class KeyTable(NamedTuple):
    hashes: Array
    slots: Array
    sides: Array
    """By slot: 1 if the key may hold bids, -1 if asks."""
    positions: Array
    """The slot of each array position."""
    timed_levels: bool


class Scan(NamedTuple):
    records: Array
    spans: Array
    """[slot, record]: where a value starts, and above those 32 bits where it ends; 0 if absent."""
    levels: Levels
    used: Array
    """How many records and levels are filled."""
    stack: Array


def key_table(
    keys: Sequence[str], bids: Sequence[str], asks: Sequence[str], timed_levels: bool
) -> KeyTable:
    hashes, slots = np.zeros(TABLE_SIZE, "u8"), np.full(TABLE_SIZE, -1, "i8")
    for slot, key in enumerate(keys):
        at = hash_key(key) % TABLE_SIZE
        while slots[at] >= 0:
            at = (at + 1) % TABLE_SIZE
        hashes[at], slots[at] = hash_key(key), slot
    sides = np.array([(key in bids) - (key in asks) for key in keys], "i8")
    positions = np.array([keys.index(p) if p in keys else -1 for p in "01234567"], "i8")
    return KeyTable(hashes, slots, sides, positions, timed_levels)


@inlined
def _scalar(text: Array, at: int) -> tuple[int, int, int]:
    """(next, start, end) of a string's content or of a bare literal."""
    one = unsigned(1)
    i = unsigned(at)
    if text[i] != QUOTE:
        while IN_LITERAL[text[i]]:
            i += one
        return (signed(i) if signed(i) > at else UNREADABLE), at, signed(i)
    i += one
    while text[i] != QUOTE:
        if text[i] == BACKSLASH:
            i += one
        if text[i] < SPACE:
            return UNREADABLE, 0, 0
        i += one
    return signed(i) + 1, at + 1, signed(i)


@inlined
def _key(text: Array, at: int, end: int) -> tuple[int, int]:
    """(where the value starts, the key's hash)."""
    value = unsigned(0)
    if text[unsigned(at)] != QUOTE:
        return UNREADABLE, value
    i = at + 1
    while text[unsigned(i)] != QUOTE:
        i += text[unsigned(i)] == BACKSLASH
        if text[unsigned(i)] < SPACE:
            return UNREADABLE, value
        value = value * unsigned(257) + unsigned(text[unsigned(i)])
        i += 1
    i = skip_space(text, i + 1, end)
    if text[unsigned(i)] != COLON:
        return UNREADABLE, value
    return skip_space(text, i + 1, end), value


@inlined
def _number(text: Array, at: int, end: int) -> tuple[int, float, int, int, int]:
    """(next, value, tail, places, status), quoted or not."""
    quoted = text[unsigned(at)] == QUOTE
    stop, value, places = read_plain(text, at + quoted, end)
    follows = text[unsigned(stop)]
    if places >= 0 and (follows == QUOTE if quoted else not IN_LITERAL[follows]):
        return stop + quoted, value, 0, places, OK
    stop, start, last = _scalar(text, at)
    value, tail, places, status = read_decimal(text, start, last)
    return stop, value, tail, places, status


@helper
def _reverse(levels: Levels, start: int, end: int) -> None:
    for n in range((end - start) // 2):
        a, b = unsigned(start + n), unsigned(end - 1 - n)
        levels.key[a], levels.key[b] = levels.key[b], levels.key[a]
        levels.size[a], levels.size[b] = levels.size[b], levels.size[a]
        levels.size_tail[a], levels.size_tail[b] = levels.size_tail[b], levels.size_tail[a]
        levels.places[a], levels.places[b] = levels.places[b], levels.places[a]


@helper
def _levels(text: Array, at: int, end: int, side: int, timed: bool, scan: Scan, row: int) -> int:
    """Reads `[price, size, ...]` or `{"price": , "qty": }` items up to the closing bracket."""
    out, record, used = scan.levels, scan.records[row], scan.used[1]
    record["flags"] |= HAS_BIDS if side > 0 else HAS_ASKS
    if record["first_level"] + record["levels"] != used:
        # A record's levels must lie together; no venue nests another record's between them.
        record["first_level"], record["levels"] = used, 0
        record["flags"] |= INVALID
    i = at
    more = text[i] != CLOSE_ARRAY
    while more:
        opener = text[unsigned(i)]
        if opener != OPEN_ARRAY and opener != OPEN:
            return UNREADABLE
        price = size = 0.0
        price_tail = size_tail = price_places = size_places = position = roles_seen = 0
        price_status = size_status = BAD
        while position == 0 or text[unsigned(i)] == COMMA:
            i, role = skip_space(text, i + 1, end), position
            if opener == OPEN:
                i, key = _key(text, i, end)
                role = 0 if key == PRICE_KEY else 1 if key == SIZE_KEY else 3
                # A key that comes twice means that two levels were spliced together.
                if i < 0 or roles_seen >> role & 1:
                    return UNREADABLE
                roles_seen |= (role < 2) << role
            if role == 0:
                i, price, price_tail, price_places, price_status = _number(text, i, end)
            elif role == 1:
                i, size, size_tail, size_places, size_status = _number(text, i, end)
            else:
                i, start, stop = _scalar(text, i)
                if timed and role == 2:
                    record["level_time"] = max(
                        record["level_time"], read_time(text, start, stop)[1]
                    )
            if i < 0:
                return UNREADABLE
            i = skip_space(text, i, end)
            position += 1
        if text[unsigned(i)] != opener + 2:
            return UNREADABLE
        if price_status == OK and size_status == OK and price > 0 and not price_tail:
            n = unsigned(used)
            out.key[n], out.size[n], out.size_tail[n] = side * price, size, size_tail
            out.places[n] = price_places * 256 + size_places
            used += 1
        elif price_tail or price_status == TOO_LONG or size_status == TOO_LONG:
            return NUMBER_TOO_LONG
        else:
            record["flags"] |= INVALID
        i = skip_space(text, i + 1, end)
        more = text[unsigned(i)] == COMMA
        if more:
            i = skip_space(text, i + 1, end)
    if side > 0 and record["levels"]:  # Bids go first, whatever the order of the keys.
        _reverse(out, signed(record["first_level"]), scan.used[1])
        _reverse(out, scan.used[1], used)
        _reverse(out, signed(record["first_level"]), used)
    record["levels"] += used - scan.used[1]
    scan.used[1] = used
    if record["levels"] > MAX_LEVELS_PER_MESSAGE:
        return TOO_MANY_LEVELS
    return i + 1 if text[i] == CLOSE_ARRAY else UNREADABLE


@inlined
def _new_record(scan: Scan, line: int, root: int, depth: int) -> int:
    row: int = scan.used[0]
    if row == len(scan.records):
        return FULL
    scan.used[0] += 1
    record = scan.records[row]
    record["line"], record["root"], record["depth"] = line, root, depth
    record["first_level"], record["level_time"] = scan.used[1], MISSING
    record["levels"] = record["flags"] = 0
    return row


@inlined
def _slot(keys: KeyTable, key: int) -> int:
    at = key % unsigned(TABLE_SIZE)
    while keys.slots[at] >= 0 and keys.hashes[at] != key:
        at = (at + unsigned(1)) % unsigned(TABLE_SIZE)
    return keys.slots[at]  # type: ignore[no-any-return]


@inlined
def _message(text: Array, i: int, end: int, line: int, keys: KeyTable, scan: Scan) -> int:
    first = root = row = _new_record(scan, line, scan.used[0], 0)
    # An array of objects or arrays is a list of messages, each a root of its own.
    nested = int(text[i] == OPEN_ARRAY and text[skip_space(text, i + 1, end)] | 32 == OPEN)
    stack, depth, slot, closer, position = scan.stack, 0, -1, 0, 0
    while row >= 0:
        opener, entered = text[unsigned(i)], False
        if opener | 32 == OPEN:  # Either bracket.
            i = skip_space(text, i + 1, end)
            listed = text[i] == OPEN_ARRAY or text[i] == OPEN or text[i] == CLOSE_ARRAY
            if opener == OPEN_ARRAY and listed and slot >= 0 and keys.sides[slot]:
                if scan.spans[slot, row]:
                    return UNREADABLE
                scan.spans[slot, row] = i << 32 | i
                i = _levels(text, i, end, keys.sides[slot], keys.timed_levels, scan, row)
            elif depth == MAX_NESTING:
                return TOO_DEEP
            else:
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = row, closer, position
                if closer == CLOSE_ARRAY:
                    root = scan.used[0] if depth == nested else root
                    row = _new_record(scan, line, root, depth - nested)
                    if row - first > MAX_RECORDS_PER_MESSAGE:
                        return TOO_MANY_RECORDS
                depth, closer, position = depth + 1, opener + 2, 0
                entered = text[i] != closer
        else:
            i, start, stop = _scalar(text, i)
            if slot >= 0:
                scan.spans[unsigned(slot), unsigned(row)] = stop << 32 | start
        if i < 0 or row < 0:
            return min(i, row)
        while not entered:
            i = skip_space(text, i, end)
            if depth == 0:
                return i if i == end else UNREADABLE
            if text[unsigned(i)] == COMMA:
                i, position, entered = skip_space(text, i + 1, end), position + 1, True
            elif text[unsigned(i)] == closer:
                i, depth = i + 1, depth - 1
                row, closer, position = stack[depth, 0], stack[depth, 1], stack[depth, 2]
            else:
                return UNREADABLE
        if closer == CLOSE:
            i, key = _key(text, i, end)
            if i < 0:
                return UNREADABLE
            slot = _slot(keys, key)
        else:
            slot = keys.positions[position] if position < len(keys.positions) else -1
    return row


@compiled
def scan_lines(
    text: Array, starts: Array, ends: Array, lines: Array, keys: KeyTable, scan: Scan
) -> tuple[int, int]:
    """(why it stopped or 0, at which line). An unreadable line simply leaves no record."""
    for line in lines:
        records, levels = scan.used[0], scan.used[1]
        outcome = _message(text, signed(starts[line]), signed(ends[line]), line, keys, scan)
        if outcome == UNREADABLE:
            for slot in range(len(scan.spans)):
                for row in range(records, scan.used[0]):
                    scan.spans[slot, row] = 0
            scan.used[0], scan.used[1] = records, levels
        elif outcome < 0:
            return outcome, line
    return 0, 0
