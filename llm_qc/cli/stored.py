"""`status`, `override` and `withdraw`: looking at a store, and correcting it by hand."""

import getpass
from datetime import timedelta
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from llm_qc.cli.options import (
    Json,
    PartitionWords,
    Paths,
    SettingsFile,
    StoreRoot,
    moment,
    partition_from,
    print_json,
    settings_from,
)
from llm_qc.core.errors import InputError
from llm_qc.core.text import one_line

if TYPE_CHECKING:
    from llm_qc.store.status import Status

CELLS = {"ACCEPT": "#", "QUARANTINE": "Q", "REPAIR_REQUIRED": "R", "PENDING": "?", "VOID": "v"}
COLOURS = {"#": "green", "+": "cyan", "Q": "red", "-": "red", "R": "yellow"}
LEGEND = (
    "# accepted  Q quarantined  R repair required  ? pending  v void  . no data  "
    "+ accepted by override  - revoked"
)
WIDTH = 60
MOST_REASONS = 50


def status(
    store: StoreRoot,
    day: Annotated[str | None, typer.Option(metavar="DATE", help="One UTC day.")] = None,
    start: Annotated[str | None, typer.Option(metavar="TIME", help="From when.")] = None,
    end: Annotated[str | None, typer.Option(metavar="TIME", help="Up to when.")] = None,
    symbol: Annotated[str | None, typer.Option(help="Only this symbol.")] = None,
    as_json: Json = False,
) -> None:
    """Show instruments by time, and why each partition that is withheld is so.

    With no range it shows the last 24 hours that the store holds.
    """
    from llm_qc.core.times import iso
    from llm_qc.store.reader import Store

    opened, one_day = Store(store), timedelta(days=1)
    if day:
        first, last = moment(day), moment(day) + one_day
    elif start and end:
        first, last = moment(start), moment(end)
    elif span := opened.span():
        last = moment(end) if end else span.end
        first = moment(start) if start else max(span.start, last - one_day)
    else:
        return print_json([]) if as_json else print("The store holds no partitions.")
    instruments = [
        i for i in opened.instruments() if (symbol or i.symbol).upper() == i.symbol.upper()
    ]
    rows = [opened.statuses(first, last, instrument) for instrument in instruments]
    rows = [row for row in rows if any(cell.state != "NO_DATA" for cell in row)]
    if as_json:
        return print_json(
            [_as_json(s, opened.length) for r in rows for s in r if s.state != "NO_DATA"]
        )
    print(f"{iso(first)} to {iso(last)}, {opened.every} a cell\n")
    _print_grid(rows)
    return _print_reasons(rows)


def _cell(status: "Status") -> str:
    if status.override:
        return "+" if status.override.accept else "-"
    return CELLS.get(status.state, ".")


def _print_grid(rows: "list[list[Status]]") -> None:
    from rich.text import Text

    from llm_qc.cli.terminal import console

    names = [one_line(str(row[0].partition.instrument)) for row in rows]
    width, grid = max(map(len, names), default=0), Text()
    for name, row in zip(names, rows, strict=True):
        for n in range(0, len(row), WIDTH):
            grid.append(f"{'' if n else name:<{width}}  {row[n].partition.start:%m-%d %H:%M}  ")
            for cell, run in groupby(map(_cell, row[n : n + WIDTH])):
                grid.append("".join(run), COLOURS.get(cell))
            grid.append("\n")
    grid.append(f"\n{LEGEND}" if rows else "No data in this range.")
    console().print(grid, soft_wrap=True)


def _print_reasons(rows: "list[list[Status]]") -> None:
    lines = []
    for row in rows:
        for (cell, reason), run in groupby(row, lambda status: (_cell(status), status.reason)):
            if cell not in "#.":
                first, *rest = run
                more = f" and the next {len(rest)}" * bool(rest)
                lines.append(f"{first.partition.key}{more}  {first.state}  {one_line(reason)}")
    if lines:
        print("", *lines[:MOST_REASONS], sep="\n")
    if len(lines) > MOST_REASONS:
        print(f"and {len(lines) - MOST_REASONS:,} more; see --json")


def _as_json(status: "Status", length: timedelta) -> dict[str, object]:
    from llm_qc.core.times import iso

    (instrument, start), override = status.partition, status.override
    return {
        "partition": status.partition.key,
        "venue": instrument.venue,
        "symbol": instrument.symbol,
        "interval": {"start": iso(start), "end": iso(start + length)},
        "state": status.state,
        "accepted": status.accepted,
        "reason": status.reason,
        "digest": status.digest,
        "override": override and {**vars(override), "at": iso(override.at)},
    }


def override(
    partition: PartitionWords,
    store: StoreRoot,
    accept: Annotated[bool, typer.Option("--accept/--revoke", help="Serve it, or withhold it.")],
    reason: Annotated[str, typer.Option(help="Kept in the history, and shown to readers.")],
    by: Annotated[str | None, typer.Option(help="Who decides. By default, your login.")] = None,
    settings: SettingsFile = None,
) -> None:
    """Set a partition's verdict aside. The override lapses when the data changes."""
    from llm_qc.pipeline.gate import Gate
    from llm_qc.store.reader import Store

    chosen = partition_from(partition, Store(store))
    gate = Gate(store, settings=settings_from(settings))
    gate.override(chosen, accept=accept, reason=reason, by=by or getpass.getuser())
    print(one_line(f"{chosen.key}: {gate.store.status(chosen).reason}"))


def withdraw(paths: Paths, store: StoreRoot, settings: SettingsFile = None) -> None:
    """Take back what files contributed, and judge the rest again. The files are not touched."""
    from llm_qc.cli.judge import conclude
    from llm_qc.pipeline.api import judge_all
    from llm_qc.pipeline.gate import Gate
    from llm_qc.store.reader import Store

    gate = Gate(store, every=Store(store).every, settings=settings_from(settings))
    files = [file for path in paths for file in gate.landed_at(path)]
    if not files:
        raise InputError(f"{', '.join(paths)}: nothing there was ingested into this store.")
    gate.land([], supersedes=files)
    conclude(judge_all(gate, []), as_json=False, brief=True)
