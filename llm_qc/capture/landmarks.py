"""Placing REST snapshots that name no symbol or no time, by the depth events around them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from llm_qc.capture.files import RawFile
from llm_qc.capture.records import MISSING, Array, Batch
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument
from llm_qc.core.times import SECOND

SPACING = 10 * SECOND
SAME_MARKET = 0.05
"""How near a snapshot's best price must lie to an instrument's levels to be taken for its own."""

LANDMARK = np.dtype([("id", "i8"), ("time", "i8"), ("price", "f8")])


def landmarks_of(depth: Batch) -> Array:
    """The first and the last event of every few seconds, each with a typical price."""
    rows = depth.rows
    changes = np.diff(rows["time"] // SPACING, prepend=-1, append=-1) != 0
    kept = changes[:-1] | changes[1:]
    marks = np.empty(kept.sum(), LANDMARK)
    marks["id"], marks["time"] = rows["last"][kept], rows["time"][kept]
    prices = np.sort(np.abs(depth.levels.key[-65:]))
    marks["price"] = prices[len(prices) // 2] if len(prices) else np.nan
    return marks


def place(
    snapshots: Batch,
    file: RawFile,
    known: Mapping[Instrument, Array],
    *,
    final: bool,
    of_other_files: bool = False,
) -> tuple[list[Batch], Batch]:
    """The snapshots that `known` can give an instrument and a time, and the rest."""
    symbol, ids = snapshots.instrument.symbol, snapshots.rows["last"]
    candidates = {
        instrument: marks[np.argsort(marks["id"], kind="stable")]
        for instrument, marks in known.items()
        if symbol in ("", instrument.symbol)
    }
    fits = _fitting(snapshots, file, candidates, of_other_files and not symbol)
    owners = fits.sum(axis=0)
    if final and (owners > 1).any():
        n = (owners > 1).argmax()
        names = ", ".join(sorted(map(str, compress(candidates, fits[:, n]))))
        raise InputError(
            f"{file.url}, line {snapshots.rows['line'][n]}: this snapshot names no symbol and "
            f'could be of {names}. Add a "symbol" field to it, or put the symbol in the file\'s '
            "name."
        )
    placed, waiting = [], np.ones(len(ids), bool)
    for (instrument, marks), fit in zip(candidates.items(), fits, strict=True):
        own = np.flatnonzero(fit & (owners == 1) & (final | (ids <= marks["id"][-1])))
        if len(own):
            batch = replace(snapshots.select(own), instrument=instrument)
            soonest = np.r_[np.minimum.accumulate(marks["time"][::-1])[::-1], marks["time"].max()]
            times = batch.rows["time"]
            np.copyto(
                times, soonest[np.searchsorted(marks["id"], ids[own])], where=times == MISSING
            )
            placed.append(batch)
            waiting[own] = False
    return placed, snapshots.select(np.flatnonzero(waiting))


def _fitting(
    snapshots: Batch, file: RawFile, candidates: Mapping[Instrument, Array], wary: bool
) -> Array:
    """[candidate, snapshot], narrowed by one clue after another for as long as any is left.

    `wary` rules out instruments at quite another price: the snapshot's own may not have come yet.
    """
    ids, counts = snapshots.rows["last"], snapshots.rows["levels"]
    best = np.zeros(len(ids))
    best[counts > 0] = np.abs(snapshots.levels.key[(np.cumsum(counts) - counts)[counts > 0]])
    words = re.sub(r"[\W_]+", "_", f"_{file.name}_").upper()
    fits, *clues = np.ones((5, len(candidates), len(ids)), bool)
    same_price, in_file_name, same_venue, among_its_ids = clues
    for n, (instrument, marks) in enumerate(candidates.items()):
        if wary:
            low, high = np.searchsorted(np.sort(marks["price"]), [best / 2, best * 3 / 2])
            fits[n] = (low < high) | (best == 0) | np.isnan(marks["price"]).any()
        price = np.interp(ids, marks["id"], marks["price"])
        same_price[n] = np.abs(price - best) <= SAME_MARKET * best
        in_file_name[n] = f"_{instrument.symbol}_" in words
        same_venue[n] = instrument.venue == snapshots.instrument.venue
        among_its_ids[n] = (marks["id"][0] <= ids + 1) & (ids <= marks["id"][-1])
    for clue in clues:
        fits &= clue | ~(fits & clue).any(axis=0)
    return np.asarray(fits)
