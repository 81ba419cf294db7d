"""`llm-qc evaluate`: qualify a model before trusting it."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from llm_qc.cli.options import Model, SettingsFile, print_json, settings_from

if TYPE_CHECKING:
    from llm_qc.evaluate.run import Evaluation


def evaluate(
    model: Model = None,
    settings: SettingsFile = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score a panel on generated cases: false accepts, false quarantines and cost."""
    from llm_qc.evaluate.cases import CASES
    from llm_qc.evaluate.run import Trial

    trial = Trial(settings_from(settings, model=model))
    for number, outcome in enumerate(trial.run(CASES), start=1):
        line = f"{number:2}/{len(CASES)}  {outcome.group:8}  {outcome.case:26}  {outcome.mark}"
        print(line.replace("_", " "), file=sys.stderr)
    evaluation = trial.evaluation()
    if as_json:
        print_json(evaluation.model_dump(mode="json"))
    else:
        print(_table(evaluation))


def _table(evaluation: "Evaluation") -> str:
    rows = {
        group: {"cases": sum(marks.values()), **marks} for group, marks in evaluation.marks.items()
    }
    columns = list(rows["healthy"])
    lines = [
        f"Panel: {evaluation.panel}",
        "",
        " " * 8 + "".join(f"  {c}" for c in columns).replace("_", " "),
    ]
    for group, row in rows.items():
        lines.append(f"{group:8}" + "".join(f"  {n:{len(c)}}" for c, n in row.items()))
    lines += ["", f"Cost: {evaluation.usage}"]
    if evaluation.unreviewed:
        lines.append(f"Provable faults on which the models failed: {evaluation.unreviewed}.")
    return "\n".join(lines)
