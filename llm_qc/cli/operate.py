"""Commands for a gate that runs in Dagster."""

from typing import Annotated

import typer

from llm_qc.cli.options import Json, StoreRoot, print_json
from llm_qc.core.text import one_line


def resume(
    store: StoreRoot,
    instrument: Annotated[
        str | None, typer.Argument(help="Such as binance-spot:BTCUSDT. Leave it out to list.")
    ] = None,
) -> None:
    """Schedule a halted instrument again, or list the halted ones."""
    from llm_qc.core.names import Instrument
    from llm_qc.core.times import iso
    from llm_qc.defs.halts import Halts
    from llm_qc.store.reader import Store

    halts = Halts(Store(store))
    if instrument:
        halts.resume(Instrument.from_key(instrument))
        print(f"{one_line(instrument)} is resumed.")
        return
    lines = [
        f"{halt.instrument}: halted at {iso(halt.at)}, after {', '.join(halt.failures)}"
        for halt in halts.all()
    ]
    print("\n".join(lines) or "No instrument is halted.")


def stale(
    store: StoreRoot,
    everything: Annotated[
        bool, typer.Option("--all", help="Also list runs that a later run has followed.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List backtests built on verdicts that no longer stand. Exits 1 if there are any."""
    from llm_qc.backtest.ledger import stale_reads
    from llm_qc.core.times import iso
    from llm_qc.store.reader import Store

    found = [entry for entry in stale_reads(Store(store)) if everything or not entry.read_again]
    if as_json:
        print_json(
            [
                read.model_dump(mode="json", exclude={"digests"})
                | {"partitions": reasons, "read_again": read_again}
                for read, reasons, read_again in found
            ]
        )
    elif not found:
        print("No backtest rests on a void verdict.")
    else:
        for read, reasons, _ in found:
            print(one_line(f"{read.consumer} (run {read.run}, {iso(read.at)})"))
            for key, reason in reasons.items():
                print(f"  {key}: {one_line(reason)}")
    raise typer.Exit(1 if found else 0)
