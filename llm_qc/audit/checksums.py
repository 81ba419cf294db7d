"""The venues' CRC32 checksums over the top of the book.

A CRC is linear, so each level's text is hashed once, when it changes, and a message's checksum
is folded from those parts at four table look-ups a level.
"""

import zlib
from typing import Any

import numpy as np

from llm_qc.audit.book import ASKS, BIDS, MOST_RANKED, Book, rank
from llm_qc.capture.decimals import MAX_PLACES, POWERS, split
from llm_qc.capture.records import Array
from llm_qc.capture.venues.venue import Checksum
from llm_qc.core.compiled import helper, inlined, signed, unsigned

OKX, KRAKEN = int(Checksum.OKX), int(Checksum.KRAKEN)
OKX_DEPTH, KRAKEN_DEPTH = MOST_RANKED, 10
AS_WRITTEN = -1
MOST_PLACES = 12
ALL_ONES = 0xFFFFFFFF
ZERO, POINT, COLON = b"0.:"
LONGEST_TEXT = 2 * (2 * MAX_PLACES + 2)

_BYTE = np.array([zlib.crc32(bytes([b]), ALL_ONES) ^ ALL_ONES for b in range(256)], "u4")


def _advance_tables() -> Array:
    """[n, k, b]: what byte k of the state, being b, has become after n bytes of zero."""
    tables = [np.arange(256, dtype="u4") << np.array([[0], [8], [16], [24]], "u4")]
    for _ in range(LONGEST_TEXT):
        tables.append(_BYTE[tables[-1] & 255] ^ (tables[-1] >> 8))
    return np.array(tables)


_ADVANCE = _advance_tables()


@inlined
def _prepend(crc: int, length: int, byte: int) -> tuple[int, int]:
    """Digits come least significant first, so a text is built from its end."""
    return crc ^ _ADVANCE[unsigned(length + 1), 0, unsigned(byte)], length + 1


@helper
def _number(
    crc: int, length: int, value: float, tail: int, places: int, kind: int
) -> tuple[int, int]:
    """OKX writes a number as it was sent; Kraken drops the point and the leading zeros."""
    whole, fraction = split(value, tail)
    unit = POWERS[MAX_PLACES - places]
    if fraction % unit:  # Cutting digits off would hide a change in them.
        return _prepend(crc, length, POINT)
    fraction //= unit
    for _ in range(places):
        if kind == OKX or whole or fraction:
            crc, length = _prepend(crc, length, ZERO + fraction % 10)
        fraction //= 10
    if kind == OKX and places:
        crc, length = _prepend(crc, length, POINT)
    if kind == OKX and not whole:
        crc, length = _prepend(crc, length, ZERO)
    while whole:
        crc, length = _prepend(crc, length, ZERO + whole % 10)
        whole //= 10
    return crc, length


@helper
def _hash_level(entry: Any, kind: int, places: int) -> None:
    places = entry["places"] if places == AS_WRITTEN else places
    crc = length = signed(0)
    for value, tail, shown in (
        (entry["size"], signed(entry["size_tail"]), places & 255),
        (abs(entry["key"]), signed(0), places >> 8),
    ):
        if kind == OKX:
            crc, length = _prepend(crc, length, COLON)
        crc, length = _number(crc, length, value, tail, shown, kind)
    entry["crc"], entry["text_length"] = crc, length


@inlined
def _fold(state: int, book: Book, side: int, n: int, kind: int, places: int) -> int:
    """Adds the text of the level of this rank."""
    entry = book.entries[unsigned(book.ranked[side, unsigned(n)])]
    if not entry["text_length"]:
        _hash_level(entry, signed(kind), signed(places))
    folded, bits = entry["crc"], unsigned(state)
    for k in range(4):
        folded ^= _ADVANCE[entry["text_length"], k, bits >> unsigned(8 * k) & unsigned(255)]
    return signed(folded)


@helper
def _okx_matches(book: Book, expected: int) -> bool:
    """Bids and asks in turn. Every number here ends in a colon, so one is added to `expected`."""
    state, bids, asks = ALL_ONES, rank(book, BIDS, OKX_DEPTH), rank(book, ASKS, OKX_DEPTH)
    for n in range(OKX_DEPTH):
        if n < bids:
            state = _fold(state, book, BIDS, n, OKX, AS_WRITTEN)
        if n < asks:
            state = _fold(state, book, ASKS, n, OKX, AS_WRITTEN)
    wanted = expected ^ ALL_ONES
    if bids or asks:
        wanted = _BYTE[(wanted ^ COLON) & 255] ^ (wanted >> 8)
    return state == wanted


@helper
def _kraken_matches(book: Book, expected: int, places: int, trial: bool) -> bool:
    """A `trial` neither uses the levels' cached parts nor leaves any."""
    state = ALL_ONES
    for side in (ASKS, BIDS):
        for n in range(rank(book, side, KRAKEN_DEPTH)):
            if trial:
                book.entries[book.ranked[side, n]]["text_length"] = 0
            state = _fold(state, book, side, n, KRAKEN, places)
            if trial:
                book.entries[book.ranked[side, n]]["text_length"] = 0
    return state == expected ^ ALL_ONES


@helper
def _find_places(book: Book, expected: int) -> int:
    for price_places in range(MOST_PLACES + 1):
        for size_places in range(MOST_PLACES + 1):
            if _kraken_matches(book, expected, price_places * 256 + size_places, True):
                for entry in book.entries:
                    entry["text_length"] = 0
                return price_places * 256 + size_places
    return AS_WRITTEN


@inlined
def verify(book: Book, kind: int, expected: int, places: int) -> tuple[bool, int]:
    """(whether the book has this checksum, the places to use from now on).

    Kraken v2 sends bare JSON numbers but sums them at the pair's precision, which its messages
    do not state and a collector's JSON library drops. So on a mismatch every precision is tried.
    """
    if kind == OKX:
        return _okx_matches(book, expected), places
    if _kraken_matches(book, expected, places, False):
        return True, places
    found = _find_places(book, expected)
    return found != AS_WRITTEN, places if found == AS_WRITTEN else found
