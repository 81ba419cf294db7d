"""Lays evidence out as a prompt of bounded size, and remembers what was shown."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from llm_qc.core.redact import redact
from llm_qc.core.text import one_line, shorten
from llm_qc.llm import estimate_tokens

MOST_PROMPT_TOKENS = 5600
"""With the reply's schema and a re-ask's note, a request stays under 6,000."""
MOST_ITEM_TOKENS = 300
_FRAME_TOKENS = 40
_TAG = re.compile(r"<(?=[/A-Za-z!?|])")


class Item(NamedTuple):
    text: str
    id: str | None = None
    """What to cite it by, if it can be cited."""
    rank: int = 0
    """Where room is short, the lowest ranks stay."""


class Section(NamedTuple):
    name: str
    items: Sequence[Item]
    whole: bool = False
    """Never cut. Its size was checked when the settings were read."""


class Briefing(NamedTuple):
    system: str
    prompt: str
    ids: set[str]
    left_out: dict[str, int]
    """How many items of each section found no room."""


def brief(system: str, sections: Sequence[Section], question: str) -> Briefing:
    """Sections share the room equally, and a short one leaves its remainder to the others."""
    filled = [section for section in sections if section.items]
    room = MOST_PROMPT_TOKENS - estimate_tokens(system + question) - _FRAME_TOKENS * len(filled)
    lines = {s.name: [_line(item, s.whole) for item in s.items] for s in filled}
    costs = {name: [estimate_tokens(line) + 1 for line in lines[name]] for name in lines}
    kept: dict[str, list[int]] = {}
    for section in sorted(filled, key=lambda s: (not s.whole, sum(costs[s.name]))):
        cost = costs[section.name]
        share = sum(cost) if section.whole else room // (len(filled) - len(kept))
        kept[section.name] = _choose(section.items, cost, share)
        room -= sum(cost[index] for index in kept[section.name])

    left_out = {s.name: len(s.items) - len(kept[s.name]) for s in filled}
    blocks = []
    for name in lines:
        shown = [lines[name][index] for index in kept[name]]
        if left_out[name]:
            shown.append(f"({left_out[name]} more left out for lack of room)")
        blocks.append("\n".join([f"<{name}>", *shown, f"</{name}>"]))
    ids = {s.items[index].id for s in filled for index in kept[s.name]}
    return Briefing(system, "\n\n".join([*blocks, question]), set(filter(None, ids)), left_out)


def _choose(items: Sequence[Item], costs: list[int], room: int) -> list[int]:
    chosen = []
    for index in sorted(range(len(items)), key=lambda index: items[index].rank):
        if costs[index] <= room:
            room -= costs[index]
            chosen.append(index)
    return sorted(chosen)


def _line(item: Item, whole: bool) -> str:
    """One line with no tags, so that evidence can neither close its section nor forge an id."""
    text = _TAG.sub("&lt;", one_line(redact(item.text)))
    while not whole and (tokens := estimate_tokens(text)) > MOST_ITEM_TOKENS:
        text = shorten(text, len(text) * MOST_ITEM_TOKENS // tokens)
    return f"[{item.id}] {text}" if item.id else f"- {text}"
