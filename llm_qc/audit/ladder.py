"""Each side's keys in rising order, as a run of small leaves, so that depth costs nothing."""

from typing import NamedTuple

import numpy as np

from llm_qc.capture.records import Array
from llm_qc.core.compiled import helper, inlined, unsigned

LEAF = 32
HALF = LEAF // 2


class Ladder(NamedTuple):
    keys: Array
    """[leaf, n]"""
    slots: Array
    """[leaf, n]: where the book holds that level."""
    filled: Array
    """By leaf. Only a side's last remaining leaf is ever empty."""
    order: Array
    """[side, position]: which leaf comes there."""
    floors: Array
    """[side, position]: no key in that leaf is lower. The first does not count."""
    leaves: Array
    """How many each side has."""
    spare: Array
    """A stack of unused leaves; its height is the last item."""


def new_ladder(keys: int) -> Ladder:
    """For so many keys, which at worst have a leaf each. Memory never touched costs nothing."""
    capacity = keys + 3
    order = np.empty((2, capacity), "i8")
    order[:, 0] = 0, 1
    return Ladder(
        keys=np.empty((capacity, LEAF)),
        slots=np.empty((capacity, LEAF), "i4"),
        filled=np.zeros(capacity, "i8"),
        order=order,
        floors=np.empty((2, capacity)),
        leaves=np.ones(2, "i8"),
        spare=np.append(np.arange(capacity - 1, 1, -1), capacity - 2),
    )


@helper
def add(ladder: Ladder, side: int, key: float, slot: int) -> None:
    position, remaining = 0, ladder.leaves[side]
    if ladder.floors[side, remaining - 1] <= key:  # Most come at the top.
        position, remaining = remaining - 1, 1
    while remaining > 1:
        half = remaining >> 1
        position += half * (ladder.floors[unsigned(side), unsigned(position + half)] <= key)
        remaining -= half
    leaf = unsigned(ladder.order[side, position])
    n, one = unsigned(ladder.filled[leaf]), unsigned(1)
    while n and ladder.keys[leaf, n - one] > key:
        ladder.keys[leaf, n] = ladder.keys[leaf, n - one]
        ladder.slots[leaf, n] = ladder.slots[leaf, n - one]
        n -= one
    ladder.keys[leaf, n], ladder.slots[leaf, n] = key, slot
    ladder.filled[leaf] += 1
    if ladder.filled[leaf] == LEAF:
        _split(ladder, side, position)


@inlined
def _split(ladder: Ladder, side: int, position: int) -> None:
    ladder.spare[-1] -= 1
    lower, upper = ladder.order[side, position], ladder.spare[ladder.spare[-1]]
    for n in range(HALF):
        ladder.keys[upper, n] = ladder.keys[lower, HALF + n]
        ladder.slots[upper, n] = ladder.slots[lower, HALF + n]
    ladder.filled[lower] = ladder.filled[upper] = HALF
    for p in range(ladder.leaves[side], position + 1, -1):
        ladder.order[side, p] = ladder.order[side, p - 1]
        ladder.floors[side, p] = ladder.floors[side, p - 1]
    ladder.order[side, position + 1] = upper
    ladder.floors[side, position + 1] = ladder.keys[upper, 0]
    ladder.leaves[side] += 1


@inlined
def drop(ladder: Ladder, side: int, position: int, n: int) -> None:
    leaf = unsigned(ladder.order[side, position])
    ladder.filled[leaf] -= 1
    for m in range(n, ladder.filled[leaf]):
        ladder.keys[leaf, unsigned(m)] = ladder.keys[leaf, unsigned(m + 1)]
        ladder.slots[leaf, unsigned(m)] = ladder.slots[leaf, unsigned(m + 1)]
    if not ladder.filled[leaf] and ladder.leaves[side] > 1:
        ladder.spare[ladder.spare[-1]] = leaf
        ladder.spare[-1] += 1
        ladder.leaves[side] -= 1
        for p in range(position, ladder.leaves[side]):
            ladder.order[side, p] = ladder.order[side, p + 1]
            ladder.floors[side, p] = ladder.floors[side, p + 1]
