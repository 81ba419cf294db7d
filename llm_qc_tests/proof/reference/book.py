"""An order book in two dictionaries, and the venues' checksums of it."""

import heapq
import zlib
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from itertools import zip_longest


@lru_cache(maxsize=100_000)
def number(text):
    """The value, or None if it is negative, not finite or not a number."""
    try:
        value = Decimal(text)
    except InvalidOperation:
        return None
    return value if value.is_finite() and value >= 0 else None


def is_valid(message):
    return all(number(p) and number(size) is not None for p, size in message.bids + message.asks)


class Book:
    def __init__(self, snapshot):
        self.bids, self.asks = {}, {}
        """The level as it was spelled, by price."""
        self.apply(snapshot)
        self.lowest_known = min(self.bids, default=Decimal(0))
        self.highest_known = max(self.asks, default=Decimal("Infinity"))

    def apply(self, message):
        for side, levels in ((self.bids, message.bids), (self.asks, message.asks)):
            for price, size in levels:
                if number(size):
                    side[number(price)] = price, size
                else:
                    side.pop(number(price), None)
        while message.limit and len(self.bids) > message.limit:
            del self.bids[min(self.bids)]
        while message.limit and len(self.asks) > message.limit:
            del self.asks[max(self.asks)]

    def best(self):
        return max(self.bids, default=None), min(self.asks, default=None)

    def is_crossed(self):
        bid, ask = self.best()
        return bool(bid and ask and bid >= ask)

    def contradicts(self, other_bid, other_ask):
        """Whether a best price differs where the snapshot and the updates leave nothing unknown."""
        bid, ask = self.best()
        bid_differs = (
            other_bid and bid != other_bid and max(other_bid, bid or 0) >= self.lowest_known
        )
        ask_differs = (
            other_ask
            and ask != other_ask
            and min(other_ask, ask or other_ask) <= self.highest_known
        )
        return bool(bid_differs or ask_differs)

    def top(self, count):
        bids = [self.bids[price] for price in heapq.nlargest(count, self.bids)]
        return bids, [self.asks[price] for price in heapq.nsmallest(count, self.asks)]

    def levels(self):
        """{(is_bid, price): size}"""
        sides = ((True, self.bids), (False, self.asks))
        return {(is_bid, p): number(side[p][1]) for is_bid, side in sides for p in side}

    def checksum(self, venue):
        if venue == "kraken":
            bids, asks = self.top(10)
            digits = (text.replace(".", "").lstrip("0") for level in asks + bids for text in level)
            return zlib.crc32("".join(digits).encode())
        levels = [level for pair in zip_longest(*self.top(25)) for level in pair if level]
        value = zlib.crc32(":".join(f"{price}:{size}" for price, size in levels).encode())
        return int.from_bytes(value.to_bytes(4), signed=True)
