"""The parts of a page. Their text is untrusted: whoever draws them makes it inert."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str


class Speech(NamedTuple):
    speaker: str
    text: str
    notes: Sequence[str] = ()


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


class Chart(NamedTuple):
    title: str
    figure: Callable[[], "Figure"]
    text: str = ""
    """The same in characters, for a terminal."""


Block: TypeAlias = Heading | Paragraph | Speech | Table | Chart


def number(value: float | None, spec: str = ".4f") -> str:
    return "-" if value is None else format(value, spec)


def yes_no(value: bool) -> str:
    return "yes" if value else "no"
