"""A batch as Arrow IPC bytes, and back."""

import numpy as np
import pyarrow as pa

from llm_qc.capture.arrow import to_arrow, to_numpy
from llm_qc.capture.decimals import FLOAT_POWERS
from llm_qc.capture.records import EVENT, TICKER, TRADE, Array, Batch, Levels, Stream
from llm_qc.core.compiled import compiled
from llm_qc.core.names import Instrument

KINDS = {Stream.TRADES: TRADE, Stream.AGGREGATES: TRADE, Stream.TICKERS: TICKER}
SAMPLE = 256
LARGEST = float(2**31 - 1)


@compiled
def _narrow(values: Array, out: Array) -> int:
    """The decimal scale at which every value fits `out`, int32, exactly; or -1."""
    for scale in range(len(FLOAT_POWERS)):
        power, exact = FLOAT_POWERS[scale], True
        for count in (min(SAMPLE, len(values)), len(values)):
            for n in range(count if exact else 0):
                scaled = min(max(np.rint(values[n] * power), -LARGEST), LARGEST)
                exact &= scaled / power == values[n]
                out[n] = np.int32(scaled)
        if exact:
            return scale
    return -1


def pack(batch: Batch) -> pa.Buffer:
    """One row, with a list for each column, since rows and levels differ in number.

    Decoded data stays in the store, but a compressor would cost a fifth of a whole ingest.
    Narrowing the floats, and keeping one value of a constant column, saves as much for nothing.
    """
    columns = {name: batch.rows[name] for name in batch.rows.dtype.names or ()}
    columns |= {f"level_{name}": values for name, values in batch.levels._asdict().items()}
    notes = {"rows": len(batch.rows), "levels": len(batch.levels.key), "limit": batch.depth_limit}
    lists = []
    for name, values in columns.items():
        values = np.ascontiguousarray(values)
        if len(values) and values[0] == values[-1] and values.min() == values.max():
            values = values[:1]
        elif values.dtype == np.float64:
            narrow, view = np.empty(len(values), "i4"), values.view()
            view.flags.writeable = False
            if (scale := _narrow(view, narrow)) >= 0:
                notes[f"{name}_scale"], values = scale, narrow
        offsets = to_arrow(np.array([0, len(values)], "i4"))
        lists.append(pa.ListArray.from_arrays(offsets, to_arrow(values)))
    row = pa.RecordBatch.from_arrays(lists, list(columns), metadata=_strings(notes))
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, row.schema) as writer:
        writer.write_batch(row)
    return sink.getvalue()


def unpack(data: bytes, instrument: Instrument, stream: Stream) -> Batch:
    row = pa.ipc.open_stream(data).read_next_batch()
    notes = {key.decode(): int(value) for key, value in row.schema.metadata.items()}
    rows = np.empty(notes["rows"], KINDS.get(stream, EVENT))
    levels = Levels.empty(notes["levels"])
    targets = {name: rows[name] for name in rows.dtype.names or ()}
    targets |= {f"level_{name}": values for name, values in levels._asdict().items()}
    for name, target in targets.items():
        values = row.column(name).values
        if (scale := notes.get(f"{name}_scale")) is None:
            target[:] = to_numpy(values, target.dtype)
        else:
            np.divide(to_numpy(values, "i4"), FLOAT_POWERS[scale], out=target)
    return Batch(instrument, stream, rows, levels, notes["limit"])


def _strings(notes: dict[str, int]) -> dict[str, str]:
    return {key: str(value) for key, value in notes.items()}
