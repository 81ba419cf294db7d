"""The whole record of one forecast, and its file."""

import json
from collections.abc import Iterable
from hashlib import sha256
from importlib.resources import as_file, files
from typing import Any, Final, Literal, cast
from uuid import uuid4

from pydantic import BaseModel, ValidationError

from llm_qc.capture.files import Location, find_files, one_file, resolve
from llm_qc.core.errors import InputError, explain
from llm_qc.core.names import escape
from llm_qc.core.times import Time
from llm_qc.forecast.brief import Brief
from llm_qc.forecast.debate import Debate
from llm_qc.forecast.panel import Agent
from llm_qc.forecast.recipes import Forecast
from llm_qc.forecast.search import Search
from llm_qc.forecast.settings import ForecastSettings
from llm_qc.forecast.supervisor import Supervision
from llm_qc.llm import Call, Usage

FORMAT: Final = 1


class Briefed(BaseModel, frozen=True):
    """Each stage extends the record of the one before, so a forecast never mixes two runs."""

    trace_format: Literal[1] = FORMAT
    mode: Literal["live", "scripted"] = "live"
    settings: ForecastSettings
    brief: Brief
    calls: list[Call] = []
    searches: list[Search] = []

    def usage(self, *roles: str) -> Usage:
        """Of the roles that begin with one of `roles`."""
        return Usage.of(call for call in self.calls if call.role.startswith(roles or ""))


class Researched(Briefed, frozen=True):
    panel: list[Agent]


class Aggregated(Researched, frozen=True):
    pooled: dict[str, float]


class Debated(Aggregated, frozen=True):
    debate: Debate


class Supervised(Debated, frozen=True):
    supervision: Supervision | None


class Trace(Supervised, frozen=True):
    forecast: Forecast
    made_at: Time

    @property
    def hindsight(self) -> bool:
        """Whether the question had already resolved when this forecast was made."""
        question = self.brief.question
        return question.had_resolved_by(self.made_at) or question.outcome is not None

    def summary(self) -> dict[str, Any]:
        """The results, for JSON output, without the prompts and the sources."""
        bulk: Any = {"settings": True, "brief": True, "calls": True, "searches": True}
        bulk["panel"] = {"__all__": {"sources"}}
        return {
            "question_id": self.brief.question.id,
            "p_yes": self.forecast.p_yes,
            "recipe": self.settings.recipe,
            "market_p": self.brief.question.market_p,
            "baseline_p": self.brief.market.baseline if self.brief.market else None,
            "hindsight": self.hindsight,
            **self.model_dump(mode="json", exclude=bulk),
            "usage": self.usage().model_dump(),
        }

    def to_json(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"


class TraceFolder:
    """A local folder or any fsspec URL. A new forecast never replaces an earlier one."""

    def __init__(self, location: Location) -> None:
        self._fs, self._root = resolve(location)

    def create(self) -> None:
        self._fs.makedirs(self._root, exist_ok=True)

    def save(self, trace: Trace) -> str:
        """Returns where. A crash leaves at most a hidden file, which readers pass over."""
        content = trace.to_json()
        stamp = f"{trace.made_at:%Y%m%dT%H%M%S}-{sha256(content).hexdigest()[:8]}"
        path = f"{self._root}/{escape(trace.brief.question.id)[:100]}-{stamp}.json"
        unfinished = f"{self._root}/.{uuid4().hex}"
        self.create()
        self._fs.pipe_file(unfinished, content)
        self._fs.mv(unfinished, path)
        return cast(str, self._fs.unstrip_protocol(path)).removeprefix("file://")

    def traces(self) -> Iterable[Trace]:
        locations = [self._fs.unstrip_protocol(self._root)] if self._fs.exists(self._root) else []
        return map(read_trace, find_traces(locations))


def find_traces(locations: Iterable[Location]) -> list[str]:
    """The JSON files at these locations. Empty if one was named that is something else."""
    found = [(file, ".json" in file.name.lower()) for file in find_files(locations)]
    if any(file.named and not is_json for file, is_json in found):
        return []
    return [file.url for file, is_json in found if is_json]


def read_trace(location: Location) -> Trace:
    file = one_file(location)
    source = file.url
    try:
        content = json.loads(file.text())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: not a forecast trace: {error}.") from None
    if not isinstance(content, dict) or "trace_format" not in content:
        raise InputError(f"{source}: not a forecast trace.")
    if content["trace_format"] != FORMAT:
        raise InputError(
            f"{source}: trace format {content['trace_format']!r} is unknown to this release, "
            f"which reads format {FORMAT}. Upgrade llm-qc."
        )
    try:
        return Trace.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{source}: a damaged trace: {explain(error)}.") from None


def scripted_trace() -> Trace:
    """An invented question with scripted replies, to show a run where there is no model."""
    with as_file(files(__package__) / "scripted_trace.json") as path:
        return read_trace(path)
