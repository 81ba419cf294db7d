"""The debate's chart and the reliability plot."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from llm_qc.forecast.debate import Round
from llm_qc.forecast.scoring import Score
from llm_qc.forecast.views.blocks import Chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BULL, BEAR, NEUTRAL = "#0072b2", "#d55e00", "#444444"
TEXT_WIDTH = 60
PANELS_PER_ROW = 3
TICKS = (0, 0.5, 1)


def debate_chart(rounds: Sequence[Round], aggregate: float) -> Chart:
    figure = partial(_debate_figure, rounds, aggregate)
    return Chart("Bull and bear by round", figure, _debate_text(rounds, aggregate))


def reliability_chart(scores: Sequence[Score]) -> Chart:
    return Chart("Reliability", partial(_reliability_figure, scores))


def _figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), dpi=100)


def _debate_figure(rounds: Sequence[Round], aggregate: float) -> "Figure":
    figure = _figure(7, 3.6)
    axes = figure.subplots()
    figure.subplots_adjust(left=0.09, right=0.73, top=0.95, bottom=0.14)
    numbers = range(1, len(rounds) + 1)
    bull, bear = [r.bull.p_yes for r in rounds], [r.bear.p_yes for r in rounds]
    if len(rounds) > 1:
        axes.fill_between(numbers, bear, bull, color=NEUTRAL, alpha=0.12, label="gap")
    else:
        axes.fill_between([0.9, 1.1], bear[0], bull[0], color=NEUTRAL, alpha=0.12, label="gap")
    axes.plot(numbers, bull, "^-", color=BULL, label="bull")
    axes.plot(numbers, [r.midpoint for r in rounds], "o--", color=NEUTRAL, label="midpoint")
    axes.plot(numbers, bear, "v-", color=BEAR, label="bear")
    axes.axhline(aggregate, color="black", linestyle=":", label=f"aggregate {aggregate:.4f}")
    axes.set(xlabel="round", ylabel="probability of YES", xticks=numbers)
    axes.set(xlim=(0.75, len(rounds) + 0.25), ylim=(0, 1))
    figure.legend(loc="center right", frameon=False)
    return figure


def _debate_text(rounds: Sequence[Round], aggregate: float) -> str:
    def column(p: float) -> int:
        return round(p * TEXT_WIDTH)

    lines = [f"{'0':>10}{'0.5':^{TEXT_WIDTH - 1}}1"]
    for number, turn in enumerate(rounds, 1):
        cells = [" "] * (TEXT_WIDTH + 1)
        low, high = sorted([column(turn.bear.p_yes), column(turn.bull.p_yes)])
        cells[low:high] = "░" * (high - low)
        marks = zip(
            (aggregate, turn.midpoint, turn.bear.p_yes, turn.bull.p_yes), "┊●▼▲", strict=True
        )
        for p, mark in marks:
            cells[column(p)] = mark
        lines.append(f"round {number:<2}│{''.join(cells)}│")
    return "\n".join([*lines, f"{'':9}▲ bull  ▼ bear  ● midpoint  ░ gap  ┊ aggregate"])


def _reliability_figure(scores: Sequence[Score]) -> "Figure":
    """A panel for each score. A point's area follows the number of questions in its bin."""
    columns = min(len(scores), PANELS_PER_ROW)
    rows = -(-len(scores) // columns)
    width, height = 2.5 * columns + 0.4, 2.5 * rows + 0.3
    figure = _figure(width, height)
    # Fixed margins: fitting a layout would double the drawing time.
    figure.subplots_adjust(0.65 / width, 0.6 / height, 0.98, 1 - 0.55 / height, 0.2, 0.5)
    for index, score in enumerate(scores, 1):
        axes = figure.add_subplot(rows, columns, index)
        forecast = [bin.forecast for bin in score.reliability]
        observed = [bin.observed for bin in score.reliability]
        axes.plot([0, 1], [0, 1], color=NEUTRAL, linestyle=":", linewidth=1)
        axes.plot(forecast, observed, color=BULL, linewidth=1)
        sizes = [10 + 200 * bin.n / score.n for bin in score.reliability]
        axes.scatter(forecast, observed, s=sizes, color=BULL)
        title = f"{score.method}\n{score.group_label}\nn {score.n}, ECE {score.ece:.3f}"
        # User text in a title could hold glyphs that the font lacks, or a formula.
        axes.set_title(title.encode("ascii", "replace").decode(), fontsize=8, parse_math=False)
        axes.set(xlim=(-0.05, 1.05), ylim=(-0.05, 1.05), xticks=TICKS, yticks=TICKS)
        axes.tick_params(labelsize=8)
    figure.supxlabel("forecast probability", y=0.1 / height, fontsize=9)
    figure.supylabel("share that resolved YES", fontsize=9)
    return figure
