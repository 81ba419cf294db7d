"""`repair`."""

import sys
from typing import Annotated

import typer

from llm_qc.cli.judge import conclude
from llm_qc.cli.options import Json, Model, Paths, PolicyFile, SettingsFile, settings_from
from llm_qc.core.text import one_line

MOST_ACTIONS = 40

Donors = Annotated[
    list[str] | None,
    typer.Option(
        "--with",
        metavar="DONOR",
        help="A second capture, the next file or a trade archive. Repeat it for each one.",
    ),
]
Store = Annotated[
    str | None, typer.Option(metavar="DIR", help="Put the result in this store, in place of PATH.")
]
Out = Annotated[
    str | None,
    typer.Option(
        metavar="DIR", help="Where to write it. Default: repaired/, in the store or here."
    ),
]


def repair(
    paths: Paths,
    donors: Donors = None,
    store: Store = None,
    out: Out = None,
    as_json: Json = False,
    model: Model = None,
    policy: PolicyFile = None,
    settings: SettingsFile = None,
) -> None:
    """Put messages in order, fill gaps from other files, and judge the result.

    Raw files are never changed. Exits as `check` does.
    """
    from llm_qc.repair import repair

    chosen = settings_from(settings, model=model, policy=policy)
    result = repair(paths, donors=donors or (), store=store, out=out, settings=chosen)
    lines = result.actions[:MOST_ACTIONS] or ["Nothing here could be mended."]
    if (more := len(result.actions) - MOST_ACTIONS) > 0:
        lines.append(f"And {more:,} more, listed in the files' metadata.")
    for line in [*lines, *(f"Wrote {url}" for url in result.files)]:
        print(one_line(line), file=sys.stderr if as_json else sys.stdout)
    conclude(result.reports, as_json=as_json, brief=True)
