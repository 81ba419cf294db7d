"""Blocks, drawn in a terminal."""

from collections.abc import Iterable

from rich import box
from rich import table as rich_table
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from llm_qc.core.text import one_line, terminal
from llm_qc.forecast.views.blocks import Block, Chart, Heading, Paragraph, Speech, Table

PIPED_WIDTH = 110


def print_blocks(blocks: Iterable[Block]) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    for block in blocks:
        console.print(_drawn(block))
        console.print()


def _drawn(block: Block) -> RenderableType:
    match block:
        case Heading(text):
            return Text(one_line(text), style="bold underline")
        case Paragraph(text) | Chart(text=text):
            return Text(terminal(text))
        case Speech(speaker, text, notes):
            body = Group(Text(terminal(text)), *(Text(f"- {one_line(n)}", "dim") for n in notes))
            return Group(Text(one_line(speaker), "bold"), Padding(body, (0, 0, 0, 2), expand=False))
        case Table(columns, rows):
            headers = (rich_table.Column(name, overflow="fold") for name in columns)
            table = rich_table.Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for row in rows:
                table.add_row(*(Text(one_line(cell)) for cell in row))
            return table
