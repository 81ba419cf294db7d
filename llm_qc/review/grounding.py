"""Rejects what a model says about ids, times and files that it was never shown."""

import re
from collections.abc import Iterable

from llm_qc.llm import InvalidReply
from llm_qc.review.briefing import Briefing
from llm_qc.review.report import Quote

_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_CHECKABLE = re.compile(
    r"(?P<time>\d{4}-\d\d-\d\d|(?<![\d:])\d\d:\d\d(?::\d\d(?:\.\d*[1-9])?)?)"
    r"|(?P<file>(?<![\w.-])[\w-]+\.(?:jsonl?|txt|log|csv|gz|zst|zip|md|parquet)\b)"
    r"|(?P<line>\b(?:log\d*|policy):\d+)"
    r"|(?<![\d.])(?P<number>\d{5,})"
)


def check_text(texts: Iterable[str], briefing: Briefing) -> None:
    """Numbers under five digits pass: they are counts and durations far more often than ids."""
    shown = f"{briefing.system}\n{briefing.prompt}"
    # A comma is a thousands separator, or Python's logging writing a decimal point.
    spellings = "\n".join([shown, _THOUSANDS.sub("", shown), shown.replace(",", ".")])
    said = re.sub(r"(?<=:\d\d),(?=\d)", ".", "\n".join(texts))
    invented = [
        match[0]
        for match in _CHECKABLE.finditer(_THOUSANDS.sub("", said))
        if not re.search(_pattern(match), spellings)
    ]
    if invented:
        raise InvalidReply(f"it mentions {_few(invented)}, which the evidence does not hold")


def _pattern(match: re.Match[str]) -> str:
    """A time may be given less precisely than it was shown; anything else must be whole."""
    return rf"(?<!\d){re.escape(match[0])}" + ("" if match["time"] else r"(?!\d)")


def cited_quotes(cites: list[str], briefing: Briefing, own: list[Quote]) -> list[Quote]:
    """Those of `own` that are cited. Every citation must name something that was shown."""
    # A judge's instructions are in its system prompt; they are the only quote with no line.
    shown = briefing.ids | {quote.id for quote in own if quote.line is None}
    spellings = {id_.lower(): id_ for id_ in shown}
    spellings |= {f"{q.source}:{q.line}".lower(): q.id for q in own if q.id in shown}
    named = [cite.strip("[] ").lower() for cite in cites if cite.strip("[] ")]
    if unknown := [cite for cite in named if cite not in spellings]:
        raise InvalidReply(f"it cites {_few(unknown)}; cite only ids shown in square brackets")
    ids = {spellings[cite] for cite in named}
    return [quote for quote in own if quote.id in ids]


def _few(names: list[str]) -> str:
    return ", ".join(repr(name[:40]) for name in list(dict.fromkeys(names))[:3])
