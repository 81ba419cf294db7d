"""The venues' CRC32 checksums over the top of the book.

A CRC is linear, so each level's text is hashed once, when it changes, and a message's checksum
is folded from those parts at four table look-ups a level.
"""

import zlib

import numpy as np

from llm_qc.audit.book import ASKS, BIDS, Book
from llm_qc.capture.decimals import MAX_PLACES, POWERS, split
from llm_qc.capture.records import Array
from llm_qc.capture.venues.venue import Checksum
from llm_qc.core.compiled import helper, inlined, signed, unsigned

OKX, KRAKEN = int(Checksum.OKX), int(Checksum.KRAKEN)
OKX_DEPTH, KRAKEN_DEPTH = 25, 10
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
def _hash_level(book: Book, leaf: int, n: int, kind: int, places: int) -> None:
    entry = book.entries[leaf, n]
    places = entry["places"] if places == AS_WRITTEN else places
    crc = length = signed(0)
    for value, tail, shown in (
        (entry["size"], signed(entry["size_tail"]), places & 255),
        (abs(book.keys[leaf, n]), signed(0), places >> 8),
    ):
        if kind == OKX:
            crc, length = _prepend(crc, length, COLON)
        crc, length = _number(crc, length, value, tail, shown, kind)
    entry["crc"], entry["text_length"] = crc, length


@inlined
def _fold(
    state: int, book: Book, side: int, at: int, n: int, kind: int, places: int
) -> tuple[int, int, int]:
    """Adds the level before position (at, n); returns the new state and that position."""
    if n == 0:
        at -= 1
        n = book.filled[book.order[side, at]]
    n -= 1
    leaf = book.order[side, unsigned(at)]
    entry = book.entries[unsigned(leaf), unsigned(n)]
    if not entry["text_length"]:
        _hash_level(book, leaf, n, kind, places)
    folded, bits = entry["crc"], unsigned(state)
    for k in range(4):
        folded ^= _ADVANCE[entry["text_length"], k, bits >> unsigned(8 * k) & unsigned(255)]
    return signed(folded), at, n


@helper
def _okx_matches(book: Book, expected: int) -> bool:
    """Bids and asks in turn. Every number here ends in a colon, so one is added to `expected`."""
    state, bid_at, ask_at, bid, ask = ALL_ONES, book.leaves[BIDS], book.leaves[ASKS], 0, 0
    for rank in range(OKX_DEPTH):
        if rank < book.depth[BIDS]:
            state, bid_at, bid = _fold(state, book, BIDS, bid_at, bid, OKX, AS_WRITTEN)
        if rank < book.depth[ASKS]:
            state, ask_at, ask = _fold(state, book, ASKS, ask_at, ask, OKX, AS_WRITTEN)
    wanted = expected ^ ALL_ONES
    if book.depth[BIDS] or book.depth[ASKS]:
        wanted = _BYTE[(wanted ^ COLON) & 255] ^ (wanted >> 8)
    return state == wanted


@helper
def _kraken_matches(book: Book, expected: int, places: int) -> bool:
    state = ALL_ONES
    for side in (ASKS, BIDS):
        at, n = book.leaves[side], 0
        for _ in range(min(KRAKEN_DEPTH, book.depth[side])):
            state, at, n = _fold(state, book, side, at, n, KRAKEN, places)
    return state == expected ^ ALL_ONES


@helper
def _forget(book: Book, leaves: int) -> None:
    for side in (BIDS, ASKS):
        for at in range(max(book.leaves[side] - leaves, 0), book.leaves[side]):
            for n in range(book.filled[book.order[side, at]]):
                book.entries[book.order[side, at], n]["text_length"] = 0


@helper
def verify(book: Book, kind: int, expected: int, places: int) -> tuple[bool, int]:
    """(whether the book has this checksum, the places to use from now on).

    Kraken v2 sends bare JSON numbers but sums them at the pair's precision, which its messages
    do not state and a collector's JSON library drops. So on a mismatch every precision is tried.
    """
    if kind == OKX:
        return _okx_matches(book, expected), places
    if _kraken_matches(book, expected, places):
        return True, places
    for price_places in range(MOST_PLACES + 1):
        for size_places in range(MOST_PLACES + 1):
            _forget(book, signed(KRAKEN_DEPTH))
            if _kraken_matches(book, expected, price_places * 256 + size_places):
                _forget(book, book.leaves[BIDS] + book.leaves[ASKS])
                return True, price_places * 256 + size_places
    _forget(book, signed(KRAKEN_DEPTH))
    return False, places
