"""The compiled loop that applies events to the book and tests it after each one."""

from typing import NamedTuple

import numpy as np

from llm_qc.audit.book import (
    ASKS,
    BIDS,
    Book,
    best,
    clear,
    cut_worst,
    fill,
    put_all,
    slot_of,
    worst,
)
from llm_qc.audit.checksums import verify
from llm_qc.capture.records import NO_CHECKSUM, SNAPSHOT, Array, Levels
from llm_qc.core.compiled import compiled, helper

# What to do at an event, beside applying it.
BREAKS, COMPARE_ALL, COMPARE_BEST = 1, 2, 4

# What came of it.
APPLIED, PROVEN, IN_RANGE, CROSSED, BAD_CHECKSUM, TICKER_DIFFERS, SNAPSHOT_DIFFERS = (
    1 << bit for bit in range(7)
)

STATE = np.dtype(
    [
        ("exists", "i8"),
        ("proven", "i8"),
        ("bid_floor", "f8"),  # The lowest keys that the last snapshot told about.
        ("ask_floor", "f8"),
        ("places", "i8"),
        ("depth_limit", "i8"),
        ("checksum", "i8"),
        ("limited_range", "i8"),
    ]
)


Place = tuple[int, int, int]
"""How many events, levels and cuts are done."""


class Steps(NamedTuple):
    """A column each, by event."""

    orders: Array
    ticker_bid: Array
    """From the ticker with the event's own id; zero if there is none."""
    ticker_ask: Array


class Tops(NamedTuple):
    outcome: Array
    bid_price: Array
    bid_size: Array
    bid_tail: Array
    ask_price: Array
    ask_size: Array
    ask_tail: Array

    @classmethod
    def empty(cls, length: int) -> "Tops":
        return cls(*(np.zeros(length, kind) for kind in ("u1", "f8", "f8", "i4", "f8", "f8", "i4")))


class Cuts(NamedTuple):
    """Levels that fell off the end of a book of limited depth, and at which event."""

    event: Array
    key: Array


@helper
def _contradicts(ours: float, theirs: float, floor: float) -> bool:
    """Below the floor the book may hold levels that we were never told of."""
    return ours != theirs and max(ours, theirs) >= floor


@helper
def _is_whole_book(book: Book, levels: Levels, start: int, end: int) -> bool:
    held = 0
    for row in range(start, end):
        if levels.size[row]:
            entry = book.entries[slot_of(book, levels.key[row])]
            if entry["size"] != levels.size[row] or entry["size_tail"] != levels.size_tail[row]:
                return False
            held += 1
    return bool(held == book.depth[BIDS] + book.depth[ASKS])


@helper
def _reset(book: Book, states: Array, levels: Levels, start: int, end: int, order: int) -> int:
    state, differs = states[0], False
    if state["proven"] and order & COMPARE_ALL:
        differs = not _is_whole_book(book, levels, start, end)
    bid, ask = best(book, BIDS)[0], best(book, ASKS)[0]
    clear(book)
    fill(book, levels, start, end)
    if state["proven"] and order & COMPARE_BEST:
        differs |= _contradicts(bid, best(book, BIDS)[0], state["bid_floor"])
        differs |= _contradicts(ask, best(book, ASKS)[0], state["ask_floor"])
    if state["limited_range"]:
        state["bid_floor"], state["ask_floor"] = worst(book, BIDS), worst(book, ASKS)
    state["exists"] = state["proven"] = 1
    return SNAPSHOT_DIFFERS * differs


@compiled
def replay(
    book: Book,
    states: Array,
    events: Array,
    levels: Levels,
    steps: Steps,
    tops: Tops,
    cuts: Cuts,
    at: Place,
) -> Place:
    """Goes on until the events end or the book is full. After a fault it goes on as unproven."""
    state, (first, end, cut) = states[0], at
    for n in range(first, len(events)):
        event, order, outcome = events[n], steps.orders[n], APPLIED
        if event["levels"] > book.room[0]:
            return n, end, cut
        start, end = end, end + event["levels"]
        if event["flags"] & SNAPSHOT:
            outcome |= _reset(book, states, levels, start, end, order)
        elif state["exists"]:
            put_all(book, levels, start, end)
        else:
            continue
        for side in (BIDS, ASKS):
            while 0 < state["depth_limit"] < book.depth[side]:
                cuts.event[cut], cuts.key[cut] = n, cut_worst(book, side)
                cut += 1
        bid, tops.bid_size[n], tops.bid_tail[n] = best(book, BIDS)
        ask, tops.ask_size[n], tops.ask_tail[n] = best(book, ASKS)
        tops.bid_price[n] = bid if book.depth[BIDS] else np.nan
        tops.ask_price[n] = -ask if book.depth[ASKS] else np.nan
        if state["proven"] and not order & BREAKS:
            outcome |= CROSSED * (bid >= -ask)
            if state["checksum"] and event["checksum"] != NO_CHECKSUM:
                matches, state["places"] = verify(
                    book, state["checksum"], event["checksum"], state["places"]
                )
                outcome |= BAD_CHECKSUM * (not matches)
            if steps.ticker_bid[n] and steps.ticker_ask[n]:
                differs = _contradicts(bid, steps.ticker_bid[n], state["bid_floor"])
                differs |= _contradicts(ask, -steps.ticker_ask[n], state["ask_floor"])
                outcome |= TICKER_DIFFERS * differs
        if order & BREAKS or outcome & (CROSSED | BAD_CHECKSUM | TICKER_DIFFERS):
            state["proven"] = 0
        if state["proven"]:
            outcome |= PROVEN | IN_RANGE * (bid >= state["bid_floor"] and ask >= state["ask_floor"])
        tops.outcome[n] = outcome
    return len(events), end, cut
