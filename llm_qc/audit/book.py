"""The order book that the compiled replay works on.

Each side is a sorted run of small leaves, so that a change costs the same in a deep book as in a
thin one. Keys rise towards the best price, which is therefore at the end of the last leaf.
"""

from typing import NamedTuple

import numpy as np

from llm_qc.capture.records import Array, Levels
from llm_qc.core.compiled import compiled, helper, inlined, signed, unsigned

BIDS, ASKS = 0, 1
LEAF = 32
HALF = LEAF // 2

ENTRY = np.dtype(
    [
        ("size", "f8"),
        ("size_tail", "i4"),
        ("places", "u2"),
        ("text_length", "u2"),  # With `crc`, caches the level's part of a checksum; 0 if stale.
        ("crc", "u4"),
    ],
    align=True,
)


class Book(NamedTuple):
    keys: Array
    """[leaf, n], padded with infinity."""
    entries: Array
    filled: Array
    """How many levels each leaf holds."""
    order: Array
    """[side, position]: which leaf comes there."""
    floors: Array
    """[side, position]: no key in that leaf is lower."""
    leaves: Array
    """By side."""
    depth: Array
    """Levels, by side."""
    spare: Array
    """A stack of unused leaves; its height is the last item."""


def new_book(capacity: int) -> Book:
    book = Book(
        keys=np.empty((capacity, LEAF)),
        entries=np.empty((capacity, LEAF), ENTRY),
        filled=np.zeros(capacity, "i8"),
        order=np.empty((2, capacity), "i8"),
        floors=np.empty((2, capacity)),
        leaves=np.zeros(2, "i8"),
        depth=np.zeros(2, "i8"),
        spare=np.append(np.arange(capacity)[::-1], capacity),
    )
    _clear(book)
    return book


def with_room(book: Book, changes: int) -> Book:
    """A book that can take so many more level changes. Kernels cannot allocate."""
    # A leaf splits only when full: once for each there is now, then every HALF insertions.
    used = int(book.leaves.sum())
    if book.spare[-1] >= min(used, changes) + changes // HALF + 2:
        return book
    levels = levels_of(book)
    larger = new_book(2 * (2 * max(used, len(levels.key) // HALF + 2) + changes // HALF + 2))
    _load(larger, levels.select(np.argsort(levels.key)))
    return larger


def levels_of(book: Book) -> Levels:
    """Bids from the best down, then asks from the best up."""
    out = Levels.empty(book.depth.sum())
    _dump(book, out)
    return out


@helper
def _take_leaf(book: Book) -> int:
    book.spare[-1] -= 1
    leaf: int = book.spare[book.spare[-1]]
    for n in range(LEAF):
        book.keys[leaf, n] = np.inf
    book.filled[leaf] = 0
    return leaf


@helper
def _give_back(book: Book, leaf: int) -> None:
    book.spare[book.spare[-1]] = leaf
    book.spare[-1] += 1


@helper
def clear(book: Book) -> None:
    for side in (BIDS, ASKS):
        for position in range(book.leaves[side]):
            _give_back(book, book.order[side, position])
        book.order[side, 0], book.floors[side, 0] = _take_leaf(book), -np.inf
        book.leaves[side], book.depth[side] = 1, 0


@helper
def _split(book: Book, side: int, position: int) -> None:
    lower, upper = book.order[side, position], _take_leaf(book)
    for n in range(HALF):
        book.keys[upper, n], book.keys[lower, HALF + n] = book.keys[lower, HALF + n], np.inf
        book.entries[upper, n] = book.entries[lower, HALF + n]
    book.filled[lower] = book.filled[upper] = HALF
    for p in range(book.leaves[side], position + 1, -1):
        book.order[side, p], book.floors[side, p] = (
            book.order[side, p - 1],
            book.floors[side, p - 1],
        )
    book.order[side, position + 1], book.floors[side, position + 1] = upper, book.keys[upper, 0]
    book.leaves[side] += 1


@helper
def _drop_leaf(book: Book, side: int, position: int) -> None:
    _give_back(book, book.order[side, position])
    book.leaves[side] -= 1
    for p in range(position, book.leaves[side]):
        book.order[side, p], book.floors[side, p] = (
            book.order[side, p + 1],
            book.floors[side, p + 1],
        )
    book.floors[side, 0] = -np.inf


@inlined
def find(book: Book, key: float) -> tuple[int, int, int, int]:
    """(side, position, leaf, n) where the key is or would go. Unsigned, to index faster."""
    side, position = unsigned(key < 0), unsigned(0)
    remaining = unsigned(book.leaves[side])
    while remaining > 1:
        half = remaining >> unsigned(1)
        position += half * unsigned(book.floors[side, position + half] <= key)
        remaining -= half
    leaf, n = unsigned(book.order[side, position]), unsigned(0)
    for m in range(LEAF):
        n += unsigned(book.keys[leaf, m] < key)
    return side, position, leaf, n


@inlined
def put(book: Book, key: float, size: float, size_tail: int, places: int) -> None:
    """Sets a level; a size of zero deletes it, if it is there."""
    one = unsigned(1)
    side, position, leaf, n = find(book, key)
    filled = unsigned(book.filled[leaf])
    present = n < filled and book.keys[leaf, n] == key
    if size == 0:
        if present:
            for m in range(n, filled - one):
                book.keys[leaf, m] = book.keys[leaf, m + one]
                book.entries[leaf, m] = book.entries[leaf, m + one]
            book.keys[leaf, filled - one] = np.inf
            book.filled[leaf] -= 1
            book.depth[side] -= 1
            if filled == 1 and book.leaves[side] > 1:
                _drop_leaf(book, signed(side), signed(position))
        return
    if not present:
        m = filled
        while m > n:
            book.keys[leaf, m] = book.keys[leaf, m - one]
            book.entries[leaf, m] = book.entries[leaf, m - one]
            m -= one
        book.keys[leaf, n] = key
        book.filled[leaf] += 1
        book.depth[side] += 1
    entry = book.entries[leaf, n]
    entry["size"], entry["size_tail"], entry["places"] = size, size_tail, places
    entry["text_length"] = 0
    if book.filled[leaf] == LEAF:
        _split(book, signed(side), signed(position))


@helper
def put_all(book: Book, levels: Levels, start: int, end: int) -> None:
    for n in range(unsigned(start), unsigned(end)):
        put(book, levels.key[n], levels.size[n], levels.size_tail[n], levels.places[n])


@inlined
def best(book: Book, side: int) -> tuple[float, float, int]:
    """(key, size, size tail); minus infinity and NaN if the side is empty."""
    if not book.depth[side]:
        return -np.inf, np.nan, 0
    leaf = book.order[side, book.leaves[side] - 1]
    n = book.filled[leaf] - 1
    return book.keys[leaf, n], book.entries[leaf, n]["size"], book.entries[leaf, n]["size_tail"]


@inlined
def worst(book: Book, side: int) -> float:
    return book.keys[book.order[side, 0], 0] if book.depth[side] else -np.inf


@compiled
def _clear(book: Book) -> None:
    clear(book)


@compiled
def _load(book: Book, levels: Levels) -> None:
    put_all(book, levels, signed(0), len(levels.key))


@compiled
def _dump(book: Book, out: Levels) -> None:
    row = 0
    for side in (BIDS, ASKS):
        for position in range(book.leaves[side] - 1, -1, -1):
            leaf = book.order[side, position]
            for n in range(book.filled[leaf] - 1, -1, -1):
                entry = book.entries[leaf, n]
                out.key[row], out.size[row] = book.keys[leaf, n], entry["size"]
                out.size_tail[row], out.places[row] = entry["size_tail"], entry["places"]
                row += 1


def book_of(levels: Levels, book: Book | None = None) -> Book:
    """The book after these level changes, in their order."""
    book = with_room(book or new_book(4), len(levels.key))
    _load(book, levels)
    return book
