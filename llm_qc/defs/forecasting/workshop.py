"""What the forecasting assets share: the questions, the settings, and where things are kept."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import dagster as dg
from pydantic import BaseModel
from upath import UPath

import llm_qc
from llm_qc.core.errors import InputError, LlmQcError, Undecided
from llm_qc.forecast import Forecaster, ForecastSettings, Question, Trace, score_traces
from llm_qc.forecast.run import Replay, Stages
from llm_qc.forecast.scoreboard import Scoreboard
from llm_qc.forecast.trace import Briefed, TraceFolder


@dataclass(frozen=True)
class Workshop:
    questions: Mapping[str, Question]
    replays: Mapping[str, Trace]
    """Both by partition key."""
    settings: ForecastSettings
    traces: TraceFolder
    store: str | None

    def brief(self, key: str, changes: dict[str, Any]) -> Briefed:
        if key in self.replays:
            if changes:
                raise InputError(f"{key} is a replay, whose settings cannot be changed.")
            return Replay(self.replays[key]).brief()
        question = self.questions[key]
        settings = self.settings.changed(changes, "Run configuration")
        return Forecaster(settings, self._store_for([question])).brief(question)

    def stages(self, key: str, record: Briefed) -> Stages:
        if key in self.replays:
            return Replay(self.replays[key])
        return Forecaster(record.settings, self._store_for([record.brief.question]))

    def scoreboard(self) -> Scoreboard:
        traces = list(self.traces.traces())
        store = self._store_for(trace.brief.question for trace in traces)
        questions = self.questions.values()
        return score_traces(traces, questions=questions, store=store, bins=self.settings.bins)

    def _store_for(self, questions: Iterable[Question]) -> "llm_qc.Store | None":
        """Opened only if needed: other questions must not wait for the gate's first run."""
        needed = any(question.instrument for question in questions)
        return llm_qc.Store(self.store) if needed and self.store else None


@contextmanager
def as_failure() -> Iterator[None]:
    """Shows the message alone in the UI. Only a silent model is worth a retry."""
    try:
        yield
    except LlmQcError as error:
        raise dg.Failure(str(error), allow_retries=isinstance(error, Undecided)) from None


class RecordIOManager(dg.UPathIOManager):
    """Hands one stage's record to the next as JSON, so that they may run on different hosts."""

    extension = ".json"

    def dump_to_path(self, context: dg.OutputContext, obj: BaseModel, path: UPath) -> None:
        path.write_bytes(obj.model_dump_json().encode())

    def load_from_path(self, context: dg.InputContext, path: UPath) -> Any:
        return context.dagster_type.typing_type.model_validate_json(path.read_bytes())
