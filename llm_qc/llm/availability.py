"""Leaves a model alone while it is down, so that a long run does not wait for it at every call."""

from threading import Lock
from time import monotonic
from typing import NamedTuple

FEWEST_QUESTIONS = 3
SHORTEST_OUTAGE = 60.0
"""Both must be reached: one slow prompt, or a burst of 429s, is no outage."""
REST = 300.0


class _Outage(NamedTuple):
    first: float
    last: float
    questions: int


class Availability:
    def __init__(self) -> None:
        self._outages: dict[str, _Outage] = {}
        self._lock = Lock()

    def answered(self, model: str) -> None:
        with self._lock:
            self._outages.pop(model, None)

    def gave_up(self, model: str) -> None:
        """Its retries for one question ran out."""
        now = monotonic()
        with self._lock:
            first, _, questions = self._outages.get(model, (now, now, 0))
            self._outages[model] = _Outage(first, now, questions + 1)

    def require(self, model: str) -> None:
        with self._lock:
            first, last, questions = self._outages.get(model, (0, 0, 0))
        down = questions >= FEWEST_QUESTIONS and last - first >= SHORTEST_OUTAGE
        if down and monotonic() - last < REST:
            raise Resting(f"not tried, since it gave no answer to its last {questions} questions")


class Resting(Exception):
    """A call was not sent because its model is down."""
