"""A whole day in one file: the generated hour 24 times, its times and ids running on."""

import re
from itertools import islice
from pathlib import Path

import numpy as np
from isal import igzip

from benchmarks.inputs import busy, cached
from llm_qc.core.times import SECOND
from llm_qc.synthetic import START, Market, Update

RUNNING_NUMBER = re.compile(rb'(^|"(?:E|T|U|u|pu|lastUpdateId|t)":)(\d+)', re.MULTILINE)


def day(seed: int) -> Path:
    return cached("day", seed, lambda folder: write_day(busy(seed, 3600), folder))


def _closed_loop(market: Market) -> Market:
    """With a last update that puts the opening book back, so that the market can follow itself."""
    seconds = market.feed.shape.seconds
    opening, closing, zero = market.truth[0], market.book(seconds), market.feed.size(0)
    bids, asks = (
        list(({price: zero for price, _ in now} | dict(then)).items())
        for now, then in ((closing.bids, opening.bids), (closing.asks, opening.asks))
    )
    stamp = market.feed.stamp(market.time(seconds - 0.001))
    return market.insert(Update(*stamp, bids, asks, *[closing.last + 1] * 2, closing.last))


def write_day(hour: Market, folder: Path, hours: int = 24) -> None:
    hour = _closed_loop(hour)
    ids = hour.updates[-1].last - hour.updates[0].previous
    strides = {b"": 3600 * SECOND, b'"E":': 3_600_000, b'"T":': 3_600_000}
    first_hour = dict.fromkeys(strides, -START.hour)
    strides[b'"t":'] = len(hour.trades)

    def blocks(market: Market) -> list[tuple[bytes, np.ndarray, np.ndarray]]:
        """Templates, each with its numbers in the first hour and what an hour adds to them."""
        lines = (f"{m.received} {market.feed.wire(m)}\n" for m in market.messages)
        found = []
        while text := "".join(islice(lines, 5000)).encode():
            keys, numbers = zip(*RUNNING_NUMBER.findall(text), strict=True)
            stride = np.array([strides.get(key, ids) for key in keys])
            shift = np.array([first_hour.get(key, 0) for key in keys])
            values = np.array(list(map(int, numbers))) + shift * stride
            found.append((RUNNING_NUMBER.sub(rb"\1%d", text), values, stride))
        return found

    first = blocks(hour)
    later = blocks(hour.lose_snapshots())
    # isal, because zlib would take many minutes over these gigabytes.
    with igzip.open(folder / f"btcusdt_{START:%Y%m%d}.gz", "wb", compresslevel=2) as file:
        for number in range(hours):
            for template, values, stride in later if number else first:
                file.write(template % tuple((values + number * stride).tolist()))
