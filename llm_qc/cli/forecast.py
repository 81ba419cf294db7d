"""`llm-qc forecast`: run, replay, show, compare and score forecasts."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from llm_qc.cli.options import Json, SettingsFile, print_json
from llm_qc.core.errors import InputError, LlmQcError, NotAccepted

if TYPE_CHECKING:
    from llm_qc.forecast import ForecastSettings, Trace
    from llm_qc.store.reader import Store

app = typer.Typer(
    help="Forecast yes-or-no questions with a panel of models, and score forecasts.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

GIVE_UP_AFTER = 3
"""Failed questions in a row: by then the cause is a model or a key, not a question."""

TraceFile = Annotated[str, typer.Argument(help="A trace saved by `forecast run`.")]
OptionalStore = Annotated[str | None, typer.Option(help="The gate's store, for market questions.")]


@app.command()
def run(
    questions: Annotated[str, typer.Argument(help="A YAML, JSON or CSV file of questions.")],
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="Only this one. Repeatable.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="Such as anthropic:claude-sonnet-4-6.")] = None,
    recipe: Annotated[str | None, typer.Option(help="mean (the default) or extremized.")] = None,
    settings: SettingsFile = None,
    store: OptionalStore = None,
    out: Annotated[str, typer.Option(help="The folder for traces.")] = "forecast-traces",
    as_json: Json = False,
) -> None:
    """Forecast each question and save its trace."""
    from llm_qc.forecast import Forecaster, read_questions
    from llm_qc.forecast.trace import TraceFolder

    by_id = {question.id: question for question in read_questions(questions)}
    if unknown := [id for id in ids or () if id not in by_id]:
        raise InputError(f"{questions}: no question has the id {unknown[0]!r}.")
    options = {name: value for name, value in {"model": model, "recipe": recipe}.items() if value}
    forecaster = Forecaster(_settings(settings).changed(options, "Option"), _store(store))
    folder = TraceFolder(out)
    folder.create()

    traces, status, failures = [], 0, 0
    for id in dict.fromkeys(ids or by_id):
        try:
            trace = forecaster.run(by_id[id])
        except LlmQcError as error:
            _note(f"llm-qc: question {id}: {error}")
            status = max(status, 1 if isinstance(error, NotAccepted) else 2)
            failures += not isinstance(error, NotAccepted)
            if failures == GIVE_UP_AFTER:
                _note(f"llm-qc: stopping, as {failures} questions in a row failed.")
                break
        else:
            failures = 0
            traces.append(trace)
            _note(f"Saved {folder.save(trace)}")
            if not as_json:
                _show([trace], as_json=False)
    if as_json:
        _show(traces, as_json=True)
    raise typer.Exit(status)


@app.command()
def replay(
    trace: Annotated[
        str | None, typer.Argument(help="A saved trace. Without one, the scripted example.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run a forecast again from its trace, offline, and check that it comes out the same."""
    from llm_qc import forecast

    recorded = forecast.read_trace(trace) if trace else forecast.scripted_trace()
    _show([forecast.replay(recorded)], as_json)
    _note("Replayed offline. Every prompt and result matches the trace.")


@app.command()
def show(trace: TraceFile, as_json: Json = False) -> None:
    """Print a trace as it was recorded, without running anything."""
    from llm_qc.forecast import read_trace

    _show([read_trace(trace)], as_json)


@app.command()
def compare(first: TraceFile, second: TraceFile) -> None:
    """Print two traces side by side."""
    from llm_qc.forecast import read_trace
    from llm_qc.forecast.views.comparison import side_by_side
    from llm_qc.forecast.views.terminal import print_blocks

    print_blocks(side_by_side(read_trace(first), read_trace(second)))


@app.command()
def score(
    paths: Annotated[
        list[str],
        typer.Argument(
            help="One table of question_id, forecaster, p_yes, outcome; or traces, or their folder."
        ),
    ],
    by: Annotated[
        list[str] | None, typer.Option(help="A column, or a setting, to group by. Repeatable.")
    ] = None,
    questions: Annotated[str | None, typer.Option(help="Questions with later outcomes.")] = None,
    store: OptionalStore = None,
    settings: SettingsFile = None,
    plot: Annotated[Path | None, typer.Option(help="Save a reliability plot as this PNG.")] = None,
    as_json: Json = False,
) -> None:
    """Score forecasts against outcomes, with paired bootstrap intervals."""
    from llm_qc import forecast
    from llm_qc.forecast.trace import find_traces
    from llm_qc.forecast.views.scores import reliability, tables
    from llm_qc.forecast.views.terminal import print_blocks

    if plot and plot.suffix.lower() != ".png":
        raise InputError(f"{plot}: --plot needs a name that ends in .png.")
    chosen = _settings(settings)
    left_out: dict[str, str] = {}
    if files := find_traces(paths):
        scores, left_out = forecast.score_traces(
            map(forecast.read_trace, files),
            questions=forecast.read_questions(questions) if questions else (),
            store=_store(store),
            by=by or (),
            bins=chosen.bins,
        )
        if not scores:
            id, why = next(iter(left_out.items()))
            raise InputError(f"No trace can be scored. Question {id!r}: {why}.")
    elif len(paths) > 1 or questions or store:
        raise InputError("Give one table, or traces. --questions and --store go with traces.")
    else:
        scores = forecast.score_table(paths[0], by or (), chosen)
    if plot:
        reliability(scores).figure().savefig(plot)
    if as_json:
        print_json([row.flat() for row in scores])
        for id, why in left_out.items():
            _note(f"Question {id} is not scored: {why}.")
    else:
        print_blocks(tables(scores, left_out))


def _settings(path: str | None) -> "ForecastSettings":
    from llm_qc.forecast import ForecastSettings

    return ForecastSettings.load(path) if path else ForecastSettings()


def _store(root: str | None) -> "Store | None":
    import llm_qc

    return llm_qc.Store(root) if root else None


def _show(traces: Iterable["Trace"], as_json: bool) -> None:
    from llm_qc.forecast.views.stages import whole
    from llm_qc.forecast.views.terminal import print_blocks

    if as_json:
        print_json([trace.summary() for trace in traces])
    else:
        print_blocks(block for trace in traces for block in whole(trace))


def _note(text: str) -> None:
    from llm_qc.core.text import terminal

    print(terminal(text), file=sys.stderr)
