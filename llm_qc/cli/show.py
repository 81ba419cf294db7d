"""`llm-qc show`: a stored verdict, and how it was reached."""

from itertools import zip_longest
from textwrap import indent
from typing import TYPE_CHECKING, Annotated, Any

import typer

from llm_qc.cli.options import PartitionWords, StoreRoot, partition_from, print_json
from llm_qc.core.errors import InputError, LlmQcError
from llm_qc.core.text import one_line, terminal

if TYPE_CHECKING:
    from llm_qc.llm import Call
    from llm_qc.store.status import Status, Verdict


def show(
    partition: PartitionWords,
    store: StoreRoot,
    calls: Annotated[
        bool, typer.Option("--calls", "--prompts", help="Add each prompt and reply.")
    ] = False,
    history: Annotated[bool, typer.Option("--history", help="Add every change of state.")] = False,
    revision: Annotated[
        int | None, typer.Option(metavar="N", help="As it stood at this step of the history.")
    ] = None,
    replay: Annotated[
        bool, typer.Option("--replay", help="Reach the verdict again, offline, and compare.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Print a partition's report and votes."""
    from llm_qc.store.reader import Store

    opened = Store(store)
    chosen = partition_from(partition, opened)
    statuses = opened.history(chosen)
    if not statuses:
        raise InputError(f"{chosen.key}: no data has been ingested for it.")
    if revision is not None and not 1 <= revision <= len(statuses):
        raise InputError(f"{chosen.key} has revisions 1 to {len(statuses)}.")
    status = statuses[(revision or 0) - 1]
    verdict = opened.verdict(chosen, status.revision)
    if replay:
        _replay(status, verdict)
    recorded = verdict.review.calls if verdict else []
    if calls and not verdict:
        recorded = opened.undecided_calls(chosen)

    if as_json:
        shown = _status_json(status)
        shown["report"] = verdict.report.model_dump(mode="json") if verdict else None
        if calls:
            shown["calls"] = [call.model_dump(mode="json") for call in recorded]
        if history:
            shown["history"] = list(map(_status_json, statuses))
        print_json(shown)
        return
    _print_verdict(status, verdict)
    if history:
        print("History", *(f"  {_status_line(past)}" for past in statuses), "", sep="\n")
    if calls:
        print("\n\n".join(map(_call_text, recorded)) or "No model call stands behind it.")
    if replay:
        print(f"Replayed offline from {len(recorded)} recorded calls: the same report.")


def _replay(status: "Status", verdict: "Verdict | None") -> None:
    from llm_qc.review.loop import replay

    if verdict is None:
        raise InputError(f"{status.partition.key} has no verdict to replay. {status.reason}")
    again = replay(verdict.audit, verdict.review).report
    if differing := [name for name, value in again if value != getattr(verdict.report, name)]:
        raise LlmQcError(
            f"{status.partition.key}: the replay differs in {', '.join(differing)}. "
            "Was it judged by another release?"
        )


def _print_verdict(status: "Status", verdict: "Verdict | None") -> None:
    from llm_qc.cli.terminal import print_report

    print(f"{status.partition.key}, revision {status.revision}")
    if status.override or not verdict:
        print(one_line(status.reason if status.override else f"{status.state}: {status.reason}"))
    if not verdict:
        return
    report = verdict.report
    print_report(report.model_copy(update={"rounds": []}))  # the votes go under their versions
    steps = zip_longest(report.versions, report.rounds)
    for number, (version, votes) in enumerate(steps, start=1):
        lines = [version.summary, *version.revision_notes]
        lines += [
            f"{v.judge} {'accepts' if v.accept else 'objects'}: {v.critique}" for v in votes or ()
        ]
        print(f"Version {number}, by {version.author}: {version.decision}")
        print(*(f"  {one_line(line)}" for line in lines), "", sep="\n")


def _status_line(status: "Status") -> str:
    from llm_qc.core.times import iso

    return (
        f"{status.revision:3}  {iso(status.at)}  {status.change:<10}  {status.state:<15}  "
        f"{one_line(status.reason)}"
    )


def _status_json(status: "Status") -> dict[str, Any]:
    from llm_qc.core.times import iso

    return {
        "partition": status.partition.key,
        "revision": status.revision,
        "at": iso(status.at),
        "change": status.change,
        "state": status.state,
        "accepted": status.accepted,
        "reason": status.reason,
        "digest": status.digest,
    }


def _call_text(call: "Call") -> str:
    from llm_qc.llm import Usage

    parts = {
        "System": call.system,
        "Prompt": call.prompt,
        "Reply": call.reply,
        "Not used": call.error,
    }
    blocks = (
        f"{title}\n{indent(terminal(text), '  | ', bool)}" for title, text in parts.items() if text
    )
    return "\n".join([one_line(f"== {call.role}, {call.model} ({Usage.of([call])})"), *blocks])
