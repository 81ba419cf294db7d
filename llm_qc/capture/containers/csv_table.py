"""Tardis CSV, and any delimited file with the schema's columns."""

from collections.abc import Iterator

from llm_qc.capture.containers.delimited import header_in, header_of, read_delimited
from llm_qc.capture.containers.headings import check_names, looks_like_market_data, schema_names
from llm_qc.capture.containers.schema import Table
from llm_qc.capture.files import RawFile
from llm_qc.capture.records import Batch, Mark, PassedOver


def matches(file: RawFile, head: bytes) -> bool:
    # Tardis gives liquidations the very columns of trades, and tells them apart only by name.
    is_liquidations = "liquidations" in file.name.lower() or "/liquidations/" in file.path
    return not is_liquidations and header_in(head, looks_like_market_data) is not None


def read(file: RawFile) -> Iterator[Batch | Mark | PassedOver]:
    header = header_of(file, looks_like_market_data)
    names = schema_names(header.columns)
    check_names(names, f"{file.url}, line {header.line}")
    return read_delimited(file, header, names, Table(file))
