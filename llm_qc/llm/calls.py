"""The record of what was asked and answered."""

from collections.abc import Iterable
from math import fsum
from typing import Literal, Self

from pydantic import BaseModel


class Call(BaseModel):
    """One request, whole. A retry, a re-ask and a failover are each a call of their own."""

    question: str
    """A digest shared by every call made to get one answer."""
    role: str
    model: str
    system: str
    prompt: str
    reply: str = ""
    error: str | None = None
    """Why the reply, if there is one, was not used."""
    sent: bool = False
    """False if a budget, a missing key or an outage stopped it."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    seconds: float = 0
    format: Literal[1] = 1


class Usage(BaseModel, frozen=True):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0
    """Summed over the calls, some of which overlap."""
    cost_usd: float | None = 0
    """None if some model's price is unknown."""

    @classmethod
    def of(cls, calls: Iterable[Call]) -> Self:
        sent = [call for call in calls if call.sent]
        costs = [call.cost_usd for call in sent if call.input_tokens or call.output_tokens]
        return cls(
            calls=len(sent),
            input_tokens=sum(call.input_tokens for call in sent),
            output_tokens=sum(call.output_tokens for call in sent),
            seconds=round(fsum(call.seconds for call in sent), 3),
            cost_usd=None if None in costs else round(fsum(filter(None, costs)), 6),
        )

    def __str__(self) -> str:
        cost = "cost unknown" if self.cost_usd is None else f"${self.cost_usd:.4f}"
        return (
            f"{self.calls} call{'s' * (self.calls != 1)}, "
            f"{self.input_tokens:,} tokens in, {self.output_tokens:,} out, "
            f"{self.seconds:.1f} s, {cost}"
        )
