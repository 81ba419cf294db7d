"""Markdown for Dagster's metadata, which has no type for pictures."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import TYPE_CHECKING

from llm_qc.core.text import markdown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def image(figure: "Figure", alt: str) -> str:
    """The figure as an inline PNG. `alt` is markdown already: escape untrusted text first."""
    png = BytesIO()
    figure.savefig(png, format="png")
    return f"![{alt}](data:image/png;base64,{b64encode(png.getvalue()).decode()})"


def table(header: Sequence[str], rows: Iterable[Sequence[object]], most: int = 50) -> str:
    """Cells are shown as plain text, whatever they hold."""
    lines = [" | ".join(markdown(str(cell)) for cell in row) for row in rows]
    if not lines:
        return "None"
    shown = [" | ".join(header), " | ".join("---" for _ in header), *lines[:most]]
    rest = f"\n\n…and {len(lines) - most:,} more." if len(lines) > most else ""
    return "\n".join(f"| {line} |" for line in shown) + rest


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {markdown(item)}" for item in items) or "None"
