"""Text from users and models stays text wherever it is written."""

import re

# Controls other than tab and newline, and the invisible characters that reorder or hide text.
_ACTIVE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#!@]|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )")


def terminal(text: str) -> str:
    """With control characters spelled out, so it cannot move the cursor, recolour or hide text.

    Rich markup is left alone: print the result as a `rich.text.Text`, or with `markup=False`.
    """
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return terminal(" ".join(text.split()))


def markdown(text: str) -> str:
    """One line that renders as written, even in a table cell: no link, image, HTML or emphasis."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def shorten(text: str, most: int) -> str:
    """At most `most` characters, with a mark where it was cut."""
    return text if len(text) <= most else text[: most - 1] + "…"
