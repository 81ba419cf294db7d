"""Sources, the cutoff that they must precede, and citations of them."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, time, timedelta

from pydantic import BaseModel, Field

from llm_qc.core.times import Time

INLINE_CITATION = re.compile(r"\[([DM]\d+|W[0-9a-f]{6})\]")


class Source(BaseModel, frozen=True):
    id: str
    """D for a supplied document, M for market data, W for a search result."""
    text: str
    title: str = ""
    url: str = ""
    published: Time | None = None


class Citation(BaseModel, frozen=True):
    source: str = Field(description="The id of a source, such as D1.")
    quote: str = Field(description="A short passage copied exactly from that source.")


class CheckedCitation(Citation, frozen=True):
    problem: str | None
    """None if the source was in front of the speaker and holds the quote."""


def precedes(published: datetime, cutoff: datetime) -> bool:
    """A stamp of midnight is usually a bare date, which could mean any time that day."""
    if published.astimezone(UTC).time() == time.min:
        return published + timedelta(days=1) <= cutoff
    return published < cutoff


def unique(sources: Iterable[Source]) -> list[Source]:
    return list({source.id: source for source in sources}.values())


def check_citations(
    citations: Sequence[Citation], prose: str, shown: Sequence[Source]
) -> list[CheckedCitation]:
    """The citations, and any `[id]` in the prose that names no source, held against `shown`."""
    texts = {source.id: _words(f"{source.title} {source.text}") for source in shown}
    claims = [(citation.source.strip("[] "), citation.quote) for citation in citations]
    known = texts.keys() | {id for id, _ in claims}
    claims += [(id, "") for id in dict.fromkeys(INLINE_CITATION.findall(prose)) if id not in known]
    return [
        CheckedCitation(source=id, quote=quote, problem=_problem(_words(quote), texts.get(id)))
        for id, quote in claims
    ]


def _problem(quote: str, text: str | None) -> str | None:
    if text is None:
        return "no such source"
    if not quote.strip():
        return "nothing quoted"
    return None if quote in text else "the source does not say this"


def _words(text: str) -> str:
    """Case, spacing and punctuation aside. A number keeps its sign and its decimal point."""
    words = re.findall(r"(?<!\w)-?\d+(?:[.,]\d+)*|\w+", text.casefold())
    return f" {' '.join(words)} "
