"""Prose that judges apply, cut into clauses that they can cite by line."""

import re
from typing import Self

from pydantic import BaseModel

from llm_qc.capture.files import RawFile
from llm_qc.core.errors import InputError
from llm_qc.core.redact import redact

MOST_BYTES = 1 << 20
_OPENS_CLAUSE = re.compile(r"\s*(?:[-*+•]\s|\d+[.)]\s|#|\|)")
_CLOSES_CLAUSE = re.compile(r"^#|[.!?。]\s*$")


class Policy(BaseModel, frozen=True):
    source: str
    """The file's name."""
    clauses: dict[int, str]
    """Redacted, by the line on which each starts."""

    @classmethod
    def from_text(cls, source: str, text: str) -> Self:
        """A clause is a heading, a list item, a table row, or lines up to a closing full stop."""
        clauses: dict[int, list[str]] = {}
        previous = ""
        for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
            ended = _CLOSES_CLAUSE.search(previous) and not line[:1].isspace()
            if line.strip() and (not previous.strip() or ended or _OPENS_CLAUSE.match(line)):
                words = clauses[number] = []
            if line.strip():
                words += line.split()
            previous = line
        return cls(source=source, clauses={n: redact(" ".join(w)) for n, w in clauses.items()})


def read_policy(file: RawFile) -> Policy:
    text = file.text(MOST_BYTES)
    if "\0" in text:
        raise InputError(f"{file.url}: not UTF-8 text. Save it as UTF-8.")
    if not text.strip():
        raise InputError(f"{file.url}: is empty.")
    return Policy.from_text(file.name, text)
