"""Questions from a YAML, JSON or CSV file."""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import PurePath
from typing import Any

import yaml
from pydantic import ValidationError

from llm_qc.capture.files import Location, RawFile, one_file
from llm_qc.core.errors import InputError, explain
from llm_qc.core.tables import column_name, find_header, read_rows
from llm_qc.forecast.questions import Question
from llm_qc.forecast.values import is_blank

log = logging.getLogger(__name__)

OTHER_NAMES = {
    "id": ["question_id"],
    "text": ["question", "title", "question_title"],
    "criteria": ["resolution_criteria", "question_resolution_criteria"],
    "fine_print": ["question_fine_print"],
    "background": ["description", "question_description"],
    "documents": ["document", "evidence", "information_packages"],
    "cutoff": ["cutoff_date", "date", "as_of"],
    "resolves_at": ["resolved_at", "resolution_date"],
    "market_p": ["market_price"],
    "outcome": ["resolution"],
}


def _squash(name: object) -> str:
    return column_name(str(name)).replace("_", "")


FIELDS = {
    _squash(name): field
    for field in Question.model_fields
    for name in (field, *OTHER_NAMES.get(field, ()))
}


def read_questions(location: Location) -> list[Question]:
    file = one_file(location)
    questions: dict[str, Question] = {}
    ignored: set[str] = set()
    for place, record in _records(file):
        try:
            question = Question.model_validate(_fields(record, ignored))
        except ValueError as error:
            problem = explain(error) if isinstance(error, ValidationError) else error
            raise InputError(f"{file.url}, {place}: {problem}.") from None
        if questions.setdefault(question.id, question) is not question:
            raise InputError(f"{file.url}, {place}: the id {question.id!r} is used twice.")
    if not questions:
        raise InputError(f"{file.url}: holds no questions.")
    if ignored:
        log.warning("%s: ignoring the fields %s.", file.url, sorted(ignored))
    return list(questions.values())


def _fields(record: object, ignored: set[str]) -> dict[str, Any]:
    if not isinstance(record, Mapping):
        raise ValueError("expected a question with an id and a text")
    fields = {}
    for name, value in record.items():
        field = FIELDS.get(_squash(name))
        if field is None:
            # A misspelt cutoff, passed over, would let later evidence in.
            if similar := get_close_matches(_squash(name), FIELDS, n=1, cutoff=0.8):
                raise ValueError(f"unknown field {name!r}; did you mean {FIELDS[similar[0]]}?")
            ignored.add(str(name))
        elif field in fields:
            raise ValueError(f"{name!r} gives the {field} a second time")
        elif isinstance(value, list | dict) and field != "documents":
            raise ValueError(f"{name!r} must be a single value")
        elif field == "id" or not is_blank(value):
            fields[field] = value
    return fields


def _records(file: RawFile) -> Iterator[tuple[str, object]]:
    """Each question as written, and where it stands."""
    text = file.text()
    suffixes = {suffix.lower() for suffix in PurePath(file.name).suffixes}
    try:
        if suffixes & {".yaml", ".yml"}:
            yield from _yaml_records(text)
        elif ".json" in suffixes:
            content = json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=_once_each)
            for number, record in enumerate(_as_list(content), 1):
                yield f"question {number}", record
        elif header := find_header(text, _is_header):
            for row in read_rows(text, header, file.url):
                yield f"line {row.line}", row.cells
        else:
            raise InputError(
                f"{file.url}: expected .yaml, .json, or a table with the columns id and text."
            )
    except json.JSONDecodeError as error:
        raise InputError(f"{file.url}, line {error.lineno}: not JSON: {error.msg}.") from None
    except ValueError as error:
        raise InputError(f"{file.url}: {error}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{file.url}: not YAML: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise InputError(f"{file.url}: nested too deeply to be a list of questions.") from None


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, count in Counter(name for name, _ in pairs).most_common(1):
        if count > 1:
            raise ValueError(f"the key {name!r} is repeated")
    return dict(pairs)


def _is_header(columns: list[str]) -> bool:
    fields = {FIELDS.get(_squash(column)) for column in columns}
    return "id" in fields and bool(fields & {"text", "instrument"})


def _as_list(content: Any) -> list[Any]:
    """A file holds a list of questions, such a list under `questions`, or just one."""
    if isinstance(content, dict) and list(map(_squash, content)) == ["questions"]:
        (content,) = content.values()
    return content if isinstance(content, list) else [content] if content else []


class _Located(dict[str, Any]):
    line: int


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text, so that the id 010 is not 8, and notes each mapping's line."""

    def located(self, node: yaml.MappingNode) -> _Located:
        try:
            _once_each([(key.value, None) for key, _ in node.value if isinstance(key.value, str)])
        except ValueError as error:
            raise yaml.MarkedYAMLError(None, None, str(error), node.start_mark) from None
        mapping = _Located(self.construct_mapping(node, deep=True))  # type: ignore[arg-type]
        mapping.line = node.start_mark.line + 1
        return mapping


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.located)
for _tag in ("bool", "int", "float", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: node.value)


def _yaml_records(text: str) -> Iterator[tuple[str, object]]:
    records = [record for content in yaml.load_all(text, _Loader) for record in _as_list(content)]
    for number, record in enumerate(records, 1):
        yield (
            f"line {record.line}" if isinstance(record, _Located) else f"question {number}",
            record,
        )
