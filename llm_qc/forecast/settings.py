"""Every setting of a forecast."""

import os
from typing import Any, Literal, Self

import yaml
from pydantic import Field, ValidationError, field_validator, model_validator

from llm_qc.capture.files import Location, one_file
from llm_qc.core.errors import InputError, explain
from llm_qc.forecast.values import Probability
from llm_qc.llm import MODEL_VARIABLE, ModelSettings, resolve

Recipe = Literal["mean", "extremized"]


class ForecastSettings(ModelSettings, frozen=True, extra="forbid"):
    model: str | None = None
    """For every role that names none. Unset, it is $LLM_QC_MODEL."""
    agent_models: tuple[str, ...] = ()
    """Dealt to the agents in turn."""
    bull_model: str | None = None
    bear_model: str | None = None
    supervisor_model: str | None = None

    n_agents: int = Field(default=3, ge=1, le=25)
    min_agents: int = Field(default=1, ge=1)
    """With fewer answers than this there is no forecast."""
    max_steps: int = Field(default=5, ge=1, le=20)
    evidence: Literal["shared", "split"] = "shared"
    search: Literal["none", "tavily"] = "none"
    search_results: int = Field(default=5, ge=1, le=20)
    lookback_minutes: float = Field(default=60, ge=0.5, le=1440)

    base: Probability = 0.5
    correlation: Probability = 0.3
    max_extremization: float = Field(default=3, ge=1, le=100)
    probability_floor: float = Field(default=0.01, ge=0, lt=0.5)

    rounds: int = Field(default=3, ge=0, le=10)
    skip_debate_if_agreed: bool = False
    consensus_threshold: Probability = 0.05
    debate_weight: Probability = 0.3
    min_panel_disagreement: Probability = 0.05
    min_gap_closure: Probability = 0.05

    supervisor: bool = True
    supervisor_searches: int = Field(default=3, ge=0, le=10)
    high_confidence_weight: Probability = 1
    medium_confidence_weight: Probability = 0.4
    low_confidence_weight: Probability = 0

    recipe: Recipe = "mean"
    market_weight: Probability = 0
    bins: int = Field(default=10, ge=1, le=100)

    @field_validator("evidence", "search", "recipe", mode="before")
    @classmethod
    def _in_any_case(cls, word: object) -> str:
        return str(word).lower()

    @model_validator(mode="after")
    def _can_reach_a_forecast(self) -> Self:
        if self.min_agents > self.n_agents:
            raise ValueError("min_agents is more than n_agents")
        if len(self.agent_models) > self.n_agents:
            raise ValueError("agent_models lists more models than there are agents (n_agents)")
        return self

    @classmethod
    def load(cls, location: Location) -> Self:
        file = one_file(location)
        try:
            values = yaml.safe_load(file.text()) or {}
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise InputError(f"{file.url}: not YAML: {' '.join(str(error).split())}") from None
        if not isinstance(values, dict):
            raise InputError(f"{file.url}: expected lines such as `n_agents: 5`.")
        return cls().changed(values, file.url)

    def changed(self, values: dict[str, Any], origin: str) -> Self:
        try:
            return self.model_validate(self.model_dump() | values)
        except ValidationError as error:
            raise InputError(f"{origin}: {explain(error)}.") from None

    def with_models(self) -> Self:
        """With the model of each role in use spelled out."""

        def chosen(model: str | None, role: str) -> str:
            if not (name := model or self.model or os.environ.get(MODEL_VARIABLE, "").strip()):
                raise InputError(
                    f"Forecasting needs a model, and none is set for the {role}. Set "
                    f"{MODEL_VARIABLE}, --model or the `model` setting, for example to "
                    "anthropic:claude-sonnet-4-6, and that provider's key."
                )
            return resolve(name)

        return self.model_copy(
            update={
                "agent_models": tuple(chosen(m, "agents") for m in self.agent_models or [None]),
                "bull_model": chosen(self.bull_model, "bull") if self.rounds else None,
                "bear_model": chosen(self.bear_model, "bear") if self.rounds else None,
                "supervisor_model": (
                    chosen(self.supervisor_model, "supervisor") if self.supervisor else None
                ),
            }
        )
