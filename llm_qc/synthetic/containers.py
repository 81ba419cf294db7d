"""Writing markets to files. The same market always gives the same bytes."""

import gzip
import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, NamedTuple, cast

import pyarrow as pa

from llm_qc.synthetic import layouts, tables
from llm_qc.synthetic.feeds import FEEDS
from llm_qc.synthetic.messages import Disconnect
from llm_qc.synthetic.recording import Recording

BINANCE = ("binance-spot", "binance-usdm", "binance-coinm")
EVERY_VENUE = tuple(feed.venue for feed in FEEDS.values())


class Container(NamedTuple):
    layout: layouts.Layout
    venues: tuple[str, ...] = EVERY_VENUE
    compress: str | None = None


CONTAINERS = {
    "hftbacktest": Container(layouts.hftbacktest, (*BINANCE, "bybit"), "gzip"),
    "jsonl": Container(layouts.jsonl),
    "jsonl-bare": Container(layouts.jsonl_bare, BINANCE),
    "jsonl-snapshot-beside": Container(layouts.jsonl_snapshot_beside, BINANCE),
    "bundle": Container(tables.bundle, ("binance-spot",)),
    "cryptofeed": Container(layouts.cryptofeed),
    "tardis-raw": Container(layouts.tardis_raw),
    "tardis-csv": Container(tables.tardis_csv),
    "binance-archive": Container(tables.binance_archive, BINANCE, "zip"),
}


def containers_for(feed: str) -> list[str]:
    """The containers that can hold this feed's depth."""
    venue = FEEDS[feed].venue
    return [n for n, c in CONTAINERS.items() if venue in c.venues and n != "binance-archive"]


def write(
    markets: Sequence[Recording],
    folder: str | PathLike[str],
    container: str = "jsonl",
    *,
    compress: str | None = None,
    log: bool = False,
) -> list[Path]:
    """Saves the markets and returns the paths.

    `compress` is `plain`, `gzip`, `zstd` or `zip`; by default, what is usual for the container.
    A collector log is written when asked for, and always in a bundle or after a disconnect.
    """
    layout, venues, usual = CONTAINERS[container]
    if unfit := {market.venue for market in markets} - set(venues):
        raise ValueError(f"{container} cannot hold {', '.join(sorted(unfit))}.")
    paths = _save(layout(markets), Path(folder), compress or usual or "plain")
    if log or container == "bundle" or any(market.select(Disconnect) for market in markets):
        paths += _save(layouts.collector_log(markets), Path(folder), "plain")
    return paths


def cut_short(path: Path, keep: float = 0.7) -> None:
    """Keeps only the first part of a file, as a full disk or a broken download would."""
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * keep)])


def _save(pieces: layouts.Pieces, folder: Path, compress: str) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    files: dict[str, IO[str]] = {}
    with ExitStack() as stack:
        for name, text in pieces:
            if name not in files:
                files[name] = stack.enter_context(_create(folder, name, compress))
            files[name].write(text)
    return [_path(folder, name, compress) for name in files]


def _path(folder: Path, name: str, compress: str) -> Path:
    if compress == "zip":
        return folder / f"{name.removesuffix('.csv')}.zip"
    return folder / (name + {"plain": "", "gzip": ".gz", "zstd": ".zst"}[compress])


@contextmanager
def _create(folder: Path, name: str, compress: str) -> Iterator[IO[str]]:
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(_path(folder, name, compress).open("wb"))
        if compress == "gzip":
            packer = gzip.GzipFile("", "wb", compresslevel=6, fileobj=stream, mtime=0)
            stream = cast(IO[bytes], packer)
        elif compress == "zstd":
            stream = pa.CompressedOutputStream(stream, "zstd")
        elif compress == "zip":
            member = zipfile.ZipInfo(name)
            member.compress_type = zipfile.ZIP_DEFLATED
            stream = stack.enter_context(zipfile.ZipFile(stream, "w")).open(member, "w")
        yield stack.enter_context(io.TextIOWrapper(stream, encoding="utf-8", newline=""))
