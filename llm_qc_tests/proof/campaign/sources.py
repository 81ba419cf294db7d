"""Healthy captures to damage: generated ones, and excerpts of real ones."""

import tempfile
from functools import cache, lru_cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from llm_qc.synthetic import BTC, FEEDS, MEME, START, containers_for, generate
from llm_qc_tests.proof.recordings import REAL, real_files
from llm_qc_tests.proof.reference.reading import Parser, read_lines
from llm_qc_tests.proof.reference.wire import SECOND, Depth


class Line(NamedTuple):
    text: str
    kind: str = "other"
    """Or update, snapshot, trade, ticker."""
    time: int | None = None
    symbol: str | None = None


class Source(NamedTuple):
    group: str
    """Its row in the results."""
    name: str
    venue: str
    files: dict[str, list[Line]]


def lines_of(path, parser):
    for text in read_lines(path):
        try:
            records = parser.parse(text)
        except ValueError:
            records = []
        if not records:
            yield Line(text)
            continue
        symbol, record = records[0]
        kind = type(record).__name__.lower()
        if isinstance(record, Depth):
            kind = "snapshot" if record.is_snapshot else "update"
        yield Line(text, kind, record.time, symbol)


def _files(paths, venue):
    parser = Parser(venue)
    return {
        path.name.removesuffix(".gz").removesuffix(".zip"): list(lines_of(path, parser))
        for path in paths
    }


@lru_cache(maxsize=1)
def generated(seed):
    """Three minutes, sometimes across midnight, with some of the oddities that do no harm."""
    random = Random(f"source {seed}")
    feed = list(FEEDS)[seed % len(FEEDS)]
    quiet = random.choice([30, 50, 110])
    market = generate(
        feed,
        seed=seed,
        start=random.choice([START, START.replace(hour=23, minute=59)]),
        seconds=180,
        coin=random.choice([BTC, BTC, MEME]),
        aggregate=random.random() < 0.3,
        updates_per_second=1,
        trades_per_second=0.6,
        tickers_per_second=1.2,
        depth=random.choice([12, 40]),
        snapshot_levels=random.choice([5, 1000]),
        drift=random.choice([0, 0, -0.5, 0.5]),
        quiet=random.choice([(0, 0), (0, 0), (quiet, quiet + 19)]),
        clock_offset=random.choice([-1.27, 0, 0.4]),
    )
    for at in sorted(random.sample(range(5, 175, 3), random.choice([0, 1, 1, 2]))):
        if feed == "bybit" and random.random() < 0.3:
            market = market.restart(at)
        elif feed in ("okx", "okx-sequence") and random.random() < 0.3:
            market = market.lower_sequence(at)
        else:
            market = market.snapshot(at, lag=random.randint(-2, 2), inside=random.random() < 0.5)
    if feed in ("binance-usdm", "binance-coinm") and not market.feed.shape.aggregate:
        kind = random.choice(["NA", "ADL", "INSURANCE_FUND"])
        market = market.off_book_trade(random.uniform(0, 160), kind)
    container = random.choice(
        [c for c in containers_for(feed) if c not in ("bundle", "tardis-csv")]
    )
    with tempfile.TemporaryDirectory() as folder:
        files = _files(market.write(Path(folder), container, compress="plain"), market.venue)
    return Source(f"generated {feed}", f"{container}, market {seed}", market.venue, files)


def _opening(files, seconds):
    """The first seconds, with one ticker in ten: they are most of the lines."""
    name, lines = next(iter(files.items()))
    times = ((index, line.time) for index, line in enumerate(lines) if line.time)
    _, start = next(times)
    end = next(index for index, time in times if time > start + seconds * SECOND)
    kept = [line for i, line in enumerate(lines[:end]) if line.kind != "ticker" or i % 10 == 0]
    return {name: kept}


@cache
def real(real_data, pattern):
    """One source for each instrument, or a short and a long excerpt of a long capture."""
    venue, group = REAL[pattern], f"real {REAL[pattern]}"
    paths = real_files(real_data, pattern)
    if pattern.startswith("hftbacktest"):
        files = _files(paths[:1], venue)
        # Only the long excerpt holds a whole minute, and it costs the reference much more.
        short, long = (
            Source(group, f"{pattern}, {seconds} s", venue, _opening(files, seconds))
            for seconds in (8, 112)
        )
        return [short] * 7 + [long]
    files = _files(
        [path for path in paths if ".ws." in path.name or ".http." in path.name] or paths, venue
    )
    symbols = {line.symbol for lines in files.values() for line in lines if line.kind == "update"}
    return [
        Source(
            group,
            f"{pattern}, {symbol}",
            venue,
            {
                name: [line for line in lines if line.symbol in (symbol, None)]
                for name, lines in files.items()
            },
        )
        for symbol in sorted(symbols)
    ]
