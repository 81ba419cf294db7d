"""Limits on model calls. They decide whether an answer arrives, never what it is."""

from pydantic import BaseModel, Field, PositiveInt


class ModelSettings(BaseModel, frozen=True, extra="forbid"):
    timeout_seconds: float = Field(default=90, gt=0, le=3600)
    """For one request, from connecting to the last byte."""
    retries: int = Field(default=2, ge=0, le=10)
    """Further tries of one model after a timeout, a lost connection, a 429 or a 5xx."""
    max_reply_tokens: PositiveInt = 8000
    """Providers count a model's hidden reasoning against this too."""
    max_tokens_per_partition: PositiveInt = 150_000
    """For one session: a partition's review, or one stage of a forecast."""
    max_tokens_per_run: PositiveInt = 5_000_000
