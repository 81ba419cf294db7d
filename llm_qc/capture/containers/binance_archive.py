"""Binance's public trades and aggTrades files. Columns give the market, the name the symbol."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from llm_qc.capture.containers.delimited import header_in, header_of, read_delimited
from llm_qc.capture.containers.headings import instrument_named
from llm_qc.capture.containers.schema import Table
from llm_qc.capture.files import RawFile
from llm_qc.capture.records import Batch, Mark, PassedOver, Stream
from llm_qc.capture.venues.binance import market
from llm_qc.core.errors import InputError
from llm_qc.core.tables import Header

_NAME = re.compile(r"(\w+)-(?:agg)?trades-\d{4}-\d\d", re.I)


class _Layout(NamedTuple):
    cells: re.Pattern[str]
    """A row's cells, or else a header's, as `column_name` spells them."""
    names: list[str]
    stream: Stream
    futures: bool


def _layout(aggregate: bool, futures: bool) -> _Layout:
    number, flag = r"[\de_]+", "(?:true|false)"
    middle = r"\d+ \d+" if aggregate else number
    row = rf"\d+ {number} {number} {middle} \d{{13,16}} {flag}"
    if aggregate:
        header = r"agg\w*id price quantity first\w* last\w* \w*time\w* \w*maker"
    else:
        header = r"(?:trade_?)?id price qty (?:quote|base)_?qty time \w*maker"
    if not futures:
        row, header = f"{row} {flag} *", rf"{header} \w*match"
    names = ["trade_id", "price", "size", *[""] * (1 + aggregate), "time", "is_buyer_maker"]
    stream = Stream.AGGREGATES if aggregate else Stream.TRADES
    return _Layout(re.compile(f"{row}|{header} *"), names, stream, futures)


_LAYOUTS = [_layout(aggregate, futures) for aggregate in (False, True) for futures in (False, True)]


def _layouts_of(cells: list[str]) -> list[_Layout]:
    return [layout for layout in _LAYOUTS if layout.cells.fullmatch(" ".join(cells))]


def _is_archive_row(cells: list[str]) -> bool:
    return bool(_layouts_of(cells))


def matches(file: RawFile, head: bytes) -> bool:
    return header_in(head, _is_archive_row) is not None


def read(file: RawFile) -> Iterator[Batch | Mark | PassedOver]:
    first = header_of(file, _is_archive_row)
    layout = _layouts_of(first.columns)[0]
    name = _NAME.search(file.name)
    symbol = name[1].upper() if name else ""
    instrument = instrument_named(market(symbol, layout.futures), symbol)
    if instrument is None:
        raise InputError(
            f"{file.url}: only its name tells a Binance archive's symbol. "
            "Name it as Binance does, such as BTCUSDT-trades-2025-05-06.zip."
        )
    if first.columns[0].isdigit():  # No header, so every line is a row.
        first = Header(0, first.separator, ["-" if cell else "" for cell in first.columns])
    return read_delimited(file, first, layout.names, Table(file, instrument, layout.stream))
