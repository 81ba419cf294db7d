"""The `llm-qc` command. Modules here import the heavy layers only inside their commands."""

import atexit
import gc
import sys
from collections.abc import Callable

import typer

from llm_qc.cli import demo, evaluate, export, forecast, judge, operate, repair, show, stored
from llm_qc.core import text
from llm_qc.core.errors import LlmQcError

app = typer.Typer(
    help="Keep broken order-book data out of backtests.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: list[Callable[..., None]] = [
    *(judge.check, judge.ingest, stored.status, stored.override, stored.withdraw),
    *(show.show, repair.repair, export.export, evaluate.evaluate),
    *(operate.resume, operate.stale, demo.demo),
]
for command in COMMANDS:
    app.command()(command)
app.add_typer(forecast.app, name="forecast")


def main() -> None:
    # Scanning numba's objects for cycles, while importing and at exit, costs a fifth of a check.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Symbols and log lines may hold any character, and a pipe may take only ASCII.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except (LlmQcError, OSError) as error:
        print(f"llm-qc: {text.terminal(str(error))}", file=sys.stderr)
        sys.exit(2)
