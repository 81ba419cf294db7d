"""Scores, and whether each stage earned its place."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from llm_qc.forecast.scoring import FORECASTER, Score
from llm_qc.forecast.views.blocks import Block, Chart, Heading, Paragraph, Table, number
from llm_qc.forecast.views.charts import reliability_chart

MAX_PANELS = 48


def tables(scores: Sequence[Score], left_out: Mapping[str, str]) -> list[Block]:
    blocks: list[Block] = []
    for label, members in groupby(scores, key=lambda score: score.group_label):
        blocks += [Heading(f"Scores, {label}" if label else "Scores"), *_group(list(members))]
    if left_out:
        blocks += [Heading("Not scored"), Table(["question", "why"], list(left_out.items()))]
    return blocks


def reliability(scores: Sequence[Score]) -> Chart:
    return reliability_chart(
        [s for s in scores if not s.method.startswith(FORECASTER)][:MAX_PANELS]
    )


def _group(scores: Sequence[Score]) -> list[Block]:
    columns = ["method", "n", "Brier", "log loss", "ECE", "sharpness"]
    rows = [
        [s.method, str(s.n), *map(number, (s.brier, s.log_loss, s.ece, s.sharpness))]
        for s in scores
    ]
    if any(score.tokens is not None for score in scores):
        columns.append("tokens")
        for row, score in zip(rows, scores, strict=True):
            row.append(number(score.tokens, ",.0f"))
    comparisons = [
        [
            score.method,
            c.against,
            f"{c.difference:+.4f}",
            "-" if c.low is None else f"{c.low:+.4f} to {c.high:+.4f}",
            c.finding,
        ]
        for score in scores
        for c in score.comparisons
    ]
    return [
        Table(columns, rows),
        Paragraph("Change in Brier score on the questions that both answered; lower is better:"),
        Table(["method", "against", "change", "95% interval", "finding"], comparisons),
    ]
