"""The shapes in which models answer."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, model_validator

from llm_qc.forecast.evidence import Citation

Confidence = Annotated[
    Literal["low", "medium", "high"], BeforeValidator(lambda word: str(word).lower())
]
Prose = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
# Strict, or `true` would pass for 1.
PYes = Annotated[float, Field(ge=0, le=1, strict=True, description="From 0 to 1.")]


class Estimate(BaseModel):
    rationale: Prose
    citations: list[Citation]
    p_yes: PYes
    confidence: Confidence


class Step(BaseModel):
    search: str | None = Field(description="A web search query, or null when you forecast.")
    forecast: Estimate | None = Field(description="Null when you search.")

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if self.forecast is None and not (self.search or "").strip():
            raise ValueError("give either a search or a forecast")
        return self


class Argument(BaseModel):
    argument: Prose
    key_evidence: list[Citation]
    p_yes: PYes


class Disagreements(BaseModel):
    disagreements: list[str]
    searches: list[str]
