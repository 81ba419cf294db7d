"""A yes-or-no question, and the documents that come with it."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument
from llm_qc.core.times import iso
from llm_qc.forecast.values import WrittenOutcome, WrittenPrice, WrittenProbability, WrittenTime

MAX_TEXT = 100_000
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT)]


class _Written(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True
    )


class Document(_Written):
    text: Text
    title: Text = ""
    url: Text = ""
    published: WrittenTime | None = None


def _documents(value: Any) -> Any:
    items = value if isinstance(value, list | tuple) else [value]
    return [{"text": item} if isinstance(item, str) else item for item in items]


def _instrument_key(key: str) -> str:
    try:
        return Instrument.from_key(key).key
    except InputError as error:
        raise ValueError(str(error).rstrip(".")) from None


class Question(_Written):
    id: Annotated[str, Field(min_length=1, max_length=100)]
    text: Text = ""
    criteria: Text = ""
    fine_print: Text = ""
    background: Text = ""
    documents: Annotated[list[Document], BeforeValidator(_documents), Field(max_length=100)] = []
    cutoff: WrittenTime | None = None
    """Nothing from this moment on reaches a model. By default, the moment of the run."""
    resolves_at: WrittenTime | None = None
    market_p: WrittenProbability | None = None
    outcome: WrittenOutcome = None
    instrument: Annotated[str, AfterValidator(_instrument_key)] | None = None
    above: WrittenPrice | None = None
    """With `instrument` and `resolves_at`: will the mid then be above this price?"""

    @model_validator(mode="after")
    def _is_answerable(self) -> Self:
        if self.instrument or self.above:
            if not (self.instrument and self.above and self.resolves_at):
                raise ValueError("a market question needs instrument, above and resolves_at")
            if self.outcome is not None:
                raise ValueError("a market question resolves itself; leave its outcome empty")
        elif not self.text:
            raise ValueError("the question has no text")
        if self.cutoff and self.resolves_at and self.cutoff >= self.resolves_at:
            raise ValueError("the cutoff must come before resolves_at")
        return self

    @property
    def condition(self) -> str:
        """Of a market question: exactly what resolves it."""
        if not (self.instrument and self.resolves_at):
            return ""
        instrument, at = Instrument.from_key(self.instrument), iso(self.resolves_at)
        return f"Will the mid price of {instrument} be above {self.above:f} at {at}?"

    @property
    def wording(self) -> str:
        return self.text or self.condition

    def had_resolved_by(self, moment: datetime) -> bool:
        return self.resolves_at is not None and self.resolves_at <= moment

    def asks_the_same_as(self, other: Self) -> bool:
        mine, theirs = ((q.id, q.text, q.criteria, q.condition) for q in (self, other))
        return mine == theirs
