"""Rejects what a model says about ids, times and files that it was never shown."""

import re
from collections.abc import Iterable

from llm_qc.llm import InvalidReply
from llm_qc.review.briefing import Briefing
from llm_qc.review.report import Quote

FEWEST_WORDS = 3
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
    """Those of `own` that are cited. Every citation must name or repeat something that was shown.

    Only an id is a ground: words may stand in several lines, or in none that can be cited.
    """
    # A judge's instructions are in its system prompt; they are the only quote with no line.
    shown = briefing.ids | {quote.id for quote in own if quote.line is None}
    spellings = {id_.lower(): id_ for id_ in shown}
    spellings |= {f"{q.source}:{q.line}".lower(): q.id for q in own if q.id in shown}
    named = [cite.strip("[] ").lower() for cite in cites if not _repeats(cite, briefing)]
    named = list(filter(None, named))
    if unknown := [cite for cite in named if cite not in spellings]:
        example = f" such as {min(shown)}," if shown else ""
        raise InvalidReply(
            f"it cites {_few(unknown)}; cite only ids shown in square brackets,{example} or nothing"
        )
    ids = {spellings[cite] for cite in named}
    return [quote for quote in own if quote.id in ids]


def _repeats(cite: str, briefing: Briefing) -> bool:
    """Whether these are the evidence's own words. Small models often cite that way."""
    words = cite.rstrip(". ").split()
    phrase = rf"(?<!\w){re.escape(' '.join(words))}(?!\w)"
    return len(words) >= FEWEST_WORDS and bool(re.search(phrase, briefing.prompt, re.IGNORECASE))


def _few(names: list[str]) -> str:
    return ", ".join(repr(name[:40]) for name in list(dict.fromkeys(names))[:3])
