"""What each container writes around a message. Every line says for itself which it is.

JSON Lines    <json>
hftbacktest   <count> <json>
Tardis raw    <ISO time> <json>, and an empty line at a disconnect
cryptofeed    <seconds>: <json>, and the lines that `CONTROL` and `RESPONSE` match
"""

import re
from dataclasses import dataclass, field

import numpy as np

from llm_qc.capture.clock import read_time, read_times
from llm_qc.capture.lines.blocks import Block
from llm_qc.capture.records import MISSING, Array
from llm_qc.core.compiled import compiled, inlined, signed, unsigned

MESSAGE, BLANK, OTHER = range(3)
SPACE, TAB, RETURN, NEWLINE, COLON, BRACE, BRACKET = b" \t\r\n:{["

RESPONSE = re.compile(rb"\s*(?P<url>https?://\S+) -> (?P<time>[\d.]+): (?=[{\[])")
HEADER = re.compile(rb" header: \{[^{}]*\}\s*$")
CONNECTED = re.compile(rb"\s*wss?://\S+ <-> [\d.]+\s*$")
CONTROL = re.compile(rb"\s*(wss?://\S+ <- [\d.]+: |configuration: |(\S+ )?(ping|pong)\s*$)")
TARDIS = re.compile(rb"\s*\d{4}-\d\d-\d\dT")


@dataclass
class Frames:
    """A block's lines, sorted out. Lines are counted from the block's start."""

    starts: Array
    ends: Array
    received: Array
    is_message: Array
    urls: dict[int, str] = field(default_factory=dict)
    """The request that a line answers."""
    unreadable: list[int] = field(default_factory=list)
    disconnects: list[int] = field(default_factory=list)
    passed_over: int = 0


@inlined
def skip_space(text: Array, at: int, end: int) -> int:
    while text[unsigned(at)] <= SPACE and at < end:
        if text[at] != SPACE and text[at] != TAB and text[at] != RETURN and text[at] != NEWLINE:
            break
        at += 1
    return at


@compiled
def _find_messages(text: Array, ends: Array, starts: Array, received: Array, kinds: Array) -> None:
    for n in range(len(ends)):
        end = signed(ends[n])
        first = skip_space(text, signed(ends[n - 1]) + 1 if n else 0, end)
        i, received[n] = read_time(text, first, end)
        i = first if received[n] == MISSING else skip_space(text, i + (text[i] == COLON), end)
        opens = text[i] == BRACE or text[i] == BRACKET
        kinds[n] = MESSAGE if opens else BLANK if first == end else OTHER
        starts[n] = i if opens else first


def frame(block: Block, *, tardis: bool) -> Frames:
    count = len(block.ends)
    starts, received, kinds = (np.empty(count, kind) for kind in ("i4", "i8", "u1"))
    _find_messages(block.text, block.ends, starts, received, kinds)
    frames = Frames(starts, block.ends.copy(), received, kinds == MESSAGE)
    if tardis:
        frames.disconnects = np.flatnonzero(kinds == BLANK).tolist()
    for n in np.flatnonzero(kinds == OTHER).tolist():
        line = block.text[starts[n] : block.ends[n]].tobytes()
        if response := RESPONSE.match(line):
            _take_response(block, frames, n, response)
        elif CONNECTED.match(line):
            # Every cryptofeed file opens with one; later ones are reconnections.
            frames.disconnects += [n] * (block.first_line + n > 1)
        elif CONTROL.match(line):
            frames.passed_over += 1
        else:
            frames.unreadable.append(n)
    return frames


def _take_response(block: Block, frames: Frames, n: int, response: re.Match[bytes]) -> None:
    start = frames.starts[n : n + 1].copy()
    opens, closes = response.span("time")
    read_times(block.text, start + opens, start + closes, frames.received[n : n + 1])
    frames.urls[n] = response["url"].decode(errors="replace")
    frames.is_message[n] = True
    frames.starts[n] += response.end()
    if header := HEADER.search(response.string):
        frames.ends[n] = start[0] + header.start()
        block.text[frames.ends[n]] = NEWLINE
