"""Containers that hold fields, not wire messages. To add one, write its file and name it here.

Each has `matches(file, head)` and `read(file)`. The first that matches reads the file.
"""

from collections.abc import Iterator
from typing import Protocol

from llm_qc.capture.containers import binance_archive, bundle, csv_table, parquet_table, repaired
from llm_qc.capture.files import RawFile
from llm_qc.capture.records import Batch, Mark, PassedOver


class Container(Protocol):
    def matches(self, file: RawFile, head: bytes) -> bool: ...

    def read(self, file: RawFile) -> Iterator[Batch | Mark | PassedOver]: ...


TABLES: list[Container] = [repaired, parquet_table, bundle, binance_archive, csv_table]
