"""One instrument's recorded messages, beside the truth that they came from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Self, TypeVar

from llm_qc.core.times import SECOND, to_ns
from llm_qc.synthetic.feeds.base import Feed
from llm_qc.synthetic.messages import Depth, Level, Message, Snapshot, Trade, Update

M = TypeVar("M", bound=Message)


@dataclass(frozen=True, repr=False)
class Recording:
    feed: Feed
    messages: list[Message]
    truth: list[Depth]
    """The whole opening book, then every update that the venue sent."""

    @property
    def venue(self) -> str:
        return self.feed.venue

    @property
    def symbol(self) -> str:
        return self.feed.symbol

    @property
    def start(self) -> datetime:
        return self.feed.shape.start

    @property
    def end(self) -> datetime:
        return self.start + timedelta(seconds=self.feed.shape.seconds)

    @property
    def updates(self) -> list[Update]:
        return self.select(Update)

    @property
    def trades(self) -> list[Trade]:
        return self.select(Trade)

    def select(self, kind: type[M], at: float = 0) -> list[M]:
        """The recorded messages of one kind, from this second on."""
        time = self.time(at)
        return [m for m in self.messages if isinstance(m, kind) and m.time >= time]

    def time(self, at: float) -> int:
        return to_ns(self.start) + round(at * SECOND)

    def update_at(self, at: float) -> Update:
        """The first recorded update, from this second on, that changes a level."""
        return next(update for update in self.select(Update, at) if update.bids or update.asks)

    def book(self, at: float) -> Snapshot:
        """The true book just before `update_at(at)`, or at the end; best levels first."""
        return self._book_before(self.time(at))

    def _book_before(self, time: int) -> Snapshot:
        bids: list[Level] = []
        asks: list[Level] = []
        past = self.truth[:1] + [update for update in self.truth[1:] if update.time < time]
        # A book of limited depth is cut after every update; a whole one can take them all at once.
        for group in [[update] for update in past] if self.feed.subscribed_depth else [past]:
            bids = self._apply(bids, (update.bids for update in group), is_bid=True)
            asks = self._apply(asks, (update.asks for update in group), is_bid=False)
        latest = past[-1]
        ids = latest.last, latest.last, latest.last
        return Snapshot(latest.time, latest.received, bids, asks, *ids, latest.checksum)

    def _apply(
        self, side: list[Level], changes: Iterable[list[Level]], is_bid: bool
    ) -> list[Level]:
        sizes = dict(side)
        for change in changes:
            sizes.update(change)
        zero = self.feed.size(0)
        levels = [level for level in sizes.items() if level[1] != zero]
        levels.sort(key=lambda level: Decimal(level[0]), reverse=is_bid)
        return levels[: self.feed.subscribed_depth]

    def edit(self, old: Message, *new: Message) -> Self:
        """With one message replaced by any number of others."""
        index = next(index for index, message in enumerate(self.messages) if message is old)
        return replace(self, messages=[*self.messages[:index], *new, *self.messages[index + 1 :]])

    def without(self, lost: Iterable[Message]) -> Self:
        identities = set(map(id, lost))
        return replace(self, messages=[m for m in self.messages if id(m) not in identities])

    def insert(self, message: Message) -> Self:
        """With one more message, in its order of arrival."""
        later = (i for i, other in enumerate(self.messages) if other.received > message.received)
        index = next(later, len(self.messages))
        return replace(self, messages=[*self.messages[:index], message, *self.messages[index:]])
