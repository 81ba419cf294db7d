"""A log of any size, cut down to the lines most worth a judge's reading."""

import string
from collections import Counter
from itertools import chain, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from llm_qc.audit.findings import Finding, LogDigest, LogLine
from llm_qc.capture.arrow import to_arrow
from llm_qc.capture.columns import distinct, strings, values
from llm_qc.capture.logs import folded
from llm_qc.capture.logs.text import LONGEST_WHOLE
from llm_qc.capture.logs.wording import Event, Level
from llm_qc.capture.records import Array
from llm_qc.core.text import one_line, shorten
from llm_qc.core.times import SECOND, Span, from_ns, to_ns

DIGEST_BYTES = 5000
"""About 2,000 tokens: logs are dense in digits and punctuation."""
LINE_OVERHEAD = 45
MOST_ROWS = 20_000
WINDOWS = 200
NEAR = 10 * SECOND
MOST_EVENTS = MOST_NEAR = 6
MOST_COMMON = 2
RARE = 5
_SAME_LETTER = str.maketrans(string.ascii_letters, "a" * len(string.ascii_letters))


class LogSample:
    """A few rows of each template from each part of the interval, with counts for the rest."""

    def __init__(self, span: Span) -> None:
        self._window = max((span.end - span.start) // WINDOWS, SECOND)
        self._sources: dict[str, int] = {}
        self._rows: pa.RecordBatch | None = None
        self._lines = 0

    def add(self, source: str, rows: pa.RecordBatch) -> None:
        self._lines += int(values(rows["repeats"]).sum())
        number = self._sources.setdefault(source, len(self._sources))
        rows = rows.append_column("source", to_arrow(np.full(len(rows), number)))
        rows = rows.append_column("outline", _outlines(rows))
        if self._rows is not None:
            rows = pa.concat_batches([self._rows, rows])
        rows = folded(rows, values(rows["time"]) // self._window)
        while len(rows) > MOST_ROWS and self._window < np.ptp(values(rows["time"])):
            self._window *= 2
            rows = folded(rows, values(rows["time"]) // self._window)
        if len(rows) > MOST_ROWS:
            rows = rows.take(to_arrow(np.sort(_ranked(rows)[:MOST_ROWS])))
        self._rows = rows

    def digest(self, findings: list[Finding], other_instruments: int) -> LogDigest:
        lines = [] if self._rows is None else self._chosen(self._rows, findings)
        counted = sum(line.repeats for line in lines)
        omissions = {
            "like one shown, and counted in its repeats": counted - len(lines),
            "for lack of room, the least severe and commonest first": self._lines - counted,
            "about other instruments or venues": other_instruments,
        }
        parts = [f"{count:,} {why}" for why, count in omissions.items() if count]
        left_out = f"Lines left out: {'; '.join(parts)}." if parts else ""
        return LogDigest(lines=lines, left_out=left_out)

    def _chosen(self, rows: pa.RecordBatch, findings: list[Finding]) -> list[LogLine]:
        time, line, repeats, template, source = (
            values(rows[name]) for name in ("time", "line", "repeats", "template", "source")
        )
        names = list(self._sources)
        texts: dict[int, str] = {}
        room = DIGEST_BYTES
        for row in _by_interest(rows, findings):
            text = shorten(one_line(rows["text"][row].as_py()), LONGEST_WHOLE)
            cost = len((text + names[source[row]]).encode()) + LINE_OVERHEAD
            if cost <= room:
                texts[row], room = text, room - cost
            if room < 2 * LINE_OVERHEAD:
                break
        # The first line shown of a template stands for all of its lines that are not.
        unshown: Counter[int] = Counter()
        for row in set(range(len(rows))) - set(texts):
            unshown[template[row]] += int(repeats[row])
        return [
            LogLine(
                source=names[source[row]],
                line=int(line[row]),
                time=from_ns(time[row]),
                text=texts[row],
                repeats=int(repeats[row]) + unshown.pop(template[row], 0),
            )
            for row in sorted(texts, key=lambda row: (time[row], names[source[row]], line[row]))
        ]


def _outlines(rows: pa.RecordBatch) -> pa.Array:
    """Of each row's template: its signs, and how long its words are."""
    _, firsts, template_of = np.unique(values(rows["template"]), True, True)
    words = pc.replace_substring_regex(rows["text"].take(to_arrow(firsts)), r"\w*\d\w*", "")
    outlines = strings([text.translate(_SAME_LETTER) for text in words.to_pylist()])
    return outlines.take(to_arrow(template_of))


def _frequency(rows: pa.RecordBatch) -> Array:
    """For each row, how many lines share its template, times how many templates look alike.

    An id made of letters gives each line a template of its own, which does not make it rare.
    """
    _, firsts, template_of = np.unique(values(rows["template"]), True, True)
    outline_of = distinct(rows["outline"])[1][firsts]
    alike = np.bincount(outline_of)[outline_of]
    return (np.bincount(template_of, values(rows["repeats"])) * alike)[template_of]


def _ranked(rows: pa.RecordBatch) -> Array:
    """Row numbers: warnings and errors before the rest, and within each the rarest first."""
    level = values(rows["level"])
    return np.lexsort((-level, _frequency(rows), -np.minimum(level, Level.WARNING)))


def _one_per_template(rows: pa.RecordBatch, order: Array) -> Array:
    _, firsts = np.unique(values(rows["template"])[order], return_index=True)
    return order[np.sort(firsts)]


def _by_interest(rows: pa.RecordBatch, findings: list[Finding]) -> list[int]:
    """Connection events, lines near findings, rare and common ones in turn; then rare repeats."""
    time, level = values(rows["time"]), values(rows["level"])
    distance = np.full(len(rows), NEAR)
    for span in chain.from_iterable(finding.ranges for finding in findings):
        for edge in (span.first, span.last):
            if not isinstance(edge, int):
                distance = np.minimum(distance, np.abs(time - to_ns(edge)))
    nearest = np.lexsort((distance, level < Level.WARNING, distance == NEAR))
    near = _one_per_template(rows, nearest[distance[nearest] < NEAR])[:MOST_NEAR]
    events = nearest[values(rows["event"])[nearest] != Event.NONE][:MOST_EVENTS]
    ranked = _ranked(rows)
    commonest = _one_per_template(rows, np.argsort(-_frequency(rows), kind="stable"))[:MOST_COMMON]
    turns = zip_longest(events, near, _one_per_template(rows, ranked), commonest)
    order = chain(chain.from_iterable(turns), ranked[_frequency(rows)[ranked] <= RARE])
    return list(dict.fromkeys(int(row) for row in order if row is not None))
