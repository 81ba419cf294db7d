"""Generated inputs, kept under .bench/ by seed."""

import random
import shutil
import string
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from llm_qc.synthetic import FEEDS, START, Coin, Market, Message, Snapshot, generate, write

CACHE = Path(__file__).parent.parent / ".bench"

BUSY: dict[str, Any] = {
    "coin": Coin("BTC", 6_180_000, 2, 150, 3),
    "updates_per_second": 18,
    "changes_per_update": 108,
    "trades_per_second": 25,
    "tickers_per_second": 40,
    "depth": 3000,
    "volatility": 6,
}
"""About as many level changes as BTCUSDT on Binance USD-M."""


def cached(name: str, seed: int, build: Callable[[Path], object]) -> Path:
    """A folder that is built once. It is built in place, because a store records its sources."""
    folder = CACHE / f"seed-{seed}" / name
    whole = folder.with_name(f"{name}.whole")
    if not (whole.exists() and folder.exists()):
        print(f"Generating {folder.relative_to(CACHE.parent)} ...", flush=True)
        whole.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        build(folder)
        whole.touch()
    return folder


def busy(seed: int, seconds: float, feed: str = "binance-usdm", **shape: Any) -> Market:
    if depth := FEEDS[feed].subscribed_depth:
        # A shallow feed says the same in more and smaller messages.
        small = {"updates_per_second": 100, "changes_per_update": 6} if depth < 100 else {}
        shape = {"depth": 2 * depth, **small, **shape}
    return generate(feed, seed=seed, seconds=seconds, **(BUSY | shape))


def hour(seed: int, container: str = "hftbacktest") -> Path:
    """A USD-M hour of about 6.6 M level changes, gzipped."""
    return cached(
        f"hour-{container}",
        seed,
        lambda folder: busy(seed, 3600).write(folder, container, compress="gzip"),
    )


def quarter_hour(seed: int, feed: str, container: str, compress: str) -> Path:
    """A bundle gets five minutes, since a quarter of an hour is past its limit of size."""
    seconds = 300 if container == "bundle" else 900
    return cached(
        f"{feed}-{container}-{compress}",
        seed,
        lambda folder: busy(seed, seconds, feed).write(folder, container, compress=compress),
    )


def large_log(seed: int, lines: int = 10_000_000) -> Path:
    """About a gigabyte of Python-logging lines within the generated hour, with random ids."""
    dice = random.Random(seed)

    def request() -> str:
        return "".join(dice.choices(string.ascii_letters + string.digits, k=20))

    def message() -> str:
        kind, number = dice.random(), dice.getrandbits(40)
        if kind < 0.001:
            return f"WARNING : BINANCE_FUTURES: slow write\nTraceback:\n  line {number % 999}"
        if kind < 0.01:
            return f"INFO : BINANCE_FUTURES: GET /depth?signature={dice.getrandbits(256):064x}"
        if kind < 0.1:
            return f"INFO : BINANCE_FUTURES: answered request {request()} in {number % 99} ms"
        symbol = dice.choice(["BTCUSDT", "ETHUSDT", "SOLUSDT"])
        return (
            f"DEBUG : BINANCE_FUTURES: {symbol} applied lastUpdateId={number}, {number % 99} levels"
        )

    def build(folder: Path) -> None:
        with (folder / "collector.log").open("w") as log:
            for number in range(lines):
                minute, ms = divmod(number * 3_600_000 // lines, 60_000)
                clock = f"{minute:02}:{ms // 1000:02},{ms % 1000:03}"
                log.write(f"{START.date()} {START.hour:02}:{clock} : {message()}\n")

    return cached("log", seed, build)


def deep_book(seed: int, scale: int, folder: Path) -> None:
    levels = 50_000 * scale
    busy(seed, 300 * scale, depth=levels, snapshot_levels=levels).write(folder, "hftbacktest")


def drifting_price(seed: int, scale: int, folder: Path) -> None:
    """The levels that the price leaves behind stay in the book, so it grows without end."""
    busy(seed, 300 * scale, drift=600).write(folder, "hftbacktest")


def many_instruments(seed: int, scale: int, folder: Path) -> None:
    markets = [
        generate(seed=seed + number, symbol=f"C{number}USDT", seconds=300)
        for number in range(50 * scale)
    ]
    write(markets, folder, "tardis-raw", compress="gzip")


def many_in_a_table(seed: int, scale: int, folder: Path) -> None:
    """Every instrument's rows in one Tardis CSV, in the order of their arrival."""
    rows = []
    for number in range(50 * scale):
        market = generate(seed=seed + number, symbol=f"C{number}USDT", seconds=300)
        [book] = (f for f in market.write(folder / "apart", "tardis-csv") if "book" in f.name)
        header, *own = book.read_text().splitlines(keepends=True)
        rows += own
    shutil.rmtree(folder / "apart")
    arrival = header.split(",").index("local_timestamp")
    rows.sort(key=lambda row: row.split(",")[arrival])
    (folder / "books.csv").write_text("".join([header, *rows]))


def _choppy(seed: int, scale: int) -> Market:
    shape = {"updates_per_second": 100, "changes_per_update": 4, "depth": 5}
    return generate(seed=seed, seconds=500 * scale, **shape)


def many_gaps(seed: int, scale: int, folder: Path) -> None:
    """Every other update is lost."""
    market = _choppy(seed, scale)
    market.without(market.updates[1::2]).write(folder, "hftbacktest")


def many_resyncs(seed: int, scale: int, folder: Path) -> None:
    """Every other update is lost, and a snapshot of the best levels follows each loss."""
    market = _choppy(seed, scale)
    zero = market.feed.size(0)
    messages: list[Message] = []
    for lost, kept in zip(market.updates[::2], market.updates[1::2], strict=False):
        # Every generated update sets the best level of both sides.
        bid = next(level for level in reversed(lost.bids) if level[1] != zero)
        ask = next(level for level in lost.asks if level[1] != zero)
        messages += [Snapshot(lost.time, lost.received, [bid], [ask], last=lost.last), kept]
    replace(market, messages=messages).write(folder, "hftbacktest")


SHAPES = {
    "deep book (200,000 levels a side)": deep_book,
    "drifting price": drifting_price,
    "200 instruments in a file": many_instruments,
    "200 instruments in a CSV file": many_in_a_table,
    "100,000 gaps": many_gaps,
    "100,000 gaps, each resynced": many_resyncs,
}
"""Each is named for scale 4. Scale 1 is a quarter in both length and awkwardness."""


def shape(seed: int, name: str, scale: int) -> Path:
    build = SHAPES[name]
    return cached(f"{build.__name__}-{scale}", seed, lambda folder: build(seed, scale, folder))
