"""The charts put things where their axes say, whatever the values."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageColor

from llm_qc.defs.chart import FINE, Chart

START = 1_741_089_600


def pixels_of(colour, png):
    """Their columns and rows."""
    rows, columns = np.nonzero((np.array(Image.open(BytesIO(png))) == colour).all(axis=2))
    return columns, rows


def test_a_window_of_a_millisecond_shows_where_it_happened():
    chart = Chart(START, START + 3600, heights=[100])
    chart.panels[0].shade([(START + 900, START + 900.001)], "red")
    columns, _ = pixels_of(ImageColor.getrgb("red"), chart.png({}))
    left, right = np.array(chart.edges) / FINE
    assert set(columns) == {round(left + (right - left) / 4)}


def test_a_line_rises_with_its_values_and_breaks_where_they_are_unknown():
    chart = Chart(START, START + 4, heights=[100])
    values = np.array([1, 1, np.nan, 2, 2])
    chart.panels[0].scale(values, ticks=4)
    chart.panels[0].line(START + np.arange(5), values, "red", width=3)
    columns, rows = pixels_of(ImageColor.getrgb("red"), chart.png({}))
    [unknown] = np.array(chart.x([START + 2])) / FINE
    assert np.abs(columns - unknown).min() > 100
    assert rows[columns > unknown].max() < rows[columns < unknown].min()


@pytest.mark.parametrize("values", [[], [np.nan], [np.nan, np.nan, 1, np.nan]])
def test_values_with_no_known_neighbour_draw_no_line(values):
    chart = Chart(START, START + 4, heights=[100])
    chart.panels[0].line(START + np.arange(len(values)), np.array(values), "red", width=3)
    columns, _ = pixels_of(ImageColor.getrgb("red"), chart.png({}))
    assert not len(columns)


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([61799.45, 61800.85], ["61799.5", "61800.0", "61800.5"]),
        ([0.00000812, 0.00000816], ["0.00000812", "0.00000814", "0.00000816"]),
        ([-3.0, 0.0], ["-3", "-2", "-1", "0"]),
        ([0.0], ["0.0"]),
        ([np.nan], []),
    ],
)
def test_values_of_any_size_get_round_labels(values, labels, monkeypatch):
    chart, written = Chart(START, START, heights=[100]), []
    monkeypatch.setattr(chart, "text", lambda x, y, text, anchor: written.append(text))
    chart.panels[0].scale(np.array(values), ticks=3)
    assert written == labels
