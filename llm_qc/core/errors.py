"""Errors meant for users. The command line prints their message, with no traceback."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from llm_qc.core.text import one_line, shorten

if TYPE_CHECKING:
    from pydantic import ValidationError


class LlmQcError(Exception):
    """Something could not be judged or served."""


class InputError(LlmQcError):
    """A file or a setting is unusable. The message names it, and the line where there is one."""


class Undecided(LlmQcError):
    """A configured model failed, so there is no verdict. A retry is safe."""


class NotAccepted(LlmQcError):
    """A read reached partitions that are not accepted."""

    def __init__(self, reasons: Mapping[str, str]) -> None:
        super().__init__(dict(reasons))
        self.reasons = dict(reasons)
        """Why each partition is withheld, by partition key."""

    def __str__(self) -> str:
        return "Not accepted:\n" + "\n".join(f"  {k}: {why}" for k, why in self.reasons.items())


def explain(error: "ValidationError") -> str:
    """The first few problems, on one line."""
    problems = (
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}"
        for problem in error.errors()[:5]
    )
    return one_line("; ".join(shorten(problem.removeprefix(": "), 300) for problem in problems))
