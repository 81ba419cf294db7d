"""A forecast's blocks, drawn as markdown for the UI."""

from collections.abc import Iterable
from io import BytesIO

import dagster as dg

from llm_qc.core.text import markdown
from llm_qc.defs.markdown import bullets, image, table
from llm_qc.forecast.views.blocks import Block, Chart, Heading, Paragraph, Speech, Table

MOST_ROWS = 200


def page(blocks: Iterable[Block]) -> dg.MetadataValue[str | None]:
    return dg.MetadataValue.md("\n\n".join(map(_drawn, blocks)))


def _drawn(block: Block) -> str:
    match block:
        case Heading(text):
            return f"### {markdown(text)}"
        case Paragraph(text):
            return "  \n".join(_lines(text))
        case Speech(speaker, text, notes):
            return "\n\n".join(
                [f"**{markdown(speaker)}**", *_lines(text), bullets(notes) if notes else ""]
            )
        case Table(columns, rows):
            return table(columns, rows, most=MOST_ROWS)
        case Chart(title, figure):
            png = BytesIO()
            figure().savefig(png, format="png")
            return image(png.getvalue(), markdown(title))


def _lines(text: str) -> list[str]:
    return [markdown(line) for line in text.splitlines() if line.strip()]
