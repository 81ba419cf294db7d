"""Instruments and partitions, and how they are spelled in keys and paths."""

from datetime import UTC, datetime
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

from llm_qc.core.errors import InputError

START_FORMAT = "%Y-%m-%d-%H:%M"


def escape(name: str) -> str:
    """One path segment or key part, whatever the name holds."""
    return quote(name, safe="").replace(".", "%2E").replace("~", "%7E")


class Instrument(NamedTuple):
    venue: str
    symbol: str

    @property
    def key(self) -> str:
        """Such as `binance-spot:BTCUSDT` or `kraken:XMR%2FUSD`."""
        return f"{escape(self.venue)}:{escape(self.symbol)}"

    @classmethod
    def from_key(cls, key: str) -> Self:
        venue, colon, symbol = key.partition(":")
        if not (venue and colon and symbol):
            raise InputError(f"{key!r} is not an instrument; write it as binance-spot:BTCUSDT.")
        return cls(unquote(venue), unquote(symbol))

    def __str__(self) -> str:
        return f"{self.venue} {self.symbol}"


class Partition(NamedTuple):
    """One instrument over one interval. The store knows the interval's length."""

    instrument: Instrument
    start: datetime

    @property
    def key(self) -> str:
        """Such as `binance-spot:BTCUSDT|2024-08-08-23:55`."""
        return f"{self.instrument.key}|{self.start.astimezone(UTC):{START_FORMAT}}"

    @classmethod
    def from_key(cls, key: str) -> Self:
        instrument, _, start = key.partition("|")
        try:
            moment = datetime.strptime(start, START_FORMAT).replace(tzinfo=UTC)
        except ValueError:
            example = "binance-spot:BTCUSDT|2024-08-08-23:55"
            raise InputError(f"{key!r} is not a partition; write it as {example}.") from None
        return cls(Instrument.from_key(instrument), moment)
