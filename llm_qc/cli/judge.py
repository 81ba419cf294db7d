"""`check` and `ingest`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from llm_qc.cli.options import (
    Json,
    Model,
    Paths,
    PolicyFile,
    SettingsFile,
    StoreRoot,
    print_json,
    settings_from,
)

if TYPE_CHECKING:
    from llm_qc.review.report import Report

Every = Annotated[
    str | None,
    typer.Option(metavar="1m|5m|15m|1h|1d", help="Partition length. A new store gets 1h."),
]
Unproven = Annotated[
    bool, typer.Option("--accept-unproven", help="Let formats with no ids or checksums pass.")
]


def check(
    paths: Paths,
    as_json: Json = False,
    model: Model = None,
    policy: PolicyFile = None,
    settings: SettingsFile = None,
    accept_unproven: Unproven = False,
) -> None:
    """Judge files or folders as one capture. Stores nothing.

    Exits 0 if everything is accepted, 1 if something is not, and 2 if it could not judge.
    """
    from llm_qc.cli.terminal import progress
    from llm_qc.pipeline import api

    chosen = settings_from(
        settings, model=model, policy=policy, accept_unproven=accept_unproven or None
    )
    with progress() as tell:
        reports = api.check(paths, settings=chosen, progress=tell)
    conclude(reports, as_json=as_json, brief=len(reports) > 3)


def ingest(
    paths: Paths,
    store: StoreRoot,
    every: Every = None,
    as_json: Json = False,
    model: Model = None,
    policy: PolicyFile = None,
    settings: SettingsFile = None,
    accept_unproven: Unproven = False,
) -> None:
    """Partition files, judge each partition, and publish those that are accepted."""
    from llm_qc.cli.terminal import progress
    from llm_qc.pipeline import api

    chosen = settings_from(
        settings, model=model, policy=policy, accept_unproven=accept_unproven or None
    )
    with progress() as tell:
        reports = api.ingest(paths, store, every=every, settings=chosen, progress=tell)
    conclude(reports, as_json=as_json, brief=True)


def conclude(reports: "Sequence[Report]", *, as_json: bool, brief: bool) -> NoReturn:
    from llm_qc.cli.terminal import print_reports

    if as_json:
        print_json([report.model_dump(mode="json") for report in reports])
    else:
        print_reports(reports, brief=brief)
    raise typer.Exit(int(any(report.decision != "ACCEPT" for report in reports)))
