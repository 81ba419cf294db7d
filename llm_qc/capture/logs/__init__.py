"""Collector logs as rows: dated, classified, redacted, and with floods of like lines folded."""

import io
import re
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from llm_qc.capture.arrow import to_arrow
from llm_qc.capture.columns import distinct, sliced, strings, values
from llm_qc.capture.files import DAMAGED_ARCHIVE, RawFile
from llm_qc.capture.logs.stamps import Caveat, Stamps, in_utc, read_stamps
from llm_qc.capture.logs.text import LEVEL_KEYS, LONGEST_READ, MESSAGE_KEYS, kept_text
from llm_qc.capture.logs.wording import LEVEL_WORD, QUOTES, Event, Level, meaning
from llm_qc.capture.records import MISSING, Array
from llm_qc.core.errors import InputError
from llm_qc.core.log_levels import CODED_WARNING
from llm_qc.core.times import SECOND

LOG_SCHEMA = pa.schema(
    [
        ("time", pa.int64()),
        ("line", pa.int64()),
        ("text", pa.string()),
        ("repeats", pa.int64()),  # How many lines the row stands for.
        ("template", pa.uint64()),  # Equal for lines that differ only in numbers and ids.
        ("level", pa.int8()),
        ("event", pa.int8()),
        ("caveat", pa.int8()),
        ("venues", pa.string()),
        ("symbols", pa.string()),
    ]
)

BLOCK_CHARACTERS = 4 << 20
FOLD_WINDOW = 5 * SECOND
UNFOLDED = 3

_ZEROED = bytes.maketrans(b"123456789", b"000000000")
_RANDOM_IDS = {"[0a-f]{8}(?:-[0a-f]{4}){3}-[0a-f]{12}": "0x" * 18, "[0a-f]{32}": "0x" * 16}
"""Blanked at the same length, or each would make a shape of its own."""
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")
_NUMBERED_SYMBOL = rf"(?i)(?:{QUOTES})[a-z]?[-_]0|0[a-z]*[-/_]?(?:{QUOTES})"
_NUMBER = rf"([[:alnum:]]*[-/_]?(?i:{QUOTES})[\w-]*)|[[:alnum:]]*\d[[:alnum:].:,-]*"
_PROSE = re.compile(r"[^\W\d]{2} +[^\W\d]{2}")
_LOG_FIELD = re.compile(rf'"(?:{MESSAGE_KEYS}|{LEVEL_KEYS})"\s*:', re.I)


class _Lines:
    """A block of whole lines."""

    def __init__(self, text: str) -> None:
        self._data = _COLOUR.sub("", text).encode()
        ends = np.flatnonzero(np.frombuffer(self._data, "u1") == ord("\n")) + 1
        self._offsets = np.r_[0, ends]
        self.text = sliced(self._data, self._offsets)
        shapes, shape_of = distinct(sliced(self._data.translate(_ZEROED), self._offsets))
        for pattern, blank in _RANDOM_IDS.items():
            shapes = pc.replace_substring_regex(shapes, pattern, blank)
        shapes, merged = distinct(shapes)
        self._shape_of = merged[shape_of]
        self._shapes = pc.utf8_slice_codeunits(shapes, 0, LONGEST_READ)

    def stamps(self, near: int) -> Stamps:
        return read_stamps(self._data, self._offsets[:-1], self._shapes, self._shape_of, near)

    def templates(self) -> tuple[list[str], Array]:
        """The different lines once numbers are left out, and each line's index into those."""
        # A symbol's digits are part of its name, so such a line cannot go by its shape.
        numbered = values(pc.match_substring_regex(self._shapes, _NUMBERED_SYMBOL))
        own = np.flatnonzero(numbered[self._shape_of])
        whole = pc.utf8_slice_codeunits(self.text.take(to_arrow(own)), 0, LONGEST_READ)
        form_of = self._shape_of.copy()
        form_of[own] = len(self._shapes) + np.arange(len(own))
        forms = pa.concat_arrays([self._shapes, whole])
        templates, template_of = distinct(pc.replace_substring_regex(forms, _NUMBER, r"\1"))
        return templates.to_pylist(), template_of[form_of]


def is_log(head: bytes) -> bool:
    """Whether a file that starts so is dated lines of words, not data or a document."""
    lines = _Lines(_text(io.BytesIO(head)).read() + "\n")
    stamps = lines.stamps(near=2_000_000_000 * SECOND)
    texts = lines.text.to_pylist()
    dated = [texts[row] for row in np.flatnonzero((stamps.time != MISSING) | stamps.ambiguous)]
    worded = sum(
        bool(_LOG_FIELD.search(text) if "{" in text[:40] else _PROSE.search(text))
        or bool(LEVEL_WORD.search(text))
        for text in dated
    )
    unindented = sum(not text[0].isspace() for text in texts)
    return worded > 0 and 2 * worded >= len(dated) and (worded >= 5 or 8 * worded >= unindented)


def read_log(file: RawFile, zone: str | None, near: int | None = None) -> Iterator[pa.RecordBatch]:
    """Rows of LOG_SCHEMA, in the file's order.

    Times that name no zone are in `zone`, or else taken as UTC and marked so. Those that name no
    year (syslog) get the one that suits `near`, by default the time the file was last changed.
    """
    reader = _Reader(file, zone, near or int(file.modified) * SECOND)
    try:
        for block in _blocks(file):
            if batch := reader.rows(_Lines(block)):
                yield batch
    except DAMAGED_ARCHIVE:
        if reader.entry is None:
            raise InputError(f"{file.url}: the archive is cut off or corrupt.") from None
        yield reader.cut_off()


def _text(stream: IO[bytes]) -> io.TextIOWrapper:
    return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")


def _blocks(file: RawFile) -> Iterator[str]:
    with file.open() as stream, _text(stream) as text:
        parts, size = [""], 0
        try:
            # Small reads, because one that meets the damage in an archive returns nothing.
            while part := text.read(1 << 14):
                parts.append(part)
                if (size := size + len(part)) >= BLOCK_CHARACTERS:
                    whole, newline, rest = "".join(parts).rpartition("\n")
                    parts, size = [rest[:LONGEST_READ]], 0
                    yield whole + newline
        except DAMAGED_ARCHIVE:
            yield "".join(parts)
            raise
        yield "".join(parts) + "\n"


class _Reader:
    """Lines without a time, such as a traceback's, belong to the entry above them."""

    def __init__(self, file: RawFile, zone: str | None, near: int) -> None:
        self._file, self._zone, self._near = file, zone, near
        self._lines_read = 0
        self.entry: pa.RecordBatch | None = None
        """The last dated line so far, which the next block may continue."""

    def rows(self, lines: _Lines) -> pa.RecordBatch | None:
        if not len(lines.text):
            return None
        templates, template_of = lines.templates()
        rows = self._described(lines, templates, template_of)
        blank = np.array([not template.strip() for template in templates])[template_of]
        dated = values(rows["time"]) != MISSING
        wanted = dated | ~blank
        if self.entry is not None:
            rows = pa.concat_batches([self.entry, rows])
            dated, wanted = np.r_[True, dated], np.r_[False, wanted]
        if not dated.any():
            return None
        heads = np.maximum.accumulate(np.where(dated, np.arange(len(dated)), dated.argmax()))
        self.entry = rows.take(to_arrow(heads[-1:]))
        rows = _continued(rows, heads).filter(to_arrow(wanted))
        # The order of connection events matters, so each keeps a row of its own.
        is_event = values(rows["event"]) != Event.NONE
        window = np.where(is_event, -values(rows["line"]), values(rows["time"]) // FOLD_WINDOW)
        rows = folded(rows, window)
        return _with(rows, text=kept_text(rows["text"]))

    def _described(self, lines: _Lines, templates: list[str], template_of: Array) -> pa.RecordBatch:
        numbers = self._lines_read + 1 + np.arange(len(lines.text))
        self._lines_read += len(numbers)
        stamps = lines.stamps(self._near)
        if stamps.ambiguous.any():
            raise InputError(
                f"{self._file.url}, line {numbers[stamps.ambiguous][0]}: the date could be day "
                "first or month first. Write dates year first, as in 2025-05-06."
            )
        time, caveat = in_utc(stamps, self._zone)
        levels, events, venues, symbols = zip(*map(meaning, templates), strict=True)
        digests = np.array([xxh3_64_intdigest(template.encode()) for template in templates], "u8")
        # A template has no digits, so it would fold such a warning into routine lines.
        coded = values(pc.match_substring_regex(lines.text, CODED_WARNING))
        level = np.maximum(np.array(levels)[template_of], coded * Level.WARNING)
        which = to_arrow(template_of)
        return pa.record_batch(
            [
                to_arrow(time),
                to_arrow(numbers),
                lines.text,
                to_arrow(np.ones_like(numbers)),
                to_arrow(digests[template_of] ^ coded),
                to_arrow(level.astype("i1")),
                to_arrow(np.array(events, "i1")[template_of]),
                to_arrow(caveat.astype("i1")),
                strings(venues).take(which),
                strings(symbols).take(which),
            ],
            schema=LOG_SCHEMA,
        )

    def cut_off(self) -> pa.RecordBatch:
        """A row that stands for no line, at the time where the log breaks off."""
        return _with(
            self.entry,
            text=strings([""]),
            repeats=to_arrow(np.zeros(1, "i8")),
            caveat=to_arrow(np.array([Caveat.CUT_OFF], "i1")),
        )


def _continued(rows: pa.RecordBatch, heads: Array) -> pa.RecordBatch:
    """Each undated line with the time of its entry, and its subject unless it names one."""
    follows = heads != np.arange(len(heads))
    if not follows.any():
        return rows
    entry = rows.drop_columns("text").take(to_arrow(heads))
    frame = follows & values(pc.match_substring_regex(rows["text"], r"^(\s|Traceback \()"))
    level = np.maximum(values(rows["level"]), values(entry["level"]))
    context = np.where(follows, values(entry["template"]) >> 1, 0)
    subject = {
        name: pc.if_else(pc.binary_length(rows[name]).cast("bool"), rows[name], entry[name])
        for name in ("venues", "symbols")
    }
    return _with(
        rows,
        time=entry["time"],
        caveat=entry["caveat"],
        template=to_arrow(values(rows["template"]) ^ context),
        level=to_arrow(np.where(frame, Level.DEBUG, level).astype("i1")),
        event=to_arrow(np.where(frame, Event.NONE, values(rows["event"])).astype("i1")),
        **subject,
    )


def folded(rows: pa.RecordBatch, window: Array) -> pa.RecordBatch:
    """The first few rows of each template in each window, the last of them counting the rest."""
    template = values(rows["template"])
    order = np.lexsort((template, window))
    place = np.arange(len(order))
    opens = np.ones(len(order), bool)
    opens[1:] = (np.diff(template[order]) != 0) | (np.diff(window[order]) != 0)
    kept = np.flatnonzero(place - np.maximum.accumulate(np.where(opens, place, 0)) < UNFOLDED)
    repeats = np.add.reduceat(values(rows["repeats"])[order], kept)
    back = np.argsort(order[kept])
    return _with(rows.take(to_arrow(order[kept][back])), repeats=to_arrow(repeats[back]))


def _with(rows: pa.RecordBatch, **columns: pa.Array) -> pa.RecordBatch:
    return pa.record_batch(
        [columns.get(name, rows[name]) for name in rows.schema.names], schema=rows.schema
    )
