"""Options that several commands take, and how their values are read."""

import json
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from llm_qc.core.errors import InputError

if TYPE_CHECKING:
    from llm_qc.core.names import Partition
    from llm_qc.pipeline.settings import Settings
    from llm_qc.store.reader import Store

Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders or URLs.")]
StoreRoot = Annotated[
    str, typer.Option("--store", metavar="DIR", help="The store's folder or URL.")
]
PartitionWords = Annotated[
    list[str],
    typer.Argument(metavar="PARTITION", help="Its key, or [VENUE] SYMBOL and a time within it."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON array.")]
Model = Annotated[
    str | None,
    typer.Option(
        metavar="M", help="Such as anthropic:claude-sonnet-4-6, or auto. Unset means rules."
    ),
]
PolicyFile = Annotated[
    str | None, typer.Option("--policy", metavar="FILE", help="Your data-quality policy, in prose.")
]
SettingsFile = Annotated[
    str | None, typer.Option("--settings", metavar="FILE", help="Any other settings, in YAML.")
]


def settings_from(path: str | None, **changes: object) -> "Settings":
    from llm_qc.pipeline.settings import Settings

    return (Settings.load(path) if path else Settings()).changed(**changes)


def moment(text: str) -> datetime:
    """A date or a time as typed. One with no zone is in UTC, like everything that is printed."""
    try:
        parsed = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"{text!r} is not a time; write it as 2025-03-04T12:00.") from None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def partition_from(words: list[str], store: "Store") -> "Partition":
    from llm_qc.core.names import Instrument

    *names, time = words[0].split("|") if len(words) == 1 else words
    if len(names) == 1 and ":" in names[0]:
        names = list(Instrument.from_key(names[0]))
    if len(names) not in (1, 2):
        raise InputError(
            "Name a partition as binance-spot BTCUSDT 2025-03-04T12:00, or by its key."
        )
    known = store.instruments()
    found = [i for i in known if list(i[-len(names) :]) == names] or [
        i
        for i in known
        if [part.upper() for part in i[-len(names) :]] == [n.upper() for n in names]
    ]
    if len(found) != 1:
        held = ", ".join(map(str, (found or known)[:20])) or "nothing"
        raise InputError(
            f"{' '.join(names)} is not one instrument of this store, which has {held}."
        )
    return store.catalog.containing(found[0], moment(time))


def print_json(value: object) -> None:
    """In ASCII, so that no text in it can act on a terminal."""
    print(json.dumps(value, indent=2))
