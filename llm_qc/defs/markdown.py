"""Markdown for Dagster's metadata, which has no type for pictures."""

from base64 import b64encode
from io import BytesIO
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def image(figure: "Figure", alt: str) -> str:
    """The figure as an inline PNG. `alt` is markdown already: escape untrusted text first."""
    png = BytesIO()
    figure.savefig(png, format="png")
    return f"![{alt}](data:image/png;base64,{b64encode(png.getvalue()).decode()})"
