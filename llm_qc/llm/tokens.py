"""Counting tokens before they are sent, and holding spending to a limit."""

import re
from threading import Lock

_PIECE = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[^ ]| (?![A-Za-z])")
_UNWORDLIKE = re.compile(r"[b-df-hj-np-tv-xz]{4}")  # random letters make short tokens


def estimate_tokens(text: str) -> int:
    """A cautious count that needs no tokenizer: every digit, sign and non-ASCII byte is one."""
    further_bytes = len(text.encode(errors="replace")) - len(text)
    return len(_PIECE.findall(text)) + further_bytes + 4 * len(_UNWORDLIKE.findall(text))


class Budget:
    """A call first reserves the most it could use, so concurrent calls cannot overspend."""

    def __init__(self, setting: str, limit: int) -> None:
        self._setting = setting
        self._limit = limit
        self._spent = 0
        self._lock = Lock()

    def reserve(self, tokens: int) -> None:
        with self._lock:
            if self._spent + tokens > self._limit:
                raise OverBudget(
                    f"the call could take {tokens:,} tokens, and {self._setting} "
                    f"({self._limit:,}) leaves {max(self._limit - self._spent, 0):,}"
                )
            self._spent += tokens

    def refund(self, tokens: int) -> None:
        with self._lock:
            self._spent -= tokens


class OverBudget(Exception):
    """A call was not sent because it might have passed a token limit."""
