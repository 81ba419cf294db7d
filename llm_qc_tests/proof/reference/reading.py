"""Line-based captures to one list of records for each symbol. It is told the venue."""

import gzip
import json
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

from llm_qc_tests.proof.reference import wire

FRAME = re.compile(r"(?:(?P<url>https?://\S+) -> )?(?:(?P<stamp>\d[-\d.:TZ]*?):? )?(?P<json>.*)")


@dataclass
class Capture:
    venue: str
    depth: list = field(default_factory=list)
    trades: list = field(default_factory=list)
    tickers: list = field(default_factory=list)
    unreadable: list = field(default_factory=list)
    """For each such line, the exchange times of the nearest messages around it, or None."""


class Parser:
    def __init__(self, venue):
        self.venue = venue
        self.kraken_depth = None

    def parse(self, line):
        """The line's (symbol or None, record) pairs. Raises ValueError if it is unreadable."""
        records, self.kraken_depth = _parse(line, self.venue, self.kraken_depth)
        return records


@lru_cache(maxsize=50_000)  # The campaign reads the same lines again and again.
def _parse(line, venue, kraken_depth):
    if not line.strip() or line.startswith(("wss://", "configuration:")):
        return [], kraken_depth
    frame = FRAME.match(line)
    message = json.loads(frame["json"], parse_float=str, parse_constant=str)
    if not isinstance(message, dict | list):
        raise ValueError(line)
    if venue.startswith("binance"):
        named = re.search(r"symbol=(\w+)", frame["url"] or "")
        records = ((s or (named and named[1]), record) for s, record in wire.binance(message))
    elif venue != "kraken":
        records = getattr(wire, venue)(message)
    elif isinstance(message, list):
        records = wire.kraken_v1(message)
    elif message.get("method") == "subscribe":
        return [], message["result"].get("depth")
    else:
        records = wire.kraken_v2(message, kraken_depth)
    return list(records), kraken_depth


def read_lines(path):
    content = path.read_bytes()
    if path.suffix == ".gz":
        content = gzip.decompress(content)
    elif path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            content = archive.read(archive.namelist()[0])
    return content.decode().splitlines(keepends=True)


def read(paths, venue):
    """{symbol: Capture}. A snapshot that names no symbol belongs to the only symbol there is."""
    parser, records, unreadable = Parser(venue), [], []
    for path in sorted(paths):
        latest, windows, open_windows, count_before = None, [], [], len(records)
        for line in read_lines(path):
            try:
                found = parser.parse(line)
            except ValueError:
                open_windows.append([latest, None])
                windows.append(open_windows[-1])
                continue
            records += found
            for _, record in found:
                if time := record.time:
                    for window in open_windows:
                        window[1] = time
                    latest, open_windows = time, []
        # A file without one whole message is nobody's capture.
        unreadable += windows if len(records) > count_before else []

    symbols = {symbol for symbol, _ in records if symbol}
    captures = defaultdict(lambda: Capture(venue, unreadable=unreadable))
    lists = {wire.Depth: "depth", wire.Trade: "trades", wire.Ticker: "tickers"}
    for symbol, record in records:
        if symbol is None:
            (symbol,) = symbols
        getattr(captures[symbol], lists[type(record)]).append(record)
    return dict(captures)
