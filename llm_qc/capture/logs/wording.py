"""What a log line is about, from its words: how grave it is, what happened, and to whom."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from llm_qc.core.names import Instrument


class Level(IntEnum):
    DEBUG = 0
    INFO = 1
    WARNING = 2
    ERROR = 3


class Event(IntEnum):
    NONE = 0
    DISCONNECT = 1
    CONNECT = 2
    RECONNECT = 3
    """Unlike CONNECT, it shows that a connection was lost even if no line said so."""


class Meaning(NamedTuple):
    level: Level
    event: Event
    venues: str
    """Those named, with spaces between; so too `symbols`."""
    symbols: str


_LEVELS = {
    Level.DEBUG: "trace|debug|dbg",
    Level.INFO: "info|inf|notice",
    Level.WARNING: "warning|warn|wrn",
    Level.ERROR: "error|err|critical|crit|fatal|severe|panic|alert|emerg",
}
_LEVEL = "(?:{})".format("|".join(f"({words})" for words in _LEVELS.values()))
_LEVEL_FIELD = re.compile(rf'(?:level(?:name)?|lvl|severity)"?\s*[:=]\s*"?{_LEVEL}\b', re.I)
LEVEL_WORD = re.compile(rf"\b{_LEVEL}\b", re.I)
_ALARM = re.compile(r"fail|exception|error\b|traceback|drop|lost|miss|gap\b|stale|time[d ]*out")

_FIELD_NAME = re.compile(r'"[\w.@-]{1,60}"\s*:|\b\w{1,60}=')
_NOT_THE_FEED = re.compile(
    r"database|\bdb\b|postgres|mysql|redis|kafka|clickhouse|influx|mongo|prometheus|sshd|smtp"
    r"|user[ _-]?data"
)
_DENIED = re.compile(r"\b(?:no|not|never|without|on|if|auto)[ _-](?:dis|re)connect\w*")
_LINK = r"(?:connection|(?:web ?)?socket|\bws|stream|feed)"
_EVENTS = {
    Event.RECONNECT: r"reconnected|re-?established|connection restored"
    r"|reconnect\w* (?:ok|succe|complete)",
    Event.DISCONNECT: r"disconnect(?:ed|ing|ion)?\b|reconnect(?:ing|ion)?\b|broken ?pipe|econnreset"
    rf"|{_LINK}[ _]?(?:was |is |has been )?(?:closed|lost|reset|dropped|abort|refused|error"
    rf"|terminated|timed out|failed)|(?:lost|closed|restarting) (?:the )?{_LINK}"
    r"|(?:ping|pong|heartbeat|keepalive) time[d ]*out|(?:failed|unable) to connect|not connected",
    Event.CONNECT: rf"\bconnected\b|{_LINK} (?:established|opened)",
}
_EVENT_PATTERNS = {event: re.compile(pattern) for event, pattern in _EVENTS.items()}

_VENUE = re.compile(
    r"(?<![a-z])(?:(?P<coinm>binance[ _-]?(?:delivery|coin-?m|futures[_-]?cm)|d(?:stream|api)\.)"
    r"|(?P<usdm>binance[ _-]?(?:futures|usds?-?m)|f(?:stream|api)\.)"
    r"|(?P<spot>binance[ _-]?spot|(?:stream|api)\.binance)|(?P<okx>oke?x)"
    r"|(?<!\.)(?:binance|bybit|kraken|coinbase|deribit|bitmex|bitfinex|bitstamp|kucoin|huobi|bitget"
    r"|hyperliquid|gateio|upbit|mexc|dydx)|(?<=\.)(?:bybit|kraken))"
)

QUOTES = "USD|BTC|XBT|ETH|BNB|EUR|GBP|JPY|BRL|KRW|CHF"
_SYMBOL = re.compile(
    # A word taken for a symbol hides its line from every instrument, so lower case must be plain.
    rf"(?<![^\W_])(?:(?!TEETH)[^\W_a-z]{{1,20}}[-/_]?(?:USD[TCE]|{QUOTES}|CAD)"
    r"|[a-z0-9]{1,20}[-/]?(?:usdt|usdc)|(?:btc|xbt|eth)[-/]?(?:usd|eur|btc)"
    r"|[a-z0-9]{4,24}(?=(?:_\w{1,6})?@(?:depth|trade|aggTrade|bookTicker)))"
    r"(?:[-_](?i:perp(?:etual)?|swap|\d{6}|\d\d[a-z]{1,3}\d\d))?(?![^\W_])"
)


@lru_cache(maxsize=4096)
def meaning(text: str) -> Meaning:
    words = " ".join(text.lower().split())
    venues = {_venue(match) for match in _VENUE.finditer(words)}
    symbols = {_spelling(symbol) for symbol in _SYMBOL.findall(text)}
    words = _FIELD_NAME.sub(" ", words)
    if stated := _LEVEL_FIELD.search(text) or LEVEL_WORD.search(words):
        level = Level((stated.lastindex or 1) - 1)
    else:
        level = Level.WARNING if _ALARM.search(words) else Level.INFO
    return Meaning(level, _event(words), " ".join(sorted(venues)), " ".join(sorted(symbols)))


def _event(words: str) -> Event:
    if _NOT_THE_FEED.search(words):
        return Event.NONE
    words = _DENIED.sub(" ", words)
    found = (event for event, pattern in _EVENT_PATTERNS.items() if pattern.search(words))
    return next(found, Event.NONE)


def _venue(match: re.Match[str]) -> str:
    if match.lastgroup is None:
        return match[0]
    return "okx" if match.lastgroup == "okx" else f"binance-{match.lastgroup}"


def _spelling(symbol: str) -> str:
    plain = re.sub(r"[\W_]", "", symbol.upper()).replace("XBT", "BTC")
    return re.sub("(SWAP|PERPETUAL)$", "PERP", plain)


def names_venue(venues: str, instrument: Instrument) -> bool:
    """Whether a line that names these venues, or none, may be about the instrument."""
    return not venues or any(instrument.venue.startswith(name) for name in venues.split())


def names_symbol(symbols: str, instrument: Instrument) -> bool:
    """Whether a line that names these symbols, or none, may be about the instrument."""
    own = {_spelling(instrument.symbol)}
    if instrument.venue in ("binance-usdm", "bybit"):  # Collectors add what these leave unsaid.
        own.add(_spelling(instrument.symbol) + "PERP")
    return not symbols or not own.isdisjoint(symbols.split())
