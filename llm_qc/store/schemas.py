"""The accepted tables.

Prices have at most 15 significant digits, so their floats stand for exactly one decimal each. So
do nearly all sizes; a longer one is also in `<column>_exact`, which is otherwise null.
"""

import pyarrow as pa

from llm_qc.capture.arrow import EXACT

_TIME = pa.timestamp("ns", "UTC")


def _required(name: str, kind: pa.DataType) -> pa.Field:
    return pa.field(name, kind, nullable=False)


_WHEN = [_required("time", _TIME), pa.field("received", _TIME)]
_AMOUNT = [_required("price", pa.float64()), _required("size", pa.float64()), ("size_exact", EXACT)]
_IS_BID = _required("is_bid", pa.bool_())

SCHEMAS = {
    "depth": pa.schema(
        [*_WHEN, ("update_id", pa.int64()), _required("is_snapshot", pa.bool_()), _IS_BID, *_AMOUNT]
    ),
    "trades": pa.schema(
        [*_WHEN, ("trade_id", pa.int64()), _required("is_buy", pa.bool_()), *_AMOUNT]
    ),
    "top": pa.schema(
        [
            *_WHEN,
            ("update_id", pa.int64()),
            *(
                (f"{side}_{part}", pa.float64())
                for side in ("bid", "ask")
                for part in ("price", "size")
            ),
            _required("in_known_range", pa.bool_()),
            ("bid_size_exact", EXACT),
            ("ask_size_exact", EXACT),
        ]
    ),
    "opening_book": pa.schema([_WHEN[0], _IS_BID, *_AMOUNT]),
}


def shown_columns(table: str) -> list[str]:
    return [name for name in SCHEMAS[table].names if not name.endswith("_exact")]
