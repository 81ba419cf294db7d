"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from llm_qc.cli.options import StoreRoot, moment
from llm_qc.core.errors import NotAccepted
from llm_qc.core.names import Instrument
from llm_qc.core.text import one_line, terminal


def export(
    instrument: Annotated[str, typer.Argument(help="Such as binance-spot:BTCUSDT.")],
    store: StoreRoot,
    start: Annotated[str, typer.Option(metavar="TIME", help="Such as 2025-03-04T12:00, in UTC.")],
    end: Annotated[str, typer.Option(metavar="TIME", help="Not included.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The npz file to write.")],
    base_latency_ms: Annotated[
        float, typer.Option(min=0, max=60_000, help="Added to every receive time.")
    ] = 0,
) -> None:
    """Write accepted data as hftbacktest's npz, with its initial snapshot beside it.

    Exits 1, writing nothing, unless the whole range is accepted.
    """
    from llm_qc.backtest.export import to_hftbacktest
    from llm_qc.store.reader import Store

    try:
        data = Store(store).read(*Instrument.from_key(instrument), moment(start), moment(end))
    except NotAccepted as refusal:
        typer.echo(f"llm-qc: {terminal(str(refusal))}", err=True)
        raise typer.Exit(1) from None
    written = to_hftbacktest(data, out, base_latency_ns=round(base_latency_ms * 1e6))
    lines = [
        f"Wrote {written.events} ({written.rows:,} rows) and {written.snapshot}.",
        f"Receive times were moved {written.shift_ns / 1e6:,.3f} ms later.",
        *(
            f"{s.partition.key} is accepted only by an override."
            for s in data.partitions
            if s.override
        ),
    ]
    print("\n".join(map(one_line, lines)))
