"""Keeps broken order-book data out of backtests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from llm_qc.core.errors import InputError, LlmQcError, NotAccepted, Undecided
    from llm_qc.pipeline.api import check, ingest
    from llm_qc.pipeline.settings import Settings
    from llm_qc.review.report import Report
    from llm_qc.store.market_data import MarketData
    from llm_qc.store.reader import Store

__all__ = [
    "InputError",
    "LlmQcError",
    "MarketData",
    "NotAccepted",
    "Report",
    "Settings",
    "Store",
    "Undecided",
    "check",
    "ingest",
]

# Imported on first use, so that `llm-qc --help` does not wait for numba.
_HOMES = {
    "InputError": "core.errors",
    "LlmQcError": "core.errors",
    "MarketData": "store.market_data",
    "NotAccepted": "core.errors",
    "Report": "review.report",
    "Settings": "pipeline.settings",
    "Store": "store.reader",
    "Undecided": "core.errors",
    "check": "pipeline.api",
    "ingest": "pipeline.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"llm_qc.{_HOMES[name]}"), name)
