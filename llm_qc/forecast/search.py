"""Web search through Tavily. Only dated results from before the cutoff get through."""

import os
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Annotated, Any, TypeAlias

from pydantic import AfterValidator, BaseModel, ValidationError

from llm_qc.core.errors import InputError
from llm_qc.core.redact import redact
from llm_qc.core.text import shorten
from llm_qc.core.times import Time
from llm_qc.forecast.evidence import Source, precedes
from llm_qc.forecast.values import parse_time

MAX_QUERY = 400
"""Tavily refuses a longer one."""
MAX_RESULT_TEXT = 4000
TIMEOUT_SECONDS = 30
RETRY_AFTER_SECONDS = (1.0, 4.0)


class Search(BaseModel, frozen=True):
    """One search as it went, including the results that no model was shown."""

    role: str
    query: str
    cutoff: Time
    results: list[Source] = []
    error: str | None = None

    @property
    def usable(self) -> list[Source]:
        return [r for r in self.results if r.published and precedes(r.published, self.cutoff)]

    @property
    def summary(self) -> dict[str, object]:
        """What the one who asked is told, beside the sources themselves."""
        found = "the search failed" if self.error else [source.id for source in self.usable]
        return {"query": self.query, "found": found}


Searcher: TypeAlias = Callable[[str, str, datetime], Search]
"""Takes the role that asks, the query and the cutoff."""


# A snippet cut inside an emoji ends in half a character, which no prompt or file can hold.
_Text = Annotated[str, AfterValidator(lambda text: text.encode(errors="replace").decode())]


class _Result(BaseModel):
    url: _Text
    title: _Text | None = None
    content: _Text | None = None
    published_date: str | None = None

    def source(self) -> Source:
        try:
            published = parse_time(self.published_date)
        except ValueError:
            published = None
        text = shorten(self.content or "", MAX_RESULT_TEXT)
        id = "W" + sha256(f"{self.url} {text}".encode()).hexdigest()[:6]
        return Source(id=id, text=text, title=self.title or "", url=self.url, published=published)


class _Reply(BaseModel):
    results: list[_Result]


class Tavily:
    """A `Searcher`. A passing failure is recorded in the `Search`; a refused key is an error."""

    def __init__(self, max_results: int) -> None:
        try:
            import tavily
        except ImportError:
            raise InputError("search: tavily needs the package tavily-python.") from None
        # Without a key the client would quietly call the public keyless service.
        if not os.environ.get("TAVILY_API_KEY"):
            raise InputError("search: tavily needs TAVILY_API_KEY. Set it, or set search: none.")
        self._tavily = tavily
        self._max_results = max_results

    def __call__(self, role: str, query: str, cutoff: datetime) -> Search:
        errors = self._tavily.errors
        for pause in (*RETRY_AFTER_SECONDS, None):
            try:
                reply = _Reply.model_validate(self._request(query, cutoff))
            except (errors.InvalidAPIKeyError, errors.ForbiddenError) as error:
                reason = redact(str(error))
                raise InputError(f"Tavily refused TAVILY_API_KEY or its plan: {reason}") from None
            except (errors.BadRequestError, ValidationError, AttributeError, TypeError) as error:
                # The client raises the last two on a body or a status that it does not expect.
                failure = error
                break
            except (errors.UsageLimitExceededError, errors.TimeoutError, OSError) as error:
                failure = error
                if pause is not None:
                    time.sleep(pause)
            else:
                results = [result.source() for result in reply.results[: self._max_results]]
                return Search(role=role, query=query, cutoff=cutoff, results=results)
        reason = shorten(redact(f"{type(failure).__name__}: {failure}"), 300)
        return Search(role=role, query=query, cutoff=cutoff, error=reason)

    def _request(self, query: str, cutoff: datetime) -> Any:
        # The day after the last usable moment; `Search.usable` then applies the exact cutoff.
        end = (cutoff.astimezone(UTC) - timedelta(microseconds=1)).date() + timedelta(days=1)
        with self._tavily.TavilyClient(api_base_url=os.environ.get("TAVILY_BASE_URL")) as client:
            return client.search(
                query[:MAX_QUERY],
                topic="news",  # the only topic whose results carry dates
                end_date=end.isoformat(),
                max_results=self._max_results,
                timeout=TIMEOUT_SECONDS,
            )
