"""Markdown for Dagster's metadata, which has no type for pictures."""

from base64 import b64encode
from collections.abc import Iterable, Sequence

from llm_qc.core.text import markdown


def image(png: bytes, alt: str) -> str:
    """`alt` is markdown already: escape untrusted text first."""
    return f"![{alt}](data:image/png;base64,{b64encode(png).decode()})"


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
