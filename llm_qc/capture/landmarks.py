"""Placing a REST snapshot that names no symbol or no time, by the depth events around it."""

import re
from collections.abc import Mapping
from dataclasses import replace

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


def could_be_of(snapshot: Batch, known: Mapping[Instrument, Array]) -> dict[Instrument, Array]:
    """Leaves out instruments at quite another price: the snapshot's own may not have come yet."""
    best = np.abs(snapshot.levels.key[:1]).sum()
    return {
        instrument: marks
        for instrument, marks in known.items()
        if snapshot.instrument.symbol
        or not best
        or not (abs(marks["price"] - best) > best / 2).all()
    }


def place(
    snapshot: Batch, file: RawFile, known: Mapping[Instrument, Array], *, final: bool
) -> Batch | None:
    """The snapshot with its instrument and time, or None while `known` cannot tell them."""
    last = snapshot.rows["last"][0]
    owners = _owners(snapshot, file, known)
    if len(owners) > 1 and final:
        names = ", ".join(sorted(map(str, owners)))
        raise InputError(
            f"{file.url}, line {snapshot.rows['line'][0]}: this snapshot names no symbol and could "
            f'be of {names}. Add a "symbol" field to it, or put the symbol in the file\'s name.'
        )
    if len(owners) != 1:
        return None
    marks = known[owners[0]]
    later = marks[marks["id"] >= last]
    if not len(later) and not final:
        return None
    rows = snapshot.rows.copy()
    if rows["time"][0] == MISSING:
        rows["time"] = later["time"].min() if len(later) else marks["time"].max()
    return replace(snapshot, instrument=owners[0], rows=rows)


def _owners(snapshot: Batch, file: RawFile, known: Mapping[Instrument, Array]) -> list[Instrument]:
    """Narrowed by one clue after another, for as long as any is left."""
    venue, symbol = snapshot.instrument
    last = snapshot.rows["last"][0]
    best = np.abs(snapshot.levels.key[:1]).sum()
    words = re.sub(r"[\W_]+", "_", f"_{file.name}_").upper()

    def nearest(instrument: Instrument) -> np.void:
        return known[instrument][np.abs(known[instrument]["id"] - last).argmin()]  # type: ignore[no-any-return]

    owners = [instrument for instrument in known if symbol in ("", instrument.symbol)]
    for clue in (
        lambda i: abs(nearest(i)["price"] - best) <= SAME_MARKET * best,
        lambda i: f"_{i.symbol}_" in words,
        lambda i: i.venue == venue,
        lambda i: known[i]["id"].min() <= last + 1 and last <= known[i]["id"].max(),
    ):
        if len(owners) > 1:
            owners = list(filter(clue, owners)) or owners
    return owners
