"""The order book that the compiled replay works on.

Prices recur, so a level is found by hashing and a deletion only zeroes its size: most changes
touch one entry and nothing else. The order is kept apart, in `ladder`, which hears of a level only
when it is new, and drops a deleted one only when a walk from either end meets it.
"""

from typing import NamedTuple

import numpy as np

from llm_qc.audit.ladder import Ladder, add, drop, new_ladder
from llm_qc.capture.records import Array, Levels
from llm_qc.core.compiled import compiled, helper, inlined, signed, unsigned

BIDS, ASKS = 0, 1
MOST_RANKED = 25
SMALLEST, ROOMY = 1 << 8, 1 << 16

ENTRY = np.dtype(
    [
        ("key", "f8"),  # Zero in an unused slot.
        ("size", "f8"),
        ("size_tail", "i4"),
        ("crc", "u4"),  # With `text_length`, which is zero if stale, its part of a checksum.
        ("places", "u2"),
        ("text_length", "u1"),
        ("listed", "u1"),
    ],
    align=True,
)


class Book(NamedTuple):
    entries: Array
    depth: Array
    """Levels, by side."""
    room: Array
    """How many more prices it can take, as one item."""
    ranked: Array
    """[side, rank]: the slots of the best levels, as `rank` last left them."""
    ladder: Ladder


def book_of(levels: Levels, *, changes: int = 0, capacity: int = SMALLEST) -> Book:
    """With room for so many more changes. Kernels cannot allocate."""
    # A quarter to spare, so that rebuilding a full book is paid for by the changes that filled it.
    capacity = max(capacity, 2 << ((len(levels.key) + changes) * 5 // 4).bit_length())
    room = capacity // 2
    book = Book(
        entries=np.zeros(capacity, ENTRY),
        depth=np.zeros(2, "i8"),
        room=np.array([room]),
        ranked=np.empty((2, MOST_RANKED), "i8"),
        ladder=new_ladder(room),
    )
    _load(book, levels)
    return book


def with_room(book: Book, changes: int) -> Book:
    """The same book, rid of its deleted levels."""
    return book_of(levels_of(book), changes=changes, capacity=min(4 * len(book.entries), ROOMY))


def levels_of(book: Book) -> Levels:
    """Bids from the best down, then asks from the best up."""
    levels = Levels.empty(book.depth.sum())
    _unload(book, levels)
    return levels


@inlined
def slot_of(book: Book, key: float) -> int:
    mask = unsigned(len(book.entries) - 1)
    bits = np.float64(key).view(np.uint64)
    slot = unsigned(bits * unsigned(0x9E3779B97F4A7C15)) >> unsigned(36) & mask
    while book.entries[slot]["key"] != key:
        if book.entries[slot]["key"] == 0:
            book.entries[slot]["key"] = key
            book.room[0] -= 1
        else:
            slot = slot + unsigned(1) & mask
    return slot


@helper
def put_all(book: Book, levels: Levels, start: int, end: int) -> None:
    """A size of zero deletes its level, if it is there."""
    asks = both = 0
    for n in range(unsigned(start), unsigned(end)):
        key, size = levels.key[n], levels.size[n]
        slot = slot_of(book, key)
        entry = book.entries[slot]
        added = signed(size != 0) - signed(entry["size"] != 0)
        both += added
        asks += added * (key < 0)
        entry["size"], entry["size_tail"] = size, levels.size_tail[n]
        entry["places"], entry["text_length"] = levels.places[n], 0
        if added > entry["listed"]:
            entry["listed"] = 1
            add(book.ladder, signed(key < 0), key, signed(slot))
    book.depth[BIDS] += both - asks
    book.depth[ASKS] += asks


@helper
def fill(book: Book, levels: Levels, start: int, end: int) -> None:
    """`put_all` for a whole book. It comes best first, and the ladder is cheap only at its top."""
    while start < end:
        stop = start + 1
        while stop < end and levels.key[stop] < levels.key[stop - 1]:
            stop += 1
        for n in range(stop - 1, start - 1, -1):
            put_all(book, levels, n, n + 1)
        start = stop


@inlined
def rank(book: Book, side: int, wanted: int) -> int:
    """Finds the best levels, and returns how many there are."""
    ladder, found = book.ladder, 0
    wanted, position = min(wanted, book.depth[side]), ladder.leaves[side]
    while found < wanted:
        position -= 1
        leaf = unsigned(ladder.order[side, unsigned(position)])
        n = ladder.filled[leaf]
        while n and found < wanted:
            n -= 1
            slot = ladder.slots[leaf, unsigned(n)]
            if book.entries[unsigned(slot)]["size"]:
                book.ranked[side, unsigned(found)] = slot
                found += 1
            else:
                book.entries[unsigned(slot)]["listed"] = 0
                drop(ladder, side, position, n)
    return found


@helper
def best(book: Book, side: int) -> tuple[float, float, int]:
    """(key, size, size tail); minus infinity and NaN if the side is empty."""
    if not rank(book, side, 1):
        return -np.inf, np.nan, 0
    entry = book.entries[book.ranked[side, 0]]
    return entry["key"], entry["size"], entry["size_tail"]


@helper
def worst(book: Book, side: int) -> float:
    while book.depth[side]:
        entry = book.entries[book.ladder.slots[book.ladder.order[side, 0], 0]]
        if entry["size"]:
            return float(entry["key"])
        entry["listed"] = 0
        drop(book.ladder, side, signed(0), signed(0))
    return -np.inf


@helper
def cut_worst(book: Book, side: int) -> float:
    key = worst(book, side)
    book.entries[slot_of(book, key)]["size"] = 0
    book.depth[side] -= 1
    return key


@helper
def clear(book: Book) -> None:
    ladder = book.ladder
    for side in (BIDS, ASKS):
        for position in range(ladder.leaves[side] - 1, -1, -1):
            leaf = ladder.order[side, position]
            for n in range(ladder.filled[leaf] - 1, -1, -1):
                entry = book.entries[ladder.slots[leaf, n]]
                entry["size"] = entry["listed"] = 0
                drop(ladder, side, position, n)
        book.depth[side] = 0


@compiled
def _load(book: Book, levels: Levels) -> None:
    fill(book, levels, signed(0), len(levels.key))


@compiled
def _unload(book: Book, out: Levels) -> None:
    ladder, row = book.ladder, 0
    for side in (BIDS, ASKS):
        for position in range(ladder.leaves[side] - 1, -1, -1):
            leaf = ladder.order[side, position]
            for n in range(ladder.filled[leaf] - 1, -1, -1):
                entry = book.entries[ladder.slots[leaf, n]]
                if entry["size"]:
                    out.key[row], out.size[row] = entry["key"], entry["size"]
                    out.size_tail[row], out.places[row] = entry["size_tail"], entry["places"]
                    row += 1
