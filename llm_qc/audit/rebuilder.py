"""Holds the book between calls of the compiled replay."""

import numpy as np

from llm_qc.audit.book import book_of, levels_of, with_room
from llm_qc.audit.carry import ProvenBook
from llm_qc.audit.replay import STATE, Cuts, Steps, Tops, replay
from llm_qc.capture.records import SNAPSHOT, Batch, Levels
from llm_qc.capture.venues.venue import Rule


class Rebuilder:
    def __init__(self, rule: Rule, carried: ProvenBook | None, provable: bool) -> None:
        start = carried or ProvenBook([b""] * len(Levels._fields))
        self._depths = rule.depths if provable else ()
        self._book = book_of(start.levels)
        self._states = np.zeros(1, STATE)
        self.was_reset = False
        state = self._states[0]
        state["exists"] = state["proven"] = carried is not None
        state["bid_floor"], state["ask_floor"] = start.floors
        state["places"], state["depth_limit"] = start.places, start.depth_limit
        state["checksum"], state["limited_range"] = rule.checksum, rule.side_snapshots

    def apply(self, batch: Batch, steps: Steps) -> tuple[Batch, Tops]:
        """The batch comes back with a deletion for each level cut off the end of the book."""
        changes = len(batch.levels.key)
        self.was_reset |= bool((batch.rows["flags"] & SNAPSHOT).any())
        if self._depths:
            self._states["depth_limit"] = self._depth_limit(batch)
        room = (changes + self._book.depth.sum()) * bool(self._depths)
        tops, cuts = Tops.empty(len(batch.rows)), Cuts(np.empty(room, "i8"), np.empty(room))
        done = levels = made = 0
        while done < len(batch.rows):
            if (needed := int(batch.rows["levels"][done])) > self._book.room[0]:
                self._book = with_room(self._book, needed)
            data = batch.rows, batch.levels, steps, tops, cuts
            done, levels, made = replay(self._book, self._states, *data, (done, levels, made))
        return batch.with_deletions(cuts.event[:made], cuts.key[:made]) if made else batch, tops

    def _depth_limit(self, batch: Batch) -> int:
        """As stated, or else the smallest subscription that could have sent the last snapshot."""
        snapshots = np.flatnonzero(batch.rows["flags"] & SNAPSHOT)
        if batch.depth_limit or not len(snapshots):
            return batch.depth_limit or int(self._states["depth_limit"][0])
        keys = batch.select(snapshots[-1:]).levels.key
        deepest = max((keys > 0).sum(), (keys < 0).sum())
        return next((depth for depth in self._depths if depth >= deepest), 0)

    def proven_book(self) -> ProvenBook | None:
        state = self._states[0]
        if not state["proven"]:
            return None
        return ProvenBook(
            [column.tobytes() for column in levels_of(self._book)],
            (float(state["bid_floor"]), float(state["ask_floor"])),
            int(state["places"]),
            int(state["depth_limit"]),
        )
