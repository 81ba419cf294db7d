"""What an adapter for a provider's API has to do."""

from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel, NonNegativeInt


class Request(NamedTuple):
    model: str
    """As the provider names it."""
    system: str
    prompt: str
    reply_type: type[BaseModel]
    max_tokens: int


class Completion(NamedTuple):
    text: str
    unfinished: str | None
    """Why the model stopped, unless it ended its turn normally."""
    input_tokens: NonNegativeInt | None
    output_tokens: NonNegativeInt | None
    """None from a server that does not count."""
    cost_usd: float | None = None


class Connection(Protocol):
    def complete(self, request: Request) -> Completion:
        """Sends once, with no retry. Raises `RequestFailed`."""

    def close(self) -> None: ...


class RequestFailed(Exception):
    def __init__(self, reason: str, *, transient: bool = False, retry_after: str = "") -> None:
        super().__init__(reason)
        self.transient = transient
        self.retry_after = retry_after

    @classmethod
    def from_sdk(cls, error: Exception) -> "RequestFailed":
        """Both SDKs attach the HTTP response to an error when there was one."""
        response: Any = getattr(error, "response", None)
        if response is None:
            return cls(f"{error} ({error.__cause__})", transient=True)
        status = response.status_code
        return cls(
            f"HTTP {status}: {response.text}",
            transient=status in (408, 409, 429) or status >= 500,
            retry_after=response.headers.get("retry-after", ""),
        )


MALFORMED = (AttributeError, LookupError, TypeError, ValueError)
"""The SDKs do not validate a 200 response, so a proxy's web page surfaces as one of these."""
