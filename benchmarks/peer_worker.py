"""Runs in the peer's environment. Reads `[task, paths]` lines and answers each when it is done."""

import contextlib
import gzip
import io
import json
import sys

import orjson
from hftbacktest.data.utils import binancefutures, tardis
from sortedcontainers import SortedDict

BUFFER_ROWS = 10_000_000
"""Enough for the largest input; the default of 100 M rows would only cost the peer time."""


def convert(paths: list[str]) -> None:
    for path in paths:
        binancefutures.convert(path, buffer_size=BUFFER_ROWS)


def convert_tardis(paths: list[str]) -> None:
    # It wants trades before depth.
    tardis.convert(sorted(paths, key=lambda path: "_trades_" not in path), buffer_size=BUFFER_ROWS)


def script(paths: list[str]) -> None:
    """What a desk writes in an afternoon: replay the book and count the times it crosses."""
    bids, asks, crossed = SortedDict(), SortedDict(), 0
    for path in paths:
        with gzip.open(path) as lines:
            for line in lines:
                message = orjson.loads(line.partition(b" ")[2]).get("data", {})
                if message.get("e") != "depthUpdate":
                    continue
                for side, levels in ((bids, message["b"]), (asks, message["a"])):
                    for price, size in levels:
                        if amount := float(size):
                            side[float(price)] = amount
                        else:
                            side.pop(float(price), None)
                if bids and asks and bids.peekitem(-1)[0] >= asks.peekitem(0)[0]:
                    crossed += 1
    print(crossed)


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (convert, convert_tardis, script)}
    for request in sys.stdin:
        name, arguments = json.loads(request)
        with contextlib.redirect_stdout(io.StringIO()):
            tasks[name](arguments)
        print("done", flush=True)
