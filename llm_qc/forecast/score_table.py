"""Scores for anybody's table of `question_id, forecaster, p_yes, outcome`."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TypeVar

from llm_qc.capture.files import Location, one_file
from llm_qc.core.errors import InputError
from llm_qc.core.tables import Row, column_name, find_header, read_rows
from llm_qc.forecast.arithmetic import pool
from llm_qc.forecast.scoring import FORECASTER, Method, Score, calibrated, score_methods
from llm_qc.forecast.settings import ForecastSettings
from llm_qc.forecast.values import is_blank, parse_outcome, parse_probability

REQUIRED = ("question_id", "forecaster", "p_yes", "outcome")
BENCHMARK_COLUMNS = {"market": "market_p", "baseline": "baseline_p"}

T = TypeVar("T")
log = logging.getLogger(__name__)


def score_table(
    location: Location, by: Sequence[str] = (), settings: ForecastSettings | None = None
) -> list[Score]:
    """Scores within each group of rows that agree in the columns `by`."""
    settings = settings or ForecastSettings()
    file = one_file(location)
    text = file.text()
    header = find_header(text, lambda names: len(set(REQUIRED) & set(names)) > 1)
    absent = [name for name in REQUIRED if header is None or name not in header.columns]
    if header is None or absent:
        raise InputError(f"{file.url}: found no column named {' or '.join(absent)}.")
    columns = [column_name(column) for column in by]
    if missing := [column for column in columns if column not in header.columns]:
        found = ", ".join(header.columns)
        raise InputError(f"{file.url}: no column {missing[0]!r} to group by; it has {found}.")
    if "hindsight" in header.columns:
        columns.append("hindsight")
    groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in read_rows(text, header, file.url):
        groups[tuple(row.cells.get(column, "") for column in columns)].append(row)
    scores = []
    for values, rows in sorted(groups.items()):
        table = _Table(file.url, rows)
        outcomes = table.per_question("outcome", parse_outcome)
        group = dict(zip(columns, values, strict=True))
        scores += score_methods(table.methods(outcomes, settings), outcomes, group, settings.bins)
    if not scores:
        raise InputError(f"{file.url}: no row has both a p_yes and a resolved question.")
    return scores


class _Table:
    def __init__(self, source: str, rows: list[Row]) -> None:
        self.source = source
        self.rows = rows

    def methods(self, outcomes: dict[str, bool], settings: ForecastSettings) -> list[Method]:
        pooled: dict[str, dict[str, float]] = defaultdict(dict)
        alone: dict[str, dict[str, float]] = defaultdict(dict)
        for question, panel in self._panels().items():
            for name, p in pool(list(panel.values()), settings).items():
                pooled[name][question] = p
            for forecaster, p in panel.items():
                alone[forecaster][question] = p
        mean = Method("mean", pooled["mean"])
        return [
            mean,
            Method("median", pooled["median"], "mean"),
            Method("extremized", pooled["extremized"], "mean"),
            calibrated(mean, outcomes),
            *(
                Method(name, self.per_question(column, parse_probability))
                for name, column in BENCHMARK_COLUMNS.items()
            ),
            *(Method(FORECASTER + name, alone[name], "mean") for name in sorted(alone)),
        ]

    def per_question(self, column: str, parse: Callable[[str], T | None]) -> dict[str, T]:
        """A value that belongs to the question, so every row that gives it must agree."""
        first: dict[str, tuple[T, int]] = {}
        for row in self.rows:
            if (value := self._parsed(row, column, parse)) is None:
                continue
            question = self._name(row, "question_id")
            earlier, line = first.setdefault(question, (value, row.line))
            if earlier != value:
                raise InputError(
                    f"{self.source}, line {row.line}: the {column} of question {question!r} "
                    f"differs from that on line {line}."
                )
        return {question: value for question, (value, _) in first.items()}

    def _panels(self) -> dict[str, dict[str, float]]:
        """Probabilities by question and forecaster. An empty p_yes is an abstention."""
        given: dict[tuple[str, str], list[float]] = defaultdict(list)
        repeats = []
        for row in self.rows:
            if (p := self._parsed(row, "p_yes", parse_probability)) is not None:
                key = self._name(row, "question_id"), self._name(row, "forecaster")
                if key in given:
                    repeats.append(row.line)
                given[key].append(p)
        if repeats:
            log.warning(
                "%s: %d rows, the first on line %d, repeat a forecaster's question and were "
                "averaged. If a column tells them apart, name it with --by.",
                *(self.source, len(repeats), repeats[0]),
            )
        panels: dict[str, dict[str, float]] = defaultdict(dict)
        for (question, forecaster), ps in given.items():
            panels[question][forecaster] = fmean(ps)
        return panels

    def _name(self, row: Row, column: str) -> str:
        if column not in row.cells:
            raise InputError(f"{self.source}, line {row.line}: {column} is empty.")
        return row.cells[column]

    def _parsed(self, row: Row, column: str, parse: Callable[[str], T | None]) -> T | None:
        try:
            return None if is_blank(row.cells.get(column)) else parse(row.cells[column])
        except ValueError as error:
            raise InputError(f"{self.source}, line {row.line}: {column}: {error}.") from None
