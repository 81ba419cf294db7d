"""`llm-qc demo`: the whole product on generated data, in real Dagster runs, with no key."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    import dagster as dg

    from llm_qc.store.reader import Store

    Run = Callable[..., dg.ExecuteInProcessResult]

# The demo's failed checks are meant, and their tracebacks would bury its summary.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def demo(
    folder: Annotated[Path, typer.Argument(help="Where to keep the results.")] = Path(".demo"),
) -> None:
    """Judge generated captures in Dagster, backtest what passes, and replay a scripted forecast."""
    print("Generating three synthetic instruments. The first start also compiles the audits.")
    import dagster as dg

    from llm_qc.defs.demo import demo_definitions, set_up
    from llm_qc.store.reader import Store

    folder = folder.absolute()
    set_up(folder)
    defs = demo_definitions(folder)
    with dg.DagsterInstance.from_config(str(folder / "dagster")) as instance:

        def run(
            job: str, partition: str | None = None, only: str = ""
        ) -> dg.ExecuteInProcessResult:
            return defs.resolve_job_def(f"llm_qc_{job}").execute_in_process(
                run_config=QUIET,
                instance=instance,
                partition_key=partition,
                asset_selection=[dg.AssetKey(only)] if only else None,
                raise_on_error=job != "judge",
            )

        run("land")
        _gate(run, Store(folder / "store"))
        run("draw_coverage")
        _forecast(run)

    programs = Path(sys.executable).parent
    own, dagster = _typed(programs / "llm-qc"), _typed(programs / "dagster")
    home = shlex.quote(str(folder / "dagster"))  # Dagster insists on an absolute one.
    print(
        "\nNext\n"
        f"  {own} status --store {_typed(folder / 'store')}\n"
        f"  {own} forecast replay\n"
        "  make ui, or without the checkout:\n"
        f"    LLM_QC_DEMO={_typed(folder)} DAGSTER_HOME={home} {dagster} dev -m llm_qc.defs.demo"
    )


def _typed(path: Path) -> str:
    here = Path.cwd()
    return shlex.quote(str(path.relative_to(here) if path.is_relative_to(here) else path))


def _gate(run: "Run", store: "Store") -> None:
    from llm_qc.cli.terminal import print_report

    print("\nOne Dagster run for each five minutes, judged by the rules panel\n")
    print(f"  {'partition':<46}{'decision':<17}{'check':<8}backtest")
    partitions = sorted(store.pending())
    for partition in partitions:
        result = run("judge", partition.key)
        checks = result.get_asset_check_evaluations()
        if not checks or checks[0].passed != result.success:
            raise RuntimeError(_failure(result))
        outcome = "blocked"
        if result.success:
            figures = result.asset_materializations_for_node("backtest")[0].metadata
            outcome = f"P&L {figures['pnl'].value:+.2f} after {figures['fills'].value} fills"
        check = "passed" if checks[0].passed else "FAILED"
        print(f"  {partition.key:<46}{store.status(partition).state:<17}{check:<8}{outcome}")

    for partition in partitions:
        verdict = store.verdict(partition)
        if verdict and verdict.report.decision == "QUARANTINE":
            print("\nWhy one was quarantined\n")
            print_report(verdict.report)
            print("\nAround the check: a run of nothing but that partition's backtest\n")
            print(indent(_failure(run("judge", partition.key, only="backtest")), "  "))


def _failure(result: "dg.ExecuteInProcessResult") -> str:
    [event] = result.get_step_failure_events()
    failure = event.step_failure_data
    return str(
        failure.user_failure_data.description if failure.user_failure_data else failure.error
    )


def _forecast(run: "Run") -> None:
    from llm_qc.forecast import scripted_trace

    question = scripted_trace().brief.question
    result = run("forecast", question.id)
    headline = result.asset_materializations_for_node("forecast")[0].metadata["headline"]
    print(f"\nA forecast, replayed from a script\n\n  {question.text}\n  {headline.value}")
