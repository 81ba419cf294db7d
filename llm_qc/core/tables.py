"""Delimited tables as people save them: any common separator, title rows, blank rows."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from llm_qc.core.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 30


class Header(NamedTuple):
    line: int
    """Counted from 1, so also the number of lines to skip to reach the rows."""
    separator: str
    columns: list[str]
    """Spelled by `column_name`."""


class Row(NamedTuple):
    line: int
    cells: dict[str, str]
    """The cells that hold something, stripped, by column name."""


def column_name(heading: str) -> str:
    """One spelling for `Question ID`, `question-id` and ` QUESTION_ID`."""
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def find_header(text: str, is_header: Callable[[list[str]], bool]) -> Header | None:
    """The first line whose column names satisfy `is_header`. The start of a file is enough."""
    lines = islice(io.StringIO(text, newline=None), HEADER_WITHIN_LINES)
    for number, line in enumerate(lines, 1):
        for separator in sorted(SEPARATORS, key=line.count, reverse=True):
            headings = next(_reader([line[: csv.field_size_limit()]], separator), [])
            columns = [column_name(heading) for heading in headings]
            if is_header(columns):
                return Header(number, separator, columns)
    return None


def read_rows(text: str, header: Header, source: str) -> Iterator[Row]:
    """The rows below the header, less blank rows and repeats of the header."""
    named = [column for column in header.columns if column]
    if repeated := sorted({column for column in named if named.count(column) > 1}):
        raise InputError(f"{source}, line {header.line}: two columns are named {repeated[0]}.")
    lines = islice(io.StringIO(text, newline=None), header.line, None)
    reader = _reader(lines, header.separator, strict=True)
    line = header.line + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header.columns) :]):
                raise InputError(
                    f"{source}, line {line}: {len(cells)} cells under {len(header.columns)} "
                    f"columns. Put quotes around a value that holds {header.separator!r}."
                )
            pairs = zip(header.columns, map(str.strip, cells), strict=False)
            filled = {column: cell for column, cell in pairs if column and cell}
            if any(column_name(cell) != column for column, cell in filled.items()):
                yield Row(line, filled)
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, line {line}: not a readable row ({error}).") from None


def _reader(lines: Iterable[str], separator: str, *, strict: bool = False) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
