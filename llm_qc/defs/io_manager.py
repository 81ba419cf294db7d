"""Hands accepted data to downstream assets. It asks the store at every load: this is the gate."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any, get_args, get_origin

import dagster as dg
import pyarrow as pa

from llm_qc.backtest.ledger import record_read
from llm_qc.capture.arrow import EXACT
from llm_qc.core.errors import NotAccepted
from llm_qc.core.names import Instrument, Partition
from llm_qc.store.catalog import TABLES
from llm_qc.store.market_data import MarketData
from llm_qc.store.reader import Store
from llm_qc.store.schemas import SCHEMAS, shown_columns
from llm_qc.store.status import Status


def accepted_data_io_manager(root: str) -> dg.IOManagerDefinition:
    @dg.io_manager(description="Loads accepted data, and refuses all other.")
    def accepted_data(context: dg.InitResourceContext) -> dg.IOManager:
        return AcceptedDataIOManager(root, context.run.run_id if context.run else "no run")

    return accepted_data


class AcceptedDataIOManager(dg.IOManager):
    """Loads in the form that the input's annotation names; see docs/dagster.md."""

    def __init__(self, root: str, run_id: str) -> None:
        self._root = root
        self._run_id = run_id

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        raise _refusal("Only the gate publishes data. Give this asset another IO manager.")

    def load_input(self, context: dg.InputContext) -> Any:
        import pandas as pd

        store = Store(self._root)
        forms = MarketData, pd.DataFrame, pa.Table, pa.RecordBatchReader, Any
        annotation = context.dagster_type.typing_type
        by_instrument = get_origin(annotation) is dict
        form = get_args(annotation)[1] if by_instrument else annotation
        table = context.definition_metadata.get("table", "depth")
        if form not in forms or table not in TABLES:
            raise _refusal(
                f"Annotate `{context.name}` as MarketData, pandas.DataFrame, pyarrow.Table or "
                f"pyarrow.RecordBatchReader, and let its `table` be one of {', '.join(TABLES)}."
            )
        ranges = _ranges(context.asset_partition_keys, store)
        if not ranges or (len(ranges) > 1 and not by_instrument):
            raise _refusal(
                f"`{context.name}` spans {len(ranges)} instruments. "
                "To take several, annotate it as dict[str, MarketData] or the like."
            )

        loaded = {}
        for instrument, (start, end) in ranges.items():
            try:
                loaded[instrument.key], read = _load(store, instrument, start, end, form, table)
            except NotAccepted as error:
                raise _refusal(str(error)) from None
            record_read(store, _consumer(context), self._run_id, read)
        return loaded if by_instrument else loaded.popitem()[1]


def _ranges(keys: Sequence[str], store: Store) -> dict[Instrument, tuple[datetime, datetime]]:
    starts = defaultdict(list)
    for instrument, start in sorted(map(Partition.from_key, keys)):
        starts[instrument].append(start)
    for instrument, times in starts.items():
        if any(later - earlier != store.length for earlier, later in pairwise(times)):
            raise _refusal(f"The partitions asked of {instrument.key} are not consecutive.")
    return {instrument: (t[0], t[-1] + store.length) for instrument, t in starts.items()}


def _load(
    store: Store, instrument: Instrument, start: datetime, end: datetime, form: Any, table: str
) -> tuple[Any, list[Status]]:
    if form in (pa.Table, pa.RecordBatchReader):
        statuses = store.statuses(start, end, instrument)
        batches = store.batches(*instrument, start, end, table=table)
        reader = pa.RecordBatchReader.from_batches(_exact_schema(table), batches)
        return (reader.read_all() if form is pa.Table else reader), statuses
    data = store.read(*instrument, start, end)
    return (data if form in (MarketData, Any) else getattr(data, table)), data.partitions


def _exact_schema(table: str) -> pa.Schema:
    """Of `Store.batches`, which yields no batch at all where a table is empty."""
    kinds = {name: SCHEMAS[table].field(name).type for name in shown_columns(table)}
    return pa.schema(
        {name: EXACT if kind == pa.float64() else kind for name, kind in kinds.items()}
    )


def _consumer(context: dg.InputContext) -> str:
    return context.op_def.name + (f" {context.partition_key}" if context.has_partition_key else "")


def _refusal(message: str) -> dg.Failure:
    return dg.Failure(message, allow_retries=False)
