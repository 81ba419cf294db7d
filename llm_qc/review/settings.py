"""Who sits on the panel, and how it reaches a verdict."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator

from llm_qc.audit.findings import Topic
from llm_qc.llm import ModelSettings, estimate_tokens

RULES = "rules"
PROPOSER = "integrity-report-proposer"
CONTINUITY_JUDGE = "protocol-continuity-judge"
RISK_JUDGE = "backtest-risk-judge"
MOST_INSTRUCTION_TOKENS = 500

Source = Topic | Literal["policy"]
ModelName = Annotated[
    str, BeforeValidator(lambda given: ",".join(map(str, given)) if type(given) is list else given)
]
"""`rules`, `auto` or `provider:name`. Several, as a list or with commas, are tried in order."""


class Judge(BaseModel, frozen=True, extra="forbid"):
    """A judge of the team's own, who votes beside the two built-in ones."""

    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")
    instructions: str = Field(min_length=1)
    evidence: list[Source] = []
    document: str | None = None
    """A text file that only this judge reads, such as a maintenance calendar."""
    model: ModelName | None = None

    @field_validator("instructions")
    @classmethod
    def _fits_in_a_prompt(cls, instructions: str) -> str:
        if estimate_tokens(instructions) > MOST_INSTRUCTION_TOKENS:
            raise ValueError(f"more than {MOST_INSTRUCTION_TOKENS} tokens; move some to `document`")
        return instructions


class ReviewSettings(ModelSettings, frozen=True, extra="forbid"):
    model: ModelName | None = None
    """Unset means $LLM_QC_MODEL, and then `rules`."""
    models: dict[str, ModelName] = Field(default_factory=dict)
    """By role, in place of `model`."""
    judges: list[Judge] = Field(default=[], max_length=6)
    quorum: int | None = Field(default=None, ge=1)
    """Unset means every judge."""
    max_rounds: int = Field(default=2, ge=1, le=5)
    on_dissent: Literal["revise", "reject"] = "revise"
    escalate: bool = False
    """Ask the models only when the audits or the log show something."""

    @model_validator(mode="after")
    def _roles_add_up(self) -> Self:
        judges = [CONTINUITY_JUDGE, RISK_JUDGE, *(judge.name for judge in self.judges)]
        roles = [PROPOSER, *judges]
        if len({role.lower() for role in roles}) < len(roles):
            raise ValueError("each judge needs a name of its own")
        if unknown := sorted(self.models.keys() - roles):
            raise ValueError(f"models: {unknown[0]!r} is not one of {', '.join(roles)}")
        if self.quorum and self.quorum > len(judges):
            raise ValueError(f"quorum is {self.quorum}, but there are {len(judges)} judges")
        return self
