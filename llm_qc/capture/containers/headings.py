"""The names by which tables call their columns and venues. Tardis CSV is one such table."""

from collections.abc import Collection, Sequence

from llm_qc.capture.limits import MAX_SYMBOL_BYTES
from llm_qc.capture.lines.harvest import named
from llm_qc.capture.venues import binance
from llm_qc.core.errors import InputError
from llm_qc.core.names import Instrument
from llm_qc.core.tables import column_name

MESSAGE_COLUMNS = (
    *("venue", "symbol", "time", "received", "is_snapshot", "message", "depth_limit"),
    *("first_update_id", "update_id", "previous_update_id", "checksum"),
)
"""Those that every row of one depth message repeats."""
_ROW_COLUMNS = ("side", "is_bid", "is_buy", "is_buyer_maker", "price", "size", "trade_id", "id")
_SYNONYMS = {
    "exchange": "venue",
    "timestamp": "time",
    "local_timestamp": "received",
    "amount": "size",
    "quantity": "size",
    "qty": "size",
    "final_update_id": "update_id",
    "last_update_id": "update_id",
}
_COLUMNS = {
    heading.replace("_", ""): name
    for heading, name in ({n: n for n in (*MESSAGE_COLUMNS, *_ROW_COLUMNS)} | _SYNONYMS).items()
}
_TARDIS_VENUES = {
    "binance": binance.SPOT,
    "binance-futures": binance.USDM,
    "binance-delivery": binance.COINM,
    **dict.fromkeys(("okex", "okex-swap", "okex-futures", "okex-options"), "okx"),
}


def schema_names(headings: Sequence[str]) -> list[str]:
    """For each heading, the column it stands for, or "" for one that is not used."""
    return [_COLUMNS.get(column_name(heading).replace("_", ""), "") for heading in headings]


def looks_like_market_data(headings: Sequence[str]) -> bool:
    return {"time", "price", "size"} <= set(schema_names(headings))


def holds_depth(columns: Collection[str]) -> bool:
    return any(name in columns for name in ("is_snapshot", "is_bid", "update_id"))


def check_names(names: Sequence[str], where: str) -> None:
    sides = ("side", "is_bid") if holds_depth(names) else ("side", "is_buy", "is_buyer_maker")
    needed = [("venue",), ("symbol",), ("time",), sides, ("price",), ("size",)]
    if absent := [" or ".join(one) for one in needed if not set(one) & set(names)]:
        raise InputError(f"{where}: a table of market data needs columns {', '.join(absent)}.")
    for name in names:
        if name and names.count(name) > 1:
            raise InputError(f"{where}: two columns both stand for {name}.")


def instrument_named(venue: str, symbol: str) -> Instrument | None:
    venue = column_name(venue).replace("_", "-")
    venue = _TARDIS_VENUES.get(venue, venue)
    if not 0 < len(venue.encode()) <= MAX_SYMBOL_BYTES or "\ufffd" in symbol:
        return None
    return named(venue, symbol.upper() if venue in binance.RULES else symbol)
