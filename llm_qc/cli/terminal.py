"""Reports and progress for a person at a terminal."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.table import Table
from rich.text import Text

from llm_qc.audit.findings import Decision
from llm_qc.capture.files import RawFile
from llm_qc.core.text import one_line
from llm_qc.review.report import Report
from llm_qc.review.wording import range_text

STYLES = {"ACCEPT": "bold green", "REPAIR_REQUIRED": "bold yellow", "QUARANTINE": "bold red"}
MOST_ITEMS = 10
QUIET_SECONDS = 2


def console() -> Console:
    return Console(highlight=False, markup=False, emoji=False, soft_wrap=not sys.stdout.isatty())


def headline(report: Report) -> Text:
    return Text.assemble(
        (f"{report.decision:<15}", STYLES[report.decision]),
        " ",
        (one_line(f"{report.venue} {report.symbol}"), "bold"),
        f"  {report.interval}",
        ("  unproven" * report.unproven, "yellow"),
    )


def print_report(report: Report) -> None:
    counts = report.counts
    dissent = any(not vote.accept for votes in report.rounds for vote in votes)
    votes = [
        f"round {n}, {vote.judge} {'accepts' if vote.accept else 'objects'}: {vote.critique}"
        for n, votes in enumerate(report.rounds, start=1)
        for vote in votes
    ]
    path = " -> ".join(report.decision_path)
    sections = {
        "Summary": [report.summary],
        "Faults": [
            f"{v.invariant} ({v.source}{f', line {v.line}' if v.line else ''}): {v.evidence}"
            for v in report.violated_invariants
        ],
        "Affected": [f"{range_text(one)}: {one.reason}" for one in report.affected_ranges],
        "What to do": report.recommended_actions,
        "Read": [
            f"{counts.depth_events:,} depth events, {counts.level_changes:,} level changes, "
            f"{counts.trades:,} trades, {counts.tickers:,} tickers"
        ],
        "Verified": [str(window) for window in report.verified_windows],
        "Evidence": report.supporting_evidence,
        "Limits": report.evidence_limitations,
        "Review": [f"{report.panel}: {path}" + f" ({report.usage})" * bool(report.usage.calls)]
        + votes * dissent,
    }
    out = console()
    out.print(headline(report))
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for title, items in sections.items():
        more = [f"and {len(items) - MOST_ITEMS:,} more; see --json"] * (len(items) > MOST_ITEMS)
        for n, item in enumerate([*items[:MOST_ITEMS], *more]):
            label = f"  {'' if n else title:<10}"
            if out.is_terminal:
                grid.add_row(label, Text(one_line(item)))
            else:  # Unwrapped, so that a line can be searched for.
                out.print(f"{label}  {one_line(item)}")
    out.print(grid if out.is_terminal else "", end="\n")
    out.print(end="\n" * out.is_terminal)


def print_reports(reports: Sequence[Report], *, brief: bool) -> None:
    """`brief` gives an accepted one a single line."""
    for report in reports:
        if brief and report.decision is Decision.ACCEPT:
            console().print(headline(report))
        else:
            print_report(report)
    if len(reports) != 1:
        accepted = sum(report.decision is Decision.ACCEPT for report in reports)
        console().print(f"{accepted} of {len(reports)} accepted.")


@contextmanager
def progress() -> Iterator[Callable[[RawFile, int], None]]:
    """Says on standard error how far a long read has come, and nothing about a short one."""
    live, due, shown = sys.stderr.isatty(), time.monotonic() + QUIET_SECONDS, False

    def tell(file: RawFile, lines: int) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            due, shown = time.monotonic() + (0.2 if live else 10), True
            text = f"Reading {one_line(file.name)}: {lines:,} lines"
            print(
                f"\r\x1b[K{text}" if live else text,
                end="" if live else "\n",
                file=sys.stderr,
                flush=True,
            )

    try:
        yield tell
    finally:
        if live and shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
